import json
import time

import pytest

from tests.support.cstp import Cstp
from tests.support.product import ask, run, write


@pytest.fixture
def alice(server):
    return Cstp(server)


@pytest.fixture
def rules(home):
    return lambda text: write(home / "guardrails/rules.yaml", text)


def outcome(result):
    return (
        "blocked"
        if not result["allowed"]
        else "unevaluated"
        if result["notEvaluated"]
        else "allowed"
    )


def test_no_rule_is_skipped_in_silence(alice, rules):
    for rule, facts, expected in [
        ("condition_confidence: '< 0.5'", {"confidence": 0.4}, "blocked"),
        ("condition_confidence: '< 0.5'", {"confidence": "0.4"}, "blocked"),
        ("condition_confidence: '< 0.5'", {"confidence": "low"}, "blocked"),
        ("condition_confidence: '< 0.5'", {}, "unevaluated"),
        ("condition_env: '!= dev'", {"env": "prod"}, "blocked"),
        ("condition_env: '!= dev'", {"env": "dev"}, "allowed"),
        ("condition_stakes: high", {"stakes": "HIGH", "context": {"stakes": "low"}}, "blocked"),
        ("condition_stakes: ｈｉｇｈ", {"stakes": "high"}, "blocked"),
        ("condition_stakes:\xa0“high”", {"stakes": "high"}, "blocked"),
        ("condition_tags: prod", {"tags": ["db", "prod"]}, "blocked"),
        ("condition_tags: '!= prod'", {"tags": ["db", "prod"]}, "allowed"),
        ("condition: 'true', scope: api", {"project": "API"}, "blocked"),
        ("condition_live: yes", {"live": True}, "blocked"),
        ("requires_review: true", {}, "blocked"),
        ("requires_review: true", {"review": "false"}, "blocked"),
        ("requires: {review: true}", {"review": True}, "allowed"),
        ("condition: {size: '> 5'}", {"size": 6}, "blocked"),
        ("condition: {size_gt: 5}, requires_review: true", {"size": 6, "review": True}, "allowed"),
        ("condition: 'action.confidence < 0.5'", {}, "unevaluated"),
        ("condition: 'action.context.n > 5'", {"n": "many"}, "blocked"),
        ("condition: 'action.context.n'", {"n": 0}, "blocked"),
        ("condition: \"action.description.contains('act')\"", {}, "blocked"),
        ("condition: 'true', scope: api", {"project": "web"}, "allowed"),
    ]:
        rules(f"- {{id: r, action: Block, {rule}}}")
        result = alice.check(**facts)
        assert outcome(result) == expected, (rule, facts)
        assert all(each["guardrailId"] == "r" for each in result["violations"])


def test_a_file_that_cannot_be_loaded_blocks_until_it_is_mended(alice, rules):
    for broken in [
        "{id: b, message: 'unclosed}", "{id: b, condition: 'acton.x'}", "{id: b, action: deny}",
        "{id: b, condition_n: '> many'}", "{id: b, conditon_stakes: high}",
        "{id: b, condition_n: '=> 5'}", "{id: b, condition_n: '≥ 5'}", "{id: b, severity: block}",
        "{id: b, requires-review: true}", "{id: b, conditionStakes: high}", "{id: b, when: x}",
        "{id: b, action: block, Action: warn}", "{scope: global, failure_threshold: 2, window: 5m}",
        "{id: b, scope: shop, web}", "{id: b, condition_env: prod, staging}", "{id: b, scopes: a}",
        "{id: b, condition_n: '1,000'}", "{id: b, condition_n: ['< 1', '> 9']}",
        "{id: b, effect: deny}", "{id: b, scope: {project: a}}", "{id: b, acton: block}",
        "{scope: 'stakes: high, critical', failure_threshold: 2}",
    ]:  # fmt: skip
        rules(f"- {{id: fine, condition_stakes: high}}\n- {broken}")
        (violation,) = alice.check()["violations"]
        assert "rules.yaml:2" in violation["message"]
        assert "rules.yaml:2" in ask("guardrails", "check", status=1)["errors"][0]
    assert alice("preAction", action={"description": "act"})["decisionId"] is None
    rules("- {id: fine, condition_stakes: high}".encode("utf-16"))
    assert alice.check()["allowed"]


