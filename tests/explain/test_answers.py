"""The answers are right, and not only there: no missed read, wrong thread or false finding."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.explain.test_questions import MANIFEST, about, facts
from tests.support import transcripts as t
from tests.support.agents import over_http
from tests.support.cstp import Cstp
from tests.support.product import ask, configure, refusal, run, token, write
from tests.support.vaults import Vault
from thoughtgraph.client import Session

pytestmark = pytest.mark.both_engines


@pytest.fixture(autouse=True)
def shop(home):
    write("knowledge.yaml", MANIFEST)
    write("refunds.md", "Refund within 30 days.")
    write("fraud.md", "Refuse a third refund.")


def step(session, call_id, tool="Bash", *, fails=False, **given):
    try:
        with session.call(tool, given, call_id=call_id):
            if fails:
                raise OSError
    except OSError:
        assert fails
    session.flush()


def plan(task="refund", *options):
    return ask("plan", task, "--session", "s", *options)["id"]


def test_an_agent_that_only_read_a_record_to_end_it_did_not_rely_on_it():
    vault = Vault()
    wrong, stale = vault.claim("Refund twice"), vault.claim("Refund in cash")
    vault.change("withdraw", wrong)
    vault.correct(stale, "Refund by card")
    after = vault.session.decide("Tidy the notes")["id"]
    assert ask("decisions", "show", after)["needs_review"] == []
    assert ask("audit")["ok"]

    used = vault.claim("Refund anything")
    vault.session.read(used)
    before = vault.session.decide("Refund it")["id"]
    vault.change("withdraw", used)
    answer = ask("audit", status=1)
    assert (about(answer, "record"), about(answer, "decision")) == ([used], [before])


def test_audit_goes_by_what_had_been_withheld_when_the_file_was_read():
    with Session("bot", "s") as session:
        step(session, "early", command="cat refunds.md")
        plan("refund fraud", "--credentials", "risk", "--context-budget", 1)
        assert ask("audit")["ok"]
        step(session, "piped", fails=True, command="cat fraud.md | grep nothing")
        step(session, "refused", "Read", fails=True, file_path="fraud.md")
        plan("refund fraud", "--credentials", "risk")
        step(session, "allowed", command="cat fraud.md")
    assert about(ask("audit", status=1), "step") == ["piped"]


def test_audit_finds_a_withheld_record_that_was_read_as_a_file():
    vault = Vault(session="author")
    names = [vault.claim(text) for text in ("Refund twice", "Refund by card", "Ship on Monday")]
    paths = [vault.root / vault.session.read(name)["path"] for name in names]
    vault.change("withdraw", names[0])
    plan("refund", "--vault", "bot")
    with Session("bot", "s") as session:
        for call_id, path in zip(("withheld", "given", "irrelevant"), paths, strict=True):
            step(session, call_id, "Read", file_path=str(path))
    (finding,) = facts(ask("audit", status=1))
    assert [finding["about"][key] for key in ("step", "unit", "gate")] == [
        "withheld",
        names[0],
        "deprecated",
    ]


def test_why_counts_all_that_was_withheld_and_not_what_was_given_after_all():
    units = [f"{{id: u{n}, path: u{n}.md, intent: refund, access: restricted}}" for n in range(12)]
    write("many/knowledge.yaml", f"units: [{', '.join(units)}]")
    plan()
    plan("refund", "--credentials", "risk")
    plan("refund", "--manifest", "many")
    with Session("bot", "s") as session:
        step(session, "edit", "Edit", file_path="a.py")
    assert "and 12 withheld" in ask("why", "edit")["summary"]
    withheld = about(ask("why", "edit", "--all"), "unit", "Withheld")
    assert withheld == [f"u{n}" for n in range(12)]


def test_why_does_not_take_what_one_sub_agent_read_or_decided_for_anothers(server):
    def call(name, second, agent, tool="Bash", given=None):
        return t.call("s", name, second, tool, given, isSidechain=True, agentId=agent)

    t.transcript(
        "h/s.jsonl",
        t.prompt("s", "Go"),
        call("think", 1, "one", "Read", {"file_path": "/app/a.md"}),
    )
    ask("import", "h")
    with over_http(server, token("--agent", "bot")) as agent:
        decision = agent.call("log_decision", "think", decision="Rewrite it")["id"]
    later = {"timestamp": "2099-01-01T00:00:00.000Z"}
    t.transcript("h/t.jsonl", call("own", 2, "one") | later, call("other", 3, "two") | later)
    ask("import", "h")
    own, other = ask("why", "own"), ask("why", "other")
    assert (about(own, "decision"), about(own, "file")) == ([decision], ["/app/a.md"])
    assert (about(other, "decision"), about(other, "file")) == ([], [])


def test_all_lists_every_earlier_change():
    with Session("bot", "s") as session:
        for number in range(8):
            step(session, f"edit{number}", "Edit", file_path="a.py")
    assert len(facts(ask("why", "a.py"), "Earlier")) == 5
    assert len(facts(ask("why", "a.py", "--all"), "Earlier")) == 7


def test_impact_finds_a_decision_after_a_long_run_of_edits():
    with Session("bot", "s") as session:
        step(session, "read", "Read", file_path="spec.md")
        for number in range(201):
            with session.call("Edit", {"file_path": f"{number}.py"}):
                pass
        decision = session.decide("Ship it")["id"]
    answer = ask("impact", "spec.md")
    assert (about(answer, "decision"), "--all" in answer["summary"]) == ([decision], True)


def test_impact_of_a_record_has_the_direct_reads_of_its_file_by_any_name():
    vault = Vault(session="tool")
    name = vault.claim("Refund twice")
    path = str(vault.root / vault.session.read(name)["path"])
    with Session("bot", "shell") as session:
        step(session, "cat", command=f"cat {path}")
    for thing in (name, f"{name}@1", path):
        assert sorted(about(ask("impact", thing), "session")) == ["shell", "tool"]


def test_impact_says_when_several_manifests_have_a_unit_of_that_id():
    write("other/knowledge.yaml", MANIFEST)
    plan()
    ask("plan", "refund", "--session", "elsewhere", "--manifest", "other")
    answer = ask("impact", "refund-policy")
    assert "2 manifests" in answer["summary"]
    assert str(Path("other/knowledge.yaml").absolute()) in facts(answer)[0]["notes"][0]
    assert about(ask("impact", "other/refunds.md"), "session") == ["elsewhere"]


def test_a_task_that_one_source_answered_did_not_find_nothing():
    vault = Vault()
    vault.claim("The kettle is broken")
    for task in ("refund", "kettle", "astronomy"):
        vault.session.load(task)
    assert [fact["text"] for fact in facts(ask("insights"), "nothing")] == ["astronomy"]


def test_an_export_answers_elsewhere_without_its_vault(move_to):
    vault = Vault()
    vault.claim("The kettle is broken")
    note = vault.claim("A refund needs no receipt")
    vault.session.load("refund")
    decision = vault.session.decide("Refund it")["id"]
    vault.session.close()
    counts = [(each["selected"], each["skipped"]) for each in ask("show", "s")["traces"]]
    run("export", "-o", "record.jsonl")
    move_to("elsewhere")
    ask("import", "record.jsonl")
    assert ask("replay")["figures"] == {"identical": 1, "different": 0, "not_replayable": 1}
    assert [(each["selected"], each["skipped"]) for each in ask("show", "s")["traces"]] == counts
    assert about(ask("why", decision), "record") == [note]
    assert about(ask("impact", note), "decision") == [decision]


def test_a_name_that_fits_two_records_or_cannot_be_stored_is_refused():
    vault = Vault()
    first, second = vault.page("Kettle"), vault.page("Teapot", aliases=["Kettle"])
    plan()
    assert all(name in refusal("why", "kettle") for name in (first, second))
    for question in ("why", "why-not", "impact"):
        assert "not-found" in refusal(question, "a\udcff\0")
    assert "only one of" in refusal("why-not", "fraud-rules", "--session", "s", "--task", "x")


def test_a_decision_still_says_what_it_was_given_once_its_trace_is_pruned():
    with Session("bot", "s") as session:
        session.load("refund")
        decision = session.decide("Refund it")["id"]
    assert about(ask("why", decision), "unit", "Given") == ["refund-policy"]
    assert ask("prune", "--before", datetime.now(UTC).isoformat())["kinds"]["trace"] == 1
    assert about(ask("why", decision), "unit", "Given") == ["refund-policy"]


def test_a_report_that_cannot_be_written_names_its_file():
    plan()
    assert "absent/report.html" in refusal("report", "s", "-o", "absent/report.html")


def test_diff_words_the_request_plainly():
    answer = ask("diff", plan(), plan("refund", "--credentials", "risk", "--strict"), status=1)
    assert {fact["text"] for fact in facts(answer, "request")} == {
        "credentials: none, then risk",
        "strict: off, then on",
    }


def test_an_agents_word_that_it_checked_satisfies_no_workflow(server):
    configure("[[decisions.workflow]]\nneeds = ['guardrail']")
    agent = Cstp(server, session="s")
    claimed = agent.decide(deliberation={"inputs": [{"id": "g-1", "text": "Checked: allowed"}]})
    agent.check()
    agent.decide("checked")
    (section,) = ask("audit", status=1)["sections"]
    assert [fact["about"]["decision"] for fact in section["facts"]] == [claimed["id"]]
