"""A decision, and the events that make and change it. Names follow CSTP's."""

from typing import Any, Literal

import msgspec

from thoughtgraph.core.times import to_datetime
from thoughtgraph.ledger import Body, Erase, Event
from thoughtgraph.timeline.facts import DecisionFacts, InputFacts
from thoughtgraph.timeline.projection import AgentRequest
from thoughtgraph.timeline.rows import Entry
from thoughtgraph.timeline.timeline import Timeline

Json = dict[str, Any]
CATEGORIES = ("architecture", "process", "integration", "tooling", "security")
STAKES = ("low", "medium", "high", "critical")
REASON_TYPES = (
    "analysis", "analogy", "authority", "constraint", "elimination", "empirical", "intuition",
    "pattern",
)  # fmt: skip
# What each outcome is worth, in calibration.
WORTH = {"success": 1.0, "partial": 0.5, "failure": 0.0, "abandoned": 0.0}
_ALWAYS_SHOWN = (
    "id", "decision", "confidence", "category", "stakes", "status", "context", "recorded_by",
    "project", "feature", "pr", "pattern", "outcome", "actual_result", "lessons", "review_notes",
)  # fmt: skip
LONGEST_IN_TIMELINE = 2000
LinkType = Literal["relates_to", "supersedes", "depends_on"]


def stamp(at: int) -> str:
    return to_datetime(at).isoformat(timespec="microseconds")


def day_of(at: int) -> str:
    return to_datetime(at).date().isoformat()


def present(**fields: object) -> Json:
    """CSTP leaves an optional key out when it is empty."""
    return {name: value for name, value in fields.items() if value}


class Reason(msgspec.Struct):
    """One reason that the agent gave for a decision."""

    type: str = "analysis"
    text: str = ""
    strength: float = 0.8


class Bridge(msgspec.Struct):
    """CSTP's general description of a decision: what it looks like, and what it is for."""

    structure: str = ""
    function: str = ""
    tolerance: list[str] | None = None
    enforcement: list[str] | None = None
    prevention: list[str] | None = None


class Deliberation(msgspec.Struct):
    """The inputs that came before a decision, and the steps made of them."""

    # Plain mappings, since a client may send its own with any further keys.
    inputs: list[Json] = []
    steps: list[Json] = []
    total_duration_ms: int | None = None
    timing_ms: int | None = None
    convergence: Json = msgspec.field(default_factory=lambda: {"converged": False, "on": []})
    convergence_point: int | None = None
    expired_inputs: int = 0


