"""The MCP server on standard input and output: one JSON-RPC message on each line.

The official SDK takes a second to import, and hosts send their first prompt without waiting for
it. A server that has only tools needs little of the protocol, so this module speaks it directly.
"""

import contextlib
import importlib
import os
import threading
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO, Literal

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError
from thoughtgraph.mcp import replies
from thoughtgraph.mcp.groups import tools_in
from thoughtgraph.mcp.replies import Json
from thoughtgraph.text import json_input

# The revisions that begin with `initialize`, oldest first.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# The revisions without a handshake, in which each request names its version and its client.
STATELESS_VERSIONS = ("2026-07-28",)
_META = "io.modelcontextprotocol/"
_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}
_CALLS_AT_ONCE = 16


class _Client(msgspec.Struct):
    name: str | None = None


class _Params(msgspec.Struct, rename="camel"):
    """The parameters of all the methods that are served."""

    meta: Json | None = msgspec.field(default=None, name="_meta")
    protocol_version: str | None = None
    client_info: _Client | None = None
    name: str | None = None
    arguments: Json | None = None


class _Request(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: str
    params: Json | None = None


class _ProtocolError(Exception):
    def __init__(self, code: int, message: str, **data: object) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def serve_stdio(
    services: Services, groups: Sequence[str], agent: str, conversation: str | None
) -> None:
    """Answer requests until standard input closes, and finish the calls that have begun."""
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
    with (
        contextlib.suppress(BrokenPipeError),
        open(os.dup(0), "rb") as incoming,
        open(os.dup(1), "wb") as outgoing,
    ):
        # Replace the standard streams, so that no library or child process uses the host's pipes.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as workers:
            connection = _Connection(services, groups, caller, outgoing, workers)
            for line in filter(bytes.strip, incoming):
                connection.receive(line)


class _Connection:
    def __init__(
        self,
        services: Services,
        groups: Sequence[str],
        caller: Caller,
        outgoing: BinaryIO,
        workers: ThreadPoolExecutor,
    ) -> None:
        self._services, self._groups, self._caller = services, groups, caller
        self._outgoing, self._workers = outgoing, workers
        self._writing = threading.Lock()
        self._info = replies.server_info()
        self._client: str | None = None

    def receive(self, line: bytes) -> None:
        try:
            message = json_input.decode(line, object, "mcp")
        except InputError as error:
            return self._fail(None, _ProtocolError(-32700, error.message))
        fields = message if isinstance(message, dict) else {}
        # A notification or a response needs no answer. A tool cannot be cancelled halfway.
        if ("method" in fields and "id" not in fields) or fields.keys() & {"result", "error"}:
            return None
        try:
            request = msgspec.convert(message, _Request)
        except msgspec.ValidationError as error:
            number = fields.get("id") if isinstance(fields.get("id"), int | str) else None
            return self._fail(number, _ProtocolError(-32600, f"Invalid request: {error}"))
        if request.method != "tools/call":
            return self._answer(request)
        # Two threads that import one package at once can deadlock, so this thread imports first.
        # `core_calls` brings in what most of the tools use.
        tools_in(self._groups)
        importlib.import_module("thoughtgraph.mcp.core_calls")
        self._workers.submit(self._answer, request)
        return None

    def _answer(self, request: _Request) -> None:
        try:
            self._send({"id": request.id, "result": self._result(request)})
        except _ProtocolError as error:
            self._fail(request.id, error)
        except Exception:
            traceback.print_exc()
            self._fail(request.id, _ProtocolError(-32603, "Internal error"))

    def _result(self, request: _Request) -> Json:
        try:
            params = msgspec.convert(request.params or {}, _Params)
        except msgspec.ValidationError as error:
            raise _ProtocolError(-32602, f"Invalid request parameters: {error}") from None
        asked = (params.meta or {}).get(f"{_META}protocolVersion")
        if request.method == "initialize":
            return self._initialize(params)
        if asked is None:
            return self._in_any_version(request.method, params, self._client)
        if asked not in STATELESS_VERSIONS:
            message = "Unsupported protocol version"
            raise _ProtocolError(-32022, message, supported=STATELESS_VERSIONS, requested=asked)
        return self._stateless(request.method, params)

    def _initialize(self, params: _Params) -> Json:
        self._client = params.client_info.name if params.client_info else None
        asked = params.protocol_version
        agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
        return {"protocolVersion": agreed, "serverInfo": self._info, **self._offer()}

    def _stateless(self, method: str, params: _Params) -> Json:
        if method == "server/discover":
            result = {"supportedVersions": STATELESS_VERSIONS, **self._offer()}
        else:
            client: Any = (params.meta or {}).get(f"{_META}clientInfo")
            name = client.get("name") if isinstance(client, dict) else None
            result = self._in_any_version(method, params, name)
        if method != "tools/call":
            result |= _UNCACHED
        return result | {"resultType": "complete", "_meta": {f"{_META}serverInfo": self._info}}

    def _in_any_version(self, method: str, params: _Params, client: str | None) -> Json:
        if method == "ping":
            return {}
        if method == "tools/list":
            return replies.tool_list(self._groups)
        if method != "tools/call":
            raise _ProtocolError(-32601, "Method not found", method=method)
        if params.name is None:
            raise _ProtocolError(-32602, "Invalid request parameters: name the tool")
        caller = replies.caller_in_call(self._caller, params.meta or {})
        return replies.tool_result(
            self._services, self._groups, caller, params.name, params.arguments or {}, client
        )

    def _offer(self) -> Json:
        return {"capabilities": _CAPABILITIES, "instructions": replies.instructions(self._groups)}

    def _fail(self, number: object, error: _ProtocolError) -> None:
        self._send({"id": number, "error": error.error})

    def _send(self, message: Json) -> None:
        line = msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n"
        # A host that has gone also closes standard input, which ends the server.
        with self._writing, contextlib.suppress(BrokenPipeError):
            self._outgoing.write(line)
            self._outgoing.flush()
