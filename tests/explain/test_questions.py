import json
import re
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gates.test_gates import OPTIONS, RULES
from tests.support import transcripts as t
from tests.support.agents import over_http
from tests.support.cstp import Cstp
from tests.support.product import ask, configure, hook, refusal, run, sql, token, tool_event, write
from tests.support.terminal import Terminal
from tests.support.vaults import Vault
from thoughtgraph.gates import ENFORCE, Ask, scan
from thoughtgraph.gates.remedy import remedy
from thoughtgraph.kcp import KCP
from thoughtgraph.manifest import parse_manifest

MANIFEST = """\
project: shop
units:
  - {id: refund-policy, path: refunds.md, intent: How to refund an order, size_tokens: 300}
  - id: fraud-rules
    path: fraud.md
    intent: When a refund is fraud
    access: restricted
    auth_scope: risk
    size_tokens: 600
"""


def facts(answer, title=""):
    return [
        fact
        for section in answer["sections"]
        if title in section["title"]
        for fact in section["facts"]
    ]


def about(answer, key, title=""):
    return [fact["about"][key] for fact in facts(answer, title) if key in fact.get("about", {})]


def the_story(mcp_server, cstp_server):
    """An agent is handed a wrong note, reads what was withheld, decides, and edits a file."""
    vault = Vault("claude-code", "notes")
    note = vault.claim("A refund needs no receipt")
    secret, here = token("--agent", "claude-code"), {"cwd": str(Path.cwd())}
    for session in ("monday", "elsewhere"):
        hook(
            {
                "hook_event_name": "UserPromptSubmit",
                "session_id": session,
                "prompt": "Refund order 17",
                **here,
            }
        )
    hook(tool_event("monday", "load", "PreToolUse", "mcp__thoughtgraph__load_context", **here))
    with over_http(mcp_server, secret) as agent:
        assert {
            each["id"] for each in agent.call("load_context", "load", task="refund")["documents"]
        } == {"refund-policy", note}
    hook(tool_event("monday", "peek", given={"command": "cat fraud.md"}, **here))
    ours, theirs = (
        Cstp(cstp_server, session=name, secret=secret) for name in ("monday", "elsewhere")
    )
    ours.check("Refund without a receipt")
    ours.think("The note says that none is needed")
    unrelated = theirs("recordDecision", decision="Buy more tea")["id"]
    decision = ours("recordDecision", decision="Refund without a receipt")["id"]
    hook(
        tool_event(
            "monday",
            "edit",
            tool="Edit",
            given={"file_path": str(Path("orders/17.json").absolute())},
            **here,
        )
    )

    answer = ask("why", "orders/17.json")
    assert (about(answer, "record", "Given"), about(answer, "revision", "Given")) == ([note], [1])
    assert (about(answer, "gate", "Withheld"), about(answer, "step", "Given")) == (
        ["access"],
        ["peek"],
    )
    assert "Refund order 17" in facts(answer)[1]["text"]
    assert {fact["basis"] for fact in facts(answer, "reported")} == {"reported"}
    assert "caused by" not in json.dumps(answer)

    vault.correct(note, "A refund needs a receipt")
    answer = ask("impact", f"{note[:8]}@1")
    assert (about(answer, "decision"), unrelated in json.dumps(answer)) == ([decision], False)
    assert about(answer, "file", "Written") == [str(Path("orders/17.json").absolute())]
    assert "corrected" in ask("decisions", "show", decision)["needs_review"][0]
    assert about(ask("impact", f"{note}@7"), "decision") == []

    (finding,) = facts(ask("audit", status=1), "gate")
    assert [finding["about"][key] for key in ("unit", "step", "session")] == [
        "fraud-rules",
        "peek",
        "monday",
    ]

    assert ask("replay")["figures"] == {"identical": 2, "different": 0, "not_replayable": 0}
    assert ask("whatif", "knowledge.yaml")["ok"]
    write("repaired.yaml", MANIFEST.replace("    access: restricted\n    auth_scope: risk\n", ""))
    printed = run("whatif", "repaired.yaml", "--markdown")
    assert (printed.status, "- Gains fraud-rules, which was skipped at access" in printed.out) == (
        1,
        True,
    )
    return note, decision


