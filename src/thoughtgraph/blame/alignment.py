"""Finds where the lines that an edit added stand in a file, however they are laid out now."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from thoughtgraph.text.code_lines import essences
from thoughtgraph.text.redact import REDACTED

# A line that the file has more often than this is looked for only beside other lines.
_MOST_PLACES = 6
# A hunk of so few lines may have only common ones, so its first is looked for everywhere.
_SHORT_HUNK = 6
# Rewrapped code is looked up by so many of its first characters.
_START = 10


class Piece(NamedTuple):
    """Lines of a file and of an edit that hold the same code: one of each, unless rewrapped."""

    # Indexes into the file's lines, and into the lines that the hunk added.
    lines: Sequence[int]
    added: Sequence[int]
    # The characters of code, divided by how often the file has that line.
    weight: float


class Code:
    """The lines of a text that hold more than layout."""

    def __init__(self, lines: Sequence[str]) -> None:
        every = essences(lines)
        self.indexes = [index for index, essence in enumerate(every) if essence]
        self.essences = [every[index] for index in self.indexes]

    def start(self, position: int) -> str:
        """The first characters from that line on, whichever lines they are in."""
        first = self.essences[position]
        if len(first) >= _START:
            return first[:_START]
        return "".join(self.essences[position : position + _START])[:_START]


class FileCode(Code):
    """A file's code, indexed so that many edits can be aligned with it."""

    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__(lines)
        self._places: dict[str, list[int]] = defaultdict(list)
        self._starts: dict[str, list[int]] = defaultdict(list)
        for position, essence in enumerate(self.essences):
            self._places[essence].append(position)
            self._starts[self.start(position)].append(position)
        self._weights = [len(each) / len(self._places[each]) for each in self.essences]

    def runs(self, added: Code, is_wanted: Callable[[int], bool]) -> list[list[Piece]]:
        """Each longest stretch over which the file and the added lines hold the same code.

        There are none unless one of them would include a line whose index `is_wanted`.
        """
        if REDACTED in "".join(added.essences):
            added.essences = [self._unredacted(each) for each in added.essences]
        seeds = list(self._seeds(added))
        if not any(is_wanted(self.indexes[place]) for place, _ in seeds):
            return []
        found: list[list[Piece]] = []
        covered: set[tuple[int, int]] = set()
        for seed in seeds:
            if seed not in covered and (run := self._run(added, *seed, covered)):
                found.append(run)
        return found

    def _seeds(self, added: Code) -> Iterator[tuple[int, int]]:
        """The positions, in the file and among the added lines, from which a run may grow."""
        is_short = len(added.essences) <= _SHORT_HUNK
        for position, essence in enumerate(added.essences):
            places = self._places.get(essence) or [
                place
                for place in self._starts.get(added.start(position), ())
                if essence.startswith(own := self.essences[place]) or own.startswith(essence)
            ]
            if len(places) <= _MOST_PLACES or (is_short and not position):
                for place in places:
                    yield place, position

    def _run(
        self, added: Code, place: int, position: int, covered: set[tuple[int, int]]
    ) -> list[Piece]:
        ours, theirs = self.essences, added.essences
        while place and position and ours[place - 1] == theirs[position - 1]:
            place, position = place - 1, position - 1
        pieces = []
        while ends := _same_code(ours, place, theirs, position):
            covered.add((place, position))
            lines, own = self.indexes[place : ends[0]], added.indexes[position : ends[1]]
            pieces.append(Piece(lines, own, sum(self._weights[place : ends[0]])))
            place, position = ends
        return pieces

    def _unredacted(self, essence: str) -> str:
        """The file's line that differs only where a secret was taken out, if there is just one."""
        if REDACTED not in essence or essence in self._places:
            return essence
        parts = essence.split(REDACTED)
        if len(parts) > 4 or len("".join(parts)) < 4:
            return essence
        pattern = re.compile(".{1,500}".join(map(re.escape, parts)))
        fitting = [each for each in self._places if pattern.fullmatch(each)]
        return fitting[0] if len(fitting) == 1 else essence


def _same_code(ours: list[str], i: int, theirs: list[str], j: int) -> tuple[int, int] | None:
    """Where the fewest lines from `i` and from `j` that hold the same code end."""
    if i == len(ours) or j == len(theirs):
        return None
    left, right, i, j = ours[i], theirs[j], i + 1, j + 1
    while left != right:
        if right.startswith(left) and i < len(ours):
            left, i = left + ours[i], i + 1
        elif left.startswith(right) and j < len(theirs):
            right, j = right + theirs[j], j + 1
        else:
            return None
    return i, j
