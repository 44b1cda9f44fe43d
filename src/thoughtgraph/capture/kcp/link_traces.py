"""Finds the agent's session for a kcp-harness trace, which carries a made-up session id.

A session fits if it is in the same project and called `kcp_trace` just before. The link is made
again whenever such a step arrives, so the order of arrival does not matter.
"""

from thoughtgraph.core.times import SECOND
from thoughtgraph.ledger import Event
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.projection import TimelineEvent
from thoughtgraph.timeline.rows import Entry, from_host
from thoughtgraph.timeline.timeline import Timeline

TOOL = "kcp_trace"
METHOD = "project_and_time"
# A call can wait this long for the user's permission. The slack is for clocks that disagree.
_BEFORE, _SLACK = 120 * SECOND, 5 * SECOND


def link_near(timeline: Timeline, at: int, sender: str | None) -> None:
    """`sender` is the agent whose token brought the step."""
    near = "WHERE kind = 'trace' AND kind <> 'step' AND at BETWEEN ? AND ? AND sources = 'harness'"
    for trace in timeline.load(near, at - _SLACK, at + _BEFORE):
        if sender is None or trace.facts.owner in (None, sender):
            link(timeline, trace.id)


def link(timeline: Timeline, entry_id: int) -> None:
    for trace in timeline.load("WHERE id = ?", entry_id):
        if isinstance(trace.facts, TraceFacts) and trace.facts.sent_from:
            _link(timeline, trace, *trace.facts.sent_from)


def _link(timeline: Timeline, trace: Entry, project: str, own_session: str) -> None:
    timeline.save()
    earliest, latest = trace.at - _BEFORE, trace.at + _SLACK
    fitting = timeline.load(
        """WHERE session IN (SELECT id FROM sessions WHERE rtrim(project, '/') = ? AND latest >= ?)
        AND at BETWEEN ? AND ? AND kind = 'step' AND tool LIKE ? ORDER BY id""",
        *(project.rstrip("/"), earliest, earliest, latest, f"%{TOOL}"),
    )
    steps = _without_copies([step for step in fitting if timeline.may_join(trace, step)])
    if len({step.session for step in steps}) == 1:
        step = min(steps, key=lambda step: (trace.text not in step.text, abs(trace.at - step.at)))
        trace.follow(step, METHOD)
        # Kept apart from a join by call id, which the step would otherwise claim.
        trace.asked_by, trace.facts.inferred_call = None, step.ref
        timeline.relocate(trace, timeline.session_by_id(step.session))
    elif trace.facts.joined_by:
        trace.facts.joined_by = trace.facts.inferred_call = None
        trace.rank, trace.subagent = trace.at * 1000, None
        owner = trace.facts.owner
        agent = owner or "kcp-harness"
        origin = Event(TimelineEvent(owner=owner), trace.at, "harness", "", agent, seq=trace.id)
        session = timeline.session(own_session, origin, owner)
        session.project = session.project or project
        timeline.relocate(trace, session)


def _without_copies(steps: list[Entry]) -> list[Entry]:
    """A fork's transcript repeats a call. It was made where a hook saw it, or else seen first."""
    kept, seen = [], set()
    for step in sorted(steps, key=lambda step: ("hook" not in step.sources, step.at)):
        if "hook" in step.sources or not from_host(step.sources) or step.ref not in seen:
            kept.append(step)
        if from_host(step.sources):
            seen.add(step.ref)
    return kept
