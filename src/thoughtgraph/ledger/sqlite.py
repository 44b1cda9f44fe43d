"""The ledger as one SQLite file: opening it, locking it, and what its errors mean."""

import os
import random
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import text_parts
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.engine import IN_USE, busy, refuse_newer
from thoughtgraph.ledger.migrations import MIGRATIONS, TEXT_INDEXES, statements

# Ends the name of a file beside the ledger, which says where `migrate` has taken it.
MOVED = ".moved"

_APPLICATION_ID = int.from_bytes(b"thgr")
_TYPES = {"id": "INTEGER", "bytes": "BLOB", "by_key": "WITHOUT ROWID"}
# The first version of SQLite that has `RETURNING`.
_OLDEST_SQLITE = (3, 35)
_OPENING_TIMEOUT = 60.0
# An empty table that marks a file from before `secure_delete`, whose free pages may hold old text.
_NEEDS_VACUUM = "needs_vacuum"
_UNWRITABLE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_FULL,
)

# These adapters change no value. Without them, the driver spends time looking for an adapter for
# each such parameter.
sqlite3.register_adapter(bytes, bytes)
# This one gives None without a call into Python code.
sqlite3.register_adapter(type(None), {}.get)  # type: ignore[arg-type]


class _UnlockedFile(Database):
    """Reads a file that nobody can write to just now, without its log and its locks."""

    reusable = False

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        super().__init__(connection)
        self._path, self._modified = path, path.stat().st_mtime_ns

    def confirm_snapshot(self) -> None:
        if self._path.stat().st_mtime_ns != self._modified:
            raise busy(str(self._path))


class SqliteFile:
    """The engine for a ledger in one SQLite file."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.place = str(self.path)
        self.moved_note = Path(f"{self.path}{MOVED}")

    def prepare(self) -> None:
        """Create the file, or bring it up to date. One that is not ours is left untouched."""
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            message = f"this Python has SQLite {sqlite3.sqlite_version}, and the ledger needs 3.35"
            remedy = "Install thoughtgraph with a Python that has a newer SQLite, as uv's have."
            raise StorageError("ledger.no-driver", message, remedy)
        with self.errors():
            self._refuse_if_moved()
            make_private_folder(self.path.parent)
            # Closing a descriptor drops the process's locks on that file, so never open one
            # that exists.
            if not self.path.exists():
                self.path.touch(mode=0o600)
            # A writable connection would fold a leftover log into the file as it closes.
            has_log = os.path.exists(f"{self.path}-wal")
            with closing(self._reader("ro" if has_log else "rw")) as db:
                if self.version(db) == len(MIGRATIONS):
                    return
            with closing(self.connect(writer=True)) as db:
                self._migrate(db)

    def connect(self, *, writer: bool) -> Database:
        db = Database(self._connect("rw")) if writer else self._reader("rw")
        db.execute("PRAGMA synchronous = FULL")
        # On macOS, a plain fsync leaves the data in the drive's cache. Other systems ignore this.
        db.execute("PRAGMA fullfsync = ON")
        if writer:
            db.execute("PRAGMA secure_delete = ON")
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
        """The file's schema version. Raises StorageError unless this release can use the file."""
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

    def compact(self, *, shrink: bool) -> str | None:
        with self.errors(), closing(self.connect(writer=True)) as db:
            if shrink or db.value("SELECT 1 FROM sqlite_master WHERE name = ?", _NEEDS_VACUUM):
                problem = self._vacuum(db)
            else:
                problem = self._scrub()
            return problem or self._empty_log(db)

    def _vacuum(self, db: Database) -> str | None:
        try:
            for table in TEXT_INDEXES:
                db.purge_text(table)
            db.execute("VACUUM")
            db.execute(f"DROP TABLE IF EXISTS {_NEEDS_VACUUM}")
        except sqlite3.OperationalError as error:
            return IN_USE if _is_busy(error) else f"{error}. Put that right, and run this again"
        return None

    def _scrub(self) -> str | None:
        import subprocess

        from thoughtgraph.ledger import scrub

        command = [sys.executable, "-I", "-S", scrub.__file__, self.place]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode in (0, scrub.BUSY):
            return IN_USE if done.returncode else None
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        return f"the file could not be cleared ({cause}). Run this command again"

    def _empty_log(self, db: Database) -> str | None:
        # Writers wait while this waits for readers, so it tries often and never for long.
        db.execute("PRAGMA busy_timeout = 100")
        for _ in range(30):
            if not db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                return None
            time.sleep(0.1)
        return IN_USE

    def is_open_elsewhere(self) -> bool:
        """Whether another process has the file open.

        The last connection to close removes the log.
        """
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

    def _reader(self, mode: str) -> Database:
        """Opens a connection for reading.

        SQLite's log needs two more files. Where a read-only or full disk cannot take them, the
        ledger is read without its log.
        """
        db = Database(self._connect(mode))
        try:
            db.value("PRAGMA user_version")
        except sqlite3.Error as error:
            db.close()
            log = Path(f"{self.path}-wal")
            if _code_of(error) not in _UNWRITABLE or (log.exists() and log.stat().st_size):
                raise
            return _UnlockedFile(self._connect("ro&immutable=1"), self.path)
        return db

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
        version = self.version(db)
        for statement in statements(version, _TYPES, text_parts.creating):
            db.execute(statement)
        if version == 1:
            db.execute(f"CREATE TABLE {_NEEDS_VACUUM} (unused)")
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        db.execute("COMMIT")


def _is_busy(error: sqlite3.OperationalError) -> bool:
    return _code_of(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)


def _code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
