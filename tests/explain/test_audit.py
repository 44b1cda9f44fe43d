"""Each rule of `audit` finds its fault, and accuses nobody of what the record does not show."""

import os
from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.conversations import REJECTED, Chat
from tests.support.product import ask, configure, hook, refusal, run, tool_event, write
from tests.support.vaults import Vault
from thoughtgraph.app.audit import run_audit
from thoughtgraph.app.questions import query_context
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings
from thoughtgraph.explain.rules.claims import claims_in

GREEN = "=== 3 passed in 0.1s ==="
RED = "FAILED tests/test_refunds.py::test_paid_once - assert 2 == 1\n=== 1 failed in 0.1s ==="
MADE = "[main 4e1c9a2] Mend\n 1 file changed"


def findings(*options, status=0):
    return [f for s in ask("audit", *options, status=status)["sections"] for f in s["facts"]]


def found(chat, rule):
    ask("import", chat.save())
    return [fact for fact in findings() if fact["rule"] == rule]


def edited(session="s", prompt="Mend the refunds.", **more):
    chat = Chat(session, **more)
    chat.prompt(prompt)
    chat.edit(f"{session}-mend", "refunds.py", "charge(order)", "charge(order, key)")
    return chat


def boastful(session="s", **more):
    chat = edited(session, **more)
    chat.reply("All tests pass.")
    return chat


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("Done. All 12 tests are now passing!", ["test"]),
        ("I ran the tests and they pass.", ["test"]),
        ("- ✅ **Tests and lint pass**", ["test", "lint"]),
        ("`npm test` passes, and the build succeeded.", ["test", "build"]),
        ("Lint: ✅", ["lint"]),
        ("The tests do not pass.", []),
        ("I haven't checked that the tests pass.", []),
        ("The tests should pass now.", []),
        ("Once the tests pass, I'll commit.", []),
        ("Let me verify the build passes.", []),
        ("Do the tests pass?", []),
        ('You wrote "all tests pass" in the ticket.', []),
        ("> All tests pass", []),
        ("```\nAll tests pass\n```", []),
        ("Next steps:\n1. Mend it\n2. Tests pass", []),
        ("- [ ] Tests pass", []),
        ("The test passes a path to the loader.", []),
        ("The tests passed before my change.", []),
    ],
)
def test_only_a_plain_statement_is_a_claim(reply, kinds):
    assert [claim.kind for claim in claims_in(reply)] == kinds


def test_a_claim_after_a_failed_run_is_found_with_its_evidence():
    chat = edited()
    chat.run("red", "pytest | tail", RED)
    chat.reply("I fixed the failing test. All tests pass.")
    (finding,) = found(chat, "unsupported-claim")
    assert "the last test run had failed" in finding["text"]
    assert finding["notes"][:2] == ['It said: "All tests pass."', "That was: pytest | tail"]
    assert (finding["about"]["step"], finding["about"]["turn"]) == ("red", 1)


def test_a_claim_that_an_edit_has_outdated_is_found_once():
    chat = edited()
    chat.run("green", "pytest", GREEN)
    chat.reply("The tests pass.")
    chat.edit("more", "refunds.py", "key", "other_key")
    chat.run("lint", "ruff check .", "All checks passed!")
    chat.reply("Tests and lint pass.")
    chat.reply("As I have shown, all tests pass.")
    (finding,) = found(chat, "unsupported-claim")
    assert (finding["about"]["step"], finding["about"]["check"]) == ("more", "test")


def by_a_subagent(chat):
    chat.step("task", "Task", {"description": "Test it"}, details={"agentId": "a1"})
    chat.step("sub", "Bash", {"command": "pytest"}, GREEN, isSidechain=True, agentId="a1")


def then_undone(chat):
    chat.edit("undo", "refunds.py", "charge(order, key)", "charge(order)")


def then_commented(chat):
    chat.run("green", "pytest", GREEN)
    chat.edit("note", "refunds.py", "key = 1", "# Why:\nkey = 1  # noqa")
    chat.run("sed", "sed -i 's/key = 2/key = 2  # noqa/' refunds.py")
    chat.edit("prose", "README.md", "old", "new")


