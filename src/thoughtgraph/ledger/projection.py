"""A projection: the code that derives one group of tables from some kinds of event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.events import Body, Event
from thoughtgraph.ledger.migrations import TEXT_INDEXES
from thoughtgraph.ledger.versions import VERSIONS

Handler = Callable[[Database, Sequence[Event]], None]


class RebuildNeededError(Exception):
    """Raised by a projection's `forget` when deleting rows would not give the right tables."""


@dataclass(frozen=True)
class Projection:
    """Keeps tables that follow from the events alone, however they are split into batches.

    `apply` gets new events of the kinds in `bodies`, in order. `forget` gets events of those kinds
    that have just been erased, with the bodies that they had, and must leave the tables as a
    rebuild would. A projection without `forget` is rebuilt whenever one of its events is erased.
    """

    # The projection's key in `versions.VERSIONS`.
    name: str
    bodies: tuple[type[Body], ...]
    tables: tuple[str, ...]
    apply: Handler
    forget: Handler | None = None

    def __post_init__(self) -> None:
        if self.name not in VERSIONS:
            raise TypeError(f"the projection {self.name} has no version in ledger/versions.py")
        for body in self.bodies:
            if not hasattr(body, "ERASE"):
                raise TypeError(f"{body.__name__} must say in ERASE what forget and prune do")


def delete_by_seq(**columns: str) -> Handler:
    """A `forget` for tables whose rows each come from one event. Takes `table="seq column"`."""

    def forget(db: Database, events: Sequence[Event]) -> None:
        numbers = [event.seq for event in events]
        for table, column in columns.items():
            if table in TEXT_INDEXES:
                db.index_text(table, dict.fromkeys(numbers))
            else:
                db.rows_in(f"DELETE FROM {table} WHERE {column} IN (...)", among=numbers)

    return forget
