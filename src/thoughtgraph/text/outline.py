"""Cuts a document into sections at its headings: Markdown, reStructuredText or AsciiDoc."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

# The most bytes in a section. A longer one is cut into parts, between paragraphs where possible.
LONGEST = 1400
_LONGEST_HEADING = 120

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*(?:\r\n?|\n)(?=[\w#\"'])")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_FENCE = re.compile(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")
_MARKED = re.compile(r"(#{1,6}|={1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"([=\-~^\"*+#`])\1{2,}")
_MARKUP = re.compile(r"\]\([^()]*\)|<[^<>]*>|\{#[^{}]*\}|[`*\[\]]")


class Section(NamedTuple):
    """A stretch of a document under one heading."""

    # The headings that the section stands under, and then its own.
    headings: tuple[str, ...]
    first_line: int
    last_line: int
    text: str


@lru_cache(maxsize=32)
def sections_of(text: str, first_line: int = 1) -> list[Section]:
    """Splits a document into its sections, leaving out only the front matter.

    A heading with no text joins the next section.
    """
    lines = _LINE.findall(text)
    start = front_matter_lines(lines)
    sections: list[Section] = []
    trail: list[tuple[int, str]] = []
    body = start
    for at, end, level, title in [*_headings(lines, start), (len(lines), len(lines), 0, "")]:
        if not level or any(map(str.strip, lines[body:at])):
            headings = tuple(name for _, name in trail)
            sections += _parts(headings, lines[start:at], start + first_line)
            start = at
        trail = [*(each for each in trail if each[0] < level), (level, title)]
        body = end
    return sections


def front_matter_lines(lines: list[str]) -> int:
    if opening := _FRONT_MATTER.match("".join(lines[:2])):
        ends = (at for at, line in enumerate(lines[1:200], 2) if line.rstrip() == opening[1])
        return next(ends, 0)
    return 0


def without_markup(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def _headings(lines: list[str], start: int) -> Iterator[tuple[int, int, int, str]]:
    """Each heading's first line, the line after its last, its level and its text."""
    fence = ""
    # An underline's level is the order in which its character first appears.
    underlines: list[str] = []
    # The last line that cannot be the text of an underlined heading.
    taken = start - 1
    for at in range(start, len(lines)):
        line = lines[at].rstrip()
        if fence:
            if line.lstrip(" \t>").startswith(fence) and not line.strip(" \t>" + fence[0]):
                fence, taken = "", at
        elif marked := _MARKED.match(line):
            yield at, at + 1, len(marked[1]), _title(marked[2].rstrip("# "))
            taken = at
        elif at - 1 > taken and (first := _underlined(lines, at, taken)) is not None:
            if line[0] not in underlines:
                underlines.append(line[0])
            yield first, at + 1, underlines.index(line[0]) + 1, _title(lines[at - 1])
            taken = at
        elif opening := _FENCE.match(line):
            overline = at + 2 < len(lines) and lines[at + 2].rstrip() == line and len(line) > 3
            fence = "" if overline else opening[1]


def _underlined(lines: list[str], at: int, taken: int) -> int | None:
    """If this line underlines a heading, the line on which that heading starts."""
    line, title = lines[at].rstrip(), lines[at - 1].rstrip()
    if not title or title[0] in " \t|>-" or not _UNDERLINE.fullmatch(line):
        return None
    # Three backticks or tildes under a longer line open a block of code.
    if line[0] not in "=-" and len(line) < len(title):
        return None
    above = lines[at - 2].rstrip() if at - 2 > taken else ""
    if above == line:
        return at - 2
    return None if above and not above.startswith("..") else at - 1


def _title(written: str) -> str:
    return without_markup(written[: 4 * _LONGEST_HEADING])[:_LONGEST_HEADING]


def _parts(headings: tuple[str, ...], lines: list[str], number: int) -> Iterator[Section]:
    pieces = [(at, piece) for at, line in enumerate(lines, number) for piece in _pieces(line)]
    start = 0
    while start < len(pieces):
        end, size, paragraph_end = start, 0, None
        while end < len(pieces) and (size := size + len(pieces[end][1].encode())) <= LONGEST:
            end += 1
            if size > LONGEST // 3 and pieces[end - 1][1].isspace():
                paragraph_end = end
        if end < len(pieces):
            end = paragraph_end or end
        written = [at for at in range(start, end) if not pieces[at][1].isspace()]
        if written:
            kept = pieces[written[0] : written[-1] + 1]
            text = "".join(piece for _, piece in kept).rstrip()
            yield Section(headings, kept[0][0], kept[-1][0], text)
        start = end


def _pieces(line: str) -> Iterator[str]:
    """A line, or the pieces of one that is too long for a section, cut after a space if any."""
    most = LONGEST if line.isascii() else LONGEST // 4
    start = 0
    while len(line) - start > most:
        end = line.rfind(" ", start + most // 2, start + most) + 1 or start + most
        yield line[start:end]
        start = end
    yield line[start:]
