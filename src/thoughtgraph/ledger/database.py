"""Plain SQL over one connection. Write only what SQLite and PostgreSQL both understand."""

import json
import math
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, Literal

from thoughtgraph.ledger.text_parts import is_split, part_of, parts_of

Row = tuple[Any, ...]

# The words of one row of a text index: those of the title, of labels such as tags, and of the body.
Words = tuple[Sequence[str], Sequence[str], Sequence[str]]
Mode = Literal["all", "any", "phrase"]
_VALUES_PER_QUERY = 512
_ROWS_PER_INSERT = (256, 32, 4, 1)
_TEXT_COLUMNS = ("rowid", "title", "labels", "body")


class Database:
    """One connection, with SQL as SQLite wants it. `postgres_sql.py` overrides what differs."""

    # Whether the connection may serve another reader afterwards.
    reusable = True

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    @property
    def in_transaction(self) -> bool:
        return bool(self.connection.in_transaction)

    def begin(self, statement: str = "BEGIN") -> None:
        """Begins a transaction: by default, a snapshot for reading."""
        self.execute(statement)

    def confirm_snapshot(self) -> None:
        """Raises StorageError if what was read may not all be from one moment."""

    def rollback(self) -> None:
        self.connection.rollback()

    def close(self) -> None:
        self.connection.close()

    def execute(self, sql: str, *parameters: object) -> None:
        self.connection.execute(sql, parameters)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        found: list[Row] = self.connection.execute(sql, parameters).fetchall()
        return found

    def stream(self, sql: str, *parameters: object) -> Iterator[Row]:
        """Yields a query's rows without loading them all. Use it only within a transaction."""
        found: Iterator[Row] = self.connection.execute(sql, parameters)
        return found

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def numbers(self, sql: str, *parameters: object) -> list[int]:
        """The `id` column of a query with very many rows, at a third of the cost of `rows`."""
        return list(
            json.loads(self.value(f"SELECT json_group_array(id) FROM ({sql})", *parameters))
        )

    def rows_in(self, sql: str, *parameters: object, among: Collection[object]) -> list[Row]:
        """Runs a query that ends its parameters with `IN (...)`, on slices of `among`."""
        values, found = list(among), []
        for start in range(0, len(values), _VALUES_PER_QUERY):
            part = values[start : start + _VALUES_PER_QUERY]
            found += self.rows(sql.replace("(...)", placeholders(len(part))), *parameters, *part)
        return found

    def insert(
        self, table: str, columns: tuple[str, ...], rows: Sequence[Row], *, replace: bool = False
    ) -> None:
        """Inserts rows. With `replace`, a row overwrites any that has the same first column."""
        # Many rows to a statement: the driver gives up the interpreter lock at each one.
        start = 0
        for count in _ROWS_PER_INSERT:
            while len(rows) - start >= count:
                values = chain.from_iterable(rows[start : start + count])
                self.execute(_insert(table, columns, count, replace), *values)
                start += count

    def insert_new(self, table: str, columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        """Inserts rows, but skips each row whose key is there already."""
        for start in range(0, len(rows), 100):
            part = rows[start : start + 100]
            sql = _insert(table, columns, len(part), False) + " ON CONFLICT DO NOTHING"
            self.execute(sql, *chain.from_iterable(part))

    def index_text(self, table: str, texts: Mapping[int, Words | None]) -> None:
        """Each row's words replace those that it had. None takes it out of the index.

        A split index (see `text_parts.py`) takes only new rows, and loses them by `unindex_text`.
        """
        rows = _text_rows(texts)
        if is_split(table):
            self.insert(table, ("row", "checksum"), list(map(_checksum, rows)))
        else:
            self.rows_in(f"DELETE FROM {table} WHERE rowid IN (...)", among=texts)
        for part, group in groupby(rows, lambda row: part_of(table, row[0])):
            self.insert(part, _TEXT_COLUMNS, list(group))

    def unindex_text(self, table: str, texts: Mapping[int, Words | None]) -> bool:
        """Takes rows out of a split index, given the words that each had.

        If it returns False, nothing was done, and the index must be cleared and filled again.
        """
        rows = _text_rows(texts)
        stored = self.rows_in(f"SELECT * FROM {table} WHERE row IN (...)", among=texts)
        # Other words would leave the real ones behind. Python's Unicode tables may have changed.
        if sorted(stored) != list(map(_checksum, rows)):
            return False
        if any(map(self._is_worn, parts_of(table, texts))):
            return False
        self.rows_in(f"DELETE FROM {table} WHERE row IN (...)", among=texts)
        for part, group in groupby(rows, lambda row: part_of(table, row[0])):
            self.insert(part, (part, *_TEXT_COLUMNS), [("delete", *row) for row in group])
        return True

    def text_checksums(self, table: str) -> Iterator[Row]:
        """The number of each row of a text index, and a checksum of its words."""
        if is_split(table):
            return self.stream(f"SELECT * FROM {table}")
        return self._stored_text_checksums(table)

    def _stored_text_checksums(self, table: str) -> Iterator[Row]:
        return map(_checksum, self.stream(f"SELECT {', '.join(_TEXT_COLUMNS)} FROM {table}"))

    def clear(self, table: str) -> None:
        """Delete every row of a table or a text index."""
        self.execute(f"DELETE FROM {table}")
        for part in parts_of(table) if is_split(table) else ():
            self.execute(f"INSERT INTO {part} ({part}) VALUES ('delete-all')")

    def purge_text(self, table: str, rows: Iterable[int] | None = None) -> None:
        """Drop the words of deleted rows, which a text index keeps until it is written again."""
        for part in parts_of(table, rows):
            command = "rebuild" if not is_split(table) and self._is_worn(part) else "optimize"
            self.execute(f"INSERT INTO {part} ({part}) VALUES ('{command}')")

    def _is_worn(self, part: str) -> bool:
        """Whether the text index must be built anew, which is slower than 'optimize'.

        In SQLite 3.40 each 'optimize' adds a level to the index's structure record, and past 2,000
        levels the index counts as damaged.
        """
        return bool(self.value(f"SELECT length(block) > 1000 FROM {part}_data WHERE id = 10"))

    def matching(
        self,
        table: str,
        words: Sequence[str],
        mode: Mode,
        *,
        ranked: bool = True,
        in_body: bool = True,
    ) -> tuple[str, tuple[object, ...]]:
        """A query for the `id` and `score` of each row that matches, and its parameters."""
        joint = {"all": '" AND "', "any": '" OR "', "phrase": " "}[mode]
        wanted = (
            f'"{joint.join(words)}"' if in_body else f'{{title labels}}: ("{joint.join(words)}")'
        )
        parts = parts_of(table)
        weights = self._weights(parts, words) if ranked and parts[1:] else dict.fromkeys(parts, 1.0)
        queries = [
            f"SELECT rowid AS id, {f'-bm25({part}, 8, 6, 1) * {weight}' if ranked else 0} AS score"
            f" FROM {part} WHERE {part} MATCH ?"
            for part, weight in weights.items()
        ]
        return " UNION ALL ".join(queries), (wanted,) * len(queries)

    def _weights(self, parts: list[str], words: Sequence[str]) -> dict[str, float]:
        """A factor for each part of a split index, which makes the parts' scores comparable.

        A part scores a word by how rare the word is in that part, and not in the whole index.
        """
        sizes = {
            part: n for part in parts if (n := self.value(f"SELECT count(*) FROM {part}_docsize"))
        }
        if len(sizes) < 2:
            return dict.fromkeys(sizes or parts[:1], 1.0)
        whole, own = 0.0, dict.fromkeys(sizes, 0.0)
        for word in words:
            having = {
                part: self.value(f"SELECT count(*) FROM {part} WHERE {part} MATCH ?", f'"{word}"')
                for part in sizes
            }
            whole += self.highest_score(sum(having.values()), sum(sizes.values()))
            for part, size in sizes.items():
                own[part] += self.highest_score(having[part], size)
        return {part: whole / own[part] for part in sizes}

    def highest_score(self, having: int, total: int) -> float:
        """The most that a word can add to a row's score, if that many of the rows have it."""
        # In FTS5's BM25, a word's frequency earns less than k1 + 1 times its rarity.
        return 2.2 * max(math.log((total - having + 0.5) / (having + 0.5)), 1e-6)

    def count_matching(
        self, table: str, words: Sequence[str], mode: Mode, most: int, *, in_body: bool = True
    ) -> int:
        sql, parameters = self.matching(table, words, mode, ranked=False, in_body=in_body)
        return int(self.value(f"SELECT count(*) FROM ({sql} LIMIT ?) found", *parameters, most))


def _text_rows(texts: Mapping[int, Words | None]) -> list[Row]:
    return [(row, *map(" ".join, words)) for row in sorted(texts) if (words := texts[row])]


def _checksum(row: Row) -> Row:
    """With a sign, so that SQLite stores it in four bytes."""
    return row[0], zlib.crc32("\n".join(map(str, row[1:])).encode()) - 2**31


def placeholders(count: int) -> str:
    """A list of that many SQL parameters, such as `(?,?,?)`."""
    return "(" + ",".join("?" * count) + ")"


@lru_cache(maxsize=256)
def _insert(table: str, columns: tuple[str, ...], count: int, replace: bool) -> str:
    sql = f"INSERT INTO {table} ({','.join(columns)}) VALUES "
    sql += ",".join([placeholders(len(columns))] * count)
    if replace:
        changes = ",".join(f"{column} = excluded.{column}" for column in columns[1:])
        sql += f" ON CONFLICT ({columns[0]}) DO UPDATE SET {changes}"
    return sql
