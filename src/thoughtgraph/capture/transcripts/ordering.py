"""Gives each entry from a transcript its rank: its time, unless its place in the file says else.

Times in a transcript can run backwards, and a hook may have reported some of its calls already,
by another clock. Those keep their ranks, and the rest are fitted in between.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from thoughtgraph.capture.events import Checkout, Retraction, SessionInfo, Step, StepEvidence
from thoughtgraph.capture.transcripts.bookmark import FileBatch
from thoughtgraph.ledger import Database, Event
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.projection import TimelineEvent

# Nanoseconds left before a known step for those that must precede it.
_ROOM = 1_000_000
_WITHOUT_ENTRY = (SessionInfo, Checkout, StepEvidence, Retraction)

_Call = tuple[str | None, str | None]


class _Told(NamedTuple):
    tool: str
    command: str
    status: str


def assign_order(db: Database, passages: Sequence[FileBatch]) -> list[Event]:
    """Returns the events to store: those that tell nothing new are left out."""
    ranks, told = _stored_calls(db, passages)
    spawns: dict[_Call, int] = {}
    kept = []
    for bookmark, events in passages:
        for event, ceiling in zip(events, _ceilings(events, ranks), strict=True):
            body, call = event.body, (event.session, event.call_id)
            if isinstance(body, Retraction) and not _is_stored(db, event.session, body.ref):
                continue
            if not isinstance(body, TimelineEvent) or isinstance(body, _WITHOUT_ENTRY):
                kept.append(event)
                continue
            if call in ranks:
                # A result comes late, and says nothing of where the next call belongs.
                if isinstance(body, Step) and body.tool:
                    bookmark.rank = max(bookmark.rank, ranks[call])
            else:
                floor = bookmark.rank or _spawning_rank(db, (event.session, body.subagent), spawns)
                rank = event.at * 1000
                if ceiling is not None and rank >= ceiling:
                    rank = ceiling - _ROOM
                # Two apart, since what a step asked for goes right after it.
                bookmark.rank = rank = max(rank, floor + 2)
                body.rank = None if rank == event.at * 1000 else rank
                if event.call_id:
                    ranks[call] = rank
            if isinstance(body, Step):
                if body.spawned:
                    spawns[event.session, body.spawned] = ranks[call]
                if stored := told.get(call):
                    if body.tool and (body.tool, body.command) != stored[:2]:
                        # A newer reader sees the call differently, so the same key would not do.
                        event.key += f"\0{bookmark.version}"
                    elif body.status in ("unknown", stored.status) and not body.spawned:
                        continue
            kept.append(event)
    return kept


def _stored_calls(
    db: Database, passages: Sequence[FileBatch]
) -> tuple[dict[_Call, int], dict[_Call, _Told]]:
    """The rank of each known call, and what a transcript has already said of it."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for passage in passages:
        for event in passage.events:
            if event.session and event.call_id:
                wanted[event.session].add(event.call_id)
    ranks: dict[_Call, int] = {}
    told: dict[_Call, _Told] = {}
    sql = "SELECT ref, rank, sources, tool, text, status FROM entries"
    sql += " WHERE session = ? AND ref IN (...)"
    for name, calls in wanted.items():
        session = db.value("SELECT id FROM sessions WHERE name = ?", identifier(name))
        for ref, rank, sources, tool, text, status in db.rows_in(sql, session, among=calls):
            ranks[name, ref] = rank
            if tool and sources == "transcript":
                told[name, ref] = _Told(tool, text, status)
    return ranks, told


def _is_stored(db: Database, session: str | None, ref: str | None) -> bool:
    sql = "SELECT 1 FROM entries e JOIN sessions s ON s.id = e.session WHERE ref = ? AND name = ?"
    sql += " AND kind IN ('prompt', 'step')"
    return bool(db.value(sql, identifier(ref or ""), identifier(session or "")))


def _ceilings(events: list[Event], ranks: dict[_Call, int]) -> list[int | None]:
    """For each event, the rank of the next call in the file that already has one."""
    ceilings: list[int | None] = []
    ceiling = None
    for event in reversed(events):
        ceilings.append(ceiling)
        if isinstance(event.body, Step) and event.body.tool:
            ceiling = ranks.get((event.session, event.call_id), ceiling)
    return ceilings[::-1]


def _spawning_rank(db: Database, subagent: _Call, spawns: dict[_Call, int]) -> int:
    """A sub-agent's file starts after the call that started it."""
    session, name = subagent
    if session is None or name is None:
        return 0
    sql = """SELECT min(rank) FROM entries
        WHERE session = (SELECT id FROM sessions WHERE name = ?) AND spawned = ?"""
    return spawns.get(subagent) or db.value(sql, identifier(session), identifier(name)) or 0