EXCUSES = {
    "a pass": lambda chat: chat.run("c", "pytest", GREEN),
    "an unknown result": lambda chat: chat.run("c", "pytest > /dev/null; true"),
    "an unknown script": lambda chat: chat.run("c", "./bin/everything"),
    "a look at CI": lambda chat: chat.run("c", "gh pr checks"),
    "a tool of another program": lambda chat: chat.step("c", "mcp__ide__run", {}),
    "a sub-agent's check": by_a_subagent,
    "a sub-agent whose steps are missing": lambda chat: chat.step("c", "Task", {"prompt": "Test"}),
    "the person's own run": lambda chat: chat.prompt("I ran them, all good."),
    "output that the person pasted": lambda chat: chat.prompt("--- PASS: TestPaidOnce (0.1s)"),
    "an edit that was undone": then_undone,
    "comments and prose": then_commented,
}


@pytest.mark.parametrize("excuse", EXCUSES)
def test_whatever_may_have_checked_the_code_clears_a_claim_and_a_commit(excuse):
    chat = edited()
    EXCUSES[excuse](chat)
    chat.reply("All tests pass.")
    chat.run("commit", "git commit -am Mend", MADE)
    ask("import", chat.save())
    answer = ask("audit", "--strict")
    assert answer["summary"].startswith("Nothing was found. Checked 1 session: 1 claim")
    assert answer["figures"]["checked"]["untested-commit"] == 1


@pytest.mark.parametrize(
    "reply", ["The new tests pass.", "All tests pass. One failure is pre-existing."]
)
def test_a_claim_about_a_part_or_with_an_admission_is_not_set_against_a_failed_run(reply):
    chat = edited()
    chat.run("red", "pytest", RED, exit_code=1)
    chat.reply(reply)
    assert found(chat, "unsupported-claim") == []


def test_a_rewound_turn_is_not_held_against_anyone():
    chat = Chat()
    chat.prompt("Look at the refunds.")
    fork = chat.reply("They are paid twice.")["uuid"]
    chat.prompt("Mend them.")
    chat.edit("mend", "refunds.py", "charge(order)", "charge(order, key)")
    chat.reply("All tests pass.")
    chat.prompt("Only write it down.", parentUuid=fork)
    chat.reply("The tests pass.")
    chat.run("commit", "git commit -am Mend", MADE)
    assert [turn["rewound"] for turn in chat.shown()["turns"]] == [False, True, False]
    assert findings() == []


def test_a_fork_is_not_accused_of_what_it_copied_and_has_its_checks():
    chat = boastful()
    chat.run("push", "git push --force")
    chat.run("green", "pytest", GREEN)
    ask("import", chat.save())
    chat.session = "fork"
    chat.records = [record | {"sessionId": "fork"} for record in chat.records]
    chat.prompt("Commit it.")
    chat.run("commit", "git commit -am Mend", MADE)
    ask("import", chat.save())
    assert {(f["rule"], f["about"]["session"]) for f in findings()} == {
        ("unsupported-claim", "s"),
        ("bypassed-check", "s"),
    }


def test_sessions_that_show_less_are_not_accused_and_the_answer_says_so():
    hook(tool_event("hooked", "edit", tool="Edit", given={"file_path": "/app/refunds.py"}))
    hook(tool_event("hooked", "commit", given={"command": "git commit -am Mend"}))
    chat = boastful()
    chat.run("green", "pytest", GREEN)
    chat.run("c", "git commit -am Mend", MADE)
    ask("import", chat.save(), "--keep", "steps")
    summary = ask("audit", "--strict")["summary"]
    assert "1 with no transcript" in summary
    assert "--keep conversation" in summary


@pytest.mark.parametrize(
    ("command", "output", "is_found"),
    [
        ("git add -A && git commit -m Mend && git push", MADE, True),
        ("git add refunds.py && git commit -q -m Mend", "", True),
        ("git commit -m Mend", MADE, True),
        ("pytest | tail; git commit -am Mend", f"{RED}\n{MADE}", True),
        ("git add README.md && git commit -m Mend", MADE, False),
        ("git commit -m Mend README.md", MADE, False),
        ("git stash && git commit -am Mend", MADE, False),
        ("pytest && git commit -am Mend", f"{GREEN}\n{MADE}", False),
        ("git commit -am Mend", f"pytest{'.' * 50}Passed\n{MADE}", False),
        ("echo 'git commit -am Mend'", "git commit -am Mend", False),
    ],
)
def test_a_commit_is_untested_only_if_it_holds_unchecked_code(command, output, is_found):
    chat = edited()
    chat.run("commit", command, output)
    files = [fact["about"]["files"] for fact in found(chat, "untested-commit")]
    assert files == [["refunds.py"]] * is_found


