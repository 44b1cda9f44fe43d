"""The Playground on the user's own manifests, in a real browser."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.inspector import operator
from tests.support.product import ask, write
from thoughtgraph.manifest import parse_manifest

MANIFEST = """\
payment: {methods: [free, {type: x402, currency: USDC, price_per_request: "0.25"}]}
units:
  - {id: refunds, intent: refund policy, bytes: 400, temporal: {valid_from: 2020-01-01}}
  - {id: ledger, intent: refund ledger, auth_scope: finance}
"""


@pytest.fixture
def page(inspector):
    write("a/knowledge.yaml", MANIFEST)
    ask("plan", "refund", "--manifest", "a", "--session", "s")
    page = inspector.open("/playground")
    given(page, "1 of 2")
    return page


def given(page, counts):
    expect(page.locator(".pg[aria-busy=false] .pg-summary")).to_contain_text(f"given {counts} ")


def record_another():
    write("b/knowledge.yaml", "units: [{id: refund}]")
    ask("plan", "refund", "--manifest", "b", "--session", "s")


def test_the_smallest_change_is_offered_and_applied_with_one_press(page):
    page.get_by_role("button", name="Rules of ledger").click()
    expect(page.locator(".pg-remedy")).to_contain_text("grant the credential finance")
    expect(page.get_by_label("Triggers")).to_be_visible()
    page.get_by_role("button", name="Apply").click()
    given(page, "2 of 2")
    expect(page.locator("[name=credentials]")).to_have_value("finance")


def test_a_newer_trace_changes_neither_the_open_page_nor_its_address(page):
    ask("plan", "refund", "--manifest", "a", "--session", "s", "--credentials", "finance")
    record_another()
    page.fill("[name=task]", "refund ledger")
    given(page, "1 of 2")
    page.reload()
    given(page, "1 of 2")
    expect(page.locator("[name=task]")).to_have_value("refund ledger")
    page.get_by_label("Manifest").select_option(index=0)
    given(page, "1 of 1")
    expect(page.locator("[name=task]")).to_have_value("refund")


def test_fields_show_the_values_in_force_and_edits_can_be_taken_away_as_yaml(page):
    page.get_by_role("button", name="Rules of refunds").click()
    expect(page.get_by_label("Price per request")).to_have_value("0.25")
    expect(page.get_by_label("Size in tokens")).to_have_value("100")
    page.get_by_label("Valid until").fill("2019-01-01")
    expect(page.get_by_text("It would end before it starts.")).to_be_visible()
    page.get_by_label("Valid until").fill("2021-01-01")
    page.get_by_label("Price per request").fill("2")
    given(page, "0 of 2")
    (unit,) = parse_manifest(page.locator(".pg-yaml pre").text_content()).units
    window = (unit.temporal.valid_from.year, unit.temporal.valid_until.year)
    assert (unit.id, window, unit.payment.methods[0].price) == ("refunds", (2020, 2021), 2)


def test_an_edited_file_is_taken_up_and_a_deleted_one_is_passed_over(page, inspector):
    write("a/knowledge.yaml", MANIFEST + "  - {id: more, intent: refund forms}\n")
    page.fill("[name=task]", "refunds")
    given(page, "2 of 3")
    expect(page.get_by_role("alert")).to_contain_text("file has changed")
    expect(page.get_by_role("button", name="Rules of more")).to_be_visible()
    record_another()
    Path("b/knowledge.yaml").unlink()
    page.goto(inspector.root + "/playground")
    given(page, "2 of 3")


def test_a_manifest_with_a_bad_signature_gives_nothing(server):
    signing = {"scheme": "ed25519", "signature": "00" * 64, "public_key": "11" * 32}
    write("knowledge.yaml", json.dumps({"signing": signing, "units": [{"id": "refund"}]}))
    reply = server.get("/api/playground", headers=operator())
    assert (reply.status_code, "signature invalid" in reply.text) == (400, True)


def test_a_draft_is_found_waits_for_a_task_and_is_searched_by_its_text(inspector):
    for number in range(20):
        write(f"docs/page{number}.md", f"# Page\n\nAn opening.\n\nThe code is word{number}.")
    ask("init", "docs")
    page = inspector.open("/playground", viewport={"width": 380, "height": 700})
    expect(page.locator(".pg-summary")).to_contain_text("Type a task")
    expect(page.locator(".pg .bad:visible")).to_have_count(0)
    page.fill("[name=task]", "word7")
    given(page, "1 of 20")
    expect(page.locator("[data-unit=page7] .pg-reason")).to_be_in_viewport()
    page.get_by_label("Find a document").fill("page19")
    expect(page.locator("[data-unit]")).to_have_count(1)
