"""Search over the history: prompts, replies, commands, errors and edits."""

from datetime import UTC, date, datetime, time, timedelta

from thoughtgraph.app import questions
from thoughtgraph.app.search import search_filters
from thoughtgraph.explain.code_files import visible_repositories
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.search import KINDS, Hit, search
from thoughtgraph.web.request import Call, Json

_FILTERS = ("repository", "session", "file", "host", "kind", "since", "until")


def results(call: Call) -> Json:
    with questions.query_context(call.services, call.viewer) as context:
        return {"hits": _hits(call, context, {name: call.text(name) for name in _FILTERS})}


def page(call: Call) -> Json:
    with questions.query_context(call.services, call.viewer) as context:
        seen, agents = call.viewer.condition("agent")
        hosts = context.db.rows(f"SELECT DISTINCT agent FROM sessions WHERE {seen}", *agents)
        given = {name: call.text(name) for name in _FILTERS}
        shown: Json = {
            "repositories": [each.name for each in visible_repositories(context)],
            "hosts": sorted(host for (host,) in hosts if host),
            "kinds": KINDS,
            "keep": context.keep,
            "limit": call.page()[1],
            "isFiltered": any(given.values()),
        }
        given["since"] = _midnight(call, given["since"], 0)
        given["until"] = _midnight(call, given["until"], 1)
        with call.showing_problems(shown):
            if call.text("q"):
                shown["hits"] = _hits(call, context, given)
    return shown


def _hits(call: Call, context: QueryContext, given: dict[str, str]) -> list[Hit]:
    return search(context, call.text("q"), search_filters(context, **given), call.page()[1])


def _midnight(call: Call, day: str, days_later: int) -> str:
    """The page shows days in the browser's time zone, so its filters must mean the same days."""
    try:
        start = datetime.combine(date.fromisoformat(day) + timedelta(days_later), time(), call.zone)
        return start.astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return day
