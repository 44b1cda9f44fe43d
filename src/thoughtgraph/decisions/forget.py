"""Takes erased decisions, amendments and links out of the tables of decisions."""

from collections.abc import Sequence
from typing import cast

from thoughtgraph.decisions.records import Amended, Decided, Linked
from thoughtgraph.ledger import Database, Event
from thoughtgraph.ledger.projection import Handler
from thoughtgraph.ledger.transaction import read_events


def changes_to(db: Database, names: set[str]) -> list[Event]:
    """The events that amend one of these decisions, or link one to another."""
    if not names:
        return []
    # Spelt as in the partial index `events_changing_decisions`, so that the index is used.
    sql = "SELECT seq AS id FROM events WHERE kind IN ('decision_amended', 'decision_linked')"
    changes = read_events(db, db.numbers(sql), {body.KIND: body for body in (Amended, Linked)})
    return [
        event
        for event in changes
        if _subject(event) in names or getattr(event.body, "target", None) in names
    ]


def _subject(event: Event) -> str:
    """The id of the decision that an event makes, amends, or links to another."""
    body = cast(Decided | Amended | Linked, event.body)
    if isinstance(body, Decided):
        return body.decision.id
    return body.decision if isinstance(body, Amended) else body.source


def forget(apply: Handler, text_index: str, db: Database, erased: Sequence[Event]) -> None:
    """Delete the decisions concerned, and derive again those that only lost a change or a link."""
    names = set(map(_subject, erased))
    sql = "DELETE FROM decisions WHERE id IN (...) RETURNING seq"
    numbers = [seq for (seq,) in db.rows_in(sql, among=names)]
    for table in ("decision_records", "decision_tags", "embeddings"):
        db.rows_in(f"DELETE FROM {table} WHERE seq IN (...)", among=numbers)
    db.index_text(text_index, dict.fromkeys(numbers))
    kept = read_events(db, numbers, {Decided.KIND: Decided})
    left = set(map(_subject, kept))
    db.rows_in("DELETE FROM decision_links WHERE source IN (...)", among=names)
    db.rows_in("DELETE FROM decision_links WHERE target IN (...)", among=names - left)
    kept += [event for event in changes_to(db, left) if _subject(event) in left]
    apply(db, sorted(kept, key=lambda event: event.seq))
