"""The page of one session, and its report: turns, folds, links, and a session that is live."""

import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.conversations import Chat, refund_story
from tests.support.cstp import Cstp
from tests.support.inspector import operator
from tests.support.product import ask, run, tool_event, write
from tests.support.vaults import Vault
from thoughtgraph.demo.player import play

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def story():
    chat = Chat()
    refund_story(chat)
    chat.prompt("Where else do we charge?")
    chat.step("grep", "Grep", {"pattern": "charge"})
    chat.read("orders", "orders.py", "def settle_open_invoice(order): ...\n")
    chat.run("status", "git status | head -3")
    chat.edit("use", "cron.py", "pass", "settle_open_invoice(order)", "pass\n")
    chat.reply("Only in **orders**.")
    return chat.shown()


def hook_steps(server, numbers):
    for number in numbers:
        event = tool_event("live", f"live-{number}", given={"command": f"say {number}."})
        server.post("/hook", json=event).raise_for_status()


def long_session(name, steps):
    chat = Chat(name)
    chat.prompt("Count")
    for number in range(steps):
        chat.run(f"{name}-{number}", f"say {number}.")
    ask("import", chat.save())


def test_a_turn_tells_what_was_asked_what_came_of_it_and_the_reply(story, inspector):
    page = inspector.open("/sessions/s")
    first, second = page.locator(".turn").all()
    expect(first.locator(".prompt")).to_contain_text("Refunds are paid twice")
    expect(first.locator(".outcome a")).to_have_text(
        [re.compile(r"refunds.py\+1 −1"), "last test passed, after 1 failure"]
    )
    expect(first.locator(".step.bad")).to_contain_text("test failed")
    expect(first.locator(".under")).to_have_text("refunds.py:2: AssertionError: 2 charges")
    expect(first.locator(".node.choice")).to_contain_text("no sleeping in the thread")
    expect(second.locator(".reply strong")).to_have_text("orders")
    expect(page.locator(".totals")).to_contain_text("last test passed, code edited since")
    expect(page.locator(".side")).to_have_count(0)

    expect(second.locator("summary")).to_contain_text("1 search, 1 read, 1 look in the shell")
    expect(second.locator(".step:visible")).to_have_count(1)
    second.locator("summary").press("Enter")
    expect(second.locator(".step:visible")).to_have_count(4)


def test_choosing_a_step_lights_its_chain_and_shows_the_evidence(story, inspector):
    page = inspector.open("/sessions/s")
    expect(page.locator(".arcs .drew_on")).to_have_count(2)
    page.locator(".does-edit", has_text="idempotency_key").click()
    expect(page.locator(".detail ins")).to_contain_text("idempotency_key=order.id")
    expect(page.locator(".detail del")).to_have_text("    return gateway.charge(order)")
    expect(page.locator(".links .drew_on")).to_contain_text(
        re.compile("docs/payments.md.*Send the same idempotency_key.*inferred", re.S)
    )
    lit = ["pytest", "payments.md", "sleep(5)", "no sleeping", "idempotency_key", "test passed"]
    expect(page.locator(".line.lit")).to_contain_text(lit)
    expect(page.locator(".line.lit")).to_have_count(len(lit))
    for kind in ("drew_on", "after_failure", "retries", "checked_by"):
        expect(page.locator(f".arcs .lit.inferred.{kind}").first).to_be_attached()

    page.locator(".does-edit", has_text="cron.py").click()
    source = page.locator(".graph .step", has_text="orders.py")
    expect(source).to_be_visible()
    lit = page.locator(".line.lit, .prompt.lit").all_text_contents()
    page.reload()
    expect(source).to_be_visible()
    assert page.locator(".line.lit, .prompt.lit").all_text_contents() == lit
    page.locator(".links").get_by_role("link", name="orders.py").click()
    expect(page.locator(".detail")).to_contain_text(re.compile("Led to.*cron.py", re.S))
    page.keyboard.press("Escape")
    expect(page.locator(".side, .lit")).to_have_count(0)


def test_only_what_surely_looks_is_folded_and_a_failed_write_is_no_change(server):
    chat = Chat()
    chat.prompt("Tidy up")
    commands = {
        "cd src && grep -n 'a > b' x.py 2>/dev/null | head": "look",
        "cat a.py > b.py": "shell",
        "ls && rm -r build": "shell",
        "find . -name '*.pyc' -delete": "shell",
        'echo "$(make clean)"': "shell",
        "git commit -m 'Tidy'": "commit",
    }
    for number, command in enumerate(commands):
        chat.run(f"c{number}", command)
    chat.run("lost", "cd gone && sed -i s/a/b/ c.py", "cd: no such file or directory", exit_code=1)
    chat.shown()
    shown = server.get("/api/sessions/s", headers=operator()).json()
    assert [node["does"] for node in shown["graph"]["nodes"][1:-1]] == list(commands.values())
    assert [change["path"] for change in shown["outcome"]["changes"]] == ["b.py", "build"]


