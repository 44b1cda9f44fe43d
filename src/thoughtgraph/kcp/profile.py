"""KCP's 14 gates, faults included, as a profile of the one cascade."""

from dataclasses import dataclass

from thoughtgraph.gates import enforce, skips
from thoughtgraph.gates.model import Unit
from thoughtgraph.gates.profile import Profile, Run
from thoughtgraph.gates.skips import Skip
from thoughtgraph.kcp.eligibility import assess, options_of
from thoughtgraph.kcp.formats import money, number, tokens
from thoughtgraph.kcp.matching import SubstringMatcher, collation_key

_SLACK = 1e-9


@dataclass(slots=True)
class NotInvocable(Skip):
    """The skill or playbook may not be used, and strict mode is on."""

    gate = "skill_eligibility"


def as_of(run: Run) -> str:
    return f"{run.ask.as_of}{options_of(run).time_of_day}"


def audience(unit: Unit, run: Run) -> Skip | None:
    welcome = not unit.audience or run.ask.role in unit.audience
    return None if welcome else skips.WrongAudience(unit.audience)


def temporal(unit: Unit, run: Run) -> Skip | None:
    window = unit.temporal
    if window and window.valid_from and f"{window.valid_from}{window.from_time}" > as_of(run):
        return skips.NotYetValid(window.valid_from)
    if window and window.valid_until and f"{window.valid_until}{window.until_time}" < as_of(run):
        return skips.Expired(window.valid_until)
    return None


def supersession(unit: Unit, run: Run) -> Skip | None:
    successor = run.manifest.by_id.get(unit.superseded_by or "")
    if successor is None or run.first_skip(successor, (audience, temporal, enforce.deprecated)):
        return None
    return skips.Superseded(successor.id)


def skill_eligibility(unit: Unit, run: Run) -> Skip | None:
    held = "skill_eligibility" in assess(unit, run).held_by
    return NotInvocable() if held and run.ask.strict else None


def attestation(unit: Unit, run: Run) -> None:
    """Like the next two, it stops nothing. What it finds is in the unit's assessment."""


def payment(unit: Unit, run: Run) -> None:
    pass


def access(unit: Unit, run: Run) -> None:
    pass


def strict(unit: Unit, run: Run) -> Skip | None:
    return skips.Ineligible() if run.ask.strict and not assess(unit, run).eligible else None


@dataclass(slots=True)
class OverMoney(Skip):
    """The unit does not fit the money budget."""

    gate = "money_budget"


@dataclass(slots=True)
class OverTokens(Skip):
    """The unit does not fit the token budget."""

    gate = "context_budget"


# These three depend on running totals that are gone afterwards, so each words its detail at once.
def max_units(unit: Unit, run: Run) -> Skip | None:
    skip = enforce.max_units(unit, run)
    verb = "within" if skip is None else "exceeds"
    detail = f"position {len(run.selected) + 1} {verb} cap of {number(run.ask.max_units)}"
    assess(unit, run).details["max_units"] = detail
    return skip


def money_budget(unit: Unit, run: Run) -> Skip | None:
    found, ask = assess(unit, run), run.ask
    price, total, skip = found.payment.get("pricePerRequest"), run.notes.get(money, 0.0), None
    if ask.budget is None:
        detail = "no budget ceiling set"
    elif not found.eligible or not price:
        detail = "free unit"
    elif found.payment.get("currency") != ask.currency:
        detail, skip = f"costs {found.payment['cost']}, budget is in {ask.currency}", OverMoney()
    else:
        spent, ceiling = options_of(run).spent, f"{number(ask.budget)} {ask.currency}"
        if spent + total + price > float(ask.budget) + _SLACK:
            left = number(money(float(ask.budget) - spent - total))
            detail, skip = (
                f"{number(price)} would exceed remaining {left} of {ceiling}",
                OverMoney(),
            )
        else:
            # As in KCP, the money stays spent even if the next gate refuses the unit.
            total = run.notes[money] = total + price
            detail = f"{number(price)} within budget ({number(money(total))} of {ceiling} spent)"
    found.details["money_budget"] = detail
    return skip


def context_budget(unit: Unit, run: Run) -> Skip | None:
    found, ceiling, size = assess(unit, run), run.ask.context_budget, unit.tokens
    skip: Skip | None = None
    if ceiling is None:
        detail = "no context budget set"
    elif not found.eligible:
        detail = "not load-eligible"
    elif size is None and run.ask.strict:
        detail, skip = "size undeclared — excluded under strict", skips.Unmeasured()
    elif size is None:
        detail = "unmeasured (admitted, projection is a lower bound)"
    elif run.tokens + size > ceiling + _SLACK:
        left = tokens(ceiling - run.tokens)
        detail = f"{tokens(size)} tokens would exceed remaining {left} of {tokens(ceiling)}"
        skip = OverTokens()
    else:
        whole = f"{ceiling:,.3f}".rstrip("0").rstrip(".")
        detail = f"{tokens(size)} tokens ({tokens(run.tokens + size)} of {whole} used)"
    found.details["context_budget"] = detail
    return skip


def _take(unit: Unit, run: Run) -> None:
    if assess(unit, run).eligible:
        run.tokens += unit.tokens or 0


KCP = Profile(
    name="kcp",
    unit_gates=(
        audience,
        enforce.not_for,
        temporal,
        enforce.deprecated,
        supersession,
        enforce.relevance,
        skill_eligibility,
        attestation,
        payment,
        access,
        strict,
    ),
    ranked_gates=(max_units, money_budget, context_budget),
    matcher=SubstringMatcher,
    tie_break=collation_key,
    take=_take,
)
