"""Carries events away on a thread of its own, so that the agent never waits for them."""

import http.client
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from urllib.parse import urlsplit

Parcel = dict[str, object]
Deliver = Callable[[list[Parcel]], None]

MOST_WAITING = 20_000
_BATCH = 500
_PAUSES = (0.05, 0.2, 0.5, 1.0, 2.0)


class RefusedError(Exception):
    """The server will not take these events, however often they are sent."""


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        self._url = urlsplit(url if "://" in url else f"http://{url}")
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def post(self, route: str, content: object, **headers: str) -> tuple[int, bytes]:
        # Not urllib, which would send a local request through the environment's proxy.
        secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        connection = kind(self._url.netloc, timeout=10)
        try:
            path = self._url.path.rstrip("/") + route
            sent = {name: value.encode() for name, value in (self._headers | headers).items()}
            connection.request("POST", path, json.dumps(content, default=str), sent)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def deliver(self, parcels: list[Parcel]) -> None:
        status, body = self.post("/v1/events", parcels)
        if status >= 300:
            kind = ConnectionError if status >= 500 or status == 429 else RefusedError
            raise kind(f"the server answered {status}: {body[:200].decode(errors='replace')}")


class Sender:
    """Every event has a key, so sending one again stores nothing twice."""

    def __init__(self, deliver: Deliver) -> None:
        self.dropped = 0
        self.last_error: str | None = None
        self._deliver = deliver
        self._waiting: deque[Parcel] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._failures = 0

    def put(self, parcel: Parcel) -> None:
        with self._changed:
            if len(self._waiting) >= MOST_WAITING:
                self.drop(1, f"more than {MOST_WAITING:,} events were waiting")
                return
            self._waiting.append(parcel)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="thoughtgraph", daemon=True)
                self._thread.start()

    def drop(self, count: int, cause: str) -> None:
        with self._changed:
            self.dropped += count
            self.last_error = cause

    def flush(self, timeout: float) -> bool:
        """Whether everything was sent. It stops waiting once a few attempts have failed."""
        with self._changed:
            enough = self._failures + 3
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._waiting or self._failures >= enough, timeout)
            return not self._waiting

    def abandon(self) -> None:
        with self._changed:
            if self._waiting:
                self.drop(
                    len(self._waiting), self.last_error or "the server did not answer in time"
                )
                self._waiting.clear()

    def _run(self) -> None:
        attempts = 0
        while batch := self._next_batch():
            try:
                self._deliver(batch)
            except RefusedError as error:
                self.drop(len(batch), str(error))
            except Exception as error:
                with self._changed:
                    self._failures, self.last_error = self._failures + 1, str(error) or repr(error)
                    self._changed.notify_all()
                    self._changed.wait(_PAUSES[min(attempts, len(_PAUSES) - 1)])
                attempts += 1
                continue
            attempts = 0
            with self._changed:
                for parcel in batch:
                    if self._waiting and self._waiting[0] is parcel:
                        self._waiting.popleft()
                self._changed.notify_all()
            time.sleep(0.005)  # Lets the next few events gather.

    def _next_batch(self) -> list[Parcel]:
        with self._changed:
            if not self._waiting:
                self._thread = None
            return [self._waiting[at] for at in range(min(len(self._waiting), _BATCH))]
