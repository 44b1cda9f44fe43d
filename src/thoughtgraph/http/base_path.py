"""Takes off the base path, for a proxy that passes it on. One that strips it works too."""

from starlette.types import ASGIApp, Receive, Scope, Send


class BasePath:
    def __init__(self, app: ASGIApp, base: str) -> None:
        self._app, self._base = app, base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._base and f"{scope.get('path', '')}/".startswith(f"{self._base}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._base) or "/"}
        await self._app(scope, receive, send)
