"""The Knowledge page: its views, addresses, hand-off and refreshing."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.inspector import knowledge, operator, place_of, set_hidden, settle
from tests.support.product import ask, configure, eventually, sql, token, write
from tests.support.vaults import Vault


@pytest.fixture
def vault():
    return Vault()


def rows(page):
    return page.locator("[data-row]")


def part(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=re.compile(f"^{title}")))


def files_of(vault):
    return {p: p.read_bytes() for p in vault.root.rglob("*") if p.is_file()}


def change(server, **given):
    reply = server.post("/api/membership", json=given, headers=operator("admin"))
    assert reply.json()["outcome"] == "applied", reply.text


def many_notes(count):
    for number in range(count):
        write(f"notes/Note {number:03}.md", f"About kettles, part {number}.")
    ask("vault", "import", "notes", "--agent", "bot")


def test_the_sidebar_leads_to_recent_browse_and_search_with_no_setting(inspector, vault, home):
    vault.page("Kettle", "It boils water.")
    vault.page("Toaster", "It browns bread.")
    old = vault.claim("Tea is at four")
    vault.correct(old, "Tea is at five")
    page = inspector.open()
    assert not (home / "config.toml").exists()
    page.get_by_role("link", name="Knowledge").click()
    expect(rows(page)).to_have_text(["Tea is at four", "Tea is at four", "Toaster", "Kettle"])
    expect(page.locator(".entry").first).to_contain_text(re.compile("corrected.*because", re.S))
    page.get_by_role("link", name="the new version").click()
    expect(page.locator("h1")).to_have_text("Tea is at five")
    page.get_by_role("link", name="Browse").click()
    expect(rows(page)).to_have_text(["Toaster", "Kettle"])
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("kettle")
    expect(page.locator("#suggestions a")).to_contain_text(["Kettle"])
    page.keyboard.press("Escape")
    expect(page.locator("#suggestions a")).to_have_count(0)
    page.get_by_label("Search the records").fill("boiling")
    page.keyboard.press("Enter")
    expect(rows(page)).to_contain_text(["It boils water."])
    expect(page.locator("main")).to_contain_text("not an inventory")


def test_an_entity_page_has_its_claims_connections_links_originals_and_history(inspector, vault):
    ada, shop = vault.page("Ada", type="person"), vault.page("Shop", "Ask [[Ada]].", type="project")
    vault.page("Rota")
    vault.save(ada, body="Keeps the [[Rota]], not [[Nothing]].")
    claim = vault.claim("Ada prefers tea", subject="Ada")
    evidence = vault.session.read(claim, metadataView="full")["metadata"]["evidence"]
    link = {"title": "L", "from": ada, "to": shop, "label": "leads", "attribution": "Alex"}
    vault(
        "write",
        items=[{"kind": "relationship", "input": link | {"evidence": evidence}}],
        **vault.fences(),
    )
    page = inspector.open(knowledge(record=ada))
    expect(part(page, "Claims").locator("blockquote")).to_have_text("Ada prefers tea")
    expect(part(page, "Claims")).to_contain_text("verified")
    expect(part(page, "Connections")).to_contain_text("Ada leads → Shop")
    expect(part(page, "References").get_by_role("link")).to_have_text(["Rota"])
    expect(part(page, "Backlinks").get_by_role("link")).to_have_text(["Shop"])
    expect(page.locator(".prose a")).to_have_text(["Rota"])
    page.get_by_text("File details").click()
    expect(page.locator("#revisions li")).to_contain_text(["updated · agent bot", "new"])
    part(page, "Claims").get_by_role("link").click()
    page.get_by_text("File details").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="excerpt.txt").click()
    assert Path(download.value.path()).read_text().strip() == "Ada prefers tea"
    next(vault.root.rglob("excerpt.txt")).write_text("Ada prefers tea, and is a spy")
    page.reload()
    expect(page.locator(".evidence")).to_contain_text("not verified")
    expect(page.locator("blockquote")).to_have_count(0)


def test_a_body_runs_and_fetches_nothing(inspector, vault):
    body = (
        "<script>document.title='ran'</script>\n\nA <img src=x onerror=alert(1)> <!-- hush -->b\n\n"
        "![a cat](http://127.0.0.1:9/cat.png) [bad](javascript:alert(1)) [file](/etc/passwd)\n\n"
        "| a |\n|--:|\n| `<!-- kept -->` |\n"
    )
    page = inspector.open(knowledge(record=vault.page('"><b>T</b>', body)))
    expect(page.locator("h1")).to_have_text('"><b>T</b>')
    text = page.locator(".prose").inner_text()
    for kept in ("<script>", "<img src=x", "a cat", "<!-- kept -->"):
        assert kept in text
    assert "hush" not in text
    expect(page.locator(".prose :is(a, img, script)")).to_have_count(0)


def test_no_control_changes_a_record_and_a_hand_off_sends_nothing(inspector, vault):
    configure("[inspector]\nchat_url = 'https://chat.example/'")
    claim = vault.claim("Tea is at four")
    record, before = vault.session.read(claim), files_of(vault)
    page = inspector.open(
        knowledge(record=claim), permissions=["clipboard-read", "clipboard-write"]
    )
    address = place_of(page)
    page.get_by_text("File details").click()
    for button in page.locator("article button").all():
        button.click()
        page.get_by_role("button", name="Copy", exact=True).click()
        expect(page.locator("#hand-off")).to_contain_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()").endswith(
            f"\n\nRecord: Tea is at four\nID: {claim}\nRevision: 1\nHash: {record['hash']}"
        )
        chat = page.get_by_role("link", name="open the chat")
        expect(chat).to_have_attribute("href", "https://chat.example/")
        page.keyboard.press("Escape")
    page.mouse.wheel(0, 400)
    assert page.locator("article button").count() == 2
    assert {request.method for request in inspector.requests} == {"GET"}
    assert (files_of(vault), place_of(page), "#" in page.url) == (before, address, False)
    vault.change("withdraw", claim)
    expect(page.locator("#ended")).to_contain_text(re.compile("Withdrawn on .*Because", re.S))
    expect(page.locator("article button")).to_have_count(0)


def test_a_hand_off_keeps_the_revision_that_was_on_screen(inspector, vault):
    note = vault.page("Kettle", "One.")
    page = inspector.open(knowledge(record=note))
    page.get_by_role("button", name="Ask in chat").click()
    vault.save(note, body="Two.")
    expect(page.locator(".prose")).to_have_text("Two.")
    expect(page.locator("#hand-off textarea")).to_have_value(re.compile("Revision: 1\n"))


def test_issues_shows_findings_and_git_and_retries_a_checkpoint(inspector, vault):
    vault.page("Kettle", "See [[Nothing]].")
    lock = write(vault.root.parent / ".git/index.lock", "")
    write(vault.root / "broken.md", "---\nid: [\n---\n")
    vault.page("Toaster")
    page = inspector.open(knowledge())
    page.get_by_role("link", name="Activity & issues").click()
    expect(part(page, "Findings").locator("li")).to_contain_text(["broken.md", "missing-link"])
    expect(page.locator("#git")).to_contain_text(re.compile("pending.*1 waiting", re.S))
    lock.unlink()
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#git")).to_contain_text("committed")


def test_the_selector_switches_the_store_and_creates_none(inspector, vault, home):
    vault.page("Kettle")
    Vault("clerk", "c").page("Ledger")
    with Vault("newcomer", "n").session as session, session.call("Bash"):
        pass
    page = inspector.open(knowledge(view="browse"))
    eventually(lambda: page.reload() and page.locator("option").count() == 3)
    before = sorted((home / "knowledge/stores").iterdir()), sql("SELECT * FROM vault_registry")
    page.get_by_label("Agent").select_option("clerk")
    expect(rows(page)).to_have_text(["Ledger"])
    page.get_by_label("Agent").select_option("newcomer")
    expect(page.locator("main")).to_contain_text("not created yet")
    assert (
        sorted((home / "knowledge/stores").iterdir()),
        sql("SELECT * FROM vault_registry"),
    ) == before
    shutil.rmtree(vault.root)
    page.get_by_label("Agent").select_option("bot")
    expect(page.get_by_role("alert")).to_contain_text("cannot be opened")


def test_settings_has_four_sections_and_an_admin_shares_joins_and_grants(inspector, vault):
    vault.page("Ada", type="person")
    Vault("clerk", "c").page("Ledger")
    page = inspector.open(knowledge())
    page.get_by_role("link", name="Settings").click()
    sections = page.get_by_role("navigation", name="Settings").get_by_role("link")
    expect(sections).to_have_text(["Stores & sharing", "Vocabulary", "Vault status", "Maintenance"])

    def confirm(agent, button, **fields):
        page.locator(f"li[data-agent={agent}]").get_by_role("button", name=button).click()
        for name, value in fields.items():
            page.locator(f"dialog[open] [name={name}]").fill(value)
        with page.expect_navigation():
            page.get_by_role("button", name="Confirm").click()

    confirm("bot", "Share", label="Team")
    confirm("clerk", "Join")
    expect(page.locator("#stores li")).to_contain_text(["bot, clerk", "Unused"])
    confirm("clerk", "Grant access", conversation="room:1")
    confirm("clerk", "Revoke")
    confirm("clerk", "Return to its own")
    expect(page.locator("li[data-agent=clerk]")).to_contain_text("clerk's own store")
    expect(page.locator(".grant")).to_have_count(0)
    sections.nth(1).click()
    page.locator("#page-person summary").click()
    expect(page.locator("#page-person").get_by_role("link")).to_have_text(["Ada"])
    sections.nth(2).click()
    expect(page.locator(".facts").first).to_contain_text(re.compile(r"Team.*records\s*1", re.S))
    sections.nth(3).click()
    expect(page.locator("main")).to_contain_text("30 3 * * *")


def test_a_view_refreshes_on_a_change_a_reconnection_and_a_timer(inspector, vault):
    vault.page("One")
    page = inspector.open(knowledge(view="browse"), clock=True)
    vault.page("Two")
    expect(rows(page)).to_have_count(2)
    (two,) = vault.root.rglob("two.md")
    two.write_text(two.read_text().replace("Two", "Edited"))
    expect(rows(page).first).to_have_text("Edited")

    # From here on no change event arrives.
    page.route("**/api/changes*", lambda route: route.fulfill(status=204))
    page.reload()
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 5"))
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_contain_text("Offline. This view was last checked at")
    vault.page("Three")
    expect(rows(page)).to_have_count(2)
    page.context.set_offline(False)
    expect(rows(page)).to_have_count(3)
    expect(page.locator("#connection")).to_be_empty()

    page.unroute("**/api/changes*")
    page.route("**/api/changes*", lambda route: None)
    page.reload()
    vault.page("Four")
    page.clock.run_for(29_000)
    settle(page)
    assert rows(page).count() == 3
    page.clock.run_for(1_000)
    expect(rows(page)).to_have_count(4)
    set_hidden(page, True)
    asked = inspector.asked("/api/status")
    page.clock.run_for(90_000)
    settle(page)
    assert inspector.asked("/api/status") == asked


def test_a_late_reply_does_not_take_the_offline_notice_away(inspector, vault):
    vault.page("One")
    page = inspector.open(knowledge(view="browse"))
    page.evaluate("""async () => {
        const fetched = window.fetch;
        window.fetch = async (...request) => {
            const reply = await fetched(...request);
            dispatchEvent(new Event("offline"));
            return reply;
        };
        dispatchEvent(new Event("online"));
    }""")
    expect(page.locator("#connection")).to_contain_text("Offline")
    settle(page)
    assert "Offline" in page.locator("#connection").inner_text()


def test_recent_offers_updates_instead_of_moving(inspector, vault):
    vault.page("One")
    page = inspector.open(knowledge())
    vault.page("Two")
    expect(page.get_by_role("button", name="Show updates")).to_be_visible()
    expect(rows(page)).to_have_text(["One"])
    page.get_by_role("button", name="Show updates").click()
    expect(rows(page)).to_have_text(["Two", "One"])
    expect(page.get_by_role("button", name="Show updates")).to_have_count(0)


def test_when_the_agent_moves_the_old_results_go_and_no_record_opens(inspector, vault, server):
    own, shared = vault.page("Kettle"), Vault("clerk", "c").page("Ledger")
    change(server, change="share_existing", agent="clerk", label="Team")
    page = inspector.open(knowledge(agent="bot", record=own))
    pinned = place_of(page)["vault"]
    assert pinned == vault("status")["vault"]
    page.get_by_role("button", name="Ask in chat").click()
    change(server, change="use_named", agent="bot", store="team")
    expect(page.get_by_role("alert")).to_contain_text("bot now uses another store")
    expect(page.locator("#store")).to_have_text("Team")
    assert "Kettle" not in page.content()
    page.goto(server.url + knowledge(agent="bot", vault=pinned, record=shared))
    assert "Ledger" not in page.content()
    page.get_by_role("link", name="Show the current store").click()
    expect(rows(page)).to_have_text(["Ledger"])


def test_a_citation_names_the_viewing_agent_and_opens_the_record_after_a_rename(inspector, server):
    configure("[vault.stores.team]\nlabel = 'Team'\nagents = ['bot', 'ana@é']")
    writer = Vault()
    note = writer.page("Kettle", "First line.\n\nSee [[Kettle]]. Last line.")
    reader = Vault("ana@é", "r", url=server.url, token=token("--agent", "ana@é"))
    record, vault_id = reader.session.read(note), reader("status")["vault"]
    place = f"p.agent=ana%40%C3%A9&p.vault={vault_id}&p.record={note}"
    address = f"{server.url}/plugin?plugin=knowledge&id=overview&{place}"
    assert (record["link"], record["writtenByAgentId"]) == (f"[Kettle]({address})", "bot")
    (file,) = writer.root.rglob("kettle.md")
    assert "/plugin" not in file.read_text()
    file.rename(file.with_name("renamed.md"))
    page = inspector.open(address.removeprefix(server.url))
    expect(page.locator(".prose")).to_contain_text(re.compile("First line.*Last line", re.S))
    expect(page.locator("article")).to_contain_text("renamed.md")


def test_with_no_known_address_a_citation_is_the_title_and_the_id(vault):
    note = vault.page("Kettle")
    assert vault.session.read(note)["link"] == f"Kettle ({note})"


def test_reload_back_and_forward_restore_the_view(inspector):
    many_notes(120)
    page = inspector.open(knowledge(view="browse"))
    for _ in range(2):
        page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("101–120 of 120")
    assert (place_of(page)["offset"], place_of(page)["back"]) == ("100", "0,50")
    page.reload()
    expect(rows(page)).to_have_count(20)
    page.go_back()
    expect(page.locator(".pager")).to_contain_text("51–100 of 120")
    page.get_by_label("Filter the list").fill("note 00")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_count(10)
    page.go_back()
    expect(page.get_by_label("Filter the list")).to_have_value("")
    page.go_forward()
    expect(rows(page)).to_have_count(10)

    page.get_by_role("link", name="Recent").click()
    first = rows(page).all_inner_texts()
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_role("link", name="Newest")).to_be_visible()
    second = rows(page).all_inner_texts()
    Vault().page("Newer")
    page.reload()
    assert (rows(page).all_inner_texts(), len({*first, *second})) == (second, 40)

    page.goto(inspector.root + knowledge(view="search", q="kettles"))
    later = page.get_by_role("link", name="Next").get_attribute("href")
    Vault().page("More kettles")
    page.goto(inspector.root + later)
    expect(page.locator("main")).to_contain_text(re.compile("begun again.*1–20 of 121", re.S))


def test_every_parameter_round_trips_and_an_illegal_one_gives_its_default(inspector, vault):
    vault.correct(vault.claim("Tea & <cake>"), "Tea & coffee")
    store = {"agent": "bot", "vault": vault("status")["vault"]}
    browsing = {"view": "browse", "kind": "claim", "type": "fact", "filter": "a & <"}
    page = inspector.open()
    for place in (
        {"view": "settings", "section": "vocab"},
        {"view": "search", "q": "é+&", "since": "2026-01-01", "timeField": "due_at"},
        {"view": "browse", "offset": "900", "back": "0,50"},
        {"upper": "9", "before": "3"},
        browsing | {"history": "1", "origin": "source"},
    ):
        page.goto(inspector.root + knowledge(**place))
        assert place_of(page) == store | place
    expect(rows(page)).to_have_text(["Tea & <cake>"])
    for illegal in (
        {"view": "scribes", "kind": "x", "history": "true", "origin": "me", "timeField": "x"},
        {"agent": "a" * 65, "vault": "v" * 121, "record": "r" * 97, "q": "q" * 201, "type": "a\tb"},
        {"offset": "-1", "back": "0", "upper": "3", "before": "9", "section": "vocab"},
        {"offset": "１", "upper": str(2**53), "before": "1", "filter": "\0"},
    ):
        page.goto(inspector.root + knowledge(**illegal))
        assert place_of(page) == store
    for back in ("0,050", "50,0", "0,100", "0,,5"):
        page.goto(inspector.root + knowledge(offset=100, back=back))
        assert place_of(page) == store | {"offset": "100"}
    page.goto(
        inspector.root + knowledge(view="search", q="tea", since="2026-02-02", until="2026-01-01")
    )
    expect(page.get_by_role("alert")).to_contain_text("Since is after until")


def test_days_are_the_readers_and_a_bare_date_is_never_shifted(inspector, vault):
    note = vault.page("Stand-up", type="meeting", fields={"occurred_at": "2026-03-01"})
    page = inspector.open(knowledge(view="browse"), timezone_id="Pacific/Honolulu")
    local = """time => time.textContent.endsWith(new Date(time.dateTime)
        .toLocaleTimeString("en-GB", {hour: "2-digit", minute: "2-digit"}))"""
    eventually(lambda: page.locator("td time").evaluate(local))
    expect(page.locator("tbody")).to_contain_text("2026-03-01")
    page.goto(inspector.root + knowledge(record=note))
    expect(page.locator(".margin")).to_contain_text("2026-03-01")


def test_a_duplicated_or_unknown_id_is_unavailable(inspector, vault):
    note = vault.page("Kettle")
    (file,) = vault.root.rglob("kettle.md")
    shutil.copy(file, file.with_name("copy.md"))
    page = inspector.open()
    for name in (note, "no-such-record"):
        page.goto(inspector.root + knowledge(record=name))
        expect(page.locator("main")).to_contain_text("This record is unavailable")
