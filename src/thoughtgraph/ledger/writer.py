"""The one thread that writes. Jobs that are waiting together share one commit."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.engine import Engine, busy, refuse_newer
from thoughtgraph.ledger.versions import stale_projections

T = TypeVar("T")

MOST_QUEUED = 1024
_MOST_IN_A_GROUP = 256


@dataclass
class _Job:
    work: Callable[[Database], Any]
    deadline: float
    future: "Future[Any]"


class Writer:
    """Runs this process's writes in one thread, in the order in which they came."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        with engine.errors():
            self._db = engine.connect(writer=True)
        self._queue: SimpleQueue[_Job | None] = SimpleQueue()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="ledger-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Database], T], timeout: float) -> "Future[T]":
        """The future is settled after the commit. `timeout` is for the lock, in seconds."""
        if self.queued() >= MOST_QUEUED:
            message = f"{MOST_QUEUED:,} writes are already waiting for {self._engine.place}"
            raise StorageError("ledger.overloaded", message, "Try again in a moment.")
        job = _Job(work, time.monotonic() + timeout, Future())
        # What was handed over is stored, even if its sender stops waiting.
        job.future.set_running_or_notify_cancel()
        self._queue.put(job)
        return job.future

    def queued(self) -> int:
        return self._queue.qsize()

    def close(self) -> None:
        """Finishes what is queued, but waits for no other process."""
        self._closing = True
        self._queue.put(None)
        self._thread.join()
        self._db.close()

    def _run(self) -> None:
        group: list[_Job] = []
        while group or not (self._closing and self._queue.empty()):
            waiting = [] if group else [self._queue.get()]
            while len(group) + len(waiting) < _MOST_IN_A_GROUP and not self._queue.empty():
                waiting.append(self._queue.get())
            group += filter(None, waiting)
            if group:
                self._attempt(group)
                group = [job for job in group if not job.future.done()]

    def _attempt(self, group: list[_Job]) -> None:
        try:
            with self._engine.errors():
                if self._engine.try_lock(self._db):
                    self._commit(group)
                    return
        except Exception as error:
            for job in group:
                job.future.set_exception(error)
            return
        for job in group:
            if self._closing or time.monotonic() > job.deadline:
                job.future.set_exception(busy(self._engine.place))

    def _commit(self, group: list[_Job]) -> None:
        try:
            # A newer release may have migrated the ledger since we opened it.
            refuse_newer(self._engine.place, self._engine.stored_version(self._db))
            stale_projections(self._db, self._engine.place)
            # A job that is alone needs no savepoint, for which SQLite copies each page it changes.
            alone = len(group) == 1
            outcomes = [
                (job.work(self._db), None) if alone else self._outcome(job) for job in group
            ]
            self._db.execute("COMMIT")
        finally:
            self._db.rollback()
        for job, (result, error) in zip(group, outcomes, strict=True):
            if error is None:
                job.future.set_result(result)
            else:
                job.future.set_exception(error)

    def _outcome(self, job: _Job) -> tuple[Any, Exception | None]:
        """A job that fails is undone, and the rest of its group goes on."""
        self._db.execute("SAVEPOINT job")
        outcome: tuple[Any, Exception | None]
        try:
            with self._engine.errors():
                outcome = job.work(self._db), None
        except Exception as error:
            if not self._db.in_transaction:
                raise  # A full disk or a lost connection ends the whole transaction.
            self._db.execute("ROLLBACK TO job")
            outcome = None, error
        self._db.execute("RELEASE job")
        return outcome
