"""Finds the recorded edits that took effect, by file name or by a line that they added."""

import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple, cast

import msgspec

from thoughtgraph.conversation.events import Edit
from thoughtgraph.core.paths import last_name
from thoughtgraph.ledger import Database, Event, Projection
from thoughtgraph.text.code_lines import essences
from thoughtgraph.timeline.facts import StepFacts

# Shorter lines are too common to say where code came from.
_SHORTEST_INDEXED = 24
# A line that more edits than this have added is boilerplate.
_MOST_EDITS_OF_A_LINE = 40


class RecordedEdit(NamedTuple):
    """An edit, without its lines, and the step that made it."""

    seq: int
    at: int
    path: str
    session: str
    call_id: str
    # The step's row in `entries`.
    entry: int
    # False if the step's result is not known.
    confirmed: bool


def edits_of_file(db: Database, path: str) -> list[RecordedEdit]:
    """The edits of every file that has this file's name, in whichever folder."""
    return _edits(db, "d.name", [_name(path)])


def edits_in_sessions(db: Database, sessions: Collection[str]) -> list[RecordedEdit]:
    return _edits(db, "d.session", sessions)


def edits_with_lines(db: Database, line_essences: Collection[str]) -> list[RecordedEdit]:
    """The edits that probably added one of these lines, in any file. Boilerplate finds none."""
    rare = db.rows_in(
        "SELECT hash FROM edit_lines WHERE hash IN (...) GROUP BY hash"
        f" HAVING count(*) <= {_MOST_EDITS_OF_A_LINE}",
        among=_hashes(line_essences),
    )
    sql = "SELECT DISTINCT edit FROM edit_lines WHERE hash IN (...)"
    found = db.rows_in(sql, among=[number for (number,) in rare])
    return _edits(db, "d.seq", {seq for (seq,) in found})


def read_edits(db: Database, edits: Collection[RecordedEdit]) -> dict[int, Edit]:
    """The lines of each edit, by the edit's `seq`."""
    sql = "SELECT seq, body FROM events WHERE seq IN (...)"
    rows = db.rows_in(sql, among=[edit.seq for edit in edits])
    return {seq: msgspec.json.decode(body, type=Edit) for seq, body in rows}


def _edits(db: Database, column: str, among: Collection[object]) -> list[RecordedEdit]:
    """The edits that took effect and whose `column` has one of these values.

    A fork's copies are left out, and so is what one agent reported of another's session.
    """
    rows = db.rows_in(
        "SELECT d.seq, d.at, d.path, d.session, d.call_id, e.id, e.status,"
        " CASE WHEN e.status = 'failed' AND d.method = 'shell' THEN e.facts END"
        " FROM edits d JOIN sessions s ON s.name = d.session"
        " JOIN entries e ON e.ref = d.call_id AND e.session = s.id"
        " WHERE e.origin IS NULL AND (d.owner IS NULL OR s.owner IS NULL OR d.owner = s.owner)"
        f" AND {column} IN (...)",
        among=among,
    )
    return [
        RecordedEdit._make((*row, status == "ok"))
        for *row, status, facts in rows
        if status in ("ok", "unknown") or _failed_in_a_check(facts)
    ]


def _failed_in_a_check(facts: str | None) -> bool:
    """A command that wrote a file and then ran failing tests did write the file."""
    return facts is not None and bool(msgspec.json.decode(facts, type=StepFacts).checks)


def _name(path: str) -> str:
    return last_name(path).lower()[:200]


def _hashes(line_essences: Collection[str]) -> set[int]:
    """The hash of each line that is long enough to index.

    A hash is a signed 32-bit number, which both databases store in four bytes. Hashes can collide,
    so callers compare the text.
    """
    return {
        zlib.crc32(each.encode()) - 2**31
        for each in line_essences
        if len(each) >= _SHORTEST_INDEXED
    }


def _line_rows(event: Event) -> list[tuple[int, int]]:
    added = [line for hunk in cast(Edit, event.body).hunks for line in hunk.added]
    return [(number, event.seq) for number in _hashes(essences(added))]


def _apply(db: Database, events: Sequence[Event]) -> None:
    rows = [
        (e.seq, e.at, e.session, e.call_id, body.owner, body.method, _name(body.path), body.path)
        for e in events
        for body in [cast(Edit, e.body)]
    ]
    columns = ("seq", "at", "session", "call_id", "owner", "method", "name", "path")
    db.insert("edits", columns, rows)
    db.insert("edit_lines", ("hash", "edit"), sorted(r for e in events for r in _line_rows(e)))


def _forget(db: Database, events: Sequence[Event]) -> None:
    db.rows_in("DELETE FROM edits WHERE seq IN (...)", among=[event.seq for event in events])
    for event in events:
        hashes = [number for number, _ in _line_rows(event)]
        sql = "DELETE FROM edit_lines WHERE edit = ? AND hash IN (...)"
        db.rows_in(sql, event.seq, among=hashes)


PROJECTION = Projection("edits", (Edit,), ("edits", "edit_lines"), _apply, _forget)
