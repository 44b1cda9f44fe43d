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


def disagreements(db: Database, rules: Rules) -> list[str]:
    tables = [name for each in rules.projections for name in each.tables if name not in _CACHES]
    with (
        tempfile.TemporaryDirectory(prefix="thoughtgraph-") as folder,
        closing(Ledger(Path(folder, "again.db"), rules.projections, rules.redactor)) as again,
    ):
        found = {table: _summary(db, table) for table in tables}
        copy_ledger(db, again)
        if problems := list(_differences(found, again)):
            # An inferred link can depend on which events arrived together. Going over them as
            # they came takes longer, and gives exactly what was stored.
            in_bulk = db.value("SELECT max(seq) FROM last_rebuild") or 0
            again.write(lambda transaction: transaction.rebuild(in_bulk))
            problems = list(_differences(found, again))
        return problems


def _differences(found: dict[str, tuple[int, int]], again: Ledger) -> Iterator[str]:
    with again.read() as db:
        for table, (rows, total) in found.items():
            if (due := _summary(db, table)) != (rows, total):
                counts = f"it has {rows:,} rows, and they give {due[0]:,}"
                how = "a row differs" if rows == due[0] else counts
                remedy = "Run: thoughtgraph rebuild"
                yield f"the table {table} disagrees with the events: {how}. {remedy}"


def _summary(db: Database, table: str) -> tuple[int, int]:
    """The number of rows, and a sum of their hashes, which no order changes."""
    columns = "rowid, title, labels, body" if table in TEXT_INDEXES else "*"
    count = total = 0
    for row in db.stream(f"SELECT {columns} FROM {table}"):
        count, total = count + 1, total + int.from_bytes(sha256(repr(row).encode()).digest())
    return count, total
