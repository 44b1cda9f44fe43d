"""The detail of one node of a session's graph."""

from collections.abc import Collection

import msgspec

from thoughtgraph.decisions.records import Json
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.choice_log import ChoiceLog
from thoughtgraph.explain.decisions import decision_view
from thoughtgraph.explain.knowledge.record_diff import as_seen
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.reliance import fate_of, title_of
from thoughtgraph.explain.timeline import touches_by, views_of
from thoughtgraph.explain.traces import by_interest
from thoughtgraph.timeline.rows import Entry, Session

UNITS = 50


def node_view(
    context: QueryContext,
    session: Session,
    number: int,
    vaults: Collection[str],
    *,
    record: str = "",
    gate: str = "",
    offset: int = 0,
) -> Json:
    """`vaults` are those whose present state the viewer may see."""
    entry = context.entry(number)
    if entry is None or entry.session != session.id:
        raise NotFoundError("explain.not-found", "this session has no such node")
    shown: Json = {"id": number, "kind": entry.kind} | _records(context, entry, record, vaults)
    if entry.kind == "decision":
        shown["decision"] = decision_view(context.db, number, context.viewer)
    if entry.kind == "choice":
        shown["decision"] = ChoiceLog(context.viewer).named(context.db, entry.ref or "")
    if entry.kind == "trace":
        shown |= _trace(context, entry, gate, offset)
    return shown | {"entry": views_of(context.db, [entry])[number]}


def _records(context: QueryContext, entry: Entry, chosen: str, vaults: Collection[str]) -> Json:
    """Those that it touched, and the chosen one as it was seen. An only one needs no choosing."""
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
