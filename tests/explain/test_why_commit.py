"""`why` of a commit and of a range of commits."""

from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.product import ask, refusal, run

REFUND = "def refund(order, gateway):\n    return gateway.refund(order.charge, key=order.number)\n"
POSTAGE = "def postage(parcel):\n    return round(parcel.weight * RATE_PER_KILOGRAM)\n"
REJECTION = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected."
    " To tell you how to proceed, the user said:\nno sleeping in the request thread"
)


@pytest.fixture
def clone():
    made = Clone(Path.cwd(), Clock())
    made.commit({"README.md": "# Shop\n"})
    made.git("switch", "-c", "work")
    return made


def start(clone, name, prompt):
    return Session(name, clone.root, clone.clock, clone).asked(prompt)


def sections(name):
    return {
        section["title"]: [fact["text"] for fact in section["facts"]]
        for section in ask("why", name)["sections"]
    }


def test_a_commit_is_explained_by_its_request_corrections_and_tests(clone):
    agent = start(clone, "first", "Refunds are paid twice")
    agent.wrote("refunds.py", "sleep(5)\n", output=REJECTION, failed=True)
    agent.wrote("refunds.py", REFUND).ran("pytest", "=== 3 passed in 0.1s ===")
    agent.asked("yes, commit this").wrote("postage.py", POSTAGE)
    commit = clone.commit({"refunds.py": REFUND + "LIMIT = 3\n"}, "Reuse the key")
    agent.ran("pytest", "=== 4 passed in 0.1s ===").imported()

    found = sections(commit[:9])

    assert ask("why", "HEAD")["title"] == f"Why {commit[:7]}: Reuse the key"
    assert found["Asked"] == ["The prompt was: Refunds are paid twice"]
    assert found["Decided and corrected"] == [
        "The person rejected Write refunds.py: no sleeping in the request thread"
    ]
    assert found["Tested after the last edit"] == [
        "postage.py:1-2: the session ran no test of it between this edit and the commit",
        "refunds.py:1-2: tests passed (pytest)",
    ]
    assert found["Written by no recorded edit"] == ["refunds.py:3 (1 line)"]


def test_a_range_has_each_sessions_request_and_only_the_lines_that_it_leaves(clone):
    start(clone, "first", "Add refunds").wrote("refunds.py", REFUND).imported()
    clone.commit()
    start(clone, "dropped", "Add a draft").wrote("draft.py", "DRAFT = True\n").imported()
    clone.commit()
    (clone.root / "draft.py").unlink()
    second = start(clone, "second", "Add postage").wrote("postage.py", POSTAGE)
    second.ran("pytest", "Exit code 1\n=== 1 failed in 0.1s ===", failed=True).imported()
    clone.commit()

    found = sections("main..work")

    assert found["Asked"] == ["The prompt was: Add refunds", "The prompt was: Add postage"]
    assert found["Tested after the last edit"][0].startswith("postage.py:1-2: the last tests")
    assert len(found["Commits"]) == 3
    assert ask("why", "work..work")["summary"].startswith("That range holds no commit.")


def test_a_commit_that_only_deletes_is_explained_by_the_step_that_made_it(clone):
    agent = start(clone, "first", "Remove the outdated readme")
    (clone.root / "README.md").unlink()
    commit = clone.commit()
    agent.ran("git commit -am Remove", f"[work {commit[:7]}] Remove\n 1 file changed").imported()

    assert sections("HEAD")["Asked"] == ["The prompt was: Remove the outdated readme"]


def test_markdown_keeps_recorded_text_as_text(clone):
    prompt = "Fix <img src=x> for @everyone, see [this](https://example.com) #12"
    start(clone, "first", prompt).wrote("refunds.py", REFUND).imported()
    clone.commit()

    out = run("why", "main..work", "--markdown").out

    assert r"Fix \<img src=x\> for \@everyone, see \[this\](https\://example.com) \#12" in out


def test_a_commit_that_cannot_be_found_is_refused_with_the_cause(clone, monkeypatch):
    assert "has no commit 'nowhere'" in refusal("why", "main..nowhere")
    assert "explain.not-found" in refusal("why", "../missing.py")
    monkeypatch.chdir(Path.home())
    assert "git.no-repository" in refusal("why", "HEAD")


@pytest.mark.parametrize(
    ("whole_run", "said"),
    [
        ("=== 3 passed in 0.1s ===", "tests passed (pytest | tail)"),
        ("=== 2 failed in 0.1s ===", "only tests picked by name passed (pytest -k tax)"),
    ],
)
def test_a_few_picked_tests_do_not_stand_for_the_whole_run(clone, whole_run, said):
    agent = start(clone, "first", "Add refunds").wrote("refunds.py", REFUND)
    agent.ran("pytest | tail", whole_run).ran("pytest -k tax", "=== 1 passed in 0.1s ===")
    agent.imported()
    clone.commit()
    assert sections("HEAD")["Tested after the last edit"] == [f"refunds.py:1-2: {said}"]


