import json
import os
import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.product import ask, run, write
from thoughtgraph.gates import ENFORCE, Ask, caveats, detail, governing, plan, scan
from thoughtgraph.manifest import parse_manifest

TODAY = date(2026, 7, 6)


def unit(name="a", **rules):
    return {"id": name, "intent": "refund policy", **rules}


def price(amount, currency="USDC"):
    return {"methods": [{"type": "x402", "currency": currency, "price_per_request": amount}]}


def planned(*units, task="refund", root=None, as_of=TODAY, **options):
    manifest = parse_manifest(json.dumps({"units": units, **(root or {})}))
    return plan(manifest, Ask(task, as_of=as_of, **options))


def stops(trace):
    return {name: skip.gate for name, skip in trace.skipped.items()}


def test_a_unit_stops_at_the_first_of_the_13_gates_that_it_fails():
    # Each row mends what stopped the unit before, and names the gate that stops it next.
    rules = {
        "audience": ["human"], "not_for": ["refunds"], "deprecated": True, "intent": "other",
        "temporal": {"valid_until": "2020-01-01", "superseded_by": "b"}, "access": "restricted",
        "payment": price("2"), "kind": "skill", "size_tokens": 500,
    }  # fmt: skip
    options = {"strict": True, "max_units": 0, "budget": 1, "context_budget": 100}
    trust = {
        "trust": {"agent_requirements": {"require_attestation": True, "trusted_providers": "p"}}
    }
    walk = [
        ("audience", {"audience": []}, {}),
        ("not_for", {"not_for": []}, {}),
        ("temporal", {"temporal": {"superseded_by": "b"}}, {}),
        ("deprecated", {"deprecated": False}, {}),
        ("supersession", {"temporal": None}, {}),
        ("relevance", {"intent": "refund"}, {}),
        ("attestation", {}, {"attestation": "p"}),
        ("payment", {}, {"payment_methods": ["x402"]}),
        ("access", {}, {"credentials": ["key"]}),
        ("strict", {"load_eligible": True}, {}),
        ("max_units", {}, {"max_units": 5}),
        ("money_budget", {}, {"budget": 2}),
        ("context_budget", {}, {"context_budget": 501}),
    ]
    assert ENFORCE.gate_names == tuple(gate for gate, _, _ in walk)
    for gate, mended_rules, mended_options in walk:
        trace = planned(unit(**rules), unit("b", size_tokens=1), root=trust, **options)
        assert stops(trace)["a"] == gate
        assert detail(trace, trace.run.manifest.units[0])
        rules, options = rules | mended_rules, options | mended_options
    assert planned(unit(**rules), root=trust, **options).selected == ("a",)


@pytest.mark.parametrize(("day", "served"), [(4, False), (5, True), (7, True), (8, False)])
def test_both_ends_of_a_window_are_inside_it(day, served):
    window = {"valid_from": "2026-07-05", "valid_until": "2026-07-07"}
    assert bool(planned(unit(temporal=window), as_of=date(2026, 7, day)).selected) is served


@pytest.mark.parametrize(
    ("task", "intent"),
    [
        ("refunds", "refund"), ("refund", "Refunds"), ("S3", "s3 buckets"), ("the DB", "DB access"),
        ("deploy", "Deployment"), ("deletion", "delete"), ("PRs", "a PR"), ("aliases", "alias"),
        ("deploying", "how to deploy"), ("caf\u00e9", "cafe\u0301"), ("STRASSE", "Straße"),
        ("İSTANBUL", "istanbul"), ("ＡＰＩ", "api"), ("如何申请退款", "退款政策"),
        ("返金について教えて", "返金ポリシー"), ("환불은 어떻게 하나요", "환불 정책"),
        ("वापसी नीति क्या है", "भुगतान वापसी"), ("ขอคืนเงินอย่างไร", "นโยบายการคืนเงิน"),
    ],
)  # fmt: skip
def test_a_word_is_found_in_any_form_or_script(task, intent):
    trace = planned(unit("x", intent=intent), unit("y", intent="shipping 配送"), task=task)
    assert trace.selected == ("x",)


@pytest.mark.parametrize(
    ("task", "text"), [("ai", "email"), ("art", "party"), ("email", "ai"), ("iOS", "IO")]
)
def test_part_of_a_word_is_no_match(task, text):
    trace = planned(unit("x", intent=text, triggers=[text, ""], not_for=[text]), task=task)
    assert stops(trace) == {"x": "relevance"}


def test_not_for_stops_a_task_that_uses_another_form_of_its_word():
    trace = planned(unit(intent="backups", not_for=["deletion"]), task="delete the backups")
    assert stops(trace) == {"a": "not_for"}


def test_only_the_english_stemmer_is_imported():
    code = "import sys, thoughtgraph.text.stemmer as s; s.stem('tests'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "english_stemmer" in loaded
    assert "french_stemmer" not in loaded


def test_the_score_is_the_share_of_the_points_that_the_task_could_earn():
    trace = planned(unit("refund", triggers=["refund"]), unit("b"), task="refund")
    assert (trace.score("refund"), trace.score("b")) == (1, 3 / 9)


def test_a_named_scope_needs_that_very_credential():
    secret = unit(access="restricted", auth_scope="finance")
    assert stops(planned(secret, credentials=["other"])) == {"a": "access"}
    assert planned(secret, credentials=["finance"]).selected == ("a",)


