"""Every gate that keeps a unit out, and the smallest change that gets it past each.

Each change is tried by planning again, until the unit is selected. So the remedy is known to work,
even where it lets other units in that then compete for the budgets.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from thoughtgraph.gates import enforce, skips
from thoughtgraph.gates.cascade import plan, scan
from thoughtgraph.gates.model import Ask, Manifest, Temporal, Unit
from thoughtgraph.gates.profile import Profile
from thoughtgraph.gates.reading import Reading
from thoughtgraph.gates.trace import Trace
from thoughtgraph.text.query import words_of

# After this many small raises of a budget, it is lifted.
_MOST_RAISES = 25
# What a search of the documents finds, or None where units are matched by description.
Search = Callable[[Manifest, Ask], Reading | None]


@dataclass(frozen=True)
class Obstacle:
    """A gate that stops the unit, and the change that gets the unit past it."""

    gate: str
    # The first plan in which this gate stopped the unit.
    trace: Trace
    change: str


@dataclass(frozen=True)
class Remedy:
    """The changes that let a unit in, and the manifest and ask with all of them made."""

    obstacles: list[Obstacle]
    manifest: Manifest
    ask: Ask
    # The plan with every change made.
    trace: Trace


def remedy(
    manifest: Manifest,
    ask: Ask,
    name: str,
    profile: Profile,
    search: Search = lambda manifest, ask: None,
    *,
    searches_anew: bool = True,
) -> Remedy:
    """`searches_anew` is false if `search` only repeats a recording, and sees no new trigger."""
    original, first_ask = manifest, ask
    met: dict[str, Trace] = {}
    changes: dict[str, dict[str, None]] = {}
    for attempt in range(4 * _MOST_RAISES):
        trace = (plan if manifest is original else scan)(
            manifest, ask, profile, search(manifest, ask)
        )
        if (skip := trace.skipped.get(name)) is None:
            break
        met.setdefault(skip.gate, trace)
        unit = manifest.by_id[name]
        if skip.gate == "relevance" and trace.run.reading:
            manifest, ask, words = _past_a_search(unit, trace, searches_anew)
            if ask.unit == name:
                # Asking for the unit by name is enough, so the triggers that were tried are
                # dropped.
                changes.pop(skip.gate, None)
        else:
            manifest, ask, words = _past(skip, unit, trace, lift=attempt > _MOST_RAISES)
        changes.setdefault(skip.gate, {})[words] = None
    obstacles = [
        Obstacle(
            gate,
            met[gate],
            ", and ".join(filter(None, changes[gate])) or _raised(gate, first_ask, ask),
        )
        for gate in profile.gate_names
        if gate in met
    ]
    return Remedy(obstacles, manifest, ask, trace)


def _past(skip: skips.Skip, unit: Unit, trace: Trace, *, lift: bool) -> tuple[Manifest, Ask, str]:
    """The words are left empty for a limit, which is worded once its total is known."""
    manifest, ask, window = trace.run.manifest, trace.run.ask, unit.temporal or Temporal()

    def asking(words: str, **changes: Any) -> tuple[Manifest, Ask, str]:
        return manifest, replace(ask, **changes), words

    def editing(words: str, **changes: Any) -> tuple[Manifest, Ask, str]:
        units = tuple(replace(unit, **changes) if each is unit else each for each in manifest.units)
        return replace(manifest, units=units), ask, words

    match skip:
        case skips.WrongAudience(audience):
            return asking(f"ask with the role {audience[0]}", role=audience[0])
        case skips.NotFor(entry):
            return editing(
                f'take "{entry}" out of its not_for',
                not_for=tuple(each for each in unit.not_for if each != entry),
            )
        case skips.NotYetValid():
            return editing(
                f"bring its valid_from forward to {ask.as_of}",
                temporal=replace(window, valid_from=ask.as_of, from_time=""),
            )
        case skips.Expired():
            return editing(
                f"extend its valid_until to {ask.as_of}",
                temporal=replace(window, valid_until=ask.as_of, until_time="~"),
            )
        case skips.Deprecated():
            return editing(f"end its being {unit.deprecated_as or 'deprecated'}", deprecated=False)
        case skips.Superseded():
            return editing(
                "remove its superseded_by",
                temporal=replace(window, superseded_by=None, final=False),
            )
        case skips.Irrelevant() if trace.run.matcher.terms:
            word = max(trace.run.matcher.terms, key=len)
            return editing(f'add "{word}" to its triggers', triggers=(*unit.triggers, word))
        case skips.Irrelevant():
            return asking("give the task a word to match", task=f"{ask.task} {unit.id} document")
        case skips.Unattested(trusted) if trusted:
            return asking(f"present an attestation by {trusted[0]}", attestation=trusted[0])
        case skips.Unattested():
            return (
                replace(manifest, trusted_providers=("PROVIDER",)),
                ask,
                "name a trusted provider in the manifest",
            )
        case skips.Unpaid():
            method = min(
                enforce.payment_options(unit, trace.run), key=lambda each: each.price or 0
            ).type
            return asking(
                f"allow payment by {method}", payment_methods=(*ask.payment_methods, method)
            )
        case skips.MissingScope(missing):
            return asking(
                f"grant the credential {' and '.join(missing)}",
                credentials=(*ask.credentials, *missing),
            )
        case skips.NoCredentials() | skips.Unauthenticated():
            return asking("grant any credential", credentials=("any",))
        case skips.OverCap():
            return asking("", max_units=_places_needed(unit, trace))
        case skips.OverBudget(price, remaining) if not lift:
            return asking("", budget=(ask.budget or Decimal(0)) + price - remaining)
        case skips.OverContext(tokens, remaining) if not lift:
            return asking("", context_budget=(ask.context_budget or 0) + tokens - remaining)
        case skips.Unmeasured():
            return asking("switch strict mode off", strict=False)
    if skip.gate in ("money_budget", "context_budget"):
        return asking("", **{"budget" if skip.gate == "money_budget" else "context_budget": None})
    return asking("switch strict mode off", strict=False)


def _past_a_search(unit: Unit, trace: Trace, searches_anew: bool) -> tuple[Manifest, Ask, str]:
    """One more trigger, while the task has a word to give. After that, a request by name."""
    manifest, ask = trace.run.manifest, trace.run.ask
    words = [word.text for word in words_of(ask.task) if not word.is_name]
    untried = [
        word for word in sorted(words, key=len, reverse=True)[:4] if word not in unit.triggers
    ]
    if not (searches_anew and untried) or ask.unit or ask.changing:
        return manifest, replace(ask, unit=unit.id), f'ask for it by name, with unit="{unit.id}"'
    edited = replace(unit, triggers=(*unit.triggers, untried[0]))
    units = tuple(edited if each is unit else each for each in manifest.units)
    return replace(manifest, units=units), ask, f'add "{untried[0]}" to its triggers'


def _places_needed(unit: Unit, trace: Trace) -> int:
    """One more than the better units that would be taken if there were no cap."""
    run = trace.run
    uncapped = plan(
        run.manifest, replace(run.ask, max_units=len(run.manifest.units)), run.profile, run.reading
    ).run

    def rank(each: Unit) -> tuple[int, Any, int]:
        return -uncapped.points_of(each), run.profile.tie_break(each.id), each.line

    return max(sum(rank(each) < rank(unit) for each in uncapped.selected), run.ask.max_units) + 1


def _raised(gate: str, before: Ask, after: Ask) -> str:
    if gate == "max_units":
        return f"raise the cap from {before.max_units:,} to {after.max_units:,}"
    if gate == "money_budget" and after.budget is not None and before.budget is not None:
        return (
            f"allow {after.budget - before.budget:f} {after.currency} more, a budget of"
            f" {after.budget:f}"
        )
    if (
        gate == "context_budget"
        and after.context_budget is not None
        and before.context_budget is not None
    ):
        return (
            f"allow {after.context_budget - before.context_budget:,.0f} more tokens, a budget of"
            f" {after.context_budget:,.0f}"
        )
    return f"lift the {'money' if gate == 'money_budget' else 'token'} budget"
