"""The engine: runs a profile's gates over a manifest."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from thoughtgraph.gates.enforce import ENFORCE
from thoughtgraph.gates.index import index_of
from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.gates.model import Ask, Manifest
from thoughtgraph.gates.profile import Profile, Run
from thoughtgraph.gates.skips import Irrelevant, Skip
from thoughtgraph.gates.trace import Trace
from thoughtgraph.text.stemmer import stem

# Stored with each trace. Raise it when the same manifest and ask can give another verdict.
ENGINE_VERSION = 2
_Verdicts = list[Skip | None]


def scan(manifest: Manifest, ask: Ask, profile: Profile = ENFORCE) -> Trace:
    """Put every unit through the gates. Best for a manifest that is planned only once."""
    run = Run(manifest, ask, profile, profile.matcher(ask.task))
    verdicts = [run.first_skip(unit, profile.unit_gates) for unit in manifest.units]
    units = manifest.units
    survivors = [at for at, skip in enumerate(verdicts) if skip is None]
    survivors.sort(key=lambda at: (-run.points[units[at].id], profile.tie_break(units[at].id)))
    return _fill(run, verdicts, survivors)


def plan(manifest: Manifest, ask: Ask, profile: Profile = ENFORCE) -> Trace:
    """The same trace as `scan`, and faster once the manifest has been planned before.

    For most units the task decides only whether they are relevant. Their verdicts either way are
    kept, so that only those which the task excludes, or may replace, meet the gates again.
    """
    matcher = profile.matcher(ask.task)
    if not isinstance(matcher, WordMatcher) or matcher.stemmer is not stem:
        return scan(manifest, ask, profile)
    if "warm" not in manifest.derived:
        manifest.derived["warm"] = _Warm(manifest)
    warm: _Warm = manifest.derived["warm"]
    units, index = manifest.units, index_of(manifest)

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


def _fill(run: Run, verdicts: _Verdicts, survivors: list[int]) -> Trace:
    """One greedy pass, best first. A unit that is refused takes no place and spends nothing."""
    units, gates = run.manifest.units, run.profile.ranked_gates
    for run.rank, at in enumerate(survivors, start=1):
        unit = units[at]
        # As `run.first_skip`, without the cost of a call for each of thousands.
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
        """Each unit's if nothing is relevant, and if it alone is."""
        run = Run(self._manifest, ask, profile, profile.matcher(""), indexed=lambda unit: 0)
        after = profile.gate_names.index("relevance") + 1
        early, late = profile.unit_gates[:after], profile.unit_gates[after:]
        units = self._manifest.units
        irrelevant = [run.first_skip(unit, early) for unit in units]
        return irrelevant, [
            run.first_skip(unit, late) if isinstance(skip, Irrelevant) else skip
            for unit, skip in zip(units, irrelevant, strict=True)
        ]

    def _ties(self, profile: Profile) -> Callable[[int], int]:
        """Each unit's place among those with the same points."""
        units = self._manifest.units
        order = sorted(range(len(units)), key=lambda at: profile.tie_break(units[at].id))
        places = [0] * len(order)
        for place, at in enumerate(order):
            places[at] = place
        return places.__getitem__
