"""Whose sessions and decisions someone may see."""

from dataclasses import dataclass

from thoughtgraph.capture.entries import Session, from_host
from thoughtgraph.ledger import Database


@dataclass(frozen=True)
class Viewer:
    # None for every agent.
    agents: tuple[str, ...] | None = None
    # An agent also sees a host's session that it has worked in, which may bear the host's name.
    is_agent: bool = False

    def sees(self, agent: str | None) -> bool:
        return self.agents is None or agent in self.agents

    def sees_session(self, db: Database, session: Session) -> bool:
        if self.sees(session.agent):
            return True
        if not self.is_agent or session.owner is not None or not from_host(session.sources):
            return False
        own, agents = self.condition("v.agent")
        joined = (
            "SELECT 1 FROM entries e JOIN events v ON v.seq = e.id WHERE e.session = ? AND"
            " e.kind <> 'step'"
        )
        return bool(db.value(f"{joined} AND {own} LIMIT 1", session.id, *agents))

    def condition(self, column: str) -> tuple[str, tuple[str, ...]]:
        """SQL, and its parameters."""
        if not self.agents:
            return ("1 = 1" if self.agents is None else "1 = 0"), ()
        return f"{column} IN ({','.join('?' * len(self.agents))})", self.agents


EVERYONE = Viewer()
