"""The inputs that wait for a decision, and the deliberation that is made of them.

There is no store here: an input is an entry of the timeline that no decision has taken yet.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.core.times import parse_time
from thoughtgraph.decisions.records import Deliberation, Input, Json, stamp
from thoughtgraph.ledger import Database
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.facts import InputFacts, TraceFacts, VaultFacts
from thoughtgraph.timeline.projection import input_holder
from thoughtgraph.timeline.rows import ANYONE, SELECT_ENTRIES, Entry, from_host

# For each type of input: the letter of its id, the type of its step, and the step's action.
_TYPES = {
    "query": ("q", "analysis", "query_executed"),
    "guardrail": ("g", "constraint", "guardrail_checked"),
    "lookup": ("l", "analysis", "decision_retrieved"),
    "stats": ("s", "empirical", "stats_reviewed"),
    "reasoning": ("r", "reasoning", "thought_recorded"),
    "trace": ("t", "analysis", "context_loaded"),
    "read": ("v", "analysis", "records_read"),
}


class Labels(NamedTuple):
    """Free names with which one caller keeps its lines of thought apart."""

    agent: str | None = None
    decision: str | None = None

    def key(self, caller: str) -> str:
        parts = [f"{name}:{label}" for name, label in self._asdict().items() if label]
        return ":".join(parts) or f"rpc:{caller}"


def labels_of(entry: Entry) -> Labels:
    if not isinstance(facts := entry.facts, InputFacts):
        return Labels(None, None)
    return Labels(facts.agent_label, facts.decision_label)


@dataclass
class Gathered:
    """The waiting inputs that a new decision takes."""

    inputs: list[Json]
    expired: int
    # The refs of all the entries taken, expired ones included.
    refs: list[str]


def pending_of(db: Database, caller: Caller) -> list[Entry]:
    sql = f"{SELECT_ENTRIES} WHERE pending = ? ORDER BY at DESC, id DESC LIMIT 5000"
    return [Entry.from_row(row) for row in reversed(db.rows(sql, _holder(caller)))]


def gather(db: Database, caller: Caller, labels: Labels, now: int, oldest: int) -> Gathered:
    """Call it in the transaction that stores the decision, so that no two share an input."""
    sessions, subagent = _whereabouts(db, caller, now)
    # What a hook loaded for the session may come from the private vault.
    shared = ANYONE if caller.conversation is None else None
    rows = db.rows_in(
        f"{SELECT_ENTRIES} WHERE pending IN (?, ?) AND session IN (...)",
        *(_holder(caller), shared),
        among=sessions,
    )
    found = Gathered([], 0, [])
    for entry in sorted(map(Entry.from_row, rows), key=lambda entry: (entry.at, entry.id)):
        own = labels_of(entry)
        fits = all(label in (None, wanted) for label, wanted in zip(own, labels, strict=True))
        # The main thread hears what its sub-agents found, but they do not take from it.
        if not fits or subagent not in (None, entry.subagent):
            continue
        found.refs.append(entry.ref or "")
        if entry.at < oldest:
            found.expired += 1
            continue
        guessed = (any(labels) and not any(own)) or entry.subagent != subagent
        found.inputs.append(describe(db, entry, guessed or entry.facts.inferred_call is not None))
    return found


def describe(db: Database, entry: Entry, guessed: bool = False) -> Json:
    """The input as a deliberation holds it. `link` is how surely it belongs to that decision."""
    kind, body, agent = db.rows("SELECT kind, body, agent FROM events WHERE seq = ?", entry.id)[0]
    if kind == Input.KIND:
        given = msgspec.json.decode(body, type=Input)
        source = f"cstp:{given.method}"
        shown = {"type": given.type, "text": given.text, "source": source, **given.result}
    elif entry.kind == "trace":
        ours = msgspec.json.decode(body, type=PlannedTrace) if kind == PlannedTrace.KIND else None
        shown = _trace_input(entry, ours)
        if ours and ours.position is not None:
            shown["agent"] = agent
    else:
        shown = _read_input(entry)
    link = "inferred" if guessed else "observed"
    return {
        "id": f"{_TYPES[shown['type']][0]}-{(entry.ref or '')[:8]}",
        **shown,
        "timestamp": stamp(entry.at),
        "basis": "reported" if shown["type"] == "reasoning" else link,
        "link": link,
    }


def deliberation_of(found: Gathered, sent: Deliberation | None, at: int) -> Deliberation | None:
    """What the client sent comes first, and is only its word."""
    sent = sent or Deliberation()
    if not (found.inputs or found.expired or sent.inputs or sent.steps):
        return None
    known = {each["id"] for each in sent.inputs}
    tracked = [each for each in found.inputs if each["id"] not in known]
    steps: list[Json] = [step | {"basis": "reported"} for step in sent.steps]
    last = max((step["step"] for step in steps), default=0)
    steps += [_step(number, each) for number, each in enumerate(tracked, start=last + 1)]
    closing = {
        "step": last + len(tracked) + 1,
        "thought": "Decision recorded",
        "type": "decision",
        "action": "decision_recorded",
        "timestamp": stamp(at),
        "basis": "observed",
    }
    steps.append(closing)
    inputs = [each | {"basis": "reported"} for each in sent.inputs] + tracked
    times = [
        time for each in inputs + steps if (time := parse_time(each.get("timestamp"))) is not None
    ]
    timing = max(at - min(times), 0) // 1000 if len(times) > 1 else sent.total_duration_ms or 0
    total = timing if sent.total_duration_ms is None else sent.total_duration_ms
    return Deliberation(
        inputs, steps, total, timing, _convergence(tracked), sent.convergence_point, found.expired
    )


def related(inputs: list[Json]) -> list[Json]:
    """The first five hits of each query, nearest first."""
    hits = [hit for each in inputs if each["type"] == "query" for hit in each["found"][:5]]
    nearest = {hit["id"]: hit for hit in sorted(hits, key=lambda hit: -hit["distance"])}
    return [
        {"id": hit["id"], "summary": hit["title"], "distance": hit["distance"]}
        for hit in sorted(nearest.values(), key=lambda hit: hit["distance"])
    ]


def _holder(caller: Caller) -> str:
    conversation = caller.conversation
    return input_holder(identifier(caller.agent), conversation and identifier(conversation))


def _trace_input(entry: Entry, ours: PlannedTrace | None) -> Json:
    """Describes a trace as an input. If another planner made it, only the units' ids are known."""
    facts = entry.facts_as(TraceFacts)
    units: list[Json] = [{"id": name} for name in facts.units]
    if ours:
        units = [
            {"id": each.id, "path": each.path, "sha256": each.sha256, "revision": each.revision}
            for each in ours.selected
            if not each.gate
        ]
    verb = "Loaded" if facts.loaded else "Planned"
    counts = f"{facts.selected} selected, {facts.skipped} skipped"
    return {
        "type": "trace",
        "text": f"{verb} '{entry.text[:50]}': {counts}",
        "source": entry.sources,
        "trace": entry.ref,
        "query": entry.text,
        "manifest": facts.manifest,
        "found": units,
    }


