"""A session's steps, and what else happened between them, in order."""

from collections.abc import Sequence
from typing import Any, Literal, cast

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.decisions.wording import use_current_wording
from thoughtgraph.explain.conversation import Conversation, StepLink
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Basis, Database, placeholders
from thoughtgraph.timeline.access_index import VAULT, Touch, touches_of
from thoughtgraph.timeline.facts import StepFacts, TraceFacts
from thoughtgraph.timeline.rows import SELECT_ENTRIES, Entry

# Conditions on the entry `e`.
READ_A_FILE = """e.kind = 'step' AND e.facts LIKE '%"read":["%'"""
WROTE_A_FILE = """e.kind = 'step' AND e.facts LIKE '%"wrote":["%'"""

_UNSHOWN_FACTS = ("stray", "owner", "sent_from", "stopped", "paths", "versions", "inferred_call")
# A notice is what an older reader mistook for a prompt or a step.
_SHOWN = "kind <> 'notice'"
_IN_ORDER = "ORDER BY rank, id"
_SEARCHED = ("kind", "tool", "text", "status", "subagent", "ref")


class FileView(msgspec.Struct):
    """A file that a step read or wrote."""

    path: str
    action: Literal["read", "wrote"]
    basis: Basis


class CheckView(msgspec.Struct):
    """A run of tests, a linter or a build. `passed` is None where the result is not known."""

    kind: str
    passed: bool | None


class LinkView(msgspec.Struct):
    """A relation from a step to another step, or to a turn."""

    kind: str
    # A call id, or `turn:N`.
    to: str
    basis: Basis
    evidence: str
    method: str
    names: list[str]
    source: str | None
    # The id of the entry at the other end.
    node: int


class StepView(msgspec.Struct):
    """One tool call."""

    call_id: str | None
    tool: str
    command: str
    status: str
    guided: bool
    subagent: str | None
    at: str
    files: list[FileView]
    sources: list[str]
    exit_code: int | None
    duration_ms: float | None
    spawned: str | None
    guide: str | None
    inherited_from: str | None
    turn: int | None = None
    # The person's words on rejecting the step, and the lines that say why it failed.
    feedback: str | None = None
    error: str | None = None
    # A command can run several kinds of check. `check` is one that failed, or else the first.
    check: CheckView | None = None
    checks: list[CheckView] = []
    links: list[LinkView] = []
    rewound: bool = False


class ActivityView(msgspec.Struct):
    """A prompt, a file given without a gate, a compaction, a sub-agent, a retrieval, and so on."""

    kind: str
    at: str
    text: str
    id: str | None
    status: str | None
    subagent: str | None
    basis: Basis
    # The call that asked for it.
    call_id: str | None
    sources: list[str]
    facts: dict[str, Any]
    inherited_from: str | None
    # For a prompt, the number of the turn that it begins.
    turn: int | None = None


EntryView = StepView | ActivityView


def entry_ids(
    db: Database, session: int, containing: str = "", viewer: Viewer = EVERYONE
) -> list[int]:
    """Enough to page through a session of any length."""
    own, agents = _searchable(viewer) if containing else viewer.entry_condition()
    source = f"FROM entries e WHERE session = ? AND {_SHOWN} AND {own} {_IN_ORDER}"
    if not containing:
        return [number for (number,) in db.rows(f"SELECT id {source}", session, *agents)]
    rows = db.stream(f"SELECT id, {', '.join(_SEARCHED)} {source}", session, *agents)
    return [row[0] for row in rows if matches(containing, *row[1:])]


def sessions_containing(db: Database, wanted: str, viewer: Viewer = EVERYONE) -> set[str]:
    """The sessions that have an entry for which `matches` holds."""
    own, agents = _searchable(viewer)
    whole = " || ' ' || ".join(f"coalesce({column}, '')" for column in _SEARCHED)
    # SQLite knows the case of ASCII letters only, so the database narrows and Python decides.
    words = [word for word in wanted.lower().split() if word.isascii() and word.isalnum()][:4]
    narrowed = "".join(f"lower({whole}) LIKE ? AND " for _ in words)
    sql = f"SELECT session, {', '.join(_SEARCHED)} FROM entries e WHERE {narrowed}{own}"
    found: set[int] = set()
    for session, *texts in db.stream(sql, *(f"%{word[:99]}%" for word in words), *agents):
        if session not in found and matches(wanted, *texts):
            found.add(session)
    names = db.rows_in("SELECT name FROM sessions WHERE id IN (...)", among=found)
    return {name for (name,) in names}


def _searchable(viewer: Viewer) -> tuple[str, tuple[str, ...]]:
    """Even the number of matches would tell a role what another agent's decision says."""
    own, agents = viewer.entry_condition()
    if viewer.is_limited:
        own += """ AND coalesce(e.facts, '') NOT LIKE '%"type":"lookup"%'"""
    return own, agents


def matches(wanted: str, *texts: str | None) -> bool:
    """Whether every word of a filter is somewhere in the texts, in any case."""
    haystack = "\n".join(filter(None, texts)).casefold()
    return all(word in haystack for word in wanted.casefold().split())


