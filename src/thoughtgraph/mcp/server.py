"""Serves the tools through the official SDK, which answers both the new and the old handshake."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
import mcp_types as types
import msgspec
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.mcp.groups import tool_named, tools_in
from thoughtgraph.mcp.tools import Tool
from thoughtgraph.text.redact import identifier, storable

_INSTRUCTIONS = {
    "context": "Before you start on a task, call load_context with it.",
    "vault": "Look in the vault with vault_find before asking, and keep what you learn with"
    " vault_remember. Cite a record by the `link` that comes with it.",
    "decisions": "Before a significant choice call query_decisions and check_action, then"
    " log_decision. What you looked at is attached to the decision for you.",
}
_Context = ServerRequestContext[Any, Any]


def create_server(
    services: Services, groups: Sequence[str], connected: Callable[[_Context], Caller]
) -> Server[Any]:
    """`connected` says who is on the connection that a request came by."""
    listing = types.ListToolsResult(tools=[_described(tool) for tool in tools_in(groups)])

    async def list_tools(request: _Context, params: object) -> types.ListToolsResult:
        return listing

    def call(request: _Context, params: types.CallToolRequestParams) -> Any:
        caller = _in_call(connected(request), request.meta or {})
        return tool_named(params.name, groups).call(
            services, services.admit(caller), params.arguments or {}
        )

    async def call_tool(
        request: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result = await anyio.to_thread.run_sync(call, request, params)
        except ThoughtgraphError as error:
            return types.CallToolResult(content=[_text(storable(error.report()))], is_error=True)
        # A host shows the model one of the two, so each is complete.
        text = _text(msgspec.json.encode(result).decode())
        return types.CallToolResult(content=[text], structured_content=result)

    return Server(
        "thoughtgraph",
        version=version("thoughtgraph"),
        instructions=" ".join(_INSTRUCTIONS.get(group, "") for group in groups).strip(),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(
    services: Services, groups: Sequence[str], agent: str, conversation: str | None
) -> None:
    # Fixed when the host starts us, and so stale after /clear. The call id comes first.
    session = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    caller = Caller(
        agent,
        "mcp",
        session,
        "environment" if session else "unattributed",
        cwd=os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd(),
        conversation=conversation,
    )
    server = create_server(services, groups, lambda request: caller)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _in_call(caller: Caller, meta: Mapping[str, Any]) -> Caller:
    """With what the host says of this one call."""
    turn = meta.get("x-codex-turn-metadata")
    turn = turn if isinstance(turn, dict) else {}
    session = _first(
        turn.get("session_id"),
        meta.get("threadId"),
        turn.get("thread_id"),
        meta.get("vscode.conversationId"),
    )
    if session and caller.joined_by != "header":
        caller = replace(caller, session=session, joined_by="meta")
    return replace(caller, call_id=_first(meta.get("claudecode/toolUseId"), meta.get("callId")))


def _first(*values: object) -> str | None:
    return next((identifier(value) for value in values if value and isinstance(value, str)), None)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive,
        idempotent_hint=tool.read_only,
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema(), annotations=hints
    )


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
