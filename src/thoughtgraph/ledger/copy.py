"""Copies a ledger, hashes and all, into another on either database."""

from itertools import islice

from thoughtgraph.errors import InputError
from thoughtgraph.ledger import chain
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.ledger import Ledger
from thoughtgraph.ledger.transaction import Transaction, head_of

_EVENT_COLUMNS = (*chain.HEADER, "key", "salt", "digest", "hash", "body")
# The tables that are not derived, each with its columns and the rows to hold in memory at once.
_TABLES = (
    ("events", _EVENT_COLUMNS, 1024),
    ("blobs", ("hash", "content"), 4),
    ("origin", ("first_schema",), 1),
    ("bookmarks", ("file", "state"), 1024),
)


def copy_ledger(source: Database, target: Ledger) -> None:
    """All or nothing. The target must be empty, or an earlier copy that nobody has added to."""

    def copy(transaction: Transaction) -> None:
        db = transaction.db
        length, head = head_of(db)
        if length and source.value("SELECT hash FROM events WHERE seq = ?", length) != head:
            message = f"{target.place} already holds {length:,} events of another ledger"
            raise InputError("ledger.not-empty", message, "Name an empty database.")
        for table, columns, batch in _TABLES:
            db.execute(f"DELETE FROM {table}")
            rows = source.stream(f"SELECT {', '.join(columns)} FROM {table}")
            while part := list(islice(rows, batch)):
                db.insert(table, columns, part)
        transaction.rebuild()

    target.write(copy)
