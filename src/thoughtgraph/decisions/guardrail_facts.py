"""The facts that the guardrails are given: of an action in a check, and of a decision."""

from thoughtgraph.decisions import drafts, guardrails
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.guardrails.rules import number
from thoughtgraph.decisions.records import Decision, Json


def facts_of(action: Json) -> Json:
    """The action's own fields cannot be overridden from its context."""
    description, context = action.get("description"), action.get("context", {})
    if not isinstance(description, str) or not description.strip():
        raise params.invalid("Missing required parameter: action.description")
    if isinstance(context, str):
        context = {"context": context}
    if not isinstance(context, dict):
        raise params.invalid("Validation failed: action.context: must be an object")
    facts = {"stakes": "medium"} | context | {k: v for k, v in action.items() if k != "context"}
    for name in ("stakes", "category"):
        if isinstance(facts.get(name), str):
            facts[name] = facts[name].strip().lower()
    if (confidence := number(facts.get("confidence"))) is not None:
        facts["confidence"] = confidence
    return facts | {"phase": "check"}


def judge(made: Decision, book: guardrails.Rulebook, checks: list[Json]) -> None:
    """Applies the rules of the record phase, and notes any block that the decision goes against."""
    vouched: Json = {}
    for check in checks:
        if check["facts"].get("category") in (None, made.category):
            vouched |= check["facts"]
    verdict = guardrails.check(book, _facts_on_record(made), vouched)
    made.warnings = verdict.warnings
    made.blocks = [each | {"phase": "record", "basis": "observed"} for each in verdict.violations]
    if checks:
        # The check that counts is the last of this very action, or failing that the last of all.
        same = [c for c in checks if c["description"].casefold() == made.decision.casefold()]
        check, basis = (same[-1], "observed") if same else (checks[-1], "inferred")
        about = {"phase": "check", "input": check["id"], "basis": basis}
        made.blocks += [each | about for each in check["fired"] if each["severity"] == "block"]


def _facts_on_record(made: Decision) -> Json:
    inputs = made.deliberation.inputs if made.deliberation else []
    return {
        "phase": "record",
        "description": made.decision,
        "category": made.category,
        "stakes": made.stakes,
        "confidence": made.confidence,
        "project": made.project,
        "tags": made.tags,
        "pattern": made.pattern,
        "has_tags": bool(made.tags),
        "has_pattern": bool(made.pattern),
        "reason_count": len(made.reasons),
        "quality_score": drafts.quality_of(made)["score"],
        "deliberation_inputs_count": len(inputs),
        "has_reasoning": drafts.has_reasoning(made),
        "has_deliberation": bool(inputs) or drafts.has_reasoning(made),
    }
