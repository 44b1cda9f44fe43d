"""A session's steps, and what else happened between them, in order."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from thoughtgraph.capture.entries import SELECT_ENTRIES, Entry
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.times import format_time

_IN_ORDER = "ORDER BY rank, id"


class FileView(msgspec.Struct):
    path: str
    action: Literal["read", "wrote"]
    basis: Basis


class StepView(msgspec.Struct):
    call_id: str | None
    tool: str
    command: str
    status: str
    guided: bool
    subagent: str | None
    at: str
    files: list[FileView]
    sources: list[str]
    exit_code: int | None
    duration_ms: float | None
    spawned: str | None
    guide: str | None
    inherited_from: str | None


class ActivityView(msgspec.Struct):
    """A prompt, a file given without a gate, a compaction, a sub-agent, a retrieval, and so on."""

    kind: str
    at: str
    text: str
    id: str | None
    status: str | None
    subagent: str | None
    basis: Basis
    # The call that asked for it.
    call_id: str | None
    sources: list[str]
    facts: dict[str, Any]
    inherited_from: str | None


EntryView = StepView | ActivityView


def entry_ids(db: Database, session: int, containing: str = "") -> list[int]:
    """Enough to page through a session of any length."""
    if not containing:
        return [
            row[0]
            for row in db.rows(f"SELECT id FROM entries WHERE session = ? {_IN_ORDER}", session)
        ]
    columns = "id, kind, tool, text, status, subagent, ref"
    rows = db.stream(f"SELECT {columns} FROM entries WHERE session = ? {_IN_ORDER}", session)
    return [row[0] for row in rows if matches(containing, *row[1:])]


def sessions_containing(db: Database, wanted: str) -> set[str]:
    """The sessions that have an entry for which `matches` holds."""
    columns = ("kind", "tool", "text", "status", "subagent", "ref")
    whole = " || ' ' || ".join(f"coalesce({column}, '')" for column in columns)
    # SQLite knows the case of ASCII letters only, so the database narrows and Python decides.
    words = [word for word in wanted.lower().split() if word.isascii() and word.isalnum()]
    narrowed = "".join(f" AND lower({whole}) LIKE ?" for _ in words[:4])
    found: set[int] = set()
    sql = f"SELECT session, {', '.join(columns)} FROM entries WHERE 1 = 1{narrowed}"
    for session, *texts in db.stream(sql, *(f"%{word[:99]}%" for word in words[:4])):
        if session not in found and matches(wanted, *texts):
            found.add(session)
    return {
        name for (name,) in db.rows_in("SELECT name FROM sessions WHERE id IN (...)", among=found)
    }


def matches(wanted: str, *texts: str | None) -> bool:
    """Whether every word of a filter is somewhere in the texts, in any case."""
    haystack = "\n".join(filter(None, texts)).casefold()
    return all(word in haystack for word in wanted.casefold().split())


def entries_by_id(db: Database, ids: Sequence[int]) -> dict[int, EntryView]:
    rows = db.rows_in(f"{SELECT_ENTRIES} WHERE id IN (...)", among=ids)
    return _views(db, [Entry.from_row(row) for row in rows])


def entries_of(db: Database, session: int, kinds: Sequence[str] = ()) -> dict[int, EntryView]:
    only = f"AND kind IN ({','.join('?' * len(kinds))})" if kinds else ""
    rows = db.rows(f"{SELECT_ENTRIES} WHERE session = ? {only} {_IN_ORDER}", session, *kinds)
    return _views(db, [Entry.from_row(row) for row in rows])


def _views(db: Database, entries: list[Entry]) -> dict[int, EntryView]:
    origins = {entry.origin for entry in entries} - {None}
    names: dict[int | None, str] = dict(
        db.rows_in("SELECT id, name FROM sessions WHERE id IN (...)", among=origins)
    )
    return {
        entry.id: (_step if entry.kind == "step" else _activity)(entry, names.get(entry.origin))
        for entry in entries
    }


def _step(entry: Entry, origin: str | None) -> EntryView:
    return StepView(
        call_id=entry.facts.get("call_id", entry.ref),
        tool=entry.tool or "unknown",
        command=entry.text,
        status=entry.status or "unknown",
        guided=entry.guide is not None,
        subagent=entry.subagent,
        at=format_time(entry.at),
        files=_files(entry),
        sources=entry.sources.split(","),
        exit_code=entry.facts.get("exit_code"),
        duration_ms=entry.facts.get("duration_ms"),
        spawned=entry.spawned,
        guide=entry.guide,
        inherited_from=origin,
    )


def _files(entry: Entry) -> list[FileView]:
    files = entry.facts.get("files")
    # A file tool that failed touched nothing. A command may have, before it failed.
    if not files or (entry.status == "failed" and not files["inferred"]):
        return []
    basis: Basis = "inferred" if files["inferred"] else "observed"
    read = [FileView(path, "read", basis) for path in files["read"]]
    return read + [FileView(path, "wrote", basis) for path in files["wrote"]]


def _activity(entry: Entry, origin: str | None) -> EntryView:
    for private in ("stray", "owner", "sent_from", "stopped", "paths", "versions"):
        entry.facts.pop(private, None)
    return ActivityView(
        kind=entry.kind,
        at=format_time(entry.at),
        text=entry.text,
        id=entry.ref,
        status=entry.status,
        subagent=entry.subagent,
        basis=basis_of(entry),
        call_id=entry.facts.pop("inferred_call", entry.asked_by),
        sources=entry.sources.split(","),
        facts=entry.facts,
        inherited_from=origin,
    )


def basis_of(entry: Entry) -> Basis:
    """For a step, that of the files which it is said to have touched."""
    guessed = "inferred_call" in entry.facts or entry.facts.get("files", {}).get("inferred")
    reported = entry.kind == "decision" or entry.facts.get("type") == "reasoning"
    return "reported" if reported else "inferred" if guessed else "observed"
