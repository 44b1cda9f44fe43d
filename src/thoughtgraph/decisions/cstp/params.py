"""The parameters of CSTP's methods. Keys may be in camelCase or snake_case, and null is absent."""

import math
import re
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from thoughtgraph.decisions.records import Json, LinkType
from thoughtgraph.decisions.tracker import Labels
from thoughtgraph.errors import InputError

T = TypeVar("T")
Text = Annotated[str, msgspec.Meta(max_length=100_000)]
Name = Annotated[str, msgspec.Meta(max_length=1000)]
Whole = Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)]
Names = Annotated[list[Name], msgspec.Meta(max_length=200)] | Name
# The keys inside these are the caller's own facts, and stay as they are.
_VERBATIM = ("action", "context", "affected_kpis")
_ALIASES = {
    "top_k": "limit", "purpose": "function", "date_after": "since", "date_from": "since",
    "date_before": "until", "date_to": "until", "timing_ms": "total_duration_ms",
}  # fmt: skip


class Labelled(msgspec.Struct, kw_only=True):
    """The labels with which a caller keeps its lines of thought apart."""

    agent_id: Name | None = None
    decision_id: Name | None = None

    @property
    def labels(self) -> Labels:
        return Labels(self.agent_id or None, self.decision_id or None)


class Filters(msgspec.Struct, kw_only=True):
    """Conditions that narrow a search, a list or a total."""

    agent: Name | None = None
    category: Names | None = None
    stakes: Names | None = None
    status: Names | None = None
    project: Name | None = None
    feature: Name | None = None
    pr: Whole | None = None
    tags: Names | None = None
    min_confidence: float | None = None
    max_confidence: float | None = None
    has_outcome: bool | None = None
    blocked: bool | None = None
    since: Name | None = None
    until: Name | None = None


class Query(Labelled, kw_only=True):
    """The parameters of `queryDecisions`."""

    query: Text = ""
    limit: Whole = 10
    retrieval_mode: Name = "semantic"
    hybrid_weight: float = 0.7
    include_reasons: bool = False
    include_detail: bool = False
    compacted: bool = False
    include_choices: bool = False
    filters: Filters = msgspec.field(default_factory=Filters)


class Check(Labelled, kw_only=True):
    """The parameters of `checkGuardrails`."""

    action: Json


class Thought(Labelled, kw_only=True):
    """The parameters of `recordThought`."""

    text: Text
    id: Name | None = None


class GivenReason(msgspec.Struct):
    """One reason for the decision."""

    text: Text = ""
    type: Name = "analysis"
    strength: float = 0.8


class GivenBridge(msgspec.Struct):
    """A decision's bridge, as a client sent it."""

    structure: Text = ""
    function: Text = ""
    tolerance: list[Text] | None = None
    enforcement: list[Text] | None = None
    prevention: list[Text] | None = None


class GivenInput(msgspec.Struct, omit_defaults=True):
    """One input of a deliberation that a client sent."""

    id: Name = ""
    text: Text = ""
    type: Name | None = None
    source: Name | None = None
    timestamp: Name | None = None


class GivenStep(msgspec.Struct, omit_defaults=True):
    """One step of a deliberation that a client sent."""

    step: Whole | None = None
    thought: Text = ""
    inputs_used: list[Name] | None = None
    timestamp: Name | None = None
    duration_ms: Whole | None = None
    type: Name | None = None
    action: Name | None = None
    conclusion: bool = False


class GivenDeliberation(msgspec.Struct):
    """A deliberation that a client tracked itself."""

    inputs: list[GivenInput] = []
    steps: list[GivenStep] = []
    total_duration_ms: Whole | None = None
    convergence_point: Whole | None = None


class Draft(Labelled, kw_only=True):
    """The everyday parameters of `recordDecision`."""

    decision: Text = ""
    confidence: float = 0.5
    category: Name = "process"
    stakes: Name = "medium"
    context: Text | None = None
    pattern: Text | None = None
    tags: Names = []
    reasons: list[GivenReason] = []
    project: Name | None = None
    review_in: Name | None = None
    request_id: Name | None = None


class FullDraft(Draft, kw_only=True):
    """All the parameters of `recordDecision`."""

    feature: Name | None = None
    pr: Whole | None = None
    file: Name | None = None
    line: Whole | None = None
    commit: Name | None = None
    project_context: Json = {}
    deliberation: GivenDeliberation | None = None
    bridge: GivenBridge | None = None
    trace: list[Json] = []
    mental_state: (
        Literal["deliberate", "reactive", "exploratory", "habitual", "pressured"] | None
    ) = None
    kpi_indicators: list[Name] = []
    pre_decision: Json = {}


class Named(Labelled, kw_only=True):
    """Names one decision, by `id` or else by `decision_id`."""

    id: Name | None = None

    @property
    def name(self) -> str:
        if not (name := self.id or self.decision_id):
            raise invalid("Missing required parameter: id")
        return name

    @property
    def labels(self) -> Labels:
        return Labels(self.agent_id or None, (self.id and self.decision_id) or None)


class Update(Named, kw_only=True):
    """The parameters of `updateDecision`."""

    updates: Json


