"""Everything about one session."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from thoughtgraph.core.settings import Price
from thoughtgraph.decisions.records import Json
from thoughtgraph.explain.choices import choice_view
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.decisions import decision_view
from thoughtgraph.explain.sessions import SessionSummary, find_session, summaries_of
from thoughtgraph.explain.timeline import ActivityView, EntryView, StepView, entries_of
from thoughtgraph.explain.tokens import Tokens, use_by_session
from thoughtgraph.explain.traces import StoredTraces, TraceView
from thoughtgraph.explain.turns import TurnView, turns_of
from thoughtgraph.ledger import Database

_OUTCOMES = ("trace", "decision", "choice")


@dataclass(frozen=True)
class SessionView:
    """A whole session, as `show` prints it."""

    summary: SessionSummary
    entries: list[EntryView]
    # Traces and decisions, in order.
    outcomes: list[TraceView | Json]
    turns: list[TurnView]
    tokens_by_model: dict[str, Tokens]

    @property
    def traces(self) -> list[TraceView]:
        return [each for each in self.outcomes if isinstance(each, TraceView)]

    def as_json(self) -> dict[str, Any]:
        steps = [entry for entry in self.entries if isinstance(entry, StepView)]
        others = [entry for entry in self.entries if isinstance(entry, ActivityView)]
        return msgspec.structs.asdict(self.summary) | {
            "steps": [step for step in steps if step.inherited_from is None],
            "inherited": [step for step in steps if step.inherited_from is not None],
            "turns": self.turns,
            "tokens_by_model": self.tokens_by_model,
            "traces": self.traces,
            "decisions": [each for each in self.outcomes if isinstance(each, dict)],
            "activity": [entry for entry in others if entry.kind not in _OUTCOMES],
        }


def show_session(
    db: Database, name: str | None, prices: Mapping[str, Price] | None = None
) -> SessionView:
    session = find_session(db, name)
    entries, stored, conversation = (
        entries_of(db, session.id),
        StoredTraces(),
        Conversation(db, session),
    )
    choices = {
        each.id: choice_view(conversation, each)
        for each in conversation.choices
        if each.origin is None
    }
    outcomes: list[TraceView | Json] = []
    for number, entry in entries.items():
        if number in choices:
            outcomes.append(choices[number])
        elif isinstance(entry, ActivityView) and entry.kind == "trace":
            outcomes.append(stored.view(db, number))
        elif isinstance(entry, ActivityView) and entry.kind == "decision":
            outcomes.append(decision_view(db, number))
    (summary,) = summaries_of(db, [msgspec.structs.astuple(session)], prices)
    uses = use_by_session(db, [session]).get(session.name, [])
    by_model = {use.model or "unknown": use.tokens for use in uses}
    return SessionView(
        summary, list(entries.values()), outcomes, turns_of(db, conversation), by_model
    )