def test_a_turn_has_an_address_and_a_page_in_its_middle_names_it(inspector, server):
    long_session("long", 620)
    graph = server.get("/api/sessions/long?offset=500", headers=operator()).json()["graph"]
    assert (graph["offset"], graph["total"], len(graph["nodes"])) == (500, 621, 121)
    page = inspector.open(f"/sessions/long?node={graph['nodes'][100]['id']}")
    expect(page.locator(".graph [aria-current]")).to_contain_text("say 599.")
    expect(page.locator(".graph [aria-current]")).to_be_in_viewport()
    expect(page.locator(".prompt")).to_contain_text(re.compile("earlier page.*Count", re.S))
    page.get_by_role("link", name="Turn 1", exact=True).click()
    expect(page.locator(".pager")).to_contain_text("1–500 of 621")
    expect(page.locator(".detail h2")).to_have_text("Turn 1")


def test_a_live_session_is_followed_past_a_page_unless_a_step_is_being_read(inspector, server):
    long_session("live", 495)
    hook_steps(server, [495])
    page = inspector.open("/sessions/live")
    hook_steps(server, range(496, 505))
    expect(page.get_by_role("link", name="say 504.")).to_be_in_viewport()
    page.goto(f"{server.url}/sessions/live")
    expect(page.get_by_role("link", name="say 504.")).to_be_in_viewport()

    watched = page.get_by_role("link", name="say 490.")
    watched.click()
    expect(page.locator(".detail")).to_contain_text("say 490.")
    before = watched.bounding_box()
    hook_steps(server, range(505, 510))
    expect(page.locator(".pager")).to_contain_text("7–506 of 511")
    assert watched.bounding_box() == before
    expect(watched).to_be_focused()
    page.get_by_role("link", name="Latest").click()
    expect(page.get_by_role("link", name="say 509.")).to_be_in_viewport()


def test_a_running_step_does_not_look_finished(inspector, server):
    event = tool_event("s", "slow", given={"command": "make all"})
    server.post("/hook", json=event | {"hook_event_name": "PreToolUse"}).raise_for_status()
    page = inspector.open("/sessions/s")
    expect(page.locator(".step")).to_contain_text("no result yet")
    server.post("/hook", json=event).raise_for_status()
    expect(page.locator(".step")).not_to_contain_text("no result")


def test_an_mcp_call_has_a_readable_name_and_arguments(inspector):
    chat = Chat()
    chat.step("a", "mcp__thoughtgraph__query_decisions", {"query": "retries", "limit": 3})
    chat.shown()
    page = inspector.open("/sessions/s", viewport={"width": 1280, "height": 800})
    expect(page.locator(".step > :is(b, .what)")).to_have_text(
        ["query_decisions", "query: retries, limit: 3"]
    )
    assert page.locator(".step b").evaluate("name => name.scrollWidth <= name.clientWidth")


def test_each_sub_agent_stands_under_the_call_that_started_it_or_under_none(inspector, server):
    for name in ("first", "second"):
        event = tool_event("s", name, given={"description": f"The {name} job"})
        started = {"tool_name": "Task", "tool_response": {"agentId": name}}
        server.post("/hook", json=event | started).raise_for_status()
    for number, name in enumerate(("first", "second", "first", "stray")):
        event = tool_event("s", f"c{number}", given={"command": f"work {name} {number}"})
        server.post("/hook", json=event | {"agent_id": name}).raise_for_status()
    page = inspector.open("/sessions/s")
    rows = page.locator(".turn > .rows > li")
    expect(rows.nth(0).locator(".step .what")).to_have_text(
        ["The first job", "work first 0", "work first 2"]
    )
    expect(rows.nth(1).locator(".step .what")).to_have_text(["The second job", "work second 1"])
    expect(rows.nth(2)).to_contain_text(re.compile("Sub-agent stray.*work stray 3", re.S))


def test_a_load_is_titled_and_marked_once_its_record_is_withdrawn(inspector):
    vault = Vault("bot", "s")
    name = vault.claim("The kettle boils at noon")
    vault.session.load("kettle boils")
    page = inspector.open("/sessions/s")
    load = page.locator(".node.trace")
    expect(load).to_have_text(re.compile("The kettle boils at noon$"))
    Vault("bot", "later").change("withdraw", name)
    expect(load).to_contain_text("since withdrawn")
    load.click()
    expect(page.locator(".verdicts li")).to_contain_text(
        re.compile("The kettle boils at noon.*since withdrawn", re.S)
    )
    assert name not in page.locator("main").inner_text()


