"""Derives sessions and their entries from events: one entry for a thing, whoever reported it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar, cast

import msgspec

from thoughtgraph.ledger import Body, Database, Event, Projection
from thoughtgraph.timeline import forks
from thoughtgraph.timeline.access_index import Touch, touches_of
from thoughtgraph.timeline.rows import (
    ENTRY_COLUMNS,
    SELECT_ENTRIES,
    SELECT_SESSIONS,
    SESSION_COLUMNS,
    Entry,
    Session,
    from_host,
    joined,
)
from thoughtgraph.timeline.span_sessions import Ancestry

UNATTRIBUTED = "unattributed"

# Hooks report these without the id that a transcript gives them.
_PAIRED_BY_TEXT = ("prompt", "compaction", "given")


class TimelineEvent(Body, kw_only=True):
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
        timeline.put(self.session_in(timeline, event), self.entry(event))

    def session_in(self, timeline: "Timeline", event: Event) -> Session:
        session = timeline.session(event.session or UNATTRIBUTED, event)
        session.project = session.project or self.cwd
        return session

    def entry(self, event: Event) -> Entry:
        raise NotImplementedError

    def entry_for(self, event: Event, kind: str, text: str, **facts: object) -> Entry:
        rank = event.at * 1000 if self.rank is None else self.rank
        ref = event.call_id if kind == "step" else self.ref
        entry = Entry(event.seq, 0, kind, ref, rank, event.at, event.source, text, self.subagent)
        if facts:
            entry.facts = {name: fact for name, fact in facts.items() if fact is not None}
        if self.owner:
            entry.facts["owner"] = self.owner
        return entry


class AgentRequest(TimelineEvent, kw_only=True):
    """Something that an agent asked of us. It belongs under the step that asked, once known."""

    # How the event's session is known, failing that step.
    joined_by: str | None = None

    def record(self, event: Event, timeline: "Timeline") -> None:
        entry, name = self.entry(event), event.session or UNATTRIBUTED
        entry.asked_by = event.call_id
        entry.facts["joined_by"] = self.joined_by
        if step := timeline.asking_step(entry, name):
            entry.follow(step, "call_id")
            timeline.put(timeline.session_by_id(step.session), entry)
        else:
            timeline.put(self.session_in(timeline, event), entry)


def projection(*bodies: type[TimelineEvent]) -> Projection:
    return Projection(bodies, ("sessions", "entries", "spans", "touches"), _apply)


def _apply(db: Database, events: Sequence[Event]) -> None:
    timeline = Timeline(db, events)
    for event in events:
        cast(TimelineEvent, event.body).record(event, timeline)
    timeline.finish()


class Timeline:
    """The rows that one batch of events touches, held in memory until `save`.

    The result must not depend on where batches end. So nothing here reads what `finish` works
    out: an entry's `shared` and `origin`, and a session's `started` and counts.
    """

    def __init__(self, db: Database, events: Sequence[Event]) -> None:
        self.db = db
        self._sessions: dict[str, Session] = {}
        self._entries: dict[int, Entry] = {}
        self._unsaved: dict[int, Entry] = {}
        # By session and ref; None where the table is known to have no such entry.
        self._by_ref: dict[tuple[int, str], Entry | None] = {}
        self._touches: list[Touch] = []
        self._prefetched: dict[str, set[str]] = defaultdict(set)
        # Call ids that no stray step, and no request, is known to wait for. They save a query each.
        self._without_strays: set[str] = set()
        self._without_requests: set[str] = set()
        self._host_refs: set[str] = set()
        # Sessions that have lost an entry.
        self._left: set[int] = set()
        self.ancestry = Ancestry(db)
        self._prefetch(events)

    def session(self, name: str, event: Event) -> Session:
        """The routes refuse a name that is another agent's, but it can be taken after they look."""
        sender = cast(TimelineEvent, event.body).owner
        while (session := self.find_session(name)) and not session.admits(sender):
            name = f"{name}~{sender}"
        if session is None:
            session = Session(event.seq, name, started=event.at, latest=event.at, owner=sender)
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
            known.merge(entry)
        session.count(known)
        session.extend_time_range(entry.at)
        self._entries[known.id] = self._unsaved[known.id] = known
        if entry.kind != "step" or "files" in entry.facts:
            self._touches += touches_of(entry, known.id)
        if known.asked_by and known.facts.get("joined_by") != "call_id":
            self._without_requests.discard(known.asked_by)
        if known.ref is None:
            return
        self._by_ref[session.id, known.ref] = known
        if from_host(known.sources):
            self._host_refs.add(known.ref)
            if known.ref not in self._without_strays:
                self._take_strays(known, session)
        elif "stray" in known.facts:
            self._without_strays.discard(known.ref)
        if known.kind == "step" and known.ref not in self._without_requests:
            self._take_requests(known, session)

    def may_join(self, entry: Entry, step: Entry) -> bool:
        """One agent's entry follows no step that another sent, or that is in another's session."""
        owner = entry.facts.get("owner")
        owner = owner or (self.session_by_id(entry.session).owner if entry.session else None)
        theirs = step.facts.get("owner"), self.session_by_id(step.session).owner
        return owner is None or all(other in (None, owner) for other in theirs)

    def move(self, entry: Entry, target: Session) -> None:
        """Put a stray step in the session that has turned out to be its own."""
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
        left = self.db.value("SELECT 1 FROM entries WHERE session = ? LIMIT 1", source.id)
        if not left and source.announced is None and source is not target:
            self.db.execute("DELETE FROM sessions WHERE id = ?", source.id)
            del self._sessions[source.name]
            self._left.discard(source.id)
        else:
            self._left.add(source.id)
        self.put(target, entry)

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
        in_reach = from_host(step.sources) or self.session_by_id(step.session).name == name
        return in_reach and self.may_join(request, step)

    def _take_requests(self, step: Entry, session: Session) -> None:
        """Those that came before the step that asked."""
        for request in self.load("WHERE asked_by = ? ORDER BY id", step.ref):
            if request.facts.get("joined_by") == "call_id":
                continue
            if self._asked(step, request, self.session_by_id(request.session).name):
                request.follow(step, "call_id")
                self.relocate(request, session)

    def _take_strays(self, step: Entry, session: Session) -> None:
        """Telemetry's reports of the call, which named no session."""
        for stray in self.load("WHERE ref = ? AND sources = 'otlp' ORDER BY id", step.ref):
            # Moving one can merge the next into it.
            if stray.id in self._entries and self.may_join(stray, step):
                self.move(stray, session)

    def host_of(self, entry: Entry) -> Session | None:
        """The first session in which a hook or a transcript showed this call."""
        for step in self.load("WHERE ref = ? ORDER BY id", entry.ref) if entry.ref else ():
            if from_host(step.sources) and self.may_join(entry, step):
                return self.session_by_id(step.session)
        return None

    def session_by_id(self, number: int) -> Session:
        for session in self._sessions.values():
            if session.id == number:
                return session
        session = Session(*self.db.rows(f"{SELECT_SESSIONS} WHERE id = ?", number)[0])
        self._sessions[session.name] = session
        return session

    def finish(self) -> None:
        self.save()
        sharing = {session.id for session in self._sessions.values() if session.shares}
        forks.assign_origins(self.db, self._host_refs, sharing | self._left)

    def save(self) -> None:
        self._save_entries()
        self.db.insert_new("touches", Touch._fields, self._touches)
        self._touches.clear()
        rows = [msgspec.structs.astuple(session) for session in self._sessions.values()]
        self.db.insert("sessions", SESSION_COLUMNS, rows, replace=True)

    def _prefetch(self, events: Sequence[Event]) -> None:
        """A few large queries in place of one for each event."""
        for event in events:
            body = cast(TimelineEvent, event.body)
            if ref := body.ref or event.call_id:
                self._prefetched[event.session or ""].add(ref)
                if not isinstance(body, AgentRequest):
                    self._without_requests.add(ref)
                if from_host(event.source):
                    self._without_strays.add(ref)
        for name, refs in self._prefetched.items():
            if session := self.find_session(name):
                sql = f"{SELECT_ENTRIES} WHERE session = ? AND ref IN (...)"
                for entry in map(Entry.from_row, self.db.rows_in(sql, session.id, among=refs)):
                    self._entries[entry.id] = self._by_ref[session.id, entry.ref or ""] = entry
        for refs, sql in (
            (self._without_strays, "SELECT ref FROM entries WHERE sources = 'otlp' AND ref"),
            (self._without_requests, "SELECT asked_by FROM entries WHERE asked_by"),
        ):
            refs -= {ref for (ref,) in self.db.rows_in(f"{sql} IN (...)", among=refs)}

    def _by_id(self, session: Session, entry: Entry) -> Entry | None:
        known = None if entry.ref is None else self.entry(session, entry.ref)
        if known is not None and self._reuses_id(known, entry):
            entry.facts["call_id"], entry.ref = entry.ref, f"{entry.ref}@{entry.id}"
            return None
        return known

    def _reuses_id(self, known: Entry, entry: Entry) -> bool:
        """Some models number their calls afresh in each turn. Two spans of one call overlap."""
        if entry.sources != "otlp" or "otlp" not in known.sources or from_host(known.sources):
            return False
        first, second = sorted((known, entry), key=lambda each: each.at)
        if second.at <= first.at + 1000 * first.facts.get("duration_ms", 0):
            return False
        traces = [self.ancestry.trace_of_call(each.id) for each in (known, entry)]
        differ = bool(known.text and entry.text and known.text != entry.text)
        return all(traces) and (differ or traces[0] != traces[1])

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
