import hashlib
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.agents import over_http, over_stdio
from tests.support.product import (
    ask,
    bearer,
    configure,
    files_holding,
    hook,
    outcomes,
    token,
    tool_event,
    write,
)
from thoughtgraph.client import Session
from thoughtgraph.errors import ForbiddenError

MANIFEST = """\
project: shop
units:
  - {id: refunds, path: refunds.md, intent: refund policy, triggers: [refund]}
  - {id: ledger, path: secret.md, intent: refund ledger, access: restricted, auth_scope: finance}
  - {id: staff, path: secret.md, intent: refund tricks, audience: human}
  - {id: old, path: secret.md, intent: refund rules, temporal: {valid_until: 2020-01-01}}
  - {id: paid, path: secret.md, intent: refund data, payment: {methods: [x402]}}
"""
LOAD = "mcp__thoughtgraph__load_context"


@pytest.fixture(autouse=True)
def shop(home):
    write("knowledge.yaml", MANIFEST)
    write("refunds.md", "Refund within 30 days.")
    write("secret.md", "TOP-SECRET")


def load(units, task="refund"):
    write("knowledge.yaml", json.dumps({"units": units}))
    with Session("bot", "s") as session:
        loaded = session.load(task)
    return loaded, ask("show", "s")["traces"][-1]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_each_trace_appears_under_its_own_step(serve, home, transport, mode):
    if transport == "stdio":
        connection = over_stdio(mode=mode, CLAUDE_CODE_SESSION_ID="stale")
    else:
        connection = over_http(serve(), token("--agent", "bot"), mode)
    with connection as agent:
        hook(tool_event("one", "c1", "PreToolUse", LOAD))
        hook(tool_event("two", "c2", "PreToolUse", LOAD, agent_id="helper"))
        agent.call("load_context", "c2", task="refund two")
        reply = agent.call("load_context", "c1", task="refund one")
        agent.call("load_context", "c3", task="refund early")
    ask("import", t.transcript("t.jsonl", t.call("three", "c3", 1, LOAD), t.call("three", "c4", 1)))

    (document,) = reply["documents"]
    assert document["content"] == "Refund within 30 days."
    assert document["sha256"] == hashlib.sha256(b"Refund within 30 days.").hexdigest()
    assert {u["id"]: u["gate"] for u in reply["withheld"]["units"]} == {
        "ledger": "access", "staff": "audience", "old": "temporal", "paid": "payment",
    }  # fmt: skip
    for _ in range(2):
        assert {
            session["id"]: [
                (trace["task"], trace["call_id"], trace["subagent"], trace["joined_by"])
                for trace in ask("show", session["id"])["traces"]
            ]
            for session in ask("sessions")
        } == {
            "one": [("refund one", "c1", None, "call_id")],
            "two": [("refund two", "c2", "helper", "call_id")],
            "three": [("refund early", "c3", None, "call_id")],
        }
        ask("rebuild")
    assert files_holding(home, "within 30 days") == []


def test_without_a_step_the_session_comes_from_the_host_and_never_from_an_argument():
    with over_stdio(CLAUDE_CODE_SESSION_ID="from-env") as agent:
        agent.call("load_context", task="refund", session_id="forged")
        agent.call("load_context", meta={"threadId": "from-meta"}, task="refund")
    methods = {s["id"]: ask("show", s["id"])["traces"][0]["joined_by"] for s in ask("sessions")}
    assert methods == {"from-env": "environment", "from-meta": "meta"}


def test_no_argument_of_any_tool_obtains_a_withheld_unit():
    write("mine/knowledge.yaml", "units: [{id: refund, path: link.md}]")
    os.symlink(Path("secret.md").absolute(), "mine/link.md")
    write("own.yaml", "units: [{id: refund, path: secret.md}]")
    attempts = [
        {}, {"credentials": ["finance"]}, {"credentials": "finance,other"}, {"role": "human"},
        {"as_of": "2019-01-01"}, {"methods": ["x402"], "budget": 99}, {"strict": False},
        {"manifest": "own.yaml"}, {"manifest": "mine"}, {"manifest": "mine/../own.yaml"},
        {"known": {"ledger": "0"}}, {"follow": True},
    ]  # fmt: skip
    with over_stdio("--tools", "all", "--credentials", "other", "--max-units", 4) as agent:
        for tool in ("load_context", "kcp_load"):
            for arguments in attempts:
                reply = agent.result(tool, task="refund", **arguments)
                assert "TOP-SECRET" not in reply.content[0].text
        options = agent.call("kcp_plan", task="refund", max_units=9, role="human")["plan"][
            "options"
        ]
        assert (options["maxUnits"], options["capabilities"]["role"]) == (4, "agent")
        assert "operator" in agent.call("load_context", task="x", max_units=9)["notes"][0]
        assert agent.call("load_context", task="refund", max_units=0)["documents"] == []
        assert "task" in agent.refusal("load_context")


def test_the_operator_grants_credentials_to_one_agent(serve):
    configure(
        f"[context]\nmanifests = ['{Path.cwd()}']\n[context.agents.clerk]\ncredentials ="
        " ['finance']"
    )
    server = serve()
    for name, expected in (("clerk", ["refunds", "ledger"]), ("bot", ["refunds"])):
        with Session(name, name, url=server.url, token=token("--agent", name)) as session:
            assert [document.id for document in session.load("refund").documents] == expected
        shown = ask("show", name)
        assert shown["traces"][0]["call_id"] == shown["steps"][0]["call_id"]


