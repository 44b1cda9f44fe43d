"""Loads from a manifest whose documents are searched section by section."""

import json
from pathlib import Path

import pytest

from tests.context.test_context_hook import context_hook
from tests.support.agents import over_stdio
from tests.support.product import ask, files_holding, hook, outcomes, run, tool_event, write
from thoughtgraph.client import Session

FILLER = "Our warehouse staff pack parcels and label pallets. " * 20
PAYMENTS = f"""\
---
title: Payments
---
# Payments

{FILLER}

## Refunds

A refund goes back to the card within thirty days, says marmalade.

## Gateway errors

```sh
# not a heading
```

`ERR_GATEWAY_TIMEOUT` means that the charge may have gone through. Reuse the idempotency key.

## Packing

{FILLER}
"""
TASK = "the charge failed with ERR_GATEWAY_TIMEOUT"


@pytest.fixture(autouse=True)
def docs(home):
    write("docs/payments.md", PAYMENTS)
    write("docs/holidays.md", "# Holidays\n\nThere is no charge for a day off. Commit to a date.")
    write("docs/secret.md", "# Vendors\n\nThe discount is called zebracorn.")
    ask("init", "docs")


def rule(name, text):
    manifest, line = Path("docs/knowledge.yaml"), f"    path: {name}.md\n"
    write(manifest, manifest.read_text().replace(line, f"{line}    {text}\n"))


def load(task, **more):
    with Session("bot", "s") as session:
        return session.load(task, **more)


def given(task, **more):
    return [document.id for document in load(task, **more).documents]


def prompt(text, session="s", **more):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}
    reply = context_hook(event | more, "--manifest", "docs/knowledge.yaml")
    return reply and reply["additionalContext"]


def test_only_the_section_that_answers_is_given_and_the_trace_says_which(home):
    (document,) = load(TASK).documents
    (section,) = document.sections
    lines = PAYMENTS.splitlines()[section.first_line - 1 : section.last_line]
    assert (section.heading, lines[0]) == ("Payments > Gateway errors", "## Gateway errors")
    assert document.content.endswith("\n".join(lines))
    assert "warehouse" not in document.content
    (trace,) = ask("show", "s")["traces"]
    assert "gateway" in trace["units"][0]["sections"][0]["words"]
    assert outcomes(trace) == {"payments": None, "holidays": "relevance", "secret": "relevance"}
    assert files_holding(home, "idempotency") == files_holding(home, "marmalade") == []


def test_a_document_longer_than_a_reply_is_found_and_can_be_read_to_its_end():
    parts = [f"## Part {n}\n\n{FILLER}word{n}" for n in range(60)]
    write("docs/payments.md", "\n\n".join([*parts, "x" * 5000 + " finale"]))
    assert "word41" in load("word41").documents[0].content
    assert given("my laptop says word41 when I boot it on the train") == ["payments"]
    read, section = "", 1
    while section:
        (document,) = load("read on", unit="payments", section=section).documents
        read += document.content
        section = int(document.more.rpartition("=")[2].rstrip("."))
        section *= section > 1
    assert all(part in read for part in parts)
    assert "x" * 500 + " finale" in read
    (late,) = load("read on", unit="payments", section=999).withheld.units
    assert "last section" in late.reason


@pytest.mark.parametrize("text", ["go on", "commit this", "thanks, looks good!", "try option 2"])
def test_steering_gets_nothing(text):
    assert given(text) == []
    assert prompt(text) is None


