"""Tells the names that are particular to a project from the words that any programmer knows."""

import re
from collections.abc import Iterator
from functools import lru_cache

from thoughtgraph.capture.links.common_words import COMMON_WORDS

_SEPARATORS = bytes(
    byte if byte < 128 and (chr(byte).isalnum() or byte == ord("_")) else ord(" ")
    for byte in range(256)
)
_PARTS = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_in(text: str) -> list[bytes]:
    """The runs of letters, digits and underscores. This runs on all tool output, so it is quick."""
    return text.encode(errors="replace").translate(_SEPARATORS).split()


@lru_cache(maxsize=65536)
def rarity(word: bytes) -> int:
    """0 for a plain word, or a name made only of common ones. Else the number of its parts."""
    parts = _PARTS.findall(word) if 6 <= len(word) <= 80 else []
    if len(parts) < 2 or word.startswith(b"__"):
        return 0
    if len(parts) < 4 and COMMON_WORDS.issuperset(part.decode().lower() for part in parts):
        return 0
    return len(parts)


def names_in(text: str) -> list[bytes]:
    """The names that are not common, each once, in order."""
    return [word for word in dict.fromkeys(words_in(text)) if rarity(word)]


def positions_of(wanted: str, text: str) -> Iterator[int]:
    """Where `wanted` stands in the text, and is not part of a longer word."""
    at = text.find(wanted)
    while at >= 0:
        before, after = text[max(at - 1, 0) : at], text[at + len(wanted) : at + len(wanted) + 1]
        if not (_is_in_word(before) and _is_in_word(wanted[0])) and not (
            _is_in_word(after) and _is_in_word(wanted[-1])
        ):
            yield at
        at = text.find(wanted, at + 1)


def _is_in_word(character: str) -> bool:
    return character == "_" or (character.isascii() and character.isalnum())


def line_with(text: str, wanted: str, start: int) -> str:
    """The line of the text around a position, cut to a length that can be shown."""
    first = max(text.rfind("\n", 0, start) + 1, start - 80)
    last = text.find("\n", start, start + len(wanted) + 100)
    line = text[first : last if last >= 0 else start + len(wanted) + 100]
    # File tools put a line number before each line.
    return " ".join(re.sub(r"^\s*\d+(?:→|\t|: )", "", line).split())
