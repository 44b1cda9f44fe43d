"""The pages of audit findings and of lessons."""

from thoughtgraph.app.attention import is_remembered, lessons_key, lessons_of, remembered, scope_for
from thoughtgraph.app.audit import run_audit
from thoughtgraph.app.questions import query_context
from thoughtgraph.explain.code_files import visible_repositories
from thoughtgraph.explain.overview import ALL_TIME
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.web.request import Call, Json


def audit(call: Call) -> Json:
    """`answer` is None if the page's script is to fetch it."""
    project, days = call.text("project") or None, call.number("days", most=ALL_TIME)
    dismissed = bool(call.text("dismissed"))
    with query_context(call.services, call.viewer) as context:
        shown, key = _frame(context), ("audit", project, days, dismissed)
        if not call.is_navigation or is_remembered(call.services, context, key):
            scope = scope_for(call.services, context, project, days)
            shown["answer"] = remembered(
                call.services,
                context,
                key,
                lambda: run_audit(call.services, context, scope, with_dismissed=dismissed),
            )
    return shown


def lessons(call: Call) -> Json:
    """`answer` is None if the page's script is to fetch it."""
    project, everything = call.text("project") or None, bool(call.text("all"))
    with query_context(call.services, call.viewer) as context:
        shown, key = _frame(context), lessons_key(project, everything=everything)
        if not call.is_navigation or is_remembered(call.services, context, key):
            shown["answer"] = lessons_of(call.services, context, project, everything=everything)
    return shown


def _frame(context: QueryContext) -> Json:
    names = [each.name for each in visible_repositories(context)]
    return {"answer": None, "repositories": names, "keep": context.keep}
