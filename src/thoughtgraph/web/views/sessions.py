"""The overview, the list of sessions, and one session's graph."""

from collections.abc import Collection

from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain import overview as figures
from thoughtgraph.explain.decisions import decision_figures
from thoughtgraph.explain.graph import WINDOW, graph_of
from thoughtgraph.explain.knowledge.stores import users_of
from thoughtgraph.explain.nodes import UNITS, node_view
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.sessions import find_session, search_sessions, summary_of
from thoughtgraph.timeline.rows import Session
from thoughtgraph.web.request import Call, Json, paging


def overview(call: Call) -> Json:
    days = call.number("days", most=36500) or 30
    project = call.text("project") or None
    now = call.services.clock()
    with call.context() as context:
        db = context.db
        return {
            "overview": figures.overview(db, now, days, project, call.viewer, context.traces),
            "byDay": figures.steps_by_day(db, now, days, call.viewer),
            "decisions": decision_figures(db, call.viewer),
        }


def listing(call: Call) -> Json:
    offset, limit = call.page()
    wanted, in_steps = call.text("q", 500), bool(call.text("steps"))
    with call.context() as context:
        db = context.db
        found, total = search_sessions(db, call.viewer, wanted, offset, limit, in_steps=in_steps)
    return {"sessions": found, **paging(offset, limit, total)}


def session(call: Call) -> Json:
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
