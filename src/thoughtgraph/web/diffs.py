"""Turns an edit into numbered, highlighted lines."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup

from thoughtgraph.explain.nodes import FileEdit
from thoughtgraph.web.highlight import highlighted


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
    for index, hunk in enumerate(edit.hunks):
        if index:
            yield Line("gap", None, Markup())
        for html in highlighted(hunk.removed[:most], edit.path):
            yield Line("removed", None, html)
        for offset, html in enumerate(highlighted(hunk.added[:most], edit.path)):
            yield Line("added", hunk.line and hunk.line + offset, html)
