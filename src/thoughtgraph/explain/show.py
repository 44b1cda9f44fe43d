"""Everything about one session."""

from dataclasses import dataclass
from typing import Any

import msgspec

from thoughtgraph.decisions.records import Json
from thoughtgraph.explain.decisions import decision_view
from thoughtgraph.explain.sessions import SessionSummary, find_session, summary_of
from thoughtgraph.explain.timeline import ActivityView, EntryView, StepView, entries_of
from thoughtgraph.explain.traces import StoredTraces, TraceView
from thoughtgraph.ledger import Database


@dataclass(frozen=True)
class SessionView:
    summary: SessionSummary
    entries: list[EntryView]
    # Traces and decisions, in order.
    outcomes: list[TraceView | Json]

    @property
    def traces(self) -> list[TraceView]:
        return [each for each in self.outcomes if isinstance(each, TraceView)]

    def as_json(self) -> dict[str, Any]:
        steps = [entry for entry in self.entries if isinstance(entry, StepView)]
        others = [entry for entry in self.entries if isinstance(entry, ActivityView)]
        return msgspec.structs.asdict(self.summary) | {
            "steps": [step for step in steps if step.inherited_from is None],
            "inherited": [step for step in steps if step.inherited_from is not None],
            "traces": self.traces,
            "decisions": [each for each in self.outcomes if isinstance(each, dict)],
            "activity": [entry for entry in others if entry.kind not in ("trace", "decision")],
        }


def show_session(db: Database, name: str | None) -> SessionView:
    session = find_session(db, name)
    entries, stored = entries_of(db, session.id), StoredTraces()
    outcomes = [
        stored.view(db, entry_id) if entry.kind == "trace" else decision_view(db, entry_id)
        for entry_id, entry in entries.items()
        if isinstance(entry, ActivityView) and entry.kind in ("trace", "decision")
    ]
    return SessionView(summary_of(session), list(entries.values()), outcomes)
