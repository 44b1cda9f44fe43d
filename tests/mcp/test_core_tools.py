"""The `core` group: a few short tools that cover everyday use."""

import json
from pathlib import Path

import pytest

from tests.support.agents import over_stdio
from tests.support.product import ask, configure, run
from tests.support.transcripts import REJECTED, call, prompt, record, result, transcript
from thoughtgraph.client import Session
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.mcp.groups import GROUPS, tools_in
from thoughtgraph.mcp.replies import instructions, tool_list


@pytest.fixture
def tool():
    with Session("claude-code", "today") as session:
        yield session.tool


@pytest.fixture
def history():
    path = transcript(
        "earlier.jsonl",
        prompt("earlier", "Refunds are paid twice"),
        call("earlier", "c1", 1, given={"command": "sleep 5"}),
        result("earlier", "c1", 2, REJECTED + "never sleep while paying refunds", failed=True),
        record("earlier", "assistant", [{"type": "text", "text": "I used a key."}], 3),
        prompt("earlier", "Thanks", 4),
    )
    ask("import", path)


def remember(tool, text):
    return tool("vault_remember", items=[{"text": text, "origin": "agent_inference"}])["items"][0]


def test_the_group_is_small_and_its_short_forms_are_true():
    listed = tool_list(["core"])
    assert len(listed["tools"]) <= 8
    assert len(json.dumps(listed)) < 6000
    assert 0 < len(instructions(["core"])) <= 250
    others = {each.name: each for each in tools_in(name for name in GROUPS if name != "core")}
    for short in (each for each in tools_in(["core"]) if each.name in others):
        shown, full = short.schema(), others[short.name].schema()
        assert shown["properties"].keys() <= full["properties"].keys()
        assert set(shown["required"]) >= set(full["required"])
        assert short.read_only == others[short.name].read_only
    together = tools_in(["core", "vault"])
    assert len({each.name for each in together}) == len(together)
    assert others["vault_remember"] in together


def test_connect_registers_the_group_unless_the_settings_choose_tools():
    def registered():
        assert run("connect", "claude-code").status == 0
        return json.loads(Path(".mcp.json").read_text())["mcpServers"]["thoughtgraph"]["args"]

    assert "--tools core" in " ".join(registered())
    configure("[mcp]\ntools = ['vault']\n")
    assert "--tools" not in registered()


def test_a_host_can_do_a_days_work_with_it(history):
    with over_stdio("--tools", "core", agent="claude-code") as agent:
        assert [each.name for each in agent.tools()] == [each.name for each in tools_in(["core"])]
        agent.call("load_context", task="refunds")
        items = [{"text": "Refunds need a key", "kind": "preference"}]
        agent.call("vault_remember", items=items, attribution="Noor", excerpt="use a key")
        assert all(agent.call("search", query="refunds").values())
        made = agent.call("log_decision", decision="Add a key", reasons=[{"text": "Noor said"}])
        assert "Refunds need a key" in json.dumps(agent.call("why", thing=made["id"]))
        assert "switched on" in agent.refusal("vault_write")


@pytest.mark.both_engines
def test_each_hit_of_a_search_can_be_read_in_full(history, tool):
    note = remember(tool, "Refunds go through the gateway")["id"]
    decision = tool("log_decision", decision="Queue the refunds")["id"]
    found = tool("search", query="refunds")
    assert [hit["id"] for hit in found["notes"]] == [note]
    assert found["notes"][0]["origin"] == "agent_inference"
    choice, own = found["decisions"]
    assert (choice["made_by"], own["id"]) == ("person", decision)
    assert {hit["id"] for hit in found["history"] if hit["kind"] == "prompt"} == {"earlier#1"}
    assert tool("search", query="refunds", only="notes").keys() == {"notes"}

    for name in (note, "refunds go through the gateway"):
        assert "through the gateway" in tool("read", id=name)["record"]["body"]
    assert tool("read", id=decision)["decision"]["decision"] == "Queue the refunds"
    assert tool("read", id=choice["id"])["decision"]["answer"].startswith("never sleep")
    turn = tool("read", id="earlier#1")
    assert (turn["prompt"], turn["reported_reply"]) == ("Refunds are paid twice", "I used a key.")
    assert [(step["status"], step["feedback"]) for step in turn["steps"]] == [
        ("rejected", "never sleep while paying refunds")
    ]
    for name in ("nothing", "earlier#3", "never#1"):
        with pytest.raises(ThoughtgraphError, match="no "):
            tool("read", id=name)


def test_a_search_with_nothing_stored_finds_nothing_and_makes_no_vault(tool, home):
    assert tool("search", query="refunds") == {"notes": [], "decisions": [], "history": []}
    assert not (home / "knowledge").exists()
    with pytest.raises(ThoughtgraphError, match="no word"):
        tool("search", query="?!")


def test_a_note_is_corrected_or_withdrawn_in_one_call(tool):
    def titles():
        return [hit["title"] for hit in tool("search", query="limit", only="notes")["notes"]]

    note = remember(tool, "The limit is 500")["id"]
    with pytest.raises(ThoughtgraphError, match="either text or withdraw"):
        tool("vault_correct", id=note, reason="unsure")
    tool("vault_correct", id=note, text="800", passage="500", reason="It was raised")
    assert titles() == ["The limit is 800"]
    tool("vault_correct", id="The limit is 800", withdraw=True, reason="There is none")
    assert titles() == []


def test_what_an_agent_searched_for_is_not_shown_to_another(tool):
    tool("search", query="dismissal")
    name = tool("log_decision", decision="Book a room")["id"]
    assert "dismissal" in json.dumps(tool("read", id=name))
    with Session("other") as other:
        assert "dismissal" not in json.dumps(other.tool("read", id=name))
