"""A decision's page and its answers, after the decision has been changed."""

import re

import pytest

from tests.support.cstp import Cstp
from tests.support.inspector import operator
from tests.support.product import ask, run, write


@pytest.fixture
def bot(server):
    return Cstp(server, "bot", session="s")


@pytest.fixture
def page(server):
    headers = operator()

    def get(path):
        reply = server.get(path, headers=headers)
        assert reply.status_code == 200, reply.text
        return reply.text

    return get


def section(html, title):
    return re.search(f"<h2>{title}</h2>(.*?)</section>", html, re.DOTALL)[1]


def words(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_every_change_is_shown_from_and_to(bot, page):
    name = bot.decide("Use a queue", confidence=0.9)["id"]
    bot("reviewDecision", id=name, outcome="failure", lessons="Queues <b>fill")
    bot("reviewDecision", id=name, outcome="partial")
    bot("updateDecision", id=name, updates={"confidence": 0.2, "reasons": [{"text": "cheap"}]})
    shown = words(section(page(f"/decisions/{name}"), "Changes"))
    for change in (
        "Outcome: failure Lessons: Queues &lt;b&gt;fill",
        "Outcome: failure → partial Lessons: Queues &lt;b&gt;fill → (removed)",
        "Confidence: 0.9 → 0.2 Reasons: analysis: cheap",
    ):
        assert change in shown
    printed = run("decisions", "show", name).out
    assert "confidence 0.2 (0.9 before the outcome)" in printed
    assert "outcome from failure to partial" in printed


def test_convergence_links_to_what_was_found_and_a_warning_is_listed_once(bot, page, home):
    write(home / "guardrails/r.yaml", "{id: careful, condition_stakes: high, message: Mind it}")
    earlier = bot("recordDecision", decision="Retry with backoff")["id"]
    for query in ("retry", "backoff"):
        bot("queryDecisions", query=query, retrievalMode="keyword")
    bot.check("Go", stakes="high")
    html = page(f"/decisions/{bot.decide('Go', stakes='high')['id']}")
    assert f'href="/decisions/{earlier}">Retry with backoff' in section(html, "Convergence")
    assert section(html, "Guardrails").count("Mind it") == 1


@pytest.mark.both_engines
def test_a_search_finds_a_decision_by_its_id(bot, page):
    name, other = (bot("recordDecision", decision=text)["id"] for text in ("One", "Two"))
    for written in (name, name[:6], f"dec_{name}"):
        html = page(f"/decisions?q={written}")
        assert (f"/decisions/{name}" in html, f"/decisions/{other}" in html) == (True, False)
        assert ask("decisions", "search", written)[0]["id"] == name
    assert ask("decisions", "search", name, "--stakes", "low") == []


def test_an_updated_decision_has_its_new_text_everywhere(bot, page):
    name = bot.decide("Use polling", confidence=0.9)["id"]
    bot("updateDecision", id=name, updates={"decision": "Use webhooks", "confidence": 0.4})
    node = ask("decisions", "show", name)["node"]
    paths = ("/sessions/s", f"/sessions/s?node={node}", f"/ask/why?thing={name}", "/decisions")
    shown = [page(path) for path in (*paths, "/report?session=s")]
    shown += [run(*command).out for command in (["why", name], ["report", "s"], ["show", "s"])]
    for text in shown:
        # The lookup that followed the decision quotes the text that it then had.
        text = re.sub("Retrieved decision .{10}Use polling", "", text)
        assert ("Use webhooks" in text, "Use polling" in text) == (True, False), text


@pytest.mark.both_engines
def test_calibration_judges_the_confidence_that_was_held_before_the_outcome(bot, server):
    for _ in range(3):
        name = bot.decide(confidence=0.5, reasons=[{"text": "why not"}])["id"]
        bot("updateDecision", id=name, updates={"confidence": 0.9})
        bot("reviewDecision", id=name, outcome="failure")
    for hindsight in (0.3, 0.1):
        bot("updateDecision", id=name, updates={"confidence": hindsight})
    assert bot("getCalibration", filters={"minDecisions": 1})["overall"]["brierScore"] == 0.81
    assert bot("getReasonStats", minReviewed=1)["byReasonType"][0]["avgConfidence"] == 0.9
    (point,) = server.get("/api/decisions", headers=operator()).json()["figures"]["points"]
    assert point["confidence"] == pytest.approx(0.9)
    assert bot("listDecisions", maxConfidence=0.2)["total"] == 1
