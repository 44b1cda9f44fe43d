"""An open ledger: snapshots for readers, and one queue for writers."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from thoughtgraph.core.times import Clock, now
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.engine import Engine
from thoughtgraph.ledger.events import Event
from thoughtgraph.ledger.projection import Projection
from thoughtgraph.ledger.sqlite import SqliteFile
from thoughtgraph.ledger.transaction import LedgerConfig, Transaction, head_of
from thoughtgraph.ledger.versions import stale_projections, store_versions
from thoughtgraph.text.redact import Redactor

if TYPE_CHECKING:
    from concurrent.futures import Future

    from thoughtgraph.ledger.writer import Writer

T = TypeVar("T")

# Seconds that a write waits for other processes. Long enough for a rebuild of a large ledger.
TIMEOUT = 120.0
# Seconds that opening waits for another process to finish rebuilding stale tables.
_UPGRADE_TIMEOUT = 1800.0
# Each idle reader holds a PostgreSQL connection, and a server allows a hundred by default.
_MOST_IDLE_READERS = 8


class Ledger:
    """An open ledger. Threads may share it, and several processes may open it at once."""

    def __init__(
        self,
        place: Path | str,
        projections: Callable[[], Sequence[Projection]],
        redactor: Redactor,
        clock: Clock = now,
    ) -> None:
        """`place` is a SQLite file, or the URL of a PostgreSQL database."""
        self.config = LedgerConfig(projections, redactor, clock)
        self._engine = SqliteFile(place) if isinstance(place, Path) else _postgres(place)
        # Where the ledger is, for use in messages. It holds no password.
        self.place = self._engine.place
        # Whether other hosts may write to it too.
        self.is_shared = not isinstance(place, Path)
        self._lock = threading.Lock()
        self._writer: Writer | None = None
        self._idle_readers: list[Database] = []
        self._temporary = ExitStack()
        # Set where the ledger could not be upgraded in place, and a copy is read instead.
        self._unwritable: StorageError | None = None
        try:
            self._upgrade()
        except StorageError as error:
            if not (isinstance(place, Path) and error.code == "ledger.unavailable"):
                raise
            self._open_copy(place, error)

    def _upgrade(self) -> None:
        """Bring the schema and the derived tables up to date."""
        try:
            self._engine.prepare()
            with self.read() as db:
                stale = stale_projections(db, self.place)
            if stale:
                self.write(self._rebuild_stale, _UPGRADE_TIMEOUT)
        except StorageError:
            self.close()
            raise

    def _open_copy(self, path: Path, unwritable: StorageError) -> None:
        """Opens an upgraded copy of an outdated ledger that is on a read-only or full disk.

        Every write is then refused.
        """
        import shutil
        import tempfile

        from thoughtgraph.core.staging import staging_folder

        try:
            folder = self._temporary.enter_context(staging_folder(Path(tempfile.gettempdir())))
            copy = shutil.copyfile(path, folder / path.name)
            if not copy.stat().st_size:
                raise unwritable
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}-wal", f"{copy}-wal")
            self._engine = SqliteFile(copy)
            self._upgrade()
        except (OSError, StorageError):
            self.close()
            raise unwritable from None
        self._unwritable = unwritable

    def _rebuild_stale(self, transaction: Transaction) -> None:
        db = transaction.db
        # Asked again under the lock: another process may have got here first.
        stale = stale_projections(db, self.place)
        if stale and head_of(db)[0]:
            from thoughtgraph.core.progress import with_progress_bar

            transaction.rebuild(stale, partial(with_progress_bar, label="Upgrading the ledger"))
        store_versions(db)

    @contextmanager
    def read(self) -> Iterator[Database]:
        """One consistent snapshot. It holds up no writer."""
        readers_own = None
        with self._engine.errors():
            with self._lock:
                db = self._idle_readers.pop() if self._idle_readers else None
            db = db or self._engine.connect(writer=False)
            try:
                db.begin()
                yield db
                db.confirm_snapshot()
            except OSError as error:  # Such as a closed pipe, which is no fault of the ledger.
                readers_own = error
            finally:
                db.rollback()
                if db.reusable and len(self._idle_readers) < _MOST_IDLE_READERS:
                    self._idle_readers.append(db)
                else:
                    db.close()
        if readers_own:
            raise readers_own

    def submit(self, work: Callable[[Transaction], T], timeout: float = TIMEOUT) -> "Future[T]":
        """Queues a write, of which all is stored or none.

        The future is settled after the commit.
        """
        from thoughtgraph.ledger.writer import Writer

        if self._unwritable:
            raise self._unwritable
        with self._lock:
            self._writer = self._writer or Writer(self._engine)
            return self._writer.submit(lambda db: work(Transaction(db, self.config)), timeout)

    def write(self, work: Callable[[Transaction], T], timeout: float = TIMEOUT) -> T:
        return self.submit(work, timeout).result()

    def append(self, events: Sequence[Event], timeout: float = TIMEOUT) -> list[Event]:
        """Returns the events that were new."""
        return self.write(lambda transaction: transaction.append(events), timeout)

    def length(self) -> int:
        with self.read() as db:
            return head_of(db)[0]

    def rebuild(self) -> int:
        return self.write(Transaction.rebuild)

    def queued(self) -> int:
        """The number of this process's writes that wait for their turn."""
        return writer.queued() if (writer := self._writer) else 0

    def compact(self, *, shrink: bool = False) -> str | None:
        """Clear what erased rows left in the files. Returns what prevented that, if anything."""
        return self._engine.compact(shrink=shrink)

    def close(self) -> None:
        with self._lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None
            while self._idle_readers:
                self._idle_readers.pop().close()
            self._temporary.close()


def _postgres(url: str) -> Engine:
    try:
        from thoughtgraph.ledger.postgres import Postgres
    except ImportError as error:
        message = f"PostgreSQL needs its driver: {error}"
        remedy = "Install it with: pip install 'thoughtgraph[postgres]'"
        raise StorageError("ledger.no-driver", message, remedy) from None
    return Postgres(url)