def test_bare_punctuation_does_not_make_an_earlier_request_the_reason_for_a_commit(clone):
    first, rest = "// Pays an order back.\n//\n", f"// Returns the gateway's answer.\n{REFUND}"
    start(clone, "first", "Add refunds").wrote("shop.js", first + rest).imported()
    clone.commit()
    clone.commit({"shop.js": f"{first}// Amounts are in cents.\n//\n{rest}"})
    assert [line["session"] for line in ask("blame", "--commit", "HEAD")] == [None, "first"]
    assert not sections("HEAD").get("Asked")


def test_a_revert_is_explained_by_its_own_request_and_not_by_the_lines_it_restores(clone):
    start(clone, "first", "Add refunds").wrote("refunds.py", REFUND).imported()
    clone.commit()
    clone.commit({"refunds.py": POSTAGE}, "Replace refunds")
    second = start(clone, "second", "That broke invoices, so take it back")
    clone.git("revert", "--no-edit", "HEAD")
    made = f"[work {clone.git('rev-parse', '--short', 'HEAD')}] Revert"
    second.ran("git revert --no-edit HEAD", made).imported()

    found = sections("HEAD")
    assert found["Asked"] == ["The prompt was: That broke invoices, so take it back"]
    assert set(found) == {"Asked", "Commits"}
    assert ask("why", "HEAD")["summary"].endswith("A revert restored all of them.")


@pytest.mark.parametrize("request_", ["fix issue #482", "fix the tests", "Please fix CI"])
def test_a_short_request_that_names_work_is_not_taken_for_agreement(clone, request_):
    agent = start(clone, "first", "Correct the guide's spelling").wrote("guide.md", "The guide\n")
    agent.asked(request_).wrote("refunds.py", REFUND).imported()
    assert sections("refunds.py:1")["Asked"] == [f"The prompt was: {request_}"]


def rebase(clone):
    clone.git("switch", "main")
    clone.commit({"other.txt": "Elsewhere\n"})
    clone.git("rebase", "main", "work")


def test_a_rebase_does_not_move_later_test_runs_before_a_commit(clone):
    agent = start(clone, "first", "Add refunds").wrote("refunds.py", REFUND)
    agent.ran("pytest | tail", "=== 1 failed in 0.1s ===")
    clone.commit()
    agent.wrote("postage.py", POSTAGE).ran("pytest", "=== 3 passed in 0.1s ===").imported()
    clone.commit()
    rebase(clone)
    assert sections("HEAD~1")["Tested after the last edit"] == [
        "refunds.py:1-2: the last tests before the commit failed (pytest | tail)"
    ]


def test_a_rebase_does_not_give_a_persons_lines_to_a_later_edit_that_repeats_them(clone):
    set_up = (
        "    order = make_order(repository, amount=100)\n    gateway = FakeGateway(retries=3)\n"
    )
    own = f"def test_total():\n{set_up}    assert total(order) == 100\n"
    clone.commit({"test_shop.py": own})
    later = f"== 100\n\ndef test_refund():\n{set_up}    assert refund(order) == 0\n"
    start(clone, "first", "Test refunds").edited("test_shop.py", "== 100\n", later).imported()
    clone.commit()
    rebase(clone)
    assert [ask("why", name)["figures"]["by_agents"] for name in ("HEAD~1", "HEAD")] == [0, 5]


def test_why_of_a_file_warns_when_the_last_recorded_edit_is_not_in_the_file(clone):
    start(clone, "first", "Add refunds").wrote("refunds.py", REFUND).imported()
    warning = "the file here lacks its lines"
    assert warning not in ask("why", "refunds.py")["summary"]
    clone.commit({"refunds.py": POSTAGE})
    assert warning in ask("why", "refunds.py")["summary"]


@pytest.mark.parametrize("is_on_main", [True, False])
def test_no_version_is_named_that_lacks_what_the_agent_read(clone, is_on_main):
    guide = "Always call computeLedgerBalance first.\n"
    clone.git("switch", "main")
    clone.commit({"guide.md": guide if is_on_main else "# Guide\n"})
    clone.git("switch", "-c", "draft")
    clone.commit({"guide.md": f"# Guide\n{guide}"})
    agent = start(clone, "first", "Add the balance").ran("cat guide.md", guide)
    agent.wrote("balance.py", "balance = computeLedgerBalance(account)\n").imported()
    clone.commit()
    clone.git("switch", "main")
    clone.git("merge", "--no-ff", "-m", "Merge", "draft")
    said = run("why", "balance.py:1").out
    assert ("guide.md, for computeLedgerBalance" in said, "Going by the date" in said) == (
        True,
        is_on_main,
    )
