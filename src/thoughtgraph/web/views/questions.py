"""Why, why not, who else, what if: the command line's answers, as pages."""

from dataclasses import replace

from starlette.responses import Response

from thoughtgraph.app import questions
from thoughtgraph.app.attention import remembered
from thoughtgraph.app.audit import run_audit, scope_of
from thoughtgraph.app.manifests import known_manifests, manifest_named
from thoughtgraph.app.reports import as_markdown
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.explain import code_files
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.diff import diff
from thoughtgraph.explain.impact import impact
from thoughtgraph.explain.insights import insights
from thoughtgraph.explain.query_context import AmbiguousError, QueryContext, ambiguous
from thoughtgraph.explain.replay import replay
from thoughtgraph.explain.report import session_report
from thoughtgraph.explain.sessions import find_session
from thoughtgraph.explain.whatif import whatif
from thoughtgraph.explain.why import why, why_lines
from thoughtgraph.explain.why_commit import why_change
from thoughtgraph.explain.why_line import lines_named, writer_of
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
                unit, everything = call.text("thing") or None, bool(call.text("all"))
                shown["answer"] = questions.about_entry(node, unit, context, everything=everything)
            elif question == "why" and call.text("thing"):
                shown |= _why(context, call.text("thing"), everything=bool(call.text("all")))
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


def _why(context: QueryContext, thing: str, *, everything: bool) -> Json:
    """Lines and commits are sought in the clones of the repositories that the viewer may see."""
    if (lines := lines_named(thing)) and not context.by_ref(thing, "step"):
        span = thing.removeprefix(lines.path)
        files = code_files.tracked_as(context, lines.path)
        if len(files) > 1:
            raise ambiguous(thing, [f"{each.name}/{path}{span}" for each, _, path in files])
        if not files:
            message = f"no clone on the server has a tracked file {lines.path[:200]!r}"
            raise NotFoundError(
                "blame.no-file", message, "Without the line, Why gives its last edit."
            )
        repository, clone, path = files[0]
        inside = code_files.in_clone(context, clone)
        written = writer_of(inside, inside.blame.file(path, None, lines.first, lines.last))
        place = {"path": path, "line": f"{lines.first}-{lines.last}"}
        answer = why_lines(inside, written, everything=everything)
        return {"answer": answer, "repository": repository.name, "place": place}
    try:
        return {"answer": why(context, thing, everything=everything)}
    except AmbiguousError:
        raise
    except InputError:
        if found := _why_commits(context, thing, everything):
            return found
        raise


def _why_commits(context: QueryContext, thing: str, everything: bool) -> Json | None:
    """Explains the commits named `REV`, or `REPOSITORY@REV` if several repositories have them."""
    found = [
        (each.name, clone, revision, hashes)
        for each in code_files.visible_repositories(context)
        for revision in [thing.removeprefix(f"{each.name}@")]
        if (clone := each.clone()) and (hashes := code_files.history_range(clone, revision))
    ]
    if len(found) > 1:
        raise ambiguous(thing, [f"{name}@{revision}" for name, _, revision, _ in found])
    for name, clone, revision, hashes in found:
        inside = code_files.in_clone(context, clone)
        answer = why_change(inside, revision, inside.blame.added(hashes), everything=everything)
        return {"answer": answer, "repository": name, "place": {"revision": revision}}
    return None


def _ask(call: Call, context: QueryContext, question: str) -> Answer:
    thing = call.text("thing")
    everything = bool(call.text("all"))
    session = questions.session_number(context, call.text("session") or None)
    match question:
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
            return remembered(call.services, context, "insights", lambda: insights(context))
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
