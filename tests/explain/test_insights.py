"""`insights` counts what became of edits, commands and documents, and only where that is known."""

from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.conversations import REJECTED, Chat
from tests.support.product import ask, hook, tool_event

pytestmark = pytest.mark.both_engines


def section(title, *options):
    sections = ask("insights", *options)["sections"]
    return [fact["about"] for each in sections if title in each["title"] for fact in each["facts"]]


def counts(rate):
    return rate["count"], rate["of"]


def test_edits_are_counted_as_rejected_tested_and_standing_at_head():
    clock, root = Clock(), Path("shop").absolute()
    clone = Clone(root, clock)
    clone.commit({"README.md": "Shop"})
    session = Session("s", root, clock, clone).asked("Build the shop.")
    session.wrote("kept.py", "total = price * quantity\n").wrote(
        "notes.md", "Prices are in cents.\n"
    )
    session.wrote("no.py", "import everything\n", output=REJECTED + "STOP.", failed=True)
    session.ran("pytest", "=== 1 passed in 0.1s ===").wrote("gone.py", "discount = price / 10\n")
    clone.commit({"gone.py": "discount = 0\n"})
    session.wrote("later.py", "not_committed = True\n").imported()
    hook(tool_event("hooked", "edit", tool="Edit", given={"file_path": f"{root}/kept.py"}))

    (shop,) = section("by repository")
    assert [counts(shop[each]) for each in ("rejected", "tested", "standing")] == [
        (1, 5),
        (1, 3),
        (2, 3),
    ]
    assert shop["rejected"]["interval"] == pytest.approx([0.0362, 0.6245], abs=1e-4)
    assert [each["host"] for each in section("by host")] == ["claude-code"]
    assert section("by host", "--since", "2026-08-01") == []


def test_a_command_is_named_without_its_arguments_and_fails_behind_a_pipe():
    chat = Chat()
    chat.prompt("Mend it.")
    chat.run("a", "cd api && go test ./a | tail", "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\ta\t0.1s")
    chat.run("b", "go test -run TestB ./b", "FAIL", exit_code=1)
    chat.run("c", "go test ./...", "ok  \ta\t0.1s")
    for call_id in "de":
        chat.run(call_id, "grep nothing a.go", exit_code=1)
    ask("import", chat.save())
    assert [(each["command"], counts(each["failed"])) for each in section("Commands")] == [
        ("go test", (2, 3))
    ]


def test_documents_are_told_apart_by_whether_an_edit_drew_on_them():
    for number in range(3):
        chat = Chat(f"s{number}", start=60 * number)
        chat.prompt("Mend the refunds.")
        chat.read(f"used-{number}", "docs/pay.md", "Send the same idempotency_key on a retry.")
        chat.read(f"idle-{number}", "docs/style.md", "Write plainly.")
        chat.read(f"own-{number}", "CHANGES.md", "Nothing yet.")
        chat.edit(f"log-{number}", "CHANGES.md", "Nothing yet.", "Refunds.")
        chat.edit(f"mend-{number}", "refunds.py", "charge(a)", "charge(a, idempotency_key=a.id)")
        ask("import", chat.save())
    assert [(each["file"], counts(each["drawn_on"])) for each in section("drawn on")] == [
        ("/app/docs/pay.md", (3, 3)),
        ("/app/docs/style.md", (0, 3)),
    ]
