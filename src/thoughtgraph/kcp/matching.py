"""KCP's substring matching, and the order in which it breaks ties."""

import re
import unicodedata
from functools import lru_cache

from thoughtgraph.gates.matching import WEIGHTS, Hits
from thoughtgraph.gates.model import Unit

_STOP_WORDS = frozenset(
    """and are can does for get getting how our should that the this was were what when where which
    who why will with you""".split()  # noqa: SIM905
)
# The start of Unicode's root collation. Letters and all else follow, by code point.
_FIRST = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789"
# Letters that it sorts as accented ones, although they have no decomposed form.
_AS_ACCENTED = str.maketrans(
    {"ø": "o\u0338", "æ": "a\u036fe", "œ": "o\u036fe", "ß": "s\u036fs", "đ": "d\u0335",
     "ð": "d\u036f", "ł": "l\u0335"}
)  # fmt: skip
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"


class SubstringMatcher:
    """Matches a task's words anywhere in a unit's description, as KCP does."""

    def __init__(self, task: str) -> None:
        self.terms = tuple(
            piece
            for piece in re.findall(r"[^\W_]+", task.lower())
            if len(piece.encode("utf-16-le")) >= 6 and piece not in _STOP_WORDS
        )

    def hits(self, unit: Unit) -> Hits:
        intent, name = unit.intent.lower(), f"{unit.id}\n{unit.path}".lower()
        triggers = [trigger.lower() for trigger in unit.triggers]
        return Hits(
            tuple(term for term in self.terms if term in intent),
            tuple(term for term in self.terms if any(term in t or t in term for t in triggers)),
            tuple(term for term in self.terms if term in name),
        )

    def points(self, unit: Unit) -> int:
        return sum(w * len(terms) for w, terms in zip(WEIGHTS, self.hits(unit), strict=True))

    def score(self, points: int) -> float:
        return points

    def term_in(self, text: str) -> str | None:
        return next((term for term in self.terms if term in text.lower()), None)


@lru_cache(maxsize=65536)
def collation_key(text: str) -> tuple[list[int], list[int], list[bool]]:
    """Letters first, then accents, then case."""
    letters, accents, capitals = [], [], []
    for character in unicodedata.normalize("NFD", text):
        for part in character.lower().translate(_AS_ACCENTED):
            if unicodedata.combining(part):
                accents.append(_ACCENTS.find(part) + 1 or ord(part))
                continue
            letters.append(_FIRST.find(part) + 1 or ord(part) + len(_FIRST))
            accents.append(0)
            capitals.append(character.isupper())
    return letters, accents, capitals
