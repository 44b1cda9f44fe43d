"""`POST /v1/tools/NAME`: the MCP tools as plain JSON, which is what the Python client calls."""

from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from thoughtgraph.http.bodies import read_body
from thoughtgraph.http.callers import agent_of, services_of
from thoughtgraph.mcp.groups import tool_named
from thoughtgraph.text import json_input

_LIMIT = 4 * 1024 * 1024


async def post_tool(request: Request) -> Response:
    services = services_of(request)
    caller = services.admit(agent_of(request, "client"))
    tool = tool_named(request.path_params["name"], request.app.state.groups)
    given = json_input.decode(await read_body(request, _LIMIT), dict[str, Any], "tool")
    result = await run_in_threadpool(tool.call, services, caller, given)
    return Response(msgspec.json.encode(result), media_type="application/json")
