"""Records an agent of your own. See docs/guides/own-agent.md."""

from thoughtgraph.client.session import Session, current_session, step

__all__ = ["Session", "current_session", "step"]
