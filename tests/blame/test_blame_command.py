"""What `blame` prints, what it refuses, and what it never does to a repository."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.product import ask, refusal, run, write

CODE = "def refund(order, gateway):\n    return gateway.refund(order.charge, key=order.number)\n"


@pytest.fixture
def written(clone, session):
    """The commit that holds an agent's two lines and then a person's one."""
    session("first").wrote("shop.py", CODE).imported()
    return clone.commit({"shop.py": CODE + "LIMIT = 3\n"})


def test_the_terminal_shows_each_blocks_prompt_and_the_agents_share(written):
    out = run("blame", "shop.py").out.splitlines()

    assert out[1].endswith("turn 1: Task of first")
    assert out[2].split()[:4] == [written[:8], "first", "exact", "1)"]
    assert out[-1].startswith("Agents wrote 2 of 3 lines (67%), in 1 session.")


def test_commits_ranges_and_merges_give_the_lines_that_they_added(clone, session, written):
    clone.git("switch", "-c", "work")
    session("second").wrote('odd "name" é.py', "POSTAGE_NORTH = 3\n").imported()
    second = clone.commit()
    third = clone.commit({"docs/notes.md": "Mine\n"})
    clone.git("switch", "main")
    clone.commit({"other.txt": "On main\n"})

    def added(*arguments):
        return [
            (each["path"], each["commit"], each["session"]) for each in ask("blame", *arguments)
        ]

    both = [("docs/notes.md", third, None), ('odd "name" é.py', second, "second")]
    assert added("--commit", third, "--commit", second) == both
    assert added("--commit", "main..work") == both
    assert added("--commit", "main..work", "docs") == both[:1]
    clone.git("merge", "--no-edit", "work")
    assert added("--commit", "HEAD") == both


def test_paths_are_relative_to_the_repository_wherever_it_is_asked(clone, written, monkeypatch):
    for folder, name in (
        (clone.root / "docs", "../shop.py"),
        (Path.home(), clone.root / "shop.py"),
    ):
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        assert ask("blame", name)[0]["path"] == "shop.py"
        assert ask("blame", name)[0]["session"] == "first"


def test_a_commit_is_exported_as_agent_trace(written):
    record = json.loads(run("blame", "--commit", written, "--agent-trace").out)

    assert record["vcs"] == {"type": "git", "revision": written}
    assert record["files"] == [
        {
            "path": "shop.py",
            "conversations": [
                {
                    "url": "thoughtgraph:session/first",
                    "contributor": {"type": "ai"},
                    "ranges": [{"start_line": 1, "end_line": 2}],
                },
                {"contributor": {"type": "unknown"}, "ranges": [{"start_line": 3, "end_line": 3}]},
            ],
        }
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "there is no file missing.py"),
        (["logo.png"], "is a binary file"),
        (["shop.py:4"], "has 3 lines, and no line 4"),
        (["shop.py:3-2"], "ends before it starts"),
        (["shop.py", "--rev", "nowhere"], "has no commit 'nowhere'"),
        (["--commit=--output=x"], "has no commit"),
        (["--commit", "@{upstream}"], "has no commit"),
        (["shop.py", "../elsewhere.py"], "is outside the repository"),
        ([".git/config"], "there is no file"),
    ],
)
def test_what_cannot_be_blamed_is_refused_with_the_cause(clone, written, arguments, message):
    clone.commit({"logo.png": b"\x89PNG\0\0"})

    assert message in refusal("blame", *arguments)


def test_outside_a_repository_the_edits_still_answer():
    Session("first", Path.cwd(), Clock()).wrote("shop.py", CODE).imported()
    write("shop.py", CODE)

    assert {(line["session"], line["commit"]) for line in ask("blame", "shop.py")} == {
        ("first", None)
    }
    assert "in no Git repository" in run("blame", "shop.py").err
    assert "git.no-repository" in refusal("blame", "--commit", "HEAD")


def test_without_git_the_edits_still_answer(written, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))

    assert [line["session"] for line in ask("blame", "shop.py")] == ["first", "first", None]
    assert "Git is not installed" in run("blame", "shop.py").err
    assert "git.missing" in refusal("blame", "--commit", "HEAD")


def test_a_shallow_clone_is_answered_with_a_warning(clone, written, tmp_path, monkeypatch):
    clone.git("clone", "--depth", "1", clone.root.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")

    assert [line["session"] for line in ask("blame", "shop.py")] == ["first", "first", None]
    assert "This clone is shallow" in run("blame", "shop.py").err
    assert "git.shallow" in refusal("blame", "--commit", "HEAD")


def test_no_program_of_the_repository_is_run_and_nothing_in_it_changes(clone, written, tmp_path):
    program = write(tmp_path / "program", f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    clone.commit({".gitattributes": "* filter=own diff=own\n"})
    settings = (
        "filter.own.clean", "filter.own.smudge", "diff.own.textconv", "diff.own.command",
        "diff.external", "core.fsmonitor", "core.pager", "pager.blame", "gpg.program",
    )  # fmt: skip
    for name in settings:
        clone.git("config", name, program)
    clone.git("config", "log.showSignature", "true")
    clone.git("config", "blame.ignoreRevsFile", "missing-file")
    write("shop.py", CODE + "LIMIT = 4\n")

    def state():
        return {path: path.stat().st_mtime_ns for path in clone.root.rglob("*")}

    before = state()
    Session("gone", "/srv/shop", clone.clock).wrote("shop.py", "POSTAGE = rate(zone)\n").imported()
    assert ask("blame", "shop.py")[0]["session"] == "first"
    assert ask("blame", "--commit", written)[0]["session"] == "first"

    assert not (tmp_path / "ran").exists()
    assert state() == before


def test_a_partial_clone_fetches_nothing(clone, written, tmp_path, monkeypatch):
    clone.commit({"shop.py": CODE + "LIMIT = 4\n"})
    clone.git("config", "uploadpack.allowFilter", "true")
    clone.git("clone", "--filter=blob:none", clone.root.as_uri(), tmp_path / "partial")
    monkeypatch.chdir(tmp_path / "partial")
    packs = sorted(os.listdir(".git/objects/pack"))

    assert "git.failed" in refusal("blame", "shop.py")
    assert ask("sessions")
    assert sorted(os.listdir(".git/objects/pack")) == packs


def test_a_repository_without_commits_has_only_new_lines():
    clone = Clone(Path.cwd(), Clock())
    Session("first", clone.root, clone.clock, clone).wrote("shop.py", CODE).imported()

    assert {(line["session"], line["commit"]) for line in ask("blame", "shop.py")} == {
        ("first", None)
    }
    clone.commit()
    assert {line["session"] for line in ask("blame", "--commit", "HEAD")} == {"first"}
