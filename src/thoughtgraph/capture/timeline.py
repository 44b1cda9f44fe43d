"""Derives sessions and their entries from events: one entry for a thing, whoever reported it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar, cast

import msgspec

from thoughtgraph.capture import forks
from thoughtgraph.capture.entries import (
    ENTRY_COLUMNS,
    SELECT_ENTRIES,
    SELECT_SESSIONS,
    SESSION_COLUMNS,
    Entry,
    Session,
    from_host,
    joined,
)
from thoughtgraph.capture.touches import Touch, touches_of
from thoughtgraph.ledger import Body, Database, Event, Projection

UNATTRIBUTED = "unattributed"

# Hooks report these without the id that a transcript gives them.
_PAIRED_BY_TEXT = ("prompt", "compaction", "given")


class Moment(Body, kw_only=True):
    """The body of an event that belongs on a session's timeline."""

    IDS: ClassVar[tuple[str, ...]] = ("ref", "subagent", "owner", "joined_by")

    ref: str | None = None
    subagent: str | None = None
    cwd: str | None = None
    # Given only where the position in the source disagrees with the time.
    rank: int | None = None
    # The agent, if it showed a token.
    owner: str | None = None

    def record(self, event: Event, timeline: "Timeline") -> None:
        session = timeline.session(event.session or UNATTRIBUTED, event)
        session.project = session.project or self.cwd
        timeline.put(session, self.entry(event))

    def entry(self, event: Event) -> Entry:
        raise NotImplementedError

    def entry_for(self, event: Event, kind: str, text: str, **facts: object) -> Entry:
        rank = event.at * 1000 if self.rank is None else self.rank
        ref = event.call_id if kind == "step" else self.ref
        entry = Entry(event.seq, 0, kind, ref, rank, event.at, event.source, text, self.subagent)
        entry.facts = {name: fact for name, fact in facts.items() if fact is not None}
        return entry


class Request(Moment, kw_only=True):
    """Something that an agent asked of us. It belongs under the step that asked, once known."""

    # How the event's session is known, failing that step.
    joined_by: str | None = None

    def record(self, event: Event, timeline: "Timeline") -> None:
        entry, name = self.entry(event), event.session or UNATTRIBUTED
        entry.asked_by = event.call_id
        entry.facts |= {"joined_by": self.joined_by} | ({"owner": self.owner} if self.owner else {})
        if step := timeline.asking_step(entry, name):
            entry.follow(step, "call_id")
            timeline.put(timeline.session_by_id(step.session), entry)
        else:
            session = timeline.session(name, event)
            session.project = session.project or self.cwd
            timeline.put(session, entry)


def projection(*bodies: type[Moment]) -> Projection:
    return Projection(bodies, ("sessions", "entries", "spans", "touches"), _apply)


def _apply(db: Database, events: Sequence[Event]) -> None:
    timeline = Timeline(db, events)
    for event in events:
        cast(Moment, event.body).record(event, timeline)
    timeline.save()
    forks.settle(db, timeline.host_refs, timeline.sharing())


