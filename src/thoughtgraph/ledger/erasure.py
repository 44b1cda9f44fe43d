"""The event that records an erasure, and what keeps an erased session from coming back."""

from collections.abc import Iterable, Sequence
from typing import cast

import msgspec

from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.events import Body, Event
from thoughtgraph.text.redact import identifier

# The first and the last `seq` of a run of events.
Run = tuple[int, int]


class ErasedSession(msgspec.Struct):
    IDS = ("session",)

    session: str


class Erased(Body, kw_only=True):
    KIND = "erasure"
    IDS = ("kinds",)

    runs: list[Run]
    # In these sessions, events of these kinds that are dated before `before` are not stored again.
    sessions: list[ErasedSession]
    # With commas between them.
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
    """Keys alone would let a transcript back in once it has grown, or is read in other pieces."""
    names = {identifier(name): name for name in {event.session for event in events} if name}
    sql = "SELECT session, kinds, until FROM forgotten WHERE session IN (...)"
    until: dict[tuple[str | None, str], int] = {}
    for session, kinds, before in db.rows_in(sql, among=names):
        for kind in kinds.split(","):
            until[names[session], kind] = max(before, until.get((names[session], kind), 0))
    if not until:
        return events
    return [event for event in events if event.at >= until.get((event.session, event.body.KIND), 0)]
