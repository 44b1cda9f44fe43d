"""Colours source code with Pygments, one line at a time."""

# Pygments ships no type annotations.
# mypy: disable-error-code="import-untyped"

from collections.abc import Sequence
from functools import lru_cache

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

# The most characters to colour in a file, and in a line. Lexers are slow on large files, and some
# are far worse on a minified line.
_LARGEST = 300_000
_LONGEST_LINE = 2000
_FORMATTER = HtmlFormatter(nowrap=True)


def highlighted(lines: Sequence[str], path: str) -> list[Markup]:
    """Each line as HTML. Lines of an unknown language, or too long to colour, are only escaped."""
    lexer = _lexer_for(path.rpartition("/")[2])
    sizes = [len(line) for line in lines]
    if lexer and lines and sum(sizes) <= _LARGEST and max(sizes) <= _LONGEST_LINE:
        html = highlight("\n".join(lines) + "\n", lexer, _FORMATTER).split("\n")[:-1]
        # A lexer takes a lone carriage return for a line's end, which would shift the gutter.
        if len(html) == len(lines):
            return [Markup(line) for line in html]
    return [escape(line) for line in lines]


@lru_cache(maxsize=512)
def _lexer_for(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None
