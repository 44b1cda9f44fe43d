"""`/ready` and `/metrics`, and the middleware that counts and logs each request."""

import logging
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thoughtgraph.access.sign_in import not_an_operator
from thoughtgraph.errors import StorageError
from thoughtgraph.http.callers import services_of
from thoughtgraph.ledger.drain import waiting
from thoughtgraph.ledger.writer import MOST_QUEUED

_BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_log = logging.getLogger("thoughtgraph.requests")


class RequestMetrics:
    """Counts and times of requests. Only the event loop touches them, so no lock is needed."""

    def __init__(self) -> None:
        self._requests: Counter[tuple[str, int]] = Counter()
        self._buckets, self._seconds = [0] * (len(_BOUNDS) + 1), 0.0

    def add(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status] += 1
        self._buckets[bisect_left(_BOUNDS, seconds)] += 1
        self._seconds += seconds

    def lines(self) -> Iterator[str]:
        yield from _heading(name := "thoughtgraph_requests_total", "counter", "Requests answered.")
        for (route, status), count in sorted(self._requests.items()):
            yield f'{name}{{route="{route}",status="{status}"}} {count}'
        yield from _heading(name := "thoughtgraph_request_seconds", "histogram", "Time to answer.")
        for bound, count in zip((*_BOUNDS, "+Inf"), accumulate(self._buckets), strict=True):
            yield f'{name}_bucket{{le="{bound}"}} {count}'
        yield f"{name}_sum {self._seconds:.6f}"
        yield f"{name}_count {sum(self._buckets)}"


class MetricsMiddleware:
    """Middleware that counts, times and logs each request."""

    def __init__(self, app: ASGIApp, metrics: RequestMetrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watched)
        finally:
            # The route's pattern, since the path and the query are the sender's, and can be secret.
            route, took = getattr(scope.get("route"), "path", "other"), time.perf_counter() - began
            self._metrics.add(route, status, took)
            method = scope["method"] if scope["method"] in _METHODS else "other"
            fields = {"method": method, "route": route, "status": status}
            _log.info("request", extra={"fields": fields | {"ms": round(1000 * took, 1)}})


def get_ready(request: Request) -> Response:
    """Unlike `/health`, it asks the database. Anyone may call it, so it gives only a code."""
    ledger = services_of(request).ledger
    try:
        ledger.length()
    except StorageError as error:
        return JSONResponse({"ready": False, "error": error.code}, 503)
    if ledger.queued() >= MOST_QUEUED:
        return JSONResponse({"ready": False, "error": "ledger.overloaded"}, 503)
    return JSONResponse({"ready": True})


async def get_metrics(request: Request) -> Response:
    lines = [*await run_in_threadpool(_gauges, request), *request.app.state.metrics.lines(), ""]
    return PlainTextResponse("\n".join(lines), media_type="text/plain; version=0.0.4")


def _gauges(request: Request) -> list[str]:
    services = services_of(request)
    if not request.app.state.is_local:
        holder = services.tokens.authenticate(request.headers.get("authorization"))
        if holder.scope is None:
            raise not_an_operator()
    gauges = {
        "ledger_up": ("Whether the ledger can be read.", 0),
        "writes_queued": ("Writes that wait for their turn.", services.ledger.queued()),
        "spool_files": ("Files that wait in the spool.", len(waiting(services.settings.home))),
    }
    with suppress(StorageError):
        gauges["events"] = "Events in the ledger, from every server.", services.ledger.length()
        gauges["ledger_up"] = gauges["ledger_up"][0], 1
    lines = []
    for name, (meaning, value) in gauges.items():
        lines += [
            *_heading(f"thoughtgraph_{name}", "gauge", meaning),
            f"thoughtgraph_{name} {value}",
        ]
    return lines


def _heading(name: str, kind: str, meaning: str) -> tuple[str, str]:
    return f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"
