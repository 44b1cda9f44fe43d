"""A session that hooks record is completed from its host's history, with no `import`."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.agents import over_stdio
from tests.support.hosts import FIXTURES, history_of, write_history
from tests.support.product import ask, hook, steps, tool_event

GEMINI = "11111111-1111-4111-8111-111111111111"


@pytest.mark.parametrize(
    ("name", "session", "files"),
    [
        ("claude-code", "claude-1", ["claude-1.jsonl"]),
        ("codex", "scripts", ["rollout-1-scripts.jsonl", "rollout-2-child.jsonl"]),
        ("gemini", GEMINI, ["session-1.jsonl"]),
        ("opencode", "ses_main", ["opencode.db"]),
        ("cursor", "cursor-1", ["cursor-1.jsonl"]),
    ],
)
def test_a_hook_leads_to_its_session_and_its_subagents_and_to_no_other(name, session, files):
    write_history(name)
    for path in (path for path in history_of(name) if path.name in files):
        event = {"hook_event_name": "SessionStart", "session_id": session}
        hook(event | {"transcript_path": str(path)}, name)
    assert [each["id"] for each in ask("sessions")] == [session]
    assert ask("show", session)["turns"][0]["reply"] == "Mended, with [redacted]"
    assert any(steps(session, "subagent"))


def test_a_database_in_use_is_read_without_waiting_for_it_or_changing_it():
    ((path, script),) = history_of("opencode").items()
    before, start, rest = script.partition("INSERT INTO session VALUES ('ses_other'")
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as host:
        host.executescript(f"PRAGMA journal_mode = WAL; {before} BEGIN; {start}{rest}")
        files = {each: each.read_bytes() for each in (path, path.with_suffix(".db-wal"))}
        ask("import")
        assert [each["id"] for each in ask("sessions")] == ["ses_main"]
        assert {each: each.read_bytes() for each in files} == files
        host.execute("COMMIT")
        assert ask("import")["records"] == 3
    assert len(ask("sessions")) == 2


def test_an_exported_opencode_session_adds_nothing_to_the_databases():
    write_history("opencode")
    ask("import")
    assert ask("import", FIXTURES / "opencode/export.json")["steps"] == 0


def test_geminis_hook_finds_the_call_and_its_subagent_in_the_history():
    files = history_of("gemini")
    write_history("gemini")
    main, helper = (
        next(p for p in files if p.name == n) for n in ("session-1.jsonl", "helper.jsonl")
    )
    helper.write_text("".join(files[helper].splitlines(keepends=True)[:-1]))
    event = tool_event(GEMINI, None, "BeforeTool", "run_shell_command", {"command": "pytest -x"})
    hook(event | {"transcript_path": str(main)}, "gemini")
    found = steps(GEMINI, "call_id", "subagent", "sources")
    assert ("g6", "helper", ["hook", "transcript"]) in found


def test_a_command_that_is_run_again_without_ids_pairs_in_order():
    write_history("gemini")
    for path, text in history_of("gemini").items():
        path.write_text(text.replace("pytest -x", "pytest"))
    for reply in ("Output: \nExit Code: 1", "Output: Exit Code: 1 is what it printed"):
        for name in ("BeforeTool", "AfterTool"):
            event = tool_event(GEMINI, None, name, "run_shell_command", {"command": "pytest"})
            hook(event | {"tool_response": {"llmContent": reply}}, "gemini")
    assert steps(GEMINI, "status") == ["failed", "ok"]
    ask("import")
    runs = [step for step in ask("show", GEMINI)["steps"] if step["command"] == "pytest"]
    assert sorted((step["call_id"], step["status"]) for step in runs) == [
        ("g1", "failed"), ("g6", "ok"),
    ]  # fmt: skip


@pytest.mark.both_engines
def test_an_mcp_call_without_ids_joins_the_one_session_that_waits_for_it():
    def decide(text, *sessions):
        given = {"decision": text, "confidence": 0.5}
        for session in sessions:
            hook(tool_event(session, text, "BeforeTool", "mcp_tg_log_decision", given), "gemini")
        agent.call("log_decision", **given)

    with over_stdio(agent="gemini") as agent:
        decide("Pay once", "one")
        decide("Ask first", "two")
        decide("Either", "one", "two")
        decide("Neither")
    counts = {session["id"][:6]: session["decisions"] for session in ask("sessions")}
    assert counts == {"one": 1, "two": 1, "gemini": 2}


def test_cursors_windows_folder_is_a_windows_path():
    event = {"hook_event_name": "sessionStart", "conversation_id": "s"}
    hook(event | {"workspace_roots": ["/c:/Users/ana/shop"]})
    assert ask("show", "s")["project"].lower().replace("\\", "/") == "c:/users/ana/shop"


def test_cursors_subagent_is_in_its_parents_session():
    write_history("cursor")
    helper = next(path for path in history_of("cursor") if path.name == "helper.jsonl")
    event = tool_event(None, "c", "postToolUse", "Shell", {"command": "pytest -x"})
    hook(event | {"conversation_id": "helper", "transcript_path": str(helper)})
    assert [each["id"] for each in ask("sessions")] == ["cursor-1"]
    assert steps("cursor-1", "subagent", "sources") == [("helper", ["hook", "transcript"])]
