"""Appends and erases events, and keeps the hash chain and the derived tables in step."""

import os
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import msgspec

from thoughtgraph.core.times import Clock
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import chain
from thoughtgraph.ledger.database import Database, Row
from thoughtgraph.ledger.erasure import Erased, drop_erased, record_erasures
from thoughtgraph.ledger.events import Body, Event, encode_redacted
from thoughtgraph.ledger.migrations import TEXT_INDEXES
from thoughtgraph.ledger.projection import Projection, RebuildNeededError
from thoughtgraph.text.redact import Redactor, identifier

_COLUMNS = (*chain.HEADER, "key", "salt", "hash", "body")
_REBUILD_BATCH = 2000
_EVENT = "seq, kind, body, at, source, agent, session, call_id, basis"
# Past this many erased events, holding them in memory costs more than a rebuild.
_MOST_FORGOTTEN_SINGLY = 100_000

# The same sessions, agents and calls come again and again.
_recurring_identifier = lru_cache(maxsize=1024)(identifier)


ERASURES = Projection("erasures", (Erased,), ("forgotten",), record_erasures)


@dataclass(frozen=True)
class LedgerConfig:
    """What a ledger needs in order to write: its projections, its redactor and its clock."""

    # Called when first needed. Importing them would be a third of a command that only reads.
    load_projections: Callable[[], Sequence[Projection]]
    redactor: Redactor
    clock: Clock

    @cached_property
    def projections(self) -> Sequence[Projection]:
        return self.load_projections()

    @cached_property
    def bodies(self) -> dict[str, type[Body]]:
        return {body.KIND: body for each in self.projections for body in each.bodies}


