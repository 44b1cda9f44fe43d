"""Styled lines, and recorded text made safe to put in one."""

import re
import unicodedata
from datetime import datetime
from functools import lru_cache
from time import localtime, strftime

from thoughtgraph.core.paths import last_name

# A style is "", or words such as "bold", "dim" and "red".
Span = tuple[str, str]
Line = list[Span]

# Characters that a terminal would obey, or that reorder the text around them.
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHOWN_AS = {"\n": " ⏎ ", "\t": " "}


def visible(text: str) -> str:
    """The text on one line, with control characters spelt out. All output passes through this."""
    return text if text.isprintable() else _CONTROL.sub(_spelt_out, text)


def _spelt_out(match: re.Match[str]) -> str:
    return _SHOWN_AS.get(match[0]) or ascii(match[0])[1:-1]


def plain(text: str, style: str = "") -> Line:
    return [(text, style)]


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells, text))


@lru_cache(maxsize=4096)
def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def cut(text: str, width: int) -> str:
    text = visible(text)
    if width_of(text) <= width:
        return text
    used = 0
    for end, character in enumerate(text):
        used += _cells(character)
        if used >= width:
            return text[:end] + "…"
    return text


def padded(text: str, width: int) -> str:
    text = cut(text, width)
    return text + " " * (width - width_of(text))


def bar(part: float, whole: float, width: int) -> Line:
    filled = round(width * min(part / whole, 1)) if whole > 0 else 0
    if 0 < part < whole:
        # Neither looks empty nor full, however close it is.
        filled = min(max(filled, 1), width - 1)
    return [("█" * filled, "cyan"), ("░" * (width - filled), "dim")]


def local(time: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return strftime(pattern, localtime(datetime.fromisoformat(time).timestamp()))


def folder_name(path: str | None) -> str:
    return last_name((path or "").rstrip("/\\")) or path or ""


def fields(*pairs: tuple[str, object]) -> list[Line]:
    """Aligned lines of a label and a value. Pairs with no value are left out."""
    shown = [(label, str(value)) for label, value in pairs if value not in (None, "")]
    width = max((len(label) for label, _ in shown), default=0) + 2
    return [[(label.ljust(width), "dim"), (value, "")] for label, value in shown]