def entries_by_id(db: Database, ids: Sequence[int]) -> dict[int, EntryView]:
    rows = db.rows_in(f"{SELECT_ENTRIES} WHERE id IN (...)", among=ids)
    return views_of(db, [Entry.from_row(row) for row in rows])


def entries_of(db: Database, session: int, kinds: Sequence[str] = ()) -> dict[int, EntryView]:
    only = f"AND kind IN {placeholders(len(kinds))}" if kinds else f"AND {_SHOWN}"
    rows = db.rows(f"{SELECT_ENTRIES} WHERE session = ? {only} {_IN_ORDER}", session, *kinds)
    return views_of(db, [Entry.from_row(row) for row in rows])


def views_of(db: Database, entries: list[Entry]) -> dict[int, EntryView]:
    use_current_wording(db, entries)
    origins = {entry.origin for entry in entries} - {None}
    names: dict[int | None, str] = dict(
        db.rows_in("SELECT id, name FROM sessions WHERE id IN (...)", among=origins)
    )
    views = {
        entry.id: (_step if entry.kind == "step" else _activity)(entry, names.get(entry.origin))
        for entry in entries
    }
    for session in {entry.session for entry in entries if entry.kind in ("step", "prompt")}:
        conversation = Conversation.of(db, session)
        own = [each for each in entries if (each.session, each.kind) == (session, "step")]
        _add_conversation(conversation, own, views)
        for number, prompt in enumerate(conversation.prompts, start=1):
            if prompt.id in views:
                views[prompt.id].turn = number
    return views


def _add_conversation(
    conversation: Conversation, steps: list[Entry], views: dict[int, EntryView]
) -> None:
    refs, links = [step.ref for step in steps], conversation.links(steps)
    feedback, errors = conversation.texts("feedback", refs), conversation.texts("error", refs)
    for step in steps:
        view = cast(StepView, views[step.id])
        view.turn, view.rewound = conversation.turn_of(step), conversation.is_rewound(step)
        view.feedback, view.error = feedback.get(step.ref), errors.get(step.ref)
        view.links = [link_view(conversation, link) for link in links[step.id]]


def link_view(conversation: Conversation, link: StepLink) -> LinkView:
    target = link.target
    to = target.ref if target.kind == "step" else f"turn:{conversation.turn_of(target) or 1}"
    return LinkView(
        link.kind,
        to or "",
        "inferred",
        link.evidence,
        link.method,
        link.names,
        link.source,
        target.id,
    )


def _step(entry: Entry, origin: str | None) -> EntryView:
    facts = entry.facts_as(StepFacts)
    checks = [CheckView(each.kind, each.passed) for each in facts.checks or ()]
    return StepView(
        call_id=facts.call_id or entry.ref,
        tool=entry.tool or "unknown",
        command=entry.text,
        status=entry.status or "unknown",
        guided=entry.guide is not None,
        subagent=entry.subagent,
        at=format_time(entry.at),
        files=files_of(entry),
        sources=entry.sources.split(","),
        exit_code=facts.exit_code,
        duration_ms=facts.duration_ms,
        spawned=entry.spawned,
        guide=entry.guide,
        check=min(checks, key=lambda each: each.passed is not False, default=None),
        checks=checks,
        inherited_from=origin,
    )


def files_of(entry: Entry) -> list[FileView]:
    files = entry.files
    if not files or not took_effect(entry):
        return []
    basis: Basis = "inferred" if files.inferred else "observed"
    read = [FileView(path, "read", basis) for path in files.read]
    return read + [FileView(path, "wrote", basis) for path in files.wrote]


def _activity(entry: Entry, origin: str | None) -> EntryView:
    facts = msgspec.to_builtins(entry.facts)
    return ActivityView(
        kind=entry.kind,
        at=format_time(entry.at),
        text=entry.text,
        id=entry.ref,
        status=entry.status,
        subagent=entry.subagent,
        basis=basis_of(entry),
        call_id=entry.facts.inferred_call or entry.asked_by,
        sources=entry.sources.split(","),
        facts={name: fact for name, fact in facts.items() if name not in _UNSHOWN_FACTS},
        inherited_from=origin,
    )


def basis_of(entry: Entry) -> Basis:
    """How the entry is known. For a step, how the files that it touched are known."""
    if entry.kind == "decision" or entry.input_type == "reasoning":
        return "reported"
    guessed = entry.facts.inferred_call or (entry.files and entry.files.inferred)
    return "inferred" if guessed else "observed"


def took_effect(entry: Entry) -> bool:
    """A refused step, or a file tool that failed, touched nothing. A failed command may have."""
    if entry.status == "rejected" or (isinstance(entry.facts, StepFacts) and entry.facts.refused):
        return False
    return entry.status != "failed" or basis_of(entry) == "inferred"


def touches_by(entry: Entry) -> list[Touch]:
    return list(touches_of(entry, entry.id)) if took_effect(entry) else []


def is_of_a_vault(trace: Entry) -> bool:
    return isinstance(trace.facts, TraceFacts) and str(trace.facts.manifest).startswith(VAULT)
