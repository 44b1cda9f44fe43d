"""The detail of one node of a session's graph."""

from collections.abc import Collection, Sequence

import msgspec

from thoughtgraph.conversation.events import Hunk
from thoughtgraph.decisions.records import Json
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.choice_log import ChoiceLog
from thoughtgraph.explain.decisions import decision_view
from thoughtgraph.explain.graph_links import Link, step_links
from thoughtgraph.explain.knowledge.record_diff import as_seen
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.reliance import fate_of, title_of
from thoughtgraph.explain.session_reader import SessionReader
from thoughtgraph.explain.timeline import took_effect, touches_by, views_of
from thoughtgraph.explain.traces import by_interest
from thoughtgraph.timeline.rows import Entry

UNITS = 50


class FileEdit(msgspec.Struct):
    """The lines that a step changed in one file. `conversation.events.Edit` has the flags."""

    repository: str | None
    path: str
    hunks: list[Hunk]
    blind: bool
    truncated: bool


class StepDetail(msgspec.Struct):
    """All that is kept of a step beyond its line in the graph."""

    command: str
    edits: list[FileEdit]
    # False if the edits were rejected or failed.
    applied: bool
    error: str | None
    feedback: str | None
    plan: str | None
    links: list[Link]


def step_details(reader: SessionReader, steps: Sequence[Entry]) -> dict[int, StepDetail]:
    refs, edits, links = [s.ref for s in steps], reader.edits(steps), step_links(reader, steps)
    errors, feedback, plans = (
        reader.conversation.texts(role, refs) for role in ("error", "feedback", "plan")
    )
    return {
        step.id: StepDetail(
            command=step.text,
            edits=[
                FileEdit(*reader.place_of(each.path), each.hunks, each.blind, each.truncated)
                for each in edits[step.id]
            ],
            applied=took_effect(step),
            error=errors.get(step.ref),
            feedback=feedback.get(step.ref),
            plan=plans.get(step.ref),
            links=links[step.id],
        )
        for step in steps
    }


def node_view(
    reader: SessionReader,
    number: int,
    vaults: Collection[str],
    *,
    record: str = "",
    gate: str = "",
    offset: int = 0,
) -> Json:
    """`vaults` are those whose present state the viewer may see."""
    context = reader.context
    entry = context.entry(number)
    if entry is None or entry.session != reader.session.id:
        raise NotFoundError("explain.not-found", "this session has no such node")
    shown: Json = {"id": number, "kind": entry.kind} | _records(context, entry, record, vaults)
    if entry.kind == "step":
        shown["step"] = step_details(reader, [entry])[number]
    if entry.kind == "decision":
        shown["decision"] = decision_view(context.db, number, context.viewer)
    if entry.kind == "choice":
        shown["decision"] = ChoiceLog(context.viewer).named(context.db, entry.ref or "")
    if entry.kind == "trace":
        shown |= _trace(context, entry, gate, offset)
    return shown | {"entry": views_of(context.db, [entry])[number]}


def _records(context: QueryContext, entry: Entry, chosen: str, vaults: Collection[str]) -> Json:
    """The records that an entry touched, and the chosen or only record as it was then."""
    db = context.db
    touched = [touch for touch in touches_by(entry) if touch.kind == "record"]
    if len(touched) == 1 and entry.kind != "trace":
        chosen = touched[0].name
    shown: Json = {"records": []}
    for name, _, vault, _, _, revision in touched:
        title, fate = title_of(db, vault, name, revision), fate_of(db, vault, name, revision)
        shown["records"].append({"id": name, "title": title, "revision": revision, "fate": fate})
        if name == chosen:
            shown["seen"] = as_seen(db, vault, name, revision, compare=vault in vaults)
    return shown


def _trace(context: QueryContext, entry: Entry, gate: str, offset: int) -> Json:
    view = context.traces.view(context.db, entry.id)
    units = [unit for unit in view.units if unit.gate == gate] if gate else by_interest(view.units)
    return {
        "trace": msgspec.structs.replace(view, units=[]),
        "verdicts": units[offset : offset + UNITS],
        "total": len(units),
        "selected": view.selected,
        "skipped": view.skipped,
    }
