"""Splits a large SQLite text index into parts, so that erasing a session rewrites few words.

FTS5 drops a deleted row's words only when it writes a whole table again. The rows of a split index
are numbered by their events' `seq`, and go to the parts in long blocks, so one session lies in one
or two parts.

A split index also keeps no copy of its text, which would be twice its own size. So a row can be
deleted only by giving its words again. A table with the index's name holds a checksum of each
row's words, to prove that they are the same.
"""

from collections.abc import Iterable

_SPLIT = ("history_text",)
_PARTS, _BLOCK = 16, 16_384


def is_split(index: str) -> bool:
    return index in _SPLIT


def parts_of(index: str, rows: Iterable[int] | None = None) -> list[str]:
    """The tables that make up the index, or only those that hold these rows."""
    if index not in _SPLIT:
        return [index]
    numbers = range(_PARTS) if rows is None else {row // _BLOCK % _PARTS for row in rows}
    return [f"{index}_{number}" for number in sorted(numbers)]


def part_of(index: str, row: int) -> str:
    return f"{index}_{row // _BLOCK % _PARTS}" if index in _SPLIT else index


def creating(index: str) -> Iterable[str]:
    """The statements that create the index."""
    # The words come cut and stemmed, so the tokenizer only splits at spaces.
    columns = "title, labels, body, tokenize = \"ascii tokenchars '#+'\""
    if index in _SPLIT:
        columns += ", content = ''"
        yield f"CREATE TABLE {index} (row INTEGER PRIMARY KEY, checksum INTEGER NOT NULL)"
    yield from (f"CREATE VIRTUAL TABLE {part} USING fts5({columns})" for part in parts_of(index))
