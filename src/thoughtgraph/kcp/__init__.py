"""KCP's own planner as a profile of our engine, with its wording and its JSON."""

from thoughtgraph.kcp.profile import KCP
from thoughtgraph.kcp.shapes import plan, trace

__all__ = ["KCP", "plan", "trace"]
