"""Puts entries into sessions, and moves an entry when a later event shows where it belongs."""

from collections.abc import Sequence

from thoughtgraph.ledger import Database, Event
from thoughtgraph.timeline import forks
from thoughtgraph.timeline.access_index import touches_of
from thoughtgraph.timeline.duplicates import find_duplicate
from thoughtgraph.timeline.row_cache import RowCache
from thoughtgraph.timeline.rows import WAITING_CALL, Entry, Session, from_host, joined
from thoughtgraph.timeline.span_sessions import SpanSessions

_FROM_HOST = "(sources LIKE '%transcript%' OR sources LIKE '%hook%')"


class Timeline(RowCache):
    """The timeline while one batch of events is applied to it.

    The result must not depend on where batches end. So nothing here reads what `finish` works
    out: an entry's `shared` and `origin`, and a session's `started` and counts.
    """

    def __init__(self, db: Database, host_refs: set[str], reported_refs: set[str]) -> None:
        """The refs are those in the batch: from hooks and transcripts, and from any report."""
        super().__init__(db)
        self.span_sessions = SpanSessions(db)
        # Call ids that no stray step, and no request, waits for. Each saves a query.
        strays = "SELECT ref FROM entries WHERE sources = 'otlp' AND ref IN (...)"
        self._without_strays = host_refs - {ref for (ref,) in db.rows_in(strays, among=host_refs)}
        requests = "SELECT asked_by FROM entries WHERE asked_by IN (...)"
        asked = {ref for (ref,) in db.rows_in(requests, among=reported_refs)}
        self._without_requests = reported_refs - asked
        self._host_refs: set[str] = set()
        # Sessions that have lost an entry.
        self._left: set[int] = set()

    def session(self, name: str, event: Event, sender: str | None) -> Session:
        """Get or create the session. `sender` is the agent whose token brought the event.

        If another agent claimed this name after the HTTP check, use `name~agent`.
        """
        while (session := self.find_session(name)) and not session.admits(sender):
            name = f"{name}~{sender}"
        if session is None:
            session = Session(event.seq, name, started=event.at, latest=event.at, owner=sender)
            self._sessions[name] = session
        session.agent = session.agent or event.agent
        if event.source not in session.sources:
            session.sources = joined(session.sources, event.source)
        return session

    def put(self, session: Session, entry: Entry) -> None:
        """Add the entry, or merge it into the one that is there for the same thing."""
        known = find_duplicate(self, self.span_sessions, session, entry)
        if known is None:
            known, entry.session = entry, session.id
        else:
            session.count(known, -1)
            known.merge(entry)
            if known.kind == "step" and entry.ref and entry.ref != known.ref:
                self._note_second_id(known, entry)
        session.count(known)
        session.extend_time_range(entry.at)
        self._entries[known.id] = self._unsaved[known.id] = known
        if entry.kind != "step" or entry.files:
            self._touches += touches_of(entry, known.id)
        if known.asked_by and known.facts.joined_by != "call_id":
            self._without_requests.discard(known.asked_by)
        if known.ref is None:
            return
        self._by_ref[session.id, known.ref] = known
        if from_host(known.sources):
            self._host_refs.add(known.ref)
            if known.ref not in self._without_strays:
                self._take_strays(known, session)
        elif known.facts.stray:
            self._without_strays.discard(known.ref)
        if known.kind == "step" and known.ref not in self._without_requests:
            self._take_requests(known, session)

    def _note_second_id(self, step: Entry, report: Entry) -> None:
        """A step goes by its transcript's id, which its edits and links name it by."""
        if report.sources == "hook":
            step.facts.hook_id = report.ref
        elif report.sources == "transcript" and step.ref:
            for request in self.load("WHERE asked_by = ? AND session = ?", step.ref, step.session):
                request.asked_by, self._unsaved[request.id] = report.ref, request
            self._by_ref[step.session, step.ref] = None
            step.facts.hook_id, step.ref = step.ref, report.ref

    def note_retraction(self, entry: Entry) -> None:
        """The entry is no longer a step or a prompt: it touched no file, and no fork shares it."""
        entry.shared, entry.origin = 0, None
        self.note_change(entry)
        self.save()
        self.db.execute("DELETE FROM touches WHERE entry = ?", entry.id)
        self._host_refs.add(entry.ref or "")
        self._left.add(entry.session)

    def may_join(self, entry: Entry, step: Entry) -> bool:
        """Whether the entry may follow the step. Another agent's step or session is barred."""
        owner = entry.facts.owner
        owner = owner or (self.session_by_id(entry.session).owner if entry.session else None)
        theirs = step.facts.owner, self.session_by_id(step.session).owner
        return owner is None or all(other in (None, owner) for other in theirs)

    def move(self, entry: Entry, target: Session) -> None:
        """Put a stray step in the session that has turned out to be its own."""
        if entry.facts.stray:
            entry.facts.stray = False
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
        for ref in refs:
            for entry in self.load("WHERE ref = ?", ref):
                entry.pending, self._unsaved[entry.id] = None, entry

    def asking_step(self, request: Entry, name: str) -> Entry | None:
        """The step that made the request: in the named session, or wherever a host showed it."""
        if request.asked_by is None:
            return None
        named = self.find_session(name)
        steps = self.load(
            f"WHERE ref = ? AND kind = 'step' AND ({_FROM_HOST} OR session = ?) ORDER BY id",
            *(request.asked_by, named.id if named else 0),
        )
        steps.sort(key=lambda step: self.session_by_id(step.session).name != name)
        return next((step for step in steps if self._asked(step, request, name)), None)

    def _asked(self, step: Entry, request: Entry, name: str) -> bool:
        in_reach = from_host(step.sources) or self.session_by_id(step.session).name == name
        return in_reach and self.may_join(request, step)

    def _take_requests(self, step: Entry, session: Session) -> None:
        """Moves under the step the requests that it made, and that were stored before it."""
        for request in self.load("WHERE asked_by = ? ORDER BY id", step.ref):
            if request.facts.joined_by in ("call_id", WAITING_CALL):
                continue
            if self._asked(step, request, self.session_by_id(request.session).name):
                request.follow(step, "call_id")
                self.relocate(request, session)

    def _take_strays(self, step: Entry, session: Session) -> None:
        """Moves into the session the spans of this call that named no session."""
        for stray in self.load("WHERE ref = ? AND sources = 'otlp' ORDER BY id", step.ref):
            # Moving one can merge the next into it.
            if stray.id in self._entries and self.may_join(stray, step):
                self.move(stray, session)

    def host_of(self, entry: Entry) -> Session | None:
        """The first session in which a hook or a transcript showed this call."""
        shown = f"WHERE ref = ? AND {_FROM_HOST} ORDER BY id"
        for step in self.load(shown, entry.ref) if entry.ref else ():
            if self.may_join(entry, step):
                return self.session_by_id(step.session)
        return None

    def finish(self) -> None:
        self.save()
        sharing = {session.id for session in self._sessions.values() if session.shares}
        forks.assign_origins(self.db, self._host_refs, sharing | self._left)
