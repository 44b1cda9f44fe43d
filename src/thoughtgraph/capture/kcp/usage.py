"""Stores what KCP counts as usage: guides served, outputs filtered, searches, and units fetched."""

from collections.abc import Sequence
from typing import cast

from thoughtgraph.ledger import Body, Database, Erase, Event, Projection, delete_by_seq

_COLUMNS = ("id", "at", "type", "project", "session", "unit", "query", "results", "tokens")


class Usage(Body, kw_only=True):
    """One use of knowledge, as KCP's statistics count it."""

    KIND = "usage"
    ERASE = Erase.AND_BLOCK
    IDS = ("type",)

    type: str
    project: str | None = None
    unit: str | None = None
    query: str | None = None
    results: int | None = None
    tokens: int | None = None
    manifest_tokens: int | None = None


def _apply(db: Database, events: Sequence[Event]) -> None:
    rows = [
        (e.seq, e.at, u.type, u.project, e.session, u.unit, u.query, u.results, u.tokens)
        for e in events
        for u in [cast(Usage, e.body)]
    ]
    db.insert("usage", _COLUMNS, rows)


PROJECTION = Projection("usage", (Usage,), ("usage",), _apply, delete_by_seq(usage="id"))
