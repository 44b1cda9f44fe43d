import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.agents import over_stdio
from tests.support.cstp import Cstp, texts
from tests.support.product import (
    ask,
    bearer,
    configure,
    files_holding,
    hook,
    run,
    tool_event,
    write,
)
from tests.support.terminal import Terminal
from thoughtgraph.client import Session
from thoughtgraph.decisions.cstp.methods import METHODS

UNCOMPARED = {
    "timestamp", "evaluatedAt", "reviewedAt", "reviewed_at", "created_at", "updated_at",
    "createdAt",
    "queryTime", "date", "activeSince", "uptime_seconds", "queryTimeMs", "ageSeconds", "consumedAt",
    "total_duration_ms", "path", "distance", "scores", "agent", "version", "available", "detail",
}  # fmt: skip
# By exchange: the places where we differ on purpose.
DELIBERATE = {
    "agent-card": r"name|description|url|methods",
    # No caller can see another's inputs.
    "seed-4-peek": r"session",
    "seed-6-tracker-cleared": r"consumed",
    "scoped-tester-untouched": r"session",
    # The closing step takes a number.
    "seed-7-thought-after-by-id": r"step_number",
    "seed-8-read-trace": r"steps\[3\]\.step$",
    # `decision_id` reaches the stored decision.
    "quirk-thought-after-by-decision_id": r"mode|tracker_key|agent_id",
    # Without the semantic extra.
    "ranked-query-default-mode": r"retrievalMode",
    "ranked-preaction-records": r"tags\[",
}


def differences(expected, actual, path=""):
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            wording = re.search(r"error(\.message|\.data\.type)?$", f"{path}.{key}") and isinstance(
                value, str
            )
            if key not in UNCOMPARED and not wording:
                yield from differences(value, actual.get(key, "absent"), f"{path}.{key}")
        return
    if isinstance(actual, list):
        actual = [
            item
            for item in actual
            if not (isinstance(item, dict) and item.get("action") == "decision_recorded")
        ]
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for number, pair in enumerate(zip(expected, actual, strict=True)):
            yield from differences(*pair, f"{path}[{number}]")
    elif expected not in (actual, "<prose>") and not re.fullmatch(
        r"[qglsr]-[0-9a-f]{8}", str(expected)
    ):
        yield f"{path}", expected, actual


def test_the_reference_servers_exchanges_replay(corpus, serve, monkeypatch):
    monkeypatch.setenv("CSTP_AUTH_TOKENS", "alice:tok-alice,bob:tok-bob,audit:tok-audit")
    monkeypatch.setenv("GUARDRAILS_PATHS", str(corpus / "cstp/guardrails"))
    server, ids = serve(), {}

    def live(text):
        return json.loads(
            re.sub(r"\b[0-9a-f]{8}\b", lambda found: ids.get(found[0], found[0]), text)
        )

    for line in (corpus / "cstp/exchanges.jsonl").read_text().splitlines():
        exchange = live(line)
        request, headers = (
            exchange["request"],
            bearer(exchange["token"]) if exchange["token"] else {},
        )
        if "GET" in request:
            reply = server.get(request["GET"])
        else:
            body = request if isinstance(request, str) else json.dumps(request)
            reply = server.post("/cstp", content=body, headers=headers)
        for key in ("id", "decisionId"):
            if recorded := exchange["response"].get("result", {}).get(key):
                ids.setdefault(recorded, reply.json()["result"][key])
        found = list(differences(live(line)["response"], reply.json()))
        allowed = DELIBERATE.get(exchange["name"])
        assert reply.status_code == exchange["status"]
        assert [each for each in found if not (allowed and re.search(allowed, each[0]))] == [], (
            exchange["name"]
        )
        assert bool(found) == bool(allowed), exchange["name"]
    assert Cstp(server, secret="alice:tok-alice")("listBreakers") == {"breakers": []}


