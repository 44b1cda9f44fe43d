"""The engine: runs a profile's gates over a manifest."""

from dataclasses import replace
from functools import lru_cache

from thoughtgraph.gates.enforce import ENFORCE
from thoughtgraph.gates.index import WordIndex
from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.gates.model import Ask, Manifest
from thoughtgraph.gates.run import Profile, Run
from thoughtgraph.gates.skips import Skip
from thoughtgraph.gates.trace import Trace

# Stored with each trace. Raise it when the same manifest and ask can give another verdict.
ENGINE_VERSION = 1


def scan(manifest: Manifest, ask: Ask, profile: Profile = ENFORCE) -> Trace:
    """Put every unit through the gates. Best for a manifest that is planned only once."""
    run = Run(manifest, ask, profile, profile.matcher(ask.task))
    verdicts = [run.first_skip(unit, profile.unit_gates) for unit in manifest.units]
    return _fill(run, verdicts, [at for at, skip in enumerate(verdicts) if skip is None])


def plan(manifest: Manifest, ask: Ask, profile: Profile = ENFORCE) -> Trace:
    """The same trace as `scan`, and faster once the manifest has been planned before.

    A unit that shares no word with the task gets the verdict that it would get for no task at
    all. Those verdicts are kept, and only the units that the task touches meet the gates again.
    """
    matcher = profile.matcher(ask.task)
    if not isinstance(matcher, WordMatcher):
        return scan(manifest, ask, profile)
    if "warm" not in manifest.derived:
        manifest.derived["warm"] = _Warm(manifest)
    warm: _Warm = manifest.derived["warm"]
    units = manifest.units

    run = Run(manifest, ask, profile, matcher, points=warm.no_points.copy())
    points = warm.index.points(matcher.parsed)
    for at, earned in points.items():
        run.points[units[at].id] = earned

    taskless = replace(ask, task="", max_units=0, budget=None, context_budget=None)
    verdicts = warm.verdicts(taskless, profile).copy()
    touched = sorted({*points, *warm.index.excluding(matcher.parsed), *warm.superseded})
    for at in touched:
        verdicts[at] = run.first_skip(units[at], profile.unit_gates)
    return _fill(run, verdicts, [at for at in touched if verdicts[at] is None])


class _Warm:
    """What `plan` keeps for a manifest."""

    def __init__(self, manifest: Manifest) -> None:
        self.index = WordIndex(manifest)
        self.no_points = dict.fromkeys(manifest.by_id, 0)
        # A task can touch these through their successors.
        self.superseded = [at for at, unit in enumerate(manifest.units) if unit.superseded_by]
        self.verdicts = lru_cache(maxsize=16)(
            lambda ask, profile: scan(manifest, ask, profile).verdicts
        )


def _fill(run: Run, verdicts: list[Skip | None], survivors: list[int]) -> Trace:
    """One greedy pass, best first. A unit that is refused takes no place and spends nothing."""
    units, profile = run.manifest.units, run.profile
    survivors.sort(key=lambda at: profile.tie_break(units[at].id))
    survivors.sort(key=lambda at: run.points[units[at].id], reverse=True)
    for run.rank, at in enumerate(survivors, start=1):
        skip = verdicts[at] = run.first_skip(units[at], profile.ranked_gates)
        if skip is None:
            profile.take(units[at], run)
            run.selected.append(units[at])
    return Trace(run, verdicts)
