"""The routes that record. Each answers only after the commit."""

import asyncio
import shlex
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from thoughtgraph.app.ingest import client_events, receive_hook
from thoughtgraph.app.session_ownership import claim, require_own_sessions
from thoughtgraph.capture.kcp import harness
from thoughtgraph.http.bodies import parsed, read_body
from thoughtgraph.http.callers import sender_of, services_of
from thoughtgraph.ledger import Event, Transaction

# Seconds to wait for a locked ledger. kcp-harness never sends again, while other clients retry.
_HARNESS_TIMEOUT = 60.0
_RETRIED_TIMEOUT = 3.0


async def store(
    request: Request,
    events: Sequence[Event],
    sender: str | None,
    timeout: float = _RETRIED_TIMEOUT,
) -> None:
    def append(transaction: Transaction) -> None:
        if sender:
            claim(events, sender)
            require_own_sessions(transaction.db, events, sender)
        transaction.append(events)

    if events:
        await asyncio.wrap_future(services_of(request).ledger.submit(append, timeout))


async def post_trace(request: Request) -> Response:
    # kcp-harness can be given a URL, but sends no header.
    sender = await sender_of(request, request.query_params.get("token"))
    event = await parsed(harness.event_of, await read_body(request))
    await store(request, [event], sender, _HARNESS_TIMEOUT)
    return Response(status_code=204)


async def post_hook(request: Request) -> Response:
    sender = await sender_of(request)
    raw, agent = await read_body(request), request.query_params.get("agent")

    def filter_command(key: str) -> str:
        url = f"{request.base_url}filter/{quote(key, safe='')}"
        return f"curl -sf --noproxy '*' --max-time 10 --data-binary @- {shlex.quote(url)}"

    reply = await run_in_threadpool(
        receive_hook, services_of(request), raw, agent, filter_command, sender
    )
    return JSONResponse(reply) if reply else Response(status_code=204)


async def post_events(request: Request) -> Response:
    sender = await sender_of(request)
    read = partial(client_events, keep=services_of(request).settings.config.capture.keep)
    await store(request, await parsed(read, await read_body(request)), sender)
    return Response(status_code=204)
