"""Whose sessions and decisions someone may see."""

from dataclasses import dataclass

from thoughtgraph.access import Caller
from thoughtgraph.decisions import visibility
from thoughtgraph.errors import ForbiddenError
from thoughtgraph.ledger import Database, placeholders
from thoughtgraph.timeline.access_index import VAULT
from thoughtgraph.timeline.rows import Session, from_host

# A lookup's own text quotes the decision that it found, which may be another agent's.
LOOKUP = visibility.LOOKUP
# These entries are one agent's own, also in a session that it shares with others.
_PERSONAL = (
    "e.kind IN ('input', 'read', 'write', 'decision') OR e.sources = 'client'"
    f""" OR coalesce(e.facts, '') LIKE '%"manifest":"{VAULT}%'"""
)
# Any token can add to a session that has no owner, so that alone must not let it read the session.
# Its request must come of a tool call that the host recorded there, without a token.
_WAS_THERE = (
    """coalesce(e.facts, '') NOT LIKE '%"owner":%' OR EXISTS (SELECT 1 FROM entries s"""
    " WHERE s.session = e.session AND s.ref = e.asked_by AND s.kind = 'step'"
    """ AND coalesce(s.facts, '') NOT LIKE '%"owner":%')"""
)


@dataclass(frozen=True)
class Viewer:
    """The agents whose work a reader may see."""

    # None for every agent.
    agents: tuple[str, ...] | None = None
    # An agent also sees a host's session that it has worked in, which may bear the host's name.
    is_agent: bool = False

    @classmethod
    def of(cls, caller: Caller) -> "Viewer":
        """The command line's user owns the data. A group conversation looks into no session."""
        if caller.source == "cli":
            return cls()
        return cls((caller.agent,), is_agent=True) if caller.conversation is None else cls(())

    @property
    def is_limited(self) -> bool:
        return self.agents is not None

    def sees(self, agent: str | None) -> bool:
        return self.agents is None or agent in self.agents

    def require(self, agent: str) -> None:
        if not self.sees(agent):
            raise ForbiddenError("access.role", "your role does not cover that agent")

    def sees_session(self, db: Database, session: Session) -> bool:
        if self.sees(session.agent):
            return True
        if not self.is_agent or session.owner is not None or not from_host(session.sources):
            return False
        own, agents = self.condition("v.agent")
        joined = (
            "SELECT 1 FROM entries e JOIN events v ON v.seq = e.id"
            f" WHERE e.session = ? AND e.kind <> 'step' AND {own} AND ({_WAS_THERE}) LIMIT 1"
        )
        return bool(db.value(joined, session.id, *agents))

    def condition(self, column: str) -> tuple[str, tuple[str, ...]]:
        """SQL that holds where `column` names an agent who may be seen, and its parameters."""
        if self.agents is None:
            return "1 = 1", ()
        if not self.agents:
            return "1 = 0", ()
        return f"{column} IN {placeholders(len(self.agents))}", self.agents

    def entry_condition(self) -> tuple[str, tuple[str, ...]]:
        """SQL for which entries `e` the viewer may see, within a session that they may see."""
        if not self.is_limited:
            return "1 = 1", ()
        own, agents = self.condition("(SELECT agent FROM events WHERE seq = e.id)")
        return f"(NOT ({_PERSONAL}) OR {own})", agents


EVERYONE = Viewer()