class Decision(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A decision that an agent recorded, with all later changes applied."""

    IDS = ("id", "recorded_by", "conversation", "category", "stakes", "outcome")

    id: str
    decision: str
    recorded_by: str
    # The group conversation that the agent was kept to. It is never shown.
    conversation: str | None = None
    created: int
    confidence: float = 0.5
    category: str = "process"
    stakes: str = "medium"
    context: str | None = None
    pattern: str | None = None
    project: str | None = None
    feature: str | None = None
    pr: int | None = None
    tags: list[str] = []
    reasons: list[Reason] = []
    bridge: Bridge | None = None
    deliberation: Deliberation | None = None
    related_to: list[Json] = []
    # The blocking rules that it was recorded against, and the rules that only warned.
    blocks: list[Json] = []
    warnings: list[Json] = []
    review_by: str | None = None
    # CSTP's other fields, such as `file`, `commit` and `mental_state`, which are only kept.
    details: Json = {}
    updated: int | None = None
    outcome: str | None = None
    reviewed: int | None = None
    reviewed_by: str | None = None
    actual_result: str | None = None
    lessons: str | None = None
    review_notes: str | None = None
    affected_kpis: dict[str, float] | None = None
    # Each change since: when, by whom, and the values before and after.
    history: list[Json] = []

    @property
    def status(self) -> str:
        return "pending" if self.outcome is None else "reviewed"

    @property
    def confidence_before_outcome(self) -> float:
        """The confidence that calibration judges. A change after the first review is hindsight."""
        reviews = [each for each in self.history if each["change"] == "review"]
        # An imported decision may have come with its outcome.
        known = (reviews[0]["before"]["outcome"] if reviews else self.outcome) is not None
        for each in self.history:
            known |= each["change"] == "review"
            if known and "confidence" in each["before"]:
                return float(each["before"]["confidence"])
        return self.confidence

    @property
    def tracked_inputs(self) -> list[Json]:
        """The inputs that thoughtgraph tracked, without those that the client sent."""
        inputs = self.deliberation.inputs if self.deliberation else []
        return [each for each in inputs if "link" in each]

    def workflow(self) -> set[str]:
        """Which of query, guardrail, context, reasoning and convergence preceded the decision.

        A client's word that it made a check is no check. What another server tracked counts.
        """
        found = self.deliberation or Deliberation()
        counting = [
            each
            for each in found.inputs
            if each.get("basis") != "reported"
            or each.get("imported")
            or each.get("type") == "reasoning"
        ]
        kinds = {
            each.get("type")
            for each in counting
            if each.get("type") != "trace" or each.get("found")
        }
        done = {str(kind) for kind in kinds & {"query", "guardrail", "reasoning"}}
        done |= {"context"} if kinds & {"trace", "read"} else set()
        return done | ({"convergence"} if found.convergence.get("converged") else set())

    def as_json(self, *, deliberation: bool = True) -> Json:
        shown = self.details | {name: getattr(self, name) for name in _ALWAYS_SHOWN}
        shown |= {
            "reviewed_at": self.reviewed and stamp(self.reviewed),
            "created_at": stamp(self.created),
            "updated_at": stamp(self.updated or self.created),
            "date": day_of(self.created),
            "tags": sorted(self.tags),
            "reasons": [
                msgspec.structs.asdict(each) | {"basis": "reported"} for each in self.reasons
            ],
            "blocked": bool(self.blocks),
        }
        if self.confidence_before_outcome != self.confidence:
            shown["confidence_before_outcome"] = self.confidence_before_outcome
        optional = ["bridge", "blocks", "warnings", "review_by", "reviewed_by", "affected_kpis"]
        optional += ["deliberation", "related_to", "history"] if deliberation else []
        return shown | {
            n: msgspec.to_builtins(value) for n in optional if (value := getattr(self, n))
        }


class Input(AgentRequest, kw_only=True):
    """A query, check, lookup or thought, which waits for its caller's next decision."""

    KIND = "input"
    ERASE = Erase.BY_FORGET
    IDS = (*AgentRequest.IDS, "type", "method")

    type: Literal["query", "guardrail", "lookup", "stats", "reasoning"]
    method: str
    text: str
    agent_label: str | None = None
    decision_label: str | None = None
    # What a query found, or which rules a check fired.
    result: Json = {}

    def entry(self, event: Event) -> Entry:
        facts = InputFacts(
            type=self.type, agent_label=self.agent_label, decision_label=self.decision_label
        )
        entry = self.entry_for(event, "input", self.text[:LONGEST_IN_TIMELINE], facts)
        entry.pending = event.agent
        entry.status = "failed" if self.result.get("allowed") is False else None
        return entry


class Decided(AgentRequest, kw_only=True):
    """The event that records a decision."""

    KIND = "decision"
    ERASE = Erase.BY_FORGET
    IDS = (*AgentRequest.IDS, "request")

    decision: Decision
    # The refs of the inputs that the decision took, expired ones included.
    taken: list[str] = []
    # The same for a retry of one request, so that the retry stores nothing.
    request: str | None = None

    def record(self, event: Event, timeline: Timeline) -> None:
        super().record(event, timeline)
        timeline.take_inputs(self.taken)

    def entry(self, event: Event) -> Entry:
        made = self.decision
        facts = DecisionFacts(decision=made.id, blocked=bool(made.blocks))
        return self.entry_for(event, "decision", made.decision[:LONGEST_IN_TIMELINE], facts)


class Amended(Body, kw_only=True):
    """A later thought, an update or a review. The event that it amends stays as it was."""

    KIND = "decision_amended"
    ERASE = Erase.BY_FORGET
    IDS = ("decision", "change")

    decision: str
    change: Literal["thought", "update", "review"]
    fields: Json


class Linked(Body, kw_only=True):
    """The event that links one decision to another."""

    KIND = "decision_linked"
    ERASE = Erase.BY_FORGET
    IDS = ("source", "target", "type")

    source: str
    target: str
    type: LinkType
    weight: float = 1.0
    context: str | None = None
