"""An edited manifest is parsed only in part, and must come out as a full parse would."""

from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.product import write
from thoughtgraph.gates import Ask, plan, scan
from thoughtgraph.gates.index import index_of
from thoughtgraph.manifest import ManifestError, ManifestFiles, from_rules, parse_manifest
from thoughtgraph.manifest.reparse import reparse


def text_of(count):
    unit = "  - id: u{0}\n    intent: |\n      refund w{0}\n  - {{id: v{0}, intent: refund}}\n"
    return "project: p\nunits:\n" + "".join(map(unit.format, range(count))) + "version: 1\n"


LINES = st.sampled_from(
    [
        "", "# note", "  - id: new", "  - id: u1", "    access: restricted", "    acess: x",
        '    path: "open', '    shut"', "other:", "units:", "  - intent: late\n    id: late",
        "    trigers: x", "    superseded_by: u4", "    path: &a x", "    path: *a", "      more",
        "- id: outer", "    path: >", "---", "    path: a\r    not_for: w3", "    steps:",
    ]
)  # fmt: skip
EDITS = st.lists(st.tuples(st.integers(0, 28), st.integers(0, 4), st.lists(LINES, max_size=2)))


@settings(max_examples=500)
@given(st.lists(EDITS.map(lambda edits: edits[:2]), min_size=1, max_size=3))
def test_a_partial_parse_equals_a_full_one_or_gives_up(rounds):
    source, ask = text_of(6).encode(), Ask("refund w3 late", date(2026, 7, 6))
    for edits in rounds:
        lines = source.decode().split("\n")
        for at, removed, added in edits:
            lines[at : at + removed] = added
        index_of(old := parse_manifest(source))
        quick = reparse(old, source, source := "\n".join(lines).encode(), "m")
        try:
            full = parse_manifest(source)
        except ManifestError:
            assert quick is None
            return
        if quick is not None:
            assert quick == full
            assert plan(quick, ask) == scan(full, ask)


@pytest.mark.parametrize("place", ["project", "  - id: u0", "  - id: u99", "version"])
def test_an_ordinary_edit_is_parsed_in_part_and_seen_by_the_next_process(place):
    text = text_of(200)
    edited = text.replace(place, f"# a\n{place}", 1).replace(
        "w99\n", "w99\n    access: restricted\n"
    )
    assert reparse(parse_manifest(text), text.encode(), edited.encode(), "m") is not None
    for version in (text, edited, edited):
        file = ManifestFiles(Path("a/cache/manifests")).load(write("knowledge.yaml", version))
        assert file.manifest == from_rules(file.rules) == parse_manifest(version)
