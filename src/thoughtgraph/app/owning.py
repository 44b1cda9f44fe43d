"""What an agent sends with its token is its own, and stays out of other agents' sessions."""

from collections.abc import Sequence

from thoughtgraph.access.caller import require_own_session
from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.capture.timeline import UNATTRIBUTED, Moment
from thoughtgraph.ledger import Database, Event


def claim(events: Sequence[Event], agent: str) -> None:
    for event in events:
        event.agent = agent
        if isinstance(event.body, Span):
            event.body.agent_name = None  # It would rename the session's agent.
        if isinstance(event.body, Moment):
            event.body.owner = agent
            # The first agent to send it would otherwise own the session that all share.
            if event.session == UNATTRIBUTED or not (event.session or isinstance(event.body, Span)):
                event.session = f"{agent}-{UNATTRIBUTED}"


def require_own_sessions(db: Database, events: Sequence[Event], agent: str) -> None:
    """Also of the sessions that a span which names none could reach."""
    names, parents, calls = set(), set(), set()
    for event in events:
        if event.session:
            names.add(event.session)
        elif isinstance(span := event.body, Span):
            names.add(span.resource_session or span.trace)
            parents.add(bytes.fromhex(span.trace + (span.parent or "")))
            calls.add(event.call_id)
    by_parent = "SELECT session FROM spans WHERE session IS NOT NULL AND span IN (...)"
    by_call = (
        "SELECT s.name FROM entries e JOIN sessions s ON s.id = e.session"
        " WHERE (e.sources LIKE '%hook%' OR e.sources LIKE '%transcript%') AND e.ref IN (...)"
    )
    reached = db.rows_in(by_parent, among=parents) + db.rows_in(by_call, among=calls - {None})
    for name in names.union(name for (name,) in reached):
        require_own_session(db, agent, name)
