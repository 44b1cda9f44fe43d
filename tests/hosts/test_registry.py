"""Hosts that another package adds, and hosts that nobody knows."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.product import ask, hook, refusal, steps, tool_event, write

EXAMPLE = Path(__file__).parents[2] / "examples/host_plugin"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Makes the example package known, as installing it would."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    site = tmp_path / "site"
    write(site / "acme-1.0.dist-info/METADATA", f"Name: {project['name']}\nVersion: 1.0\n")
    write(site / "acme-1.0.dist-info/entry_points.txt", f"[{group}]\nacme = {points['acme']}\n")
    source = (EXAMPLE / "thoughtgraph_acme.py").read_text()
    write(site / "thoughtgraph_acme.py", source)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    return source


def test_another_package_adds_a_host_with_hooks_and_history(example):
    history = [line for line in example.splitlines(keepends=True) if line.startswith('    {"acme"')]
    write(Path.home() / ".acme/logs/s1.jsonl", "".join(history))
    ask("connect", "acme")
    (entry,) = json.loads(Path(".acme/settings.json").read_text())["hooks"]["PreToolUse"]
    event = tool_event("s1", "s1:2", "PreToolUse", "sh", {"command": "pytest"})
    subprocess.run(entry["hooks"][0]["command"], shell=True, input=json.dumps(event).encode())
    ask("import")

    shown = ask("show", "s1")
    assert (shown["agent"], shown["turns"][0]["reply"]) == ("acme", "One test fails.")
    assert steps("s1", "command", "status", "sources") == [
        ("pytest", "failed", ["hook", "transcript"])
    ]
    assert ("ok", "acme") in [(f["level"], f["subject"]) for f in ask("doctor")["findings"]]


def test_an_unknown_host_keeps_its_own_name_and_cannot_be_connected():
    hook(tool_event("s", "c"), "acme")
    assert [session["agent"] for session in ask("sessions")] == ["acme"]
    assert "acme" in refusal("connect", "acme")


def test_a_folder_with_a_hosts_name_makes_no_file_or_event_that_hosts():
    chat = {"role": "user", "content": "hello", "type": "message"}
    stray = write(Path.home() / ".claude/projects/x/s.jsonl", json.dumps(chat) + "\n")
    assert "not a transcript" in refusal("import", stray)
    hook(tool_event("s", "c", transcript_path="/home/ana/.codex/work/.gemini/s.jsonl"))
    assert [session["agent"] for session in ask("sessions")] == ["claude-code"]