def test_an_error_message_made_of_everyday_words_is_found():
    write("docs/secret.md", f"# Servers\n\n{FILLER}\n\n## Ports\n\nAddress already in use.")
    assert given("Address already in use") == ["secret"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("heading", ["## Cards", "Cards\n-----", "~~~~~\nCards\n~~~~~", "== Cards"])
def test_a_heading_is_known_in_each_markup_and_line_ending(heading, ending):
    text = f"{FILLER}\n\n{FILLER}\n\n{heading}\n\nA quokka.\n"
    write("docs/payments.md", text.replace("\n", ending))
    (section,) = load("quokka").documents[0].sections
    assert (section.heading, section.first_line) == ("Cards", 5)


def test_a_steering_word_counts_as_a_trigger_or_in_a_question_of_procedure():
    assert given("how do I commit?") == ["holidays"]
    units = "units: [{id: rules, path: holidays.md, triggers: [commit]}]"
    write("docs/knowledge.yaml", f"relevance: sections\n{units}")
    assert given("commit this") == ["rules"]


@pytest.mark.parametrize(
    "withholding",
    [
        "access: restricted",
        "deprecated: true",
        "not_for: [gateway]",
        "superseded_by: holidays",
        "payment: {methods: [x402]}",
    ],
)
def test_nothing_depends_on_the_text_of_a_withheld_unit(withholding):
    rule("secret", withholding)
    replies = []
    for text in ("Nothing to see.", f"# Gateway\n\nzebracorn {TASK} " * 50):
        write("docs/secret.md", text)
        for task in (TASK, "zebracorn gateway"):
            loaded, units = load(task), ask("plan", task)["units"]
            replies.append((loaded.documents, loaded.withheld, units))
        assert given("gateway", unit="secret") == []
    assert replies[:2] == replies[2:]


def test_a_withheld_unit_is_named_only_if_its_description_matches():
    rule("secret", "access: restricted")
    assert [(u.id, u.gate) for u in load("our vendors").withheld.units] == [("secret", "access")]
    assert load(TASK).withheld.units == []


def test_an_edit_is_seen_at_the_next_load_and_old_traces_still_replay():
    with over_stdio() as agent:
        assert agent.call("load_context", task=TASK)["documents"]
        before = ask("show")["traces"][0]["units"]
        for word in ("aardvark", "antelope"):
            write("docs/payments.md", f"# Payments\n\n{word}")
            assert word in agent.call("load_context", task=word)["documents"][0]["content"]
        assert agent.call("load_context", task="ERR_GATEWAY_TIMEOUT")["documents"] == []
    Path("docs/payments.md").unlink()
    assert ask("show")["traces"][0]["units"] == before
    assert ask("replay")["figures"] == {"identical": 4, "different": 0, "not_replayable": 0}


def test_a_damaged_cache_changes_nothing(home):
    before = ask("plan", TASK)
    (cache,) = (home / "cache/sections").iterdir()
    cache.write_bytes(cache.read_bytes()[:200])
    assert ask("plan", TASK) == before


def test_plan_ticks_only_what_a_load_would_hand_over():
    Path("docs/payments.md").unlink()
    assert outcomes(ask("plan", "payments"))["payments"] == "delivery"
    write("docs/knowledge.yaml", "units: [{id: payments, path: payments.md}]")
    assert "would not hand over payments" in run("plan", "payments").err


def test_plan_prints_the_answer_before_the_funnel():
    shown = run("plan", TASK).out
    assert shown.index("payments.md:12-18") < shown.index("audience")


def test_the_token_budget_counts_the_sections_and_not_the_document():
    assert given(TASK, context_budget=60) == ["payments"]
    assert load(TASK, context_budget=10).withheld.by_gate["context_budget"] == 1


def test_kcps_profile_reads_no_document():
    assert ask("plan", "idempotency")["selected"] == 1
    assert ask("plan", "idempotency", "--profile", "kcp")["selected"] == 0


def test_why_not_and_whatif_work_on_searched_documents(tmp_path):
    trial = write(tmp_path / "trial.yaml", Path("docs/knowledge.yaml").read_text())
    rule("secret", "access: restricted")
    load("zebracorn")
    for arguments in ([], ["--task", "zebracorn"]):
        figures = ask("why-not", "secret", *arguments)["figures"]
        assert (figures["gates"], figures["confirmed"]) == (["access"], True)
        figures = ask("why-not", "holidays", *arguments)["figures"]
        assert (figures["gates"], figures["confirmed"]) == (["relevance"], True)
    assert "supposes that it is relevant" in run("why-not", "secret").out
    write("docs/holidays.md", "zebracorn")
    assert ask("whatif", "docs/knowledge.yaml")["figures"]["changed"] == 0
    assert "Gains secret" in run("whatif", trial).out


def test_the_hook_gives_a_section_again_only_after_a_compaction_or_an_edit():
    assert "idempotency" in prompt(TASK)
    assert prompt(TASK) is None
    assert "Not sent again" in ask("show", "s")["traces"][1]["units"][0]["detail"]
    assert "thirty days" in prompt("when does a refund reach the card?")
    assert prompt(TASK, session="other")
    hook({"hook_event_name": "PreCompact", "session_id": "s", "trigger": "auto"})
    assert prompt(TASK)
    write("docs/payments.md", PAYMENTS.replace("Reuse", "Never reuse"))
    assert "Never reuse" in prompt(TASK)


def test_a_notice_from_the_host_is_no_prompt():
    assert prompt(f"<task-notification><result>{TASK}</result></task-notification>") is None
    assert ask("sessions") == []


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude-code", "Edit", {"file_path": "src/billing/pay.py"}),
        ("codex", "apply_patch", {"command": "*** Add File: a\n*** Add File: src/billing/pay.py"}),
    ],
)
def test_a_unit_is_given_before_a_change_to_a_file_that_it_governs(host, tool, arguments):
    Path(".git").mkdir()
    rule("payments", "governs: [src/billing]")
    rule("secret", "governs: ['*.py']\n    access: restricted")

    def edit(call_id, arguments, **more):
        event = tool_event("s", call_id, "PreToolUse", tool, arguments, cwd=str(Path.cwd()), **more)
        return context_hook(event, host, "--manifest", "docs/knowledge.yaml")

    assert edit("c0", json.loads(json.dumps(arguments).replace("billing/pay.py", "x"))) is None
    reply = edit("c1", arguments)
    assert set(reply) == {"hookEventName", "additionalContext"}
    assert "thirty days" in reply["additionalContext"]
    assert "zebracorn" not in reply["additionalContext"]
    assert edit("c2", arguments) is None
    assert edit("c3", arguments, agent_id="helper")
    assert "governs src/billing" in ask("show", "s")["traces"][0]["units"][0]["detail"]
    assert given("edit", changing="src/billing/pay.py") == ["payments"]
    assert given("edit", changing="/elsewhere/src/billing/pay.py") == []
    assert outcomes(ask("plan", "--changing", "src/billing/pay.py"))["payments"] is None


