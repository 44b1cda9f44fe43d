"""The event that records an erasure, and what keeps an erased session from coming back."""

from collections.abc import Iterable, Sequence
from typing import cast

import msgspec

from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.events import Body, Erase, Event
from thoughtgraph.text.redact import identifier

# The first and the last `seq` of a run of events.
Run = tuple[int, int]


class ErasedSession(msgspec.Struct):
    IDS = ("session",)

    session: str


class Erased(Body, kw_only=True):
    KIND = "erasure"
    ERASE = Erase.NEVER
    IDS = ("kinds",)

    runs: list[Run]
    # In these sessions, no event under `Erase.AND_BLOCK` is stored if dated before `before`.
    sessions: list[ErasedSession]
    # The kinds under that rule at the time, joined by commas. Later kinds are blocked too.
    kinds: str
    before: int


def runs_of(numbers: Iterable[int]) -> list[Run]:
    runs: list[Run] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1] = runs[-1][0], number
        else:
            runs.append((number, number))
    return runs


def record_erasures(db: Database, events: Sequence[Event]) -> None:
    rows = [
        (each.session, event.seq, body.kinds, body.before)
        for event in events
        for body in [cast(Erased, event.body)]
        for each in body.sessions
    ]
    db.insert("forgotten", ("session", "seq", "kinds", "until"), rows)


def drop_erased(db: Database, events: Sequence[Event]) -> Sequence[Event]:
    """Drop events of erased sessions. A re-import can give new keys, so those are not enough."""
    names = {name: identifier(name) for name in {event.session for event in events} if name}
    sql = "SELECT session, max(until) FROM forgotten WHERE session IN (...) GROUP BY session"
    until: dict[str | None, int] = dict(db.rows_in(sql, among=names.values()))
    if not until:
        return events
    return [
        event
        for event in events
        if event.at >= until.get(names.get(event.session or ""), 0)
        or event.body.ERASE is not Erase.AND_BLOCK
    ]
