"""Which session each span is in, for the sake of its descendants.

A span that names its session needs no row: its event is found by its key, and says it. The table
`spans` has the others.
"""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import msgspec

from thoughtgraph.ledger import Database

SPAN_KIND = "span"
_TRACE_BYTES = 8


class StoredSpan(NamedTuple):
    """The header of a span's event."""

    seq: int
    key: bytes
    session: str | None
    erased: bool


def trace_of(span: bytes) -> bytes:
    """The start of a span's key, which all spans of its trace share."""
    return span[:_TRACE_BYTES]


def spans_of_trace(db: Database, span: bytes) -> list[StoredSpan]:
    """All stored spans of the trace that this key belongs to."""
    sql = "SELECT seq, key, session, body IS NULL FROM events WHERE key BETWEEN ? AND ?"
    return list(map(StoredSpan._make, db.rows(sql, trace_of(span), trace_of(span) + b"\xff" * 8)))


def span_key(sender: str | None, trace: str, span: str) -> bytes:
    """The key of a span's event.

    Each token has keys of its own, so that no sender can reach or pre-empt another's spans.
    """
    return _start_of(sender, trace) + bytes.fromhex(span)


@lru_cache(maxsize=256)
def _start_of(sender: str | None, trace: str) -> bytes:
    """The keys of one trace lie together, so that a commit rewrites few pages of an index."""
    return sha256(f"{trace}{sender or ''}".encode()).digest()[:_TRACE_BYTES]


class SpanSessions:
    """Looks up and records the sessions of spans, during one batch of events."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # By trace, whether a span of it may be waiting for an ancestor.
        self._waiting: dict[bytes, bool] = {}

    def session_of(self, span: bytes, before: int) -> str | None:
        """The span's session, according to the events numbered below `before`."""
        found: str | None = self._db.value(
            "SELECT coalesce((SELECT session FROM spans WHERE span = ?), (SELECT session"
            " FROM events WHERE key = ? AND seq < ? AND body IS NOT NULL))",
            *(span, span, before),
        )
        return found

    def note(
        self, span: bytes, parent: bytes | None, session: str | None, entry: int | None
    ) -> None:
        """Records a span that names no session of its own.

        `session` is that of an ancestor. If it is None, the span waits for an ancestor to arrive.
        """
        row = (span, None, session, None) if session else (span, parent, None, entry)
        self._db.insert_new("spans", ("span", "parent", "session", "entry"), [row])
        if not session:
            self._waiting[span[:_TRACE_BYTES]] = True

    def is_awaited(self, sender: str | None, trace: str) -> bool:
        """Whether any span of that trace may be waiting for an ancestor."""
        start = _start_of(sender, trace)
        if start not in self._waiting:
            sql = "SELECT 1 FROM spans WHERE session IS NULL AND parent BETWEEN ? AND ? LIMIT 1"
            self._waiting[start] = bool(self._db.value(sql, start, start + b"\xff" * 8))
        return self._waiting[start]

    def adopt(self, span: bytes, session: str) -> Iterator[int]:
        """Gives the session to the descendants that waited for one, and yields their entries."""
        parents = [span]
        while parents:
            sql = "UPDATE spans SET session = ? WHERE session IS NULL AND parent IN (...)"
            children = self._db.rows_in(f"{sql} RETURNING span, entry", session, among=parents)
            parents = [child for child, _ in children]
            yield from sorted(entry for _, entry in children if entry is not None)

    def trace_of_call(self, seq: int) -> str | None:
        """The trace id of that event, if the event is a span that stands for a whole call."""
        body = self._db.value("SELECT body FROM events WHERE seq = ? AND kind = 'span'", seq)
        span = msgspec.json.decode(body or "{}")
        return span["id"][:32] if "step" in span and not span.get("part") else None