@pytest.mark.parametrize("others", [0, 210])
def test_a_record_is_found_by_its_whole_text_ranked_with_documents_and_named_by_title(others):
    write(
        "notes/Gateway outage.md",
        f"{FILLER}\n\n## Cause\n\nThe charge hit a gateway timeout: quokka.",
    )
    for number in range(others):
        write(f"notes/Note {number}.md", f"The charge for parcel {number}.")
    ask("vault", "import", "notes", "--agent", "bot")
    (record,) = load("what was the quokka?").documents
    assert (record.title, "quokka" in record.content) == ("Gateway outage", True)
    task = "quokka charge gateway timeout"
    assert [each.title for each in load(task).documents] == ["Gateway outage", None]
    assert [each.title for each in load(task, max_units=1).documents] == ["Gateway outage"]
    assert "Gateway outage" in run("plan", task, "--vault", "bot").out
    assert ask("replay")["figures"]["different"] == 0


@pytest.mark.parametrize(("agent", "whole"), [("claude-code", True), ("codex", False)])
def test_a_document_that_the_host_would_cut_is_not_recorded_as_given(agent, whole):
    write("docs/payments.md", "refund " * 3000)
    write("docs/knowledge.yaml", "units: [{id: refund, path: payments.md}]")
    with Session(agent, "s") as session:
        loaded = session.load("refund")
        assert bool(loaded.documents) is whole
        assert whole or "as unit" in loaded.notes[0]
        assert session.load("refund", unit="refund").documents[0].more
    assert ask("show", "s")["traces"][0]["selected"] == whole
