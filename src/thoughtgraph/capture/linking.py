"""Finds the agent's session for a kcp-harness trace, which carries a made-up session id.

A session fits if it is in the same project and called `kcp_trace` just before. The link is made
again whenever such a step arrives, so the order of arrival does not matter.
"""

from thoughtgraph.capture.entries import Entry
from thoughtgraph.capture.timeline import Moment, Timeline
from thoughtgraph.ledger import Event
from thoughtgraph.times import SECOND

TOOL = "kcp_trace"
METHOD = "project_and_time"
# A call can wait this long for the user's permission. The slack is for clocks that disagree.
_BEFORE, _SLACK = 120 * SECOND, 5 * SECOND


def link_near(timeline: Timeline, at: int) -> None:
    near = "WHERE kind = 'trace' AND kind <> 'step' AND at BETWEEN ? AND ? AND sources = 'harness'"
    for trace in timeline.load(near, at - _SLACK, at + _BEFORE):
        link(timeline, trace.id)


def link(timeline: Timeline, entry_id: int) -> None:
    for trace in timeline.load("WHERE id = ?", entry_id):
        if "sent_from" in trace.facts:
            _link(timeline, trace, *trace.facts["sent_from"])


def _link(timeline: Timeline, trace: Entry, project: str, own_session: str) -> None:
    timeline.save()
    earliest, latest = trace.at - _BEFORE, trace.at + _SLACK
    steps = timeline.load(
        """WHERE session IN (
            SELECT id FROM sessions WHERE rtrim(project, '/') = ? AND latest >= ? AND started <= ?
        ) AND at BETWEEN ? AND ? AND kind = 'step' AND tool LIKE ? AND origin IS NULL""",
        *(project.rstrip("/"), earliest, latest, earliest, latest, f"%{TOOL}"),
    )
    if len({step.session for step in steps}) == 1:
        step = min(steps, key=lambda step: (trace.text not in step.text, abs(trace.at - step.at)))
        trace.follow(step, METHOD)
        # Kept apart from a join by call id, which the step would otherwise claim.
        trace.asked_by, trace.facts["inferred_call"] = None, step.ref
        timeline.relocate(trace, timeline.session_by_id(step.session))
    elif trace.facts.pop("joined_by", None):
        del trace.facts["inferred_call"]
        trace.rank, trace.subagent = trace.at * 1000, None
        origin = Event(Moment(), trace.at, "harness", "", "kcp-harness", seq=trace.id)
        session = timeline.session(own_session, origin)
        session.project = session.project or project
        timeline.relocate(trace, session)
