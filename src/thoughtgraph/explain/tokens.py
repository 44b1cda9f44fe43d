"""Counts the tokens that models used. A reply that a fork copied counts only in its origin."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import msgspec

from thoughtgraph.core.settings import Price
from thoughtgraph.ledger import Database
from thoughtgraph.timeline.rows import Session

_COUNTS = ("input", "output", "cache_read", "cache_write")
_SUMS = ", ".join(f"CAST(sum({name}) AS BIGINT)" for name in _COUNTS)
_NOT_COPIED = """NOT EXISTS (SELECT 1 FROM replies o WHERE o.reply = r.reply AND o.session IN
    (SELECT name FROM sessions WHERE id IN (SELECT origin FROM entries WHERE session = ?)))"""


class Tokens(msgspec.Struct):
    """`input` leaves out what was read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class ModelUse(NamedTuple):
    """What one model used, in one reply or in many."""

    model: str | None
    tokens: Tokens
    # The cost in USD, if the host recorded it.
    recorded_cost: float | None


def use_by_session(db: Database, sessions: Collection[Session]) -> dict[str, list[ModelUse]]:
    """The tokens that each session used, by the session's name, with an item for each model."""
    sql = f"SELECT session, model, {_SUMS}, sum(cost) FROM replies r WHERE {{}} GROUP BY 1, 2"
    whole = [session.name for session in sessions if not session.shares]
    rows = db.rows_in(sql.format("session IN (...)"), among=whole)
    for session in sessions:
        if session.shares:
            rows += db.rows(sql.format(f"session = ? AND {_NOT_COPIED}"), session.name, session.id)
    found = defaultdict(list)
    for name, model, *counts, cost in rows:
        found[name].append(ModelUse(model, Tokens(*counts), cost))
    return dict(found)


def use_by_reply(db: Database, session: Session) -> list[tuple[int, ModelUse]]:
    """The time and the tokens of each reply in a session."""
    sql = f"SELECT at, model, {', '.join(_COUNTS)}, cost FROM replies r WHERE session = ?"
    if session.shares:
        rows = db.rows(f"{sql} AND {_NOT_COPIED}", session.name, session.id)
    else:
        rows = db.rows(sql, session.name)
    return [(at, ModelUse(model, Tokens(*counts), cost)) for at, model, *counts, cost in rows]


def total_of(uses: Iterable[ModelUse]) -> Tokens:
    return Tokens(
        *map(sum, zip(*(msgspec.structs.astuple(use.tokens) for use in uses), strict=True))
    )


def cost_of(uses: Iterable[ModelUse], prices: Mapping[str, Price]) -> float | None:
    """The cost in USD.

    None unless every model has a price from the user or a cost from the host.
    """
    costs = [_cost(use, prices) for use in uses if use.tokens.total]
    return None if not costs or None in costs else round(sum(filter(None, costs)), 6)


def _cost(use: ModelUse, prices: Mapping[str, Price]) -> float | None:
    """A price is for every model whose name starts with its key. The longest key counts."""
    key = max((key for key in prices if (use.model or "").startswith(key)), key=len, default=None)
    if key is None:
        return use.recorded_cost
    return float(
        sum(getattr(use.tokens, name) * getattr(prices[key], name) for name in _COUNTS) / 1e6
    )
