"""Runs a profile's gates over a manifest, and gives the trace."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from thoughtgraph.gates.enforce import ENFORCE, IRRELEVANT, money_budget, not_for, relevance
from thoughtgraph.gates.index import index_of
from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.gates.model import Ask, Manifest, Unit
from thoughtgraph.gates.profile import Profile, Run
from thoughtgraph.gates.reading import Reading, ReadingMatcher
from thoughtgraph.gates.skips import Irrelevant, Skip
from thoughtgraph.gates.trace import Trace
from thoughtgraph.gates.wording import reason
from thoughtgraph.text.stemmer import stem

# Stored with each trace. Raise it when the same manifest and ask can give another verdict.
ENGINE_VERSION = 2
_Verdicts = list[Skip | None]


def scan(
    manifest: Manifest, ask: Ask, profile: Profile = ENFORCE, reading: Reading | None = None
) -> Trace:
    """Put every unit through the gates. Best for a manifest that is planned only once.

    `reading` is what a search of the documents found. Without one, units are matched by their
    intent, triggers and name alone.
    """
    if reading is not None:
        return _plan_reading(manifest, ask, profile, reading)
    run = Run(manifest, ask, profile, profile.matcher(ask.task))
    verdicts = [run.first_skip(unit, profile.unit_gates) for unit in manifest.units]
    units = manifest.units
    survivors = [at for at, skip in enumerate(verdicts) if skip is None]
    survivors.sort(key=lambda at: (-run.points[units[at].id], profile.tie_break(units[at].id)))
    return _fill(run, verdicts, survivors)


def plan(
    manifest: Manifest, ask: Ask, profile: Profile = ENFORCE, reading: Reading | None = None
) -> Trace:
    """The same trace as `scan`, and faster once the manifest has been planned before.

    For most units the task decides only whether they are relevant. Their verdicts either way are
    kept, so that only those which the task excludes, or may replace, meet the gates again.
    """
    matcher = profile.matcher(ask.task)
    if reading or not isinstance(matcher, WordMatcher) or matcher.stemmer is not stem:
        return scan(manifest, ask, profile, reading)
    warm, units, index = _warm(manifest), manifest.units, index_of(manifest)

    points = index.points(matcher.parsed)
    run = Run(manifest, ask, profile, matcher, lambda unit: points.get(warm.positions[unit.id], 0))
    taskless = replace(ask, task="", max_units=0, budget=None, context_budget=None)
    if_irrelevant, if_relevant = warm.verdicts(taskless, profile)
    verdicts = if_irrelevant.copy()
    for at in points:
        verdicts[at] = if_relevant[at]
    for at in index.excluding(matcher.parsed) | warm.replaceable(points):
        verdicts[at] = run.first_skip(units[at], profile.unit_gates)

    survivors = sorted([at for at in points if verdicts[at] is None], key=warm.ties(profile))
    survivors.sort(key=points.__getitem__, reverse=True)
    return _fill(run, verdicts, survivors)


def withheld_by_rule(manifest: Manifest, ask: Ask) -> dict[str, Skip]:
    """What stops each unit that this request cannot have, however relevant the unit is.

    The text of these units is never searched. So they pass `relevance` unjudged, and no verdict,
    score or reason can depend on what they say.
    """
    warm = _warm(manifest)
    withheld = warm.withheld(replace(ask, task="", max_units=0, context_budget=None))
    run = _all_relevant(manifest, ask)
    excluded = [unit.id for unit in warm.excluding if not_for(unit, run)]
    if not excluded:
        return withheld
    # Whatever an excluded unit would have replaced meets the gates again too.
    positions = {warm.positions[name] for name in excluded}
    units = [manifest.units[at] for at in positions | warm.replaceable(positions)]
    again = {unit.id for unit in units}
    kept = {name: skip for name, skip in withheld.items() if name not in again}
    return kept | _rule_verdicts(units, run)


def rule_reasons(manifest: Manifest, ask: Ask) -> dict[str, tuple[str, str]]:
    """The gate and the reason for each unit that the agent cannot have for any task.

    Being irrelevant, or over a cap or a budget, is no such reason.
    """
    run = _all_relevant(manifest, replace(ask, task=""))
    stopped = ((unit, run.first_skip(unit, ENFORCE.unit_gates)) for unit in manifest.units)
    return {unit.id: (skip.gate, reason(skip, unit, run)) for unit, skip in stopped if skip}


def _all_relevant(manifest: Manifest, ask: Ask) -> Run:
    return Run(manifest, ask, ENFORCE, WordMatcher(ask.task), indexed=lambda unit: 1)


def _rule_verdicts(units: Iterable[Unit], run: Run) -> dict[str, Skip]:
    # A unit that costs more than the whole budget could never be given either.
    gates = (*ENFORCE.unit_gates, money_budget)
    return {unit.id: skip for unit in units if (skip := run.first_skip(unit, gates))}


def _plan_reading(manifest: Manifest, ask: Ask, profile: Profile, reading: Reading) -> Trace:
    matcher = ReadingMatcher(ask.task, reading)
    run = Run(manifest, ask, profile, matcher, matcher.points, reading)
    units, positions = manifest.units, _warm(manifest).positions
    verdicts: _Verdicts = [IRRELEVANT] * len(units)
    matched = [positions[name] for name in reading.matches if name in positions]
    for at in matched:
        verdicts[at] = relevance(units[at], run)
    for name, skip in withheld_by_rule(manifest, ask).items():
        verdicts[positions[name]] = skip
    survivors = [at for at in matched if verdicts[at] is None]
    survivors.sort(key=lambda at: (-run.points_of(units[at]), profile.tie_break(units[at].id), at))
    return _fill(run, verdicts, survivors)


def _warm(manifest: Manifest) -> "_Warm":
    if "warm" not in manifest.derived:
        manifest.derived["warm"] = _Warm(manifest)
    warm: _Warm = manifest.derived["warm"]
    return warm


def _fill(run: Run, verdicts: _Verdicts, survivors: list[int]) -> Trace:
    """One greedy pass, best first. A unit that is refused takes no place and spends nothing."""
    units, gates = run.manifest.units, run.profile.ranked_gates
    for run.rank, at in enumerate(survivors, start=1):
        unit = units[at]
        # The same as `run.first_skip`, written out because it runs for thousands of units.
        for gate in gates:
            if (skip := gate(unit, run)) is not None:
                verdicts[at] = skip
                break
        else:
            run.profile.take(unit, run)
            run.selected.append(unit)
    return Trace(run, verdicts)


class _Warm:
    """What `plan` keeps for a manifest. Units are named by their position in it."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.positions = positions = {unit.id: at for at, unit in enumerate(manifest.units)}
        self._predecessors: dict[int, list[int]] = {}
        for name, successor in manifest.successors.items():
            self._predecessors.setdefault(positions[successor.id], []).append(positions[name])
        self.verdicts = lru_cache(maxsize=16)(self._verdicts)
        self.withheld = lru_cache(maxsize=16)(self._withheld)
        self.excluding = [unit for unit in manifest.units if unit.not_for]
        self.ties = lru_cache(maxsize=2)(self._ties)

    def replaceable(self, relevant: Iterable[int]) -> set[int]:
        """The units that have a relevant one somewhere down their chain of successors."""
        found: set[int] = set()
        waiting = list(self._predecessors.keys() & relevant)
        while waiting:
            for at in self._predecessors.get(waiting.pop(), ()):
                if at not in found:
                    found.add(at)
                    waiting.append(at)
        return found

    def _verdicts(self, ask: Ask, profile: Profile) -> tuple[_Verdicts, _Verdicts]:
        """Each unit's verdict if nothing is relevant, and its verdict if it alone is."""
        run = Run(self._manifest, ask, profile, profile.matcher(""), indexed=lambda unit: 0)
        after = profile.gate_names.index("relevance") + 1
        early, late = profile.unit_gates[:after], profile.unit_gates[after:]
        units = self._manifest.units
        irrelevant = [run.first_skip(unit, early) for unit in units]
        return irrelevant, [
            run.first_skip(unit, late) if isinstance(skip, Irrelevant) else skip
            for unit, skip in zip(units, irrelevant, strict=True)
        ]

    def _withheld(self, ask: Ask) -> dict[str, Skip]:
        return _rule_verdicts(self._manifest.units, _all_relevant(self._manifest, ask))

    def _ties(self, profile: Profile) -> Callable[[int], int]:
        """Each unit's place among those with the same points."""
        units = self._manifest.units
        order = sorted(range(len(units)), key=lambda at: profile.tie_break(units[at].id))
        places = [0] * len(order)
        for place, at in enumerate(order):
            places[at] = place
        return places.__getitem__
