"""The result of one run of the cascade: a verdict for every unit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from thoughtgraph.gates.model import Unit
from thoughtgraph.gates.profile import Run
from thoughtgraph.gates.skips import Irrelevant, Skip


class FunnelRow(NamedTuple):
    """How many units reached a gate, and how many passed it."""

    gate: str
    reached: int
    passed: int


@dataclass(frozen=True, eq=False)
class Trace:
    """The verdict on every unit of a manifest, for one request."""

    run: Run
    # Why each unit was skipped, in manifest order. A selected unit has None.
    verdicts: list[Skip | None]

    @cached_property
    def selected(self) -> tuple[str, ...]:
        """The ids of the selected units, best first."""
        return tuple(unit.id for unit in self.run.selected)

    @cached_property
    def skipped(self) -> dict[str, Skip]:
        """What stopped each of the others, by id, in manifest order."""
        pairs = zip(self.run.manifest.units, self.verdicts, strict=True)
        return {unit.id: skip for unit, skip in pairs if skip is not None}

    @cached_property
    def funnel(self) -> tuple[FunnelRow, ...]:
        stopped = Counter(skip.gate for skip in self.verdicts if skip is not None)
        return funnel_of(self.run.profile.gate_names, len(self.verdicts), stopped)

    def score(self, unit: Unit | str) -> float | None:
        """The unit's relevance score, or None if an earlier gate stopped the unit."""
        unit = self.run.manifest.by_id[unit] if isinstance(unit, str) else unit
        skip = self.skipped.get(unit.id)
        if type(skip) is Irrelevant:
            return self.run.matcher.score(0)
        if skip is not None and skip.gate in self._before_relevance:
            return None
        return self.run.matcher.score(self.run.points_of(unit))

    @cached_property
    def _before_relevance(self) -> tuple[str, ...]:
        names = self.run.profile.gate_names
        return names[: names.index("relevance")]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trace) and self._outcome() == other._outcome()

    def _outcome(self) -> object:
        scores = [self.score(unit) for unit in self.run.manifest.units]
        return self.run.ask, self.selected, self.skipped, scores


def funnel_of(
    gates: Sequence[str], units: int, stopped: Mapping[str, int]
) -> tuple[FunnelRow, ...]:
    rows = []
    for gate in gates:
        rows.append(FunnelRow(gate, units, units - stopped.get(gate, 0)))
        units = rows[-1].passed
    return tuple(rows)
