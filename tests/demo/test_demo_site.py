"""The demo's scenarios, and its exported site in a real browser."""

import json
import threading
from datetime import date
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.product import ask, write
from thoughtgraph.demo.catalogue import scenarios
from thoughtgraph.demo.playground import describe, evaluate
from thoughtgraph.demo.rebuild import rebuild
from thoughtgraph.demo.site import export_site, find_pyodide
from thoughtgraph.errors import InputError
from thoughtgraph.gates import GATE_MEANINGS, Ask, Manifest
from thoughtgraph.manifest import ManifestFiles, parse_manifest

SCENARIOS = {scenario.id: scenario for scenario in scenarios()}
INCIDENT = SCENARIOS["incident-response-advanced"]
FLAGS = {
    "as_of": "--as-of",
    "role": "--role",
    "credentials": "--credentials",
    "payment_methods": "--methods",
    "attestation": "--attest",
    "max_units": "--max-units",
    "budget": "--budget",
    "context_budget": "--context-budget",
}
every_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=list(SCENARIOS))


def planned(scenario, manifest=None, **changes):
    """What `thoughtgraph plan` says."""
    given = msgspec.to_builtins(scenario.ask) | changes
    arguments = ["--strict"] if given["strict"] else []
    for name, flag in FLAGS.items():
        if value := given[name]:
            arguments += [flag, ",".join(value) if isinstance(value, list | tuple) else value]
    return ask("plan", given["task"], "--manifest", manifest or scenario.manifest, *arguments)


def verdicts(trace, fields=("id", "gate")):
    return [[unit[field] for field in fields] for unit in trace["units"]]


def shown(page):
    page.wait_for_selector(".pg[aria-busy=false]", state="attached")
    rows = "rows => rows.map(row => [row.dataset.unit, row.dataset.gate || null])"
    return page.locator("[data-unit]").evaluate_all(rows)


def address(scenario, view="decisions"):
    return f"?scenario={scenario.name}&tier={scenario.tier}&view={view}"


