"""Verdicts in plain words, rendered only when someone asks."""

from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from thoughtgraph.gates import enforce, skips
from thoughtgraph.gates.model import Ask, Unit
from thoughtgraph.gates.paths import governed_by
from thoughtgraph.gates.profile import Run
from thoughtgraph.gates.reading import FULL, Reading
from thoughtgraph.gates.trace import Trace

# Completes "This gate stops a unit that …".
GATE_MEANINGS = {
    "audience": "is not written for the agent's role",
    "not_for": "rules itself out for this kind of task",
    "temporal": "has expired, or is not valid yet",
    "deprecated": "is marked deprecated",
    "supersession": "has a successor that the agent can be given instead",
    "relevance": "does not match the task, or matches it too little",
    "attestation": "needs an attestation that the agent cannot present",
    "payment": "must be paid for in a way that the agent cannot pay",
    "access": "needs a credential that the agent does not hold",
    "strict": "is not fully eligible, when strict mode is on",
    "max_units": "ranks below the units that filled every place",
    "money_budget": "costs more than is left of the money budget",
    "context_budget": "is larger than what is left of the token budget",
}


def detail(trace: Trace, unit: Unit) -> str:
    """Why the unit was skipped, or what it matched and any caveats on it."""
    skip = trace.skipped.get(unit.id)
    if skip is not None:
        return reason(skip, unit, trace.run)
    if trace.run.reading:
        return ". Caveat: ".join(
            [_found(unit, trace.run.ask, trace.run.reading), *caveats(trace, unit)]
        )
    parts = zip(("intent", "triggers", "id or path"), trace.run.matcher.hits(unit), strict=True)
    matched = "; ".join(f"{part}: {_some(terms)}" for part, terms in parts if terms)
    return ". Caveat: ".join([f"matches {matched}", *caveats(trace, unit)])


def caveats(trace: Trace, unit: Unit) -> list[str]:
    """What a reader should know about a unit that was selected all the same."""
    run, found = trace.run, []
    if ineligible := enforce.ineligibility(unit, run):
        found.append(_ineligibility(ineligible))
    if successor := run.manifest.successors.get(unit.id):
        gate = trace.skipped[successor.id].gate
        found.append(f"superseded by {successor.id}, which was skipped at {gate}")
    elif unit.superseded_by:
        problem = "in a cycle" if unit.superseded_by in run.manifest.by_id else "not a unit here"
        found.append(f"superseded by {unit.superseded_by}, which is {problem}")
    if run.ask.context_budget is not None and run.tokens_of(unit) is None:
        found.append("its size is not declared, so the token budget does not count it")
    return found


