"""Brings the sessions' roots up to date, and stores what has changed as events."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from thoughtgraph.core.times import DAY
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import Basis, Database, Event, Ledger, Transaction
from thoughtgraph.ledger.transaction import head_of

if TYPE_CHECKING:
    from thoughtgraph.repositories.events import Root
    from thoughtgraph.repositories.git import Clone
    from thoughtgraph.repositories.resolver import Resolver

# Seconds. What cannot be stored in that time is used from memory, and worked out again later.
_TIMEOUT = 0.5
_ON_DISK = "disk"
# Work may be committed this long after its session.
_UNTIL_COMMITTED = 30 * DAY


class _Progress(NamedTuple):
    """How far the ledger has been compared with the disk, or with one clone."""

    seq: int = 0
    head: str | None = None
    at: int = 0


def update_repositories(ledger: Ledger, clone: "Clone | None" = None) -> dict[str, list["Root"]]:
    """Resolves the sessions that have new events, and compares unsettled ones with `clone`.

    Returns, by session, the roots that could not be stored, as in a ledger that is read-only.
    """
    now = ledger.config.clock()
    with ledger.read() as db:
        seq, _ = head_of(db)
        done = _progress(db, _ON_DISK)
        sessions = _sessions_since(db, done.seq)
        if not sessions and not clone:
            return {}
        from thoughtgraph.repositories.resolver import Resolver

        resolver = Resolver(db)
        marks = {_ON_DISK: _Progress(seq)} if sessions else {}
        resolver.look_on_disk(sessions, done.seq, now)
        if resolver.has_unsettled(sessions):
            resolver.group_by_evidence()
        if clone:
            marks |= _compare(resolver, clone, seq, now)
        events = _events(db, resolver.changed, seq)
    try:
        if marks:
            ledger.write(partial(_store, events, marks), _TIMEOUT)
    except StorageError:
        return resolver.changed
    return {}


def map_folder(ledger: Ledger, folder: str, target: "Clone | str") -> int:
    """Records that the folder belongs to a clone's repository, or to the one of that name.

    Returns the number of sessions that worked in the folder.
    """
    from thoughtgraph.repositories.resolver import Resolver

    with ledger.read() as db:
        resolver = Resolver(db)
        count = resolver.state(folder, target)
        resolver.group_by_evidence()
        events = _events(db, resolver.changed, head_of(db)[0])
    ledger.append(events)
    return count


def _compare(resolver: "Resolver", clone: "Clone", seq: int, now: int) -> dict[str, _Progress]:
    """Git may be missing, or refuse the clone. The question then goes on without it."""
    from thoughtgraph.repositories.git import GitError
    from thoughtgraph.repositories.index import id_from

    db, key = resolver.db, id_from(str(clone.root))
    done = _progress(db, key)
    with suppress(GitError):
        sessions = _sessions_since(db, done.seq)
        if clone.head != done.head:
            recent = "SELECT name FROM sessions WHERE latest > ?"
            sessions.update(name for (name,) in db.rows(recent, done.at - _UNTIL_COMMITTED))
        if sessions:
            resolver.match(clone, sessions, done.seq)
            resolver.note_place(clone)
            return {key: _Progress(seq, clone.head, now)}
    return {}


def _sessions_since(db: Database, seq: int) -> set[str]:
    rows = db.rows(
        "SELECT name FROM sessions WHERE name IN"
        " (SELECT session FROM events WHERE seq > ? AND kind <> 'repository')",
        seq,
    )
    return {name for (name,) in rows}


def _events(db: Database, changed: dict[str, list["Root"]], seq: int) -> list[Event]:
    """Each is dated as its session's last event, so that `prune` erases the two together."""
    from thoughtgraph.repositories.events import SessionRoots

    sql = "SELECT name, latest FROM sessions WHERE name IN (...) ORDER BY id"
    return [
        Event(SessionRoots(roots=roots), at, "git", str(seq), session=name, basis=_basis(roots))
        for name, at in db.rows_in(sql, among=changed)
        for roots in [changed[name]]
    ]


def _basis(roots: list["Root"]) -> Basis:
    return "observed" if all(root.method in ("disk", "stated") for root in roots) else "inferred"


def _progress(db: Database, key: str) -> _Progress:
    rows = db.rows("SELECT seq, head, at FROM repository_progress WHERE place = ?", key)
    return _Progress(*rows[0]) if rows else _Progress()


def _store(events: list[Event], marks: dict[str, _Progress], transaction: Transaction) -> None:
    transaction.append(events)
    rows = [(key, *mark) for key, mark in marks.items()]
    transaction.db.insert("repository_progress", ("place", *_Progress._fields), rows, replace=True)
