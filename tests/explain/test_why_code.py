"""`why` on a coding session: from a line, a file or a step back to its reasons."""

import subprocess
from pathlib import Path

import pytest

from tests.support.conversations import Chat, commit, refund_story, sections
from tests.support.product import ask, refusal, write

GUIDE = "# Payments\nSend the same idempotency_key on a retry.\n"


@pytest.fixture
def chat():
    return Chat(cwd=str(Path.cwd()))


@pytest.fixture
def story(chat):
    before, after = refund_story(chat)
    commit(1, {"refunds.py": before, "docs/payments.md": GUIDE, "CLAUDE.md": "Be brief.\n"})
    commit(7, {"refunds.py": after})
    ask("import", chat.save("../s.jsonl"))


def test_a_line_leads_to_its_request_correction_failure_source_test_and_reply(story):
    found = sections("why", "refunds.py:2")
    assert list(found) == [
        "Asked",
        "Corrected",
        "Because",
        "Drew on",
        "Tested",
        "It said",
        "The edit",
    ]
    assert "Refunds are paid twice" in found["Asked"][0]
    assert found["Corrected"] == ["The person rejected an earlier try: no sleeping in the thread"]
    assert found["Because"] == ["pytest | tail had failed: refunds.py:2: AssertionError: 2 charges"]
    assert found["Drew on"][0].startswith("docs/payments.md, for idempotency_key")
    assert found["Tested"] == ["The tests passed afterwards: pytest | tail"]
    assert "Retries now reuse the key." in found["It said"][0]
    for thing in ("refunds.py", "mend"):
        assert {title: found[title] for title in ("Corrected", "Drew on")}.items() <= sections(
            "why", thing
        ).items()


def test_a_source_is_named_with_its_revision_and_says_when_it_has_changed(story):
    first = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD~"], text=True).strip()
    assert (
        f"version of commit {first}. That file is still the same"
        in sections("why", "refunds.py:2")["Drew on"][0]
    )
    write("docs/payments.md", "Never retry.\n")
    assert (
        f"version of commit {first}. That file has changed since"
        in sections("why", "refunds.py:2")["Drew on"][0]
    )


def test_an_instruction_file_that_the_host_did_not_record_is_inferred_from_git(story):
    *_, listed = ask("why", "refunds.py:2", "--all")["sections"]
    (inferred,) = [fact for fact in listed["facts"] if "CLAUDE.md" in fact["text"]]
    assert (inferred["basis"], "(inferred)" in inferred["notes"][0]) == ("inferred", True)


def test_lines_that_no_recorded_edit_wrote_are_said_to_be_so(story):
    answer = ask("why", "refunds.py:1")
    assert answer["summary"].startswith("No recorded edit wrote this line")
    assert "Day 1" in answer["sections"][0]["facts"][0]["text"]
    assert sections("why", "refunds.py:1-2")["The other lines"] == [
        "refunds.py:1 by no recorded edit"
    ]
    assert "has 2 lines" in refusal("why", "refunds.py:3")
    assert "no file" in refusal("why", "absent.py:1")


@pytest.mark.parametrize("steering", ["commit this", "Yes, go ahead!", "ok, option 2 please"])
def test_the_request_is_not_a_prompt_that_only_steers(chat, steering):
    chat.prompt("Round the postage up to whole cents")
    chat.reply("Shall I use ceil?")
    chat.prompt(steering)
    chat.edit("e", "postage.py", "cost", "ceil(cost)")
    chat.shown()
    _, request, last = sections("why", "e")["What happened"]
    assert request == "The request was: Round the postage up to whole cents"
    assert last == f"The last prompt was: {steering} That answered the agent's: Shall I use ceil?"


@pytest.mark.parametrize(
    ("runs", "said"),
    [
        ([], ["No test of it was seen afterwards in this session"]),
        ([("pytest tests/test_tax.py", "1 passed in 1s")], ["No test of it"]),
        ([("pytest tests/test_postage.py", "1 passed in 1s")], ["The tests passed"]),
        ([("ruff check .", "All checks passed!")], ["No test of it", "The linter passed"]),
        ([("pytest | head -1", "collected 3 items")], ["The tests ran, with no known result"]),
        ([("pytest | tail", "1 failed in 1s")], ["The tests failed"]),
        (
            [("pytest | tail", "1 failed in 1s"), ("pytest", "1 passed in 1s")],
            ["The tests failed", "A later run passed"],
        ),
    ],
)
def test_tested_says_only_what_later_checks_of_the_file_show(chat, runs, said):
    chat.prompt("Round the postage up")
    chat.run("earlier", "pytest", "1 passed in 1s")
    chat.edit("e", "postage.py", "cost", "ceil(cost)")
    for number, (command, output) in enumerate(runs):
        chat.run(f"run{number}", command, output)
    chat.shown()
    found = sections("why", "e")["Tested"]
    assert [text[: len(start)] for text, start in zip(found, said, strict=True)] == said


