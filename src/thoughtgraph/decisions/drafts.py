"""Checks a decision as it was sent, and works out what CSTP derives from it."""

import re

import msgspec

from thoughtgraph.decisions import params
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
from thoughtgraph.times import DAY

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
    review = re.fullmatch(r"(\d{1,4})([dwm])", (draft.review_in or "0d").strip().lower())
    faults = [
        not draft.decision.strip() and "decision: required field",
        not 0 <= draft.confidence <= 1 and "confidence: must be between 0.0 and 1.0",
        _choice("category", draft.category, CATEGORIES),
        _choice("stakes", draft.stakes, STAKES),
        not review and "reviewIn: must be a number and d, w or m, such as 2w",
    ]
    for number, reason in enumerate(draft.reasons):
        faults += [
            _choice(f"reasons[{number}].type", reason.type, REASON_TYPES),
            not reason.text.strip() and f"reasons[{number}].text: required field",
            not 0 <= reason.strength <= 1
            and f"reasons[{number}].strength: must be between 0.0 and 1.0",
        ]
    if review is None or any(faults):
        raise params.invalid(
            f"Validation failed: {'; '.join(str(fault) for fault in faults if fault)}"
        )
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
        review_by=day_of(at + int(review[1]) * _DAYS[review[2]] * DAY) if draft.review_in else None,
        details={name: value for name in DETAILS if (value := getattr(draft, name))}
        | {f"{name}_label": label for name, label in draft.labels._asdict().items() if label},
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
    structure = re.sub(
        r"\b\d+(?:\.\d+)?\b", "N", re.sub(r"(?<!\S)\S*/\S+\.\w+", "a file", made.decision[:2000])
    )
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
    details = made.details
    items = [
        (15, made.pattern, "Name the general pattern, so that similar decisions find this one."),
        (15, made.tags, "Add tags."),
        (
            15,
            len({reason.type for reason in made.reasons}) > 1,
            "Give reasons of two or more types.",
        ),
        (10, made.bridge, None),
        (10, len(made.decision) > 20, "Say more fully what was decided."),
        (10, len(made.context or "") > 10, "Describe the context."),
        (
            10,
            made.project or made.feature or made.pr or details.keys() & {"file", "line", "commit"},
            None,
        ),
        (10, has_reasoning(made), "Record your reasoning with recordThought before you decide."),
        (
            5,
            (made.deliberation and made.deliberation.inputs)
            or details.keys() & {"trace", "pre_decision"},
            None,
        ),
    ]
    return {
        "score": sum(points for points, met, _ in items if met) / 100,
        "suggestions": [advice for _, met, advice in items if advice and not met],
    }


def _choice(field: str, given: str, allowed: tuple[str, ...]) -> str | None:
    return (
        None
        if given.strip().lower() in allowed
        else f"{field}: must be one of {', '.join(allowed)}"
    )
