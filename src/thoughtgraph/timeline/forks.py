"""Marks the entries that a forked session copied from another, so that they count once.

A fork's transcript starts with a copy that does not name its origin. So the origin is worked out
from the entries alone, and comes out the same in whichever order the files were imported.
"""

from collections import defaultdict
from typing import NamedTuple

from thoughtgraph.ledger import Database
from thoughtgraph.timeline.rows import from_host


class _Copy(NamedTuple):
    id: int
    session: int
    ref: str
    text: str
    at: int
    sources: str
    shared: int
    origin: int | None
    owner: str | None

    @property
    def live(self) -> bool:
        return "hook" in self.sources


def assign_origins(db: Database, new_refs: set[str], changed_sessions: set[int]) -> None:
    """Mark each shared entry with the session it came from, and count those sessions again."""
    repeated = "SELECT ref FROM entries WHERE ref IN (...) GROUP BY ref HAVING count(*) > 1"
    refs = {ref for (ref,) in db.rows_in(repeated, among=new_refs)}
    if not refs and not changed_sessions:
        return
    sessions = changed_sessions | _mark_shared(db, refs)
    shared = "SELECT DISTINCT ref FROM entries WHERE shared = 1 AND session IN (...)"
    families = _families(db, {ref for (ref,) in db.rows_in(shared, among=sessions)})
    sessions |= {copy.session for family in families for copy in family}
    first_own = "SELECT session, min(at) FROM entries WHERE shared = 0"
    first_own += " AND kind IN ('step', 'prompt') AND session IN (...) GROUP BY session"
    parted: dict[int, int] = dict(db.rows_in(first_own, among=sessions))
    for family in families:
        # The origin is where a hook saw it, else where it is dated first (Codex dates a copy
        # anew), else the session that ends there or went its own way first.
        origin = min(
            family, key=lambda c: (not c.live, c.at, parted.get(c.session, 0), c.session)
        ).session
        for copy in family:
            inherited_from = None if copy.live or copy.session == origin else origin
            if copy.origin != inherited_from:
                db.execute("UPDATE entries SET origin = ? WHERE id = ?", inherited_from, copy.id)
    for session in sessions:
        _recount(db, session)


def reassign_origins(db: Database, refs: set[str]) -> None:
    """Work out again who shares the entries with these refs, after some copies were deleted."""
    _mark_shared(db, refs)
    holders = db.rows_in("SELECT DISTINCT session FROM entries WHERE ref IN (...)", among=refs)
    assign_origins(db, set(), {session for (session,) in holders})


def _mark_shared(db: Database, refs: set[str]) -> set[int]:
    """Marks the entries that several sessions have. Returns the sessions whose marks changed."""
    changed = set()
    for family in _families(db, refs):
        shared = int(len(family) > 1 and not all(copy.live for copy in family))
        for copy in family:
            if copy.shared != shared:
                sql = "UPDATE entries SET shared = ?, origin = NULL WHERE id = ?"
                db.execute(sql, shared, copy.id)
                changed.add(copy.session)
    return changed


def _families(db: Database, refs: set[str]) -> list[list[_Copy]]:
    """Groups the entries with these refs that are copies of each other.

    A group stays within one owner's sessions, so that no agent can pass off another's steps as
    copies of its own.
    """
    families: dict[tuple[str, str, str | None], list[_Copy]] = defaultdict(list)
    sql = (
        "SELECT e.id, session, ref, text, at, e.sources, shared, origin, owner"
        " FROM entries e JOIN sessions s ON s.id = e.session WHERE ref IN (...)"
        " AND kind <> 'notice'"
    )
    for copy in map(_Copy._make, db.rows_in(sql, among=refs)):
        if from_host(copy.sources):
            families[copy.ref, copy.text, copy.owner].append(copy)
    return list(families.values())


def _recount(db: Database, session: int) -> None:
    ((steps, failed, first_own, first, inherited, shares),) = db.rows(
        """SELECT count(*) FILTER (WHERE origin IS NULL AND kind = 'step'),
            count(*) FILTER (WHERE origin IS NULL AND kind = 'step' AND status = 'failed'),
            min(at) FILTER (WHERE origin IS NULL), min(at), count(origin), max(shared)
        FROM entries WHERE session = ?""",
        session,
    )
    announced = db.value("SELECT announced FROM sessions WHERE id = ?", session)
    # A fork starts with the first thing that is its own.
    earliest = min(at for at in (first, announced) if at is not None)
    started = first_own if inherited and first_own is not None else earliest
    db.execute(
        "UPDATE sessions SET steps = ?, failed = ?, started = ?, shares = ? WHERE id = ?",
        *(steps, failed, started, shares or 0, session),
    )
