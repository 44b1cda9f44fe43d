"""Brings the sessions' roots up to date, and stores what has changed as events."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from thoughtgraph.core.times import DAY
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import Basis, Database, Event, Ledger, Transaction
from thoughtgraph.ledger.transaction import head_of

if TYPE_CHECKING:
    from thoughtgraph.repositories.git import Clone
    from thoughtgraph.repositories.roots import Root

# Seconds to wait for the ledger's lock. Roots that cannot be stored in that time are used from
# memory, and worked out again later.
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
        to_compare = _sessions_to_compare(db, clone) if clone else set()
        if not sessions and not to_compare:
            return {}
        from thoughtgraph.repositories.git import GitError
        from thoughtgraph.repositories.resolver import Resolver

        resolver = Resolver(db)
        marks = {_ON_DISK: _Progress(seq)}
        resolver.look_on_disk(sessions, done.seq, now)
        if resolver.has_new_evidence(sessions, done.seq):
            resolver.group_by_evidence()
        if clone and to_compare:
            # A partial clone may lack what is compared. Trying again would not help.
            with suppress(GitError):
                resolver.match(clone, to_compare, _progress(db, clone.key).seq)
                resolver.note_place(clone)
            marks[clone.key] = _Progress(seq, clone.head, now)
        events = _events(db, resolver.changed, seq)
    try:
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


def _sessions_to_compare(db: Database, clone: "Clone") -> set[str]:
    """The sessions with new events, and also the recent ones if the clone has new commits.

    The set is empty if Git cannot read the clone.
    """
    from thoughtgraph.repositories.git import GitError

    done = _progress(db, clone.key)
    try:
        has_moved = clone.head != done.head
    except GitError:
        return set()
    recent = "SELECT name FROM sessions WHERE latest > ?"
    rows = db.rows(recent, done.at - _UNTIL_COMMITTED) if has_moved else []
    return _sessions_since(db, done.seq) | {name for (name,) in rows}


def _sessions_since(db: Database, seq: int) -> set[str]:
    rows = db.rows(
        "SELECT name FROM sessions WHERE name IN"
        " (SELECT session FROM events WHERE seq > ? AND kind <> 'repository')",
        seq,
    )
    return {name for (name,) in rows}


def _events(db: Database, changed: dict[str, list["Root"]], seq: int) -> list[Event]:
    """An event for each session whose roots changed.

    Each has the time of its session's last event, so that `prune` erases the two together.
    """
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
