"""Compares the derived tables with what the events give. It works aside, and locks nothing."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from thoughtgraph.ledger.copying import copy_ledger
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.migrations import TEXT_INDEXES
from thoughtgraph.ledger.store import Ledger
from thoughtgraph.ledger.transaction import Rules

# Filled on demand, and not by events.
_CACHES = ("embeddings",)


def disagreements(db: Database, rules: Rules) -> Iterator[str]:
    tables = [name for each in rules.projections for name in each.tables if name not in _CACHES]
    with (
        tempfile.TemporaryDirectory(prefix="thoughtgraph-") as folder,
        closing(Ledger(Path(folder, "again.db"), rules.projections, rules.redactor)) as again,
    ):
        copy_ledger(db, again)
        with again.read() as derived:
            for table in tables:
                found, due = _summary(db, table), _summary(derived, table)
                if found != due:
                    how = "a row differs"
                    if found[0] != due[0]:
                        how = f"it has {found[0]:,} rows, and they give {due[0]:,}"
                    yield (
                        f"the table {table} disagrees with the events: {how}."
                        " Run: thoughtgraph rebuild"
                    )


def _summary(db: Database, table: str) -> tuple[int, int]:
    """The number of rows, and a sum of their hashes, which no order changes."""
    columns = "rowid, title, labels, body" if table in TEXT_INDEXES else "*"
    count = total = 0
    for row in db.stream(f"SELECT {columns} FROM {table}"):
        count, total = count + 1, total + int.from_bytes(sha256(repr(row).encode()).digest())
    return count, total
