"""Which session each line goes to, through what happens to code after an agent wrote it."""

import json

import pytest

from tests.support.clones import Session
from tests.support.product import ask, write
from tests.support.transcripts import call, prompt, result, transcript

HUMAN = "def total(order):\n    return sum(item.price for item in order.items)\n"
REFUND = (
    "def refund(order, gateway):\n"
    "    key = idempotency_key(order.number)\n"
    "    return gateway.refund(order.charge, key=key)\n"
)


def writers(*arguments):
    """The first letter of each line's session, or a dash."""
    return "".join((line["session"] or "-")[0] for line in ask("blame", *arguments))


def test_each_line_names_its_commit_and_the_step_that_wrote_it(clone, session):
    first = clone.commit({"shop.py": HUMAN})
    session("a").edited("shop.py", HUMAN, HUMAN + "\n" + REFUND).imported()
    second = clone.commit()

    lines = ask("blame", "shop.py")

    fields = ("path", "line", "commit", "session", "call_id", "method")
    assert [tuple(line[name] for name in fields) for line in lines[1:4]] == [
        ("shop.py", 2, first, None, None, None),
        ("shop.py", 3, second, "a", "a-call-1", "neighbour"),
        ("shop.py", 4, second, "a", "a-call-1", "exact"),
    ]
    assert ask("blame", "--commit", "HEAD") == lines[2:]
    assert ask("blame", "shop.py:2-3") == lines[1:3]
    assert writers("shop.py", "--rev", first) == "--"


@pytest.mark.parametrize("later_commit", [False, True])
@pytest.mark.parametrize(
    ("path", "written", "formatted"),
    [
        (
            "shop.py",
            "rate = lookup( 'postage', region='north', fallback = 3 )\nlimit = (rate +\n    2)\n",
            'rate = lookup(\n    "postage",\n    region="north",\n    fallback=3,\n)\n'
            "limit = rate + 2\n",
        ),
        (
            "shop.js",
            "const prices = items.filter(item => item.inStock).map(item => item.price)\n"
            "export default {prices, currency: 'EUR'}\n",
            "const prices = items\n  .filter((item) => item.inStock)\n"
            '  .map((item) => item.price);\nexport default { prices, currency: "EUR" };\n',
        ),
        (
            "shop.rs",
            "fn rate(zone: Zone) -> u32 { match zone { Zone::Near => { 3 }, Zone::Far => 9 } }\n",
            "fn rate(zone: Zone) -> u32 {\n    match zone {\n        Zone::Near => 3,\n"
            "        Zone::Far => 9,\n    }\n}\n",
        ),
    ],
)
def test_lines_stay_with_their_session_through_a_formatter(
    clone, session, path, written, formatted, later_commit
):
    session("a").wrote(path, written).imported()
    if later_commit:
        clone.commit()
        clone.clock.tick(days=60)
    clone.commit({path: formatted})

    assert set(writers(path)) == {"a"}
    assert "reformatted" in {line["method"] for line in ask("blame", path)}


def test_a_person_who_changes_an_agents_line_owns_it(clone, session):
    session("a").wrote("shop.py", REFUND + "FEE = price + postage\nLIMIT = cap * 2\n").imported()
    clone.commit({"shop.py": REFUND + "FEE = price - postage\nLIMIT = cap\n"})

    assert writers("shop.py") == "aaa--"


def test_the_latest_edit_of_a_line_wins(clone, session):
    session("a").wrote("shop.py", REFUND).imported()
    session("b").edited("shop.py", "order.number", "order.reference").imported()
    clone.commit()

    assert writers("shop.py") == "aba"


def test_a_replacement_inside_lines_is_found_wherever_it_was_made(clone, session):
    clone.commit({"shop.py": "low = rate * 1\nsame = 5\nhigh = rate * 9\nother = tariff\n"})
    session("a").edited("shop.py", "rate", "tariff").imported()
    clone.commit({"shop.py": (clone.root / "shop.py").read_text() + "mine = tariff + 1\n"})

    assert writers("shop.py") == "a-a--"


