"""What release 0.1.0 made of the Codex fixtures, and of Gemini CLI's and Cursor's hooks.

The archive has that release's data folder, and the head and the steps that it listed.
"""

import json
import tarfile

import pytest

from tests.support.hosts import FIXTURES, record, write_history
from tests.support.product import ask, run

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