def _read_input(entry: Entry) -> Json:
    facts = entry.facts_as(VaultFacts)
    return {
        "type": "read",
        "text": entry.text,
        "source": f"vault:{facts.operation}",
        "manifest": f"vault:{facts.vault}",
        "query": facts.query,
        "found": [{"id": r.id, "revision": r.revision, "hash": r.hash} for r in facts.records],
    }


def _step(number: int, given: Json) -> Json:
    _, kind, action = _TYPES[given["type"]]
    return {
        "step": number,
        "thought": given["text"],
        "inputs_used": [given["id"]],
        "type": kind,
        "action": action,
        **{key: given[key] for key in ("source", "timestamp", "basis")},
    }


def _convergence(inputs: list[Json]) -> Json:
    # The inputs that returned each thing, keyed by the thing's place and id.
    finders: dict[tuple[object, str], list[Json]] = defaultdict(list)
    for each in inputs:
        if (each.get("query") or "").strip():
            for hit in each["found"]:
                # A record is the same one whether a load or a search of the vault returned it.
                is_record = each["type"] == "read" or hit.get("revision")
                among = "record" if is_record else each.get("manifest", "decision")
                finders[among, hit["id"]].append(each)
    on = [
        {"id": name, "inputs": [each["id"] for each in found_by]}
        for (_, name), found_by in finders.items()
        if len(set(map(_search_of, found_by))) > 1
    ]
    return {"converged": bool(on), "on": sorted(on, key=lambda each: -len(each["inputs"]))}


def _search_of(given: Json) -> tuple[object, ...]:
    """Asking the same thing twice is one search."""
    return given["type"], given.get("mode"), *given["query"].casefold().split()


def _whereabouts(db: Database, caller: Caller, now: int) -> tuple[list[int], str | None]:
    """The sessions to gather from, and the sub-agent that is deciding."""
    name = identifier(caller.session_at(now))
    steps = db.rows(
        "SELECT s.id, s.name, s.owner, e.subagent, e.sources FROM entries e"
        " JOIN sessions s ON s.id = e.session WHERE e.ref = ? AND e.kind = 'step' ORDER BY e.id",
        identifier(caller.call_id or ""),
    )
    for session, called, owner, subagent, sources in sorted(steps, key=lambda row: row[1] != name):
        allowed = not caller.has_token or owner in (None, caller.agent)
        if allowed and (called == name or from_host(sources)):
            return [session], subagent
    if caller.session:
        rows = db.rows("SELECT id FROM sessions WHERE name = ?", name)
    else:
        # The agent's sessions of earlier days count too, since a deliberation can pass midnight.
        days = "SELECT id FROM sessions WHERE name BETWEEN ? AND ? AND length(name) = ?"
        # Every date sorts between these two marks.
        prefix = name[: -len("2026-03-04")]
        rows = db.rows(days, f"{prefix}0", f"{prefix}:", len(name))
    return [session for (session,) in rows], None
