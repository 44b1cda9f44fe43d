"""The overview, the list of sessions, and one session's graph."""

from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain import overview as figures
from thoughtgraph.explain.decisions import decision_figures
from thoughtgraph.explain.graph import WINDOW, graph_of
from thoughtgraph.explain.knowledge.stores import users_of
from thoughtgraph.explain.nodes import UNITS, node_view
from thoughtgraph.explain.sessions import find_session, search_sessions, summary_of
from thoughtgraph.web.calls import Call, Json, paging


def overview(call: Call) -> Json:
    days, now = call.number("days", 30, 36500) or 30, call.services.clock()
    with call.inquiry() as inquiry:
        db, project = inquiry.db, call.text("project") or None
        return {
            "overview": figures.overview(db, now, days, project, call.viewer, inquiry.traces),
            "byDay": figures.steps_by_day(db, now, days, call.viewer),
            "decisions": decision_figures(db, call.viewer),
        }


def listing(call: Call) -> Json:
    offset, limit = call.page()
    with call.inquiry() as inquiry:
        found, total = search_sessions(
            inquiry.db,
            call.viewer,
            call.text("q"),
            offset,
            limit,
            in_steps=bool(call.text("steps")),
        )
    return {"sessions": found, **paging(offset, limit, total)}


def session(call: Call) -> Json:
    name, number = call.text("id") or call.text("session"), call.number("node") or None
    vaults = users_of(call.services.vaults, call.viewer) if number else {}
    with call.inquiry() as inquiry:
        found = find_session(inquiry.db, name, call.viewer)
        graph = graph_of(inquiry, found, call.number("offset"), number, call.text("q"))
        shown: Json = {"session": summary_of(found), "graph": graph}
        try:
            if number:
                within = {"record": call.text("record"), "gate": call.text("gate")}
                first = call.number("units")
                shown["node"] = node = node_view(
                    inquiry, found, number, vaults, offset=first, **within
                )
                node |= paging(first, UNITS, node.get("total", 0))
        except NotFoundError as error:
            shown["missing"] = error.message
    return shown | paging(graph.offset, WINDOW, graph.total)
