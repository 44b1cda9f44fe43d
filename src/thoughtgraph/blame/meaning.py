"""Tells a change of meaning from a change of layout, where two texts differ only in punctuation."""

import re
from collections.abc import Iterable

from thoughtgraph.text.redact import REDACTED

_TRAILING_COMMA = re.compile(r",(?=\s*(?:[)\]}>]|$))")
# In Rust, `&'a` and `<'a>` start no text. The limit keeps unclosed quotes from costing much time.
_QUOTED = re.compile(r"""(?<![&<])(["'])((?:\\.|(?!\1)[^\\]){0,200}+)\1""")
# Operators that bind loosely, and those beside which the loose ones need parentheses.
_PRECEDENCE = ((r"\w ?[+-] ?\w", r"[*/%]"), (r"\|\|| or ", r"&&|\band\b"))
_GROUP = re.compile(r"(?<![\w\])])\(([^()]{1,300})\)")


def means_the_same(first: Iterable[str], second: Iterable[str]) -> bool:
    """False if a separator inside quotes differs, or the order of a calculation does.

    A formatter adds and drops only the parentheses that change nothing.
    """
    ours, theirs = (_TRAILING_COMMA.sub("", " ".join(lines)) for lines in (first, second))
    if REDACTED in ours + theirs:
        return True  # What was removed is not known.
    same_quoted = _quoted_separators(ours) == _quoted_separators(theirs)
    return same_quoted and _needed_groups(ours) == _needed_groups(theirs)


def _quoted_separators(text: str) -> list[str]:
    return [mark for _, quoted in _QUOTED.findall(text) for mark in quoted if mark in ",;"]


def _needed_groups(text: str) -> int:
    """How many innermost parentheses decide the order of a calculation, as in `(a - b) * c`."""
    # Some styles put a space before a call's parenthesis, so all spaces there are left out.
    text = re.sub(r"(?<!\band)(?<!\breturn)(?<!\bif) (?=\()", "", " ".join(text.split()))
    return sum(
        bool(re.search(loose, group[1]))
        and bool(
            re.search(rf"(?:{tight}) ?$", text[max(group.start() - 5, 0) : group.start()])
            or re.match(rf" ?(?:{tight})", text[group.end() : group.end() + 5])
        )
        for group in _GROUP.finditer(text)
        for loose, tight in _PRECEDENCE
    )
