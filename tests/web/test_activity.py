"""What is logged of an agent's use of its vault, and the panel that shows it."""

import re
import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.agents import over_http
from tests.support.inspector import knowledge, operator, set_hidden, settle
from tests.support.product import ask, locked_ledger, refusal, sql, token, write
from tests.support.vaults import Vault


@pytest.fixture
def vault():
    return Vault()


@pytest.fixture
def logged(server):
    headers = operator()

    def cards(session="s", **more):
        reply = server.get("/api/activity", params={"sessionId": session, **more}, headers=headers)
        return [(each["label"], each["title"]) for each in reply.json()["items"]]

    return cards


def cards_of(page):
    return page.locator("#activity li")


def test_the_panel_is_beside_the_session_and_previews_todays_text(inspector, vault):
    kettle = vault.page("Kettle", "Old text.")
    vault.page("Toaster", "Beside the [[Kettle]].")
    vault.session.read(kettle)
    Vault("bot", "later").save(kettle, body="New text.")
    page = inspector.open("/sessions/s")
    expect(page.get_by_role("navigation", name="Side panel")).to_contain_text("Knowledge activity")
    expect(cards_of(page)).to_have_text(
        [re.compile(rf"{text}\d\d:\d\d") for text in ("ReadKettle", "SavedToaster", "SavedKettle")]
    )
    expect(page.locator("#activity")).to_contain_text("not a security audit log")
    page.get_by_role("button", name="Reads").click()
    expect(cards_of(page)).to_contain_text(["ReadKettle"])
    page.get_by_role("button", name="Writes").click()
    page.get_by_role("button", name="Newest first").click()
    expect(cards_of(page)).to_contain_text(["SavedKettle", "SavedToaster"])
    cards_of(page).last.click()
    page.locator("#activity").get_by_role("link", name="Kettle").click()
    expect(page.locator("#activity .prose")).to_have_text("New text.")
    expect(page.locator("#activity article :is(input, textarea, button, form)")).to_have_count(0)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open full page").click()
    expect(opened.value.locator("h1")).to_have_text("Kettle")
    page.bring_to_front()
    page.get_by_role("button", name="Back").click()
    expect(cards_of(page).last.get_by_role("button")).to_be_focused()


def test_the_panel_polls_only_while_visible_online_and_on_the_newest(inspector, vault):
    for number in range(45):
        write(f"notes/Note {number}.md", "Text.")
    ask("vault", "import", "notes", "--agent", "bot")
    vault("find", op="list")
    page = inspector.open("/activity?sessionId=s", clock=True)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    page.reload()
    expect(cards_of(page)).to_have_count(40)

    def polls(seconds):
        settle(page)
        before = inspector.asked("/api/activity")
        page.clock.run_for(1000 * seconds)
        settle(page)
        return inspector.asked("/api/activity") - before

    vault.page("Fresh")
    assert (polls(9), polls(1)) == (0, 1)
    expect(cards_of(page).first).to_contain_text("Fresh")
    set_hidden(page, True)
    assert polls(30) == 0
    set_hidden(page, False)
    page.context.set_offline(True)
    assert polls(30) == 0
    page.context.set_offline(False)
    settle(page)
    page.get_by_role("button", name="Load earlier").click()
    expect(cards_of(page)).to_have_count(46)
    shown = cards_of(page).all_inner_texts()
    vault.page("Fresher")
    assert (polls(30), cards_of(page).all_inner_texts(), len(set(shown))) == (0, shown, 46)
    page.get_by_role("button", name="Back to the newest").click()
    expect(cards_of(page).first).to_contain_text("Fresher")


def test_each_kind_of_read_logs_what_it_returned_under_its_own_label(vault, logged):
    writer = Vault("bot", "writing")
    ada = writer.page("Ada", type="person")
    writer.claim("Ada prefers tea", subject="Ada")
    vault.found("tea")
    vault("find", op="exact", query="Ada")
    vault("find", op="list", kind="page")
    vault("read", id=ada)
    vault("read", id="no-such-record")
    vault("connections", id=ada)
    assert logged()[::-1] == [
        ("Found", "Ada prefers tea"),
        ("Looked up", "Ada"),
        ("Listed", "Ada"),
        ("Read", "Ada"),
        ("Explored", "Ada prefers tea"),
    ]


