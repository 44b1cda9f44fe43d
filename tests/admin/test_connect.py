import json
import subprocess
from pathlib import Path

import pytest

from tests.support.product import ask, refusal, run, steps, tool_event, write

HOOK_FILES = {
    "claude-code": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
THEIRS = '{\r\n\t"theme":   "dårk",\r\n\t"hooks": {"PreToolUse": [{"command": "mine"}]}\r\n}'


def snapshot(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", HOOK_FILES)
@pytest.mark.parametrize("existing", [None, "{}", THEIRS, "\ufeff" + THEIRS])
def test_connect_is_idempotent_and_disconnect_restores_every_byte(agent, existing):
    if existing:
        write(HOOK_FILES[agent], existing)
        write(".codex/config.toml", '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "y"\n')
    before = snapshot()
    assert "+" in run("connect", agent, "--dry-run").out
    assert snapshot() == before
    assert ask("connect", agent)["applied"]
    assert ask("connect", agent)["changes"] == []
    assert ('"mine"' in Path(HOOK_FILES[agent]).read_text()) == ('"mine"' in (existing or ""))
    ask("disconnect", agent)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("agent", "event", "timeout"),
    [("claude-code", "PostToolUse", 5), ("codex", "PostToolUse", 5), ("gemini", "AfterTool", 5000)],
)
def test_the_installed_command_records_from_any_folder_with_no_environment(agent, event, timeout):
    ask("connect", agent)
    (handler,) = json.loads(Path(HOOK_FILES[agent]).read_text())["hooks"][event][0]["hooks"]
    payload = json.dumps(tool_event("s", "c", event)).encode()
    subprocess.run(
        handler["command"], shell=True, input=payload, cwd="/", env={"HOME": Path.home()}
    )
    assert handler["timeout"] == timeout
    assert (ask("sessions")[0]["agent"], steps("s", "status")) == (agent, ["ok"])


def test_the_users_own_settings_stay_a_link():
    real = write("dotfiles/settings.json", "{}").absolute()
    link = Path.home() / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    ask("connect", "claude-code", "--user")
    assert link.is_symlink()
    assert "thoughtgraph-hook" in real.read_text()
    assert "thoughtgraph" in json.loads((Path.home() / ".claude.json").read_text())["mcpServers"]


@pytest.mark.parametrize("broken", ["{broken", "[]", '{"hooks": 3}', '{"a": 1, "a": 2}'])
@pytest.mark.parametrize("path", [HOOK_FILES["claude-code"], ".mcp.json"])
def test_a_file_that_cannot_be_parsed_stops_every_change(path, broken):
    write(path, broken.replace("hooks", "mcpServers") if path == ".mcp.json" else broken)
    before = snapshot()
    assert path in refusal("connect", "claude-code")
    assert snapshot() == before


def test_doctor_tests_the_hook_and_names_a_stale_connection():
    ask("example")
    ask("connect", "claude-code")
    checkup = ask("doctor")
    assert any("went through the hook" in found["message"] for found in checkup["findings"])
    assert "transcript" in [source["source"] for source in checkup["sources"]]
    assert len(ask("sessions")) == 1

    settings = Path(HOOK_FILES["claude-code"])
    settings.write_text(settings.read_text().replace("/thoughtgraph-hook", "/x/thoughtgraph-hook"))
    (problem,) = [f for f in ask("doctor", status=1)["findings"] if f["level"] == "problem"]
    assert problem["remedy"] == "Run: thoughtgraph connect claude-code"
    ask("connect", "claude-code")
    assert ask("doctor")["ok"]
