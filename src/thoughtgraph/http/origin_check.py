"""Keeps web pages out. A page can post to a local port, or rename its own host to reach one."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_AUTHORITY = re.compile(
    r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+?)\.?)(?::(?P<port>\d+))?"
)


class Guard:
    """Middleware that refuses a request whose `Host` or `Origin` is not ours."""

    def __init__(
        self, app: ASGIApp, bound: str, allowed_hosts: Iterable[str], public_url: str | None = None
    ) -> None:
        self._app = app
        self._names = {"localhost", bound.lower(), *(name.lower() for name in allowed_hosts)}
        self._public_origin = None
        if public_url:
            public = urlsplit(public_url.lower())
            self._names.add(public.hostname or "")
            # A browser leaves out the usual port. A proxy may pass on another Host than it saw.
            usual = ":443" if public.scheme == "https" else ":80"
            self._public_origin = f"{public.scheme}://{public.netloc.removesuffix(usual)}"
        # A server on every interface is reached by addresses that it cannot list.
        self._any_address = bound in ("0.0.0.0", "::", "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["headers"]) if scope["type"] == "http" else None
        if refusal is None:
            await self._app(scope, receive, send)
        else:
            await JSONResponse(refusal, status_code=403)(scope, receive, send)

    def _refusal(self, headers: list[tuple[bytes, bytes]]) -> dict[str, str] | None:
        hosts = [value.decode("latin-1").lower() for name, value in headers if name == b"host"]
        host = _AUTHORITY.fullmatch(hosts[0]) if len(hosts) == 1 else None
        if host is None or not self._is_ours(host, self._any_address):
            message = "the Host header is not this server's. Add it to server.allowed_hosts."
            return {"error": "http.foreign-host", "message": message}
        for origin in (value.decode("latin-1").lower() for n, value in headers if n == b"origin"):
            if origin == self._public_origin:
                continue
            scheme, _, authority = origin.partition("://")
            page = _AUTHORITY.fullmatch(authority) if scheme in ("http", "https") else None
            same = page and page["port"] == host["port"]
            if not (page and same and (authority == hosts[0] or self._is_ours(page, False))):
                return {"error": "http.foreign-origin", "message": "the Origin is another site"}
        return None

    def _is_ours(self, authority: re.Match[str], any_address: bool) -> bool:
        name = authority["v6"] or authority["name"]
        if name in self._names or authority[0] in self._names:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or any_address
        except ValueError:
            return False
