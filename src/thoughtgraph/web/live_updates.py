"""Tells an open page that something has changed, and never what."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.http.callers import services_of
from thoughtgraph.web.handlers import guarded, operator_for
from thoughtgraph.web.request import Call, Json
from thoughtgraph.web.views.knowledge import store_status

_PAUSE = 0.5
# A proxy may close a stream that stays silent.
_PAUSES_PER_PING = 30


def status(call: Call) -> Json:
    """The value that a page polls to learn of changes.

    With `agent`, this is the status of that agent's store, and asking also takes in edits that were
    made to its files.
    """
    if "agent" in call.params:
        return store_status(call, call.text("agent"))
    return {"snapshot": call.services.ledger.length()}


async def changes(request: Request) -> Response:
    operator = await run_in_threadpool(operator_for, request)
    call = Call(services_of(request), operator, dict(request.query_params))

    def now() -> object:
        # Asked each time, so that a revoked token or a changed role ends the stream.
        state = status(replace(call, operator=operator_for(request)))
        return state["snapshot"], state.get("vault")

    async def events(last: object) -> AsyncIterator[str]:
        yield "retry: 1000\n\n"
        pauses = 0
        while not request.app.state.server.should_exit:
            await asyncio.sleep(_PAUSE)
            try:
                seen = await run_in_threadpool(now)
            except ThoughtgraphError:
                return
            pauses += 1
            if seen != last:
                yield "event: change\ndata:\n\n"
            elif pauses % _PAUSES_PER_PING == 0:
                yield ":\n\n"
            last = seen

    stream = events(await run_in_threadpool(now))
    headers = {"X-Accel-Buffering": "no"}
    return guarded(StreamingResponse(stream, headers=headers, media_type="text/event-stream"))
