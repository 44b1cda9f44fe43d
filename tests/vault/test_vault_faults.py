import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.product import ask, refusal, write
from tests.support.vaults import Vault
from thoughtgraph.errors import InputError

# Calls vault_write, and kills itself just before its Nth change to a file, or moving one aside.
WRITER = """
import json, os, sys
from thoughtgraph.client import Session
session, countdown = Session("bot", "s"), json.loads(sys.argv[2])
session.tool("vault_status")
def die(event, arguments):
    global countdown
    if isinstance(countdown, str):
        event == "os.rename" and str(arguments[0]).endswith(countdown) and os.kill(os.getpid(), 9)
    elif event in ("os.rename", "os.link", "os.remove", "subprocess.Popen"):
        countdown -= 1
        countdown or os.kill(os.getpid(), 9)
sys.addaudithook(die)
input()
session.tool("vault_write", **json.loads(sys.argv[1]))
"""


def writer(arguments, dies_at=0):
    command = [sys.executable, "-c", WRITER, json.dumps(arguments), json.dumps(dies_at)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def rewrite(vault, names, body):
    return {
        "items": [{"kind": "page", "input": vault.target(name) | {"body": body}} for name in names],
        **vault.fences(),
    }


def git(vault, *arguments):
    return subprocess.check_output(["git", "-C", vault.root.parent, *arguments], text=True)


def test_a_kill_at_any_stage_of_a_publication_leaves_all_of_it_or_none():
    vault = Vault()
    names, results = [vault.page("One"), vault.page("Two")], set()
    for stage in itertools.count(1):
        process = writer(rewrite(vault, names, f"stage {stage}"), stage)
        process.communicate(b"\n")
        (saved,) = {vault.session.read(name)["body"] == f"stage {stage}" for name in names}
        results.add((saved, process.returncode))
        assert vault.codes() == []
        if process.returncode == 0:
            break
    assert results == {(False, -9), (True, -9), (True, 0)}
    revisions = ask("vault", "history")
    assert {each["provenance"] for each in revisions} == {"agent"}
    assert sum(each["kind"] == "write" for each in ask("show", "s")["activity"]) == len(revisions)
    assert int(git(vault, "rev-list", "--count", "main")) == len(
        {each["requestId"] for each in revisions}
    )


def test_of_processes_that_edit_one_record_at_once_exactly_one_wins():
    vault = Vault()
    name = vault.page("One")
    racers = [writer(rewrite(vault, [name], f"by {number}")) for number in range(4)]
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.flush()
    errors = [racer.communicate()[1] for racer in racers]
    assert sum(b"is now at revision 2" in error for error in errors) == 3
    assert vault.session.read(name)["body"] == f"by {errors.index(b'')}"


@pytest.mark.parametrize(
    ("keep", "bodies"), [("mine", ["new", "new"]), ("theirs", ["old", "by hand"])]
)
def test_a_conflict_blocks_only_its_records_until_it_is_resolved(keep, bodies):
    vault = Vault()
    *names, free = (vault.page(title, "old") for title in ("One", "Two", "Free"))
    one, two = (vault.root / f"notes/{name}.md" for name in ("one", "two"))
    stale = rewrite(vault, names[:1], "x")
    writer(rewrite(vault, names, "new"), dies_at="two.md").communicate(b"\n")
    assert (one.read_text().endswith("new"), two.read_text().endswith("old")) == (True, True)
    write(two, two.read_text().replace("old", "by hand"))

    assert (vault.current(), vault.codes()) == ({free}, ["conflict"])
    assert vault.save(free, body="fine")["state"] == "published"
    with pytest.raises(InputError, match="conflict"):
        vault("write", **stale)
    receipt = ask("vault", "resolve", names[1], "--keep", keep)
    assert ([vault.session.read(name)["body"] for name in names], vault.codes()) == (bodies, [])
    assert all(
        "by hand" in (vault.root / path).read_text() for path in receipt.get("displaced", [])
    )


def test_a_missing_or_failing_git_loses_no_save(monkeypatch):
    vault, path = Vault(), os.environ["PATH"]
    monkeypatch.setenv("PATH", "")
    name = vault.page("One", source={"text": "said", "attribution": "a"})
    assert vault("status")["git"]["state"] == "unavailable"
    monkeypatch.setenv("PATH", path)
    assert vault.save(name, body="2")["git"]["state"] == "committed"
    write(vault.root.parent / "mine.txt", "staged")
    git(vault, "add", "mine.txt")
    lock = write(vault.root.parent / ".git/index.lock", "")
    assert vault.save(name, body="3")["git"]["state"] == "pending"
    lock.unlink()
    assert vault("maintain", op="resume")["git"]["state"] == "committed"
    (vault.root / "notes/one.md").rename(vault.root / "notes/moved.md")
    vault("status")
    assert git(vault, "log", "--format=%s").splitlines() == [
        "Edited externally: One",
        "Updated: One",
        "Updated: One",
        "New: One",
    ]
    assert git(vault, "status", "--short") == "A  mine.txt\n"


def test_a_store_that_lost_its_files_is_never_begun_afresh():
    shutil.rmtree(Vault().root.parent)
    assert "vault.recovery-required" in refusal("vault", "list")
