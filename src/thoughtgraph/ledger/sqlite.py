"""The ledger as one SQLite file: opening it, locking it, and what its errors mean."""

import os
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.engine import busy, refuse_newer
from thoughtgraph.ledger.migrations import MIGRATIONS, TEXT_INDEXES, statements

# Ends the name of a file beside the ledger, which says where `migrate` has taken it.
MOVED = ".moved"

_APPLICATION_ID = int.from_bytes(b"thgr")
_TYPES = {"id": "INTEGER", "bytes": "BLOB", "by_key": "WITHOUT ROWID"}
# The words come cut and stemmed, so the tokenizer only splits at spaces.
_TEXT_INDEX = """CREATE VIRTUAL TABLE {name}
    USING fts5(title, labels, body, tokenize = "ascii tokenchars '#+'")"""
_OPENING_TIMEOUT = 60.0

# These change no value. Without an adapter, the driver looks for one at length for each parameter.
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(type(None), lambda nothing: nothing)


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.place = str(self.path)
        self.moved_note = Path(f"{self.path}{MOVED}")

    def prepare(self) -> None:
        """Create the file, or bring it up to date. One that is not ours is left untouched."""
        with self.errors():
            self._refuse_if_moved()
            make_private_folder(self.path.parent)
            # Closing a descriptor drops the process's locks on that file, so never open one
            # that exists.
            if not self.path.exists():
                self.path.touch(mode=0o600)
            # A writable connection would fold a leftover log into the file as it closes.
            has_log = os.path.exists(f"{self.path}-wal")
            with closing(self._connect("ro" if has_log else "rw")) as connection:
                if self.version(Database(connection)) == len(MIGRATIONS):
                    return
            with closing(self.connect(writer=True).connection) as connection:
                self._migrate(Database(connection))

    def connect(self, *, writer: bool) -> Database:
        db = Database(self._connect("rw"))
        db.execute("PRAGMA synchronous = FULL")
        if writer:
            db.execute("PRAGMA cache_size = -16000")
            db.execute("PRAGMA journal_size_limit = 16777216")
        return db

    def try_lock(self, db: Database, statement: str = "BEGIN IMMEDIATE") -> bool:
        """Begin a write, or else pause briefly and say that another process is writing."""
        # SQLite's own waiting backs off to 100 ms, and so loses every race to a busy writer.
        db.execute("PRAGMA busy_timeout = 0")
        try:
            db.execute(statement)
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
            time.sleep(random.uniform(0.001, 0.01))
            return False
        finally:
            db.execute("PRAGMA busy_timeout = 30000")
        try:
            # Under the lock, as the note is written, so that no commit comes after it.
            self._refuse_if_moved()
        except StorageError:
            db.rollback()
            raise
        return True

    def version(self, db: Database) -> int:
        """Raises StorageError unless this release can use the file."""
        ((version, application, tables),) = db.rows(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )
        refuse_newer(self.place, version)
        if application != _APPLICATION_ID and tables:
            message = f"{self.path} is a database of another program"
            raise StorageError("ledger.foreign", message, "Set THOUGHTGRAPH_HOME to a new folder.")
        return int(version)

    def stored_version(self, db: Database) -> int:
        return int(db.value("PRAGMA user_version"))

    def compact(self) -> bool:
        with self.errors(), closing(self.connect(writer=True)) as db:
            try:
                # A text index only marks a row as deleted, and keeps its words.
                for table in TEXT_INDEXES:
                    db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
                db.execute("VACUUM")
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    return False
                raise
            db.execute("PRAGMA busy_timeout = 5000")
            # Another process's checkpoint turns ours away at once, so it is tried again.
            for _ in range(3):
                if not db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                    return True
                time.sleep(0.5)
            return False

    def is_open_elsewhere(self) -> bool:
        """The last connection to close removes the log."""
        with suppress(sqlite3.Error), closing(self._connect("rw")) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
            connection.close()
            return os.path.exists(f"{self.path}-wal")
        return False

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # Our own mistakes, which no user can put right.
        except sqlite3.OperationalError as error:
            if _is_busy(error):
                raise busy(self.place) from error
            raise self._unavailable(str(error)) from error
        except sqlite3.DatabaseError as error:
            remedy = "Restore it from a backup, or move it aside and import again."
            message = f"{self.path} is damaged: {error}"
            raise StorageError("ledger.damaged", message, remedy) from error
        except OSError as error:
            raise self._unavailable(error.strerror or str(error)) from error

    def _refuse_if_moved(self) -> None:
        try:
            target = self.moved_note.read_text("utf-8", "replace").strip()
        except OSError:
            return
        remedy = (
            "Set THOUGHTGRAPH_DATABASE_URL for every server and agent, and start them again."
            f" To go back to SQLite, delete {self.moved_note}"
        )
        raise StorageError("ledger.moved", f"the ledger has moved to {target}", remedy)

    def _unavailable(self, cause: str) -> StorageError:
        remedy = "Check the free space and permissions there, or set THOUGHTGRAPH_HOME."
        return StorageError("ledger.unavailable", f"cannot use {self.path}: {cause}", remedy)

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?mode={mode}"
        return sqlite3.connect(
            address, uri=True, timeout=30, isolation_level=None, check_same_thread=False
        )

    def _migrate(self, db: Database) -> None:
        deadline = time.monotonic() + _OPENING_TIMEOUT
        for statement in ("PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"):
            while not self.try_lock(db, statement):
                if time.monotonic() > deadline:
                    raise busy(self.place)
        # Asked again under the lock: another process may have got here first.
        for statement in statements(self.version(db), _TYPES, _TEXT_INDEX):
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        db.execute("COMMIT")


def _is_busy(error: sqlite3.OperationalError) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
