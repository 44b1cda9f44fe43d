"""The inspector's routes. A page's data is at the same path under `/api`."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from thoughtgraph.errors import NotFoundError
from thoughtgraph.web.handlers import Page, View, endpoint, guarded
from thoughtgraph.web.live_updates import changes, status
from thoughtgraph.web.sign_in import sign_in, sign_out
from thoughtgraph.web.views import (
    activity,
    attention,
    code,
    commits,
    decisions,
    knowledge,
    playground,
    questions,
    search,
    session,
    sessions,
)

_PACKAGE = Path(__file__).parent.parent
# The playground is the demo's.
_STATIC = {
    file.name: file
    for folder in ("demo/static", "web/static")
    for file in (_PACKAGE / folder).iterdir()
    if file.suffix in (".css", ".js", ".svg")
}


def web_routes() -> list[Route]:
    return [
        *_both("/", sessions.overview, Page("overview", "overview"), api="/api/overview"),
        *_both("/sessions", sessions.listing, Page("sessions", "sessions")),
        *_both("/sessions/{session:path}", session.view, Page("session", "sessions")),
        *_both("/code", code.repositories, Page("repositories", "code")),
        *_both("/code/{place:path}", code.place, Page("code", "code")),
        *_both("/commits/{place:path}", commits.view, Page("commits", "code")),
        *_both("/audit", attention.audit, Page("audit", "audit")),
        *_both("/lessons", attention.lessons, Page("lessons", "lessons")),
        *_both("/decisions", decisions.listing, Page("decisions", "decisions")),
        *_both("/decisions/{decision:path}", decisions.decision, Page("decision", "decisions")),
        *_both("/plugin", knowledge.view, Page("knowledge", "knowledge"), api="/api/knowledge"),
        *_both("/activity", activity.cards, Page("activity", may_be_framed=True)),
        *_both("/activity/preview", activity.preview, Page("preview")),
        *_both("/ask/{question}", questions.answer, Page("answer", "ask"), methods=["GET", "POST"]),
        *_both("/playground", playground.view, Page("playground", "playground")),
        Route("/report", endpoint(questions.report, Page("error"))),
        Route("/original", endpoint(knowledge.original, Page("error"))),
        Route("/search", endpoint(search.page, Page("search", "search"))),
        Route("/api/search", endpoint(search.results)),
        Route("/api/status", endpoint(status)),
        Route("/api/changes", changes),
        Route("/api/activity/ended", endpoint(activity.ended)),
        Route("/api/suggestions", endpoint(knowledge.suggestions)),
        Route("/api/membership", endpoint(knowledge.membership), methods=["POST"]),
        Route("/api/checkpoint", endpoint(knowledge.checkpoint), methods=["POST"]),
        Route("/api/playground/evaluate", endpoint(playground.result), methods=["POST"]),
        Route("/sign-in", sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_out, methods=["POST"]),
        Route("/static/{name}", _static),
    ]


def _both(
    path: str, view: View, page: Page, api: str = "", methods: list[str] | None = None
) -> list[Route]:
    return [
        Route(path, endpoint(view, page), methods=methods),
        Route(api or f"/api{path}", endpoint(view), methods=methods),
    ]


async def _static(request: Request) -> Response:
    if (file := _STATIC.get(request.path_params["name"])) is None:
        raise NotFoundError("http.not-found", "there is no such file")
    kinds = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
    response = FileResponse(file, stat_result=file.stat(), media_type=kinds[file.suffix])
    if request.headers.get("if-none-match") == response.headers["etag"]:
        return Response(status_code=304)
    response.headers["Cache-Control"] = "no-cache"
    return guarded(response)
