"""The inspector on the demo's data: its graph, decisions, answers, playground and keys."""

import json
import re
import shlex
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.cstp import Cstp
from tests.support.inspector import knowledge, operator
from tests.support.product import ask, run, tool_event
from thoughtgraph.demo.player import play

STORY = "/sessions/incident-response-advanced"


@pytest.fixture
def played(home):
    return play(home)


def steps(server, session, numbers, command="say {}"):
    for number in numbers:
        event = tool_event(
            session, f"{session}-{number}", given={"command": command.format(number)}
        )
        server.post("/hook", json=event).raise_for_status()


def test_the_demo_leaves_the_users_data_alone_and_its_commands_find_something(home, monkeypatch):
    done = subprocess.run(["thoughtgraph", "demo", "--json"], capture_output=True, check=True)
    assert not home.exists()
    demo = json.loads(done.stdout)
    monkeypatch.setenv("THOUGHTGRAPH_HOME", demo["home"])
    answers = [run(*shlex.split(command)[1:]) for command in demo["commands"]]
    assert [each.status for each in answers] == [0, 0, 0, 1, 0]
    wanted = ("corrected", "temporal", "Needs review", "cat ", "remembers a refund's key for 86400")
    for answer, found in zip(answers, wanted, strict=True):
        assert found in answer.out
    assert "In commit" in answers[-1].out
    assert (ask("verify")["ok"], ask("replay")["figures"]["identical"]) == (True, 17)


