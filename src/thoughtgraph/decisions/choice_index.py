"""Derives the full-text index of the choices that a person made in conversations."""

from collections.abc import Sequence
from typing import cast

from thoughtgraph.conversation.events import Choice
from thoughtgraph.ledger import Database, Event, Projection, delete_by_seq
from thoughtgraph.ledger.database import Words
from thoughtgraph.text.words import index_words

INDEX = "choice_text"


def _index(db: Database, events: Sequence[Event]) -> None:
    """A row has the number of its event, which is also the id of the choice's entry."""
    rows: dict[int, Words | None] = {}
    for event in events:
        choice = cast(Choice, event.body)
        parts = choice.answer, choice.question, "\n".join(choice.options)
        answer, question, options = map(index_words, parts)
        rows[event.seq] = answer, question, options
    db.index_text(INDEX, rows)


PROJECTION = Projection("choices", (Choice,), (INDEX,), _index, delete_by_seq(**{INDEX: "rowid"}))
