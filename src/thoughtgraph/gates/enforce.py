"""The 13 gates. Each returns the facts that stop a unit, or None to let it pass."""

from decimal import Context

from thoughtgraph.gates import skips
from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.gates.model import PaymentMethod, Unit
from thoughtgraph.gates.profile import Profile, Run
from thoughtgraph.gates.skips import Skip

FREE = PaymentMethod("free")
# Wide enough for exact sums of any amounts we accept, whatever the thread's own context is.
_MONEY = Context(prec=60)
IRRELEVANT = skips.Irrelevant()


def audience(unit: Unit, run: Run) -> Skip | None:
    role = run.ask.role
    if not unit.audience or role in unit.audience or _among(role, unit.audience):
        return None
    return skips.WrongAudience(unit.audience)


def not_for(unit: Unit, run: Run) -> Skip | None:
    for entry in unit.not_for:
        if term := run.matcher.term_in(entry):
            return skips.NotFor(entry, term)
    return None


def temporal(unit: Unit, run: Run) -> Skip | None:
    """Both ends of the validity window count as inside it."""
    window = unit.temporal
    if window is None:
        return None
    if window.valid_from is not None and run.ask.as_of < window.valid_from:
        return skips.NotYetValid(starts=window.valid_from)
    if window.valid_until is not None and run.ask.as_of > window.valid_until:
        return skips.Expired(ended=window.valid_until)
    return None


def deprecated(unit: Unit, run: Run) -> Skip | None:
    return skips.Deprecated() if unit.deprecated else None


def supersession(unit: Unit, run: Run) -> Skip | None:
    """A unit gives way only to a successor that this agent could be given for this task."""
    if unit.temporal is None:
        return None
    if unit.temporal.final:
        return skips.Superseded(by=unit.temporal.superseded_by or "")
    replacement = _replacement(unit, run)
    return None if replacement is None else skips.Superseded(by=replacement.id)


def relevance(unit: Unit, run: Run) -> Skip | None:
    points = run.points_of(unit)
    if points and run.reading and points < run.reading.needed:
        return skips.Weak(points, run.reading.needed)
    return None if points else IRRELEVANT


def attestation(unit: Unit, run: Run) -> Skip | None:
    if unit.access != "restricted" or not run.manifest.require_attestation:
        return None
    trusted = run.manifest.trusted_providers
    return None if run.ask.attestation in trusted else skips.Unattested(trusted)


def payment(unit: Unit, run: Run) -> Skip | None:
    if unit.payment is None and run.manifest.payment is None:
        return None
    if payment_method(unit, run) is not None:
        return None
    return skips.Unpaid(tuple(method.type for method in payment_options(unit, run)))


def access(unit: Unit, run: Run) -> Skip | None:
    if unit.auth_scope:
        missing = tuple(scope for scope in unit.auth_scope if scope not in run.ask.credentials)
        return skips.MissingScope(missing) if missing else None
    if unit.access == "restricted" and not run.ask.credentials:
        return skips.NoCredentials()
    return None


def strict(unit: Unit, run: Run) -> Skip | None:
    return ineligibility(unit, run) if run.ask.strict else None


def max_units(unit: Unit, run: Run) -> Skip | None:
    return skips.OverCap(run.rank) if len(run.selected) >= run.ask.max_units else None


def money_budget(unit: Unit, run: Run) -> Skip | None:
    """A price that cannot be compared with the budget does not fit it."""
    budget = run.ask.budget
    if budget is None or (unit.payment is None and run.manifest.payment is None):
        return None
    method = payment_method(unit, run) or FREE
    if method.type == "free" or method.price == 0:
        return None
    if method.price is None:
        # Only x402 is paid by the request; a subscription is paid for already.
        return skips.Unpriced(method.type) if method.type == "x402" else None
    if (method.currency or "").casefold() != run.ask.currency.casefold():
        return skips.OtherCurrency(method.price, method.currency)
    remaining = _MONEY.subtract(budget, run.spent)
    return skips.OverBudget(method.price, remaining) if method.price > remaining else None


def context_budget(unit: Unit, run: Run) -> Skip | None:
    ceiling, tokens = run.ask.context_budget, run.tokens_of(unit)
    if ceiling is None:
        return None
    if tokens is None:
        return skips.Unmeasured() if run.ask.strict else None
    remaining = ceiling - run.tokens
    return skips.OverContext(tokens, remaining) if tokens > remaining + 1e-9 else None


def ineligibility(unit: Unit, run: Run) -> skips.Ineligible | None:
    if unit.kind in ("skill", "playbook") and not unit.load_eligible:
        return skips.Ungranted(unit.kind)
    if unit.kind == "playbook":
        for step in unit.steps or ():
            part = run.manifest.by_id.get(step.uses or "")
            if part is not None and not part.load_eligible:
                return skips.UngrantedPart(step.id, part.id)
    if unit.access == "authenticated" and not run.ask.credentials:
        return skips.Unauthenticated()
    return None


def payment_options(unit: Unit, run: Run) -> tuple[PaymentMethod, ...]:
    """A unit's own payment block replaces the manifest's."""
    block = unit.payment or run.manifest.payment
    if block is None:
        return (FREE,)
    return block.methods or (PaymentMethod(block.tier or "free"),)


def payment_method(unit: Unit, run: Run) -> PaymentMethod | None:
    """The first listed method that the agent can use. Every agent can use `free`."""
    for method in payment_options(unit, run):
        if method.type == "free" or _among(method.type, run.ask.payment_methods):
            return method
    return None


def _take(unit: Unit, run: Run) -> None:
    method = payment_method(unit, run) or FREE
    if method.price and method.type != "free":
        run.spent = _MONEY.add(run.spent, method.price)
    run.tokens += run.tokens_of(unit) or 0


def _replacement(unit: Unit, run: Run) -> Unit | None:
    """The nearest unit down the chain of successors that passes every other gate of its own."""
    chain: list[str] = []
    found = None
    at = unit.id
    while (successor := run.manifest.successors.get(at)) is not None:
        if at in run.replacements:
            found = run.replacements[at]
            break
        chain.append(at)
        if run.first_skip(successor, _OTHER_UNIT_GATES) is None:
            found = successor
            break
        at = successor.id
    for link in chain:
        run.replacements[link] = found
    return found


def _among(name: str, names: tuple[str, ...]) -> bool:
    return name.casefold() in map(str.casefold, names)


ENFORCE = Profile(
    name="enforce",
    unit_gates=(
        audience,
        not_for,
        temporal,
        deprecated,
        supersession,
        relevance,
        attestation,
        payment,
        access,
        strict,
    ),
    ranked_gates=(max_units, money_budget, context_budget),
    matcher=WordMatcher,
    tie_break=str.casefold,
    take=_take,
)
_OTHER_UNIT_GATES = tuple(gate for gate in ENFORCE.unit_gates if gate is not supersession)