def test_the_web_demo_serves_until_it_is_stopped():
    command = ["thoughtgraph", "demo", "--web", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        link = next(line for line in demo.stdout if line.startswith("http")).strip()
        page = httpx.get(link, follow_redirects=True, trust_env=False)
        demo.send_signal(signal.SIGTERM)
    assert (demo.returncode, "Stop the double refunds" in page.text) == (0, True)


def test_the_graph_leads_to_a_trace_a_record_as_it_was_seen_and_a_decision(played, inspector):
    page = inspector.open("/sessions")
    page.get_by_label("Search the sessions").fill("INCIDENT advanced")
    page.keyboard.press("Enter")
    expect(page.locator("[data-row]")).to_have_count(1)
    page.locator("[data-row]").click()
    expect(page.locator(".legend li")).to_have_text(["decided on", "observed", "reported"])
    expect(page.locator(".thread .step")).to_contain_text(["restart docs/", "cat docs/"])
    expect(page.locator(".arcs .route")).to_have_count(2)
    dashes = "paths => paths.map(path => getComputedStyle(path).strokeDasharray)"
    assert len(set(page.locator(".arcs .route").evaluate_all(dashes))) == 2

    page.locator(".node.trace").click()
    expect(page.locator(".funnel li")).to_have_count(13)
    page.locator(".funnel").get_by_role("link", name="access").click()
    expect(page.locator(".verdicts li")).to_contain_text(["needs the credential production"])
    page.locator(".node.read").last.click()
    expect(page.locator(".as-seen")).to_have_text("Checkout is capped at 200 connections")
    expect(page.locator(".diff .added")).to_have_text("+Checkout is capped at 20 connections")
    page.reload()
    expect(page.locator(".detail")).to_contain_text("since been corrected")
    page.go_back()
    page.get_by_role("link", name="Why not?").click()
    expect(page.locator(".answer")).to_contain_text("Planned again with")
    page.go_back()
    page.locator(".node.decision").click()
    page.get_by_role("link", name="Open the decision").click()
    expect(page.locator(".timeline li")).to_have_count(7)
    expect(page.locator("main")).to_contain_text(re.compile("Needs review.*failure.*allowed", re.S))


def test_recorded_text_stays_text_and_any_session_has_an_address(inspector, server):
    hostile = "<img src=x onerror=alert(1)>{}'\"&"
    for name in ("..", "a/b?c#d %", hostile):
        steps(server, name, [1], hostile)
    own = {"steps": [{"step": 1, "thought": hostile, "inputs_used": ["x"]}]}
    own["inputs"] = [{"id": "x", "text": hostile, "type": "guardrail", "link": 1, "found": 3}]
    Cstp(server, session="..").decide(hostile, deliberation=own, context=hostile, tags=[hostile])
    page = inspector.open("/sessions")
    for number in range(3):
        page.locator("[data-row]").nth(number).click()
        for node in page.locator(".graph a[data-row]").all():
            node.click()
            expect(node).to_have_attribute("aria-current", "true")
            expect(page.locator(".detail")).to_contain_text("<img src=x")
        expect(page.locator("main img")).to_have_count(0)
        page.get_by_role("link", name="Sessions").click()
    page.goto(f"{server.url}/decisions")
    page.locator("[data-row]").click()
    expect(page.locator("h1")).to_have_text(hostile)


def test_decisions_are_filtered_and_plotted_and_the_api_is_paged(played, inspector, server):
    page = inspector.open("/decisions")
    expect(page.locator("[data-row]")).to_have_count(16)
    assert page.locator(".plot circle").count() > 2
    page.get_by_label("Outcome").select_option("failure")
    expect(page.locator("[data-row] .tags")).to_contain_text(["failure"] * 3)
    headers, offset, names = operator(), 0, []
    while offset is not None:
        found = server.get(f"/api/sessions?limit=5&offset={offset}", headers=headers).json()
        names, offset = names + [each["id"] for each in found["sessions"]], found["nextOffset"]
    assert names == [each["id"] for each in ask("sessions")]
    assert server.get("/api/ask/audit", headers=headers).json()["answer"] == ask("audit", status=1)
    assert server.get("/api/ask/why?thing=nothing", headers=headers).status_code == 404


def test_each_question_has_a_page(played, inspector, home):
    page = inspector.open("/ask/why")

    def answer(question, *typed):
        page.get_by_role("link", name=question, exact=True).click()
        for number, text in enumerate(typed):
            page.locator("main form :is(input, textarea)").nth(number).fill(text)
        if question != "Insights":
            page.locator("main form button").click()
        return page.locator(".answer, [role=alert]")

    first, second = (
        ask("show", f"coding-agent-{t}")["traces"][0]["id"] for t in ("standard", "advanced")
    )
    expect(answer("Why", played[0].split()[1])).to_contain_text("since been corrected")
    expect(answer("Why not", "winter-offer")).to_contain_text("skipped at temporal")
    expect(answer("Why not", "winter-ofer")).to_contain_text("Did you mean winter-offer")
    expect(answer("Impact", played[2].split()[1])).to_contain_text("2 sessions received or read it")
    expect(answer("Audit")).to_contain_text("cat docs/")
    expect(answer("Insights")).to_contain_text("too little data")
    expect(answer("Replay")).to_contain_text("17 gave the same verdicts")
    expect(answer("Diff", first[:8], second[:8])).to_contain_text("fared differently")
    expect(
        answer("What if", "project: x\nunits: [{id: a, path: a.md, intent: b}]")
    ).to_contain_text("Loses")
    expect(answer("Report", "incident-review")).to_contain_text("Ledger head")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download HTML").click()
    assert Path(download.value.path()).read_text() == run("report", "incident-review").out


def test_the_playground_runs_the_users_manifest_and_opens_no_other_file(played, inspector, server):
    page = inspector.open(STORY)
    page.locator(".node.trace").click()
    page.get_by_role("link", name="Try it in the playground").click()
    expect(page.locator(".pg-summary")).to_contain_text("given 4 of 12")
    page.locator(".pg-task input").fill("zebra")
    expect(page.locator(".pg-summary")).to_contain_text("given 0 of 12")
    page.reload()
    expect(page.locator(".pg-task input")).to_have_value("zebra")
    other = Path(__file__).parents[2] / "src/thoughtgraph/demo/incident/knowledge.yaml"
    reply = server.get("/api/playground", params={"manifest": str(other)}, headers=operator())
    assert reply.status_code == 404


def test_keys_move_search_and_go_and_the_theme_is_kept(played, inspector):
    page = inspector.open("/")
    for key in "gs":
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Sessions")
    page.wait_for_load_state()
    for key in "jjjk":
        page.keyboard.press(key)
    expect(page.locator("[data-row]").nth(1)).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Search the sessions")).to_be_focused()
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 21)")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 380)])
def test_no_view_has_an_axe_violation_or_overflows(played, inspector, scheme, width):
    decision = played[0].split()[1]
    claim = ask("vault", "search", "capped", "--agent", "incident-response")[0]["id"]
    node = ask("show", "incident-response-advanced")["decisions"][0]["node"]
    edit = ask("why", played[4].split()[1])["sections"][-1]["facts"][0]["about"]["node"]
    views = [
        "/",
        "/sessions",
        STORY,
        "/sessions/double-refunds",
        f"/sessions/double-refunds?node={edit}",
        f"{STORY}?node={node}",
        f"/decisions/{decision}",
        "/decisions",
    ]
    views += ["/ask/audit", "/playground", "/activity?sessionId=handover-notes", "/sessions/none"]
    views += [knowledge(view=view, q="checkout") for view in ("recent", "browse", "search")]
    views += [knowledge(view="settings", section=each) for each in ("stores", "vocab", "status")]
    page = inspector.open(color_scheme=scheme, viewport={"width": width, "height": 800})
    for view in (*views, knowledge(agent="incident-response", record=claim), "/sign-in"):
        page.goto(inspector.root + view)
        expect(page.get_by_text("Loading")).to_have_count(0)
        assert [each["id"] for each in Axe().run(page).response["violations"]] == [], view
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view


def test_an_empty_record_says_what_to_do(inspector):
    page = inspector.open()
    for view, advice in (("/", "import"), ("/sessions", "connect"), ("/decisions", "log_decision"),
                         (knowledge(), "vault import"), ("/playground", "--manifest")):  # fmt: skip
        page.goto(inspector.root + view)
        expect(page.locator(".empty")).to_contain_text(advice)
