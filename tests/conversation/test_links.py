"""Links between steps. A missing link is better than a wrong one."""

import pytest

from tests.support.conversations import Chat, refund_story


def links(chat, call_id, kind=None):
    (step,) = [each for each in chat.shown()["steps"] if each["call_id"] == call_id]
    return [(link["kind"], link["to"]) for link in step["links"] if kind in (None, link["kind"])]


@pytest.fixture
def chat():
    started = Chat()
    started.prompt("Go on")
    return started


def test_an_edit_has_each_kind_of_link_with_its_evidence():
    refund_story(chat := Chat())
    (mend,) = [step for step in chat.shown()["steps"] if step["call_id"] == "mend"]
    assert [(each["kind"], each["to"], each["evidence"]) for each in mend["links"]] == [
        ("drew_on", "guide", "Send the same idempotency_key on a retry."),
        ("after_failure", "red", "refunds.py:2: AssertionError: 2 charges"),
        ("retries", "try", "/app/refunds.py"),
        ("checked_by", "green", "test passed: pytest | tail"),
    ]
    assert {each["basis"] for each in mend["links"]} == {"inferred"}


@pytest.mark.parametrize(
    ("path", "source", "written", "linked"),
    [
        ("guide.md", "Call computeLedgerBalance first", "computeLedgerBalance()", True),
        ("guide.md", "The port is 47113.", "listen(47113)", True),
        ("guide.md", "Say 'Your parcel is on its way'", 'say("Your parcel is on its way")', True),
        ("lib.py", "def get_file_content(path):", "get_file_content(name)", True),
        ("lib.go", "type LedgerRow struct {", "rows []LedgerRow", True),
        ("lib.go", "tmpDir := os.MkdirAll(x)", "tmpDir := os.MkdirAll(y)", False),
        ("lib.py", "    invoice_id = row[0]", "invoice_id = next(ids)", False),
        ("guide.md", "The timeout is 1000 in 2026", "timeout = 1000  # 2026", False),
        ("guide.md", "Call computeLedgerBalances first", "computeLedgerBalance()", False),
    ],
)
def test_only_a_distinctive_name_or_value_makes_a_source(chat, path, source, written, linked):
    chat.read("r", path, source)
    chat.edit("e", "a.py", "pass", written)
    assert links(chat, "e") == ([("drew_on", "r")] if linked else [])


def test_the_source_is_where_a_name_first_entered_the_context(chat):
    chat.prompt("Use the LedgerBalance type")
    chat.reply("I will call it RefundWindow.")
    chat.read("r", "guide.md", "LedgerBalance, RefundWindow and PostageBand")
    chat.edit("e", "a.py", "PostageBand()", "PostageBand(LedgerBalance, RefundWindow)")
    assert links(chat, "e") == [("drew_on", "turn:2")]


def test_a_read_made_beside_an_edit_was_not_yet_in_the_context(chat):
    chat.read("r", "guide.md", "LedgerBalance")
    chat.edit("e", "a.py", "pass", "LedgerBalance")
    read, result, edit, done = chat.records[-4:]
    chat.records[-4:] = read, edit, result, done
    assert links(chat, "e") == []


def test_a_sub_agent_has_its_own_context_and_its_task_and_report_are_sources(chat):
    def inside(name):
        return {"isSidechain": True, "agentId": name}

    chat.prompt("Add the PostageBand", **inside("b"))
    chat.read("r", "guide.md", "LedgerBalance", **inside("a"))
    chat.edit("inner", "a.py", "pass", "LedgerBalance + PostageBand", **inside("b"))
    chat.step("task", "Task", {"description": "Add"}, "See RefundWindow", details={"agentId": "b"})
    chat.edit("outer", "b.py", "pass", "LedgerBalance + RefundWindow")
    assert links(chat, "inner") == links(chat, "outer") == [("drew_on", "task")]


def test_a_failure_is_addressed_only_by_an_edit_that_it_names_before_a_pass(chat):
    chat.run("red", "pytest", "tax.py:3: NameError: vat_band_for\n1 failed in 1s", exit_code=1)
    chat.edit("unrelated", "syntax.py", "a", "b")
    chat.edit("symbol", "bands.py", "a", "def vat_band_for(): ...")
    chat.run("green", "pytest", "1 passed in 1s")
    chat.edit("later", "tax.py", "a", "b")
    found = [links(chat, name, "after_failure") for name in ("unrelated", "symbol", "later")]
    assert found == [[], [("after_failure", "red")], []]
    assert links(chat, "green") == [("retries", "red")]


def test_prose_and_edits_that_did_not_happen_are_checked_by_nothing(chat):
    chat.edit("prose", "README.md", "a", "b")
    chat.rejected_edit("refused", "a.py", "a", "b")
    chat.run("test", "pytest", "1 passed in 1s")
    assert links(chat, "prose") == links(chat, "refused") == []


@pytest.mark.parametrize(
    ("named", "linked"),
    [
        ("api/index.ts", False),
        ("web/index.ts", True),
        ("../index.ts", True),
        ("index.ts", True),
        (r"web\index.ts", True),
        ("/container/web/index.ts", True),
    ],
)
def test_a_failure_in_another_file_of_the_same_name_is_not_the_cause(chat, named, linked):
    chat.run("red", "npx tsc | tail", f"{named}(1,5): error TS2322: Type is wrong.")
    chat.edit("e", "web/index.ts", "a", "b")
    assert links(chat, "e", "after_failure") == ([("after_failure", "red")] if linked else [])
