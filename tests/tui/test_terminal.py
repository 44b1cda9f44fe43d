import re
import subprocess
import sys
from pathlib import Path

from tests.support import transcripts as t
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
