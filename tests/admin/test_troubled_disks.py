"""Backups and reading with linked, write-protected or full folders, and after a kill."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.releases import FOLDER
from tests.support.product import ask, files_holding, hook, refusal, tool_event, write

pytestmark = pytest.mark.sqlite_only


def as_ordinary_user(*arguments, limit=()):
    """Root ignores file modes, so it gives up that right first."""
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", "--inh-caps=-all"]
    command = [*(drop if os.getuid() == 0 else []), *limit, "thoughtgraph", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def protect(tmp_path):
    yield lambda folder: subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)


@pytest.mark.parametrize("levels_up", range(5))
def test_a_backup_holds_the_notes_of_a_vault_whose_folder_is_a_link(levels_up, tmp_path, move_to):
    ask("vault", "import", write("notes/a.md", "# A\nprecious\n").parent, "--agent", "a")
    partition = Path(ask("vault", "status", "--agent", "a")["path"])
    (partition / "outside").symlink_to(tmp_path / "user")
    folder = [partition, *partition.parents][levels_up]
    folder.symlink_to(folder.rename(tmp_path / "synced"))
    assert ask("backup", "backup")["vaults_elsewhere"] == []
    shutil.rmtree(tmp_path / "synced")
    if levels_up < 3:
        assert "which is missing" in refusal("backup", "second")
    restored = move_to("restored")
    ask("restore", "backup")
    assert len(ask("vault", "search", "precious", "--agent", "a")) == 1
    assert next(restored.rglob("outside")).is_symlink()


def test_a_write_protected_backup_restores_to_a_folder_that_works(protect, move_to):
    ask("example")
    ask("backup", "backup")
    protect("backup")
    restored = move_to("restored")
    assert as_ordinary_user("restore", "backup").returncode == 0
    assert all(path.stat().st_mode & stat.S_IWUSR for path in restored.rglob("*"))


@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_a_write_protected_folder_is_read_verified_exported_and_backed_up(release, home, protect):
    if release == "this":
        ask("example")
        ask("vault", "import", write("notes/a.md", "# A\n").parent, "--agent", "a")
        hook(tool_event("still-in-the-spool", "c1"))
    else:
        with tarfile.open(FOLDER / f"{release}.tar.xz") as archive:
            archive.extractall(home.parent, filter="data")
    protect(home)
    before = contents(home)
    for command in (["verify"], ["sessions"], ["export", "-o", "all.jsonl"], ["backup", "backup"]):
        done = as_ordinary_user(*command, "--json")
        assert (done.returncode, done.stderr) == (0, "")
        assert json.loads(done.stdout)
    assert list(Path("backup/knowledge").rglob("*.md"))
    assert "ledger.unavailable" in as_ordinary_user("decisions", "record", "x").stderr
    assert contents(home) == before
    assert not list(home.parent.glob(".thoughtgraph-*"))


def test_on_a_full_disk_the_chain_is_checked_and_the_rest_is_named():
    ask("example")
    head, no_room = ask("verify")["head"], ["prlimit", "--fsize=100"]
    done = as_ordinary_user("verify", "--json", limit=no_room)
    assert (done.returncode, json.loads(done.stdout)["head"]) == (0, head)
    assert "tables were not compared" in done.stderr
    assert len(as_ordinary_user("export", limit=no_room).stdout.splitlines()) > 10


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_copy_that_was_stopped_does_not_outlast_an_erasure(stop, home):
    hook(tool_event("s", "c1", given={"command": "zanzibar"}))
    copying = """import pathlib, sys
from thoughtgraph.core.staging import staging_folder
with staging_folder(pathlib.Path(sys.argv[1])) as folder:
    print((folder / "copy").write_text("zanzibar"), flush=True)
    input()"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", copying, home], stdin=pipe, stdout=pipe) as copy:
        copy.stdout.readline()
        ask("forget", "s")
        assert files_holding(home, "zanzibar"), "a copy that is in use was removed"
        copy.send_signal(stop)
        copy.wait()
    if stop == signal.SIGKILL:
        ask("forget", "s")
    assert files_holding(home, "zanzibar") == []
