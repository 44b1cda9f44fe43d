"""The overview and the list of sessions."""

from thoughtgraph.explain import overview as figures
from thoughtgraph.explain.decisions import decision_figures
from thoughtgraph.explain.sessions import search_sessions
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
