"""An open ledger: snapshots for readers, and one queue for writers."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.events import Event
from thoughtgraph.ledger.sqlite import SqliteFile
from thoughtgraph.ledger.transaction import Projection, Rules, Transaction, head_of
from thoughtgraph.ledger.writer import Writer
from thoughtgraph.redact import Redactor
from thoughtgraph.times import Clock, now

T = TypeVar("T")

# Seconds that a write waits for other processes. Long enough for a rebuild of a large ledger.
PATIENCE = 120.0


class Ledger:
    """Safe to share between threads, and to open from several processes at once."""

    def __init__(
        self, path: Path, projections: Sequence[Projection], redactor: Redactor, clock: Clock = now
    ) -> None:
        self.rules = Rules(tuple(projections), redactor, clock)
        self.path = path
        # Whether other hosts may write to it too.
        self.is_shared = False
        self._file = SqliteFile(path)
        self._file.prepare()
        self._lock = threading.Lock()
        self._writer: Writer | None = None
        self._idle_readers: list[Database] = []

    @contextmanager
    def read(self) -> Iterator[Database]:
        """One consistent snapshot. It holds up no writer."""
        with self._file.errors():
            with self._lock:
                db = self._idle_readers.pop() if self._idle_readers else None
            db = db or self._file.connect(writer=False)
            db.execute("BEGIN")
            try:
                yield db
            finally:
                db.connection.rollback()
                self._idle_readers.append(db)

    def submit(self, work: Callable[[Transaction], T], patience: float = PATIENCE) -> "Future[T]":
        """All of the work is stored, or none. The future is settled after the commit."""
        with self._lock:
            self._writer = self._writer or Writer(self._file)
            return self._writer.submit(lambda db: work(Transaction(db, self.rules)), patience)

    def write(self, work: Callable[[Transaction], T], patience: float = PATIENCE) -> T:
        return self.submit(work, patience).result()

    def append(self, events: Sequence[Event], patience: float = PATIENCE) -> list[Event]:
        """Returns the events that were new."""
        return self.write(lambda transaction: transaction.append(events), patience)

    def length(self) -> int:
        with self.read() as db:
            return head_of(db)[0]

    def rebuild(self) -> int:
        return self.write(Transaction.rebuild)

    def close(self) -> None:
        with self._lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None
            while self._idle_readers:
                self._idle_readers.pop().connection.close()