PASSED, FAILED = "1 passed in 1s", "tax.py:3: AssertionError: wrong rate\n1 failed in 1s"


@pytest.mark.parametrize(
    ("path", "runs", "said"),
    [
        ("web/cart.ts", [("pytest", PASSED)], ["No test of it"]),
        ("postage.py", [("go test ./...", "ok  \tshop\t0.1s")], ["No test of it"]),
        ("rates.yaml", [("pytest", PASSED)], ["The tests passed"]),
        ("web/cart.ts", [("make test", PASSED)], ["The tests passed"]),
        ("tests/e2e/test_cart.py", [("pytest tests/unit", PASSED)], ["No test of it"]),
        ("tests/e2e/test_cart.py", [("pytest tests/e2e", PASSED)], ["The tests passed"]),
        ("postage.py", [("pytest tests/unit", PASSED)], ["The tests passed"]),
        (
            "postage.py",
            [("pytest -k tax", PASSED), ("pytest | tail", FAILED)],
            ["Tests picked by name passed", "The tests failed"],
        ),
        (
            "postage.py",
            [("pytest | tail", FAILED), ("pytest -k tax", PASSED)],
            [
                "The tests failed afterwards: pytest | tail “tax.py:3: AssertionError: wrong rate",
                "A later run of tests picked by name passed",
            ],
        ),
    ],
)
def test_a_run_is_not_credited_with_more_than_it_ran(chat, path, runs, said):
    chat.prompt("Round the postage up")
    chat.edit("e", path, "cost", "ceil(cost)")
    for number, (command, output) in enumerate(runs):
        chat.run(f"run{number}", command, output)
    chat.shown()
    found = sections("why", "e")["Tested"]
    assert [text[: len(start)] for text, start in zip(found, said, strict=True)] == said


ROUNDED = "cents = ceil(parcel.weight * RATE_PER_KILOGRAM)"


def test_a_follow_up_comes_with_the_prompts_that_it_follows_up(chat):
    chat.prompt("Correct the spelling in the guide")
    chat.edit("other", "guide.md", "teh", "the")
    chat.prompt("Postage is a cent short on heavy parcels")
    chat.reply("I could round to the nearest cent.")
    chat.prompt("but the carrier never rounds down?")
    chat.edit("e", "postage.py", "cents = 0", ROUNDED)
    commit(7, {"postage.py": ROUNDED})
    chat.shown()
    assert sections("why", "postage.py:1")["Asked"] == [
        "The prompt was: but the carrier never rounds down?"
        " Earlier, in turn 2: Postage is a cent short on heavy parcels"
    ]


def test_an_edit_that_did_not_apply_and_words_about_other_steps_are_no_reasons(chat):
    chat.prompt("Round the postage up")
    chat.reply("Now I will run the linter:")
    chat.run("lint", "ruff check .", "All checks passed!")
    chat.edit("try", "postage.py", "cents = 0", ROUNDED, output="Read it first", failed=True)
    chat.edit("e", "postage.py", "cents = 0", ROUNDED)
    chat.reply("Let me look at the tax:")
    commit(7, {"postage.py": ROUNDED})
    chat.shown()
    assert list(sections("why", "postage.py:1")) == ["Asked", "Tested", "The edit"]
    assert sections("why", "postage.py:1", "--all")["Because"] == [
        "An earlier try had failed: Read it first"
    ]


def test_an_aside_typed_mid_work_does_not_hide_the_request(chat):
    chat.prompt("Round all prices up")
    chat.reply("First tax.py.")
    chat.edit("other", "tax.py", "rate", "ceil(rate)")
    chat.prompt("my branch is called rounding")
    chat.reply("Now vat.py.")
    chat.edit("another", "vat.py", "vat", "ceil(vat)")
    chat.edit("e", "postage.py", "cents = 0", ROUNDED)
    commit(7, {"postage.py": ROUNDED})
    chat.shown()
    found = sections("why", "postage.py:1")
    assert found["Asked"][0].endswith("Earlier, in turn 1: Round all prices up")
    assert "It said" not in found


def test_a_plan_is_summed_up_by_its_first_paragraph_even_if_that_starts_with_code(chat):
    problem = "`postage` rounds down, so that heavy parcels are charged a cent too little."
    rest = "No changes are needed in the callers, since the signature stays the same."
    chat.prompt(f"Implement the following plan:\n\n# Round up\n\n{problem}\n\n{rest}")
    chat.edit("e", "postage.py", "cents = 0", ROUNDED)
    chat.shown()
    assert sections("why", "e")["What happened"][1].endswith(problem)