def test_the_demo_goes_from_a_line_through_a_load_to_the_note_behind_it(home, inspector):
    play(home)
    page = inspector.open("/code/shop/billing/refunds.py?line=8")
    page.get_by_role("link", name="Open this edit in its session").click()
    expect(page.locator(".detail ins", has_text="86400")).to_be_visible()
    expect(page.locator(".node.trace.lit")).to_contain_text("since corrected")
    page.locator(".links").get_by_role("link", name="The gateway remembers").click()
    expect(page.locator(".as-seen")).to_contain_text("86400 seconds")
    expect(page.locator(".diff .added")).to_contain_text("3600 seconds")
    page.get_by_role("link", name="Who else had it?").click()
    expect(page.locator(".answer")).to_contain_text("Impact of “The gateway remembers")


def test_a_conversation_stays_text_on_the_page_and_in_the_report(inspector):
    chat = Chat()
    chat.prompt(MARKUP)
    chat.reply(f"{MARKUP} ![a](http://localhost/a.png)")
    chat.run("red", f"pytest {MARKUP}", f"error: a.html {MARKUP}", exit_code=1)
    chat.rejected_edit("try", "a.html", "a", MARKUP, MARKUP)
    chat.edit("mend", "a.html", "a", f"{MARKUP}\r{MARKUP}\n{MARKUP}", "a\n")
    chat.edit("name", f"{MARKUP}.html", "a", MARKUP, "a\n")
    chat.reply(f"{MARKUP} [a](javascript:alert(1))")
    chat.shown()
    page = inspector.open("/sessions/s")
    for row in page.locator(".graph a[data-row]").all():
        row.click()
        expect(row).to_have_attribute("aria-current", "true")
        expect(page.locator(".detail")).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, [href^=javascript])")).to_have_count(0)
    assert not re.search('<img|<script|href="javascript', run("report", "s").out)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 380)])
def test_the_report_is_the_session_in_one_file_without_scripts(story, browser, scheme, width):
    file = write("report.html", run("report", "s").out)
    context = browser.new_context(color_scheme=scheme, viewport={"width": width, "height": 800})
    page, address, requests = context.new_page(), Path(file).resolve().as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert page.evaluate(f"matchMedia('(prefers-color-scheme: {scheme})').matches")
    expect(page.locator(".prompt h2")).to_have_text(["Turn 1", "Turn 2"])
    page.locator("summary.does-edit", has_text="cron.py").click()
    expect(page.locator("ins:visible")).to_have_text("settle_open_invoice(order)")
    page.locator(".links").get_by_role("link", name="orders.py").click()
    expect(page.locator(":target")).to_be_visible()
    expect(page.locator(":target")).to_contain_text("orders.py")
    # Only Chromium counts the file itself as a request.
    assert (requests in ([], [address]), page.locator("script").count()) == (True, 0)
    assert [each["id"] for each in Axe().run(page).response["violations"]] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    context.close()


def test_the_markdown_report_has_the_turns_and_the_links(story):
    text = run("report", "s", "--markdown").out
    for line in (
        "## Turn 1",
        "Changed refunds.py (+1 -1)",
        "Replied: Retries now reuse the key. *(reported)*",
        "Drew on docs/payments.md (inferred)",
    ):
        assert line in text


def test_a_report_has_titles_the_whole_decision_and_a_name_of_its_own(inspector, server):
    vault = Vault("bot", "s")
    name = vault.claim("The kettle boils at noon")
    vault.session.load("kettle boils")
    vault.session.flush()
    bot = Cstp(server, "bot", "s")
    bot("recordDecision", decision="Boil the kettle")
    bot("queryDecisions", query="kettle", retrievalMode="keyword")
    made = bot("recordDecision", decision="Make tea", context="It is cold", project="kitchen")["id"]
    bot("reviewDecision", id=made, outcome="failure", actualResult="No water", lessons="Fill it")
    Vault("bot", "later").change("withdraw", name)
    page = inspector.open("/sessions/s")
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    assert download.value.suggested_filename == "s-report.html"
    for text in (Path(download.value.path()).read_text(), run("report", "s", "--markdown").out):
        for wanted in ("It is cold", "kitchen", "No water", "Fill it", "withdrawn: because"):
            assert wanted in text
        assert (name in text, "1 results" in text, "1 result " in text) == (False, False, True)
