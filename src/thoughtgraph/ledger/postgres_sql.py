"""Our SQL as PostgreSQL wants it, and its full-text index."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from thoughtgraph.ledger.database import Database, Mode, Row, Words
from thoughtgraph.text.redact import storable

# A tsvector forgets positions in a long text, so phrases are looked for in the text beside it.
TEXT_INDEX = """CREATE TABLE {name} (
        rowid BIGINT PRIMARY KEY, title TEXT, labels TEXT, body TEXT, words TSVECTOR NOT NULL
    ); CREATE INDEX {name}_by_word ON {name} USING gin (words)"""

_FETCH = 1000
# PostgreSQL's limits are 1 MB for a vector and 2 KB for a word.
_VECTOR_BYTES, _WORD_LENGTH = 1_000_000, 200
_MOST_REPEATS = 8
_MOST_COUNTED = 5000
_MOST_WEIGHED = 64
# The weights of the body, an unused class, labels and the title. They are SQLite's 1, 6 and 8, on a
# scale that ends at 1.
_WEIGHTS = "'{0.125, 0, 0.75, 1}'"


class PostgresDatabase(Database):
    """One connection to PostgreSQL, which translates SQL that was written for SQLite."""

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        super().__init__(connect())
        self._connect, self._cursors = connect, count()

    @property
    def in_transaction(self) -> bool:
        status = self.connection.info.transaction_status
        return status in (TransactionStatus.INTRANS, TransactionStatus.INERROR)

    def begin(self, statement: str = "BEGIN ISOLATION LEVEL REPEATABLE READ") -> None:
        """A connection that a restart of the server has cut is replaced."""
        try:
            self.connection.execute(statement, prepare=False)
        except psycopg.Error:
            if not self.connection.closed:
                raise
            self.connection = self._connect()
            self.connection.execute(statement, prepare=False)

    def rollback(self) -> None:
        # A lost connection has ended its transaction.
        with contextlib.suppress(psycopg.Error):
            if self.in_transaction:
                self.connection.execute("ROLLBACK")

    def execute(self, sql: str, *parameters: object) -> None:
        self._run(sql, parameters)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        cursor = self._run(sql, parameters)
        return [] if cursor.rownumber is None else cursor.fetchall()

    def stream(self, sql: str, *parameters: object) -> Iterator[Row]:
        name = f"stream_{next(self._cursors)}"
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", *parameters)
        while rows := self.connection.execute(f"FETCH {_FETCH} {name}", prepare=False).fetchall():
            yield from rows
        self.execute(f"CLOSE {name}")

    def numbers(self, sql: str, *parameters: object) -> list[int]:
        return list(self.value(f"SELECT array_agg(id) FROM ({sql}) found", *parameters) or ())

    def rows_in(self, sql: str, *parameters: object, among: Collection[object]) -> list[Row]:
        if not among:
            return []
        return self.rows(sql.replace("IN (...)", "= ANY(?)"), *parameters, list(among))

    def index_text(self, table: str, texts: Mapping[int, Words | None]) -> None:
        self.rows_in(f"DELETE FROM {table} WHERE rowid IN (...)", among=texts)
        rows = [(n, *map(" ".join, words), _vector(words)) for n, words in texts.items() if words]
        self.insert(table, ("rowid", "title", "labels", "body", "words"), rows)

    def unindex_text(self, table: str, texts: Mapping[int, Words | None]) -> bool:
        self.index_text(table, dict.fromkeys(texts))
        return True

    def text_checksums(self, table: str) -> Iterator[Row]:
        return self._stored_text_checksums(table)

    def clear(self, table: str) -> None:
        self.execute(f"DELETE FROM {table}")

    def purge_text(self, table: str, rows: Iterable[int] | None = None) -> None:
        """Nothing to do: `Postgres.compact` builds every index again."""

    def matching(
        self,
        table: str,
        words: Sequence[str],
        mode: Mode,
        *,
        ranked: bool = True,
        in_body: bool = True,
    ) -> tuple[str, tuple[object, ...]]:
        terms = [_lexeme(word) + ("" if in_body else ":AB") for word in dict.fromkeys(words)]
        score, weighed = self._score(table, terms[:_MOST_WEIGHED]) if ranked else ("0", [])
        sql = f"SELECT rowid AS id, {score} AS score FROM {table} WHERE words @@ ?::tsquery"
        values = (*weighed, (" | " if mode == "any" else " & ").join(terms))
        if mode != "phrase":
            return sql, values
        text = "' ' || title || ' | ' || labels || " + (
            "' | ' || body || ' '" if in_body else "' '"
        )
        return f"{sql} AND strpos({text}, ?) > 0", (*values, f" {' '.join(words)} ")

    def highest_score(self, having: int, total: int) -> float:
        """`ts_rank` has no stated bound."""
        return math.inf

    def _score(self, table: str, terms: list[str]) -> tuple[str, list[object]]:
        """`ts_rank` does not know that a rare word tells more, so each word is weighed here."""
        counted = f"SELECT count(*) FROM (SELECT 1 FROM {table} {{}} LIMIT {_MOST_COUNTED}) found"
        total = self.value(counted.format(""))
        values: list[object] = []
        for term in terms:
            having = self.value(counted.format("WHERE words @@ ?::tsquery"), term)
            values += [term, 10 * math.log(1 + (total - having + 0.5) / (having + 0.5))]
        part = f"ts_rank({_WEIGHTS}, words, ?::tsquery, 1) * ?::float8"
        return " + ".join([part] * len(terms)) or "0", values

    def _run(self, sql: str, parameters: Sequence[object]) -> Any:
        try:
            return self.connection.execute(_translated(sql), parameters)
        except psycopg.DataError as error:
            if error.sqlstate is not None:
                raise
        # The driver refused a NUL, and sent nothing. No stored text has one either.
        return self.connection.execute(_translated(sql), list(map(_without_nul, parameters)))


@lru_cache(maxsize=1024)
def _translated(sql: str) -> str:
    """Numbers the placeholders, and makes LIKE as SQLite's: blind to ASCII case, with no escape."""
    sql = re.sub(r" LIKE \?(?! ESCAPE)", " LIKE ? ESCAPE ''", sql).replace(" LIKE ", " ILIKE ")
    numbers = count(1)
    return re.sub(r"'[^']*'|\?", lambda m: f"${next(numbers)}" if m[0] == "?" else m[0], sql)


def _without_nul(value: object) -> object:
    if isinstance(value, list):
        return list(map(_without_nul, value))
    return storable(value) if isinstance(value, str) else value


def _lexeme(word: str) -> str:
    if len(word) > _WORD_LENGTH:
        word = sha256(word.encode()).hexdigest()
    return "'" + word.replace("\\", "\\\\").replace("'", "''") + "'"


def _vector(words: Words) -> str:
    """Positions stand only for how often a word occurs, and in which part."""
    places: dict[str, list[str]] = {}
    for weight, part in zip("ABD", words, strict=True):
        for word, times in Counter(part).items():
            own = places.setdefault(word, [])
            own += [f"{len(own) + n + 1}{weight}" for n in range(min(times, _MOST_REPEATS))]
    entries, size = [], 0
    for word, own in places.items():
        entries.append(f"{_lexeme(word)}:{','.join(own)}")
        if (size := size + len(entries[-1].encode())) > _VECTOR_BYTES:
            break
    return " ".join(entries)