def test_two_curl_commands_add_a_thought_before_and_after(server):
    alice = Cstp(server)

    def curl(params):
        call = json.dumps(
            {"jsonrpc": "2.0", "method": "cstp.recordThought", "params": params, "id": 1}
        )
        header = f"Authorization: Bearer {alice.secret}"
        subprocess.run(
            ["curl", "-sf", "--noproxy", "*", f"{server.url}/cstp", "-H", header, "-d", call],
            check=True,
        )

    alice("queryDecisions", query="retry patterns")
    alice.check("deploy retry logic")
    curl({"text": "B handles edge cases"})
    time.sleep(0.05)
    name = alice("recordDecision", decision="Take B")["id"]
    curl({"text": "B was right", "decision_id": name})
    found = ask("decisions", "show", name)["deliberation"]
    assert [each["type"] for each in found["inputs"]] == ["query", "guardrail", "reasoning"]
    assert [step["action"] for step in found["steps"]] == [
        "query_executed", "guardrail_checked", "thought_recorded", "decision_recorded",
        "thought_recorded",
    ]  # fmt: skip
    assert (found["inputs"][2]["source"], found["inputs"][2]["basis"]) == (
        "cstp:recordThought",
        "reported",
    )
    assert found["steps"][-1]["after_decision"]
    assert found["timing_ms"] >= 50
    assert texts(alice.decide()) == []


def test_a_deliberation_survives_a_kill_and_a_refused_decision(serve):
    alice = Cstp(first := serve())
    alice.think("before the crash")
    first.kill()
    alice.server = serve()
    assert (
        "confidence"
        in alice.reply("recordDecision", decision="x", confidence=7)["error"]["message"]
    )
    made = alice.decide(confidence=0, reasons=[{"text": "t", "strength": 0}])
    assert (texts(made), made["confidence"], made["reasons"][0]["strength"]) == (
        ["before the crash"],
        0,
        0,
    )


def test_an_input_that_is_too_old_is_counted(serve):
    configure("[decisions]\ninput_hours = 0.00001")
    alice = Cstp(serve())
    alice.think("stale")
    time.sleep(0.05)
    assert alice.decide()["deliberation"]["expired_inputs"] == 1
    assert "deliberation" not in alice.decide()


def test_inputs_belong_to_their_caller_session_and_label(server):
    alice, bob, elsewhere = Cstp(server), Cstp(server, "bob"), Cstp(server, session="other")
    alice.think("planner's", agentId="planner")
    alice("queryDecisions", query="tester's", agentId="tester")
    alice.check("unlabelled")
    elsewhere.think("elsewhere")
    assert bob("debugTracker")["sessions"] == []
    assert sorted(alice("debugTracker")["sessions"]) == [
        "agent:planner",
        "agent:tester",
        "rpc:alice",
    ]
    assert texts(bob.decide(agentId="planner")) == []
    inputs = alice.decide(agentId="planner")["deliberation"]["inputs"]
    assert [(each["type"], each["link"]) for each in inputs] == [
        ("reasoning", "observed"),
        ("guardrail", "inferred"),
    ]
    assert texts(alice.decide()) == []
    assert "tester's" in texts(alice.decide(agent_id="tester"))[0]
    assert texts(elsewhere.decide()) == ["elsewhere"]


def test_eight_concurrent_writers_on_two_servers_share_and_lose_no_input(serve):
    servers = [serve(), serve()]
    writers = [Cstp(servers[number % 2]) for number in range(8)]

    def work(number):
        for turn in range(15):
            writers[number].think(f"{number}-{turn}")
            writers[number]("recordDecision", decision="d")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    stored = [
        made for session in ask("sessions") for made in ask("show", session["id"])["decisions"]
    ]
    assert len(stored) == 120
    assert sorted(text for made in stored for text in texts(made)) == sorted(
        f"{number}-{turn}" for number in range(8) for turn in range(15)
    )
    assert ask("verify")["ok"]