class Timeline:
    """The rows that one batch of events touches, held in memory until `save`."""

    def __init__(self, db: Database, events: Sequence[Event]) -> None:
        self.db = db
        self._sessions: dict[str, Session] = {}
        self._entries: dict[int, Entry] = {}
        self._unsaved: dict[int, Entry] = {}
        # By session and ref; None where the table is known to have no such entry.
        self._by_ref: dict[tuple[int, str], Entry | None] = {}
        # Steps from telemetry that named no session, by call id.
        self._strays: dict[str, list[int]] = defaultdict(list)
        # Requests that came before their step, by call id.
        self._early: dict[str, list[int]] = defaultdict(list)
        self._touches: list[Touch] = []
        self._prefetched: dict[str, set[str]] = defaultdict(set)
        self.host_refs: set[str] = set()
        self._prefetch(events)

    def session(self, name: str, event: Event) -> Session:
        session = self.find_session(name)
        if session is None:
            session = Session(event.seq, name, started=event.at, latest=event.at)
            session.owner = cast(Moment, event.body).owner
            self._sessions[name] = session
        session.agent = session.agent or event.agent
        if event.source not in session.sources:
            session.sources = joined(session.sources, event.source)
        return session

    def find_session(self, name: str) -> Session | None:
        if name not in self._sessions:
            for row in self.db.rows(f"{SELECT_SESSIONS} WHERE name = ?", name):
                self._sessions[name] = Session(*row)
        return self._sessions.get(name)

    def entry(self, session: Session, ref: str) -> Entry | None:
        key = session.id, ref
        if key not in self._by_ref and ref not in self._prefetched.get(session.name, ()):
            found = self.load("WHERE session = ? AND ref = ?", *key)
            self._by_ref[key] = found[0] if found else None
        return self._by_ref.get(key)

    def put(self, session: Session, entry: Entry) -> None:
        """Add the entry, or merge it into the one that is there for the same thing."""
        known = self._by_id(session, entry) or self._by_text(session, entry)
        if known is None:
            known, entry.session = entry, session.id
        else:
            session.count(known, -1)
            known.absorb(entry)
        session.count(known)
        session.started = min(session.started, entry.at)
        session.latest = max(session.latest, entry.at)
        self._entries[known.id] = self._unsaved[known.id] = known
        if entry.facts:
            self._touches += touches_of(entry, known.id)
        if known.asked_by and known.facts.get("joined_by") != "call_id":
            self._early[known.asked_by].append(known.id)
        if known.ref is None:
            return
        self._by_ref[session.id, known.ref] = known
        if from_host(entry.sources):
            for stray in self._strays.pop(known.ref, ()):
                self.move(stray, session)
        elif known.facts.get("stray"):
            self._strays[known.ref].append(known.id)
        if known.kind == "step" and known.ref in self._early:
            self._gather(known, session)

    def move(self, entry_id: int, target: Session) -> None:
        """Put a stray step in the session that has turned out to be its own."""
        for entry in self.load("WHERE id = ?", entry_id):
            if entry.facts.pop("stray", False):
                target.sources = joined(target.sources, entry.sources)
                self.relocate(entry, target)

    def relocate(self, entry: Entry, target: Session) -> None:
        """A session that this leaves empty is removed."""
        self._save_entries()
        source = self.session_by_id(entry.session)
        source.count(entry, -1)
        self.db.execute("DELETE FROM entries WHERE id = ?", entry.id)
        del self._entries[entry.id]
        if entry.ref:
            self._by_ref[source.id, entry.ref] = None
        self.put(target, entry)
        left = self.db.value("SELECT 1 FROM entries WHERE session = ? LIMIT 1", source.id)
        if not left and source.announced is None and source is not target:
            self.db.execute("DELETE FROM sessions WHERE id = ?", source.id)
            del self._sessions[source.name]

    def take_inputs(self, refs: Sequence[str]) -> None:
        self._save_entries()
        sql = (
            "UPDATE entries SET pending = NULL WHERE pending IS NOT NULL AND ref IN (...)"
            " RETURNING id"
        )
        for (number,) in self.db.rows_in(sql, among=refs):
            if number in self._entries:
                self._entries[number].pending = None

    def asking_step(self, request: Entry, name: str) -> Entry | None:
        """In the named session, or else wherever a host showed that call."""
        if request.asked_by is None:
            return None
        steps = self.load("WHERE ref = ? AND kind = 'step' ORDER BY id", request.asked_by)
        steps.sort(key=lambda step: self.session_by_id(step.session).name != name)
        return next((step for step in steps if self._asked(step, request, name)), None)

    def _asked(self, step: Entry, request: Entry, name: str) -> bool:
        session, owner = self.session_by_id(step.session), request.facts.get("owner")
        if owner and session.owner not in (None, owner):
            return False
        return session.name == name or from_host(step.sources)

    def _gather(self, step: Entry, session: Session) -> None:
        for number in self._early.pop(step.ref or ""):
            for request in self.load("WHERE id = ?", number):
                if request.facts.get("joined_by") == "call_id":
                    continue
                if self._asked(step, request, self.session_by_id(request.session).name):
                    request.follow(step, "call_id")
                    self.relocate(request, session)
                else:
                    self._early[step.ref or ""].append(number)

    def host_of(self, call_id: str) -> Session | None:
        """The first session in which a hook or a transcript showed this call."""
        hosts = "(sources LIKE '%hook%' OR sources LIKE '%transcript%')"
        found = self.load(f"WHERE ref = ? AND {hosts} ORDER BY id LIMIT 1", call_id)
        return self.session_by_id(found[0].session) if found else None

    def session_by_id(self, number: int) -> Session:
        for session in self._sessions.values():
            if session.id == number:
                return session
        session = Session(*self.db.rows(f"{SELECT_SESSIONS} WHERE id = ?", number)[0])
        self._sessions[session.name] = session
        return session

    def sharing(self) -> set[int]:
        return {session.id for session in self._sessions.values() if session.shares}

    def save(self) -> None:
        self._save_entries()
        self.db.insert_new("touches", Touch._fields, self._touches)
        self._touches.clear()
        rows = [msgspec.structs.astuple(session) for session in self._sessions.values()]
        self.db.insert("sessions", SESSION_COLUMNS, rows, replace=True)

    def _prefetch(self, events: Sequence[Event]) -> None:
        """A few large queries in place of one for each event."""
        for event in events:
            if ref := cast(Moment, event.body).ref or event.call_id:
                self._prefetched[event.session or ""].add(ref)
                if from_host(event.source):
                    self.host_refs.add(ref)
        for name, refs in self._prefetched.items():
            if session := self.find_session(name):
                sql = f"{SELECT_ENTRIES} WHERE session = ? AND ref IN (...)"
                for entry in map(Entry.from_row, self.db.rows_in(sql, session.id, among=refs)):
                    self._entries[entry.id] = self._by_ref[session.id, entry.ref or ""] = entry
        sql = "SELECT ref, id FROM entries WHERE sources = 'otlp' AND ref IN (...) ORDER BY id"
        for ref, entry_id in self.db.rows_in(sql, among=self.host_refs):
            self._strays[ref].append(entry_id)
        calls = {event.call_id for event in events if not isinstance(event.body, Request)}
        sql = "SELECT asked_by, id FROM entries WHERE asked_by IN (...) ORDER BY id"
        for call_id, entry_id in self.db.rows_in(sql, among=calls - {None}):
            self._early[call_id].append(entry_id)

    def _by_id(self, session: Session, entry: Entry) -> Entry | None:
        known = None if entry.ref is None else self.entry(session, entry.ref)
        if known is not None and _reuses_id(known, entry):
            entry.facts["call_id"], entry.ref = entry.ref, f"{entry.ref}@{entry.id}"
            return None
        return known

    def _by_text(self, session: Session, entry: Entry) -> Entry | None:
        """The other report of something that at least one of the two gave no id."""
        same = "WHERE session = ? AND kind = ? AND text = ? AND coalesce(subagent, '') = ?"
        parameters = session.id, entry.kind, entry.text, entry.subagent or ""
        if entry.sources == "hook" and entry.ref is None and entry.status in ("ok", "failed"):
            # The end of a call or of a compaction: the latest that began is the one that ended.
            begun = "ref IS NULL AND status = 'unknown' AND coalesce(tool, '') = ?"
            latest = f"{same} AND {begun} ORDER BY rank DESC, id DESC LIMIT 1"
            if found := self.load(latest, *parameters, entry.tool or ""):
                return found[0]
        if entry.kind == "step" and "kcp" in session.sources and session.sources != entry.sources:
            # KCP's index keeps commands without their call ids or sub-agents.
            others = self.load("WHERE session = ? AND kind = ? AND text = ?", *parameters[:3])
            fitting = [
                other
                for other in others
                if (
                    "kcp" not in other.sources if entry.sources == "kcp" else other.sources == "kcp"
                )
            ]
            return min(fitting, key=lambda other: abs(other.at - entry.at), default=None)
        if entry.kind not in _PAIRED_BY_TEXT or session.sources == entry.sources:
            return None
        unpaired = [
            other
            for other in self.load(f"{same} ORDER BY id", *parameters)
            if (other.ref is None) != (entry.ref is None) and entry.sources not in other.sources
        ]
        return min(unpaired, key=lambda other: abs(other.at - entry.at), default=None)

    def load(self, condition: str, *parameters: object) -> list[Entry]:
        self._save_entries()
        rows = self.db.rows(f"{SELECT_ENTRIES} {condition}", *parameters)
        return [self._entries.setdefault(row[0], Entry.from_row(row)) for row in rows]

    def _save_entries(self) -> None:
        if not self._unsaved:
            return
        rows = [entry.row() for entry in self._unsaved.values()]
        self.db.insert("entries", ENTRY_COLUMNS, rows, replace=True)
        self._unsaved.clear()


def _reuses_id(known: Entry, entry: Entry) -> bool:
    """Some models number their calls afresh in each turn. Two spans of one call would overlap."""
    if "trace" not in known.facts or "trace" not in entry.facts or from_host(known.sources):
        return False
    first, second = sorted((known, entry), key=lambda each: each.at)
    apart = second.at > first.at + 1000 * first.facts.get("duration_ms", 0)
    differ = bool(known.text and entry.text and known.text != entry.text)
    return apart and (differ or known.facts["trace"] != entry.facts["trace"])
