"""The part of the history that `audit`, `lessons` or `insights` looks at."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.timeline import WROTE_A_FILE
from thoughtgraph.timeline.facts import StepFacts
from thoughtgraph.timeline.rows import SELECT_SESSIONS, Entry, Session

_NEVER = 2**62


@dataclass(frozen=True)
class Scope:
    """Some sessions and a period. The default is the whole history."""

    # The names of the sessions in scope, or None for every session.
    sessions: frozenset[str] | None = None
    since: int | None = None
    until: int | None = None
    # For a range of commits: when each session's work on it began, and when other work did.
    periods: Mapping[str, tuple[int, int]] | None = None
    # The name of the repository that it is narrowed to.
    repository: str | None = None
    # True if the asker named no repository, and only stands in a clone of this one.
    is_implied: bool = False

    def includes(self, session: str, at: int) -> bool:
        return self._overlaps(session, at, at)

    def sessions_of(self, context: QueryContext) -> list[Session]:
        """The sessions in this scope that the viewer may see, the latest first."""
        every = context.db.rows(f"{SELECT_SESSIONS} ORDER BY latest DESC, id")
        return [
            session
            for session in (Session(*row) for row in every)
            if self._overlaps(session.name, session.started, _NEVER)
            and (self.since is None or session.latest >= self.since)
            and context.viewer.sees_session(context.db, session)
        ]

    def _overlaps(self, session: str, first: int, last: int) -> bool:
        if self.sessions is not None and session not in self.sessions:
            return False
        start, end = (
            (-_NEVER, _NEVER) if self.periods is None else self.periods.get(session, (0, 0))
        )
        start = start if self.since is None else max(start, self.since)
        end = end if self.until is None else min(end, self.until)
        return start < end and last >= start and first < end


WHOLE_HISTORY = Scope()


def short_name(session: str) -> str:
    """The start of a UUID, which commands take for the whole. Any other name stays whole."""
    return session[:8] if len(session) == 36 and session.count("-") == 4 else session


def periods_of_commits(context: QueryContext, revisions: str) -> dict[str, tuple[int, int]]:
    """When each session worked on a commit or on `A..B`, by writing a line or committing.

    A period runs from the first such turn up to the next turn that edits something else. So it
    takes in the turns that only test, commit or push.
    """
    from thoughtgraph.explain.blame import added_by

    change = added_by(context, revisions)
    writers = context.by_ids(list({line.entry for line in change.lines if line.entry}))
    hashes = {commit.hash[:length] for commit in change.commits for length in range(7, 41)}
    committing = """e.kind = 'step' AND e.origin IS NULL AND e.facts LIKE '%"made_commits":["%'"""
    steps: dict[int, list[Entry]] = defaultdict(list)
    for step in writers.values():
        steps[step.session].append(step)
    for step in context.entries(committing):
        if hashes.intersection(step.facts_as(StepFacts).made_commits or ()):
            steps[step.session].append(step)
    conversations = [Conversation.of(context.db, number, context.viewer) for number in steps]
    return {each.session.name: _period(each, steps[each.session.id]) for each in conversations}


def _period(conversation: Conversation, steps: list[Entry]) -> tuple[int, int]:
    turns = [conversation.turn_of(step) or 0 for step in steps]
    edited = (conversation.turn_of(step) or 0 for step in conversation.entries(WROTE_A_FILE))
    other_work = next((turn for turn in edited if turn > max(turns)), None)
    starts = [-_NEVER, *(prompt.at for prompt in conversation.prompts)]
    return starts[min(turns)], _NEVER if other_work is None else starts[other_work]
