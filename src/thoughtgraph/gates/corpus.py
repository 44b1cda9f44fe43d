"""Documents in the form that ranking reads.

Text is held as *codes*: a string with one character for each word. Finding a word, or two words
in a row, is then a search in a short string.
"""

import struct
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

# No word has this code.
_BETWEEN = "\0"
_PLACE = struct.Struct("<III")


class CodedSection(NamedTuple):
    """One section of a document."""

    first_line: int
    last_line: int
    bytes: int
    headings: str
    words: str


class CodedText(NamedTuple):
    """A document, packed so that a thousand of them load and are skimmed quickly."""

    # Each word once. In the same order, how many sections have it, and the most times in one.
    distinct: str = ""
    spread: bytes = b""
    peaks: bytes = b""
    # The parts of its sections, one section after another.
    places: bytes = b""
    headings: str = ""
    words: str = ""

    @classmethod
    def of(cls, sections: Sequence[CodedSection]) -> "CodedText":
        spread: Counter[str] = Counter()
        peaks: dict[str, int] = {}
        for section in sections:
            counts = Counter(section.words + 2 * section.headings)
            spread.update(counts.keys())
            peaks |= {code: n for code, n in counts.items() if n > peaks.get(code, 0)}
        return cls(
            "".join(spread),
            bytes([n if n < 255 else 255 for n in spread.values()]),
            bytes([n if n < 255 else 255 for n in peaks.values()]),
            b"".join(_PLACE.pack(*section[:3]) for section in sections),
            _BETWEEN.join(section.headings for section in sections),
            _BETWEEN.join(section.words for section in sections),
        )

    @property
    def section_count(self) -> int:
        return len(self.places) // _PLACE.size

    def sections(self) -> list[CodedSection]:
        headings, words = self.headings.split(_BETWEEN), self.words.split(_BETWEEN)
        places = enumerate(_PLACE.iter_unpack(self.places))
        return [CodedSection(a, b, size, headings[at], words[at]) for at, (a, b, size) in places]


class CodedUnit(NamedTuple):
    """A unit's description and text."""

    id: str
    intent: str
    triggers: str
    text: CodedText = CodedText()


class Uses(NamedTuple):
    """Where one word is used. Units are named by their places in the corpus."""

    sections: int
    # For each unit whose text has it, the most times that one section does.
    peaks: dict[int, int]
    # The units whose description has it.
    described: list[int]


@dataclass
class Corpus:
    """What one manifest lets a request search."""

    # A word's character. Empty if nothing here has the word.
    code: Callable[[str], str]
    units: list[CodedUnit]
    # The units that a rule withholds. They come without text, and affect no other unit's score.
    withheld: list[CodedUnit] = field(default_factory=list)
    # How many more units there are, known to match less well.
    others: int = 0

    def __post_init__(self) -> None:
        self.sections = sum(unit.text.section_count or 1 for unit in self.units)
        self.length = sum(len(unit.text.words) for unit in self.units)
        self._texts = [unit.text for unit in self.units]
        self._distinct = [text.distinct for text in self._texts]
        self._described = [unit.intent + unit.triggers for unit in self.units]
        self.uses = lru_cache(maxsize=2000)(self._uses)

    def _uses(self, code: str) -> Uses:
        texts, found = self._texts, enumerate(map(str.find, self._distinct, repeat(code)))
        places = [pair for pair in found if pair[1] >= 0]
        return Uses(
            sum([texts[unit].spread[at] for unit, at in places]),
            {unit: texts[unit].peaks[at] for unit, at in places},
            [unit for unit, text in enumerate(self._described) if code in text],
        )
