"""Derives sessions and their entries from events: one entry for a thing, whoever reported it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import ClassVar, cast

from thoughtgraph.ledger import Body, Database, Event, Projection
from thoughtgraph.timeline.facts import Facts
from thoughtgraph.timeline.forget import forget
from thoughtgraph.timeline.rows import (
    WAITING_CALL,
    Entry,
    Session,
    from_host,
)
from thoughtgraph.timeline.timeline import Timeline

UNATTRIBUTED = "unattributed"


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

    def record(self, event: Event, timeline: Timeline) -> None:
        timeline.put(self.session_in(timeline, event), self.entry(event))

    def session_in(self, timeline: Timeline, event: Event) -> Session:
        session = timeline.session(event.session or UNATTRIBUTED, event, self.owner)
        session.project = session.project or self.cwd
        return session

    def entry(self, event: Event) -> Entry:
        raise NotImplementedError

    def entry_for(self, event: Event, kind: str, text: str, facts: Facts | None = None) -> Entry:
        rank = event.at * 1000 if self.rank is None else self.rank
        ref = event.call_id if kind == "step" else self.ref
        entry = Entry(event.seq, 0, kind, ref, rank, event.at, event.source, text, self.subagent)
        entry.facts = facts or entry.facts
        entry.facts.owner = self.owner or None
        return entry


class AgentRequest(TimelineEvent, kw_only=True):
    """A request that an agent made to thoughtgraph, such as for documents.

    It is placed under the step that made the request, once that step is known.
    """

    IDS: ClassVar[tuple[str, ...]] = (*TimelineEvent.IDS, "conversation")

    # How the event's session was found, for as long as that step is not known.
    joined_by: str | None = None
    # The group conversation that the agent was kept to.
    conversation: str | None = None

    def record(self, event: Event, timeline: Timeline) -> None:
        entry, name = self.entry(event), event.session or UNATTRIBUTED
        entry.asked_by = event.call_id
        entry.facts.joined_by = self.joined_by
        if entry.pending is not None and self.conversation is not None:
            entry.pending = input_holder(event.agent or "", self.conversation)
        if step := timeline.asking_step(entry, name):
            is_guess = self.joined_by == WAITING_CALL
            entry.follow(step, WAITING_CALL if is_guess else "call_id")
            entry.facts.inferred_call = step.ref if is_guess else None
            timeline.put(timeline.session_by_id(step.session), entry)
        else:
            timeline.put(self.session_in(timeline, event), entry)


def input_holder(agent: str, conversation: str | None) -> str:
    """Names whose next decision uses a request: the agent, or the agent in one conversation."""
    return agent if conversation is None else f"{agent} in {conversation}"


def projection(*bodies: type[TimelineEvent]) -> Projection:
    tables = ("sessions", "entries", "spans", "touches", "session_ties")
    kinds = {body.KIND: body for body in bodies}
    return Projection("timeline", bodies, tables, _apply, partial(forget, kinds, _apply))


def _apply(db: Database, events: Sequence[Event]) -> None:
    timeline = _timeline_for(db, events)
    for event in events:
        cast(TimelineEvent, event.body).record(event, timeline)
        timeline.end_event(event)
    timeline.finish()


def _timeline_for(db: Database, events: Sequence[Event]) -> Timeline:
    by_session: dict[str, set[str]] = defaultdict(set)
    from_hosts, reported = set(), set()
    for event in events:
        body = cast(TimelineEvent, event.body)
        if ref := body.ref or event.call_id:
            by_session[event.session or ""].add(ref)
            if not isinstance(body, AgentRequest):
                reported.add(ref)
            if from_host(event.source):
                from_hosts.add(ref)
    timeline = Timeline(db, from_hosts, reported)
    timeline.prefetch(by_session)
    return timeline
