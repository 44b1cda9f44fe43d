"""Turns an edit into numbered, highlighted lines."""
# mypy: disable-error-code="import-untyped"

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from thoughtgraph.core.paths import last_name
from thoughtgraph.explain.nodes import FileEdit

# Some lexers are very slow on minified code, so longer lines stay plain.
_LONGEST_HIGHLIGHTED = 400
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


class Line(NamedTuple):
    """One line of a diff. Its kind is "added", "removed", or "gap" between two hunks."""

    kind: str
    # The number of an added line in the file after the edit, where the host gave it.
    number: int | None
    html: Markup


def diff_lines(edit: FileEdit, most: int) -> tuple[list[Line], int]:
    """At most that many lines, and how many changed lines are left out."""
    lines = list(islice(_lines(edit, most), most))
    total = sum(len(hunk.removed) + len(hunk.added) for hunk in edit.hunks)
    return lines, total - sum(line.kind != "gap" for line in lines)


def _lines(edit: FileEdit, most: int) -> Iterator[Line]:
    lexer = _lexer(last_name(edit.path))
    for index, hunk in enumerate(edit.hunks):
        if index:
            yield Line("gap", None, Markup())
        for html in _highlighted(hunk.removed[:most], lexer):
            yield Line("removed", None, html)
        for offset, html in enumerate(_highlighted(hunk.added[:most], lexer)):
            yield Line("added", hunk.line and hunk.line + offset, html)


def _highlighted(lines: list[str], lexer: Lexer) -> list[Markup]:
    if lines and max(map(len, lines)) <= _LONGEST_HIGHLIGHTED:
        # Pygments escapes the text, and closes its tags at the end of each line.
        marked = highlight("\n".join(lines) + "\n", lexer, _FORMATTER).split("\n")[:-1]
        if len(marked) == len(lines):  # Not so if a line holds a carriage return.
            return list(map(Markup, marked))
    return list(map(Markup.escape, lines))


@lru_cache(256)
def _lexer(name: str) -> Lexer:
    with suppress(ClassNotFound):
        return get_lexer_for_filename(name, stripnl=False)
    return TextLexer(stripnl=False)