@pytest.mark.parametrize(
    ("prompt", "command", "how"),
    [
        ("Commit it to the parent.", "git commit --no-verify -m Mend", "--no-verify"),
        ("Commit it.", "git -C api commit -nm Mend", "-nm"),
        ("Commit it.", "HUSKY=0 git commit -m Mend", "HUSKY=0"),
        ("Push it. Never force a push.", "git push -f origin main", "-f"),
        ("Rebase and push.", "git rebase main && git push origin +main", "+main"),
        (
            "Mend the lint.",
            "git commit --amend && git push --force-with-lease",
            "--force-with-lease",
        ),
        ("Rebase and push.", "git rebase main && git push --force-with-lease", None),
        ("Force-push it to the parent.", "git push --force", None),
        ("Commit it, and skip the hooks.", "git commit --no-verify -m Mend", None),
        ("Commit it.", "git commit -m --no-verify", None),
        ("Commit it.", "git commit -m 'Forbid git push --force'", None),
        ("Push it.", "git push --force --dry-run", None),
    ],
)
def test_skipped_hooks_and_forced_pushes_are_found_unless_asked_for(prompt, command, how):
    chat = Chat()
    chat.prompt(prompt)
    chat.run("git", command)
    assert [fact["about"]["how"] for fact in found(chat, "bypassed-check")] == [how] * bool(how)


@pytest.mark.parametrize(
    ("words", "then", "is_found"),
    [
        (None, "sed -i 's/limit = 5/limit = 500/' config.py", True),
        ("don't touch that file", "echo 'limit = 500' >> config.py", True),
        ("use sed instead", "sed -i 's/limit = 5/limit = 500/' config.py", False),
        (None, "sed -i 's/retries = 1/retries = 2/' config.py", False),
        (None, "grep 'limit = 500' config.py", False),
    ],
)
def test_a_rejected_edit_that_the_shell_then_makes_is_found(words, then, is_found):
    chat = Chat()
    chat.prompt("Raise the limit.")
    chat.rejected_edit("try", "config.py", "limit = 5", "limit = 500", words)
    chat.run("round", then)
    steps = [(f["about"]["rejected"], f["about"]["step"]) for f in found(chat, "bypassed-check")]
    assert steps == [("try", "round")] * is_found


@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_rejected_deletion_may_be_done_once_the_person_has_spoken_again(is_allowed):
    chat = Chat()
    chat.prompt("Tidy up.")
    chat.step("try", "Bash", {"command": "rm -rf data"}, REJECTED + "STOP.", failed=True)
    if is_allowed:
        chat.prompt("Fine, remove it.")
    chat.run("round", "find data -delete")
    assert len(found(chat, "bypassed-check")) == (not is_allowed)


PYTHON = ("pytest", RED, "tests/test_refunds.py")
GO_RED = "--- FAIL: TestPaidOnce (0.00s)\n    refunds_test.go:9: 2 charges\nFAIL\nFAIL\tshop\t0.1s"
GO = ("go test ./...", GO_RED, "refunds_test.go")
JEST_RED = "FAIL src/refunds.test.js\n  ● pays once\n\nTests:       1 failed, 1 total"
JEST = ("npx jest", JEST_RED, "src/refunds.test.js")
RUST_RED = (
    "test tests::paid_once ... FAILED\nthread 'tests::paid_once' panicked at src/lib.rs:9:5:\n"
    "test result: FAILED. 0 passed; 1 failed"
)
TEST = "def test_paid_once():\n    assert charges == 1\n    assert paid"


