"""The routes that record. Each answers only after the commit."""

import asyncio
import shlex
from collections.abc import Sequence
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thoughtgraph.app.receiving import client_events, receive_hook
from thoughtgraph.capture import harness
from thoughtgraph.http.bodies import parsed, read_body
from thoughtgraph.http.callers import services_of
from thoughtgraph.ledger import Event

# Seconds to wait for a locked ledger. kcp-harness never sends again, where the others retry.
_HARNESS_PATIENCE = 60.0
_RETRIED_PATIENCE = 3.0


async def store(
    request: Request, events: Sequence[Event], patience: float = _RETRIED_PATIENCE
) -> None:
    if events:
        ledger = services_of(request).ledger
        await asyncio.wrap_future(ledger.submit(lambda tx: len(tx.append(events)), patience))


async def post_trace(request: Request) -> Response:
    event = await parsed(harness.event_of, await read_body(request))
    await store(request, [event], _HARNESS_PATIENCE)
    return Response(status_code=204)


async def post_hook(request: Request) -> Response:
    raw, agent = await read_body(request), request.query_params.get("agent")

    def filter_command(key: str) -> str:
        url = f"{request.base_url}filter/{quote(key, safe='')}"
        return f"curl -sf --noproxy '*' --max-time 10 --data-binary @- {shlex.quote(url)}"

    reply = await run_in_threadpool(receive_hook, services_of(request), raw, agent, filter_command)
    return JSONResponse(reply) if reply else Response(status_code=204)


async def post_events(request: Request) -> Response:
    await store(request, await parsed(client_events, await read_body(request)))
    return Response(status_code=204)
