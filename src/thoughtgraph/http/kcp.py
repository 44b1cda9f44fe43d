"""The routes `/version`, `/filter` and `/events`, which kcp-dashboard's clients call."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thoughtgraph.app.ingest import filter_output
from thoughtgraph.errors import ForbiddenError
from thoughtgraph.explain.operators import operator_of
from thoughtgraph.explain.usage import usage_events
from thoughtgraph.http.bodies import read_body
from thoughtgraph.http.callers import sender_of, services_of


async def get_version(request: Request) -> Response:
    version, folder = request.app.state.version, services_of(request).folder_id
    return JSONResponse({"version": version, "backend": "python", "folder": folder})


async def post_filter(request: Request) -> Response:
    await sender_of(request)
    key, output = request.path_params["key"], await read_body(request)
    filtered = await run_in_threadpool(filter_output, services_of(request), key, output)
    return Response(filtered, media_type="text/plain")


def get_events(request: Request) -> Response:
    services = services_of(request)
    holder = services.tokens.authenticate(request.headers.get("authorization"))
    if operator_of(holder, services.config().inspector).role is not None:
        raise ForbiddenError("access.role", "these events are every agent's")
    written = request.query_params.get("limit", "")
    limit = int(written[:9]) if written.isascii() and written.isdecimal() else 0
    with services.ledger.read() as db:
        return JSONResponse(usage_events(db, min(limit or 200, 2000)))