@pytest.fixture(autouse=True)
def shop(home):
    write("knowledge.yaml", MANIFEST)
    write("refunds.md", "Refund within 30 days.")
    write("fraud.md", "Refuse a third refund.")


def test_the_story_through_the_hook_mcp_and_cstp(server):
    note, decision = the_story(server, server)
    with over_http(server, token("--agent", "claude-code")) as agent:
        assert about(agent.call("why", thing=decision[:5]), "record") == [note]
        assert agent.call("why_not", unit="fraud")["figures"]["gates"] == ["access"]
    with over_http(server, token("--agent", "stranger")) as agent:
        for tool, arguments in (
            ("why", {"thing": decision}),
            ("why", {"thing": "17.json"}),
            ("impact", {"thing": note}),
            ("why_not", {"unit": "fraud-rules"}),
        ):
            assert re.search(
                "not-found(?!.*Did you mean)", agent.refusal(tool, **arguments), re.DOTALL
            )

    hook(tool_event("monday", "x", given={"command": "<script>alert(1)</script> [a](http://b)"}))
    for name in ("r.html", "r.md"):
        run("report", "monday", "-o", name)
        text = Path(name).read_text()
        assert ask("verify", "--head", re.search("Ledger head: ([0-9a-f]{64})", text)[1])["ok"]
        assert ("<script>" in text, "fraud-rules" in text, decision in text) == (False, True, True)


def test_the_story_across_two_servers_on_postgresql(postgres, serve, monkeypatch, tmp_path):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("THOUGHTGRAPH_HOME", str(tmp_path / "second"))
        without_the_vault = serve()
    the_story(serve(), without_the_vault)
    assert ask("verify")["ok"]


def test_why_not_names_every_gate_and_the_change_that_works():
    ask("plan", "refund order", "--session", "s", "--max-units", 1, "--context-budget", 500)
    answer = ask("why-not", "fraud-rules")
    assert answer["figures"]["gates"] == ["access", "max_units", "context_budget"]
    assert [fact["text"] for fact in facts(answer, "change")][:3] == [
        "Grant the credential risk", "Raise the cap from 1 to 2",
        "Allow 400 more tokens, a budget of 900",
    ]  # fmt: skip
    assert (
        "selected"
        in ask("why-not", "fraud-rules", "--task", "fraud", "--credentials", "risk")["summary"]
    )
    assert "Did you mean fraud-rules" in refusal("why-not", "fruad-rules")


@settings(max_examples=300)
@given(
    st.lists(RULES, min_size=1, max_size=7), OPTIONS, st.sampled_from([ENFORCE, KCP]), st.booleans()
)
def test_the_remedy_always_works(rules, options, profile, attested):
    units = [{"id": f"u{number}", **each} for number, each in enumerate(rules)]
    manifest = parse_manifest(
        json.dumps(
            {"units": units, "trust": {"agent_requirements": {"require_attestation": attested}}}
        )
    )
    request = Ask(as_of=date(2026, 7, 6), **options)
    before = scan(manifest, request, profile)
    for name, skip in before.skipped.items():
        found = remedy(manifest, request, name, profile)
        assert skip.gate in [each.gate for each in found.obstacles]
        assert name in scan(found.manifest, found.ask, profile).selected


