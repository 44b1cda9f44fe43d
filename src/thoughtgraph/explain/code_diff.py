"""Reads the diff of a commit or a range, and sets each added line beside its source."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

import msgspec

from thoughtgraph.blame.git_lines import unquoted
from thoughtgraph.blame.lines import BlamedChange
from thoughtgraph.explain.code_runs import Source, sources_of
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.repositories.revisions import PLAIN_DIFF
from thoughtgraph.text.redact import storable

# Files past this many lines of diff are listed without their lines.
_MOST_LINES = 4000
_KINDS: dict[bytes, Literal["added", "removed", "same"]] = {
    b"+": "added",
    b"-": "removed",
    b" ": "same",
}


class DiffLine(msgspec.Struct):
    """A line of a diff. `number` is its place afterwards, and None for a removed line."""

    kind: Literal["added", "removed", "same"]
    number: int | None
    text: str
    source: Source | None = None


class FileDiff(msgspec.Struct):
    """One file's change. `hunks` is empty if it has no lines to show, or too many."""

    path: str
    added: int
    removed: int
    by_agents: int
    is_deleted: bool
    hunks: list[list[DiffLine]]


def diff_of(context: QueryContext, change: BlamedChange) -> list[FileDiff]:
    """The files whose text changed, in the context's clone."""
    assert context.clone is not None
    options = ("-r", "-p", "-U2", "-M", "--no-commit-id", "--ignore-submodules", *PLAIN_DIFF)
    output = context.clone.run("diff-tree", *options, change.base or "--root", change.tip)
    places = [(line.path, line.line) for line in change.lines]
    sources = dict(zip(places, sources_of(context, change.lines), strict=True))
    found, room = [], _MOST_LINES
    for part in output.split(b"\ndiff --git "):
        header, _, body = part.partition(b"\n@@ ")
        names = re.search(rb"^--- (.*?)\t?\n\+\+\+ (.*?)\t?$", header, re.MULTILINE)
        if names is None:
            continue
        is_deleted = names[2] == b"/dev/null"
        path = unquoted(names[1] if is_deleted else names[2])[len("b/") :]
        hunks = [list(_lines(hunk, path, sources)) for hunk in body.split(b"\n@@ ")]
        lines = [line for hunk in hunks for line in hunk]
        fits = len(lines) <= room and not is_deleted
        room -= len(lines) if fits else 0
        found.append(
            FileDiff(
                storable(path),
                added=sum(line.kind == "added" for line in lines),
                removed=sum(line.kind == "removed" for line in lines),
                by_agents=sum(bool(line.source and line.source.session) for line in lines),
                is_deleted=is_deleted,
                hunks=hunks if fits else [],
            )
        )
    return found


def _lines(hunk: bytes, path: str, sources: Mapping[tuple[str, int], Source]) -> Iterator[DiffLine]:
    header, *rows = hunk.split(b"\n")
    number = int(header.split()[1].partition(b",")[0])
    for row in rows:
        kind, text = _KINDS.get(row[:1]), row[1:].removesuffix(b"\r").decode(errors="replace")
        if kind == "removed":
            yield DiffLine(kind, None, text)
        elif kind:
            yield DiffLine(
                kind, number, text, sources.get((path, number)) if kind == "added" else None
            )
            number += 1
