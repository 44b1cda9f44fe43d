"""Which sessions count as one repository, and which files as one file."""

import shutil
from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.product import ask, files_holding, hook, locked_ledger, refusal, run, tool_event
from thoughtgraph.core.paths import path_key
from thoughtgraph.repositories.git import find_clone
from thoughtgraph.repositories.remotes import normal_remote
from thoughtgraph.repositories.revisions import blob_at

CODE = "def refund(order, gateway):\n    return gateway.refund(order.charge, key=order.number)\n"
OTHER = "def parse(header):\n    return dict(part.split('=') for part in header.split())\n"
LICENCE = "Permission is hereby granted, free of charge, to any person.\n" * 20


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def start(clock):
    return lambda name, folder, **more: Session(name, folder, clock, **more).asked(f"Task {name}")


def repositories():
    return {session["id"]: session["repository"] for session in ask("sessions")}


def why(name):
    return run("why", name).out


def pushed(session, remote):
    return session.ran("git push", f"To {remote}\n   1a2b3c4..5d6e7f8  main -> main")


def test_spellings_of_a_windows_path_are_one_path_and_posix_ones_keep_their_case():
    spellings = (r"C:\Work\shop\a.py", "c:/work/shop/src/../a.py", r"\\?\C:\work\shop\A.py")
    from_shells = ("/c/work/shop/a.py", "/mnt/c/work/shop/a.py", "/c:/work/shop/a.py")

    assert {path_key(each) for each in spellings + from_shells} == {"c:/work/shop/a.py"}
    assert path_key("/srv/Shop") != path_key("/srv/shop")
    assert path_key(r"\\wsl$\Debian\srv\Shop") == "/srv/Shop"


def test_spellings_of_a_remote_are_one_remote_without_credentials():
    spellings = (
        "git@example.com:Ada/shop.git",
        "https://ada:secret@example.com/ada/shop/",
        "ssh://git@example.com:22/ada/shop.git",
        "example.com:ada/shop",
    )

    assert set(map(normal_remote, spellings)) == {"example.com/ada/shop"}
    assert set(map(normal_remote, ("/srv/shop", "../shop", "file:///shop", r"C:\shop"))) == {None}


def test_windows_sessions_share_a_project_and_its_files(start):
    start("terminal", r"C:\work\shop").edited("src/postage.py", "1", "2").imported()
    start("editor", r"c:\work\shop").edited("src/Postage.py", "2", "3").imported()

    assert len({session["project"] for session in ask("sessions")}) == 1
    for name in ("src/postage.py", r"C:\work\shop\src\postage.py"):
        assert "Task editor" in why(name)


def test_answers_name_a_file_from_the_top_only_in_a_clone_of_its_repository(
    clock, start, tmp_path, monkeypatch
):
    remote = "git@example.com:ada/shop.git"
    clone = Clone(tmp_path / "shop", clock, remote)
    clone.commit({"src/app.py": CODE, "docs/guide.md": OTHER})
    session = pushed(start("away", "/home/ada/shop"), remote)
    session.read("docs/guide.md", OTHER).read("/etc/motd", "Welcome\n")
    session.edited("src/app.py", "order.number", "order.key").imported()

    assert "It read /home/ada/shop/docs/guide.md" in why("src/app.py")
    monkeypatch.chdir(clone.root / "src")
    said = why("app.py") + run("impact", "../docs/guide.md").out
    for line in ("Why src/app.py was changed", "Edit src/app.py (ok)", "It read docs/guide.md"):
        assert line in said
    for line in ("It read /etc/motd", "Impact of docs/guide.md", "Session away wrote src/app.py"):
        assert line in said
    facts = [fact for each in ask("why", "app.py")["sections"] for fact in each["facts"]]
    files = [fact.get("about", {}).get("file") for fact in facts]
    assert "/home/ada/shop/docs/guide.md" in files


@pytest.mark.both_engines
def test_clones_worktrees_and_subfolders_on_disk_are_one_repository(clock, start, tmp_path):
    clone = Clone(tmp_path / "shop", clock)
    clone.commit({"src/app.py": CODE})
    clone.git("worktree", "add", "-b", "feature", tmp_path / "feature")
    clone.git("clone", clone.root, tmp_path / "second")
    start("main", clone.root).edited("src/app.py", "1", "2").imported()
    start("subfolder", tmp_path / "second/src").edited("app.py", "2", "3").imported()
    start("tree", tmp_path / "feature", branch="feature").edited("src/app.py", "3", "4").imported()
    shutil.rmtree(tmp_path / "feature")
    ask("rebuild")

    assert set(repositories().values()) == {"shop"}
    assert ask("show", "tree")["branch"] == "feature"
    assert "Task tree" in why("src/app.py")
    assert "Task tree" in why(clone.root / "src/app.py")


