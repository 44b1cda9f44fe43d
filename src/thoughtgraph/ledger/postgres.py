"""The ledger in PostgreSQL: opening it, locking it, and what its errors mean."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict

from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.engine import IN_USE, refuse_newer
from thoughtgraph.ledger.migrations import MIGRATIONS, TABLES, statements
from thoughtgraph.ledger.postgres_sql import TEXT_INDEX, PostgresDatabase

APPEND_LOCK = int.from_bytes(b"thgr")

_TYPES = {"id": "BIGINT", "bytes": "BYTEA", "by_key": ""}
# A host that vanishes is noticed within half a minute. The URL can set each of these otherwise.
_DEFAULTS = {
    "application_name": "thoughtgraph", "connect_timeout": "5", "keepalives_idle": "10",
    "keepalives_interval": "5", "keepalives_count": "3", "tcp_user_timeout": "30000",
}  # fmt: skip
# A plan that was made while a table was empty would go on scanning it when it is large.
_SETTINGS = "SET jit = off; SET plan_cache_mode = force_custom_plan"
# Every query of a write has an index. A writer that hangs loses the lock after five minutes.
_WRITER_SETTINGS = (
    "SET enable_seqscan = off; SET idle_in_transaction_session_timeout = '5min';"
    " SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)
# Read committed, so that each statement after the lock sees what its last holder wrote.
_BEGIN_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"
_TAKE_LOCK = f"SELECT pg_advisory_xact_lock({APPEND_LOCK})"


class Postgres:
    """The engine for a ledger in a PostgreSQL database."""

    def __init__(self, url: str) -> None:
        self._options = _DEFAULTS | _options_of(url)
        host, port, name = (self._options.get(key, "") for key in ("host", "port", "dbname"))
        self.place = f"postgresql://{host}{port and ':'}{port}/{name}"

    def prepare(self) -> None:
        with self.errors(), closing(self.connect(writer=False)) as db:
            if self._version(db) == len(MIGRATIONS):
                return
            if (encoding := db.value("SHOW server_encoding")) != "UTF8":
                message = f"{self.place} has the encoding {encoding}"
                raise StorageError("ledger.foreign", message, "Create it with ENCODING 'UTF8'.")
            db.begin(f"{_BEGIN_WRITE}; {_TAKE_LOCK}")
            # Asked again under the lock: another process may have got here first.
            self._migrate(db, self._version(db))
            db.execute("COMMIT")

    def connect(self, *, writer: bool) -> Database:
        return PostgresDatabase(lambda: self._open(writer))

    def try_lock(self, db: Database) -> bool:
        try:
            db.begin(
                f"{_BEGIN_WRITE}; SET LOCAL lock_timeout = 250; {_TAKE_LOCK};"
                " SET LOCAL lock_timeout = 0"
            )
        except psycopg.errors.LockNotAvailable:
            db.rollback()
            return False
        except psycopg.Error:
            db.rollback()
            raise
        return True

    def stored_version(self, db: Database) -> int:
        return int(db.value("SELECT version FROM thoughtgraph_schema"))

    def compact(self, *, shrink: bool) -> str | None:
        """Always writes the tables again, since PostgreSQL cannot overwrite a row in place."""
        with self.errors(), closing(self.connect(writer=False)) as db:
            db.execute("SET lock_timeout = '30s'")
            # A snapshot from before the erasure makes VACUUM keep the rows that it could see.
            older = db.value(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
                " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
                " AND age(backend_xmin) >= (SELECT age(xmin) FROM events"
                " WHERE seq = (SELECT max(seq) FROM events WHERE kind = 'erasure'))"
            )
            files = "SELECT relname, relfilenode FROM pg_class WHERE oid = ANY(?::regclass[])"
            before = set(db.rows(files, list(TABLES)))
            try:
                db.execute(f"VACUUM (FULL, ANALYZE) {', '.join(TABLES)}")
                # VACUUM passes over the tables of another owner with only a warning.
                if skipped := before.intersection(db.rows(files, list(TABLES))):
                    return (
                        f"PostgreSQL lets only the owner of the table {min(skipped)[0]} rewrite it."
                        " Run this command again as that role"
                    )
                _drop_old_statistics(db)
            except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
                return IN_USE
            return IN_USE if older else None

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (
            psycopg.OperationalError,
            psycopg.InterfaceError,
            psycopg.InternalError,
            psycopg.errors.InsufficientPrivilege,
        ) as error:
            cause = " ".join(str(error).partition("\n")[0].split())
            if password := self._options.get("password"):
                cause = cause.replace(password, "…")
            remedy = "Check that PostgreSQL is running, and THOUGHTGRAPH_DATABASE_URL."
            if isinstance(error, psycopg.errors.InsufficientPrivilege):
                remedy = "Connect as the role that owns the tables, or grant this role the right."
            message = f"cannot use {self.place}: {cause}"
            raise StorageError("ledger.unavailable", message, remedy) from None

    def _open(self, writer: bool) -> psycopg.Connection[Any]:
        options: dict[str, Any] = self._options | {"client_encoding": "UTF8"}
        connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **options)
        connection.adapters.register_loader("numeric", _Number)
        connection.adapters.register_dumper(bool, _Flag)
        connection.execute(f"{_SETTINGS}; {_WRITER_SETTINGS}" if writer else _SETTINGS)
        return connection

    def _version(self, db: Database) -> int:
        ours = "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = current_schema()"
        version = self.stored_version(db) if db.value(ours, "thoughtgraph_schema") else 0
        refuse_newer(self.place, version)
        return version

    def _migrate(self, db: Database, version: int) -> None:
        try:
            for statement in statements(
                version, _TYPES, lambda name: [TEXT_INDEX.format(name=name)]
            ):
                # Text then sorts and compares by code point, as it does in SQLite.
                db.execute(re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', statement))
        except psycopg.errors.DuplicateTable as error:
            message = f"{self.place} is a database of another program: {error}"
            raise StorageError("ledger.foreign", message, "Name an empty database.") from None
        except (psycopg.errors.InvalidSchemaName, psycopg.errors.InsufficientPrivilege) as error:
            message = f"cannot set up the tables in {self.place}: {error.diag.message_primary}"
            remedy = (
                "Connect as a role that owns the tables and may create more. An administrator can"
                " give a role its own schema: CREATE SCHEMA AUTHORIZATION the_role"
            )
            raise StorageError("ledger.unavailable", message, remedy) from None
        db.execute("CREATE TABLE IF NOT EXISTS thoughtgraph_schema (version INTEGER NOT NULL)")
        db.execute("DELETE FROM thoughtgraph_schema")
        db.insert("thoughtgraph_schema", ("version",), [(len(MIGRATIONS),)])


def _drop_old_statistics(db: Database) -> None:
    """The planner keeps sample values of each column, and ANALYZE skips a table that is empty."""
    for table in TABLES:
        sampled = db.rows(
            "SELECT attname FROM pg_attribute JOIN pg_stats USING (attname)"
            " WHERE attrelid = ?::regclass AND atttypid IN ('text'::regtype, 'tsvector'::regtype)"
            " AND schemaname = current_schema() AND tablename = ?",
            *(table, table),
        )
        if sampled and not db.value(f"SELECT 1 FROM {table} LIMIT 1"):
            for (column,) in sampled:
                # Giving a column the type that it has drops its statistics.
                kind = "TSVECTOR" if column == "words" else 'TEXT COLLATE "C"'
                db.execute(f'ALTER TABLE {table} ALTER COLUMN "{column}" TYPE {kind}')
    # PostgreSQL skips this for a role that does not own the database.
    db.execute("VACUUM FULL pg_statistic")


def _options_of(url: str) -> dict[str, str]:
    """The connection options in a URL.

    The error quotes nothing, since a password that breaks a URL can land in any part of it.
    """
    try:
        options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        options = None
    if (
        options is None
        or not url.startswith(("postgresql://", "postgres://"))
        or "@" in options.get("host", "") + options.get("dbname", "")
        or not re.fullmatch(r"[\d,]*", options.get("port", ""))
    ):
        remedy = "Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with @ / : % as %40 %2F %3A %25."
        raise InputError("ledger.bad-url", "the database's URL cannot be read", remedy)
    return options


class _Number(Loader):
    """Sums and averages, which would otherwise be Decimals."""

    def load(self, data: Buffer) -> int | float:
        written = bytes(data)
        return float(written) if b"." in written else int(written)


class _Flag(Dumper):
    """Flags are stored as integers."""

    def dump(self, obj: bool) -> bytes:
        return b"1" if obj else b"0"
