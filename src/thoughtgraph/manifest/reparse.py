"""Reads an edited manifest quickly, by parsing only the units near the edit.

The unchanged units are cut out of the text, the rest is parsed as usual, and the cut units are put
back from the earlier version. Wherever that might differ from a full parse, it gives up.
"""

import re
from bisect import bisect_right
from dataclasses import replace
from itertools import takewhile
from operator import eq

from thoughtgraph.gates import Manifest, Unit
from thoughtgraph.gates.index import carry_over
from thoughtgraph.manifest.problems import ManifestError
from thoughtgraph.manifest.reader import read_rules, with_warnings

# An anchor lets one unit affect another, and YAML breaks lines at more than a line feed.
_UNSAFE = re.compile(r"&(?<![^\s\[{,:]&)\S|\r(?!\n)|\x85|\u2028|\u2029|\0")
_FIRST_LINE_OF_A_UNIT = re.compile(r" *- +(?:\{ *)?id: ")


def reparse(old: Manifest, old_source: bytes, source: bytes, name: str) -> Manifest | None:
    """The same as `parse_manifest(source)`, or None. It spoils `old` for further use."""
    try:
        old_text, text = old_source.decode(), source.decode()
    except UnicodeError:
        return None
    if old.warnings or len(old.units) < 4 or _is_unsafe(old_text) or _is_unsafe(text):
        return None
    before, after = old_text.split("\n"), text.split("\n")
    same_start = sum(takewhile(bool, map(eq, before, after)))
    same_end = sum(takewhile(bool, map(eq, before[same_start:][::-1], after[same_start:][::-1])))
    shift, units, last = len(after) - len(before), old.units, len(old.units) - 1

    # The first and last units stay in the text. So does one on each side of the edit, whose first
    # line is unchanged: `a` and `b`. The units from the first to `a`, and `b` to the last, go.
    starts = [unit.line for unit in units]
    a = max(bisect_right(starts, same_start) - 1, 1)
    b = min(bisect_right(starts, len(before) - same_end), last - 1)
    cut_a, cut_b = units[1:a], units[b + 1 : last]
    edges = [*((1, a) if cut_a else ()), *((b, b + 1, last) if cut_b else ())]
    if not all(_FIRST_LINE_OF_A_UNIT.match(before[starts[at] - 1]) for at in edges):
        return None
    for first, end, moved in ((1, a, 0), (b + 1, last, shift)):
        if first < end:
            count = starts[end] - starts[first]
            after[starts[first] - 1 + moved : starts[end] - 1 + moved] = [""] * count
    try:
        partial, root = read_rules("\n".join(after), name)
    except ManifestError:
        return None

    read = list(partial.units)
    if cut_b:
        # The edit may have opened a quotation, or begun another list.
        if read[-2:] != [replace(units[at], line=starts[at] + shift) for at in (b, last)]:
            return None
        read[-1:-1] = _moved(cut_b, shift)
    if cut_a:
        if read[:1] != [units[0]]:
            return None
        read[1:1] = cut_a
    manifest = replace(partial, units=tuple(read))
    if len({unit.id for unit in read}) < len(read):
        return None
    manifest = with_warnings(manifest, root.findings)
    carry_over(old, manifest)
    return manifest


def _is_unsafe(text: str) -> bool:
    # Looking for each character first is many times quicker than the pattern.
    return any(mark in text for mark in "&\r\x85\u2028\u2029\0") and bool(_UNSAFE.search(text))


def _moved(units: tuple[Unit, ...], shift: int) -> tuple[Unit, ...]:
    # Copying thousands of units would take longer than all the rest.
    for unit in units if shift else ():
        object.__setattr__(unit, "line", unit.line + shift)
    return units
