"""Repeated corrections become lessons, and a lesson becomes a rule only when the user says so."""

from pathlib import Path

import pytest

from tests.support.agents import over_stdio
from tests.support.clones import Clock, Clone, Session
from tests.support.conversations import REJECTED, Chat
from tests.support.product import ask, refusal, run


def lessons(*options):
    return [fact for each in ask("lessons", *options)["sections"] for fact in each["facts"]]


def said(*prompts):
    """Each in a session of its own, after a task."""
    for number, words in enumerate(prompts):
        chat = Chat(f"s{number}", start=60 * number)
        chat.prompt("Mend the refunds.")
        chat.reply("Done.")
        chat.prompt(words)
        ask("import", chat.save())


@pytest.mark.parametrize(
    ("first", "second", "is_lesson"),
    [
        ("Use pnpm, not npm.", "no, we use pnpm here instead of npm", True),
        ("Write the plan, but don't commit.", "No, I did not say commit anything", True),
        ("Don't mock the database in tests.", "Why are you mocking the database again?", True),
        ("Bitte keine Kommentare im Code.", "Nein, keine Kommentare im Code schreiben!", True),
        ("不要修改数据库迁移文件", "不要修改迁移文件", True),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", False),
        ("Never squash the commits.", "Always squash the commits.", False),
        ("Don't mock the database.", "Don't drop the database.", False),
        ("Review the payments module.", "Review the payments module.", False),
        ("/loop never stop the server", "/loop never stop the server", False),
    ],
)
def test_two_corrections_are_one_lesson_only_if_they_say_the_same(first, second, is_lesson):
    said(first, second)
    quoted = [[each["words"] for each in fact["about"]["corrections"]] for fact in lessons()]
    assert quoted == [[first, second]] * is_lesson


def test_a_copy_or_a_message_sent_again_is_no_repeat():
    chat = Chat()
    chat.prompt("Never edit the lock file.")
    chat.prompt("[Request interrupted by user]")
    chat.prompt("Never edit the lock file. Mend the refunds.")
    chat.rejected_edit("try", "a.py", "1", "2", "that belongs in the settings")
    ask("import", chat.save())
    chat.session = "fork"
    chat.records = [record | {"sessionId": "fork"} for record in chat.records]
    ask("import", chat.save())
    assert lessons() == []
    once = {fact["text"]: fact["about"]["times"] for fact in lessons("--all")}
    assert once["Never edit the lock file."] == once["that belongs in the settings"] == 1


def test_a_lesson_says_whether_it_came_again_after_an_instruction_file_had_it(monkeypatch):
    clock, root = Clock(), Path("shop").absolute()
    clone = Clone(root, clock)
    clone.commit({"AGENTS.md": "# Rules\n- Always squash the commits.\n"})
    words = "Don't mock the database. Never squash the commits."
    for name in ("one", "two"):
        Session(name, root, clock).asked(words).imported()
    clone.commit(
        {"AGENTS.md": "# Rules\n- Always squash the commits.\n- Never mock the database.\n"}
    )
    Session("three", root, clock).asked("Stop mocking the database!").imported()
    monkeypatch.chdir(root)
    mocking, squashing = (fact["about"] for fact in lessons())
    assert (mocking["times"], mocking["instruction"]) == (3, "AGENTS.md:3")
    assert mocking["times_since_instruction"] == 1
    assert "instruction" not in squashing
    assert run("lessons", "--print").out == "- Never squash the commits.\n"
    assert clone.git("status", "--porcelain") == ""


def test_a_question_must_be_reworded_and_nothing_is_saved_unasked(home):
    said("Why are you mocking the database?", "why did you mock the database again?")
    (name,) = [fact["about"]["lesson"] for fact in lessons()]
    assert run("lessons", "--print").out == ""
    assert "--as" in refusal("lessons", "--accept", name)
    assert "not-found" in refusal("lessons", "--accept", "nothing")
    assert "--accept" in refusal("lessons", "--as", "A rule")
    accept = ("lessons", "--accept", name, "--as", "Use a real\ndatabase in tests.")
    assert run(*accept, "--print").out == "- Use a real database in tests.\n"
    assert not (home / "knowledge").exists()

    saved = ask(*accept)
    assert (saved["agent"], saved["status"]) == ("claude-code", "inserted")
    assert ask(*accept)["record"] == lessons()[0]["about"]["record"] == saved["record"]
    ask("vault", "withdraw", saved["record"], "--reason", "Too slow")
    assert "record" not in lessons()[0]["about"]


@pytest.mark.both_engines
def test_the_whole_loop_from_a_correction_to_a_line_and_back(monkeypatch):
    clock, root = Clock(), Path("shop").absolute()
    clone = Clone(root, clock)
    clone.commit({"refunds.py": "def refund(order):\n    return gateway.charge(order)\n"})
    monkeypatch.chdir(root)
    first, second = (
        "never retry a charge without idempotency_key",
        "Always pass idempotency_key when you retry a charge.",
    )
    rejection = f"{REJECTED}To tell you how to proceed, the user said:\n{first}"
    monday = Session("monday", root, clock).asked("Retry failed refunds.")
    monday.edited("refunds.py", "return", "retry()", output=rejection, failed=True).imported()
    Session("tuesday", root, clock).asked("Retry payouts.").said("Done.").asked(second).imported()

    (lesson,) = lessons()
    rule = "Pass idempotency_key whenever a charge is retried."
    record = ask("lessons", "--accept", lesson["about"]["lesson"], "--as", rule)["record"]

    friday = Session("friday", root, clock, clone).asked("Retry the charge if it times out.")
    with over_stdio(agent="claude-code") as agent:
        loaded = agent.result("load_context", "friday-call-1", task="retry a charge")
    handed = "\n".join(part.text for part in loaded.content)
    assert rule in handed
    friday.step("mcp__thoughtgraph__load_context", {"task": "retry a charge"}, handed)
    friday.edited("refunds.py", "charge(order)", "charge(order, idempotency_key=order.id)")
    friday.imported()

    facts = [fact for each in ask("why", "refunds.py:2")["sections"] for fact in each["facts"]]
    source = next(fact for fact in facts if fact.get("about", {}).get("record") == record)
    assert "for idempotency_key" in source["text"]
    evidence = "\n".join(source["notes"])
    assert f"“{first}” (claude-code, session monday, turn 1" in evidence
    assert f"“{second}” (claude-code, session tuesday, turn 2" in evidence
    assert "Session friday was given" in run("impact", record).out
