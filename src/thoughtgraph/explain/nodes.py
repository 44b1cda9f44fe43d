"""The detail of one node of a session's graph."""

from collections.abc import Collection

import msgspec

from thoughtgraph.capture.entries import Entry, Session
from thoughtgraph.capture.touches import touches_of
from thoughtgraph.decisions.records import Json
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.decisions import decision_view, fate_of, title_of
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.explain.knowledge.activity import as_seen
from thoughtgraph.explain.timeline import entries_by_id

UNITS = 50


def node_view(
    inquiry: Inquiry,
    session: Session,
    number: int,
    vaults: Collection[str],
    *,
    record: str = "",
    gate: str = "",
    offset: int = 0,
) -> Json:
    """`vaults` are those whose present state the viewer may see."""
    db, entry = inquiry.db, inquiry.by_ids([number]).get(number)
    if entry is None or entry.session != session.id:
        raise NotFoundError("explain.not-found", "this session has no such node")
    shown: Json = {"id": number, "kind": entry.kind, "entry": entries_by_id(db, [number])[number]}
    touched = [touch for touch in touches_of(entry, number) if touch.kind == "record"]
    shown["records"] = [
        {
            "id": touch.name,
            "title": title_of(db, touch.place, touch.name, touch.version),
            "revision": touch.version,
        }
        | {"fate": fate_of(db, touch.place, touch.name, touch.version)}
        for touch in touched
    ]
    for touch in touched:
        if touch.name == record or (len(touched) == 1 and entry.kind != "trace"):
            seen = as_seen(
                db, touch.place, touch.name, touch.version, compare=touch.place in vaults
            )
            shown["seen"] = seen and seen | {"vault": touch.place}
    if entry.kind == "decision":
        shown["decision"] = decision_view(db, number, inquiry.viewer)
    if entry.kind == "trace":
        shown |= _trace(inquiry, entry, gate, offset)
    return shown


def _trace(inquiry: Inquiry, entry: Entry, gate: str, offset: int) -> Json:
    """A unit that was merely beside the point comes last."""
    view = inquiry.traces.view(inquiry.db, entry.id)
    units = [unit for unit in view.units if unit.gate == gate] if gate else view.units
    units = sorted(units, key=lambda unit: (unit.gate is not None, unit.gate == "relevance"))
    return {
        "trace": msgspec.structs.replace(view, units=[]),
        "verdicts": units[offset : offset + UNITS],
        "total": len(units),
        "selected": view.selected,
        "skipped": view.skipped,
    }