def test_a_deleted_worktree_belongs_to_its_clone_by_where_it_was(start):
    start("main", "/srv/shop", branch=None).edited("src/app.py", "1", "2").imported()
    worktree = "/srv/shop/.claude/worktrees/calm-otter"
    start("tree", f"{worktree}/src", branch=None).edited("app.py", "2", "3").imported()

    assert repositories() == {"main": "shop", "tree": "shop"}
    assert "Task tree" in why("/srv/shop/src/app.py")


def test_folders_that_are_gone_are_joined_by_remotes_commits_and_files(start):
    log = "1a2b3c4 First\n2b3c4d5 Second\n3c4d5e6 Third"
    ada = pushed(start("ada", "/home/ada/shop"), "example.com:ada/shop.git")
    ada.ran("git log --oneline", log).read("src/app.py", CODE).imported()
    pushed(start("bo", "/Users/bo/work"), "https://example.com/ada/shop").imported()
    start("cy", "/home/cy/store").ran("git log --oneline", log).imported()
    start("di", "/home/di/shop").read("src/app.py", CODE).imported()

    assert set(repositories().values()) == {"shop"}
    folders = ask("repositories")[0]["folders"]
    assert [(each["method"], each["thin"]) for each in folders] == [
        ("remote", False),
        ("remote", False),
        ("commits", False),
        ("files", True),
    ]


def test_a_folder_named_for_a_remotes_owner_and_name_joins_that_repository(start):
    pushed(start("ada", "/home/ada/work"), "example.com:acme/shop.git").imported()
    start("bo", "/home/bo/src/Acme/shop").imported()
    start("cy", "/home/cy/src/other/shop").imported()
    pushed(start("di", "/home/di/acme/shop"), "example.com:di/shop.git").imported()

    found = repositories()
    assert found["ada"] == found["bo"]
    assert len({found[name] for name in ("ada", "cy", "di")}) == 3


def test_file_names_licences_forks_and_vendored_copies_join_nothing(start):
    start("a", "/home/a/shop").read("LICENSE", LICENCE).read("app.py", CODE).imported()
    start("b", "/home/b/shop").read("LICENSE", LICENCE).read("app.py", OTHER).imported()
    start("c", "/home/c/shop").read("lib/shop/app.py", CODE).imported()
    for name in "de":
        fork = start(name, f"/home/{name}/shop").read("cart.py", CODE + OTHER)
        pushed(fork, f"example.com:{name}/shop.git").imported()

    assert len(set(repositories().values())) == 5


def test_a_remote_that_one_of_many_sessions_saw_does_not_part_a_folder_from_its_clones(start):
    pushed(start("a", "/home/a/shop"), "example.com:ada/shop.git").read("app.py", CODE).imported()
    pushed(start("b", "/home/b/shop"), "example.com:ada/packages.git").imported()
    for name in "cdef":
        start(name, "/home/b/shop").read("app.py", CODE).imported()

    assert set(repositories().values()) == {"shop"}


def test_a_folder_of_worktrees_for_many_projects_joins_nothing(start):
    for name in ("shop", "blog"):
        start(name, f"/home/ada/.worktrees/{name}").imported()
        start(f"{name}-2", f"/home/ada/code/.worktrees/{name}").imported()

    assert len(set(repositories().values())) == 4


def test_one_container_folder_may_hold_several_repositories(start):
    for name in ("shop", "blog"):
        session = pushed(start(name, "/workspace"), f"example.com:ada/{name}.git")
        session.edited("app.py", "1", "2").imported()

    assert repositories() == {"shop": "shop", "blog": "blog"}


def test_a_question_in_a_clone_finds_the_sessions_of_folders_that_are_gone(clock, start):
    clone = Clone(Path.cwd(), clock)
    clone.commit({"src/app.py": "import os\n"})
    start("ours", "/home/ada/store/src").edited("app.py", "import os\n", CODE).imported()
    clone.commit({"src/app.py": CODE})
    start("theirs", "/home/bo/blog").wrote("src/app.py", OTHER).wrote("b.py", OTHER).imported()

    assert repositories() == {"ours": "project", "theirs": "blog"}
    assert "Task ours" in why("src/app.py")
    assert "Task theirs" not in why("src/app.py")
    assert "explain.not-found" in refusal("why", "b.py")
    assert ask("repositories")[1]["clone"] == str(clone.root)


def test_a_fork_and_a_look_at_the_log_are_not_taken_for_the_clone(clock, start):
    log = f"{Clone(Path.cwd(), clock).commit({'app.py': CODE})[:7]} Change"
    for name in ("ada", "ada-2", "fork"):
        owner = name.partition("-")[0]
        session = pushed(start(name, f"/home/{owner}/shop"), f"example.com:{owner}/shop.git")
        session.ran("git log --oneline", log).imported()
    reader = start("reader", "/home/bo/blog").ran("git -C ../shop log --oneline", log)
    reader.wrote("post.md", "Hello\n").imported()

    found = repositories()

    assert (found["ada"], found["ada-2"]) == ("shop", "shop")
    assert len(set(found.values())) == 3


