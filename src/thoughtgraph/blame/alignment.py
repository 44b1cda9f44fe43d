"""Finds where the lines that an edit added stand in a file, however they are laid out now."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from thoughtgraph.text.code_lines import essences
from thoughtgraph.text.redact import REDACTED

# A line that occurs more often than this in the file is matched only beside other matching lines.
_MOST_PLACES = 6
# A hunk this short may hold only common lines, so its first line is looked for everywhere.
_SHORT_HUNK = 6
# Rewrapped code is looked up by this many of its first characters.
_START = 16


class Piece(NamedTuple):
    """Lines of a file and of an edit that hold the same code: one of each, unless rewrapped."""

    # Indexes into the file's lines, and into the lines that the hunk added.
    lines: Sequence[int]
    added: Sequence[int]
    # The characters of code, divided by how often the file has that line.
    weight: float


class Code:
    """The lines of a text that hold code, each reduced to its essence: the line without layout."""

    def __init__(self, lines: Sequence[str]) -> None:
        every = essences(lines)
        self.indexes = [index for index, essence in enumerate(every) if essence]
        self.essences = list(filter(None, every))

    def starts(self) -> list[str]:
        """The first characters of code at each line, running on into the next lines."""
        joined, offsets = "".join(self.essences), accumulate(map(len, self.essences), initial=0)
        return [joined[offset : offset + _START] for offset in offsets][:-1]


class FileCode(Code):
    """A file's code, indexed so that many edits can be aligned with it."""

    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__(lines)
        self.lines = lines
        self._places: dict[str, list[int]] = defaultdict(list)
        self._starts: dict[str, list[int]] = defaultdict(list)
        for position, (essence, start) in enumerate(zip(self.essences, self.starts(), strict=True)):
            self._places[essence].append(position)
            self._starts[start].append(position)
        self._weights = [len(each) / len(self._places[each]) for each in self.essences]
        # Retried and repeated edits add the same lines.
        self._seeded: dict[tuple[str, ...], tuple[Code, list[tuple[int, int]]]] = {}

    def look_up(self, lines: Sequence[str]) -> tuple[Code, list[tuple[int, int]]]:
        """The code of some added lines, and the pairs of positions from which a run may grow."""
        if (key := tuple(lines)) not in self._seeded:
            added = Code(lines)
            if REDACTED in "".join(added.essences):
                added.essences = [self._unredacted(each) for each in added.essences]
            self._seeded[key] = added, self._seeds(added)
        return self._seeded[key]

    def runs(self, lines: Sequence[str], is_wanted: Callable[[int], bool]) -> list[list[Piece]]:
        """Each longest stretch over which the file and the added lines hold the same code.

        The list is empty unless some stretch would include a line whose index `is_wanted`.
        """
        added, seeds = self.look_up(lines)
        if not any(is_wanted(self.indexes[place]) for place, _ in seeds):
            return []
        found: list[list[Piece]] = []
        covered: set[tuple[int, int]] = set()
        for seed in seeds:
            if seed not in covered and (run := self._run(added, *seed, covered)):
                found.append(run)
        return found

    def _seeds(self, added: Code) -> list[tuple[int, int]]:
        found = []
        most = len(self.essences) if len(added.essences) <= _SHORT_HUNK else _MOST_PLACES
        for position, (essence, start) in enumerate(
            zip(added.essences, added.starts(), strict=True)
        ):
            places = self._places.get(essence)
            if places is None and start in self._starts:
                places = [
                    place
                    for place in self._starts[start]
                    if essence.startswith(own := self.essences[place]) or own.startswith(essence)
                ]
            if places and len(places) <= (_MOST_PLACES if position else most):
                found += [(place, position) for place in places]
        return found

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
        """The one line of the file that differs only where a secret was redacted, if any."""
        if REDACTED not in essence or essence in self._places:
            return essence
        parts = essence.split(REDACTED)
        if len(parts) > 4 or len("".join(parts)) < 4:
            return essence
        pattern = re.compile(".{1,500}".join(map(re.escape, parts)))
        fitting = [each for each in self._places if pattern.fullmatch(each)]
        return fitting[0] if len(fitting) == 1 else essence


def _same_code(ours: list[str], i: int, theirs: list[str], j: int) -> tuple[int, int] | None:
    """Joins lines from `i` and from `j` until both sides hold the same code, and gives the ends."""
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
