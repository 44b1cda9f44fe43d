"""Derives the full-text index of prompts, replies, commands, errors and edits."""

from collections.abc import Sequence
from itertools import groupby

from thoughtgraph.ledger import Body, Database, Event, Projection, RebuildNeededError
from thoughtgraph.ledger.database import Words
from thoughtgraph.text.words import index_words

INDEX = "history_text"


def projection(*bodies: type[Body]) -> Projection:
    """The projection that indexes these kinds of event. Each gives its text in `searchable`."""
    return Projection("search", bodies, (INDEX,), _index, _forget)


def _index(db: Database, events: Sequence[Event]) -> None:
    db.index_text(INDEX, {seq: words for seq, words in _rows(events).items() if words})


def _forget(db: Database, events: Sequence[Event]) -> None:
    if not db.unindex_text(INDEX, _rows(events)):
        raise RebuildNeededError


def _rows(events: Sequence[Event]) -> dict[int, Words | None]:
    rows: dict[int, Words | None] = {}
    for event in events:
        words = _words(event.body.searchable())  # type: ignore[attr-defined]
        rows[event.seq] = ((), (), words) if words else None
    return rows


def _words(text: str) -> list[str]:
    if text.isascii():
        return index_words(text)
    # One character outside ASCII makes a whole text ten times as slow, so such lines go singly.
    words: list[str] = []
    for is_ascii, lines in groupby(text.split("\n"), str.isascii):
        for part in ["\n".join(lines)] if is_ascii else lines:
            words += index_words(part)
    return words