def test_a_refused_unit_takes_no_place_and_spends_nothing():
    trace = planned(
        unit("a", access="restricted"),
        unit("b", payment=price("0.3"), size_tokens=900),
        unit("c", payment=price("0.1"), size_tokens=1),
        unit("d", payment=price("0.2"), size_tokens=1),
        unit("e"),
        payment_methods=["x402"], budget=0.3, context_budget=10, max_units=2,
    )  # fmt: skip
    assert trace.selected == ("c", "d")
    assert stops(trace) == {"a": "access", "b": "context_budget", "e": "max_units"}


@pytest.mark.parametrize("payment", [price("1", "EUR"), {"methods": [{"type": "x402"}]}])
def test_a_price_that_cannot_be_compared_does_not_fit_a_budget(payment):
    trace = planned(unit(payment=payment), payment_methods=["x402"], budget=100)
    assert stops(trace) == {"a": "money_budget"}


def test_a_unit_gives_way_only_to_a_successor_that_can_be_given():
    old = unit(temporal={"superseded_by": "b"})
    trace = planned(old, unit("b", access="restricted"))
    assert trace.selected == ("a",)
    assert "skipped at access" in caveats(trace, trace.run.manifest.units[0])[0]
    assert planned(old, unit("b", temporal={"superseded_by": "a"})).selected == ("a", "b")


@pytest.mark.parametrize("rules", [{"kind": "skill"}, {"access": "authenticated"}])
def test_what_strict_would_drop_loads_with_a_caveat(rules):
    trace = planned(unit(**rules))
    assert caveats(trace, trace.run.selected[0])
    assert stops(planned(unit(**rules), strict=True)) == {"a": "strict"}


@pytest.mark.parametrize(
    ("patterns", "covered", "not_covered"),
    [
        (["src/billing"], "src/billing/a/b.py", "lib/src/billing/b.py"),
        (["src/billing/"], "src\\billing\\b.py", "src/billing2/b.py"),
        (["*.sql"], "db/up/1.sql", "db/1.sqlite"),
        (["src/*.py"], "./src/a.py", "src/deep/a.py"),
        (["src/**/test_*.py"], "src/test_a.py", "src/a/b.py"),
        (["/Makefile"], "Makefile", "web/Makefile"),
        (["src", "!*.md"], "src/a.py", "src/README.md"),
        (["**"], "a", "../a"),
    ],
)
def test_a_unit_governs_the_files_that_its_patterns_cover(patterns, covered, not_covered):
    manifest = parse_manifest(json.dumps({"units": [unit(governs=patterns), unit("b")]}))
    assert [each.id for each in governing(manifest, covered)] == ["a"]
    assert governing(manifest, not_covered) == []


WORDS = st.sampled_from(["refund", "refunds", "deploy", "db", "key", "退款", "政策", "the", "café"])
TEXT = st.lists(WORDS, max_size=3).map(" ".join)
RULES = st.fixed_dictionaries(
    {"intent": TEXT},
    optional={
        "triggers": st.lists(WORDS, max_size=2),
        "not_for": st.lists(TEXT, max_size=1),
        "audience": st.sampled_from(["human", "agent"]),
        "deprecated": st.booleans(),
        "access": st.sampled_from(["restricted", "authenticated"]),
        "payment": st.sampled_from([price("0.1"), price("0.4")]),
        "size_tokens": st.integers(0, 100),
        "temporal": st.fixed_dictionaries(
            {"superseded_by": st.sampled_from(["u0", "u1", "u2"])},
            optional={"valid_until": st.just("2020-01-01")},
        ),
    },
)
OPTIONS = st.fixed_dictionaries(
    {"task": TEXT},
    optional={
        "strict": st.booleans(),
        "max_units": st.integers(0, 4),
        "credentials": st.just(["key"]),
        "payment_methods": st.just(["x402"]),
        "budget": st.just("0.4"),
        "context_budget": st.integers(0, 150),
    },
)


@settings(max_examples=600)
@given(st.lists(RULES, max_size=8), st.lists(OPTIONS, min_size=1, max_size=4))
def test_the_warm_planner_agrees_with_a_plain_scan(rules, asks):
    units = [{"id": f"u{number}", **each} for number, each in enumerate(rules)]
    manifest = parse_manifest(json.dumps({"units": units}))
    for options in asks:
        trace = plan(manifest, request := Ask(as_of=TODAY, **options))
        assert trace == scan(manifest, request)
        assert len(trace.selected) + len(trace.skipped) == len(units)
        assert trace.funnel[-1].passed == len(trace.selected)


def test_a_trace_is_the_same_in_any_locale_zone_and_process():
    write("knowledge.yaml", json.dumps({"units": [unit(n) for n in ("zz", "aa-x", "Åb", "B")]}))
    command = ["thoughtgraph", "plan", "refund policy", "--as-of", "2026-07-06", "--json"]
    elsewhere = os.environ | {"LC_ALL": "C", "TZ": "Pacific/Kiritimati", "PYTHONHASHSEED": "7"}
    assert json.loads(subprocess.check_output(command, env=elsewhere)) == ask(*command[1:-1])


def test_plan_prints_the_funnel_and_each_verdict_with_its_reason():
    units = [unit("policy"), unit("old", temporal={"valid_until": "2026-01-31"})]
    write("knowledge.yaml", json.dumps({"units": units}))
    shown = run("plan", "refund", "--as-of", "2026-07-06").out
    for expected in ("1 selected / 1 skipped", "✓ policy (0.33)", "✗ old — skipped at temporal"):
        assert expected in shown
    assert "expired after 2026-01-31, and the date is 2026-07-06" in shown
    assert ask("sessions") == []
