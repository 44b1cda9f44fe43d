"""Checks a decision as it was sent, and works out what CSTP derives from it."""

import re
from collections.abc import Iterator

import msgspec

from thoughtgraph.core.times import DAY
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import (
    CATEGORIES,
    REASON_TYPES,
    STAKES,
    Bridge,
    Decision,
    Deliberation,
    Json,
    Reason,
    day_of,
)

_DAYS = {"d": 1, "w": 7, "m": 30}
DETAILS = ("file", "line", "commit", "trace", "mental_state", "kpi_indicators", "pre_decision")
_TYPES = {"q": "query", "g": "guardrail", "l": "lookup", "s": "stats", "r": "reasoning"}
_ACTIONS = {"reasoning": "thought_recorded", "constraint": "guardrail_checked"}


def decision_of(draft: params.FullDraft, agent: str, at: int) -> Decision:
    """Raises InputError with every fault at once. The id is left for the ledger to settle."""
    if draft.project_context:
        given = {
            name: value for name, value in msgspec.to_builtins(draft).items() if value is not None
        }
        draft = params.parse(draft.project_context | given, params.FullDraft)
    if faults := list(_faults(draft)):
        raise params.invalid(f"Validation failed: {'; '.join(faults)}")
    review_days = _days_in(draft.review_in or "")
    details = {name: getattr(draft, name) for name in DETAILS}
    details.update(agent_label=draft.labels.agent, decision_label=draft.labels.decision)
    return Decision(
        id="",
        decision=draft.decision,
        recorded_by=agent,
        created=at,
        confidence=draft.confidence,
        category=draft.category.strip().lower(),
        stakes=draft.stakes.strip().lower(),
        context=draft.context or None,
        pattern=draft.pattern or None,
        project=draft.project or None,
        feature=draft.feature or None,
        pr=draft.pr,
        tags=list(dict.fromkeys(params.listed(draft.tags))),
        reasons=[
            Reason(each.type.strip().lower(), each.text, each.strength) for each in draft.reasons
        ],
        bridge=bridge_of(draft.bridge),
        review_by=None if review_days is None else day_of(at + review_days * DAY),
        details={name: value for name, value in details.items() if value},
    )


def bridge_of(given: params.GivenBridge | None) -> Bridge | None:
    if given is None or not (given.structure or given.function):
        return None
    return Bridge(
        given.structure,
        given.function,
        given.tolerance or None,
        given.enforcement or None,
        given.prevention or None,
    )


def sent_deliberation(given: params.GivenDeliberation | None) -> Deliberation | None:
    """A client's own, with the `type` and `action` that it may have left out."""
    if given is None:
        return None
    inputs: list[Json] = []
    for number, each in enumerate(given.inputs, start=1):
        kind = _TYPES.get(each.id.partition("-")[0], "other") if "-" in each.id else "other"
        inputs.append({"id": f"i{number}", "text": "", "type": kind} | msgspec.to_builtins(each))
    steps = [
        {"step": number, "thought": "", "action": _ACTIONS.get(step.type or "", "step_reported")}
        | msgspec.to_builtins(step)
        for number, step in enumerate(given.steps, start=1)
    ]
    return Deliberation(
        inputs, steps, given.total_duration_ms, convergence_point=given.convergence_point
    )


def derived_bridge(made: Decision) -> Bridge:
    """A bridge for a decision that has none: its text, with paths and numbers made general."""
    structure = re.sub(r"(?<!\S)\S*/\S+\.\w+", "a file", made.decision[:2000])
    structure = re.sub(r"\b\d+(?:\.\d+)?\b", "N", structure)
    reason = next(
        (r.text for r in made.reasons if r.type in ("analysis", "constraint", "pattern")), None
    )
    sentence = re.split(r"(?<=[.!?])\s", made.context or "", maxsplit=1)[0]
    return Bridge(structure, made.pattern or reason or sentence or structure)


def has_reasoning(made: Decision) -> bool:
    steps = made.deliberation.steps if made.deliberation else []
    return any(step.get("type") == "reasoning" for step in steps)


def quality_of(made: Decision) -> Json:
    """CSTP's score for how findable and how well explained a decision is."""
    details = made.details.keys()
    is_placed = made.project or made.feature or made.pr or details & {"file", "line", "commit"}
    inputs = made.deliberation and made.deliberation.inputs
    reason_types = {reason.type for reason in made.reasons}
    # Each item has its points, whether they are earned, and what to suggest if they are not.
    items = [
        (15, made.pattern, "Name the general pattern, so that similar decisions find this one."),
        (15, made.tags, "Add tags."),
        (15, len(reason_types) > 1, "Give reasons of two or more types."),
        (10, made.bridge, None),
        (10, len(made.decision) > 20, "Say more fully what was decided."),
        (10, len(made.context or "") > 10, "Describe the context."),
        (10, is_placed, None),
        (10, has_reasoning(made), "Record your reasoning with recordThought before you decide."),
        (5, inputs or details & {"trace", "pre_decision"}, None),
    ]
    return {
        "score": sum(points for points, met, _ in items if met) / 100,
        "suggestions": [advice for _, met, advice in items if advice and not met],
    }


def _faults(draft: params.FullDraft) -> Iterator[str]:
    if not draft.decision.strip():
        yield "decision: required field"
    if not 0 <= draft.confidence <= 1:
        yield "confidence: must be between 0.0 and 1.0"
    yield from _unless_among(CATEGORIES, "category", draft.category)
    yield from _unless_among(STAKES, "stakes", draft.stakes)
    if draft.review_in and _days_in(draft.review_in) is None:
        yield "reviewIn: must be a number and d, w or m, such as 2w"
    for number, reason in enumerate(draft.reasons):
        yield from _unless_among(REASON_TYPES, f"reasons[{number}].type", reason.type)
        if not reason.text.strip():
            yield f"reasons[{number}].text: required field"
        if not 0 <= reason.strength <= 1:
            yield f"reasons[{number}].strength: must be between 0.0 and 1.0"


def _unless_among(allowed: tuple[str, ...], field: str, given: str) -> Iterator[str]:
    if given.strip().lower() not in allowed:
        yield f"{field}: must be one of {', '.join(allowed)}"


def _days_in(period: str) -> int | None:
    found = re.fullmatch(r"(\d{1,4})([dwm])", period.strip().lower())
    return int(found[1]) * _DAYS[found[2]] if found else None
