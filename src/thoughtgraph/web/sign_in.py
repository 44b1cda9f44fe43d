"""`/sign-in` and `/sign-out`."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from thoughtgraph.access.sign_in import COOKIE_LIFE, redeem_code, redeem_token
from thoughtgraph.core.times import SECOND
from thoughtgraph.errors import ThoughtgraphError, UnauthenticatedError
from thoughtgraph.http.bodies import read_body
from thoughtgraph.http.callers import services_of
from thoughtgraph.web.handlers import (
    base_of,
    cookie_name,
    error_page,
    form_of,
    guarded,
    require_own_page,
)

_LARGEST_FORM = 1024 * 1024


async def sign_in(request: Request) -> Response:
    services = services_of(request)
    if request.method == "POST":
        given = form_of(request, await read_body(request, _LARGEST_FORM))
        secret, redeem = given.get("token"), redeem_token
    else:
        given = dict(request.query_params)
        secret, redeem = given.get("code"), redeem_code
    following = _own_path(given.get("next", ""))
    try:
        # A link checker's HEAD must not use up the link.
        if not secret or request.method == "HEAD":
            raise UnauthenticatedError("access.sign-in", "sign in first")
        cookie = await run_in_threadpool(redeem, services.tokens, secret, services.clock())
    except ThoughtgraphError as error:
        return guarded(error_page(request, error, following))
    response = RedirectResponse(base_of(request) + following, 303)
    public = services.settings.config.server.public_url or ""
    response.set_cookie(
        cookie_name(request),
        cookie,
        max_age=COOKIE_LIFE // SECOND,
        path=base_of(request) + "/",
        secure=public.startswith("https:"),
        httponly=True,
        # Not strict, or a citation in a chat would open signed out.
        samesite="lax",
    )
    return guarded(response)


def sign_out(request: Request) -> Response:
    require_own_page(request)
    tokens = services_of(request).tokens
    cookie = request.cookies.get(cookie_name(request), "")
    if tokens.holder_of(cookie, "cookie"):
        tokens.end(cookie)
    response = RedirectResponse(base_of(request) + "/sign-in", 303)
    response.delete_cookie(cookie_name(request), base_of(request) + "/")
    return guarded(response)


def _own_path(written: str) -> str:
    """The path if it is one of ours, which no browser can read as another host. Otherwise "/"."""
    return written if re.fullmatch(r"/(?![/\\])[!-~]*", written) else "/"
