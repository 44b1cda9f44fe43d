"""What an agent sends with its token is its own, and stays out of other agents' sessions."""

from collections.abc import Sequence

from thoughtgraph.access.caller import require_own_session
from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.conversation.events import SessionEvent
from thoughtgraph.ledger import Database, Event
from thoughtgraph.timeline.projection import UNATTRIBUTED, TimelineEvent


def claim(events: Sequence[Event], agent: str) -> None:
    for event in events:
        event.agent = agent
        if isinstance(event.body, TimelineEvent | SessionEvent):
            event.body.owner = agent
            # The first agent to send it would otherwise own the session that all share.
            if event.session == UNATTRIBUTED or not (event.session or isinstance(event.body, Span)):
                event.session = f"{agent}-{UNATTRIBUTED}"
        if isinstance(span := event.body, Span):
            span.agent_name = None  # It would rename the session's agent.
            if span.resource_session == UNATTRIBUTED:
                span.resource_session = f"{agent}-{UNATTRIBUTED}"
            event.hashed_key = span.key


def require_own_sessions(db: Database, events: Sequence[Event], agent: str) -> None:
    """Refuses events that name another agent's session.

    Events that reach a session through a join are checked by the timeline.
    """
    names = {
        event.session or (event.body.resource_session if isinstance(event.body, Span) else None)
        for event in events
    }
    for name in filter(None, names):
        require_own_session(db, agent, name)
