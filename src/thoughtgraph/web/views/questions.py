"""Why, why not, who else, what if: the command line's answers, as pages."""

from dataclasses import replace

from starlette.responses import Response

from thoughtgraph.app import questions
from thoughtgraph.app.audit import run_audit, scope_of
from thoughtgraph.app.manifests import known_manifests, manifest_named
from thoughtgraph.app.reports import as_markdown
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.diff import diff
from thoughtgraph.explain.impact import impact
from thoughtgraph.explain.insights import insights
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.replay import replay
from thoughtgraph.explain.report import session_report
from thoughtgraph.explain.sessions import find_session
from thoughtgraph.explain.whatif import whatif
from thoughtgraph.explain.why import why
from thoughtgraph.explain.why_not import why_not
from thoughtgraph.manifest import parse_manifest
from thoughtgraph.web.request import Call, Json

# Each with the parameter that it cannot do without.
_QUESTIONS = {
    "why": "thing",
    "why-not": "thing",
    "impact": "thing",
    "audit": None,
    "insights": None,
    "whatif": "manifest",
    "replay": "run",
    "diff": "second",
    "report": "session",
}
# These can also be asked of a node in a session's graph.
_OF_A_NODE = ("why", "why-not", "impact")
_MOST_FINDINGS = 50


def answer(call: Call) -> Json:
    question = call.params["question"]
    if question not in _QUESTIONS:
        raise NotFoundError("http.not-found", f"the questions are {', '.join(_QUESTIONS)}")
    shown: Json = {"question": question, "answer": None}
    with questions.query_context(call.services, call.viewer) as context:
        if question in ("whatif", "why-not"):
            shown["manifests"] = known_manifests(call.services, context)
        node, needed = call.number("node"), _QUESTIONS[question]
        with call.showing_problems(shown):
            if node and question in _OF_A_NODE:
                shown["answer"] = questions.about_entry(node, call.text("thing") or None, context)
            elif needed is None or call.text(needed):
                shown["answer"] = _ask(call, context, question)
    return shown


def report(call: Call) -> Response:
    from thoughtgraph.web.report import as_html, file_name

    suffix = "md" if call.text("format") == "md" else "html"
    with questions.query_context(call.services, call.viewer) as context:
        session = find_session(context.db, call.exact("session"), call.viewer)
        found = session_report(context, session, call.services.config())
        text = as_markdown(found) if suffix == "md" else as_html(context, session, found)
    headers = {"Content-Disposition": f'attachment; filename="{file_name(session, suffix)}"'}
    return Response(text, headers=headers, media_type="application/octet-stream")


def _ask(call: Call, context: QueryContext, question: str) -> Answer:
    thing = call.text("thing")
    everything = bool(call.text("all"))
    session = questions.session_number(context, call.text("session") or None)
    match question:
        case "why":
            return why(context, thing, everything=everything)
        case "why-not" if task := call.text("task"):
            file, ask = manifest_named(call.services, context, call.text("manifest"))
            ask = replace(ask, task=call.services.redactor.text(task))
            return questions.why_not_planned(context, [file], ask, thing)
        case "why-not":
            return why_not(context, thing, session)
        case "impact":
            return impact(context, thing, vault=call.text("vault"), everything=everything)
        case "audit":
            scope = scope_of(context, session=call.text("session") or None)
            most = None if everything else _MOST_FINDINGS
            return run_audit(call.services, context, scope, most=most)
        case "insights":
            return insights(context)
        case "replay":
            return replay(context, session)
        case "diff":
            return diff(context, call.text("first"), call.text("second"))
        case "whatif":
            file, _ = manifest_named(call.services, context, call.text("manifest"))
            if written := call.params.get("text", "").strip():
                file = replace(file, manifest=parse_manifest(written))
            return whatif(context, file, session)
    found = find_session(context.db, call.text("session"), call.viewer)
    return session_report(context, found, call.services.config())
