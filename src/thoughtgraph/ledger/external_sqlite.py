"""Reads another program's SQLite file, and changes nothing in its folder."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from thoughtgraph.errors import InputError


def is_sqlite(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


class ForeignDatabase:
    """Another program's SQLite database, open for reading."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        self._connection = connection
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.tables = {name for (name,) in names}

    def columns(self, table: str) -> set[str]:
        return {row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")}

    def rows(self, table: str, order: str = "rowid") -> Iterator[dict[str, Any]]:
        """Every row of a table, or none if the table is missing."""
        if table in self.tables:
            yield from self.query(f"SELECT rowid AS _row, * FROM {table} ORDER BY {order}")

    def query(self, sql: str, *parameters: object) -> Iterator[dict[str, Any]]:
        cursor = self._connection.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor)


@contextmanager
def foreign_database(path: Path) -> Iterator[ForeignDatabase]:
    try:
        with ExitStack() as stack:
            real, mode = Path(os.path.realpath(path)), "immutable=1"
            if os.path.exists(f"{real}-wal") and os.path.exists(f"{real}-shm"):
                mode = "mode=ro"  # Its program may be running, and SQLite keeps us in step.
            elif os.path.exists(f"{real}-wal"):
                # Reading the log would leave an index file beside it.
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                shutil.copyfile(f"{real}-wal", f"{folder}/copy-wal")
                real, mode = Path(shutil.copyfile(real, f"{folder}/copy")), "mode=rw"
            connection = sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True, timeout=10)
            stack.enter_context(closing(connection)).execute("BEGIN")
            yield ForeignDatabase(connection)
    except sqlite3.Error as error:
        raise InputError("import.damaged", f"damaged: {error}") from None
