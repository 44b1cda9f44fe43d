"""The overview, the audit and lessons pages, search, the list of sessions, and Ask."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import transcripts as t
from tests.support.clones import Clock, Clone, Session
from tests.support.conversations import Chat
from tests.support.inspector import operator
from tests.support.product import ask, hook, tool_event

HOSTILE = "<img src=x onerror=alert(1)>"
RULE = "never use print for logging, use the structured logger"


def days_ago(days, hour=None):
    at = datetime.now(UTC) - timedelta(days=days)
    return at if hour is None else at.replace(hour=hour, minute=0)


@pytest.fixture
def history():
    """Old work in two repositories, with one finding and one repeated correction."""
    clock = Clock()
    clock.now = days_ago(100)
    shop, blog = (Clone(Path(name).absolute(), clock) for name in ("shop", "blog"))
    for clone in (shop, blog):
        clone.commit({"README.md": clone.root.name})
    for name in ("first", "second"):
        session = Session(name, shop.root, clock, shop).asked(f"Log the {name} refund")
        session.wrote("log.py", "print(1)", output=t.REJECTED + RULE, failed=True)
        session.asked(f"Now retry the gateway {HOSTILE}").wrote(f"{name}/retry.py", "retries = 3")
        session.imported()
    post = Session("post", blog.root, clock).asked("Publish it").read("docs/retry.py", "x")
    post.ran(f"git commit --no-verify -m '{HOSTILE}'").imported()


def test_the_overview_opens_on_a_period_with_data_and_leads_to_findings(history, inspector):
    page = inspector.open("/")
    expect(page.locator(".period")).to_contain_text("All time")
    expect(page.locator(".tiles strong")).to_have_text(["3", "6", "2"])
    expect(page.locator("#findings [data-row]")).to_contain_text("--no-verify")
    expect(page.locator("#lessons [data-row]")).to_contain_text(RULE)
    page.get_by_role("link", name="30d").click()
    expect(page.locator(".empty")).to_contain_text("Nothing happened in the last 30 days")
    page.get_by_role("link", name="Show all time").click()
    page.locator("#projects").get_by_role("link", name="shop").click()
    expect(page.locator(".tiles strong")).to_have_text(["2", "4", "2"])
    expect(page.locator("#findings")).to_contain_text("Nothing was found in 2 sessions")
    page.locator("#lessons [data-row]").click()
    expect(page.locator(".lesson")).to_contain_text("2 times in 2 sessions")
    page.locator(".lesson [data-row]").first.click()
    expect(page).to_have_url(re.compile(r"/sessions/second\?node=\d+"))
    page.wait_for_load_state()
    page.goto(inspector.root + "/audit")
    expect(page.locator(".finding")).to_contain_text(HOSTILE)
    page.get_by_label("Repository").select_option("shop")
    expect(page.locator(".empty")).to_contain_text("Nothing was found")


@pytest.mark.both_engines
def test_each_step_and_token_counts_on_its_own_day_and_in_its_own_period(server):
    chat, times = Chat(), [days_ago(20, hour=3), days_ago(3, hour=3), days_ago(0.01)]
    for number, at in enumerate(times):
        stamp = {"timestamp": at.isoformat()}
        chat.prompt("Go on", **stamp)
        chat.step(f"c{number}", "Bash", {"command": "ls"}, failed=number == 1, **stamp)
        chat.reply("Done", {"input_tokens": 10**number, "output_tokens": 0}, f"r{number}", **stamp)
    ask("import", chat.save())
    headers = operator()

    def shown(days, zone="UTC"):
        cookie = {"cookie": f"thoughtgraph_zone={zone}"}
        found = server.get(f"/api/overview?days={days}", headers=headers | cookie).json()
        view, busy = found["overview"], [day["day"] for day in found["byDay"] if day["steps"]]
        assert len(found["byDay"]) == days + 1
        return view["steps"], view["failed"], view["tokens"]["tokens"]["input"], busy

    dates = [str(at.date()) for at in times]
    assert shown(30) == (3, 1, 111, dates)
    assert shown(7) == (2, 1, 110, dates[1:])
    assert shown(1) == (1, 0, 100, dates[2:])
    assert shown(7, "Pacific/Honolulu")[3][0] == str(times[1].date() - timedelta(days=1))


def test_the_overview_opens_on_the_last_month_once_that_has_a_few_sessions(history, server):
    headers, opened_on = operator(), []
    for number in range(5):
        hook(tool_event(f"new-{number}", "c1"))
        opened_on.append(server.get("/api/overview", headers=headers).json()["overview"]["days"])
    assert opened_on == [36500] * 4 + [30]


def test_a_session_without_a_prompt_is_in_no_band_of_turns(server):
    hook(tool_event("silent", "c1"))
    profile = server.get("/api/overview", headers=operator()).json()["overview"]["profile"]
    assert (profile["histogram"], profile["without_turns"]) == ([0] * 5, 1)


def test_a_dismissed_finding_leaves_the_pages_at_once(history, server):
    headers = operator()
    (section,) = server.get("/api/audit", headers=headers).json()["answer"]["sections"]
    assert "--no-verify" in server.get("/", headers=headers).text
    ask("audit", "--dismiss", section["facts"][0]["about"]["finding"], "--reason", "On purpose")
    assert server.get("/api/audit", headers=headers).json()["answer"] == ask("audit")
    assert "--no-verify" not in server.get("/", headers=headers).text
    assert "On purpose" in server.get("/audit?dismissed=1", headers=headers).text


def test_search_starts_from_any_page_by_keyboard_and_opens_at_the_match(history, inspector):
    page = inspector.open("/decisions")
    page.keyboard.press("s")
    page.keyboard.type("retries")
    page.keyboard.press("Enter")
    # Two prompts, two edits, and the three steps that name retry.py.
    expect(page.locator(".hit")).to_have_count(7)
    page.get_by_label("Kind of text").select_option("prompt")
    expect(page.locator(".hit mark")).to_have_text(["retry"] * 2)
    expect(page.locator(".hit").first).to_contain_text(HOSTILE)
    page.get_by_label("About this file").fill("first/retry.py")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_count(1)
    page.wait_for_load_state()
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    (hit,) = ask("search", "retries", "--kind", "prompt", "--session", "first")
    assert hit["turn"] == 2
    expect(page).to_have_url(f"{inspector.root}/sessions/first?node={hit['node']}")


def test_searchs_dates_are_days_in_the_browsers_zone(server):
    chat = Chat()
    chat.prompt("zebra", timestamp="2026-07-06T03:00:00Z")
    ask("import", chat.save())
    headers = operator() | {"cookie": "thoughtgraph_zone=Pacific/Honolulu"}
    for day, is_found in (("2026-07-05", True), ("2026-07-06", False)):
        text = server.get(f"/search?q=zebra&since={day}&until={day}", headers=headers).text
        assert ("<mark>" in text) == is_found
    assert "is not a date" in server.get("/search?q=zebra&since=soon", headers=headers).text


def test_the_list_finds_sessions_by_a_file_or_a_step_and_keeps_the_search(history, inspector):
    page = inspector.open("/sessions?q=retry.py")
    expect(page.locator("[data-row]")).to_contain_text(["read it", "changed it", "changed it"])
    page.goto(inspector.root + "/sessions?q=first/retry.py")
    expect(page.locator("[data-row]")).to_have_attribute("href", re.compile(r"/first\?node=\d+"))
    page.goto(inspector.root + "/sessions?q=no-verify")
    expect(page.locator("[data-row]")).to_have_attribute("href", "/sessions/post?q=no-verify")


def test_why_offers_every_file_that_a_short_path_can_mean(inspector):
    chat = Chat()
    for number in range(12):
        chat.edit(f"c{number}", f"part ({number:02})/main.py", "a", "b")
    ask("import", chat.save())
    page = inspector.open("/ask/why?thing=main.py")
    expect(page.locator("[data-row]")).to_have_count(12)
    page.locator("[data-row]").last.click()
    expect(page.locator(".answer .title")).to_contain_text("part (11)/main.py was changed")


def test_why_of_a_step_shows_all_that_it_had_read_with_times_in_the_browsers_zone(inspector):
    chat = Chat()
    for number in range(40):
        chat.read(f"r{number}", f"docs/{number}.md", "text")
    chat.run("last", "make")
    ask("import", chat.save())
    node = ask("why", "last")["sections"][0]["facts"][0]["about"]["node"]
    page = inspector.open(f"/ask/why?node={node}", timezone_id="Pacific/Honolulu")
    expect(page.locator(".answer time").first).to_have_text(re.compile("5 Jul.*23:01"))
    page.get_by_role("link", name="Show all").click()
    expect(page.locator(".fact", has_text="/app/docs/")).to_have_count(40)


def test_empty_pages_say_what_to_do_with_the_history_on_this_machine(inspector):
    t.transcript(Path.home() / ".claude/projects/p/s.jsonl", t.call("mine", "c1", 1))
    page = inspector.open("/")
    expect(page.locator(".empty")).to_contain_text("left 1 transcript on this machine")
    for view in ("/code", "/audit", "/lessons", "/search"):
        page.goto(inspector.root + view)
        expect(page.locator(".empty")).to_contain_text("thoughtgraph import")
    ask("import", "--keep", "steps")
    page.goto(inspector.root)
    expect(page.locator(".notice")).to_contain_text("import --keep conversation")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 380)])
def test_no_page_has_an_axe_violation_or_overflows(history, inspector, scheme, width):
    page = inspector.open(color_scheme=scheme, viewport={"width": width, "height": 800})
    for view in ("/", "/audit", "/lessons", "/search?q=retry", "/ask/why?thing=retry.py"):
        page.goto(inspector.root + view)
        expect(page.locator("[data-pending]")).to_have_count(0)
        assert [each["id"] for each in Axe().run(page).response["violations"]] == [], view
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
