"""Serves `/mcp`. The SDK is loaded at the first request, as it doubles the server's memory."""

import asyncio
import importlib
from collections.abc import Sequence
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.http.callers import agent_of


class McpRoute:
    """Checks an agent's token, and passes the request to the SDK's HTTP transport."""

    def __init__(self, services: Services, groups: Sequence[str]) -> None:
        self._services, self._groups = services, groups
        self._handler: asyncio.Future[ASGIApp] | None = None
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["caller"] = agent_of(Request(scope), "mcp")
        if self._handler is None:
            self._handler = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run(self._handler))
        await (await asyncio.shield(self._handler))(scope, receive, send)

    async def _run(self, handler: "asyncio.Future[ASGIApp]") -> None:
        await run_in_threadpool(importlib.import_module, "thoughtgraph.mcp.server")
        from mcp.server.streamable_http_manager import (
            StreamableHTTPASGIApp,
            StreamableHTTPSessionManager,
        )

        from thoughtgraph.mcp.server import create_server

        server = create_server(self._services, self._groups, _caller)
        # Stateless, so that any of several servers can answer. Our guard has checked the origin.
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            handler.set_result(StreamableHTTPASGIApp(manager))
            await asyncio.Event().wait()


def _caller(call: Any) -> Caller:
    caller: Caller = call.request.scope["caller"]
    return caller
