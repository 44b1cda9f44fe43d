"""Runs the three tools that only the `core` group has: `search`, `read` and `vault_correct`."""

import re
from functools import partial

from thoughtgraph.access import Caller
from thoughtgraph.app import questions
from thoughtgraph.app.services import Services
from thoughtgraph.decisions.cstp import methods, params
from thoughtgraph.decisions.records import Json, day_of, present
from thoughtgraph.errors import InputError, NotFoundError, StorageError
from thoughtgraph.explain import search as history
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.sessions import find_session
from thoughtgraph.mcp.core import Correction, Read, Search
from thoughtgraph.text.redact import storable
from thoughtgraph.text.words import query_words
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.records import normal
from thoughtgraph.vault.read import record
from thoughtgraph.vault.read import search as notes
from thoughtgraph.vault.write.corrections import correct_note, withdraw_note

# A search is itself recorded as a step, which the same words would find.
_A_SEARCH = re.compile(r"(?:^|thoughtgraph[\W_]+)search(?:_history)?$")
_TURN = re.compile(r"(.+)#(\d{1,9})", re.DOTALL)
# Together these keep a turn well under what the hosts pass on uncut.
_LONGEST_TEXT = 5000
_MOST_STEPS = 30


def search(services: Services, caller: Caller, given: Search) -> Json:
    query = storable(given.query)
    if not query_words(query):
        raise InputError("mcp.bad-argument", "search: the query has no word to search for")
    finders = {"notes": _find_notes, "decisions": _find_decisions, "history": _find_history}
    found: Json = {}
    for name in [given.only] if given.only else finders:
        try:
            found[name] = finders[name](services, caller, query, given.limit)
        except StorageError as error:
            found.setdefault("left_out", []).append(f"{name}: {error.message}")
    return found


def read(services: Services, caller: Caller, given: Read) -> Json:
    name = storable(given.id).strip()
    if services.vaults.entry_of(caller.agent):
        note = services.vaults.visit(caller, partial(_read_note, name, given.offset))
        if note is not None:
            return note
    if turn := _TURN.fullmatch(name):
        return _read_turn(services, caller, turn[1], int(turn[2]))
    try:
        return {
            "decision": methods.call(services.decisions(caller), "getDecision", {"id": name})[
                "decision"
            ]
        }
    except NotFoundError:
        message = f"no note, decision or turn has the id {name[:100]!r}"
        raise NotFoundError("explain.not-found", message, "Use an id from search.") from None


def correct(services: Services, caller: Caller, given: Correction) -> Json:
    if given.withdraw == (given.text is not None):
        raise InputError("mcp.bad-argument", "vault_correct: give either text or withdraw: true")

    def change(context: VaultContext) -> Json:
        if given.text is None:
            return withdraw_note(context, given.id, given.reason)
        return correct_note(
            *(context, given.id, given.text, given.reason),
            passage=given.passage,
            attribution=given.attribution,
            excerpt=given.excerpt,
        )

    return services.vaults.visit(caller, change)


def _find_notes(services: Services, caller: Caller, query: str, limit: int) -> list[Json]:
    """Searches the agent's vault. If the agent has no vault, none is created."""
    if services.vaults.entry_of(caller.agent) is None:
        return []
    wanted = notes.Query(query=query, limit=limit, detail="compact")
    hits = services.vaults.visit(caller, lambda context: notes.search(context, wanted))["hits"]
    return [
        {"id": hit["id"], "title": hit["title"], "excerpt": hit["snippet"]["text"]}
        | present(origin=hit.get("assertionOrigin"), partial=hit.get("partial"))
        for hit in hits
    ]


def _find_decisions(services: Services, caller: Caller, text: str, limit: int) -> list[Json]:
    log, query = services.decisions(caller), params.Query(query=text, limit=limit)
    mode, hits = log.search(query)
    choices = log.find_choices(text, query.filters, limit)
    # The same words search the vault, so other agents must not read them in a deliberation.
    log.track(log.query_input(query, mode, hits, choices, personal=True))
    found = [
        {name: each[name] for name in ("id", "made_by", "date")}
        | {"title": short(each["title"], 500)}
        | present(project=each["project"], rewound=each["rewound"])
        for each in choices
    ]
    for made in (hit.decision for hit in hits):
        about = {"id": made.id, "made_by": "agent", "date": day_of(made.created)}
        outcome = present(outcome=made.outcome, lessons=short(made.lessons or "", 500))
        found.append(about | {"title": short(made.decision, 500)} | outcome)
    return found


def _find_history(services: Services, caller: Caller, query: str, limit: int) -> list[Json]:
    if caller.conversation is not None:
        return []
    with questions.as_agent(services, caller) as context:
        hits = history.search(context, query, limit=2 * limit + 5)
        steps = context.by_ids([hit.node for hit in hits])
        hits = [hit for hit in hits if not _A_SEARCH.search(steps[hit.node].tool or "")][:limit]
        sql = "SELECT name, project FROM sessions WHERE name IN (...)"
        projects: Json = dict(context.db.rows_in(sql, among={hit.session for hit in hits}))
    return [
        {"id": f"{hit.session}#{hit.turn or 0}", "kind": hit.kind, "date": hit.at[:10]}
        | {"excerpt": hit.excerpt}
        | present(call_id=hit.call_id, project=projects[hit.session])
        for hit in hits
    ]


def _read_note(name: str, offset: int, context: VaultContext) -> Json | None:
    """Reads a note by its id, or by a title that only one current note has."""
    catalog = context.catalog
    titled = list(filter(catalog.is_current, catalog.having("name", normal(name))))
    found = catalog.having("id", name) or (titled if len(titled) == 1 else [])
    if not found:
        return None
    return record.read(context, record.Reading(id=found[0].id, offset=offset))


def _read_turn(services: Services, caller: Caller, session: str, number: int) -> Json:
    """Turn 0 is what came before the first prompt."""
    with questions.as_agent(services, caller) as context:
        found = find_session(context.db, session, context.viewer)
        conversation = Conversation(context.db, found, context.viewer)
        if number > len(conversation.prompts):
            raise NotFoundError("explain.not-found", f"that session has no turn {number}")
        prompts = conversation.prompts[number - 1 : number] if number else []
        replies = [each for own in conversation.replies(prompts).values() for each in own]
        every_step = conversation.entries("e.kind = 'step'")
        steps = [step for step in every_step if (conversation.turn_of(step) or 0) == number]
        shown = steps[-_MOST_STEPS:]
        refs = [step.ref for step in shown]
        errors, feedback = conversation.texts("error", refs), conversation.texts("feedback", refs)
        return {
            "session": found.name,
            "project": found.project,
            "turn": number,
            "turns": len(conversation.prompts),
            "prompt": _cut("".join(conversation.whole_prompts(prompts).values())),
            "steps": [
                {"call_id": step.ref, "tool": step.tool, "command": short(step.text, 150)}
                | {"status": step.status}
                | present(
                    error=short(errors.get(step.ref, ""), 300),
                    feedback=short(feedback.get(step.ref, ""), 300),
                )
                for step in shown
            ],
        } | present(
            earlier_steps=len(steps) - len(shown),
            reported_reply=replies and _cut(replies[-1].text),
            rewound=any(map(conversation.is_rewound, prompts)),
        )


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… (cut)"