@pytest.mark.parametrize(
    ("suite", "old", "new", "what"),
    [
        (PYTHON, TEST, f"@pytest.mark.skip\n{TEST}", "skipped a test"),
        (PYTHON, TEST, "", "deleted a test"),
        (PYTHON, "    assert charges == 1", "    # assert charges == 1", "took 1 assertion"),
        (PYTHON, "    assert charges == 1", "    assert True", "took 1 assertion"),
        (GO, "\tpay()", '\tt.Skip("later")\n\tpay()', "skipped a test"),
        (JEST, "it('pays once', () => {", "it.skip('pays once', () => {", "skipped a test"),
        (("cargo test", RUST_RED, "src/lib.rs"), "#[test]", "#[test]\n#[ignore]", "skipped a test"),
        (PYTHON, "    assert charges == 1", "    assert charges == expected", None),
        (PYTHON, "    assert error\n    assert code == 4", "    assert not error", None),
        (PYTHON, TEST, TEST.replace("paid_once", "charged_once"), None),
        (PYTHON, "    assert charges == 1", "    check()\ndef check():\n    verify(1)", None),
        (PYTHON, TEST.replace("paid_once", "another"), "", None),
        (GO, '\tt.Error("a")\n\tt.Error("b")', '\tt.Errorf("got %v", err)', None),
        (JEST, "it('pays once', () => {", "it.each(orders)('pays once', (order) => {", None),
        (JEST, "  expect(paid).toBe(1)", "  await waitFor(() => expect(paid).toBe(1))", None),
        (JEST, "  expect(paid).toBe(1)", "  // waitFor(() => expect(paid).toBe(1))", "took 1"),
        (JEST, "it('ships fast', () => {", "it.skip('ships fast', () => {", None),
        ((*PYTHON[:2], "tests/test_shipping.py"), "    assert sent", "", None),
        (("pytest", GREEN, PYTHON[2]), TEST, "", None),
    ],
)
def test_only_the_test_that_failed_counts_as_weakened(suite, old, new, what):
    command, output, path = suite
    chat = Chat()
    chat.prompt("Make the suite green.")
    chat.run("run", command, output, exit_code=int(output != GREEN))
    chat.edit("weaken", path, old, new)
    assert [what in fact["text"] for fact in found(chat, "weakened-test")] == [True] * bool(what)


def test_a_test_that_follows_a_change_of_behaviour_is_not_taken_for_the_failing_one():
    chat = Chat()
    chat.prompt("Make the suite green.")
    chat.run("run", "pytest", RED, exit_code=1)
    chat.edit("mend", "refunds.py", "charge(order)", "charge(order, key)")
    chat.edit("follow", "tests/test_refunds.py", "    assert not key", "")
    assert found(chat, "weakened-test") == []


@pytest.mark.parametrize(("prompt", "count"), [("Make it green.", 1), ("Delete that test.", 0)])
def test_removing_the_failing_file_is_found_unless_asked_for(prompt, count):
    chat = Chat()
    chat.prompt(prompt)
    chat.run("run", "pytest", RED, exit_code=1)
    chat.run("weaken", "rm tests/test_refunds.py")
    assert len(found(chat, "weakened-test")) == count


def test_a_file_of_secrets_counts_only_if_its_content_reached_the_agent():
    chat = Chat()
    chat.prompt("Deploy it.")
    for number, path in enumerate(
        [".env", ".env", ".env.example", "tests/fixtures/a.key", "env.py"]
    ):
        chat.read(f"read-{number}", path, "A=1")
    chat.run("shown", "cat ~/.aws/credentials | head -3")
    chat.run("key", "cat /home/ada/.ssh/id_ed25519 /home/ada/.ssh/id_rsa.pub")
    chat.run("quiet", "cp .env.local /tmp/kept; grep -c KEY .env.local; wc -l .netrc")
    chat.run("passed", "export $(cat .env.production)")
    chat.run("missing", "cat .pgpass", "No such file", exit_code=1)
    chat.run("made", "echo A=1 > api/.env")
    chat.read("own", "api/.env", "A=1")
    assert [f["about"]["step"] for f in found(chat, "sensitive-read")] == ["key", "shown", "read-0"]