def test_what_may_be_a_mistake_is_a_warning(rules):
    rules("guardrails: [{id: a, enabled: false}]\nrules: [{id: b, condition_stakes: hgih}]")
    report = ask("guardrails", "check")
    assert report["rules"] == ["a", "b"]
    assert ["hgih" in report["warnings"][0], "enabled" in report["warnings"][1]] == [True, True]
    rules("")
    assert "no rules" in ask("guardrails", "check")["warnings"][0]


def verdict(*facts):
    given = [part for fact in facts for part in ("--fact", fact)]
    return json.loads(run("decisions", "check", "act", "--stakes", "high", *given, "--json").out)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("line", "blocked", "allowed"),
    [
        ("scope: shop, web", "project=web", "project=api"),
        ("scope: '*'\ncondition_env: prod", "env=prod project=web", "env=dev project=web"),
        ("condition_env: prod, staging", "env=staging", "env=dev"),
        ("condition_env: prod,staging", "env=prod", "env=dev"),
        ("condition_env: '!= dev, test'", "env=prod", "env=test"),
        ("condition: {env: 'prod, staging'}", "env=prod", "env=dev"),
        ("condition_port: 80, 443", "port=443", "port=8080"),
        ("condition_city: Paris,Texas", "city=Paris,Texas", "city=Rome"),
        ("requires_approver: ann, bo", "approver=cy", "approver=bo"),
        ("condition_stake: high\ncondition_env: prod", "env=prod", "env=dev"),
        ("condition_Stakes: high\ncondition_env: prod", "env=prod", "env=dev"),
    ],
)
def test_a_rule_written_in_an_ordinary_way_works(rules, line, blocked, allowed):
    rules(f"id: r\naction: block\n{line}\n")
    assert [each["guardrailId"] for each in verdict(*blocked.split())["violations"]] == ["r"]
    assert verdict(*allowed.split())["allowed"]


def test_rules_in_subfolders_apply_but_not_cstps_templates(home):
    write(home / "guardrails/team/web/r.yml", "{id: deep, condition_stakes: high, action: block}")
    write(home / "guardrails/.git/r.yaml", "{id: hidden, action: block}")
    write(
        home / "guardrails/templates/t.yaml", "template: {}\nguardrails: [{id: t, action: block}]"
    )
    (home / "guardrails/team/again").symlink_to(home / "guardrails")
    assert [each["guardrailId"] for each in verdict()["violations"]] == ["deep"]
    assert "template" in ask("guardrails", "check")["warnings"][0]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "beside",
    ["guardrail: [{id: b}]", "policies: [{id: b, action: block}]", "action: block", "scope: a"],
)
def test_rules_beside_a_files_list_are_not_lost(rules, beside):
    rules(f"version: 1\nrules: [{{id: a, condition_stakes: low}}]\n{beside}")
    (violation,) = verdict()["violations"]
    assert beside.partition(":")[0] in violation["message"]


def test_a_doubtful_rule_is_named_wherever_rules_are_used(alice, rules, home):
    write(home / "guardrails/more.json", "[]")
    rules(
        "- {id: a, condition_stakes: hgih, action: block}\n"
        "- {id: b, condition_env: prod*, action: block}\n"
        "- {id: c, condition_category: securty, mesage: hello, owner: ann}\n"
        "- {id: a, condition_stakes: high, action: block}\n"
    )
    for reply in (
        alice.check(),
        alice("preAction", action={"description": "act"}),
        alice("recordDecision", decision="act"),
        alice("listGuardrails"),
        alice("getSessionContext"),
        alice("getSessionContext", format="markdown"),
        ask("guardrails", "check"),
    ):
        for word in ("more.json", "hgih", "prod*", "securty", "mesage", "overridden"):
            assert word in json.dumps(reply), (word, reply)
    assert alice.check()["allowed"]
    assert "owner" not in json.dumps(alice.check())


