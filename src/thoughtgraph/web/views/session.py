"""One session: its turns, its graph, and the detail of the chosen node."""

from collections.abc import Collection

from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.graph import WINDOW, graph_of
from thoughtgraph.explain.knowledge.stores import users_of
from thoughtgraph.explain.nodes import UNITS, node_view
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.sessions import find_session, summary_of
from thoughtgraph.timeline.rows import Session
from thoughtgraph.web.request import Call, Json, paging


def view(call: Call) -> Json:
    number = call.number("node") or None
    vaults = users_of(call.services.vaults, call.viewer) if number else {}
    with call.context() as context:
        found = find_session(context.db, call.exact("id") or call.exact("session"), call.viewer)
        graph = graph_of(context, found, call.number("offset"), number, call.text("q", 500))
        shown: Json = {"session": summary_of(found), "graph": graph}
        if number:
            try:
                shown["node"] = _node(call, context, found, number, vaults)
            except NotFoundError as error:
                shown["missing"] = error.message
    return shown | paging(graph.offset, WINDOW, graph.total)


def _node(
    call: Call, context: QueryContext, session: Session, number: int, vaults: Collection[str]
) -> Json:
    record, gate, offset = call.text("record"), call.text("gate"), call.number("units")
    node = node_view(context, session, number, vaults, record=record, gate=gate, offset=offset)
    return node | paging(offset, UNITS, node.get("total", 0))
