"""The deliberation of a person's choice: what the agent had been asked and had read before it."""

from collections.abc import Iterator

from thoughtgraph.core.times import format_time
from thoughtgraph.decisions.records import Json
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.conversation import Conversation, position
from thoughtgraph.explain.reliance import title_of
from thoughtgraph.explain.timeline import READ_A_FILE, basis_of, took_effect, touches_by
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.ledger import Database
from thoughtgraph.timeline.access_index import Touch
from thoughtgraph.timeline.facts import ChoiceFacts
from thoughtgraph.timeline.rows import Entry

_MOST_READS = 25
_GAVE_SOMETHING = f"(({READ_A_FILE}) OR e.kind IN ('trace', 'read', 'given'))"
_VERBS = {"given": "Was given", "read": "Read", "found": "Was shown"}


def deliberation_before(
    db: Database, viewer: Viewer, conversation: Conversation, choice: Entry
) -> Json:
    """The turn's prompt and the latest reads, shaped like an agent's deliberation.

    `earlier_inputs` counts the reads that are left out.
    """
    conversation, end = _where_proposed(db, viewer, conversation, choice)
    reads = list(_reads_before(db, conversation, end))
    shown = reads[:_MOST_READS]
    if turn := conversation.turn_of(end):
        prompt = conversation.prompts[turn - 1]
        shown.append((prompt, {"type": "prompt", "text": f"Asked: {short(prompt.text, 200)}"}))
    inputs = [
        {"id": f"i{number}", "timestamp": format_time(entry.at), "basis": basis_of(entry), **given}
        for number, (entry, given) in enumerate(sorted(shown, key=lambda x: position(x[0])), 1)
    ]
    steps = [
        {"thought": each["text"], "inputs_used": [each["id"]], "action": each["type"]}
        | {name: each[name] for name in ("timestamp", "basis")}
        for each in inputs
    ]
    closing = {"thought": "The person decided", "action": "decision_recorded", "basis": "observed"}
    steps.append(closing | {"timestamp": format_time(choice.at)})
    return {
        "inputs": inputs,
        "steps": [step | {"step": number} for number, step in enumerate(steps, 1)],
        "earlier_inputs": max(len(reads) - _MOST_READS, 0),
        "session": conversation.session.name,
    }


def _where_proposed(
    db: Database, viewer: Viewer, conversation: Conversation, choice: Entry
) -> tuple[Conversation, Entry]:
    """A plan may be approved by starting a new session. The reading was done in the earlier one."""
    rows = db.rows(
        "SELECT s.id, t.ref FROM texts t JOIN sessions s ON s.name = t.session"
        " WHERE t.digest = ? ORDER BY t.id",
        None if choice.asked_by else choice.facts_as(ChoiceFacts).plan,
    )
    for session, call_id in rows:
        earlier = Conversation.of(db, session, viewer)
        if viewer.sees_session(db, earlier.session):
            for step in earlier.entries("e.kind = 'step' AND e.ref = ?", call_id):
                return earlier, step
    return conversation, choice


def _reads_before(
    db: Database, conversation: Conversation, end: Entry
) -> Iterator[tuple[Entry, Json]]:
    """The last reading of each file, unit and record, latest first."""
    seen = set()
    for entry in reversed(conversation.entries(f"{_GAVE_SOMETHING} AND e.rank <= ?", end.rank)):
        # The main thread hears what its sub-agents found. They hear nothing of each other.
        elsewhere = end.subagent is not None and entry.subagent not in (None, end.subagent)
        if elsewhere or not took_effect(entry) or conversation.is_rewound(entry, end):
            continue
        for touch in touches_by(entry):
            is_a_units_file = touch.kind == "file" and entry.kind == "trace"
            if touch.action in _VERBS and not is_a_units_file and touch[:3] not in seen:
                seen.add(touch[:3])
                text = f"{_VERBS[touch.action]} {_name(db, touch, conversation.session.project)}"
                text += " (in a sub-agent)" if entry.subagent != end.subagent else ""
                place = touch.place if touch.kind == "file" else touch.name
                yield entry, {"type": "read", "text": text, touch.kind: place}


def _name(db: Database, touch: Touch, project: str | None) -> str:
    if touch.kind == "file":
        return touch.place.removeprefix(f"{project}/")
    title = touch.kind == "record" and title_of(db, touch.place, touch.name, touch.version)
    return f"{touch.kind} {title or touch.name}"
