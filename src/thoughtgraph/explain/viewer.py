"""Whose sessions and decisions someone may see."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Viewer:
    # None for every agent.
    agents: tuple[str, ...] | None = None

    def sees(self, agent: str | None) -> bool:
        return self.agents is None or agent in self.agents

    def condition(self, column: str) -> tuple[str, tuple[str, ...]]:
        """SQL, and its parameters."""
        if not self.agents:
            return ("1 = 1" if self.agents is None else "1 = 0"), ()
        return f"{column} IN ({','.join('?' * len(self.agents))})", self.agents


EVERYONE = Viewer()
