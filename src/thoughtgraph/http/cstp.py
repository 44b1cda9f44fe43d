"""`POST /cstp`: JSON-RPC for CSTP's clients, and the two routes that they look at first."""

import logging
import time
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.decisions.cstp import methods
from thoughtgraph.decisions.records import Json, stamp
from thoughtgraph.errors import ForbiddenError, InputError, NotFoundError, StorageError
from thoughtgraph.http.bodies import read_body
from thoughtgraph.http.callers import agent_of, services_of
from thoughtgraph.text import json_input

_LIMIT = 4 * 1024 * 1024
_NAMES = [f"cstp.{name}" for name in methods.METHODS]
_STARTED = time.monotonic()
_log = logging.getLogger("thoughtgraph")


async def post_cstp(request: Request) -> Response:
    caller = agent_of(request, "cstp")
    raw = await read_body(request, _LIMIT)
    reply = await run_in_threadpool(_answer, services_of(request), caller, raw)
    return Response(msgspec.json.encode({"jsonrpc": "2.0", **reply}), media_type="application/json")


async def get_health(request: Request) -> Response:
    """KCP's clients look only at the status, and CSTP's read the JSON."""
    if request.headers.get("accept", "").startswith("text/plain"):
        return PlainTextResponse("ok")
    return JSONResponse({
        "status": "healthy", "ok": True, "version": request.app.state.version,
        "uptime_seconds": round(time.monotonic() - _STARTED, 3),
        "timestamp": stamp(services_of(request).clock()),
    })  # fmt: skip


async def get_agent_card(request: Request) -> Response:
    return JSONResponse({
        "name": methods.SERVER,
        "description": "Records decisions with the deliberation behind each",
        "version": request.app.state.version,
        "url": str(request.base_url).rstrip("/"),
        "capabilities": {"cstp": {"version": "1.0", "methods": _NAMES}},
        "authentication": {"schemes": ["bearer"]},
    })  # fmt: skip


def _answer(services: Services, caller: Caller, raw: bytes) -> Json:
    try:
        call = json_input.decode(raw, object, "cstp")
    except InputError:
        return _failure(None, -32700, "Invalid JSON")
    if not isinstance(call, dict):
        return _failure(None, -32600, "The request must be one JSON object")
    number, method, given = call.get("id"), call.get("method"), call.get("params", {})
    if call.get("jsonrpc", "2.0") != "2.0":
        return _failure(
            number, -32600, 'jsonrpc must be "2.0"', expected="2.0", got=call["jsonrpc"]
        )
    if not method or not isinstance(method, str):
        return _failure(number, -32600, "method is required")
    if method not in _NAMES:
        available = {"available": _NAMES} if method.startswith("cstp.") else {}
        return _failure(number, -32601, f"Method not found: {method}", method=method, **available)
    if not isinstance(given, dict):
        return _failure(number, -32602, "params must be an object", got=type(given).__name__)
    try:
        log = services.decisions(services.admit(caller))
        return {"id": number, "result": methods.call(log, method[5:], given)}
    except ForbiddenError:
        raise
    except InputError as error:
        if isinstance(error, NotFoundError) and method == "cstp.reviewDecision":
            return _failure(number, -32603, error.message, type="NotFoundError")
        return _failure(number, -32602, error.message)
    except StorageError as error:
        return _failure(number, -32603, error.message, type="StorageError")
    except Exception as error:
        _log.exception("%s failed", method)
        return _failure(number, -32603, "Internal error", type=type(error).__name__)


def _failure(number: Any, code: int, message: str, **data: object) -> Json:
    return {
        "id": number,
        "error": {"code": code, "message": message} | ({"data": data} if data else {}),
    }
