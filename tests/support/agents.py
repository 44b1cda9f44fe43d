"""The MCP SDK's real client, as a plain blocking object."""

import json
import os
from contextlib import contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.product import bearer


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def result(self, tool, call_id=None, meta=None, **arguments):
        meta = {"claudecode/toolUseId": call_id} if call_id else meta
        return self._portal.call(lambda: self._client.call_tool(tool, arguments, meta=meta))

    def call(self, tool, call_id=None, **arguments):
        result = self.result(tool, call_id, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def _connected(transport, mode):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(transport, mode=mode)) as client,
    ):
        yield Agent(portal, client)


def over_stdio(*arguments, agent="bot", mode="auto", **environment):
    command = StdioServerParameters(
        command="thoughtgraph",
        args=["mcp", "--agent", agent, *map(str, arguments)],
        env=os.environ | environment,
    )
    return _connected(command, mode)


def over_http(server, token, mode="auto", **headers):
    http = httpx2.AsyncClient(headers=bearer(token) | headers, trust_env=False, timeout=60)
    return _connected(streamable_http_client(f"{server.url}/mcp", http_client=http), mode)