def test_renames_and_moves_keep_the_writer_and_a_copy_does_not(clone, session):
    clone.commit({"shop.py": HUMAN, "other.py": "import os\n", "copy.py": "import re\n"})
    session("a").edited("shop.py", HUMAN, HUMAN + REFUND).imported()
    clone.commit()
    clone.clock.tick(days=60)
    clone.commit({"copy.py": "import re\n" + REFUND})
    clone.commit({"shop.py": HUMAN, "other.py": "import os\n" + REFUND})
    assert writers("copy.py") == "----"
    assert [line["method"] for line in ask("blame", "other.py")] == [None, *["moved"] * 3]

    clone.git("mv", "other.py", "refunds.py")
    clone.commit()
    assert writers("refunds.py") == "-aaa"


def test_a_file_that_was_renamed_before_its_first_commit_keeps_its_writer(clone, session):
    session("a").wrote("draft.py", REFUND).imported()
    (clone.root / "draft.py").rename(clone.root / "refunds.py")
    clone.commit()

    assert writers("refunds.py") == "aaa"


@pytest.mark.parametrize("how", ["rebase", "squash"])
def test_rewritten_history_keeps_the_writers(clone, session, how):
    clone.commit({"shop.py": HUMAN})
    clone.git("switch", "-c", "work")
    session("a").edited("shop.py", HUMAN, HUMAN + REFUND).imported()
    clone.commit()
    session("b").edited("shop.py", REFUND, REFUND + "TRIES = 3\n").imported()
    clone.commit()
    clone.clock.tick(days=20)
    clone.git("switch", "main")
    clone.commit({"shop.py": "import os\n" + HUMAN})
    if how == "rebase":
        clone.git("rebase", "main", "work")
    else:
        clone.git("merge", "--squash", "work")
        clone.commit()

    assert writers("shop.py") == "---aaab"


def test_uncommitted_lines_have_a_writer_and_no_commit(clone, session):
    commit = clone.commit({"shop.py": HUMAN})
    session("a").edited("shop.py", HUMAN, REFUND + HUMAN).wrote("new.py", "LIMIT = 3\n").imported()

    lines = ask("blame", "shop.py", "new.py")

    assert [(line["session"], line["commit"]) for line in lines] == [
        *[("a", None)] * 3,
        *[(None, commit)] * 2,
        ("a", None),
    ]


def test_line_ends_do_not_matter(clone, session):
    session("a").wrote("shop.py", REFUND).imported()
    commit = clone.commit()
    write("shop.py", REFUND.replace("\n", "\r\n"))

    assert {(each["session"], each["commit"]) for each in ask("blame", "shop.py")} == {
        ("a", commit)
    }


@pytest.mark.parametrize(
    "output",
    ["String to replace not found", "The user doesn't want to proceed with this tool use."],
)
def test_an_edit_that_failed_or_was_rejected_wrote_nothing(clone, session, output):
    session("a").wrote("shop.py", REFUND, output=output, failed=True).imported()
    clone.commit({"shop.py": REFUND})

    assert writers("shop.py") == "---"


def test_a_write_before_failing_tests_counts_where_no_other_edit_does(clone, session):
    session("a").wrote("shop.py", REFUND).imported()
    command = f"cat > shop.py <<'EOF'\n{REFUND}{HUMAN}EOF\npytest"
    session("b").ran(command, "Exit code 1\n=== 1 failed in 0.1s ===", failed=True).imported()
    clone.commit({"shop.py": REFUND + HUMAN})

    assert writers("shop.py") == "aaabb"
    assert ask("blame", "shop.py")[-1]["method"] == "unconfirmed"


def test_what_a_whole_file_write_repeats_is_not_the_agents(clone, session):
    clone.commit({"shop.py": HUMAN + "UNIT = 'kilogram'\n"})
    session("a").wrote("shop.py", HUMAN + REFUND + 'UNIT = "kilogram"\n').imported()
    clone.commit()
    clone.commit({"shop.py": HUMAN.replace("    ", "\t") + REFUND + "UNIT = 'kilogram'\n"})

    assert writers("shop.py") == "--aaa-"


def test_a_line_committed_before_an_edit_is_not_that_edits(clone, session):
    clone.commit({"shop.py": REFUND})
    Session("a", clone.root, clone.clock).edited("shop.py", "pass", REFUND).imported()

    assert writers("shop.py") == "---"


