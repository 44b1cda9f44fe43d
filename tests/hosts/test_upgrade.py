"""What release 0.1.0 made of the Codex fixtures, and of Gemini CLI's and Cursor's hooks.

The archive has that release's data folder, and the head and the steps that it listed.
"""

import json
import os
import tarfile
from pathlib import Path

import pytest

from tests.support.conversations import Chat
from tests.support.hosts import FIXTURES, record, write_history
from tests.support.product import ask, files_holding, hook, run, tool_event, write

pytestmark = pytest.mark.sqlite_only


def test_history_is_corrected_without_doubling_and_old_ids_still_open(tmp_path, move_to):
    with tarfile.open(FIXTURES / "recorded-by-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    listed = json.loads((tmp_path / "listed.json").read_text())
    for name in ("codex", "gemini", "cursor"):
        write_history(name)
    ask("import", "--keep", "conversation")
    assert ask("import")["events"] == 0
    assert ask("verify", "--head", listed["head"])["ok"]
    for session, calls in listed["steps"].items():
        assert ask("show", session)["id"] == session
        assert [call for call in calls if run("why", call).status] == []
    upgraded = record()
    counts = {each["id"]: each["steps"] for each in ask("sessions")}

    move_to("new")
    ask("import")
    # The sub-agent that was taken for a session is still there, and empty.
    assert counts == {each["id"]: each["steps"] for each in ask("sessions")} | {"child": 0}
    fresh = record()
    assert outline(upgraded) == outline(fresh)
    # Gemini CLI's hooks had reported two compactions that never happened.
    assert upgraded.count("  also compaction") == fresh.count("  also compaction")
    # Cursor's results come only from its hooks. Old steps keep a failure, and a question's text.
    differing = {line.split(" | ")[0] for line in set(upgraded) - set(fresh) if "  step" in line}
    assert {name for name in differing if "cursor" not in name} == {"  step d1", "  step d6"}


def outline(lines):
    """Each turn, step and decision, with its tool or its reply."""
    kinds = ("  turn", "  step", "  decision")
    return sorted(line.split(" | ")[:2] for line in lines if line.startswith(kinds))


def keeps_replies(home, name="s"):
    chat = Chat(name)
    chat.prompt("Round the postage up")
    chat.reply("Rounded with ceil, as marmalade requires.")
    ask("import", chat.save(f"{name}.jsonl"))
    return bool(files_holding(home, "as marmalade requires"))


@pytest.mark.parametrize("left", ["spool/current.jsonl", "connections.json"])
def test_a_folder_that_0_1_0_left_without_a_ledger_keeps_only_steps(home, move_to, left):
    write(home / left, "{}" if left.endswith(".json") else "")
    hook(tool_event("live", "after-the-upgrade"))
    assert run("connect", "codex").status == 0
    assert not keeps_replies(home)

    ask("backup", "backup")
    move_to("restored")
    ask("restore", "backup")
    restored = Path(os.environ["THOUGHTGRAPH_HOME"])
    assert not keeps_replies(restored, "later")
    ask("import", "--keep", "conversation", "later.jsonl")
    assert keeps_replies(restored, "chosen")


@pytest.mark.parametrize("first", ["hook", "connect"])
def test_a_new_folder_keeps_conversation_whatever_is_run_first(home, first):
    if first == "hook":
        hook(tool_event("live", "first"))
    else:
        assert run("connect", "codex").status == 0
    assert keeps_replies(home)
