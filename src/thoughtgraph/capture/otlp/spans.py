"""Defines the stored form of a span, and finds the session that a span belongs to.

A span's session is its own, else its nearest ancestor's, else its resource's, else its trace id.
Children are exported before their parents, so a step may be moved once its session is known.
"""

from collections.abc import Sequence
from typing import Annotated, cast

import msgspec

from thoughtgraph.capture.events import Status, Step
from thoughtgraph.ledger import Database, Erase, Event
from thoughtgraph.timeline.facts import RetrievalFacts, SpanFacts
from thoughtgraph.timeline.projection import TimelineEvent
from thoughtgraph.timeline.rows import Entry, Session
from thoughtgraph.timeline.span_sessions import StoredSpan, span_key, spans_of_trace, trace_of
from thoughtgraph.timeline.timeline import Timeline

_MOST_PARALLEL_CALLS = 64


class Document(msgspec.Struct, omit_defaults=True):
    """One document that a search returned."""

    id: str | None = None
    score: float | None = None


class Retrieval(msgspec.Struct, omit_defaults=True):
    """What a search returned. Unlike a trace, it says nothing of what was left out, or why."""

    query: str = ""
    source: str | None = None
    documents: list[Document] = []


class Span(TimelineEvent, kw_only=True):
    """One OpenTelemetry span, with only what the timeline needs of it."""

    KIND = "span"
    ERASE = Erase.AND_BLOCK
    IDS = (*TimelineEvent.IDS, "id", "parent", "resource_session", "status")

    # The trace's id and then its own.
    id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{48}\Z")]
    parent: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")] | None = None
    name: str = ""
    duration_ms: float = msgspec.field(default=0, name="ms")
    status: Status = "ok"
    resource_session: str | None = None
    agent_name: str | None = None
    model: str | None = None
    dropped_attributes: int = 0
    # A span is a step, a retrieval, or only a link between its parent and its children.
    step: Step | None = None
    retrieval: Retrieval | None = None
    # True if this span is only one part of a call.
    part: bool = False
    # True if the call is known only from the model's reply that asked for it.
    requested: bool = False

    @property
    def key(self) -> bytes:
        return span_key(self.owner, self.id[:32], self.id[32:])

    @property
    def last_resort(self) -> str:
        """The session to use if no span names one. Each agent in a trace gets its own."""
        trace = self.id[:32]
        return self.resource_session or (f"{self.owner}-{trace}" if self.owner else trace)

    @classmethod
    def implied_sessions(cls, db: Database, events: Sequence[Event]) -> list[set[str]]:
        """A late span of an erased session is known by the erased spans of its trace."""
        traces: dict[bytes, tuple[set[str], set[bytes]]] = {}
        found = []
        for span in (cast(Span, event.body) for event in events):
            if trace_of(span.key) not in traces:
                traces[trace_of(span.key)] = _erased_part(spans_of_trace(db, span.key))
            sessions, kept = traces[trace_of(span.key)]
            parent = span_key(span.owner, span.id[:32], span.parent) if span.parent else None
            found.append(set() if parent in kept else sessions or {span.last_resort})
        return found

    def record(self, event: Event, timeline: Timeline) -> None:
        shown = self.step is not None or self.retrieval is not None
        name = event.session or self._inherited(event, timeline, shown)
        session = None
        if name:
            session = timeline.session(name, event, self.owner)
            session.note_start(event.at)
            if timeline.span_sessions.is_awaited(self.owner, self.id[:32]):
                self._adopt_descendants(timeline, name, session)
        if shown:
            session = self._put(event, timeline, session)
        session = session or timeline.find_session(self.last_resort)
        if session is not None and session.admits(self.owner):
            session.model = session.model or self.model
            if self.agent_name and not self.parent and session.sources == "otlp":
                session.agent = self.agent_name

    def entry(self, event: Event) -> Entry:
        if self.step is not None:
            entry = self.step.entry(event)
            if self.owner:
                entry.facts.owner = self.owner
        else:
            found = self.retrieval or Retrieval()
            documents = msgspec.to_builtins(found.documents)
            retrieved = RetrievalFacts(source=found.source, documents=documents)
            entry = self.entry_for(event, "retrieval", found.query, retrieved)
        entry.status = self.status
        facts = entry.facts_as(SpanFacts)
        facts.duration_ms = None if self.requested else float(self.duration_ms)
        facts.dropped_attributes = self.dropped_attributes or None
        return entry

    def _inherited(self, event: Event, timeline: Timeline, shown: bool) -> str | None:
        parent = span_key(self.owner, self.id[:32], self.parent) if self.parent else None
        name = timeline.span_sessions.session_of(parent, event.seq) if parent else None
        timeline.span_sessions.note(self.key, parent, name, event.seq if shown else None)
        return name

    def _adopt_descendants(self, timeline: Timeline, name: str, session: Session) -> None:
        for number in timeline.span_sessions.adopt(self.key, name):
            for entry in timeline.load("WHERE id = ?", number):
                timeline.move(entry, session)

    def _put(self, event: Event, timeline: Timeline, session: Session | None) -> Session:
        entry = self.entry(event)
        if session is None:
            host = timeline.host_of(entry)
            if host is None:
                entry.facts.stray = True
            session = timeline.session(host.name if host else self.last_resort, event, self.owner)
        if self.requested:
            _separate_from_earlier_call(timeline, session, entry)
        elif self.step is not None and entry.ref is None and not self.part:
            entry.ref = _id_of_request(timeline, session, entry)
        timeline.put(session, entry)
        return session


def _separate_from_earlier_call(timeline: Timeline, session: Session, request: Entry) -> None:
    """Some models number their calls afresh in each reply."""
    known = timeline.entry(session, request.ref or "")
    earlier = known and known.sources == "otlp" and known.at < request.at
    if earlier and known and (known.tool, known.text) != (request.tool, request.text):
        request.facts.call_id, request.ref = request.ref, f"{request.ref}@{request.id}"


def _id_of_request(timeline: Timeline, session: Session, call: Entry) -> str | None:
    """The call id for a tool's span that has none, from the model's request for that tool."""
    waiting = timeline.load(
        "WHERE id IN (SELECT id FROM entries WHERE session = ? AND rank <= ?"
        f" ORDER BY rank DESC LIMIT {_MOST_PARALLEL_CALLS})"
        " AND tool = ? AND status = 'unknown' AND sources = 'otlp' ORDER BY rank DESC, id",
        *(session.id, call.rank, call.tool or ""),
    )
    waiting.sort(key=lambda request: request.text != call.text)
    return waiting[0].ref if waiting else None


def _erased_part(trace: list[StoredSpan]) -> tuple[set[str], set[bytes]]:
    """The sessions that the trace's erased spans named, and the keys of the spans that are kept."""
    sessions = {span.session for span in trace if span.erased and span.session}
    return sessions, {span.key for span in trace if not span.erased}