def test_a_persons_own_short_lines_are_not_taken_for_an_agents(clone, session):
    agents = "func load(name string) error {\n\tif missing(name) {\n\t\treturn nil\n\t}\n}\n"
    persons = "func save() error {\n\tflush()\n\t\treturn nil\n}\n"
    session("a").wrote("shop.go", agents).imported()
    clone.commit({"shop.go": agents + persons})

    assert writers("shop.go") == "aaaaa----"


def test_here_documents_and_patches_are_edits(clone, session):
    patch = "*** Begin Patch\n*** Add File: rates.py\n+POSTAGE_NORTH = 3\n*** End Patch"
    agent = session("a").ran(f"cat > shop.py <<'EOF'\n{REFUND}EOF")
    agent.ran(f"apply_patch <<'EOF'\n{patch}\nEOF").imported()
    clone.commit({"shop.py": REFUND, "rates.py": "POSTAGE_NORTH = 3\n"})

    calls = [line["call_id"] for line in ask("blame", "shop.py", "rates.py")]
    assert calls == [*["a-call-1"] * 3, "a-call-2"]


def test_a_line_whose_secret_was_redacted_still_has_its_writer(clone, session):
    session("a").wrote("keys.py", f'GITHUB = "ghp_{"a1B2" * 9}"\n').imported()
    clone.commit()

    assert writers("keys.py") == "a"


@pytest.mark.both_engines
def test_a_forgotten_session_wrote_nothing(clone, session):
    session("a").wrote("shop.py", REFUND).imported()
    session("b").edited("shop.py", REFUND, REFUND + HUMAN).imported()
    clone.commit()
    assert writers("shop.py") == "aaabb"

    ask("forget", "a")

    assert writers("shop.py") == "---bb"
    assert ask("verify")["ok"]


def test_a_sub_agents_edit_belongs_to_the_session_that_started_it(clone, tmp_path):
    clone.commit({"shop.py": HUMAN})
    given = {"file_path": f"{clone.root}/shop.py", "old_string": HUMAN}
    inside = {"isSidechain": True, "agentId": "a1"}
    records = [
        prompt("parent", "Add refunds"),
        call("parent", "task", 1, "Task", {"description": "Write refund", "prompt": "Write it"}),
        call("parent", "edit", 2, "Edit", given | {"new_string": HUMAN + REFUND}, **inside),
        result("parent", "edit", 3, **inside),
        result("parent", "task", 4, toolUseResult={"agentId": "a1"}),
    ]
    for each in records:
        each |= {"cwd": str(clone.root), "timestamp": clone.clock.tick()}
    transcript(tmp_path / "history/parent.jsonl", *records[:2], records[4])
    transcript(tmp_path / "history/parent/subagents/agent-a1.jsonl", *records[2:4])
    clone.commit({"shop.py": HUMAN + REFUND})
    ask("import", tmp_path / "history")

    found = [(line["session"], line["call_id"]) for line in ask("blame", "shop.py")]
    assert found == [(None, None)] * 2 + [("parent", "edit")] * 3
    assert [fact["text"] for fact in ask("why", "shop.py:4")["sections"][0]["facts"]] == [
        "The prompt was: Add refunds",
        "The agent handed the work to a sub-agent: Write refund",
    ]


ADDED = "".join(f"+{line}\n" for line in REFUND.splitlines())
PATCH = f"*** Begin Patch\n*** Update File: shop.py\n@@\n{ADDED}*** End Patch"
APPLIED = "Success. Updated the following files:\nM shop.py\n"


def codex_call(name, arguments, output):
    kind, field = ("function_call", "arguments")
    if isinstance(arguments, str):
        kind, field = ("custom_tool_call", "input")
    given = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return [
        ("response_item", {"type": kind, "call_id": "patch", "name": name, field: given}),
        ("response_item", {"type": f"{kind}_output", "call_id": "patch", "output": output}),
    ]


