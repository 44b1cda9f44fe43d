"""The overview and the list of sessions."""

from functools import partial
from itertools import islice

from thoughtgraph.app.attention import attention, is_remembered, remembered
from thoughtgraph.app.questions import query_context
from thoughtgraph.capture.transcripts.discovery import own_history
from thoughtgraph.explain import overview as figures
from thoughtgraph.explain.code_files import visible_repositories
from thoughtgraph.explain.decisions import decision_figures
from thoughtgraph.explain.file_sessions import sessions_of_file
from thoughtgraph.explain.sessions import search_sessions
from thoughtgraph.web.request import Call, Json, paging

_MOST_COUNTED = 1000


def overview(call: Call) -> Json:
    services, project = call.services, call.text("project") or None
    days = call.number("days", most=figures.ALL_TIME) or None
    with query_context(services, call.viewer) as context:

        def count() -> Json:
            db, prices = context.db, services.config().prices
            view = figures.overview(
                db,
                services.clock(),
                days,
                project,
                call.viewer,
                context.traces,
                zone=call.zone,
                prices=prices,
            )
            return {
                "overview": view,
                "byDay": view.by_day,
                "decisions": decision_figures(db, call.viewer),
                "repositories": [each.name for each in visible_repositories(context)],
            }

        shown = dict(remembered(services, context, ("overview", days, project, call.zone), count))
        view = shown["overview"]
        if not call.for_page:
            return shown
        shown["keep"], key = context.keep, ("attention", view.days, project)
        if not (view.sessions or view.earlier_sessions):
            shown["transcripts"] = _transcripts_here(call)
        elif not call.is_navigation or is_remembered(services, context, key):
            shown["attention"] = remembered(
                services, context, key, lambda: attention(services, context, view.days, project)
            )
    return shown


def listing(call: Call) -> Json:
    """Words that are in no title and name no file are looked for in the steps as well."""
    offset, limit = call.page()
    wanted, in_steps = call.text("q", 500), bool(call.text("steps"))
    with call.context() as context:
        touched = sessions_of_file(context, wanted) if wanted else {}
        find = partial(
            search_sessions,
            context.db,
            call.viewer,
            wanted,
            offset,
            limit,
            project=call.text("project") or None,
            also=touched,
        )
        found, total = find(in_steps=in_steps)
        if call.for_page and wanted and not (total or in_steps):
            in_steps = True
            found, total = find(in_steps=True)
        shown: Json = {
            "sessions": found,
            "touched": {each.id: touched[each.id] for each in found if each.id in touched},
            "inSteps": in_steps,
            "repositories": [each.name for each in visible_repositories(context)],
        }
    if call.for_page and not (total or wanted):
        shown["transcripts"] = _transcripts_here(call)
    return shown | paging(offset, limit, total)


def _transcripts_here(call: Call) -> int:
    """How many files `import` would find on the server's machine. Only an admin is told."""
    if call.viewer.is_limited or not call.operator.is_admin:
        return 0
    return sum(is_sure for _, is_sure in islice(own_history(), _MOST_COUNTED))
