"""The Knowledge page and the activity panel, as records, files and stores change under them."""

import re
import shutil
import time

import pytest
from playwright.sync_api import expect

from tests.support.inspector import knowledge, operator, settle
from tests.support.product import ask, configure, write
from tests.support.vaults import Vault


@pytest.fixture
def vault():
    return Vault()


def rows(page):
    return page.locator("[data-row]")


def members(change, agent, *more):
    ask("vault", "members", change, *more, "--agent", agent)


def test_impact_is_of_the_record_on_screen_and_not_of_a_copy_in_another_vault(inspector, vault):
    name = vault.page("Index")
    ask("vault", "export", "out")
    ask("vault", "import", "out", "--agent", "clerk")
    Vault("bot", "bots-session").session.read(name)
    Vault("clerk", "clerks-session").session.read(name)
    page = inspector.open(knowledge(agent="clerk", record=name))
    page.get_by_role("link", name="Impact").click()
    expect(page.locator("main")).to_contain_text("1 session received or read it")
    expect(page.locator("main")).not_to_contain_text("bots-session")


def test_the_panel_has_every_agents_cards_also_from_a_store_that_was_left(inspector, vault):
    vault.page("Kettle", "It boils.")
    Vault("clerk", "s").page("Ledger")
    members("share", "clerk", "Team", "--with", "bot")
    page = inspector.open("/activity?sessionId=s")
    cards = page.locator("#activity li")
    expect(cards).to_contain_text(["Ledgerclerk", "Kettlebot · in a store that it has left"])
    cards.last.click()
    expect(page.locator("#activity article")).to_contain_text(re.compile("boils.*no longer", re.S))


def test_a_withdrawn_record_leaves_an_open_preview_and_the_earlier_cards(inspector, vault):
    for number in range(45):
        write(f"notes/Note {number}.md", "Text.")
    ask("vault", "import", "notes", "--agent", "bot")
    first, *_, last = vault("find", op="list")["records"]
    page = inspector.open("/activity?sessionId=s", clock=True)
    cards = page.locator("#activity li")
    page.get_by_role("button", name="Load earlier").click()
    expect(cards).to_have_count(45)
    Vault("bot", "later").change("withdraw", last["id"])
    page.clock.run_for(10_000)
    expect(cards).to_have_count(44)
    cards.first.click()
    expect(page.locator("#activity article")).to_contain_text(first["title"])
    Vault("bot", "later").change("withdraw", first["id"])
    page.clock.run_for(10_000)
    expect(page.locator("#activity")).to_contain_text("no longer available")
    page.get_by_role("button", name="← Back").click()
    expect(cards).to_have_count(43)


def test_a_date_filter_means_the_day_that_the_reader_is_shown(inspector, vault):
    vault.claim("Evening **call** on [[Atlas|the project]]", occurred_at="2026-03-05T03:00:00Z")
    vault.claim("Undated call", occurred_at="2026-03-04")
    vault.claim("Next call", occurred_at="2026-03-05")
    page = inspector.open(timezone_id="America/Los_Angeles")
    settle(page)
    day = {"since": "2026-03-04", "until": "2026-03-04"}
    page.goto(inspector.root + knowledge(view="search", q="call", **day))
    expect(page.locator(".snippet")).to_have_text(["Undated call", "Evening call on the project"])


def test_a_dialog_that_is_opened_again_applies_to_the_stores_as_they_are(inspector, vault):
    vault.page("Kettle")
    page = inspector.open(knowledge(view="settings"))
    share, confirm = (page.get_by_role("button", name=name) for name in ("Share", "Confirm"))
    share.click()
    page.locator("dialog[open] [name=label]").fill("Team")
    members("grant", "bot", "room:1")
    confirm.click()
    expect(page.locator("dialog[open]")).to_contain_text("Someone else has changed the stores")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".grant")).to_be_visible()
    share.click()
    page.locator("dialog[open] [name=label]").fill("Team")
    page.route("**/api/membership", lambda route: route.abort(), times=1)
    confirm.click()
    expect(page.locator("dialog[open]")).to_contain_text("The server cannot be reached")
    confirm.click()
    expect(page.locator("#stores")).to_contain_text("Team")
    page.get_by_role("button", name="Take back Team").click()
    confirm.click()
    expect(page.locator("#stores")).to_contain_text("bot's own store")


