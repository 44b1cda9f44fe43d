"""`plan`: run the gates, and record the trace if a session is named."""

import os
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.app.services import Services
from thoughtgraph.context.traces import PROFILES, make_plan
from thoughtgraph.explain.sessions import session_to_write
from thoughtgraph.explain.traces import TraceView, planned_view
from thoughtgraph.gates import Ask
from thoughtgraph.times import format_time


class Outcome(NamedTuple):
    trace: TraceView
    session: str | None = None
    new_session: bool = False


def plan_task(
    services: Services, manifest: str | Path, ask: Ask, profile: str, session: str | None
) -> Outcome:
    file = services.manifests.load(manifest)
    planned = make_plan(file, ask, services.redactor, PROFILES[profile], once=True)
    view = planned_view(planned)
    if session is None:
        return Outcome(view)
    with services.ledger.read() as db:
        session, exists = session_to_write(db, session)
    # The same question asked twice is two traces.
    event = planned.event(os.urandom(8).hex(), services.clock(), "cli", session, cwd=os.getcwd())
    event.agent = None if exists else "cli"
    services.ledger.append([event])
    view.id, view.at, view.source = event.key, format_time(event.at), event.source
    return Outcome(view, session, not exists)
