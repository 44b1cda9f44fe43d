"""Bounds the memory that requests' bodies hold together, and the wait for a silent sender."""

import asyncio
import threading

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thoughtgraph.errors import InputError, StorageError

MOST_HELD = 192 * 1024 * 1024
SILENCE = 30.0
# Every request may hold this much besides, so that large ones cannot shut out a hook's event.
_FREE = 64 * 1024


class Limits:
    """Middleware for those bounds. A route counts what it decompresses with the scope's `hold`."""

    def __init__(self, app: ASGIApp, most: int = MOST_HELD, silence: float = SILENCE) -> None:
        self._app, self._most, self._silence = app, most, silence
        self._held, self._lock = 0, threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        own, whole = 0, False

        def hold(size: int) -> None:
            nonlocal own
            with self._lock:
                if own + size > _FREE and self._held + size > self._most:
                    message = "the server is holding too many large requests"
                    raise StorageError("http.overloaded", message, "Try again in a moment.")
                own, self._held = own + size, self._held + size

        async def counted() -> Message:
            nonlocal whole
            try:
                # After the body, a streamed reply waits here for the client to leave.
                async with asyncio.timeout(None if whole else self._silence):
                    message = await receive()
            except TimeoutError:
                late = f"no more of the body came for {self._silence:g} seconds"
                raise InputError("http.slow", late) from None
            whole = not message.get("more_body")
            hold(len(message.get("body", b"")))
            return message

        scope["hold"] = hold
        try:
            await self._app(scope, counted, send)
        finally:
            with self._lock:
                self._held -= own
