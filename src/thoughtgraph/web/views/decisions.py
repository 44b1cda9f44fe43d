"""The pages that list decisions and show one."""

from thoughtgraph.decisions.cstp import params
from thoughtgraph.explain.choice_log import ChoiceLog
from thoughtgraph.explain.decisions import decision_figures, decision_named, list_decisions
from thoughtgraph.web.request import Call, Json, paging


def listing(call: Call) -> Json:
    offset, limit = call.page()
    given = params.Listing(
        search=call.text("q", 500) or None,
        blocked=True if call.text("blocked") else None,
        offset=offset,
        limit=limit,
    )
    for name in ("agent", "category", "stakes", "status", "project", "since", "until"):
        setattr(given, name, call.text(name, 200) or None)
    with call.context() as context:
        figures = decision_figures(context.db, call.viewer)
        agents = sorted({*figures["agents"], *ChoiceLog(call.viewer).agents(context.db)})
        shown: Json = {"figures": figures, "agents": agents}
        with call.showing_problems(shown):
            found, total = list_decisions(
                context.db, given, call.viewer, call.text("outcome"), call.text("by")
            )
            shown |= {"decisions": found, **paging(offset, limit, total)}
    return shown


def decision(call: Call) -> Json:
    name = call.exact("id") or call.exact("decision")
    with call.context() as context:
        return {"decision": decision_named(context.db, name, call.viewer)}
