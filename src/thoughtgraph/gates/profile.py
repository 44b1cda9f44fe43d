"""A profile, which lists the gates, and the state that they share during one plan."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from thoughtgraph.gates.matching import Matcher
from thoughtgraph.gates.model import Ask, Manifest, Unit
from thoughtgraph.gates.reading import Reading
from thoughtgraph.gates.skips import Skip

Gate = Callable[[Unit, "Run"], Skip | None]


@dataclass(frozen=True)
class Profile:
    """A list of gates, each named after its function, and how units are matched and ranked."""

    name: str
    # Asked of each unit alone, in order, until one stops it.
    unit_gates: tuple[Gate, ...]
    # Asked of the survivors, best first, so they can depend on what is already taken.
    ranked_gates: tuple[Gate, ...]
    matcher: Callable[[str], Matcher]
    tie_break: Callable[[str], Any]
    # Takes a selected unit's price and size out of the budgets.
    take: Callable[[Unit, "Run"], None]

    @property
    def gate_names(self) -> tuple[str, ...]:
        return tuple(gate.__name__ for gate in self.unit_gates + self.ranked_gates)


@dataclass(slots=True)
class Run:
    """One plan in progress."""

    manifest: Manifest
    ask: Ask
    profile: Profile
    matcher: Matcher
    # Looks a unit's points up in an index, which is quicker than asking the matcher.
    indexed: Callable[[Unit], int] | None = None
    # What a search of the documents found, if they were searched.
    reading: Reading | None = None
    # Without an index: the matcher's points by unit id, filled as units reach `relevance`.
    points: dict[str, int] = field(default_factory=dict)
    replacements: dict[str, Unit | None] = field(default_factory=dict)
    rank: int = 0
    selected: list[Unit] = field(default_factory=list)
    spent: Decimal = Decimal(0)
    tokens: float = 0
    # Room for values that several gates of a profile share.
    notes: dict[object, Any] = field(default_factory=dict)

    def points_of(self, unit: Unit) -> int:
        if self.indexed:
            return self.indexed(unit)
        points = self.points.get(unit.id)
        if points is None:
            points = self.points[unit.id] = self.matcher.points(unit)
        return points

    def score_of(self, unit: Unit) -> float:
        return self.matcher.score(self.points_of(unit))

    def tokens_of(self, unit: Unit) -> float | None:
        """The size of what would be handed over, if that is known."""
        return unit.tokens if self.reading is None else self.reading.matches[unit.id].tokens

    def first_skip(self, unit: Unit, gates: tuple[Gate, ...]) -> Skip | None:
        for gate in gates:
            skip = gate(unit, self)
            if skip is not None:
                return skip
        return None
