import json
from pathlib import Path

import pytest

from tests.support.hosts import history_of, write_history
from tests.support.product import ask, hook, run, steps, tool_event, write
from thoughtgraph.hosts.codex.javascript import tool_calls


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        ('await tools.a({cmd: "x\\ny", n: 5, on: true,})', [{"cmd": "x\ny", "n": 5, "on": True}]),
        ("const cmd = `ls`\nawait tools.a({cmd})", [{"cmd": "ls"}]),
        ("tools.a('it\\'s ' + \"\\ud83d\\ude00\")", ["it's \N{GRINNING FACE}"]),
        ("tools.a(String.raw`a\\nb`)", ["a\\nb"]),
        ('tools.a({env: f(1, 2), "cmd": ["ls", "-l"]})', [{"env": None, "cmd": ["ls", "-l"]}]),
        ("tools.a({cmd: `cat ${name}`}); tools.a({cmd: 'x'.repeat(2)})", [{"cmd": None}] * 2),
        ('// tools.a(1)\n/* tools.a(2) */ text("tools.a(3)")', []),
        ("tools.a(", [None]),
        ("tools.a(" + "[" * 5000, [[[[[[[[[None]]]]]]]]]),
    ],
    ids=range(9),
)  # fmt: skip
def test_only_what_a_script_spells_out_is_taken_from_it(script, calls):
    assert [argument for _, argument in tool_calls(script)] == calls


def test_every_way_to_patch_a_file_is_known_to_have_changed_it():
    write_history("codex")
    ask("import")
    assert "Implement the plan." in run("why", "/srv/shop/docs/refunds.md").out
    assert {hit["call_id"] for hit in ask("search", "paid") if hit["call_id"]} >= {
        "exec-2", "d2", "d3", "exec-10",
    }  # fmt: skip
    assert not [command for command in steps("scripts", "command") if "total" in command]


def test_the_hook_takes_a_commands_exit_code_from_the_rollout_and_else_guesses_none(server):
    write_history("codex")
    rollout = str(min(history_of("codex")))
    for call_id in ("exec-1", "exec-3", "exec-unwritten"):
        event = tool_event("s", call_id, tool_response="output", transcript_path=rollout)
        hook(event, "codex")
    assert steps("s", "status") == ["failed", "ok", "unknown"]
    # A server opens no file that a request names.
    server.post("/hook", json=event | {"session_id": "t", "tool_use_id": "exec-1", "turn_id": "1"})
    assert steps("t", "status") == ["unknown"]


def test_a_patch_through_the_shell_is_one_step_by_hook():
    patch = "*** Begin Patch\n*** Add File: a.md\n+words\n*** End Patch"
    command = {"command": f"cd docs && apply_patch <<'EOF'\n{patch}\nEOF"}
    hook(tool_event("s", "exec-1", "PreToolUse", given=command), "codex")
    inner = "01990000-0000-7000-8000-000000000000"
    hook(tool_event("s", inner, tool="apply_patch", given={"command": patch}), "codex")
    assert steps("s", "call_id", "command") == [("exec-1", "a.md")]
    assert run("why", "/app/docs/a.md").status == 0


def test_a_thread_has_the_last_name_that_the_person_gave_it():
    write_history("codex")
    names = [("direct", "First"), ("scripts", "Other"), ("direct", "Final")]
    index = "".join(json.dumps({"id": each, "thread_name": name}) + "\n" for each, name in names)
    write(Path.home() / ".codex/session_index.jsonl", index)
    ask("import")
    assert ask("show", "direct")["title"] == "Final"


def test_an_older_subagents_copy_of_its_parent_is_not_its_own_work():
    def rollout(name, metas, turns):
        records = [("session_meta", meta) for meta in metas]
        for turn in turns:
            records += [("turn_context", {"turn_id": f"0199000{turn}-0000-7000"})]
            records += [("response_item", {"type": "function_call", "call_id": f"c{turn}"})]
        lines = (json.dumps({"type": kind, "payload": each}) + "\n" for kind, each in records)
        return write(name, "".join(lines))

    parent = {"id": "01990000-0000-7000"}
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": parent["id"]}}}
    child = {"id": "01990002-0000-7000", "source": spawn}
    ask("import", rollout("a.jsonl", [child, parent], [1, 3]), rollout("b.jsonl", [parent], [1]))
    assert dict(steps(parent["id"], "call_id", "subagent")) == {"c1": None, "c3": child["id"]}


def test_a_command_that_never_ended_does_not_take_the_result_of_its_next_run():
    def script(call_id, *between):
        source = 'await tools.exec_command({cmd: "make serve"})'
        start = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": source}
        output = "Script completed\nWall time 1 seconds\nOutput:\n"
        end = {"type": "custom_tool_call_output", "call_id": call_id, "output": output}
        return [("response_item", start), *between, ("response_item", end)]

    item = {"type": "CommandExecution", "id": "exec-2", "command": "make serve", "exit_code": 2}
    records = [
        ("session_meta", {"id": "s", "history_mode": "paginated"}),
        *script("first"),
        *script("second", ("event_msg", {"type": "item_completed", "item": item})),
    ]
    lines = (json.dumps({"type": kind, "payload": each}) + "\n" for kind, each in records)
    ask("import", write("rollout.jsonl", "".join(lines)))
    assert steps("s", "call_id", "status") == [("first#0", "unknown"), ("exec-2", "failed")]
