"""The agent behind a request. It comes from the host or a token, never from a tool's arguments."""

import os
from dataclasses import dataclass
from typing import Any

from thoughtgraph.core.times import to_datetime
from thoughtgraph.errors import ForbiddenError
from thoughtgraph.ledger import Basis, Body, Database, Event
from thoughtgraph.text.redact import identifier


@dataclass(frozen=True)
class Caller:
    """The agent that made a request, and the session and tool call that it came from."""

    agent: str
    # The surface, such as "mcp" or "cstp".
    source: str
    session: str | None = None
    # How the session is known: "header", "meta", "environment", "hook" or "named".
    joined_by: str = "unattributed"
    call_id: str | None = None
    cwd: str | None = None
    has_token: bool = False
    # Set for an agent in a group conversation, which has a vault partition of its own.
    conversation: str | None = None

    def event_fields(self) -> dict[str, Any]:
        """The fields that a request's body takes from its caller."""
        owner = self.agent if self.has_token else None
        return {
            "cwd": self.cwd,
            "joined_by": self.joined_by,
            "owner": owner,
            "conversation": self.conversation,
        }

    def session_at(self, at: int) -> str:
        """A caller that names no session gets one for the day."""
        return self.session or f"{self.agent}-{to_datetime(at).date()}"

    def event(self, body: Body, at: int, key: str = "", basis: Basis = "observed") -> Event:
        key = key or os.urandom(12).hex()
        return Event(
            body, at, self.source, key, self.agent, self.session_at(at), self.call_id, basis
        )


def require_own_session(db: Database, agent: str | None, session: str) -> None:
    owner = db.value("SELECT owner FROM sessions WHERE name = ?", identifier(session))
    if owner is not None and owner != agent:
        message = f"the session {identifier(session)} belongs to another agent"
        raise ForbiddenError("access.foreign-session", message, "Use another session id.")