class Transaction:
    """One write to the ledger, under its lock. All of the write is stored, or none."""

    def __init__(self, db: Database, config: LedgerConfig) -> None:
        self.db = db
        self._config = config

    def append(self, events: Sequence[Event]) -> list[Event]:
        """Returns the events that were new, as they were stored."""
        by_key = self._new_by_key(drop_erased(self.db, events))
        if not by_key:
            return []
        seq, previous = head_of(self.db)
        recorded = self._config.clock()
        salts = os.urandom(chain.SALT_BYTES * len(by_key))
        stored: list[Event] = []
        rows: list[Row] = []
        for number, (key, given) in enumerate(by_key.items()):
            event, body = self._storable(given, seq + number + 1)
            header = (
                event.seq, event.body.KIND, event.at, recorded, event.agent, event.source,
                event.session, event.call_id, event.basis,
            )  # fmt: skip
            salt = salts[number * chain.SALT_BYTES : (number + 1) * chain.SALT_BYTES]
            previous = chain.link(previous, header, key, chain.digest_of(salt, body))
            rows.append((*header, key, salt, previous, body))
            stored.append(event)
            if given.blobs:
                self._keep(given.blobs)
        self.db.insert("events", _COLUMNS, rows)
        self._project(stored, self._config.projections)
        return stored

    def erase(self, record: Erased) -> None:
        """Take the bodies out of the events that it lists. Their digests keep the chain whole."""
        few = sum(last + 1 - first for first, last in record.runs) <= _MOST_FORGOTTEN_SINGLY
        erased: list[Event] = []
        kinds: set[str] = set()
        for first, last in record.runs:
            for start in range(first, last + 1, _REBUILD_BATCH):
                rows = self.db.rows(
                    f"SELECT salt, {_EVENT} FROM events"
                    " WHERE seq BETWEEN ? AND ? AND body IS NOT NULL ORDER BY seq",
                    *(start, min(start + _REBUILD_BATCH - 1, last)),
                )
                for salt, seq, kind, body, *_ in rows:
                    self.db.execute(
                        "UPDATE events SET digest = ?, salt = NULL, body = NULL WHERE seq = ?",
                        *(chain.digest_of(salt, body), seq),
                    )
                    kinds.add(kind)
                erased += [_decode(row[1:], self._config.bodies) for row in rows if few]
        self.append([Event(record, self._config.clock(), "cli", os.urandom(12).hex())])
        for projection in self._config.projections:
            if any(body.KIND in kinds for body in projection.bodies):
                self._forget(projection, erased)
                for table in set(projection.tables).intersection(TEXT_INDEXES):
                    self.db.purge_text(table, [event.seq for event in erased] or None)

    def _forget(self, projection: Projection, erased: list[Event]) -> None:
        if projection.forget and erased:
            with suppress(RebuildNeededError):
                own = [event for event in erased if type(event.body) in projection.bodies]
                projection.forget(self.db, own)
                return
        self.rebuild({projection.name})

    def rebuild(
        self,
        names: Collection[str] | None = None,
        progress: Callable[[range], Iterable[int]] = iter,
    ) -> int:
        """Derive again the tables of the named projections, or all. Returns the number of events.

        `progress` is given the batches to go through, and yields them back.
        """
        chosen = [each for each in self._config.projections if names is None or each.name in names]
        for projection in chosen:
            for table in projection.tables:
                self.db.clear(table)
        sql = f"SELECT {_EVENT} FROM events WHERE seq > ? AND seq <= ? AND body IS NOT NULL"
        kinds = {body.KIND for projection in chosen for body in projection.bodies}
        last, _ = head_of(self.db)
        for start in progress(range(0, last, _REBUILD_BATCH)):
            batch = start, start + _REBUILD_BATCH
            if names is None:
                rows = self.db.rows(f"{sql} ORDER BY seq", *batch)
            else:
                rows = self.db.rows_in(f"{sql} AND kind IN (...) ORDER BY seq", *batch, among=kinds)
            self._project([_decode(row, self._config.bodies) for row in rows], chosen)
        return last

    def _new_by_key(self, events: Sequence[Event]) -> dict[bytes, Event]:
        """The events that are not stored yet, by their keys as stored."""
        by_key: dict[bytes, Event] = {}
        renamed: dict[bytes, bytes] = {}
        for event in events:
            origin = event.body.KIND, event.source, event.session
            key = event.hashed_key or chain.key_of(*origin, event.key)
            by_key.setdefault(key, event)
            if event.former_key is not None:
                renamed[chain.key_of(*origin, event.former_key)] = key
        sql = "SELECT key FROM events WHERE key IN (...)"
        for (key,) in self.db.rows_in(sql, among=[*by_key, *renamed]):
            by_key.pop(renamed.get(key) or key, None)
        return by_key

    def _storable(self, event: Event, seq: int) -> tuple[Event, str]:
        if event.body.KIND not in self._config.bodies:
            raise TypeError(f"no projection is registered for {event.body.KIND} events")
        encoded = encode_redacted(event.body, self._config.redactor)
        # Read back, so that the tables get what a rebuild would: 5.0, say, where we were given 5.
        body = msgspec.json.decode(encoded, type=type(event.body))
        agent = _recurring_identifier(event.agent) if event.agent else None
        session = _recurring_identifier(event.session) if event.session else None
        call_id = _recurring_identifier(event.call_id) if event.call_id else None
        safe = Event(
            body, event.at, event.source, "", agent, session, call_id, event.basis, seq=seq
        )
        return safe, encoded

    def _keep(self, blobs: Mapping[str, bytes]) -> None:
        for digest, content in blobs.items():
            if not self.db.value("SELECT 1 FROM blobs WHERE hash = ?", digest):
                self.db.insert("blobs", ("hash", "content"), [(digest, zlib.compress(content))])

    def _project(self, events: list[Event], projections: Sequence[Projection]) -> None:
        for projection in projections:
            if own := [event for event in events if type(event.body) in projection.bodies]:
                projection.apply(self.db, own)


def read_events(
    db: Database, numbers: Collection[int], bodies: Mapping[str, type[Body]]
) -> list[Event]:
    """In order, those of the numbered events that have one of these kinds and are not erased."""
    sql = f"SELECT {_EVENT} FROM events WHERE body IS NOT NULL AND seq IN (...)"
    rows = sorted(db.rows_in(sql, among=numbers))
    return [_decode(row, bodies) for row in rows if row[1] in bodies]


def _decode(row: Row, bodies: Mapping[str, type[Body]]) -> Event:
    seq, kind, encoded, at, source, agent, session, call_id, basis = row
    try:
        body = msgspec.json.decode(encoded, type=bodies[kind])
    except (KeyError, ValueError) as error:
        raise _damaged(f"event {seq} cannot be read ({error})") from None
    return Event(body, at, source, "", agent, session, call_id, basis, seq=seq)


def head_of(db: Database) -> tuple[int, bytes]:
    rows = db.rows("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")
    return rows[0] if rows else (0, chain.GENESIS)


def read_blob(db: Database, digest: str) -> bytes:
    try:
        return zlib.decompress(db.value("SELECT content FROM blobs WHERE hash = ?", digest))
    except (TypeError, zlib.error):
        raise _damaged(f"the stored file {digest} is missing or damaged") from None


def _damaged(message: str) -> StorageError:
    return StorageError("ledger.damaged", message, "Run: thoughtgraph verify")
