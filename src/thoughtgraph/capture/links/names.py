"""Tells the names that are particular to a project from the words that any programmer knows."""

import re
from functools import lru_cache

_SEPARATORS = bytes(
    byte if byte < 128 and (chr(byte).isalnum() or byte == ord("_")) else ord(" ")
    for byte in range(256)
)
_PARTS = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_in(text: str) -> list[bytes]:
    """The runs of letters, digits and underscores. This runs on all tool output, so it is quick."""
    return text.encode(errors="replace").translate(_SEPARATORS).split()


@lru_cache(maxsize=65536)
def parts_in(word: bytes) -> int:
    """The number of words that a name is made of: 3 for `max_retry_count` and `MaxRetryCount`."""
    return len(_PARTS.findall(word)) if 6 <= len(word) <= 80 else 0


def names_in(text: str) -> list[bytes]:
    """The names of two or more parts, each once, in order."""
    return [word for word in dict.fromkeys(words_in(text)) if parts_in(word) >= 2]


def line_with(text: str, wanted: str, start: int) -> str:
    """The line of the text around a position, cut to a length that can be shown."""
    first = max(text.rfind("\n", 0, start) + 1, start - 80)
    last = text.find("\n", start, start + len(wanted) + 100)
    line = text[first : last if last >= 0 else start + len(wanted) + 100]
    # File tools put a line number before each line.
    return " ".join(re.sub(r"^\s*\d+(?:→|\t|: )", "", line).split())
