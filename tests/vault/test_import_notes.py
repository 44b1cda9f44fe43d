"""Importing notes as people keep them, and again after they have changed."""

import shutil
import uuid
from pathlib import Path

import pytest

from tests.support.product import ask, refusal, run, write
from tests.support.vaults import Vault

MEMORY = """\
---
name: No mocks in integration tests
description: Rule: integration tests hit a real database
{}
---
A mocked run hid a broken migration.
"""


def imported(*paths):
    return ask("vault", "import", *paths, "--agent", "bot")


def counts(*paths):
    report = imported(*paths)
    return report["records"], report["updated"], report["unchanged"]


def listed(field):
    return sorted(each[field] for each in ask("vault", "list"))


def test_a_folder_named_artifacts_and_a_readme_are_notes_like_any_other():
    write("notes/artifacts/Lantern.md", "Lights [the harbour](../places/Harbour.md) ![[l.png]]")
    write("notes/artifacts/l.png", "png")
    write("notes/places/Harbour.md", "See [[artifacts/Lantern]] and [about](../README.md).")
    write("notes/README.md", "# Welcome")
    imported("notes")
    assert listed("title") == ["Harbour", "Lantern", "Welcome"]
    assert ask("vault", "check")["findings"] == []


def test_what_belongs_to_a_tool_is_left_out_and_named():
    for path in ("a.md", ".obsidian/app.json", "sub/.draft.md", "node_modules/x/README.md"):
        write(f"notes/{path}", "x")
    assert imported("notes")["ignored"] == [".obsidian", "node_modules", "sub/.draft.md"]
    assert "sub/.draft.md" in run("vault", "import", "notes").err


def test_single_files_of_one_name_are_both_imported_and_each_keeps_its_page():
    files = [write(f"{name}/CLAUDE.md", f"Build {name} with make.") for name in ("api", "web")]
    assert counts(*files) == (2, 0, 0)
    write(files[1], "Build web with npm.")
    assert counts("api", "web") == (0, 1, 1)
    assert [hit["path"] for hit in ask("vault", "search", "npm")] == ["CLAUDE (2).md"]
    assert "not Markdown" in imported(write("todo.txt", "x"))["warnings"][0]["reason"]


def test_names_that_differ_only_in_case_or_unicode_form_are_kept_apart():
    names = ("Café.md", "café.md", "Cafe\u0301.md")
    for number, name in enumerate(names):
        write(f"notes/{name}", f"note{number}")
    report = imported("notes")
    assert (report["records"], len(report["warnings"])) == (3, 2)
    assert [path[-6:] for path in listed("path")] == ["fe\u0301.md", "(2).md", "(3).md"]
    assert counts("notes") == (0, 0, 3)


def test_a_notes_later_edits_are_revisions_of_its_page():
    note = write("notes/release.md", "---\nversion: 1.9\n---\n# Release\n\nFriday.\n")
    imported("notes")
    (name,) = listed("id")
    write(note, "---\nversion: 1.10  # soon\n---\n# Shipping\n\nMonday.\n")
    assert counts("notes") == (0, 1, 0)
    assert counts(note) == (0, 0, 1)
    assert (listed("id"), listed("title")) == ([name], ["Shipping"])
    assert "version: 1.10  # soon" in run("vault", "show", name).out
    past = [(each["change"], each["provenance"]) for each in ask("vault", "history", name)]
    assert past == [("updated", "import"), ("imported", "import")]
    assert "Friday" in ask("vault", "show", name, "--revision", 1)["body"]


def test_an_import_never_undoes_what_was_done_to_the_page_unless_asked():
    note = write("notes/a.md", "first")
    imported("notes")
    vault, (name,) = Vault(), listed("id")
    vault.save(name, body="the agent's")
    assert counts("notes") == (0, 0, 1)
    write(note, "second")
    assert "--replace" in imported("notes")["skipped"][0]["reason"]
    assert vault.session.read(name)["body"] == "the agent's"
    assert counts("notes", "--replace") == (0, 1, 0)
    vault.change("withdraw", name)
    write(note, "third")
    assert "is withdrawn" in imported("notes", "--replace")["skipped"][0]["reason"]


def test_a_note_that_was_moved_and_edited_keeps_its_page():
    write("old/plan.md", "Build the shed in May, of oak.")
    imported("old")
    shutil.move("old", "new")
    write("new/plan.md", "Build the shed in June, of oak.")
    assert counts("new") == (0, 1, 0)
    write("new/plan.md", "Something else entirely.")
    assert counts("new") == (0, 1, 0)


def test_a_page_that_the_first_release_imported_is_revised_too():
    vault = Vault()
    name = vault.page("plan", "Build the shed in May, of oak.")
    file, old_id = vault.root / "notes/plan.md", str(uuid.uuid5(uuid.NAMESPACE_URL, "plan.md"))
    write(vault.root / "plan.md", file.read_text().replace(name, old_id))
    file.unlink()
    write("notes/plan.md", "Build the shed in May, of oak.")
    assert counts("notes") == (0, 0, 1)
    write("notes/plan.md", "Build the shed in June, of oak.")
    assert (counts("notes"), listed("id")) == ((0, 1, 0), [old_id])


def test_two_agents_copies_of_a_note_are_different_records():
    write("notes/index.md", "x")
    ids = set()
    for agent in ("one", "two"):
        ask("vault", "import", "notes", "--agent", agent)
        ids.add(ask("vault", "show", "index", "--agent", agent)["id"])
    assert len(ids) == 2


def test_with_no_path_claude_codes_memory_folders_are_imported():
    assert "no memory folder" in refusal("vault", "import")
    for project, kind in (("-src-api", "type: project"), ("-src-web", "metadata:\n  type: user")):
        folder = Path.home() / ".claude/projects" / project
        write(folder / "memory/MEMORY.md", "- [Testing](testing.md)")
        write(folder / "memory/testing.md", MEMORY.format(kind))
        write(folder / "session.jsonl", "{}")
    report = imported()
    assert (report["records"], report["other_files"], report["warnings"]) == (4, 0, [])
    hits = ask("vault", "search", "real database", "--tag", "project")
    assert [(hit["title"], hit["type"], hit["path"]) for hit in hits] == [
        ("No mocks in integration tests", "note", "memory/src-api/testing.md")
    ]
    assert len(ask("vault", "list", "--tag", "user")) == 1
    assert ask("vault", "check")["findings"] == []


def test_a_full_disk_leaves_no_part_of_a_file(monkeypatch):
    def fill_up(origin, target):
        write(target, "half")
        raise OSError(28, "No space left on device")

    write("notes/scan.pdf", "half and half")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", fill_up)
        report = imported("notes")
    assert report["skipped"] == [{"path": "scan.pdf", "reason": "No space left on device"}]
    assert list(Path(report["path"]).iterdir()) == []


@pytest.mark.parametrize(("there", "kept"), [("half", "half and half"), ("other", "other")])
def test_a_copy_that_was_cut_short_is_completed_and_another_file_is_kept(there, kept):
    file = write(Vault().root / "scan.pdf", there)
    imported(write("notes/scan.pdf", "half and half").parent)
    assert file.read_text() == kept
