"""`forget` and `prune`: which events go, and what stays."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from thoughtgraph.app.services import Services
from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.core.times import LATEST
from thoughtgraph.decisions.records import Amended, Linked
from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Database, Erase, Transaction
from thoughtgraph.ledger.erasure import Erased, ErasedSession, runs_of
from thoughtgraph.text.redact import identifier

_SURVIVES = (
    "each erased event's header: its time, kind, agent, session id and call id",
    "vault records, their history and activity (with its queries), and the vault's Git history",
    "manifests, and what other sessions and decisions copied or quoted",
    "backups, exports and the agents' own transcript files",
)
_SURVIVES_IN_POSTGRES = (
    "PostgreSQL's write-ahead log until it is recycled, its archives and replicas"
)


@dataclass(frozen=True)
class Erasure:
    # False for a dry run.
    applied: bool
    events: int
    kinds: dict[str, int]
    # Whether the free pages, and SQLite's log, were cleared too. If not, run the command again.
    compacted: bool
    survives: list[str]


def forget(services: Services, session: str, *, dry_run: bool = False) -> Erasure:
    """`session` is a whole id: a start that happens to fit another must not erase it."""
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

    return _result(services, services.ledger.write(erase), dry_run)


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

    return _result(services, services.ledger.write(erase), dry_run, "decisions and their inputs")


def events_of(db: Database, session: str) -> set[int]:
    """Those that name the session, those that the timeline put in it, and its decisions' own."""
    own = "session = (SELECT id FROM sessions WHERE name = ?)"
    entries = db.rows(f"SELECT id, kind, ref FROM entries WHERE {own}", session)
    found = {seq for seq, _, _ in entries}
    calls = {ref for _, kind, ref in entries if kind == "step"} - {None}
    found.update(_unnamed_spans(db, session, calls))
    # What is said in one session about another's decision goes with that decision.
    about = (Amended.KIND, Linked.KIND)
    named = "SELECT seq FROM events WHERE session = ? AND kind NOT IN (?, ?)"
    found.update(seq for (seq,) in db.stream(named, session, *about))
    made = {
        name for (name,) in db.rows_in("SELECT id FROM decisions WHERE seq IN (...)", among=found)
    }
    changes = "SELECT seq, body FROM events WHERE kind IN (?, ?) AND body IS NOT NULL"
    for seq, body in db.stream(changes, *about) if made else ():
        if made.intersection(map(msgspec.json.decode(body).get, ("decision", "source", "target"))):
            found.add(seq)
    return found


def _unnamed_spans(db: Database, session: str, calls: set[str]) -> Iterator[int]:
    """They have no entry of their own if they only link others, or were merged into a step."""
    sql = "SELECT seq, call_id, body FROM events WHERE kind = ? AND session IS NULL"
    for seq, call_id, body in db.stream(f"{sql} AND body IS NOT NULL", Span.KIND):
        span = msgspec.json.decode(body, type=Span)
        inherited = db.value("SELECT session FROM spans WHERE span = ?", span.key)
        if (inherited or span.last_resort) == session:
            yield seq
        elif not inherited and call_id in calls:
            apart = db.value("SELECT 1 FROM entries WHERE id = ?", seq)
            yield from () if apart else (seq,)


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


def _result(services: Services, kinds: dict[str, int], dry_run: bool, *kept: str) -> Erasure:
    ledger = services.ledger
    survives = [*kept, *_SURVIVES, *([_SURVIVES_IN_POSTGRES] if ledger.is_shared else [])]
    compacted = not dry_run and ledger.compact()
    return Erasure(not dry_run, sum(kinds.values()), kinds, compacted, survives)