class Review(Named, kw_only=True):
    """The parameters of `reviewDecision`."""

    outcome: Literal["success", "partial", "failure", "abandoned"]
    actual_result: Text | None = None
    lessons: Text | None = None
    notes: Text | None = None
    affected_kpis: dict[str, float] | None = None


class Listing(Filters, kw_only=True):
    """The parameters of `listDecisions`."""

    limit: Whole = 20
    offset: Whole = 0
    search: Name | None = None
    sort: Literal["created_at", "confidence", "category", "stakes", "status"] = "created_at"
    order: Literal["asc", "desc"] = "desc"
    include_choices: bool = False


class CalibrationFilters(Filters, kw_only=True):
    """Filters, and the fewest reviewed decisions that give a figure."""

    min_decisions: Whole = 5


class Calibration(msgspec.Struct, kw_only=True):
    """The parameters of `getCalibration`."""

    filters: CalibrationFilters = msgspec.field(default_factory=CalibrationFilters)
    window: Literal["30d", "60d", "90d", "all"] | None = None


class ReasonStats(Labelled, kw_only=True):
    """The parameters of `getReasonStats`."""

    filters: Filters = msgspec.field(default_factory=Filters)
    min_reviewed: Whole = 3


class Drift(Filters, kw_only=True):
    """The parameters of `checkDrift`."""

    threshold_brier: float = 0.2
    threshold_accuracy: float = 0.15
    min_decisions: Whole = 5


class PreActionOptions(msgspec.Struct):
    """What to do besides the check."""

    query_limit: Whole = 5
    auto_record: bool = True
    include_patterns: bool = True


class PreAction(Check, kw_only=True):
    """The parameters of `preAction`."""

    reasons: list[GivenReason] = []
    tags: Names = []
    pattern: Text | None = None
    options: PreActionOptions = msgspec.field(default_factory=PreActionOptions)


class SessionContext(msgspec.Struct, kw_only=True):
    """The parameters of `getSessionContext`."""

    task_description: Text = ""
    include: list[Name] | None = None
    decisions_limit: Whole = 10
    ready_limit: Whole = 5
    format: Literal["json", "markdown"] = "json"


class Link(msgspec.Struct, kw_only=True):
    """The parameters of `linkDecisions`."""

    source_id: Name
    target_id: Name
    edge_type: LinkType
    weight: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    context: Text | None = None


class Graph(msgspec.Struct, kw_only=True):
    """The parameters of `getGraph` and `getNeighbors`."""

    node_id: Name
    direction: Literal["outgoing", "incoming", "both"] = "both"
    depth: Whole = 1
    edge_types: list[LinkType] = []
    edge_type: LinkType | None = None
    limit: Whole = 20


class Scoped(msgspec.Struct):
    """The parameters of `listGuardrails` and `listBreakers`."""

    scope: Name | None = None


class Circuit(msgspec.Struct):
    """The parameters of `getCircuitState` and `resetCircuit`."""

    scope: Name
    probe_first: bool = False


class Peek(msgspec.Struct):
    """The parameters of `debugTracker`."""

    key: Name | None = None
    include_consumed: bool = False


def invalid(message: str) -> InputError:
    return InputError("cstp.invalid", message)


def parse(params: Json, shape: type[T]) -> T:
    try:
        return msgspec.convert(_plain(params, rename=True, depth=0), shape, strict=False)
    except msgspec.ValidationError as error:
        what, _, where = str(error).partition(" - at `$.")
        if missing := re.fullmatch(r"Object missing required field `(\w+)`", what):
            field = ".".join(filter(None, [where.rstrip("`"), missing[1]]))
            raise invalid(f"Missing required parameter: {field}") from None
        field = where.rstrip("`")
        spelt = re.sub(r"_([a-z])", lambda letter: letter[1].upper(), field)
        raise invalid(
            f"Validation failed: {field if spelt == field else f'{spelt} / {field}'}: {what}"
        ) from None


def listed(names: list[str] | str | None) -> list[str]:
    return [name for name in ([names] if isinstance(names, str) else names or []) if name]


def clamped(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def _plain(value: Any, rename: bool, depth: int, name: str = "params") -> Any:
    if depth > 20:
        raise invalid(f"Validation failed: {name}: nested more than 20 deep")
    if isinstance(value, float) and not math.isfinite(value):
        raise invalid(f"Validation failed: {name}: not a finite number")
    if isinstance(value, list | tuple):
        return [_plain(item, rename, depth + 1, name) for item in value]
    if not isinstance(value, dict):
        return value
    plain: Json = {}
    for key, item in value.items():
        own = _snake(key) if rename else key
        # If a key is given in both spellings, the camelCase value wins.
        if item is not None and (own not in plain or (key != own and key not in _ALIASES)):
            plain[own] = _plain(item, rename and own not in _VERBATIM, depth + 1, key)
    return plain


@lru_cache(maxsize=512)
def _snake(key: str) -> str:
    key = re.sub(r"(?<=[a-z])[A-Z]", lambda letter: "_" + letter[0].lower(), key)
    return _ALIASES.get(key, key)
