"""Finds which agent sent an HTTP request, from its token and headers."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.text.redact import identifier


def services_of(request: HTTPConnection) -> Services:
    services: Services = request.app.state.services
    return services


def agent_of(request: HTTPConnection, source: str) -> Caller:
    """Raises unless the request has an agent's token."""
    services = services_of(request)
    holder = services.tokens.authenticate(request.headers.get("authorization"))
    session, call_id = (_header(request, name) for name in ("x-session-id", "x-call-id"))
    return Caller(
        holder.require_agent(),
        source,
        session,
        "header" if session else "unattributed",
        call_id,
        has_token=True,
        conversation=holder.conversation,
    )


async def sender_of(request: HTTPConnection, token: str | None = None) -> str | None:
    """The agent that is recording. Only a server that no other machine reaches needs no token."""
    shown = f"Bearer {token}" if token else request.headers.get("authorization")
    if not shown and request.app.state.is_local:
        return None
    holder = await run_in_threadpool(services_of(request).tokens.authenticate, shown)
    return holder.require_agent()


def _header(request: HTTPConnection, name: str) -> str | None:
    # Starlette reads headers as Latin-1, and clients write UTF-8.
    written = request.headers.get(name, "").encode("latin-1").decode(errors="replace")
    return identifier(written.strip()) or None