def test_a_session_without_any_sign_of_git_joins_its_folders_repository(start):
    start("first", "/srv/shop").imported()
    hook(tool_event("live", "call-1", cwd="/srv/shop"))

    assert repositories() == {"first": "shop", "live": "shop"}


def test_a_ledger_that_cannot_be_written_still_answers_in_a_clone(clock, start):
    start("ours", "/home/ada/store").wrote("app.py", CODE).imported()
    Clone(Path.cwd(), clock).commit({"app.py": CODE})

    with locked_ledger():
        assert {line["session"] for line in ask("blame", "app.py")} == {"ours"}


@pytest.mark.parametrize("is_there", [True, False])
def test_edits_in_a_second_repository_belong_to_that_one(clock, start, tmp_path, is_there):
    first, second = Clone(tmp_path / "first", clock), Clone(Path.cwd(), clock)
    first.commit({"notes.md": "First\n"})
    folder = second.root if is_there else "/home/ada/second"
    start("both", first.root).wrote(f"{folder}/src/app.py", CODE).imported()
    second.commit({"src/app.py": CODE})

    assert {line["session"] for line in ask("blame", "src/app.py")} == {"both"}
    assert repositories() == {"both": "first"}


def test_the_user_can_join_a_folder_to_a_clone_and_set_it_apart(clock, start):
    Clone(Path.cwd(), clock).commit({"app.py": "x = 2\n"})
    start("old", "/home/ada/store").edited("app.py", "x = 1", "x = 2").imported()
    assert repositories() == {"old": "store"}

    assert ask("repositories", "map", "/home/ada/store")["sessions"] == 1
    start("new", "/home/ada/store").imported()
    assert repositories() == {"old": "project", "new": "project"}

    ask("repositories", "map", "/home/ada/store", "archive")
    assert repositories() == {"old": "archive", "new": "archive"}
    assert "repository.no-folder" in refusal("repositories", "map", "/nowhere")


def test_a_session_that_only_the_hook_saw_has_a_repository_and_a_branch(clock, tmp_path):
    clone = Clone(tmp_path / "checkout", clock, "https://ada:hunter2@example.com/ada/shop.git")
    clone.commit()
    hook(tool_event("live", "call-1", cwd=str(clone.root)))

    assert [(each["repository"], each["branch"]) for each in ask("sessions")] == [("shop", "main")]
    assert not files_holding(tmp_path / "data", "hunter2")


def test_the_last_change_is_the_latest_in_time_whatever_the_order_of_import(clock, start):
    old = start("old", "/srv/shop")
    for number in range(210):
        old.edited("app.py", str(number), str(number + 1))
    start("new", "/srv/shop").edited("app.py", "1", "2").imported()
    old.imported()

    assert "Task new" in why("app.py")


def test_an_edit_without_a_result_is_not_given_as_the_last_change(start):
    start("done", "/srv/shop").edited("app.py", "1", "2").imported()
    start("cut", "/srv/shop").edited("app.py", "2", "3", output=None).imported()

    answer = ask("why", "app.py")

    assert "in session done" in answer["summary"]
    assert answer["sections"][-1]["title"] == "Later edits whose result is not known"


def test_a_project_may_be_named_by_its_repository_or_any_of_its_folders(start):
    pushed(start("ada", "/home/ada/shop"), "example.com:ada/shop.git").imported()
    pushed(start("bo", "/home/bo/store"), "example.com:ada/shop.git").imported()
    start("other", "/home/bo/blog").imported()

    for name in ("shop", "/home/ada/shop"):
        assert [each["id"] for each in ask("sessions", "--project", name)] == ["bo", "ada"]
    assert ask("sessions", "--repository", "shop") == ask("sessions", "--project", "shop")


@pytest.mark.both_engines
def test_forgetting_a_session_leaves_none_of_its_folders_or_files(start, home):
    start("kept", "/home/ada/shop").read("app.py", CODE).imported()
    gone = start("gone", "/home/ada/unmentionable").read("unmentionable.py", CODE)
    pushed(gone.wrote("unmentionable.py", OTHER), "example.com:ada/unmentionable.git").imported()
    assert repositories()["gone"] == "unmentionable"

    ask("forget", "gone")

    assert not files_holding(home, "unmentionable")
    assert ask("verify")["ok"]


def test_a_version_of_a_file_is_found_by_time(clock):
    made = Clone(Path.cwd(), clock)
    first = made.commit({"guide.md": "One\n"})
    between = int(clock.now.timestamp() * 1e6)
    made.commit({"guide.md": "Two\n"})
    clone = find_clone(".")
    old, new = clone.files(first)["guide.md"], clone.files()["guide.md"]

    assert blob_at(clone, "guide.md", between) == old
    assert blob_at(clone, "guide.md", 10**15) is None
    assert blob_at(clone, "guide.md", int(clock.now.timestamp() * 1e6)) == new
    assert clone.read("guide.md", first) == b"One\n"
    assert clone.read("../user/anything") is None