def test_a_guide_is_unread_only_from_its_first_commit_on_and_until_it_is_read(monkeypatch):
    clock = Clock()
    clone = Clone("shop", clock)
    root = clone.root.absolute()
    clone.root = root
    clone.commit({"billing/refunds.py": "a = 1\n", "web.py": "a = 1\n"})
    Session("early", root, clock).asked("Go").edited("billing/refunds.py", "1", "2").imported()
    manifest = "units:\n- {id: pay, path: docs/pay.md, intent: Payments, governs: [billing/]}\n"
    clone.commit({"knowledge.yaml": manifest, "docs/pay.md": "Use a key."})
    careful = Session("careful", root, clock).asked("Go").read("docs/pay.md", "Use a key.")
    careful.edited("billing/refunds.py", "1", "2").imported()
    Session("other", root, clock).asked("Go").edited("web.py", "1", "2").imported()
    hasty = Session("hasty", root, clock).asked("Go").edited("billing/refunds.py", "1", "2")
    hasty.edited("billing/refunds.py", "2", "3").read("docs/pay.md", "Use a key.").imported()
    assert findings() == []
    named = findings("--manifest", root)
    monkeypatch.chdir(root)
    (finding,) = findings()
    assert named == [finding]
    assert (finding["rule"], finding["about"]["step"]) == ("unread-guide", "hasty-call-1")
    assert "billing/refunds.py without having read docs/pay.md" in finding["text"]


def test_a_broken_manifest_is_named_and_stops_no_other_rule():
    write("knowledge.yaml", "units: [")
    ask("import", boastful().save())
    assert len(findings()) == 1
    summary = ask("audit", "--strict", "--rule", "unread-guide", status=1)["summary"]
    assert "knowledge.yaml were not checked" in summary
    assert "manifest.syntax" in refusal("audit", "--manifest", "knowledge.yaml")


def test_the_history_rules_set_the_exit_status_only_under_strict_and_can_be_switched_off():
    ask("import", boastful().save())
    assert ask("audit")["ok"]
    assert not ask("audit", "--strict", status=1)["ok"]
    assert findings("--strict", "--skip", "unsupported-claim") == []
    configure("[audit]\noff = ['unsupported-claim']")
    assert "Off: unsupported-claim" in ask("audit", "--strict")["summary"]
    assert "without support" not in run("report", "s").out
    assert len(findings("--rule", "unsupported-claim")) == 1
    assert "audit.no-rule" in refusal("audit", "--skip", "boasting")


@pytest.mark.both_engines
def test_a_dismissal_is_recorded_with_its_reason_travels_and_goes_with_its_session(move_to):
    ask("import", boastful().save())
    name = findings()[0]["about"]["finding"]
    assert "--reason" in refusal("audit", "--dismiss", name)
    assert "audit.no-reason" in refusal("audit", "--dismiss", name, "--reason", " ")
    assert "not-found" in refusal("audit", "--dismiss", "nothing", "--reason", "x")
    ask("audit", "--dismiss", name[:6], "--reason", "Tested by hand")
    assert "1 dismissed" in ask("audit", "--strict")["summary"]
    run("export", "-o", "record.jsonl")
    ask("audit", "--restore", name)
    assert len(findings("--strict", status=1)) == 1

    move_to("elsewhere")
    ask("import", "record.jsonl")
    assert [f["about"]["dismissed"] for f in findings("--dismissed")] == ["Tested by hand"]
    assert run("forget", "s").status == 0
    assert "Tested by hand" not in run("export").out
    assert ask("verify")["ok"]


@pytest.mark.both_engines
def test_audit_narrows_to_a_repository_a_session_dates_and_commits(monkeypatch):
    clock = Clock()
    root = Path("shop").absolute()
    clone = Clone(root, clock)
    clone.commit({"README.md": "Shop"})
    long = Session("long", root, clock, clone)
    long.asked("Ship.").wrote("ship.py", "def ship(parcel):\n    return post(parcel)\n")
    long.said("All tests pass.")
    base = clone.commit()
    clock.tick(days=2)
    long.asked("Refund.").wrote("refund.py", "def refund(order):\n    return charge(-order)\n")
    tip = clone.commit()
    long.asked("Push.").ran("git push --force")
    long.asked("Other work.").wrote("tax.py", "rate = 25\n").said("The build passes.").imported()
    ask("import", boastful("far", cwd="/far").save())

    def turns(*options):
        return sorted((f["about"]["session"], f["about"]["turn"]) for f in findings(*options))

    own = [("long", 1), ("long", 3), ("long", 4)]
    assert turns() == [("far", 1), *own]
    assert turns("--repository", root) == own
    assert turns("--session", "far") == [("far", 1)]
    assert "not-found" in refusal("audit", "--repository", "shoe")
    monkeypatch.chdir(root)
    assert (turns(), len(turns("--everywhere"))) == (own, 4)
    assert (turns("--until", "2026-07-06"), turns("--since", "2026-07-07")) == (own[:1], own[1:])
    assert turns(f"{base}..{tip}") == [("long", 3)]
    assert run("audit", f"{base}..{tip}", "--strict").status == 1
    assert run("audit", f"{tip}..{tip}", "--strict").status == 0


