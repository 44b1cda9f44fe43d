import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.product import ask, refusal, run, steps, tool_event, write
from thoughtgraph.admin.connect.programs import command_line, words_if_ours
from thoughtgraph.hosts.registry import built_in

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
def test_off_the_path_the_command_records_from_any_folder_with_no_environment(
    agent, event, timeout, monkeypatch
):
    monkeypatch.setenv("PATH", os.defpath)
    assert "on PATH" in ask("connect", agent)["steps"][0]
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


@pytest.mark.parametrize("agent", [*HOOK_FILES, "opencode"])
def test_a_shared_file_names_nothing_that_only_this_machine_has(agent, home):
    write("kb/knowledge.yaml", "units: []")
    context = [] if agent in ("cursor", "opencode") else ["--context", "kb"]
    steps_left = ask("connect", agent, *context)["steps"]
    shared = [text for path, text in snapshot().items() if "local" not in path.name]
    assert not [text for text in shared if os.fsencode(home.parent) in text]
    assert not [text for text in shared if os.fsencode(sys.prefix) in text]
    assert (str(home) in " ".join(steps_left)) == (agent != "claude-code")
    assert ask("connect", agent)["changes"] == []


def test_a_shared_manifest_is_found_from_a_subfolder():
    units = [{"id": "a", "path": "a.md", "intent": "refund"}]
    write("knowledge.yaml", json.dumps({"units": units}))
    write("a.md", "Ask for the receipt.")
    ask("connect", "codex", "--context", "knowledge.yaml")
    handler = json.loads(Path(HOOK_FILES["codex"]).read_text())["hooks"]["UserPromptSubmit"][1]
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "refund"}
    answer = subprocess.check_output(
        handler["hooks"][0]["command"], shell=True, input=json.dumps(event).encode(), cwd=".codex"
    )
    assert b"Ask for the receipt." in answer


def test_claude_code_is_given_approvals_and_keeps_those_that_it_had():
    settings = write(HOOK_FILES["claude-code"], '{"permissions": {"allow": ["mcp__thoughtgraph"]}}')
    before = snapshot()
    ask("connect", "claude-code")
    written = json.loads(settings.read_text())
    assert written["enabledMcpjsonServers"] == ["thoughtgraph"]
    assert written["permissions"]["allow"] == ["mcp__thoughtgraph"]
    ask("disconnect", "claude-code")
    assert snapshot() == before


def test_a_server_entry_that_someone_else_added_to_is_left_for_the_user_to_approve():
    theirs = {"command": "thoughtgraph", "env": {"PYTHONPATH": "vendor"}}
    write(".mcp.json", json.dumps({"mcpServers": {"thoughtgraph": theirs}}))
    assert "approve the MCP server" in ask("connect", "claude-code")["steps"][0]
    assert "enabledMcpjsonServers" not in Path(HOOK_FILES["claude-code"]).read_text()


@pytest.mark.parametrize(
    ("agent", "path", "trust"),
    [
        ("codex", ".codex/config.toml", '[projects."HERE"]\ntrust_level = "trusted"'),
        ("gemini", ".gemini/trustedFolders.json", '{"HERE/sub": "TRUST_PARENT"}'),
    ],
)
def test_connect_and_doctor_name_a_folder_that_is_not_trusted(agent, path, trust):
    write(Path.home() / path, trust.replace("HERE", "/elsewhere"))
    assert "trust" in run("connect", agent).out
    (problem,) = [f for f in ask("doctor", status=1)["findings"] if f["level"] == "problem"]
    assert problem["remedy"] in ask("connect", agent)["steps"]
    write(Path.home() / path, trust.replace("HERE", os.getcwd()))
    assert ask("doctor")["ok"]
    assert problem["remedy"] not in ask("connect", agent)["steps"]


@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("claude-code", HOOK_FILES["claude-code"], '{"disabledMcpjsonServers": ["thoughtgraph"]}'),
        ("codex", ".codex/config.toml", '[mcp_servers.thoughtgraph]\ncommand="x"\nenabled=false\n'),
        ("gemini", ".gemini/settings.json", '// mine\n{"mcp": {"excluded": ["thoughtgraph"]}}'),
        ("opencode", "opencode.json", '{"mcp": {"thoughtgraph": {"enabled": false}}}'),
    ],
)
def test_connect_and_doctor_name_a_server_that_is_turned_off(agent, path, text):
    write(path, text)
    steps_left = ask("connect", agent)["steps"]
    (problem,) = [f for f in ask("doctor", status=1)["findings"] if f["level"] == "problem"]
    assert problem["message"] == "the MCP server is turned off"
    assert problem["remedy"] in steps_left


def test_doctor_runs_the_hook_in_the_hosts_shell(monkeypatch):
    ask("connect", "codex")
    shell = write(Path.home() / "shell", '#!/bin/sh\nPATH=/nowhere exec /bin/sh "$@"\n')
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    (problem,) = [f for f in ask("doctor", status=1)["findings"] if f["level"] == "problem"]
    assert "in Codex's shell" in problem["message"]
    assert "not found" in problem["message"]


@pytest.mark.parametrize("fails_in", ["os.access", "os.fsync"])
def test_a_second_file_that_cannot_be_written_leaves_the_first_unchanged(fails_in, monkeypatch):
    write(".mcp.json", "{}")
    before, access, syncs = snapshot(), os.access, iter([True, False, True])

    def sync(_):
        if not next(syncs):
            raise OSError(28, "No space left on device")

    def may_write(path, mode, **options):
        return Path(path).name != ".mcp.json" and access(path, mode, **options)

    monkeypatch.setattr(fails_in, may_write if fails_in == "os.access" else sync)
    assert run("connect", "claude-code").status != 0
    assert snapshot() == before


def test_opencode_gets_a_plugin_and_keeps_its_comments_and_trailing_commas():
    write("opencode.jsonc", '{\n  // mine\n  "mcp": {"other": {"command": ["x",],},},\n}\n')
    before = snapshot()
    ask("connect", "opencode")
    assert "thoughtgraph-hook" in Path(".opencode/plugins/thoughtgraph.js").read_text()
    assert ("ok", "opencode") in [(f["level"], f["subject"]) for f in ask("doctor")["findings"]]
    ask("disconnect", "opencode")
    assert snapshot() == before

    write(".opencode/plugins/thoughtgraph.js", "// mine")
    assert "not a plug-in that thoughtgraph wrote" in refusal("connect", "opencode")


def test_geminis_user_settings_follow_its_variable(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(Path("moved").absolute()))
    ask("connect", "gemini", "--user")
    assert "thoughtgraph-hook" in Path("moved/.gemini/settings.json").read_text()


@pytest.mark.parametrize(
    ("agent", "start"), [("claude-code", "'C:/Ana B/"), ("gemini", "& 'C:/Ana B/")]
)
def test_a_windows_command_suits_the_hosts_shell(agent, start, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    command = command_line([r"C:\Ana B\thoughtgraph-hook.EXE", agent], built_in(agent))
    assert command == f"{start}thoughtgraph-hook.EXE' {agent}"
    assert words_if_ours({"command": command}) == ["C:/Ana B/thoughtgraph-hook.EXE", agent]