def test_convergence_names_what_different_searches_both_found(server):
    alice = Cstp(server, session="s")
    both, _ = (alice.decide(text)["id"] for text in ("retry with backoff", "retry never"))
    for query in ("never", "Never "):
        alice("queryDecisions", query=query)
    assert alice.decide("x")["deliberation"]["convergence"] == {"converged": False, "on": []}
    write("knowledge.yaml", "units: [{id: guide, intent: deploy and rollback}]")
    for query, task in (("retry", "deploy"), ("backoff", "rollback")):
        alice("queryDecisions", query=query)
        ask("plan", task, "--session", "s")
    found = alice.decide("y")["deliberation"]
    numbers = [each["id"] for each in found["inputs"]]
    assert found["convergence"]["on"] == [
        {"id": both, "inputs": numbers[::2]},
        {"id": "guide", "inputs": numbers[1::2]},
    ]


def test_over_mcp_each_session_deliberates_apart_and_a_retry_stores_once():
    write("knowledge.yaml", "units: [{id: guide, intent: deploy, path: knowledge.yaml}]")
    for call in ("a1", "a2", "a3", "b1", "b2"):
        hook(tool_event(call[0], call, "PreToolUse"))
    with over_stdio() as agent:
        (document,) = agent.call("load_context", "a1", task="deploy")["documents"]
        agent.call("query_decisions", "b1", query="b's")
        agent.call("check_action", "a2", description="deploy")
        first, again = (agent.call("log_decision", "a3", decision="Ship it") for _ in range(2))
        agent.call("log_decision", "b2", decision="Wait")
    assert first["id"] == again["id"]
    (ours,), (theirs,) = (ask("show", name)["decisions"] for name in "ab")
    assert [each["type"] for each in ours["deliberation"]["inputs"]] == ["trace", "guardrail"]
    assert ours["deliberation"]["inputs"][0]["found"][0]["sha256"] == document["sha256"]
    assert texts(theirs) == ["Queried 'b's': 0 results (keyword)"]
    with Terminal() as ui:
        ui.shows("2 decisions")
        ui.press("s", "j", "g")
        ui.shows("● Ship it", "├ Checked 'deploy': allowed", "└ Decision recorded", "◆ deploy")


def test_the_client_and_the_command_line_use_the_same_log(home):
    key = "sk-ant-api03-Zq8xK2mN4pL7vR9tY3wB6cD1"
    with Session("bot", "s") as session:
        session.query("x" * 30 + f" {key}")
        assert session.check(f"use {key}", password="hunter2-Zq8x")["allowed"]
        session.think("hmm")
        name = session.decide("Use queues", confidence=0.9)["id"]
    run("decisions", "review", name, "failure")
    run("decisions", "review", name, "success", "--result", "fine after all")
    (shown,) = ask("show", "s")["decisions"]
    assert len(texts(shown)) == 3
    assert [change["before"]["outcome"] for change in shown["history"]] == [None, "failure"]
    assert "outcome success: fine after all" in run("show", "s").out
    assert [hit["id"] for hit in ask("decisions", "search", "queue")] == [name]
    ask("rebuild")
    assert ask("show", "s")["decisions"] == [shown]
    assert files_holding(home, "Zq8x") == []


def test_search_honours_every_filter_and_sees_an_edit_at_once(server):
    alice = Cstp(server)
    first = alice.decide(
        "cache it", confidence=0.9, stakes="high", tags=["a"], project="p", pr=1, feature="f"
    )["id"]
    second = alice.decide("cache more", confidence=0.2, category="tooling")["id"]
    alice("reviewDecision", id=first, outcome="success")

    def found(query, **filters):
        return [
            hit["id"] for hit in alice("queryDecisions", query=query, filters=filters)["decisions"]
        ]

    for query in ("caching", ""):
        for filters in (
            {"category": "process"}, {"stakes": ["high"]}, {"tags": ["a", "z"]}, {"project": "p"},
            {"pr": 1},
            {"feature": "f"}, {"status": ["reviewed"]}, {"hasOutcome": True},
            {"minConfidence": 0.5},
        ):  # fmt: skip
            assert found(query, **filters) == [first]
        assert found(query, maxConfidence=0.5) == [second]
        assert found(query, dateBefore="2020-01-01") == found(query, dateAfter="2100-01-01") == []
    alice("updateDecision", id=second, updates={"decision": "使用消息队列"})
    assert (found("cache"), found("队列"), found('" OR * NEAR(')) == ([first], [second], [])
    assert (
        alice.reply("updateDecision", id=second, updates={"confidence": 7})["error"]["code"]
        == -32602
    )
    assert "error" in alice.reply(
        "linkDecisions", sourceId=first, targetId="00000000", edgeType="supersedes"
    )