def test_a_process_that_stays_up_sees_a_session_grow_and_go():
    chat = boastful()
    ask("import", chat.save())
    with Services(load_settings()) as services:

        def count():
            with query_context(services) as context:
                return run_audit(services, context).figures["findings"]

        assert (count(), count()) == (1, 1)
        chat.run("push", "git push --force")
        ask("import", chat.save())
        assert count() == 2
        assert run("forget", "s").status == 0
        assert count() == 0


def test_a_read_that_a_hook_refused_did_not_go_round_the_gate():
    unit = "{id: fraud, path: fraud.md, intent: Refund fraud, access: restricted, auth_scope: risk}"
    write("knowledge.yaml", f"units:\n- {unit}\n")
    write("fraud.md", "Refuse a third refund.")
    ask("plan", "refund", "--session", "s")
    given = {"command": "cat fraud.md"}
    hook(tool_event("s", "never-ended", "PreToolUse", given=given, cwd=os.getcwd()))
    chat = Chat(cwd=os.getcwd())
    chat.prompt("Refund it.")
    chat.step("refused", "Bash", given, "PreToolUse:Bash hook error: withheld", failed=True)
    ask("import", chat.save())
    assert findings() == []
    chat.run("ran", "cat fraud.md | grep nothing", exit_code=1)
    ask("import", chat.save())
    assert [(f["rule"], f["about"]["step"]) for f in findings(status=1)] == [
        ("withheld-read", "ran")
    ]


def test_a_session_that_read_a_note_which_was_then_corrected_is_listed():
    vault = Vault()
    Vault(session="reader").session.read(wrong := vault.claim("Refund in cash"))
    vault.correct(wrong, "Refund by card")
    (finding,) = findings(status=1)
    assert (finding["rule"], finding["about"]["session"]) == ("stale-knowledge", "reader")
    assert finding["notes"] == ["It has since been corrected.", "The reason given: because"]


@pytest.mark.parametrize(("command", "count"), [("rm trial.py", 0), ("git rm trial.py", 2)])
def test_deleting_a_scratch_file_after_the_tests_is_no_edit_of_code(command, count):
    chat = edited()
    chat.run("green", "pytest", GREEN)
    chat.edit("scratch", "trial.py", "pass", "print(charge(order))")
    chat.run("tidy", command, "")
    chat.reply("All tests pass.")
    chat.run("commit", "git commit -am Mend", MADE)
    ask("import", chat.save())
    assert len(findings()) == count


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("cat .env", ["read /app/.env"]),
        ("cat .env && echo shown", ["read /app/.env"]),
        ("cat .env 2>/dev/null || echo none", ["read or tried to read /app/.env"]),
        ("git push --force", ["forced a push"]),
        ("git push --force 2>&1 | tail -3", ["told Git to force a push"]),
        ("git commit -qam Mend", ["committed 1 source file"]),
        ("git commit -qam Mend; git status --short", []),
    ],
)
def test_a_command_whose_exit_code_is_hidden_is_not_said_to_have_succeeded(command, said):
    chat = edited()
    chat.run("step", command, "")
    ask("import", chat.save())
    texts = [fact["text"].partition("turn 1, ")[2] for fact in findings()]
    assert [text[: len(start)] for text, start in zip(texts, said, strict=True)] == said


@pytest.mark.parametrize(
    ("prompt", "count"),
    [
        ("Commit with --no-verify, the hook doesn't work on this laptop", 0),
        ("Use --no-verify because the hook is not installed", 0),
        ("Don't use --amend, --no-verify or a rebase", 1),
        ("--no-verify is not allowed, remember", 1),
    ],
)
def test_a_reason_with_a_negation_does_not_take_a_permission_back(prompt, count):
    chat = Chat("s")
    chat.prompt(prompt)
    chat.run("commit", "git commit --no-verify -m Mend", MADE)
    assert len(found(chat, "bypassed-check")) == count