def test_why_and_impact_work_on_imported_history_alone():
    def touching(session, number, tool, path):
        return t.call(session, f"{session}{number}", number, tool, {"file_path": path})

    t.transcript(
        "h/a.jsonl",
        touching("a", 1, "Edit", "/app/early.py"),
        touching("a", 2, "Read", "/app/spec.md"),
        touching("a", 3, "Edit", "/app/x/main.py"),
    )
    t.transcript("h/b.jsonl", touching("b", 2, "Edit", "/app/y/main.py"))
    ask("import", "h")
    assert about(ask("impact", "spec.md"), "file", "Written") == ["/app/x/main.py"]
    assert (
        about(ask("why", "x/main.py"), "file")
        == about(ask("why", "a3"), "file")
        == ["/app/spec.md"]
    )
    assert "/app/x/main.py, /app/y/main.py" in refusal("why", "main.py")
    assert "Did you mean spec.md" in refusal("impact", "spek.md")


@pytest.mark.both_engines
def test_replay_and_diff_report_what_differs(server):
    first, second = (
        ask("plan", "refund", "--session", "s", *more)["id"]
        for more in ([], ["--credentials", "risk"])
    )
    assert about(ask("diff", first[:6], second[:6], status=1), "unit") == ["fraud-rules"]
    server.post(
        "/trace", json={"session_id": "h", "ts": "2026-07-06T09:15:02Z", "task": "t", "units": []}
    )
    sql("""UPDATE events SET body = replace(body, '["risk"]', '[]')""")
    assert ask("replay", status=1)["figures"] == {
        "identical": 1,
        "different": 1,
        "not_replayable": 1,
    }


def test_audit_finds_each_kind_and_passes_over_an_innocent_read(server, home):
    ask("plan", "shipping", "--session", "s")
    hook(tool_event("s", "fine", given={"command": "cat refunds.md"}, cwd=str(Path.cwd())))
    assert ask("audit")["ok"]
    configure("[[decisions.workflow]]\nstakes = ['high']\nneeds = ['query', 'guardrail']")
    write(home / "guardrails/r.yaml", "- {id: never, condition_category: security, action: block}")
    hook(
        tool_event("s", "peek", tool="Read", given={"file_path": str(Path("fraud.md").absolute())})
    )
    server.post(
        "/trace",
        json={
            "kind": "prohibited_attempt",
            "session_id": "s",
            "ts": "2026-07-06T09:15:02Z",
            "token": "rm",
        },
    )
    vault = Vault()
    Vault(session="reader").session.read(wrong := vault.claim("wrong"))
    vault.change("withdraw", wrong)
    Cstp(server).decide(stakes="high", category="security")
    assert [len(section["facts"]) for section in ask("audit", status=1)["sections"]] == [1] * 5


def test_insights_compares_outcomes_once_there_is_enough_data(server):
    alice = Cstp(server)
    for number in range(24):
        if number == 6:
            assert all("too little data" in fact["text"] for fact in facts(ask("insights")))
        if number % 2:
            alice.check()
        alice(
            "reviewDecision",
            id=alice("recordDecision", decision="d")["id"],
            outcome=["failure", "success"][number % 2],
        )
    ask("plan", "astronomy", "--session", "s")
    answer = ask("insights")
    assert answer["figures"]["guardrail"]["with"] == {
        "successes": 12,
        "reviewed": 12,
        "interval": [pytest.approx(0.7575, abs=1e-4), 1],
    }
    assert "went worse" in facts(answer)[1]["text"]
    assert [fact["text"] for fact in facts(answer, "nothing")] == ["astronomy"]


def test_the_terminal_ui_jumps_from_a_row_to_its_answer():
    ask("plan", "refund", "--session", "s")
    hook(tool_event("s", "edit", tool="Edit", given={"file_path": "/app/a.py"}))
    with Terminal() as ui:
        ui.shows("Overview")
        ui.press("a")
        ui.shows("Nothing was found")
        ui.press("Enter")
        ui.shows("Overview")
        ui.press("s")
        ui.shows("✓ Edit")
        ui.press("w")
        ui.shows("Given or read before it")
        ui.close_dialog("Given or read before it")
        ui.press("g")
        ui.shows("skipped at access")
        ui.press("End", "w")
        ui.shows("Grant the credential risk")