def codex_change(status):
    change = {"type": "update", "unified_diff": f"@@ -2,0 +3,3 @@\n{ADDED}"}
    item = {"type": "FileChange", "id": "patch", "changes": {"shop.py": change}, "status": status}
    return [("event_msg", {"type": "item_completed", "item": item})]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (codex_call("apply_patch", PATCH, APPLIED), "--ccc"),
        (codex_call("shell", {"command": ["apply_patch", PATCH]}, APPLIED), "--ccc"),
        (codex_call("exec_command", {"cmd": f"apply_patch <<'E'\n{PATCH}\nE"}, APPLIED), "--ccc"),
        (codex_change("completed"), "--ccc"),
        (
            codex_call("apply_patch", PATCH, "apply_patch verification failed: no line"),
            "-----",
        ),
        (codex_change("failed"), "-----"),
        (codex_change("declined"), "-----"),
    ],
)
def test_a_codex_patch_wrote_its_lines_only_if_it_was_applied(clone, tmp_path, records, expected):
    clone.commit({"shop.py": HUMAN})
    start = [
        ("session_meta", {"id": "codex", "cwd": str(clone.root)}),
        ("event_msg", {"type": "user_message", "message": "Add refunds"}),
    ]
    lines = [
        {"timestamp": clone.clock.tick(), "type": kind, "payload": payload}
        for kind, payload in start + records
    ]
    clone.commit({"shop.py": HUMAN + REFUND})
    ask("import", transcript(tmp_path / "rollout-1.jsonl", *lines))
    assert writers("shop.py") == expected


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(
    ("path", "saved"),
    [
        ("shop.py", REFUND.encode("utf-8-sig")),
        ("shop.py", REFUND.replace("\n", "\r\n").encode("utf-8-sig")),
        ("shop.py", REFUND.replace("    ", "\t").encode()),
        ("shop.py", REFUND.replace("\n", "  \n").encode()),
        ("shop.py", REFUND.rstrip().encode()),
        ("my shop/re funds.py", REFUND.encode()),
        ("bücher/返金.py", REFUND.encode()),
        ('[id]/it\'s "new".py', REFUND.encode()),
    ],
    ids=["bom", "bom-crlf", "tabs", "trailing", "no-newline", "spaces", "non-ascii", "marks"],
)
def test_how_a_file_is_saved_or_named_does_not_matter(clone, session, path, saved, committed):
    session("a").wrote(path, REFUND).imported()
    write(path, saved)
    if committed:
        clone.commit()
        assert writers("--commit", "HEAD") == "aaa"
    assert [(line["path"], line["session"]) for line in ask("blame", path)] == [(path, "a")] * 3
    assert "in session a" in ask("why", f"{path}:1")["summary"]


@pytest.mark.parametrize(
    ("written", "changed", "writer"),
    [
        ("due = (order.amount - discount) * rate", "due = order.amount - (discount * rate)", "-"),
        ('rows = reader(export, delimiter=",")', 'rows = reader(export, delimiter=";")', "-"),
        ("rows = reader(export,delimiter=',',)", 'rows = reader(export, delimiter=",")', "a"),
        ("due = order.amount - discount * rate", "due = order.amount - (discount * rate)", "a"),
        ("due = order.amount - discount * rate", "due = (order.amount - discount) * rate", "-"),
        ("ready = paid and (packed or digital)", "ready = paid and packed or digital", "-"),
        ("return (items.map(item => item.price));", "return items.map((item) => item.price);", "a"),
    ],
)
def test_punctuation_that_changes_the_meaning_is_no_reformatting(
    clone, session, written, changed, writer
):
    session("a").wrote("shop.py", f"{written}\n").imported()
    clone.commit()
    clone.commit({"shop.py": f"{changed}\n"})
    assert writers("shop.py") == writer


@pytest.mark.parametrize(
    ("command", "writer"),
    [
        ("git checkout -- shop.py", "a"),
        ("git restore .", "a"),
        ("git reset --hard", "a"),
        ("git restore --staged shop.py", "b"),
        ("git checkout other.py", "b"),
    ],
)
def test_an_edit_that_was_thrown_away_gives_way_to_one_that_was_kept(
    clone, session, command, writer
):
    session("a").wrote("shop.py", REFUND).imported()
    session("b").wrote("shop.py", REFUND).ran(command).imported()
    clone.commit()
    assert writers("shop.py") == writer * 3


@pytest.mark.parametrize(("days", "writer"), [(1, "a"), (90, "-")])
def test_lines_that_were_thrown_away_are_not_the_agents_months_later(clone, session, days, writer):
    clone.commit({"shop.py": HUMAN})
    session("a").edited("shop.py", HUMAN, REFUND).ran("git checkout shop.py").imported()
    clone.clock.tick(days=days)
    clone.commit({"shop.py": REFUND})
    assert writers("shop.py") == writer * 3