def test_the_semantic_extra_finds_by_meaning(serve, monkeypatch):
    extra = Path(__file__).parents[2] / ".venv/semantic"
    if not extra.is_dir():
        pytest.skip("make test installs the semantic extra")
    monkeypatch.setenv("PYTHONPATH", str(extra))
    alice = Cstp(serve())
    assert alice("queryDecisions", query="anything")["decisions"] == []
    wanted = alice.decide("Retry failed network calls with growing pauses", category="integration")[
        "id"
    ]
    other = alice.decide("Hold the team meeting on Tuesdays")["id"]
    for mode in ("semantic", "hybrid"):
        result = alice("queryDecisions", query="cope with a flaky connection", retrievalMode=mode)
        assert result["retrievalMode"] == mode, alice.server.log
        assert result["decisions"][0]["id"] == wanted
    filtered = alice("queryDecisions", query="flaky connection", filters={"category": "process"})
    assert [hit["id"] for hit in filtered["decisions"]] == [other]


@pytest.mark.parametrize("files", [True, False])
def test_an_existing_store_is_imported_once(corpus, files):
    shutil.copytree(corpus / "cstp/stored-decisions", "store")
    with closing(sqlite3.connect("store/data/decisions.db")) as db, db:
        for table, rows in json.loads(Path("store/data/sqlite-rows.json").read_text()).items():
            db.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
            db.executemany(
                f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})",
                [[*r.values()] for r in rows],
            )
    os.remove("store/data/sqlite-rows.json")
    source = "store" if files else "store/data"
    report = ask("import", source)
    assert (report["decisions"], report["skipped"]) == (7, [])
    assert ask("import", source)["events"] == 0
    made = ask("decisions", "show", "7a3c4ba2")
    assert (made["outcome"], made["tags"], len(texts(made))) == ("partial", ["webhook"], 3)
    assert ("review_by" in ask("decisions", "show", "635a")) == files
    with Session("bot") as session:
        (edge,) = session.tool("get_graph", node_id="2066d691")["edges"]
    assert edge["edgeType"] == "depends_on"


def test_drift_and_overdue_reviews_come_from_the_data(server):
    for number in range(5):
        fields = f"decision: d\nconfidence: 0.9\ndate: 2020-01-0{number + 1}\n"
        write(f"s/x-decision-old{number}.yaml", fields + "outcome: success")
    write("s/x-decision-due.yaml", fields + "review_by: 2020-02-01")
    ask("import", "s")
    alice = Cstp(server)
    assert alice("checkDrift")["recent"] is None
    for _ in range(5):
        alice("reviewDecision", decision_id=alice.decide(confidence=0.9)["id"], outcome="failure")
    assert [alert["type"] for alert in alice("checkDrift")["alerts"]] == [
        "brier_degradation",
        "accuracy_drop",
    ]
    assert [item["reason"] for item in alice("getSessionContext")["readyQueue"]] == [
        "overdue_review"
    ]
    assert alice("getCalibration", window="30d")["overall"]["accuracy"] == 0


KEYS = st.sampled_from(
    """id text query action description decision updates filters reasons tags limit deliberation
    steps inputs context confidence outcome nodeId dateFrom bridge search projectContext timestamp
    """.split()  # noqa: SIM905
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats()
    | st.sampled_from(["", "a", "\0", "\ud800", "nan", '"']),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=500, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(METHODS)), st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_parameters_give_a_result_or_name_what_is_invalid(fuzzed, method, params):
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": f"cstp.{method}", "params": params})
    reply = fuzzed.server.post("/cstp", content=call, headers=fuzzed.headers).json()
    assert (
        "result" in reply
        or reply["error"]["code"] in (-32602, -32700)
        or "not found" in reply["error"]["message"]
    )


@pytest.fixture
def fuzzed(server):
    return Cstp(server)