@pytest.fixture
def pyodide():
    if find_pyodide() is None:
        pytest.skip("Pyodide is absent: install npm, then run make .site/.installed")


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a new export, below a plain server's root. Any other request fails the test."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root = f"http://127.0.0.1:{server.server_port}/demo/"
    problems, contexts = [], []

    def block(route):
        problems.append(route.request.url)
        route.abort()

    def open_page(query="", **options):
        if not contexts:
            export_site(tmp_path / "www/demo")
        contexts.append(browser.new_context(**{"reduced_motion": "reduce"} | options))
        contexts[-1].route(lambda url: not url.startswith(root), block)
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and problems.append(said))
        page.goto(root + query)
        shown(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    server.shutdown()
    server.server_close()
    assert not problems


def test_between_them_the_15_scenarios_stop_a_unit_at_every_gate():
    stopped = {unit["gate"] for each in SCENARIOS.values() for unit in planned(each)["units"]}
    assert len(SCENARIOS) == 15
    assert stopped == {None, *GATE_MEANINGS}


@every_scenario
def test_a_scenario_validates_and_is_evaluated_as_plan_does(scenario):
    assert ask("validate", scenario.manifest)["ok"]
    file, trace = ManifestFiles().load(scenario.manifest), planned(scenario)
    assert rebuild(Manifest, json.loads(file.rules)) == file.manifest
    assert rebuild(Ask, json.loads(msgspec.json.encode(scenario.ask))) == scenario.ask

    result = evaluate(file.manifest, scenario.ask, {})
    fields = ("id", "outcome", "gate", "score", "detail")
    assert verdicts(result, fields) == verdicts(trace, fields)
    assert result["funnel"] == trace["funnel"]


@pytest.mark.parametrize(
    ("rule", "value", "gate"),
    [
        ("audience", "human", "audience"),
        ("not_for", ["refunds"], "not_for"),
        ("valid_from", "2026-03-17", "temporal"),
        ("valid_until", "2026-03-15", "temporal"),
        ("deprecated", True, "deprecated"),
        ("superseded_by", "new", "supersession"),
        ("triggers", "", "relevance"),
        ("price", "0.25", "payment"),
        ("access", "restricted", "access"),
        ("auth_scope", "billing", "access"),
        ("load_eligible", "false", "strict"),
        ("size_tokens", "1,200", "context_budget"),
    ],
)
def test_each_rule_of_a_unit_can_be_changed(rule, value, gate):
    manifest = parse_manifest("""
    units:
      - {id: v1.0, triggers: [refund], kind: skill, load_eligible: true, size_tokens: 9}
      - {id: new, triggers: [refund], size_tokens: 9}
    """)
    base = Ask("refund", as_of=date(2026, 3, 16), strict=True, context_budget=100)
    assert dict(verdicts(evaluate(manifest, base, {f"unit.v1.0.{rule}": value})))["v1.0"] == gate
    assert dict(verdicts(describe(manifest, base)["result"]))["v1.0"] is None


def test_every_bad_change_gets_a_message_of_its_own():
    bad = {
        "task": " ",
        "role": "x" * 5000,
        "as_of": "2026-02-30",
        "strict": "maybe",
        "max_units": -1,
        "budget": "NaN",
        "context_budget": "9" * 40,
        "credentials": {},
        "colour": "red",
        "unit.absent.deprecated": "true",
        "unit.escalation.path": "elsewhere.md",
        "unit.escalation.access": "secret",
        "unit.escalation.superseded_by": "absent",
    }
    manifest = parse_manifest(INCIDENT.manifest.read_text())
    result = evaluate(manifest, INCIDENT.ask, bad | {"attestation": "fine"})
    assert list(result) == ["errors"]
    assert list(result["errors"]) == list(bad)


def test_an_export_replaces_an_earlier_one_and_nothing_else():
    export_site(Path("site"))
    write("site/index.html", "stale")
    kept, mine = write("site/CNAME", "mine"), write("notes/index.html", "mine")
    export_site(Path("site"))
    for taken in (mine.parent, mine):
        with pytest.raises(InputError):
            export_site(taken)
    assert Path("site/index.html").read_text() != "stale"
    assert kept.read_text() == mine.read_text() == "mine"


def test_without_pyodide_all_15_scenarios_show_and_editing_is_off(visit, monkeypatch):
    monkeypatch.setenv("THOUGHTGRAPH_PYODIDE", "nowhere")
    page = visit("#task=parking")
    expect(page.get_by_text("Editing is off")).to_be_visible()
    expect(page.get_by_text("The address sets task")).to_be_visible()
    expect(page.locator("[name=task]")).to_be_disabled()
    for scenario in SCENARIOS.values():
        page.click(f"[value={scenario.name}]")
        page.click(f"[value={scenario.tier}]")
        assert shown(page) == verdicts(planned(scenario))


def test_the_browser_agrees_with_plan_on_every_scenario_before_and_after_edits(pyodide, visit):
    page = visit("?view=decisions")
    for scenario in SCENARIOS.values():
        page.click(f"[value={scenario.name}]")
        page.click(f"[value={scenario.tier}]")
        before = shown(page)
        assert before == verdicts(planned(scenario))

        task = f"{scenario.task}, parking, holiday, logo, branch, canteen"
        page.fill("[name=task]", task)
        page.fill("[name=context_budget]", "1500")
        assert before != shown(page) == verdicts(planned(scenario, task=task, context_budget=1500))


def test_a_changed_rule_and_request_are_shared_by_the_address(pyodide, visit):
    page = visit(address(INCIDENT))
    page.get_by_role("button", name="Rules of restart-script").click()
    page.get_by_label("Deprecated").uncheck()
    page.get_by_role("button", name="production", exact=True).click()
    page.get_by_label("Money (USDC), slider").press("End")
    page.get_by_label("Strict mode").uncheck()
    page.fill("[name=as_of]", "2026-02-10")
    page.fill("[name=max_units]", "9")

    edited = write("edited.yaml", INCIDENT.manifest.read_text().replace("deprecated: true", ""))
    changes = {"credentials": "production", "budget": "0.65", "as_of": "2026-02-10"}
    expected = verdicts(planned(INCIDENT, edited, strict=False, max_units=9, **changes))
    assert shown(page) == expected
    page.reload()
    assert shown(page) == expected
    page.get_by_role("button", name="Reset").click()
    assert shown(page) == verdicts(planned(INCIDENT)) != expected


def test_an_edit_made_while_python_downloads_is_kept_and_the_steps_say_so(pyodide, visit):
    page = visit(address(INCIDENT), viewport={"width": 340, "height": 700})
    page.context.route("**/worker.js", lambda route: None)
    page.fill("[name=task]", "zebra")
    expect(page.locator(".pg-verdicts")).to_have_css("opacity", "0.45")
    page.reload(wait_until="domcontentloaded")  # In Firefox, `load` waits for the worker too.
    expect(page.locator("[name=task]")).to_have_value("zebra")
    page.get_by_role("button", name="Steps", exact=True).click()
    expect(page.get_by_text("Your changes apply only under Decisions")).to_be_visible()
    assert page.locator(".progress").bounding_box()["height"] < 30
    page.context.unroute_all(behavior="ignoreErrors")


def test_bad_input_in_a_field_or_the_address_keeps_the_last_good_result(pyodide, visit):
    page = visit(address(INCIDENT) + "#budget=<b>lots&unit.escalation.valid_from=soon&colour=red")
    budget = page.locator("[name=budget]")
    assert shown(page) == verdicts(planned(INCIDENT))
    expect(budget).to_have_accessible_description("“<b>lots” is not an amount, such as 0.25.")
    expect(page.get_by_text("“soon” is not a date")).to_be_visible()
    expect(page.get_by_text("The address sets colour")).to_be_visible()

    page.get_by_role("button", name="Reset").click()
    budget.fill("0")
    good, shared = shown(page), page.url
    assert good == verdicts(planned(INCIDENT, budget="0")) != verdicts(planned(INCIDENT))
    budget.fill("-3")
    assert (shown(page), page.url) == (good, shared)
    expect(budget).to_have_attribute("aria-invalid", "true")
    expect(visit("?tier=expert").get_by_text("There is no tier “expert”")).to_be_visible()


def test_if_python_cannot_load_the_page_says_so_and_a_later_edit_tries_again(
    pyodide, visit, tmp_path
):
    page = visit(address(INCIDENT))
    python = tmp_path / "www/demo/python"
    moved = python.rename(tmp_path / "moved")
    page.fill("[name=max_units]", "1")
    assert shown(page) == verdicts(planned(INCIDENT))
    expect(page.get_by_text("Python did not load")).to_be_visible()
    moved.rename(python)
    page.fill("[name=max_units]", "2")
    assert shown(page) == verdicts(planned(INCIDENT, max_units=2))


def test_steps_play_and_pause_and_the_documents_stop_at_their_gates(visit):
    page = visit(address(INCIDENT, "steps"))
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.get_by_role("button", name="Replay").click()
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(60_000)
    expect(page.locator("#steps [data-gate] button")).to_have_count(0)

    page.get_by_label("Speed").select_option("4")
    page.get_by_role("button", name="Play", exact=True).click()
    page.clock.run_for(3000)
    expect(page.get_by_text("Finished")).to_be_visible()
    expect(page.locator("#steps [data-gate=deprecated] button")).to_have_text("restart-script")
    page.keyboard.press("g")
    expect(page.locator("#decisions")).to_be_visible()
    expect(page.locator("#steps")).to_be_hidden()


def test_the_first_view_is_under_300_kb(visit):
    page = visit(reduced_motion="no-preference")
    page.get_by_text("Finished").wait_for()
    sizes = page.evaluate("performance.getEntries().map(entry => entry.decodedBodySize ?? 0)")
    assert 0 < sum(sizes) < 300_000
    assert not page.workers


@pytest.mark.parametrize(("scheme", "width"), [("light", 1360), ("dark", 1360), ("light", 320)])
def test_both_tabs_fit_the_screen_and_break_no_accessibility_rule(visit, scheme, width):
    size = {"width": width, "height": 800}
    page = visit(address(INCIDENT, "steps"), color_scheme=scheme, viewport=size)
    for _ in ("steps", "decisions"):
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_role("button", name="restart-script", exact=True).click()
