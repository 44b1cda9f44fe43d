"""A span as it is stored, and how it finds its session.

A span's session is its own, else its nearest ancestor's, else its resource's, else its trace id.
Children are exported before their parents, so a step may start as a stray and be moved later.
"""

from typing import Literal

import msgspec

from thoughtgraph.capture.entries import Entry, Session
from thoughtgraph.capture.moments import Step
from thoughtgraph.capture.timeline import Moment, Timeline
from thoughtgraph.ledger import Event


class Document(msgspec.Struct, omit_defaults=True):
    id: str | None = None
    score: float | None = None


class Retrieval(msgspec.Struct, omit_defaults=True):
    """What a search returned. Unlike a trace, it says nothing of what was left out, or why."""

    query: str = ""
    source: str | None = None
    documents: list[Document] = []


class Span(Moment, kw_only=True):
    KIND = "span"
    IDS = (*Moment.IDS, "trace", "span", "parent", "resource_session", "status")

    trace: str
    span: str
    parent: str | None = None
    name: str = ""
    duration_ms: float = 0
    status: Literal["ok", "failed", "unknown"] = "ok"
    resource_session: str | None = None
    agent_name: str | None = None
    model: str | None = None
    dropped_attributes: int = 0
    # A span is a step, a retrieval, or only a link between its parent and its children.
    step: Step | None = None
    retrieval: Retrieval | None = None
    # For spans that are parts of one call, and do not each stand for a call.
    part: bool = False

    def record(self, event: Event, timeline: Timeline) -> None:
        db = timeline.db
        own = bytes.fromhex(self.trace + self.span)
        parent = bytes.fromhex(self.trace + self.parent) if self.parent else None
        name = event.session or db.value("SELECT session FROM spans WHERE span = ?", parent)
        session = timeline.session(name, event) if name else None
        shown = self.step is not None or self.retrieval is not None
        db.execute(
            "INSERT INTO spans (span, parent, session, entry) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (span) DO NOTHING",
            *(own, None if name else parent, name, event.seq if shown and not name else None),
        )
        if session is not None:
            session.announce(event.at)
            _adopt_descendants(timeline, own, session)
        if shown:
            session = self._put(event, timeline, session)
        if session := session or timeline.find_session(self.resource_session or self.trace):
            session.model = session.model or self.model
            if self.agent_name and not self.parent and session.sources == "otlp":
                session.agent = self.agent_name

    def entry(self, event: Event) -> Entry:
        if self.step is not None:
            entry = self.step.entry(event)
            entry.status = self.status
            if not self.part:
                entry.facts["trace"] = self.trace
        else:
            found = self.retrieval or Retrieval()
            documents = msgspec.to_builtins(found.documents)
            entry = self.entry_for(
                event, "retrieval", found.query, source=found.source, documents=documents
            )
            entry.status = self.status
        entry.facts["duration_ms"] = self.duration_ms
        if self.dropped_attributes:
            entry.facts["dropped_attributes"] = self.dropped_attributes
        return entry

    def _put(self, event: Event, timeline: Timeline, session: Session | None) -> Session:
        entry = self.entry(event)
        if session is None and event.call_id:
            session = timeline.host_of(event.call_id)
        if session is None:
            entry.facts["stray"] = True
        session = timeline.session(
            session.name if session else self.resource_session or self.trace, event
        )
        timeline.put(session, entry)
        return session


def _adopt_descendants(timeline: Timeline, span: bytes, session: Session) -> None:
    parents = [span]
    while parents:
        children = timeline.db.rows(
            "UPDATE spans SET session = ? WHERE session IS NULL AND parent = ?"
            " RETURNING span, entry",
            *(session.name, parents.pop()),
        )
        for child, entry in sorted(children, key=lambda row: row[1] or 0):
            parents.append(child)
            if entry is not None:
                timeline.move(entry, session)
