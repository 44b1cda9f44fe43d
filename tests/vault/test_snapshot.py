"""A new process starts from a saved catalog, and must answer as if it had read every file."""

import shutil
import time

import pytest

from tests.support.product import ask, write
from tests.support.vaults import Vault


@pytest.fixture
def vault(home, monkeypatch):
    monkeypatch.setattr("thoughtgraph.vault.storage.partition._LARGE", 25)
    for number in range(25):
        write(f"notes/{number}.md", f"word{number} #tag [[{number + 1}]]")
    ask("vault", "import", "notes", "--agent", "bot")
    vault = Vault()
    vault.page("Ada", type="person")
    vault.page("Leaning", dependencies=[vault.claim("Ada likes tea")])
    vault.change("withdraw", vault.claim("Wrong"))
    time.sleep(0.1)  # A file that has only just changed is read again in any case.
    shutil.rmtree(home / "cache/vaults")
    ask("vault", "check")
    assert {file.name for file in home.glob("cache/vaults/*/*")} == {"private", "private.links"}
    return vault


def answers():
    commands = (["list", "--all"], ["list", "--tag", "tag"], ["search", "tea"], ["history"])
    return [ask("vault", "status")["findings"], *(ask("vault", *each) for each in commands)]


def replace_in(file, old, new):
    write(file, file.read_text().replace(old, new))


def undo_an_edit_that_another_process_saw(vault):
    replace_in(vault.root / "1.md", "word1", "other")
    vault.current()
    replace_in(vault.root / "1.md", "other", "word1")


@pytest.mark.parametrize(
    "change",
    [
        lambda vault: None,
        lambda vault: vault.correct(vault.found("tea")[0], "Ada likes green tea"),
        lambda vault: replace_in(vault.root / "3.md", "#tag", "tea"),
        lambda vault: replace_in(vault.root / "claims/wrong.md", "withdrawn", "active"),
        lambda vault: (vault.root / "people/ada.md").unlink(),
        lambda vault: (vault.root / "4.md").rename(vault.root / "moved.md"),
        lambda vault: shutil.copy(vault.root / "4.md", vault.root / "copy.md"),
        lambda vault: shutil.rmtree(vault.root / "artifacts"),
        lambda vault: write(vault.root / "ontology.yaml", "broken: ["),
        undo_an_edit_that_another_process_saw,
    ],
)
def test_the_answers_are_the_same_with_and_without_the_snapshot(vault, home, change):
    change(vault)
    with_snapshot = answers()
    shutil.rmtree(home / "cache/vaults")
    assert with_snapshot == answers()


def test_an_unchanged_file_is_not_parsed_again(vault, monkeypatch):
    monkeypatch.delattr("thoughtgraph.vault.storage.partition.parse_record")
    assert len(ask("vault", "list")) == 28


@pytest.mark.sqlite_only
def test_a_snapshot_of_another_ledger_is_not_used(vault, home, move_to):
    ask("backup", "before.tar")
    for number in range(25):
        replace_in(vault.root / f"{number}.md", "word", "later")
    files, store = vault.root.relative_to(home), vault("status")["vault"]
    time.sleep(0.1)
    ask("vault", "list")
    restored = move_to("restored")
    ask("restore", "before.tar")
    shutil.copytree(home / "cache/vaults" / store, restored / "cache/vaults" / store)
    shutil.copytree(home / files, restored / files, dirs_exist_ok=True)
    assert len(ask("vault", "search", "later7")) == 1