def reason(skip: skips.Skip, unit: Unit, run: Run) -> str:
    ask = run.ask
    if type(skip) is skips.Irrelevant:
        return _unmatched(run) if run.reading else _irrelevance(run.matcher.terms)
    # The commonest first.
    match skip:
        case skips.OverCap(rank):
            return f"ranked {rank:,}, and the cap of {ask.max_units:,} was already reached"
        case skips.OverContext(tokens, remaining):
            budget = _count(ask.context_budget or 0)
            return f"needs {_count(tokens)} tokens, with {_count(remaining)} left of {budget}"
        case skips.Weak(points, least):
            why = " beside the best match" if run.reading and run.reading.outdone else ""
            return f"scores {points / FULL:.3f}, and needs {least / FULL:.3f}{why}"
        case skips.WrongAudience(audience):
            return f"written for {_some(audience)}, and the role is {ask.role}"
        case skips.NotFor(entry, term):
            return f'not for "{entry}", and the task says "{term}"'
        case skips.NotYetValid(starts):
            return f"not valid until {starts}, and the date is {ask.as_of}"
        case skips.Expired(ended):
            successor = f"; superseded by {unit.superseded_by}" if unit.superseded_by else ""
            return f"expired after {ended}, and the date is {ask.as_of}{successor}"
        case skips.Deprecated():
            return (
                f"{unit.deprecated_as} in the vault" if unit.deprecated_as else "marked deprecated"
            )
        case skips.Superseded(by):
            through = "" if by == unit.superseded_by else f", through {unit.superseded_by}"
            return f"superseded by {by}{through}"
        case skips.Unattested(trusted):
            needed = _some(trusted, " or ") or "a trusted provider (the manifest names none)"
            return f"needs attestation by {needed}, and the agent has {ask.attestation or 'none'}"
        case skips.Unpaid():
            offers = [
                method.type
                + ("" if method.price is None else f" ({_money(method.price, method.currency)})")
                for method in enforce.payment_options(unit, run)
            ]
            usable = _some(ask.payment_methods) or "free"
            return f"needs payment by {_some(offers, ' or ')}, and the agent can use only {usable}"
        case skips.NoCredentials():
            return "restricted, and the agent holds no credentials"
        case skips.MissingScope(missing):
            held = _some(ask.credentials) or "none"
            return f"needs the credential {_some(missing, ' and ')}, and the agent holds {held}"
        case skips.Ineligible():
            return f"{_ineligibility(skip)}, and strict mode is on"
        case skips.OverBudget(price, remaining):
            budget = _money(ask.budget or Decimal(0), ask.currency)
            return f"costs {_money(price, ask.currency)}, with {remaining:f} left of {budget}"
        case skips.OtherCurrency(price, currency):
            cost = _money(price, currency or "in no stated currency")
            return f"costs {cost}, and the budget is in {ask.currency}"
        case skips.Unpriced(method):
            return f"paid by {method} with no stated price, so it cannot be held to the budget"
        case skips.Unmeasured():
            return "declares neither size_tokens nor bytes, and strict mode is on"
    raise ValueError(f"no wording for {skip!r}")


def _found(unit: Unit, ask: Ask, reading: Reading) -> str:
    """Why a search selected the unit."""
    if ask.unit == unit.id:
        return "asked for by name"
    if ask.changing is not None:
        return f"governs {governed_by(unit, ask.changing)}, and the file is {ask.changing}"
    match = reading.matches[unit.id]
    parts = [(f"lines {p.first_line}-{p.last_line}", p.words) for p in match.passages]
    parts.append(("intent, triggers or name", match.described))
    return "matches " + "; ".join(f"{part}: {_some(words)}" for part, words in parts if words)


def _unmatched(run: Run) -> str:
    if run.ask.changing is not None:
        return f"does not govern {run.ask.changing}"
    if run.ask.unit is not None:
        return f"the request is for {run.ask.unit} alone"
    if run.reading and run.reading.small_talk:
        return "the task names no subject, so nothing was searched"
    return f"not among the matches for the task's words ({_some(run.matcher.terms)})"


@lru_cache(maxsize=4)
def _irrelevance(terms: tuple[str, ...]) -> str:
    if not terms:
        return "score 0: the task has no words to match"
    return f"score 0: matches none of the task's words ({_some(terms)})"


def _ineligibility(fact: skips.Ineligible) -> str:
    match fact:
        case skips.Ungranted(kind):
            return f"a {kind} without the grant load_eligible: true"
        case skips.UngrantedPart(step, uses):
            return f"its step {step} uses {uses}, which lacks the grant load_eligible: true"
    return "meant for authenticated agents, while the agent holds no credentials"


def _some(names: Sequence[str], separator: str = ", ") -> str:
    rest = f" and {len(names) - 8:,} more" if len(names) > 8 else ""
    return separator.join(names[:8]) + rest


def _money(amount: Decimal, currency: str | None) -> str:
    return f"{amount:f} {currency or ''}".rstrip()


@lru_cache(maxsize=4096)
def _count(number: float) -> str:
    return f"{number:z,.2f}".rstrip("0").rstrip(".")
