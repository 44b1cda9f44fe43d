"""The list of decisions, and one of them."""

from thoughtgraph.decisions import params
from thoughtgraph.explain.decisions import decision_figures, decision_named, list_decisions
from thoughtgraph.web.calls import Call, Json, paging


def listing(call: Call) -> Json:
    offset, limit = call.page()
    names = ("agent", "category", "stakes", "status", "project", "since", "until")
    given = params.Listing(search=call.text("q") or None, offset=offset, limit=limit)
    for name in names:
        setattr(given, name, call.text(name, 200) or None)
    given.blocked = True if call.text("blocked") else None
    with call.inquiry() as inquiry:
        found = list_decisions(inquiry.db, given, call.text("outcome"), call.viewer)
        figures = decision_figures(inquiry.db, call.viewer)
    return {"decisions": found["decisions"], "figures": figures} | paging(
        offset, limit, found["total"]
    )


def decision(call: Call) -> Json:
    with call.inquiry() as inquiry:
        return {"decision": decision_named(inquiry.db, call.text("decision"), call.viewer)}
