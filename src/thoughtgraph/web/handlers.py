"""Turns a view into a route: who may call it, the headers, and what an error looks like."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from thoughtgraph.access.tokens import Holder
from thoughtgraph.errors import ForbiddenError, ThoughtgraphError, UnauthenticatedError
from thoughtgraph.explain.operators import Operator, operator_of
from thoughtgraph.http.bodies import read_body
from thoughtgraph.http.callers import services_of
from thoughtgraph.http.replies import error_reply, headers_of, status_of
from thoughtgraph.web.request import Call, Json

View = Callable[[Call], Json | Response]
Endpoint = Callable[[Request], Awaitable[Response]]

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors "
)
_LARGEST_FORM = 8 * 1024 * 1024


@dataclass(frozen=True)
class Page:
    """How a view's result is shown as HTML: the template, and the place in the sidebar."""

    template: str
    # Which entry of the sidebar it is under.
    section: str = ""
    may_be_framed: bool = False


def endpoint(view: View, page: Page | None = None) -> Endpoint:
    """Makes a route's handler from a view. Without a page, the view's result is sent as JSON."""

    async def respond(request: Request) -> Response:
        try:
            operator = await run_in_threadpool(operator_for, request)
            body = await read_body(request, _LARGEST_FORM) if request.method == "POST" else b""
            params = {**request.query_params, **form_of(request, body), **request.path_params}
            call = Call(
                services_of(request),
                operator,
                params,
                body,
                page is not None,
                request.cookies,
                is_navigation=page is not None
                and request.headers.get("sec-fetch-mode") == "navigate",
            )
            response = await run_in_threadpool(_run, request, call, view, page)
        except ThoughtgraphError as error:
            response = error_page(request, error) if page else await error_reply(request, error)
        framed = page is not None and page.may_be_framed
        ancestors = services_of(request).settings.config.inspector.frame_ancestors
        return guarded(response, " ".join(["'self'", *ancestors]) if framed else "'none'")

    return respond


def operator_for(request: Request) -> Operator:
    return operator_of(_holder(request), services_of(request).config().inspector)


def form_of(request: Request, body: bytes) -> dict[str, str]:
    is_form = request.headers.get("content-type", "").startswith("application/x-www-form")
    return dict(parse_qsl(body.decode(errors="replace"))) if is_form else {}


def base_of(request: Request) -> str:
    """The path under which a proxy serves us, without a final slash."""
    return urlsplit(services_of(request).settings.config.server.public_url or "").path.rstrip("/")


def cookie_name(request: Request) -> str:
    """Browsers send a host's cookies to all of its ports, where another data folder may be."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"thoughtgraph_{port}" if port.isdecimal() else "thoughtgraph"


def require_own_page(request: Request) -> None:
    """The guard has refused a foreign Origin. A browser's POST always has one."""
    site = request.headers.get("sec-fetch-site", "same-origin")
    if "origin" not in request.headers or site != "same-origin":
        raise ForbiddenError("http.foreign-origin", "the request is not from the inspector's page")


def guarded(response: Response, frame_ancestors: str = "'none'") -> Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY + frame_ancestors)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    return response


def error_page(request: Request, error: ThoughtgraphError, following: str = "") -> Response:
    from thoughtgraph.web.templating import render

    status = status_of(error)
    signs_in = status == 401 or (error.code.startswith("access.") and error.code != "access.role")
    here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    data = {"error": error, "status": status, "following": following or here}
    html = render(request, base_of(request), "sign_in" if signs_in else "error", "", None, data)
    return Response(html, status, headers_of(error), "text/html")


def _holder(request: Request) -> Holder:
    tokens = services_of(request).tokens
    cookie = request.cookies.get(cookie_name(request))
    # A proxy's own Basic sign-in may have filled the header.
    if (header := request.headers.get("authorization", "")).lower().startswith("bearer"):
        return tokens.authenticate(header)
    if holder := cookie and tokens.holder_of(cookie, "cookie"):
        if request.method not in ("GET", "HEAD"):
            require_own_page(request)
        return holder
    raise UnauthenticatedError("access.sign-in", "sign in first", "Run: thoughtgraph open")


def _run(request: Request, call: Call, view: View, page: Page | None) -> Response:
    # Taken first, so that a change during the view is a change to the page.
    head = call.services.ledger.length() if page else 0
    result = view(call)
    if isinstance(result, Response):
        return result
    if page is None:
        return Response(msgspec.json.encode(result, enc_hook=str), media_type="application/json")
    from thoughtgraph.web.templating import render

    data = {"snapshot": head} | result
    html = render(request, base_of(request), page.template, page.section, call, data)
    return Response(html, media_type="text/html")
