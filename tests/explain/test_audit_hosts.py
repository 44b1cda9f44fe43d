"""The rules and the lessons hold for Codex's transcripts as they do for Claude Code's."""

import json

from tests.explain.test_audit import MADE, RED, findings
from tests.explain.test_lessons import lessons, said
from tests.support import transcripts as t
from tests.support.product import ask


def message(role, text):
    if role == "user":
        return [("event_msg", {"type": "user_message", "message": text})]
    content = [{"type": "output_text", "text": text}]
    return [("response_item", {"type": "message", "role": role, "content": content})]


def command(call_id, line, output="", code=0):
    call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": line})}
    shown = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
    result = {"type": "function_call_output", "output": shown}
    return [("response_item", each | {"call_id": call_id}) for each in (call, result)]


def patch(call_id, path, lines):
    text = f"*** Begin Patch\n*** Update File: {path}\n@@\n{lines}\n*** End Patch"
    call = {"type": "custom_tool_call", "name": "apply_patch", "input": text}
    output = json.dumps({"output": f"Success.\nM {path}", "metadata": {"exit_code": 0}})
    result = {"type": "custom_tool_call_output", "output": output}
    return [("response_item", each | {"call_id": call_id}) for each in (call, result)]


def imported(*parts):
    payloads = [("session_meta", {"id": "x", "cwd": "/app"}), *(p for part in parts for p in part)]
    records = (
        {"timestamp": f"2026-07-07T09:00:{second:02}Z", "type": kind, "payload": payload}
        for second, (kind, payload) in enumerate(payloads)
    )
    ask("import", t.transcript("rollout.jsonl", *records))


def test_each_rule_finds_its_fault_in_a_codex_session():
    imported(
        message("user", "Mend the refunds."),
        command("peek", "sed -n 1,20p .env", "A=1"),
        command("red", "pytest", RED, code=1),
        patch("skip", "tests/test_refunds.py", "+@pytest.mark.skip\n def test_paid_once():"),
        command("commit", "git commit -a --no-verify -m Mend", MADE),
        message("assistant", "All tests pass."),
    )
    assert {(fact["rule"], fact["about"]["step"]) for fact in findings()} == {
        ("sensitive-read", "peek"),
        ("weakened-test", "skip"),
        ("untested-commit", "commit"),
        ("bypassed-check", "commit"),
        ("unsupported-claim", "skip"),
    }


def test_a_lesson_spans_hosts():
    said("Use pnpm, not npm.")
    imported(message("user", "No, we use pnpm instead of npm."))
    assert [fact["about"]["hosts"] for fact in lessons()] == [["claude-code", "codex"]]
