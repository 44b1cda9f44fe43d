"""Lets the server run under a path behind a proxy, whether or not the proxy strips it."""

from starlette.types import ASGIApp, Receive, Scope, Send


class BasePath:
    """Middleware that removes the base path from a request's path."""

    def __init__(self, app: ASGIApp, base: str) -> None:
        self._app, self._base = app, base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._base and f"{scope.get('path', '')}/".startswith(f"{self._base}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._base) or "/"}
        await self._app(scope, receive, send)
