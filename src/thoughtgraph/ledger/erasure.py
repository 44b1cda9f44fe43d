"""The event that records an erasure, and what keeps an erased session from coming back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import cast

import msgspec

from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.events import Body, Erase, Event
from thoughtgraph.text.redact import identifier

# The first and the last `seq` of a run of events.
Run = tuple[int, int]


class ErasedSession(msgspec.Struct):
    """A session in which an erasure blocks new events."""

    IDS = ("session",)

    session: str


class Erased(Body, kw_only=True):
    """The event that lists the events whose bodies were erased."""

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
    """Drops events of erased sessions.

    A re-import can produce new keys, so deduplication by key is not enough.
    """
    if not db.value("SELECT 1 FROM forgotten LIMIT 1"):
        return events
    sessions = _sessions_of(db, events)
    sql = "SELECT session, max(until) FROM forgotten WHERE session IN (...) GROUP BY session"
    until: dict[str, int] = dict(db.rows_in(sql, among=set().union(*sessions)))
    return [
        event
        for event, names in zip(events, sessions, strict=True)
        if all(event.at >= until.get(name, 0) for name in names)
        or event.body.ERASE is not Erase.AND_BLOCK
    ]


def _sessions_of(db: Database, events: Sequence[Event]) -> list[set[str]]:
    """For each event, the sessions whose erasure blocks it."""
    stored_name = cache(identifier)
    sessions = [set(map(stored_name, filter(None, (e.session, e.thread)))) for e in events]
    unnamed: dict[type[Body], list[int]] = defaultdict(list)
    for number, event in enumerate(events):
        if not event.session:
            unnamed[type(event.body)].append(number)
    for body, numbers in unnamed.items():
        implied = body.implied_sessions(db, [events[number] for number in numbers])
        for number, names in zip(numbers, implied, strict=True):
            sessions[number] |= set(map(stored_name, names))
    return sessions