def test_a_publication_logs_each_record_with_its_history_and_a_retry_nothing(vault, logged):
    items = [{"kind": "page", "input": {"title": title, "type": "note"}} for title in "AB"]
    batch = {"items": items, "requestId": "5a0c7d52-3c1e-4b7e-9f55-0c6d1f1e2a3b", **vault.fences()}
    vault("write", **batch)
    history = ask("vault", "history")
    vault("write", **batch)
    assert (sorted(title for _, title in logged()), ask("vault", "history")) == (
        ["A", "B"],
        history,
    )
    with pytest.raises(ValueError, match="no-such-type"):
        vault(
            "write",
            items=[items[0], {"kind": "page", "input": {"title": "C", "type": "no-such-type"}}],
            **vault.fences(),
        )
    assert len(logged()) == 2


def test_provenance_is_the_hosts_and_no_argument_sets_it(server, vault, logged):
    note = vault.page("Kettle")
    with over_http(server, token("--agent", "bot"), **{"x-session-id": "real"}) as agent:
        agent.call("vault_read", "call-7", id=note)
        for name in ("agent", "sessionId", "sessionKey", "toolCallId"):
            assert name in agent.refusal("vault_read", id=note, **{name: "forged"})
    found = server.get("/api/activity?sessionId=real", headers=operator()).json()
    assert (found["agent"], [each["toolCallId"] for each in found["items"]]) == ("bot", ["call-7"])
    assert logged("forged") == []


def test_a_read_succeeds_when_it_cannot_be_logged(vault, home):
    note = vault.page("Kettle", "Text.")
    vault.session.close()
    shutil.rmtree(home / "spool", ignore_errors=True)
    write(home / "spool", "not a folder")
    with locked_ledger():
        assert Vault("bot", "unlogged").session.read(note)["body"].strip() == "Text."
    (home / "spool").unlink()
    assert "no session" in refusal("show", "unlogged")


def test_operators_evidence_and_history_log_nothing(server, vault, logged):
    claim = Vault("bot", "writing").claim("Tea is at four")
    (cited,) = Vault("bot", "writing")("read", id=claim)["evidence"]
    file, headers = {"path": cited["path"], "sha256": cited["sha256"]}, operator()
    vault("evidence", id=claim, **file)
    vault("history", id=claim)
    vault("read", id=claim, at="2100-01-01")
    vault.session.load("tea")
    ask("vault", "search", "tea")
    assert logged() == []
    count = "SELECT count(*) FROM events WHERE kind = 'activity'"
    before = sql(count)
    for path in (
        knowledge(record=claim),
        knowledge(view="search", q="tea"),
        knowledge(view="browse"),
    ):
        assert server.get(path, headers=headers).status_code == 200
    download = server.get(
        "/original", params={"agent": "bot", "record": claim, **file}, headers=headers
    )
    assert (download.text.strip(), sql(count)) == ("Tea is at four", before)
    assert download.headers["content-disposition"].startswith("attachment")


def test_activity_is_in_the_ledger_alone_and_is_never_pruned(vault, logged, move_to):
    vault.page("Kettle")
    ask("prune", "--before", datetime.now(UTC).isoformat())
    ask("rebuild")
    assert logged() == [("Saved", "Kettle")]
    files = vault.root
    move_to("elsewhere")
    assert (ask("vault", "import", files, "--agent", "bot")["records"], ask("sessions")) == (1, [])


def test_the_panel_is_one_agents_and_one_sessions_and_only_current_records(vault, logged):
    claim, removed = vault.claim("Tea is at four"), vault.page("Removed")
    vault.page("Leaning", dependencies=[claim])
    vault.page("Kettle")
    Vault("clerk", "s").page("Ledger")
    assert (len(logged(agent="bot")), logged(agent="clerk")) == (4, [("Saved", "Ledger")])
    (vault.root / vault.session.read(removed)["path"]).unlink()
    vault.change("withdraw", claim)
    assert (logged(agent="bot"), logged("after-a-reset", agent="bot")) == (
        [("Saved", "Kettle")],
        [],
    )
