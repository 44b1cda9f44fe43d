import json
import re

import pytest

from tests.support.product import ask, refusal, run, write
from thoughtgraph import kcp
from thoughtgraph.manifest import ManifestError, parse_manifest

MISREAD_BY_KCP = re.compile(r"yaml-|quirk-|money-04|context-06")


@pytest.fixture
def cases(corpus):
    lines = (corpus / "kcp/planner-cases.jsonl").read_text().splitlines()
    return {case["name"]: case for case in map(json.loads, lines)}


def traced(case):
    return kcp.trace(parse_manifest(case["manifest_yaml"]), case["task"], case["options"])


def test_plans_and_traces_are_kcps_own_to_the_character(cases):
    compared = [case for name, case in cases.items() if not MISREAD_BY_KCP.match(name)]
    assert len(compared) == 131
    for case in compared:
        assert json.dumps(traced(case), indent=1) == json.dumps(case["trace"], indent=1), case[
            "name"
        ]


def test_the_13_upstream_vectors(corpus):
    def within(expected, actual):
        if isinstance(expected, dict):
            return all(key in actual and within(v, actual[key]) for key, v in expected.items())
        if isinstance(expected, list):
            return len(expected) == len(actual) and all(map(within, expected, actual))
        return expected == actual

    vectors = [json.loads(p.read_text()) for p in (corpus / "kcp/upstream/vectors").glob("*.json")]
    assert len(vectors) == 13
    for vector in vectors:
        planned = kcp.plan(parse_manifest(vector["manifest"]), vector["task"], vector["options"])
        assert within(vector["expect"], planned), vector["name"]


def test_where_kcp_misreads_we_do_what_the_author_meant_or_refuse(cases):
    refused = {
        "money-04": "$4", "yaml-01": "expired", "yaml-05": "stray", "yaml-11": "units",
        "yaml-12": "private", "yaml-14": "2026", "quirk-duplicate-id-01": "duplicate",
    }  # fmt: skip
    meant = {
        "context-06": ("tractor", "tokens", {"value": 1200, "source": "declared"}),
        "yaml-02": ("weighbridge", "outcome", "selected"),
        "yaml-04": ("007", "outcome", "selected"),
        "yaml-06": ("harvest", "intent", "trellis"),
        "yaml-13": ("compost", "tokens", {"source": "unmeasured"}),
        "quirk-bare-date-01": ("cider", "rejectedBy", "temporal"),
        "quirk-bare-date-02": ("mulch-cellar", "outcome", "selected"),
    }
    for name in filter(MISREAD_BY_KCP.match, cases):
        if name in refused:
            with pytest.raises(ManifestError, match=re.escape(refused[name])):
                traced(cases[name])
        elif name in meant:
            unit, key, value = meant[name]
            assert {u["id"]: u for u in traced(cases[name])["units"]}[unit][key] == value, name
        elif name == "yaml-03":
            selected = traced(cases[name])["plan"]["selected"]
            assert [unit["id"] for unit in selected if unit["loadEligible"]] == ["bottling"]
        else:
            assert traced(cases[name])["units"] == cases[name]["trace"]["units"], name


def test_the_command_line_gives_kcps_verdicts_in_both_shapes(cases):
    case = cases["scoring-01"]
    write("knowledge.yaml", case["manifest_yaml"])
    command = ["plan", case["task"], "--as-of", "2026-07-06", "--profile", "kcp"]
    ours = ask(*command, "--session", "s")
    assert [(u["id"], u["score"]) for u in ours["units"] if u["outcome"] == "selected"] == [
        (unit["id"], unit["score"]) for unit in case["plan"]["selected"]
    ]
    assert ask("show", "s")["traces"] == [ours]
    theirs = ask(*command, "--kcp", "trace")
    assert (theirs["units"], theirs["kind"]) == (case["trace"]["units"], "trace")
    assert ask(*command, "--kcp", "plan")["selected"] == case["plan"]["selected"]


def test_other_manifests_are_listed_and_never_fetched():
    write("knowledge.yaml", "units: []\nmanifests: [{id: hr, url: 'https://hr.example/k.yaml'}]")
    assert "https://hr.example/k.yaml" in run("plan", "x").out
    assert "local files" in refusal("plan", "x", "--follow")
    assert "local files" in refusal("plan", "x", "--manifest", "https://hr.example/k.yaml")


@pytest.mark.parametrize("currency", [None, "USDC", "EUR"])
def test_the_budget_repeats_a_currency_only_if_one_was_named(currency):
    write("knowledge.yaml", "units: [{id: refund}]")
    flags = ["--currency", currency] if currency else []
    budget = ask("plan", "refund", "--kcp", "plan", "--budget", "0.05", *flags)["options"]["budget"]
    assert budget == {"amount": 0.05} | ({"currency": currency} if currency else {})
