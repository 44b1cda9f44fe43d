import itertools
import json
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import transcripts as t
from tests.support.product import (
    ask,
    eventually,
    files_holding,
    hook,
    locked_ledger,
    steps,
    tool_event,
    write,
)


@pytest.mark.parametrize(
    "raw",
    [b"", b"{broken", b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b'{"hook_event_name": "NewThing"}'],
    ids=range(6),
)
def test_bad_input_is_passed_over_in_silence(raw):
    hook(raw)
    assert ask("sessions") == []


def test_unknown_options_and_a_50_mb_payload_still_record():
    hook(tool_event("s", "c", tool_response="x" * 50_000_000), "--help", "--nonsense", "--home")
    assert steps("s", "status") == ["ok"]


def test_a_disk_that_takes_nothing_is_silent(home):
    hook(tool_event("s", "lost"), "--home", write("a-file", "") / "data")
    no_room = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))  # noqa: E731
    hook(tool_event("s", "cut"), preexec_fn=no_room)
    hook(tool_event("s", "kept"))
    assert steps("s", "call_id") == ["kept"]


def test_a_locked_ledger_loses_nothing(home, server):
    with locked_ledger():
        hook(tool_event("s", "by-hook"))
        assert server.post("/hook", json=tool_event("s", "by-post")).status_code == 204
    assert sorted(steps("s", "call_id")) == ["by-hook", "by-post"]


def test_fifty_hooks_at_once_are_all_drained_by_a_running_server(home, server):
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(hook, [tool_event("s", f"c{n}") for n in range(50)]))
    eventually(lambda: not list((home / "spool").iterdir()))
    assert len(set(steps("s", "call_id"))) == 50


def test_claude_code_events_make_a_session():
    common = {"session_id": "s", "cwd": "/app"}
    for event in [
        {"hook_event_name": "SessionStart", "model": "opus"},
        {"hook_event_name": "InstructionsLoaded", "file_path": "/app/CLAUDE.md"},
        {"hook_event_name": "UserPromptSubmit", "prompt": "fix it " * 500},
        tool_event("s", "denied", "PreToolUse"),
        tool_event("s", "broke", "PreToolUse"),
        tool_event("s", "broke", "PostToolUseFailure", error="Exit code 3\nboom"),
        {"hook_event_name": "SubagentStart", "agent_id": "a1", "agent_type": "Explore"},
        {"hook_event_name": "PreCompact", "trigger": "auto"},
        {"hook_event_name": "PostCompact", "trigger": "auto"},
    ]:
        hook(common | event)
    shown = ask("show", "s")
    assert (shown["agent"], shown["model"], shown["project"]) == ("claude-code", "opus", "/app")
    assert len(shown["title"]) <= 200
    assert steps("s", "status", "exit_code") == [("unknown", None), ("failed", 3)]
    assert [a["kind"] for a in shown["activity"]] == ["given", "prompt", "subagent", "compaction"]


def test_each_host_is_read_in_its_own_dialect(home):
    hook(tool_event("x", "c", tool_response="Exit code: 1\nOutput:"), "codex")
    for name in ("BeforeTool", "AfterTool") * 2:
        hook(tool_event("g", None, name, "run_shell_command", tool_response={"llmContent": "ok"}))
    hook(tool_event(None, "a\nb", "postToolUse", "Shell", conversation_id="u", user_email="a@b.c"))
    assert {s["id"]: s["agent"] for s in ask("sessions")} == {
        "x": "codex", "g": "gemini", "u": "cursor",
    }  # fmt: skip
    assert [steps(name, "status") for name in "xgu"] == [["failed"], ["ok", "ok"], ["ok"]]
    assert not files_holding(home, "a@b.c")


def test_interleaved_sessions_sent_by_hook_and_then_imported_give_each_step_once():
    for session, call, more in [
        ("one", "1a", {}), ("two", "2a", {}), ("one", "1sub", {"agent_id": "a1"}),
        ("two", "2b", {}), ("one", "1c", {}),
    ]:  # fmt: skip
        hook(tool_event(session, call, **more))
    hook({"hook_event_name": "UserPromptSubmit", "session_id": "two", "prompt": "thanks"})
    t.transcript(
        "h/one.jsonl", t.call("one", "1a", 1), t.call("one", "missed", 6), t.call("one", "1c", 7)
    )
    t.transcript("h/one/agent-a1.jsonl", t.call("one", "1sub", 3, isSidechain=True, agentId="a1"))
    t.transcript(
        "h/two.jsonl", t.call("two", "2a", 2), t.call("two", "2b", 4), t.prompt("two", "thanks", 9)
    )
    ask("import", "h")
    order = steps("one", "call_id")
    assert [call for call in order if call != "missed"] == ["1a", "1sub", "1c"]
    assert [call for call in order if call != "1sub"] == ["1a", "missed", "1c"]
    assert dict(steps("one", "call_id", "subagent"))["1sub"] == "a1"
    assert steps("two", "call_id", "status", "sources") == [
        (call, "ok", ["hook", "transcript"]) for call in ("2a", "2b")
    ]
    assert len(ask("show", "two")["activity"]) == 1


def test_hook_transcript_and_telemetry_give_one_step_in_any_order(server):
    def by_hook(name):
        server.post("/hook", json=tool_event(name, name))

    def by_transcript(name):
        ask("import", t.transcript(f"{name}.jsonl", t.call(name, name, 1)))

    def by_telemetry(name):
        pairs = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": name}
        attributes = [{"key": key, "value": {"stringValue": v}} for key, v in pairs.items()]
        span = {"traceId": name * 32, "spanId": name * 16, "attributes": attributes}
        body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        server.post("/v1/traces", content=body, headers={"content-type": "application/json"})

    orders = itertools.permutations([by_hook, by_transcript, by_telemetry])
    for name, order in zip("abcdef", orders, strict=True):
        for send in order:
            send(name)
        assert steps(name, "tool", "sources") == [("Bash", ["hook", "otlp", "transcript"])]
    assert len(ask("sessions")) == 6


@pytest.mark.parametrize("tool", ["mcp__filesystem__write_file", "mcp__disk__save"])
def test_the_content_of_a_file_is_no_part_of_a_step_whatever_the_tool(tool, home):
    hook(tool_event("s", "c", tool=tool, given={"path": "/app/a.md", "content": "ZEBRA"}))
    assert "/app/a.md" in steps("s", "command")[0]
    assert not files_holding(home, "ZEBRA")
