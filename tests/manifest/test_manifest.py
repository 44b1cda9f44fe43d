import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import ask, outcomes, refusal, write
from thoughtgraph.manifest import ManifestError, parse_manifest

PLAIN = "units:\n  - id: café\n    intent: refund policy\n    access: restricted\n"


def with_rule(rule):
    return f"units:\n  - id: guide\n    intent: refund\n    {rule}\n"


@pytest.mark.parametrize(
    ("rule", "field", "meant"),
    [
        ("audience: human", "audience", ("human",)),
        ("audience: human, agent", "audience", ("human", "agent")),
        ("not_for: legal advice", "not_for", ("legal advice",)),
        ("Not-For: [x]", "not_for", ("x",)),
        ("triggers: [no, 404, 1.10]", "triggers", ("no", "404", "1.10")),
        ("deprecated: no", "deprecated", False),
        ('deprecated: "false"', "deprecated", False),
        ("deprecated: Yes", "deprecated", True),
        ("load_eligible: off", "load_eligible", False),
        ("access: Restricted", "access", "restricted"),
        ('size_tokens: "1,200"', "size_tokens", 1200),
        ("size_tokens: 1_200", "size_tokens", 1200),
        ("size_tokens: 1.2k", "size_tokens", 1200),
    ],
)
def test_a_rule_means_what_its_author_meant(rule, field, meant):
    assert getattr(parse_manifest(with_rule(rule)).units[0], field) == meant


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-04",
        '"2026-03-04"',
        "2026-3-4",
        "2026/03/04",
        "2026-03-04T10:00:00Z",
        "4 March 2026",
    ],
)
def test_a_date_that_reads_one_way_is_read(written):
    (unit,) = parse_manifest(with_rule(f"temporal: {{valid_until: {written}}}")).units
    assert unit.temporal.valid_until == date(2026, 3, 4)


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-be"),
        PLAIN.encode("cp1252"),
        f"---\n{PLAIN}...\n".encode(),
        b"base: &b {access: restricted, intent: x}\n"
        + "units: [{<<: *b, id: café, intent: refund policy}]".encode(),
        json.dumps(
            {"units": [{"id": "café", "intent": "refund policy 😀", "access": "restricted"}]},
            indent="\t",
        ).encode(),
    ],
)
def test_a_manifest_is_the_same_however_it_was_saved(saved):
    write("knowledge.yaml", saved)
    assert outcomes(ask("plan", "refund")) == {"café": "access"}


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("access: secret", "bad-access"),
        ("deprecated: maybe", "bad-flag"),
        ("temporal: {valid_until: 03/04/2026}", "bad-date"),
        ("temporal: {valid_until: 2026-02-30}", "bad-date"),
        ("payment: {methods: [{type: x402, price_per_request: $9}]}", "bad-price"),
        ("size_tokens: -5", "bad-number"),
        ("kind: skil", "bad-value"),
        ("temporal: 2026-01-01", "bad-value"),
    ],
)
def test_an_unreadable_rule_names_file_line_unit_and_remedy(rule, code):
    write("rules.yaml", with_rule(rule))
    problem, remedy = refusal("plan", "refund", "--manifest", "rules.yaml").splitlines()
    assert problem.startswith(f'error[manifest.{code}]: rules.yaml:4: unit "guide"')
    assert remedy.strip().startswith("Write")


def test_duplicate_ids_are_refused_with_both_lines():
    with pytest.raises(ManifestError, match=r":3: .*also on line 2"):
        parse_manifest("units:\n- id: a\n- id: a\n")


def test_an_alias_bomb_deep_nesting_and_an_oversized_file_are_refused():
    bomb = "a0: &a0 [x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )
    with write("huge.yaml", "").open("wb") as file:
        file.truncate(2**32)
    for path in (write("bomb.yaml", bomb), write("deep.yaml", "a: " + "[" * 9999), "huge.yaml"):
        assert "manifest.too-large" in refusal("plan", "x", "--manifest", path)


def test_an_edit_is_seen_although_large_manifests_are_cached():
    filler = "".join(f"  - id: u{n}\n    intent: other notes\n" for n in range(3000))
    for rule, gate in [("deprecated: no ", None)] * 2 + [("deprecated: yes", "deprecated")]:
        write("knowledge.yaml", with_rule(rule) + filler)
        assert outcomes(ask("plan", "refund"))["guide"] == gate


def test_every_upstream_manifest_plans(corpus):
    paths = sorted((corpus / "kcp/upstream/manifests").glob("*.yaml"))
    assert len(paths) == 25
    for path in paths:
        trace = ask("plan", "how do I deploy the api", "--manifest", path)
        assert trace["funnel"][0]["reached"] == len(trace["units"]) > 0


PIECES = [
    "units:", "\n", "  ", "- ", "id: a", "temporal:", "payment:", "methods:", "steps:", "&x ", "*x",
    "<<: ", "[", "]", "{", "}", ",", "~", "!!str ", "'", "access: ", "action_scope:", "1e999", "\0",
]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.binary(max_size=40))
def test_any_text_is_a_manifest_or_a_located_error(text):
    try:
        found = all(unit.id for unit in parse_manifest(text).units)
    except ManifestError as error:
        found = error.message.startswith("knowledge.yaml") and error.remedy
    assert found
