"""Search over the history."""

from thoughtgraph.app import questions
from thoughtgraph.app.search import search_filters
from thoughtgraph.explain.search import search
from thoughtgraph.web.request import Call, Json

_FILTERS = ("repository", "session", "file", "host", "kind", "since", "until")


def results(call: Call) -> Json:
    with questions.query_context(call.services, call.viewer) as context:
        filters = search_filters(context, **{name: call.text(name) for name in _FILTERS})
        return {"hits": search(context, call.text("q"), filters, call.page()[1])}
