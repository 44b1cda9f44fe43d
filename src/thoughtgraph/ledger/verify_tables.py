"""Compares the derived tables with what the events give. It uses a copy, and locks nothing."""

import tempfile
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from thoughtgraph.core.staging import staging_folder
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.copy import copy_ledger
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.ledger import Ledger
from thoughtgraph.ledger.migrations import TEXT_INDEXES
from thoughtgraph.ledger.transaction import LedgerConfig

# The events do not fix these tables. The first is filled on demand, and the second may hold more
# rows or fewer, depending on how the events were batched.
_CACHES = ("embeddings", "session_ties")


class NoRoomError(Exception):
    """The temporary folder cannot hold a copy of the ledger."""


def disagreements(db: Database, config: LedgerConfig) -> list[str]:
    """A sentence for each table that differs. Raises NoRoomError if the copy cannot be made."""
    tables = [name for each in config.projections for name in each.tables if name not in _CACHES]
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(staging_folder(Path(tempfile.gettempdir())))
            again = Ledger(folder / "again.db", config.load_projections, config.redactor)
            stack.callback(again.close)
            copy_ledger(db, again)
        except OSError as error:
            raise NoRoomError(str(error)) from None
        except StorageError as error:
            if error.code != "ledger.unavailable" or str(folder) not in error.message:
                raise
            raise NoRoomError(error.message) from None
        with again.read() as due:
            return [problem for table in tables if (problem := _difference(table, db, due))]


def _difference(table: str, found: Database, due: Database) -> str | None:
    (rows, total), (due_rows, due_total) = _summary(found, table), _summary(due, table)
    if (rows, total) == (due_rows, due_total):
        return None
    counts = f"it has {rows:,} rows, and they give {due_rows:,}"
    how = "a row differs" if rows == due_rows else counts
    return f"the table {table} disagrees with the events: {how}. Run: thoughtgraph rebuild"


def _summary(db: Database, table: str) -> tuple[int, int]:
    """The number of rows, and a sum of their hashes, which no order changes."""
    is_text = table in TEXT_INDEXES
    count = total = 0
    for row in db.text_checksums(table) if is_text else db.stream(f"SELECT * FROM {table}"):
        # PostgreSQL keeps the sign of a zero, and SQLite does not.
        written = repr([0 if value == 0 else value for value in row])
        count, total = count + 1, total + int.from_bytes(sha256(written.encode()).digest())
    return count, total
