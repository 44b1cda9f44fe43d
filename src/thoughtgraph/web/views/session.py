"""One session: its turns, its graph, and the detail of the chosen node."""

from collections.abc import Collection

from thoughtgraph.core.times import SECOND
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.chapters import chapters_of, contents_of, outcome_of
from thoughtgraph.explain.graph import WINDOW, graph_of
from thoughtgraph.explain.knowledge.stores import users_of
from thoughtgraph.explain.nodes import UNITS, node_view
from thoughtgraph.explain.session_reader import SessionReader
from thoughtgraph.explain.sessions import find_session
from thoughtgraph.web.request import Call, Json, paging

# A session counts as live for this long after its last entry.
_LIVE = 15 * 60 * SECOND


def view(call: Call) -> Json:
    number = call.number("node") or None
    vaults = users_of(call.services.vaults, call.viewer) if number else {}
    with call.context() as context:
        found = find_session(context.db, call.exact("id") or call.exact("session"), call.viewer)
        reader = SessionReader(context, found)
        live = abs(call.services.clock() - found.latest) < _LIVE
        is_placed = number or "offset" in call.params or call.text("q")
        latest = bool(call.text("latest") or (call.for_page and live and not is_placed))
        offset = None if latest else call.number("offset")
        graph = graph_of(reader, offset, number, call.text("q", 500))
        shown: Json = {
            "session": reader.summary(call.services.config().prices),
            "graph": graph,
            "chapters": chapters_of(reader, {node.turn for node in graph.nodes}),
            "contents": contents_of(reader),
            "outcome": outcome_of(reader, reader.entries),
            "live": live,
            "latest": latest,
            "usedVault": any(entry.kind in ("read", "write") for entry in reader.entries),
        }
        if number:
            try:
                shown["node"] = _node(call, reader, number, vaults)
            except NotFoundError as error:
                shown["missing"] = error.message
    return shown | paging(graph.offset, WINDOW, graph.total)


def _node(call: Call, reader: SessionReader, number: int, vaults: Collection[str]) -> Json:
    record, gate, offset = call.text("record"), call.text("gate"), call.number("units")
    node = node_view(reader, number, vaults, record=record, gate=gate, offset=offset)
    return node | paging(offset, UNITS, node.get("total", 0))
