"""The MCP server behind `/mcp`, on the official SDK, which handles the HTTP transport."""

from collections.abc import Callable, Sequence
from typing import Any

import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.mcp import replies

_Context = ServerRequestContext[Any, Any]


def create_server(
    services: Services, groups: Sequence[str], connected: Callable[[_Context], Caller]
) -> Server[Any]:
    """`connected` says who is on the connection that a request came by."""
    listing = types.ListToolsResult.model_validate(replies.tool_list(groups))

    async def list_tools(request: _Context, params: object) -> types.ListToolsResult:
        return listing

    async def call_tool(
        request: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        caller = replies.caller_in_call(connected(request), request.meta or {})
        # With the old handshake, a stateless server does not know which client is calling.
        known = request.session.client_params
        result = await anyio.to_thread.run_sync(
            replies.tool_result,
            *(services, groups, caller, params.name, params.arguments or {}),
            known.client_info.name if known else None,
        )
        return types.CallToolResult.model_validate(result)

    return Server(
        **replies.server_info(),
        instructions=replies.instructions(groups),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
