"""Puts the routes together, and runs them on a socket."""

import ipaddress
import os
import signal
import socket
from collections.abc import Sequence
from importlib.metadata import version
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError, ThoughtgraphError
from thoughtgraph.http import cstp, ingest, kcp, metrics, otlp, tools
from thoughtgraph.http.base_path import BasePath
from thoughtgraph.http.limits import Limits
from thoughtgraph.http.mcp import McpRoute
from thoughtgraph.http.origin_check import Guard
from thoughtgraph.http.replies import error_reply


def create_app(
    services: Services, host: str, groups: Sequence[str], pages: Sequence[Route]
) -> Starlette:
    mcp = McpRoute(services, groups)
    settings, request_metrics = services.settings.config.server, metrics.RequestMetrics()
    app = Starlette(
        routes=[
            Route("/health", cstp.get_health),
            Route("/ready", metrics.get_ready),
            Route("/metrics", metrics.get_metrics),
            Route("/.well-known/agent.json", cstp.get_agent_card),
            Route("/cstp", cstp.post_cstp, methods=["POST"]),
            Route("/trace", ingest.post_trace, methods=["POST"]),
            Route("/hook", ingest.post_hook, methods=["POST"]),
            Route("/v1/traces", otlp.post_spans, methods=["POST"]),
            Route("/v1/events", ingest.post_events, methods=["POST"]),
            Route("/v1/tools/{name}", tools.post_tool, methods=["POST"]),
            Route("/mcp", mcp),
            Route("/mcp/", mcp),
            Route("/version", kcp.get_version),
            Route("/events", kcp.get_events),
            Route("/filter/{key:path}", kcp.post_filter, methods=["POST"]),
            *pages,
        ],
        middleware=[
            Middleware(BasePath, urlsplit(settings.public_url or "").path.rstrip("/")),
            Middleware(metrics.MetricsMiddleware, request_metrics),
            Middleware(Guard, host, settings.allowed_hosts, settings.public_url),
            Middleware(Limits),
        ],
        exception_handlers={ThoughtgraphError: error_reply, ClientDisconnect: error_reply},
    )
    app.state.services, app.state.groups = services, groups
    app.state.version = version("thoughtgraph")
    # Whether only this machine can reach it. Otherwise, recording needs a token.
    app.state.is_local = _is_loopback(host) and not settings.public_url
    app.state.metrics = request_metrics
    return app


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, UnicodeError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "not an address of this machine"
        message = f"cannot listen on {host}:{port}: {cause}"
        raise InputError("serve.address", message, "Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: Starlette, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    # Uvicorn finishes its requests and then raises the signal again, which should end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    app.state.server = uvicorn.Server(config)
    app.state.server.run([listener])
