"""KCP's words for each gate, which are part of its wire format."""

from thoughtgraph.gates import Trace, Unit, skips
from thoughtgraph.gates.model import Temporal
from thoughtgraph.gates.profile import Run
from thoughtgraph.kcp.eligibility import HELD, assess
from thoughtgraph.kcp.formats import array
from thoughtgraph.kcp.profile import as_of


def detail(trace: Trace, unit: Unit) -> str:
    skip = trace.skipped.get(unit.id)
    return passed("relevance", unit, trace.run) if skip is None else failed(skip, unit, trace.run)


def caveats(trace: Trace, unit: Unit) -> list[str]:
    found = assess(unit, trace.run)
    return [f"not load-eligible: {found.details[gate]}" for gate in found.held_by]


def matches(unit: Unit, run: Run) -> list[str]:
    labels = ("intent matches", "triggers match", "id/path matches")
    hits = zip(labels, run.matcher.hits(unit), strict=True)
    return [f"{label} {len(terms)} term(s)" for label, terms in hits if terms]


def failed(skip: skips.Skip, unit: Unit, run: Run) -> str:
    window = unit.temporal or Temporal()
    match skip:
        case skips.WrongAudience(audience):
            return f"audience {array(audience)} excludes role '{run.ask.role}'"
        case skips.NotFor(entry):
            return f"not_for declares it does not serve '{entry}'"
        case skips.NotYetValid(starts):
            return f"not active until {starts}{window.from_time}"
        case skips.Expired(ended):
            successor = f" (superseded by {unit.superseded_by})" if unit.superseded_by else ""
            return f"expired {ended}{window.until_time}{successor}"
        case skips.Deprecated():
            return "deprecated"
        case skips.Superseded(by):
            return f"superseded by {by} (successor active)"
        case skips.Irrelevant():
            return "no task-relevance match"
        case skips.Ineligible():
            return "not load-eligible under strict mode"
    return assess(unit, run).details[skip.gate]


def passed(gate: str, unit: Unit, run: Run) -> str:
    match gate:
        case "audience" if unit.audience:
            return f"role '{run.ask.role}' in {array(unit.audience)}"
        case "audience":
            return "no audience restriction"
        case "not_for" if unit.not_for:
            return f"task terms do not match {array(unit.not_for)}"
        case "not_for":
            return "no not_for declarations"
        case "temporal":
            return f"active as-of {as_of(run)}" if unit.temporal else "no temporal constraint"
        case "deprecated":
            return "not deprecated"
        case "supersession" if unit.superseded_by:
            return f"successor '{unit.superseded_by}' not active"
        case "supersession":
            return "no supersession declared"
        case "relevance":
            return f"score {run.points_of(unit)}: {'; '.join(matches(unit, run))}"
        case "strict":
            return "load-eligible under strict mode" if run.ask.strict else "non-strict mode"
    found = assess(unit, run)
    return found.details[gate] + (HELD if gate in found.held_by else "")


def skip_reason(skip: skips.Skip, unit: Unit, run: Run) -> str:
    """Why a unit was skipped, in the words of KCP's plan, which can differ from its trace's."""
    if skip.gate in ("skill_eligibility", "strict"):
        return assess(unit, run).reasons[-1]
    if isinstance(skip, skips.Unmeasured):
        return f"{failed(skip, unit, run)} (declare size_tokens or bytes)"
    prefixes = {"money_budget": "over budget: ", "context_budget": "over context budget: "}
    return prefixes.get(skip.gate, "") + failed(skip, unit, run)
