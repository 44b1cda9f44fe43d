"""Carries events away on a thread of its own, so that the agent never waits for them."""

import contextlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable

from thoughtgraph.recorder.outbox import Outbox

SerializedEvent = dict[str, object]
Deliver = Callable[[list[SerializedEvent]], None]

MOST_WAITING = 20_000
_BATCH = 500
_PAUSES = (0.05, 0.2, 0.5, 1.0, 2.0)


class Sender:
    """Queues events and sends them. Each has a key, so a repeat stores nothing twice."""

    def __init__(self, target: Deliver | Outbox) -> None:
        """With an outbox, events go to its server, and wait on disk while that is down."""
        self.dropped = 0
        self.last_error: str | None = None
        self._target = target
        # Whether events of ours are in the outbox.
        self._backlog = False
        self._waiting: deque[SerializedEvent] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._failures = 0

    def put(self, serialized: SerializedEvent) -> None:
        with self._changed:
            if len(self._waiting) >= MOST_WAITING:
                self.drop(1, f"more than {MOST_WAITING:,} events were waiting")
                return
            self._waiting.append(serialized)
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
            self._changed.wait_for(lambda: self._is_idle() or self._failures >= enough, timeout)
            return self._is_idle()

    def abandon(self) -> None:
        """What is in the outbox leaves with the next session's events."""
        with self._changed:
            self._shelve()
            self._backlog = False
            if self._waiting:
                self.drop(
                    len(self._waiting), self.last_error or "the server did not answer in time"
                )
                self._waiting.clear()

    def _is_idle(self) -> bool:
        return not (self._waiting or self._backlog)

    def _shelve(self) -> None:
        if self._waiting and isinstance(self._target, Outbox):
            with contextlib.suppress(OSError):
                self._target.put(list(self._waiting))
                self._waiting.clear()
                self._backlog = True

    def _deliver(self, batch: list[SerializedEvent]) -> None:
        if not isinstance(outbox := self._target, Outbox):
            return outbox(batch)
        before = outbox.refused
        try:
            outbox.deliver()
            self._backlog = False
            outbox.send([json.dumps(serialized, default=str).encode() for serialized in batch])
        finally:
            if outbox.refused > before:
                self.drop(outbox.refused - before, outbox.last_refusal or "refused")

    def _run(self) -> None:
        attempts = 0
        while (batch := self._next_batch()) is not None:
            try:
                self._deliver(batch)
            except Exception as error:
                with self._changed:
                    self._failures, self.last_error = self._failures + 1, str(error) or repr(error)
                    self._shelve()
                    self._changed.notify_all()
                    self._changed.wait(_PAUSES[min(attempts, len(_PAUSES) - 1)])
                attempts += 1
                continue
            attempts = 0
            with self._changed:
                for serialized in batch:
                    if self._waiting and self._waiting[0] is serialized:
                        self._waiting.popleft()
                self._changed.notify_all()
            time.sleep(0.005)  # Lets the next few events gather.

    def _next_batch(self) -> list[SerializedEvent] | None:
        with self._changed:
            if self._is_idle():
                self._thread = None
                return None
            return [self._waiting[at] for at in range(min(len(self._waiting), _BATCH))]
