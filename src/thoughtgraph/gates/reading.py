"""What a search of the documents found for one request, without any of their text.

A trace keeps this beside the manifest and the ask, so it replays after the documents have changed.
The ledger keeps it as JSON: a new field needs a default, and no field may be renamed.
"""

from dataclasses import dataclass, field

from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.gates.model import Unit

# The points of a score of 1.
FULL = 1000


@dataclass(frozen=True, slots=True)
class Passage:
    """One section of a document, to be handed over."""

    # The section's place in its document, from 1.
    number: int
    first_line: int
    last_line: int
    bytes: int
    # The task's words that it holds.
    words: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Match:
    """How well one unit answers the task."""

    points: int
    # The task's words that its intent, triggers or name hold.
    described: tuple[str, ...] = ()
    # The best first. A unit that is too weak a match, or that a rule withholds, has none.
    passages: tuple[Passage, ...] = ()

    @property
    def tokens(self) -> int:
        return -(-sum(passage.bytes for passage in self.passages) // 4)


@dataclass(frozen=True)
class Reading:
    """The units that match best, and the points that `relevance` asks of them."""

    matches: dict[str, Match] = field(default_factory=dict)
    needed: int = 1
    # Whether a far better match, and not the task itself, set `needed`.
    outdone: bool = False
    # Whether the task only steers or chats, so that nothing was searched.
    small_talk: bool = False


class ReadingMatcher(WordMatcher):
    """Takes a unit's points from a reading. `not_for` still compares words."""

    def __init__(self, task: str, reading: Reading) -> None:
        super().__init__(task)
        self._matches = reading.matches

    def points(self, unit: Unit) -> int:
        match = self._matches.get(unit.id)
        return match.points if match else 0

    def score(self, points: int) -> float:
        return points / FULL
