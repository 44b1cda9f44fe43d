"""Tells a change of meaning from a change of layout, where two texts differ only in punctuation."""

import re
from collections.abc import Iterable

from thoughtgraph.text.redact import REDACTED

_TRAILING_COMMA = re.compile(r",(?=\s*(?:[)\]}>]|$))")
# In Rust, `&'a` and `<'a>` start no text.
_QUOTED = re.compile(r"""(?<![&<])(["'])((?:\\.|(?!\1)[^\\])*+)\1""")
_IGNORED = re.compile(r"""[\s'"`,;{}\\]""")


def means_the_same(first: Iterable[str], second: Iterable[str]) -> bool:
    """False if punctuation inside quotes differs, or if parentheses have moved.

    A formatter may add or drop parentheses, but does not move them.
    """
    texts = [_TRAILING_COMMA.sub("", " ".join(lines)) for lines in (first, second)]
    if REDACTED in texts[0] + texts[1]:
        return True  # What was removed is not known.
    ours, theirs = map(_parentheses, texts)
    same_quoted = _quoted_marks(texts[0]) == _quoted_marks(texts[1])
    return same_quoted and (ours <= theirs or theirs <= ours)


def _quoted_marks(text: str) -> list[str]:
    return [mark for _, quoted in _QUOTED.findall(text) for mark in quoted if mark in ",;"]


def _parentheses(text: str) -> set[tuple[int, str]]:
    """Each parenthesis, with the number of characters of code before it."""
    marks = re.finditer(r"[()]", _IGNORED.sub("", text))
    return {(mark.start() - number, mark[0]) for number, mark in enumerate(marks)}
