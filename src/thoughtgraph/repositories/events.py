"""The event that says which repositories a session worked in, and the tables of evidence."""

from collections.abc import Iterator, Sequence
from typing import cast

import msgspec

from thoughtgraph.capture.events import Checkout, StepEvidence
from thoughtgraph.core.paths import normal_path
from thoughtgraph.ledger import (
    Body,
    Database,
    Erase,
    Event,
    Projection,
    RebuildNeededError,
)
from thoughtgraph.ledger.database import Row
from thoughtgraph.repositories.remotes import normal_remote
from thoughtgraph.repositories.roots import ROOT_COLUMNS, Root

_SHORTEST_HASH = 7


class SessionRoots(Body, kw_only=True):
    """Lists all the roots of one session, its own first, and replaces any earlier list."""

    KIND = "repository"
    ERASE = Erase.AND_BLOCK

    roots: list[Root]


def _apply(db: Database, events: Sequence[Event]) -> None:
    checkouts: list[Row] = []
    clues: list[Row] = []
    roots: dict[str, list[Row]] = {}
    for event in events:
        body, start = event.body, (event.seq, event.session or "")
        if isinstance(body, Checkout):
            folder, remote = normal_path(body.cwd or ""), normal_remote(body.remote)
            checkouts.append((*start, event.at, folder, body.branch, remote))
        if isinstance(body, SessionRoots):
            rows = enumerate(map(msgspec.structs.astuple, body.roots))
            roots[start[1]] = [(*start, position, *row) for position, row in rows]
        else:
            clues += [(*start, event.at, *clue) for clue in _clues(body)]
    db.insert("checkouts", ("seq", "session", "at", "folder", "branch", "remote"), checkouts)
    db.insert("repository_clues", ("seq", "session", "at", "kind", "value", "path"), clues)
    db.rows_in("DELETE FROM session_roots WHERE session IN (...)", among=roots)
    latest = [row for rows in roots.values() for row in rows]
    db.insert("session_roots", ("seq", "session", "position", *ROOT_COLUMNS), latest)


def _forget(db: Database, events: Sequence[Event]) -> None:
    # The tables are indexed by session.
    numbers: dict[str, list[int]] = {}
    for event in events:
        numbers.setdefault(event.session or "", []).append(event.seq)
    for table in ("checkouts", "repository_clues", "session_roots"):
        for session, own in numbers.items():
            db.rows_in(
                f"DELETE FROM {table} WHERE session = ? AND seq IN (...)", session, among=own
            )
    # A session's earlier roots count again if only its latest were erased.
    if db.rows_in(
        "SELECT 1 FROM events WHERE kind = ? AND body IS NOT NULL"
        " AND session NOT IN (SELECT session FROM session_roots) AND session IN (...)",
        SessionRoots.KIND,
        among={event.session for event in events if isinstance(event.body, SessionRoots)},
    ):
        raise RebuildNeededError


def _clues(body: Body) -> Iterator[tuple[str, str, str | None]]:
    if isinstance(body, Checkout):
        seen: Sequence[str] = [body.commit] if body.commit else []
    else:
        evidence = cast(StepEvidence, body)
        seen = evidence.seen_commits
        yield from (("made", name[:64], None) for name in evidence.made_commits)
        yield from (("blob", blob, normal_path(path)) for path, blob in evidence.blobs.items())
        remotes = filter(None, map(normal_remote, evidence.remotes))
        yield from (("remote", remote, None) for remote in dict.fromkeys(remotes))
    # The first few commits of a long log are evidence enough.
    yield from (("seen", name[:64], None) for name in seen[:5] if len(name) >= _SHORTEST_HASH)


PROJECTION = Projection(
    "repositories",
    (Checkout, StepEvidence, SessionRoots),
    ("checkouts", "repository_clues", "session_roots"),
    _apply,
    _forget,
)
