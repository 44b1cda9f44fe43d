"""Data that we did not make, and sessions that several agents share."""

import html
import json
import re

import pytest

from tests.support.cstp import Cstp
from tests.support.inspector import knowledge, operator
from tests.support.product import ask, configure, eventually, sql, write
from tests.support.vaults import Vault

pytestmark = pytest.mark.both_engines
MARKUP = "<img src=x>"


def shown(server, path, headers):
    reply = server.get(path, headers=headers)
    assert (reply.status_code < 500, MARKUP in reply.text) == (True, False), path
    return reply.text


def test_any_question_can_be_asked_of_any_node(server):
    units = [
        {"id": MARKUP, "outcome": "selected", "path": "a.md"},
        {"id": "u" * 600, "outcome": "skipped", "rejected_by": MARKUP},
    ]
    for manifest in ("vault:made-up", None):
        trace = {"session_id": "s", "ts": "2026-07-06T09:15:02Z", "task": MARKUP, "units": units}
        assert server.post("/trace", json=trace | {"manifest": manifest}).is_success
    sent = {"inputs": [{}, {"type": "trace"}], "steps": [{}, {"inputs_used": ["gone"]}]}
    Cstp(server, session="s").decide(MARKUP, deliberation=sent)
    headers = operator()
    for (node,) in sql("SELECT id FROM entries"):
        assert "Side panel" in shown(server, f"/sessions/s?node={node}", headers)
        for question in ("why", "why-not", "impact", "report"):
            for thing in ("", "absent", "u" * 600):
                shown(server, f"/ask/{question}?node={node}&thing={thing}", headers)
    assert "Ledger head" in shown(server, "/ask/report?session=s", headers)


def test_an_imported_decision_opens_whatever_its_id(server):
    names = [" spaced ", "dec_12345", "12345", "a/b?c", ".."]
    for number, name in enumerate(names):
        text = f"id: {json.dumps(name)}\ndecision: Choice {number}\nconfidence: 7\ndate: 2026-01-02"
        write(f"store/{number}.yaml", text)
    ask("import", "store")
    headers = operator()
    rows = re.findall(
        r'data-row href="([^"]+)">\s*.*?(Choice \d)', shown(server, "/decisions", headers)
    )
    assert len(rows) == len(names)
    for address, wording in rows:
        assert wording in shown(server, html.unescape(address), headers)
    assert "Choice 1" in ask("why", "dec_12345")["title"]


def test_a_bad_filter_or_time_zone_leaves_the_page_usable(server):
    headers = operator()
    page = shown(server, "/decisions?since=soon", headers)
    assert ('role="alert"' in page, "Search the decisions" in page) == (True, True)
    assert server.get("/api/decisions?since=soon", headers=headers).status_code == 400
    for zone in ("America", "__init__/x", "a/" * 2000 + "b"):
        assert "Overview" in shown(server, "/", headers | {"cookie": f"thoughtgraph_zone={zone}"})


def test_a_role_learns_nothing_of_another_agent_in_a_session_that_they_share(server):
    configure("[inspector.roles]\nsupport = ['bot']")
    ours = Vault("bot", "s")
    assert ours.session.flush(60)  # A session belongs to the agent that announces it first.
    theirs = Vault("clerk", "s")
    ours.claim("Ours")
    secret = theirs.claim("hush money")
    theirs.session.load("hush")
    theirs.session.think("hush thought")
    other = theirs.session.decide("hush about the kettle")["id"]
    bot = Cstp(server, "bot", "s")
    bot("getDecision", id=other)
    for query in ("kettle", "the kettle"):
        bot("queryDecisions", query=query, retrievalMode="keyword")
    own = bot("recordDecision", decision="Boil it")["id"]

    paths = ["/api/overview", "/api/sessions/s", f"/api/decisions/{own}", "/report?session=s"]
    paths += [f"/api/ask/why?thing={own}"]
    paths += [f"/api/sessions/s?node={node}" for (node,) in sql("SELECT id FROM entries")]
    limited = operator("read", "--role", "support")
    for path in paths:
        reply = server.get(path, headers=limited)
        assert reply.status_code == 200, path
        assert not re.findall(f".{{0,60}}(?:hush|{secret}|{other})", reply.text), path
    for path in ("/api/sessions/s?q=hush", "/api/sessions?q=hush&steps=1"):
        totals = [server.get(path, headers=each).json()["total"] for each in (limited, operator())]
        assert (totals[0], totals[1] > 0) == (0, True)


def test_a_record_that_an_edit_broke_is_shown_as_invalid_with_the_line(server):
    vault, headers = Vault(), operator()
    name = vault.page("Kettle")
    path = vault.session.read(name)["path"]
    file = vault.root / path
    file.write_text(file.read_text().replace("kind: page", "kind: 3"))
    eventually(lambda: "This record is invalid" in shown(server, knowledge(record=name), headers))
    assert re.search(f"{path}:\\d", shown(server, knowledge(record=name), headers))


def test_a_comment_stays_hidden_where_a_long_body_is_cut(server):
    vault = Vault()
    name = vault.page("Long")
    with (vault.root / vault.session.read(name)["path"]).open("a") as file:
        file.write("word " * 11_990 + "\n\n<!-- one\n\n" + "two " * 50 + "-->\n\nend")
    eventually(lambda: "two" in shown(server, knowledge(record=name), operator()))
    page = shown(server, knowledge(record=name), operator())
    prose = page.partition('class="prose"')[2].partition("File details")[0]
    assert ("two" in prose, "end" in prose) == (False, True)
