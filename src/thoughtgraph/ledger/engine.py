"""What the ledger asks of a database: SQLite in `sqlite.py`, PostgreSQL in `postgres.py`."""

from contextlib import AbstractContextManager
from typing import Protocol

from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.migrations import MIGRATIONS

IN_USE = "another process was using the ledger. Run this command again"


class Engine(Protocol):
    """One kind of database, with its ways of connecting, locking and failing."""

    # Where the ledger is, fit for a message: it holds no password.
    place: str

    def prepare(self) -> None:
        """Create the tables, or bring them up to date."""

    def connect(self, *, writer: bool) -> Database: ...

    def try_lock(self, db: Database) -> bool:
        """Begin a write, or else pause briefly and say that another process is writing."""

    def stored_version(self, db: Database) -> int: ...

    def compact(self, *, shrink: bool) -> str | None:
        """Clear what deleted rows left in the files. Returns what prevented that, if anything.

        With `shrink`, also give the free space back to the file system.
        """

    def errors(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into StorageError."""


def refuse_newer(place: str, version: int) -> None:
    if version > len(MIGRATIONS):
        message = (
            f"{place} was written by a newer thoughtgraph (its schema is {version}, "
            f"and this release knows {len(MIGRATIONS)}). It has not been changed."
        )
        raise StorageError("ledger.newer", message, "Upgrade thoughtgraph.")


def busy(place: str) -> StorageError:
    message = f"another program is holding {place} for writing"
    return StorageError("ledger.busy", message, "Try again when it has finished.")
