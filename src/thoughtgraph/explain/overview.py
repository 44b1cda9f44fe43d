"""The figures on the terminal UI's first screen."""

from dataclasses import dataclass

from thoughtgraph.explain.sessions import SessionSummary, list_sessions
from thoughtgraph.ledger import Database


@dataclass(frozen=True)
class Overview:
    sessions: int
    projects: int
    steps: int
    failed: int
    traces: int
    recent: list[SessionSummary]


def overview(db: Database) -> Overview:
    ((sessions, projects, steps, failed, traces),) = db.rows(
        "SELECT count(*), count(DISTINCT project), coalesce(sum(steps), 0),"
        " coalesce(sum(failed), 0), coalesce(sum(traces), 0) FROM sessions"
    )
    return Overview(sessions, projects, steps, failed, traces, list_sessions(db, limit=5))
