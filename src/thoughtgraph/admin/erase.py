"""Chooses the events that `forget` and `prune` erase, and reports what stays."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import msgspec

from thoughtgraph.app.services import Services
from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.core.staging import remove_abandoned
from thoughtgraph.core.times import LATEST
from thoughtgraph.decisions.forget import changes_to
from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Database, Erase, Transaction
from thoughtgraph.ledger.erasure import Erased, ErasedSession, runs_of
from thoughtgraph.ledger.transaction import read_events
from thoughtgraph.recorder import live_transcripts
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.forget import TiedEvents

_SURVIVES = (
    "each erased event's header: its time, kind, agent, session id and call id",
    "vault records, their history and activity (with its queries), and the vault's Git history",
    "the hash of what kcp-harness sent, which would confirm an exact guess of a whole message",
    "manifests, and what other sessions and decisions copied or quoted",
    "backups, exports and the agents' own transcript files",
)
_SURVIVES_IN_POSTGRES = (
    "PostgreSQL's write-ahead log until it is recycled, its archives and replicas",
    "outdated planner statistics in PostgreSQL's files, unless this role owns the database",
)


@dataclass(frozen=True)
class Erasure:
    """What an erasure removed, or would remove."""

    # False for a dry run.
    applied: bool
    events: int
    kinds: dict[str, int]
    # Whether the erased text has left the database's files too.
    compacted: bool
    survives: list[str]
    # Why the text may still be in the files, and what to do about it.
    problem: str | None = None


def forget(services: Services, session: str, *, dry_run: bool = False) -> Erasure:
    """Erases one session. `session` is a whole id, since a prefix could match the wrong session."""
    name = identifier(session)
    kinds = _kinds(services, Erase.BY_FORGET, Erase.BY_FORGET_OR_PRUNE, Erase.AND_BLOCK)
    services.drain()

    def erase(transaction: Transaction) -> dict[str, int]:
        db = transaction.db
        found = _of_kinds(db, events_of(db, name), kinds)
        known = "SELECT 1 FROM forgotten WHERE session = ? AND until = ?"
        if not found and db.value(known, name, LATEST):
            return {}
        if not found and not db.value("SELECT 1 FROM events WHERE session = ? LIMIT 1", name):
            message = f"no session has the id {name}"
            raise NotFoundError(
                "session.not-found", message, "Give the whole id, as in `sessions`."
            )
        if not dry_run:
            marks = db.rows("SELECT file, state FROM bookmarks")
            own = [
                file for file, state in marks if msgspec.json.decode(state).get("session") == name
            ]
            db.rows_in("DELETE FROM bookmarks WHERE file IN (...)", among=own)
            transaction.erase(_record(services, found, {name}, LATEST))
        return _counts(found)

    erased = services.ledger.write(erase)
    if not dry_run:
        _remove_live_notes(services.settings.home, session)
    return _result(services, erased, dry_run)


def _remove_live_notes(home: Path, session: str) -> None:
    """The hook notes the path of a live transcript, which names the session's working folder."""
    for note in (home / live_transcripts.FOLDER).glob("*"):
        with suppress(FileNotFoundError):
            if note.read_bytes().startswith(os.fsencode(f"{session}\0")):
                note.unlink()
                note.with_suffix(".done").unlink()


def prune(services: Services, before: int, *, dry_run: bool = False) -> Erasure:
    kinds = _kinds(services, Erase.BY_FORGET_OR_PRUNE, Erase.AND_BLOCK)
    services.drain()

    def erase(transaction: Transaction) -> dict[str, int]:
        found, sessions = {}, set()
        for seq, kind, session in transaction.db.stream(
            "SELECT seq, kind, session FROM events WHERE at < ? AND body IS NOT NULL", before
        ):
            if kind in kinds:
                found[seq] = kinds[kinds.index(kind)]  # One string for all, to save memory.
                sessions.add(session)
        if found and not dry_run:
            transaction.erase(_record(services, found, sessions - {None}, before))
        return _counts(found)

    return _result(services, services.ledger.write(erase), dry_run, pruned=True)


def events_of(db: Database, session: str) -> set[int]:
    """The events that name the session, lie on its timeline, or change one of its decisions."""
    own = "session = (SELECT id FROM sessions WHERE name = ?)"
    entries = db.rows(f"SELECT id, kind, ref FROM entries WHERE {own}", session)
    found = {seq for seq, _, _ in entries}
    calls = {ref for _, kind, ref in entries if kind == "step"} - {None}
    found.update(_unnamed_spans(db, session, calls))
    found.update(db.numbers("SELECT seq AS id FROM events WHERE session = ?", session))
    made = db.rows_in("SELECT id FROM decisions WHERE seq IN (...)", among=found)
    return found | {event.seq for event in changes_to(db, {name for (name,) in made})}


def _unnamed_spans(db: Database, session: str, calls: set[str]) -> Iterator[int]:
    """The session's spans that name no session. Some have no entry of their own.

    Those only link other spans, or were merged into a step.
    """
    tied = TiedEvents(db)
    tied.add(sessions=[session])
    for event in read_events(db, tied.spans, {Span.KIND: Span}):
        if event.session:
            continue
        span = cast(Span, event.body)
        inherited = db.value("SELECT session FROM spans WHERE span = ?", span.key)
        if (inherited or span.last_resort) == session:
            yield event.seq
        elif not inherited and event.call_id in calls:
            apart = db.value("SELECT 1 FROM entries WHERE id = ?", event.seq)
            yield from () if apart else (event.seq,)


def _of_kinds(db: Database, numbers: set[int], kinds: tuple[str, ...]) -> dict[int, str]:
    sql = "SELECT seq, kind FROM events WHERE body IS NOT NULL AND seq IN (...)"
    return {seq: kind for seq, kind in db.rows_in(sql, among=numbers) if kind in kinds}


def _kinds(services: Services, *rules: Erase) -> tuple[str, ...]:
    return tuple(
        kind for kind, body in services.ledger.config.bodies.items() if body.ERASE in rules
    )


def _record(services: Services, found: dict[int, str], sessions: set[str], before: int) -> Erased:
    barred = [ErasedSession(name) for name in sorted(sessions)]
    kinds = ",".join(_kinds(services, Erase.AND_BLOCK))
    return Erased(runs=runs_of(found), sessions=barred, kinds=kinds, before=before)


def _counts(found: dict[int, str]) -> dict[str, int]:
    return dict(Counter(found.values()).most_common())


def _result(
    services: Services, kinds: dict[str, int], dry_run: bool, *, pruned: bool = False
) -> Erasure:
    ledger = services.ledger
    survives = ["decisions and their inputs"] if pruned else []
    survives += _SURVIVES + (_SURVIVES_IN_POSTGRES if ledger.is_shared else ())
    if not dry_run:
        # A restore or a `verify` that was killed leaves a copy of the ledger.
        for parent in (services.settings.home, Path(tempfile.gettempdir())):
            remove_abandoned(parent)
    problem = None if dry_run else ledger.compact(shrink=pruned)
    compacted = not dry_run and problem is None
    return Erasure(not dry_run, sum(kinds.values()), kinds, compacted, survives, problem)