def test_a_rename_keeps_the_author_and_an_edit_by_hand_moves_the_time(inspector, vault):
    name = vault.page("Kettle", "One.")
    vault.page("Toaster")
    file = shutil.move(vault.root / "notes/kettle.md", vault.root / "notes/boiler.md")
    assert vault.session.read(name)["writtenByAgentId"] == "bot"
    page = inspector.open(knowledge(view="browse"))
    expect(rows(page)).to_have_text(["Toaster", "Kettle"])
    time.sleep(0.02)  # A file's time is only as fine as the kernel's tick.
    write(file, file.read_text().replace("One.", "Two."))
    page.reload()
    expect(rows(page)).to_have_text(["Kettle", "Toaster"])
    rows(page).first.click()
    expect(page.locator("article")).to_contain_text("Saved by bot, and edited since")


def test_every_revision_is_listed_and_opens(inspector, vault):
    note = write("notes/plan.md", "Text 1")
    for number in range(1, 13):
        write(note, f"Text {number}")
        ask("vault", "import", note, "--agent", "bot")
    page = inspector.open(knowledge(record=ask("vault", "list")[0]["id"]))
    expect(page.get_by_role("button", name="Request a correction")).to_be_visible()
    page.get_by_text("File details").click()
    page.get_by_role("link", name="Show all 12 revisions").click()
    expect(page.locator("#revisions li")).to_have_count(12)
    page.locator("#revisions").get_by_role("link", name="imported").click()
    expect(page.locator(".prose")).to_have_text("Text 1")
    page.get_by_role("link", name="as it is today").click()
    expect(page.locator(".prose")).to_have_text("Text 12")


def test_every_form_of_link_can_be_followed(inspector, vault):
    write("notes/Plan (v2).markdown", "Plan")
    write("notes/q.pdf", "pdf")
    links = "[a][r] [b](Plan%20(v2).md 'title') [[#The end]] [[q.pdf]] [[Gone]]"
    write("notes/a.md", links + "\n\ntext" * 80 + "\n\n## The end\n\n[r]: <Plan (v2).markdown>\n")
    ask("vault", "import", "notes", "--agent", "bot")
    page = inspector.open(knowledge(record=ask("vault", "show", "a")["id"]))
    expect(page.locator(".prose a")).to_have_text(["a", "b", "The end"])
    expect(page.locator(".unresolved")).to_have_text(["Gone"])
    page.get_by_role("link", name="The end").click()
    expect(page.get_by_role("heading", name="The end")).to_be_in_viewport()
    page.get_by_role("link", name="b", exact=True).click()
    expect(page.locator("h1")).to_have_text("Plan (v2)")


def test_an_original_is_offered_beside_its_quote_and_an_altered_one_is_explained(inspector, vault):
    page = inspector.open(knowledge(record=vault.claim("Tea is at four")))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the original").click()
    assert download.value.suggested_filename == "excerpt.txt"
    write(next(vault.root.rglob("excerpt.txt")), "Tea is at five")
    page.get_by_text("File details").click()
    page.get_by_role("link", name="excerpt.txt").click()
    expect(page.get_by_role("alert")).to_contain_text("not the file that was cited")


def test_the_sidebar_returns_to_the_agent_that_was_chosen(inspector, vault):
    vault.page("Kettle")
    Vault("clerk", "c").page("Ledger")
    page = inspector.open(knowledge(agent="clerk"))
    expect(rows(page)).to_have_text(["Ledger"])
    page.wait_for_load_state()
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Knowledge").click()
    expect(rows(page)).to_have_text(["Ledger"])
    expect(page.get_by_label("Agent")).to_have_value("clerk")


def test_a_role_for_one_member_opens_the_citations_of_another(server, vault):
    configure("[inspector.roles]\nclerks = ['clerk']")
    shared, private = vault.page("Kettle"), Vault("other", "o")
    members("share", "bot", "Team", "--with", "clerk")
    headers = operator("read", "--role", "clerks")

    def opened(owner, name):
        place = {"agent": owner.agent, "vault": owner("status")["vault"], "record": name}
        return server.get(knowledge(**place), headers=headers)

    assert "Kettle" in opened(vault, shared).text
    assert opened(private, private.page("Secret")).status_code == 403
    hidden = {"agent": "clerk", "vault": private("status")["vault"], "record": private.page("S")}
    assert server.get("/api/activity/preview", params=hidden, headers=headers).status_code == 404