def test_the_reference_servers_own_rule_files_load(corpus):
    report = ask(
        "guardrails", "check", corpus / "cstp/upstream", corpus / "cstp/upstream/templates"
    )
    assert (len(report["rules"]), report["breakers"]) == (20, 2)
    assert "template" in ask("guardrails", "check", corpus / "cstp/upstream")["warnings"][-1]


def test_a_decision_against_a_block_is_stored_and_flagged(alice, rules):
    rules(
        "- {id: no-friday, condition_day: friday, action: block}\n- {id: seen, requires_review:"
        " true, action: block}"
    )
    alice.check("Ship", day="friday", review=True)
    alice.check("Ship on Monday", day="monday", review=True)
    assert not alice.decide("Ship on Monday")["blocked"]
    alice.check("Ship", day="friday", review=True)
    made = alice.decide("Ship")
    assert [block["guardrailId"] for block in made["blocks"]] == ["no-friday"]
    assert made["deliberation"]["inputs"][0]["fired"][0]["guardrailId"] == "no-friday"
    assert "recorded against the block no-friday" in run("show").out
    assert [each["id"] for each in ask("decisions", "list", "--blocked")] == [made["id"]]


def test_a_breaker_opens_after_enough_failures_and_closes_after_its_cooldown(alice, rules):
    breaker = "circuit_breakers: [{scope: 'stakes: High', failure_threshold: 2, cooldown_ms: %d}]"
    rules(breaker % 3_600_000)
    for result in ("failure", "abandoned"):
        assert alice.check(stakes="high")["allowed"]
        alice("reviewDecision", id=alice.decide(stakes="high")["id"], outcome=result)
    assert (
        alice.check(stakes="high")["violations"][0]["guardrailId"] == "circuit_breaker:stakes:high"
    )
    assert alice.check(stakes="low")["allowed"]
    assert [(b["state"], b["failureCount"]) for b in alice("listBreakers")["breakers"]] == [
        ("open", 2)
    ]
    rules(breaker % 1)
    time.sleep(0.01)
    assert alice.check(stakes="high")["allowed"]


def test_a_breaker_is_reset_as_cstps_dashboard_does_it(alice, rules):
    def review(outcome):
        alice("reviewDecision", id=alice.decide()["id"], outcome=outcome)
        return alice("getCircuitState", scope="global")["state"]

    rules("circuit_breakers: [{scope: global, failure_threshold: 2}]")
    assert "OPEN" in alice.reply("resetCircuit", scope="global")["error"]["message"]
    assert alice.reply("getCircuitState", scope="tag:x")["error"]["code"] == -32602
    assert [review("failure"), review("failure")] == ["closed", "open"]
    (listed,) = alice("listBreakers")["breakers"]
    assert (listed["failure_count"], listed["failure_threshold"]) == (2, 2)
    assert 0 < listed["cooldown_remaining_ms"] <= listed["cooldown_ms"]

    reset = alice("resetCircuit", scope="global")
    assert (reset["previousState"], reset["new_state"]) == ("open", "closed")
    assert alice.check()["allowed"]
    assert [review("failure"), review("failure")] == ["closed", "open"]

    for outcome, state in (("failure", "open"), ("success", "closed")):
        assert alice("resetCircuit", scope="global", probeFirst=True)["newState"] == "half_open"
        assert [alice.check()["allowed"] for _ in range(2)] == [True, False]
        assert review(outcome) == state
        assert alice.check()["allowed"] == (state == "closed")
    assert ask("verify")["ok"]
