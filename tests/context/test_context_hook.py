import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.product import (
    ask,
    bearer,
    configure,
    hook,
    outcomes,
    steps,
    token,
    tool_event,
    write,
)

GUIDES = Path(__file__).parents[2] / "examples/commands"
PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "a refund please"}
NOISY = """\
command: noisy
description: Talks a lot
output_schema:
  {enable_filter: true, noise_patterns: [{pattern: ^noise}, {pattern: "("}], max_lines: 2}
"""


def context_hook(payload, *arguments, command=None):
    done = subprocess.run(
        command or ["thoughtgraph-context", *arguments],
        shell=command is not None,
        input=json.dumps(payload).encode(),
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else None


@pytest.mark.parametrize(
    ("agent", "settings", "given"),
    [
        ("claude-code", ".claude/settings.local.json", ["a", "c", "d"]),
        ("codex", ".codex/hooks.json", ["a", "d"]),
    ],
)
def test_a_prompt_gets_the_documents_that_fit_and_only_those_are_recorded(agent, settings, given):
    sizes = {"a": 5000, "b": 5000, "c": 3000, "d": 10}
    for name, size in sizes.items():
        write(f"kb/{name}.md", name * size)
    units = [{"id": name, "path": f"{name}.md", "intent": "refund"} for name in sizes]
    write("kb/knowledge.yaml", json.dumps({"units": units}))
    ask("connect", agent, "--context", "kb")
    handler = json.loads(Path(settings).read_text())["hooks"]["UserPromptSubmit"][1]["hooks"][0]

    text = context_hook(PROMPT, command=handler["command"])["additionalContext"]
    assert len(text) <= 10_000
    assert [name for name, size in sizes.items() if name * size in text] == given
    assert "b (context_budget)" in text
    (trace,) = ask("show", "s")["traces"]
    assert [name for name, gate in outcomes(trace).items() if gate is None] == given
    assert ask("doctor")["ok"]


@pytest.mark.parametrize("manifest", ["absent.yaml", "broken.yaml", "https://example.org/k.yaml"])
def test_on_any_failure_the_agent_goes_on_without_context(manifest):
    write("broken.yaml", "units: [{id: refund, access: secret}]")
    assert context_hook(PROMPT, "--manifest", manifest) is None
    assert context_hook([], "--nonsense") is None


def test_a_guide_is_context_and_marks_the_step_but_approves_and_rewrites_nothing(home, server):
    shutil.copytree(GUIDES, Path.home() / ".kcp/commands")
    write(home / "commands/broken.yaml", "[")
    event = tool_event("s", "c1", "PreToolUse", given={"command": "/usr/bin/git log -3"})
    hook(event)
    by_post = server.post("/hook", json=event | {"tool_use_id": "c2"}).json()["hookSpecificOutput"]
    assert context_hook(event) == by_post
    assert set(by_post) == {"hookEventName", "additionalContext"}
    assert "Key flags:\n  -n N — Stop after N commits\n" in by_post["additionalContext"]
    assert server.post("/hook", json=tool_event("s", "c3", "PreToolUse")).status_code == 204
    assert steps("s", "call_id", "guided") == [("c1", True), ("c2", True), ("c3", False)]
    for command in ("pytest -x", "terraform apply"):
        assert context_hook(event | {"tool_input": {"command": command}})


@pytest.mark.parametrize("by", ["command", "server", "dead server"])
def test_a_filtered_command_keeps_its_exit_status(home, serve, by):
    configure("[guides]\nfilter = true")
    write(home / "commands/noisy.yaml", NOISY)
    write("noisy", "#!/bin/sh\nprintf 'a\\nnoise\\nb\\nc\\nd\\n'; exit 7").chmod(0o755)
    event = tool_event("s", "c", "PreToolUse", given={"command": "./noisy 'x y'", "timeout": 5})
    if by == "command":
        reply = context_hook(event)
        compound = event | {"tool_input": {"command": "./noisy && cd .."}}
        assert "updatedInput" not in context_hook(compound)
    else:
        reply = (server := serve()).post("/hook", json=event).json()["hookSpecificOutput"]
    if by == "dead server":
        server.kill()
    done = subprocess.run(
        reply["updatedInput"]["command"], shell=True, capture_output=True, text=True
    )
    whole = "a\nnoise\nb\nc\nd\n"
    assert done.stdout == (whole if by == "dead server" else "a\nb\n... 2 more lines.\n")
    assert (done.returncode, reply["updatedInput"]["timeout"]) == (7, 5)
    assert "permissionDecision" not in reply


def test_kcps_other_routes(home, server):
    write(home / "commands/noisy.yaml", NOISY)
    assert server.post("/filter/unknown", content=b"noise\xff").content == b"noise\xff"
    assert server.post("/filter/noisy", content="noise\nkept\n").text == "kept\n"
    assert server.get("/version").json()["backend"] == "python"
    assert server.get("/events").status_code == 401
    assert server.get("/events", headers=bearer(token("--agent", "a"))).status_code == 403
    reply = server.get("/events?limit=x", headers=bearer(token("--scope", "operator.read")))
    assert [(row["event_type"], row["unit_id"]) for row in reply.json()] == [("filter", "noisy")]
    assert "access-control-allow-origin" not in reply.headers
