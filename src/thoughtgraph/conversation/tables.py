"""Derives the tables that lead from a session to its texts, edits, links and tokens."""

from collections.abc import Sequence

from thoughtgraph.conversation.events import Content, Edit, Links, TokenUse, plan_digest
from thoughtgraph.ledger import Database, Event, Projection, RebuildNeededError
from thoughtgraph.ledger.database import Row

_TEXT_COLUMNS = ("id", "session", "ref", "role", "owner", "digest")
_REPLY_COLUMNS = (
    "session", "reply", "model", "at", "input", "output", "cache_read", "cache_write", "cost",
)  # fmt: skip


def _note_texts(db: Database, events: Sequence[Event]) -> None:
    """Adds a row for each text. The row holds no text, only the number of the event that does."""
    rows: list[Row] = []
    for event in events:
        match body := event.body:
            case Content():
                digest = plan_digest(body.text) if body.role == "plan" else None
                rows.append((event.seq, event.session, body.ref, body.role, body.owner, digest))
            case Edit() | Links():
                rows.append((event.seq, event.session, event.call_id, body.KIND, body.owner, None))
    db.insert("texts", _TEXT_COLUMNS, rows)


def _forget_texts(db: Database, events: Sequence[Event]) -> None:
    db.rows_in("DELETE FROM texts WHERE id IN (...)", among=[event.seq for event in events])


def _note_replies(db: Database, events: Sequence[Event]) -> None:
    """Stores each reply's tokens. If a reply is reported twice, the higher output count stands."""
    for event in events:
        if not isinstance(event.body, TokenUse) or event.session is None:
            continue
        rows = {}
        for each in sorted(event.body.replies, key=lambda reply: reply.counts[1]):
            number = int(each.id, 16)
            rows[number] = (event.session, number, each.model, each.at, *each.counts, each.cost)
        own = "FROM replies WHERE session = ? AND reply IN (...)"
        for number, output in db.rows_in(f"SELECT reply, output {own}", event.session, among=rows):
            if output > rows[number][5]:
                del rows[number]
        db.rows_in(f"DELETE {own}", event.session, among=rows)
        db.insert("replies", _REPLY_COLUMNS, list(rows.values()))


def _forget_replies(db: Database, events: Sequence[Event]) -> None:
    sessions = {event.session for event in events}
    left = "SELECT 1 FROM events WHERE kind = ? AND body IS NOT NULL AND session IN (...) LIMIT 1"
    if db.rows_in(left, TokenUse.KIND, among=sessions):
        raise RebuildNeededError
    db.rows_in("DELETE FROM replies WHERE session IN (...)", among=sessions)


TEXTS = Projection("texts", (Content, Edit, Links), ("texts",), _note_texts, _forget_texts)
REPLIES = Projection("replies", (TokenUse,), ("replies",), _note_replies, _forget_replies)
