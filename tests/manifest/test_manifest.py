import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import ask, outcomes, refusal, run, write
from thoughtgraph.client import Session
from thoughtgraph.errors import InputError
from thoughtgraph.manifest import ManifestError, parse_manifest

PLAIN = "units:\n  - id: café\n    intent: refund policy\n    access: restricted\n"


def with_rule(rule):
    return f"units:\n  - id: guide\n    intent: refund\n    {rule}\n"


@pytest.mark.parametrize(
    ("rule", "field", "meant"),
    [
        ("audience: human", "audience", ("human",)),
        ("audience: human, agent", "audience", ("human", "agent")),
        ('audience: ["human, agent"]', "audience", ("human", "agent")),
        ('auth_scope: ["a, b", c]', "auth_scope", ("a", "b", "c")),
        ("governs: src/*.{js,ts}, lib", "governs", ("src/*.js", "src/*.ts", "lib")),
        ("x_expires: soon", "temporal", None),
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


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ("temporal: {valid_to: 2025-01-01}", "mean valid_until"),
        ("temporal: {ends: 2025-01-01}", "one of valid_from"),
        ("temporal: {valid_until:2025-01-01}", "Put a space"),
        ("temporal: {valid_until: 2030-01-01, access: restricted}", "one of valid_from"),
        ("expires: 2025-01-01", "mean valid_until"),
        ("acess: restricted", "mean access"),
        ("audiences: [human]", "mean audience"),
        ("depreciated: true", "mean deprecated"),
        ("knid: skill", "mean kind"),
        ("payment: {price: 5}", "mean price_per_request"),
        ("action_scope: {deny: {tool: [Bash]}}", "mean tools"),
    ],
)
def test_a_key_that_looks_like_a_rule_lets_nothing_through(rule, advice):
    write("knowledge.yaml", with_rule(rule))
    problem, remedy = refusal("plan", "refund").splitlines()
    assert problem.startswith('error[manifest.unknown-key]: knowledge.yaml:4: unit "guide"')
    assert advice in remedy
    with Session("bot") as session, pytest.raises(InputError, match="no gate reads"):
        session.load("refund")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (with_rule("trigers: [x]"), "mean triggers"),
        ("access: restricted\n" + with_rule(""), "put it in each unit"),
    ],
)
def test_a_warning_is_shown_by_plan_and_by_a_load(text, warning):
    write("knowledge.yaml", text)
    assert warning in run("plan", "refund").out
    with Session("bot") as session:
        assert warning in session.load("refund").notes[0]


def test_a_list_with_commas_denies_each_tool_and_offers_each_method():
    rules = 'action_scope: {deny: {tools: "Bash(a, b), Write"}}\n    payment: {methods: "a, b"}'
    (unit,) = parse_manifest(with_rule(rules)).units
    assert unit.action_scope.deny.tools == ("Bash(a, b)", "Write")
    assert [method.type for method in unit.payment.methods] == ["a", "b"]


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
