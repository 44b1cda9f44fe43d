"""Takes erased events out of the timeline, at a cost in proportion to the sessions concerned.

An event can bear on sessions that it does not name: a request moves under the step that asked for
it, and a span inherits its ancestor's session. The table `session_ties` lists those cases. So the
sessions that are tied to the erased events are deleted, and derived again from what is left.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from thoughtgraph.ledger import Body, Database, Event, RebuildNeededError
from thoughtgraph.ledger.projection import Handler
from thoughtgraph.ledger.transaction import read_events
from thoughtgraph.timeline import forks
from thoughtgraph.timeline.span_sessions import SPAN_KIND, spans_of_trace, trace_of

_BATCH = 2000
# Past this many events, a rebuild is as quick and needs less memory.
_MOST_REPLAYED = 200_000


class TiedEvents:
    """Collects sessions and events that affect each other, and so must be derived together.

    Outside the collection they affect only the marks on the entries that forks share.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self.sessions: set[str] = set()
        self.events: set[int] = set()
        # By `seq`, the key of each event that is a span.
        self.spans: dict[int, bytes] = {}
        self._traces: set[bytes] = set()

    def add(self, sessions: Iterable[str] = (), events: Iterable[int] = ()) -> None:
        """Adds these, and all that is tied to them."""
        names, numbers = set(sessions) - self.sessions, set(events) - self.events
        while names or numbers:
            self.sessions |= names
            for table in ("events", "session_ties"):
                numbers |= self._column(f"SELECT seq FROM {table} WHERE session IN (...)", names)
            numbers -= self.events
            self.events |= numbers
            names, numbers = self._tied_to(numbers)

    def _tied_to(self, numbers: set[int]) -> tuple[set[str], set[int]]:
        """The new sessions that these events bear on, and the other spans of their traces."""
        names = self._column("SELECT session FROM session_ties WHERE seq IN (...)", numbers)
        siblings = set()
        sql = "SELECT seq, kind, session, key FROM events WHERE seq IN (...)"
        for seq, kind, session, key in self._db.rows_in(sql, among=numbers):
            names.add(session)
            if kind == SPAN_KIND:
                self.spans[seq] = key
                if trace_of(key) not in self._traces:
                    self._traces.add(trace_of(key))
                    siblings |= {span.seq for span in spans_of_trace(self._db, key)}
        return names - self.sessions - {None}, siblings - self.events

    def _column(self, sql: str, among: Collection[object]) -> set[Any]:
        return {value for (value,) in self._db.rows_in(sql, among=among)}


def forget(
    bodies: Mapping[str, type[Body]], apply: Handler, db: Database, erased: Sequence[Event]
) -> None:
    """`bodies` are the timeline's kinds of event, and `apply` puts events on the timeline."""
    tied = TiedEvents(db)
    tied.add(events=[event.seq for event in erased])
    while len(tied.events) <= _MOST_REPLAYED:
        db.execute("SAVEPOINT replay")
        _delete_rows(db, tied)
        numbers = sorted(tied.events)
        for start in range(0, len(numbers), _BATCH):
            apply(db, read_events(db, numbers[start : start + _BATCH], bodies))
        # Without the erased events, the others may find their place in yet another session.
        ties = db.rows_in("SELECT session FROM session_ties WHERE seq IN (...)", among=numbers)
        further = {name for (name,) in ties} - tied.sessions
        if further:
            db.execute("ROLLBACK TO replay")
        db.execute("RELEASE replay")
        if not further:
            return
        tied.add(sessions=further)
    raise RebuildNeededError


def _delete_rows(db: Database, tied: TiedEvents) -> None:
    """An entry's id is the `seq` of the event that made it."""
    sql = "SELECT ref FROM entries WHERE shared = 1 AND id IN (...)"
    shared = {ref for (ref,) in db.rows_in(sql, among=tied.events)}
    for table, column in (("entries", "id"), ("touches", "entry"), ("session_ties", "seq")):
        db.rows_in(f"DELETE FROM {table} WHERE {column} IN (...)", among=tied.events)
    db.rows_in("DELETE FROM sessions WHERE name IN (...)", among=tied.sessions)
    db.rows_in("DELETE FROM spans WHERE span IN (...)", among=tied.spans.values())
    forks.reassign_origins(db, shared)
