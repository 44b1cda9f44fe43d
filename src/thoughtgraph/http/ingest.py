"""The routes that record. Each answers only after the commit."""

import asyncio
from collections.abc import Sequence

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from thoughtgraph.app.receiving import client_events, receive_hook
from thoughtgraph.app.services import Services
from thoughtgraph.capture import harness
from thoughtgraph.http.bodies import parsed, read_body
from thoughtgraph.ledger import Event

# Seconds to wait for a locked ledger. kcp-harness never sends again, where the others retry.
_HARNESS_PATIENCE = 60.0
_RETRIED_PATIENCE = 3.0


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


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
    await run_in_threadpool(receive_hook, services_of(request), raw, agent)
    return Response(status_code=204)


async def post_events(request: Request) -> Response:
    await store(request, await parsed(client_events, await read_body(request)))
    return Response(status_code=204)