def test_mcp_over_http_needs_a_live_agent_token_and_its_own_session(server):
    secret = token("--agent", "bot")
    with over_http(server, secret, **{"x-session-id": "bots"}) as agent:
        agent.call("load_context", task="refund")
    other = Session("other", "bots", url=server.url, token=token("--agent", "other"))
    with other, pytest.raises(ForbiddenError):
        other.load("refund")
    ask("token", "revoke", secret)
    operator = bearer(token("--scope", "operator.admin"))
    for headers, status in (({}, 401), (bearer(secret), 401), (operator, 403)):
        assert server.post("/mcp", json={}, headers=headers).status_code == status


def test_a_path_cannot_leave_the_folder_and_a_missing_file_is_not_given(tmp_path):
    outside = write(tmp_path / "outside.md", "TOP-SECRET")
    os.symlink(outside, "link.md")
    os.symlink(tmp_path, "folder")
    os.mkfifo("pipe.md")
    write("image.png", b"\x89PNG\0\0")
    paths = [
        "../outside.md",
        str(outside),
        "link.md",
        "folder/outside.md",
        "pipe.md",
        "image.png",
        "gone.md",
        ".",
    ]
    configure("[context]\nmax_units = 20")
    loaded, trace = load(
        [{"id": f"u{n}", "intent": "refund", "path": p} for n, p in enumerate(paths)]
    )
    assert (loaded.documents, loaded.withheld.by_gate) == ([], {"delivery": len(paths)})
    assert (trace["selected"], set(outcomes(trace).values())) == (0, {"delivery"})


def test_a_reply_stays_under_the_cap_and_only_what_fitted_is_recorded_as_given():
    write("big.md", "語" * 12_000)
    units = [{"id": f"big{n}", "intent": "refund", "path": "big.md"} for n in (1, 2)]
    units += [{"id": "small", "intent": "refund", "path": "refunds.md"}]
    units += [{"id": f"{n}" * 50, "intent": "refund", "deprecated": True} for n in range(3000)]
    write("knowledge.yaml", json.dumps({"units": units}))
    with over_stdio() as agent:
        reply = agent.result("load_context", task="refund")
    assert len(reply.content[0].text.encode()) <= 48_000
    assert [document["id"] for document in reply.structured_content["documents"]] == [
        "small",
        "big1",
    ]
    (trace,) = ask("show")["traces"]
    assert (trace["selected"], outcomes(trace)["big2"]) == (2, "context_budget")


def test_budgets_hold_across_several_manifests():
    for name in "ab":
        write(
            f"{name}/knowledge.yaml",
            f"units: [{{id: {name}, intent: refund, path: d, size_tokens: 60}}]",
        )
        write(f"{name}/d", name)
    with over_stdio("--manifest", "a", "--manifest", "b", "--context-budget", 100) as agent:
        reply = agent.call("load_context", task="refund")
    assert [document["id"] for document in reply["documents"]] == ["a"]
    assert reply["withheld"]["by_gate"] == {"context_budget": 1}


@pytest.mark.sqlite_only
def test_a_busy_or_broken_ledger_holds_up_no_load_and_loses_no_trace(home):
    ask("sessions")
    with closing(sqlite3.connect(home / "ledger.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with over_stdio() as agent:
            assert agent.call("load_context", task="refund busy")["documents"]
    (home / "ledger.db").rename(home / "aside")
    write(home / "ledger.db", "broken" * 1000)
    with over_stdio() as agent:
        assert agent.call("load_context", task="refund broken")["documents"]
    (home / "aside").replace(home / "ledger.db")
    assert [trace["task"] for trace in ask("show")["traces"]] == ["refund busy", "refund broken"]
    assert ask("verify")["ok"]


def test_tool_groups_are_switched_and_the_whole_list_is_small():
    with over_stdio("--tools", "context") as agent:
        assert [tool.name for tool in agent.tools()] == ["load_context"]
        assert "switched on" in agent.refusal("kcp_load", task="refund")
    with over_stdio("--tools", "all") as agent:
        listed = [tool.model_dump_json(by_alias=True, exclude_none=True) for tool in agent.tools()]
    assert len("".join(listed).encode()) < 30_000


def test_the_kcp_tools_answer_in_kcps_shapes_and_leave_traces():
    with over_stdio("--tools", "kcp") as agent:
        tree = agent.call("kcp_plan", task="refund", manifest=".", context_budget=500)
        assert agent.call("kcp_trace", task="refund", manifest="knowledge.yaml")["gateSummary"]
        first = agent.call("kcp_load", task="refund", manifest=".")
        again = agent.call(
            "kcp_load", task="refund", known={"refunds": first["units"][0]["sha256"]}
        )
        assert agent.call("kcp_validate", manifest=".")["ok"]
        assert agent.call("kcp_replay", artifact=json.dumps(tree))["ok"]
        tree["plan"]["selected"].pop()
        assert agent.call("kcp_replay", artifact=tree)["checks"][0]["fields"] == ["selected"]
        write("knowledge.yaml", MANIFEST + "# edited\n")
        assert "bytes changed" in agent.call("kcp_replay", artifact=tree)["checks"][0]["detail"]
        assert "local files" in agent.refusal("kcp_plan", task="refund", follow=True)
    assert [unit["id"] for unit in first["unavailable"]] == ["ledger", "paid"]
    assert (again["units"][0]["unchanged"], again["bytesSaved"]) == (True, 22)
    traces = ask("show")["traces"]
    assert [trace["loaded"] for trace in traces] == [False, False, True, True, False, False]
    assert outcomes(traces[2])["ledger"] == "access"
