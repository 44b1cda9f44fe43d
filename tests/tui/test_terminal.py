import re
import subprocess
import sys
from pathlib import Path

from tests.support import transcripts as t
from tests.support.conversations import Chat, commit, refund_story
from tests.support.product import ask, hook, outcomes, refusal, run, tool_event, write
from tests.support.terminal import Terminal

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = "[bold red]x[/] \x1b[2J\x1b]0;title\x07"


def test_with_no_history_and_no_terminal_start_prints_the_example():
    assert "bundled incident example" in run("start").out
    assert {"temporal", "payment", "access"} <= set(outcomes(ask("show")["traces"][0]).values())


def test_start_imports_history_and_leaves_the_example_out():
    t.transcript(Path.home() / ".claude/projects/p/s.jsonl", t.call("mine", "c1", 1))
    assert "echo c1" in run("start").out
    assert [session["id"] for session in ask("sessions")] == ["mine"]


def test_a_planned_trace_lies_beside_the_steps_of_its_session():
    name = "198393f2-22db-477b-ac77-1825bea883ae"
    ask("import", t.transcript("t.jsonl", t.call(name, "c1", 1)))
    write("knowledge.yaml", "units: [{id: refunds}, {id: other}]")
    planned = ask("plan", "refund", "--session", name[:8])
    write("knowledge.yaml", "units: []")
    shown = ask("show", name[:8])
    assert (len(shown["steps"]), shown["traces"]) == (1, [planned])
    assert "session.not-found" in refusal("show", "absent")


def test_escape_codes_in_recorded_text_are_printed_as_text():
    hook(tool_event(HOSTILE, "c", tool=HOSTILE, given={"command": HOSTILE}))
    for command in ("sessions", "show"):
        printed = run(command).out
        assert "\\x1b[2J" in printed
        assert "\x1b" not in printed


def test_the_keys_of_the_session_view():
    ask("example")
    hook(tool_event("newer", "c", given={"command": HOSTILE}))
    with Terminal() as ui:
        ui.shows("Overview", "2 sessions")
        ui.press("s")
        ui.shows("[bold red]x[/] \\x1b[2J")
        ui.press("g")
        ui.shows("No traces in this session")
        ui.press("j")
        ui.shows("resolve incident INC-4821", "selected /", "█")
        ui.press("/", "payment", "Enter")
        ui.shows("filter: payment", "skipped at payment")
        ui.press("End", "Enter")
        ui.shows("Detail", "needs payment by")
        ui.press("Enter", "?")
        ui.shows("Keys")
        ui.press("?", "Escape")
        ui.shows("skipped at audience")
        ui.press("Escape")
        ui.shows("Overview")
        ui.press("q")
        ui.shows("ended 0")


def test_a_long_session_is_paged_without_colour():
    ask("import", t.transcript("t.jsonl", *(t.call("s", f"c{n}", 1) for n in range(10_000))))
    with Terminal("NO_COLOR=1 thoughtgraph") as ui:
        ui.shows("Overview")
        ui.press("s")
        ui.shows("echo c0")
        ui.press("End")
        ui.shows("echo c9999")
        assert not re.search(r"\x1b\[(\d+;)*[349][0-8][;m]", ui.screen("-e"))


def test_the_example_agents_show_up_live(server):
    with Terminal() as ui:
        ui.shows("Nothing is recorded yet", "thoughtgraph import")
        ui.press("s")
        subprocess.run(
            [sys.executable, EXAMPLES / "opentelemetry_agent.py", server.url], check=True
        )
        ui.shows("✓ lookup_order", "2 documents returned")
        subprocess.run([sys.executable, EXAMPLES / "client_agent.py"], check=True)
        ui.shows("Free some disk space")
        ui.press("k")
        ui.shows("✓ check_disk")


def test_turns_links_search_blame_and_findings_lead_to_their_steps():
    chat = Chat(cwd=str(Path.cwd()))
    before, after = refund_story(chat)
    chat.prompt("Commit it")
    chat.run("push", "git push --force origin main")
    commit(1, {"refunds.py": before})
    commit(7, {"refunds.py": after})
    chat.save(Path.home() / ".claude/projects/p/s.jsonl")
    with Terminal("thoughtgraph start", width=120, height=40) as ui:
        ui.shows("Overview", "1 session")
        ui.press("h")
        ui.shows("Search prompts")
        ui.press("idempotency", "Enter")
        ui.shows("Search: idempotency", "idempotency_key=order.id")
        ui.press("Enter")
        ui.shows("» 1. Refunds are paid twice", "[test failed]", "⊘ Edit")
        ui.press("Enter")
        ui.shows("drew on", "checked by green", "+     return gateway.charge(order, idempotency")
        ui.close_dialog("checked by green")
        ui.press("b")
        ui.shows("Blame which file?")
        ui.press("Enter")
        ui.shows("Agents wrote 1 of 2 lines")
        ui.press("End", "Enter")
        ui.shows("Why refunds.py:2", "no sleeping in the thread")
        ui.close_dialog("Why refunds.py:2")
        ui.close_dialog("Agents wrote")
        ui.press("N", "Enter")
        ui.shows("Turn 1", "Retries now reuse the key.")
        ui.close_dialog("Turn 1")
        ui.press("a")
        ui.shows("Audit", "git push --force")


def test_show_prints_each_steps_id_and_each_turns_reply():
    refund_story(chat := Chat())
    chat.shown()
    printed = run("show", "s").out
    assert re.search(r"✓ Edit refunds.py  mend\n", printed)
    assert re.search(r"✗ Bash \[test failed\] pytest \| tail  red\n +refunds.py:2: Assert", printed)
    assert "« Retries now reuse the key. (reported)" in printed
