"""`impact`: from a document forward to the lines that drew on it."""

import json
from pathlib import Path

import pytest

from tests.support.conversations import Chat, commit, refund_story, sections
from tests.support.product import ask, bearer, refusal, token, write
from tests.support.vaults import Vault

STANDING = "Lines that drew on it and still stand"
GUIDE = "# Payments\nSend the same idempotency_key on a retry.\n"
MANIFEST = """
project: shop
units:
  - {id: payments, path: payments.md, intent: How to retry a refund, triggers: [refund]}
  - {id: limits, path: limits.md, intent: The limits of a refund, triggers: [refund]}
"""


@pytest.fixture
def chat():
    return Chat(cwd=str(Path.cwd()))


@pytest.fixture
def after(chat):
    before, after = refund_story(chat)
    commit(1, {"refunds.py": before, "docs/payments.md": GUIDE, "CLAUDE.md": "Be brief.\n"})
    commit(7, {"refunds.py": after})
    ask("import", chat.save("../s.jsonl"))
    return after


def test_a_document_leads_to_the_lines_that_stand_also_after_a_rename(after):
    (line,) = sections("impact", "docs/payments.md")[STANDING]
    assert line.startswith("refunds.py:2 ")
    Path("refunds.py").unlink()
    commit(8, {"billing/refunds.py": "import gateway\n" + after})
    (line,) = sections("impact", "docs/payments.md")[STANDING]
    assert line.startswith("billing/refunds.py:3 ")


def test_lines_that_were_replaced_are_said_to_be_gone(after):
    commit(8, {"refunds.py": "def refund(order):\n    raise Unsupported(order)\n"})
    found = sections("impact", "docs/payments.md")
    assert STANDING not in found
    assert "not at HEAD" in found["Other edits that drew on it"][0]


def test_only_the_revision_that_was_read_has_an_impact(after):
    commit(8, {"docs/payments.md": "Never retry.\n"})
    assert STANDING in sections("impact", "docs/payments.md@HEAD~1")
    assert sections("impact", "docs/payments.md@HEAD") == {}


def test_an_instruction_file_reaches_sessions_that_never_recorded_it(after):
    (session,) = sections("impact", "CLAUDE.md")["Sessions that probably had it"]
    assert session.startswith("Session s was probably given CLAUDE.md")


def test_a_web_page_leads_to_its_lines(chat):
    page = "https://gateway.example/retries"
    chat.prompt("Wait before a retry")
    chat.step("web", "WebFetch", {"url": page}, "Set RETRY_AFTER_SECONDS to 30.")
    chat.step("other", "WebFetch", {"url": f"{page}-v2"}, "Nothing here")
    chat.edit("e", "a.py", "pass", "RETRY_AFTER_SECONDS = 30", "pass\n")
    commit(7, {"a.py": "RETRY_AFTER_SECONDS = 30\n"})
    ask("import", chat.save("../s.jsonl"))
    assert sections("impact", f"{page}/#top")[STANDING][0].startswith("a.py:1 ")
    assert STANDING not in sections("impact", f"{page}-v2")
    assert sections("why", "a.py:1")["Drew on"][0].startswith(f"{page}, for RETRY_AFTER_SECONDS")
    assert "no recorded step fetched" in refusal("impact", "https://gateway.example/other")


def test_a_line_leads_to_the_one_unit_that_it_drew_on_and_back(chat, serve):
    files = {"knowledge.yaml": MANIFEST, "payments.md": GUIDE, "limits.md": "REFUND_CEILING is 9\n"}
    commit(1, files)
    server = serve("--manifest", "knowledge.yaml")
    headers = bearer(token("--agent", "claude-code")) | {"x-session-id": "s", "x-call-id": "load"}
    reply = server.post("/v1/tools/load_context", json={"task": "refund"}, headers=headers).json()
    assert len(reply["documents"]) == 2
    chat.prompt("Mend the refund")
    chat.step("load", "mcp__thoughtgraph__load_context", {"task": "refund"}, json.dumps(reply))
    chat.edit("e", "a.py", "pass", "charge(idempotency_key=order.id)", "pass\n")
    commit(7, {"a.py": "charge(idempotency_key=order.id)\n"})
    ask("import", chat.save("../s.jsonl"))
    (source,) = sections("why", "a.py:1")["Drew on"]
    assert "unit payments@" in source
    assert f"in trace {ask('show', 's')['traces'][0]['id'][:8]}" in source
    assert STANDING in sections("impact", "payments")
    assert STANDING not in sections("impact", "limits")


def test_a_unit_that_has_left_the_manifest_is_still_found(chat):
    write("knowledge.yaml", MANIFEST)
    ask("plan", "nothing relevant", "--session", "s")
    write("knowledge.yaml", MANIFEST.replace("limits", "ceilings"))
    ask("plan", "nothing relevant", "--session", "s")
    chat.read("r", "limits.md", "text")
    chat.shown()
    assert "Session s read" in sections("impact", "limits")["Sessions"][0]


def test_a_session_that_had_only_a_dependent_record_is_reached():
    writer = Vault("bot", "writing")
    base = writer.claim("The pool holds 200 connections")
    resting = writer.page("Checkout capacity", dependencies=[base])
    Vault("bot", "reading").session.read(resting)
    (session,) = [each for each in sections("impact", base)["Sessions"] if "reading" in each]
    assert f"depends on {base}" in session


def test_what_one_sub_agent_read_does_not_reach_another(chat):
    chat.prompt("Go")
    chat.read("r", "note.md", "text", isSidechain=True, agentId="a")
    chat.edit("b", "b.py", "1", "2", isSidechain=True, agentId="b")
    chat.edit("main", "main.py", "1", "2")
    chat.shown()
    (written,) = sections("impact", "note.md")["Written afterwards in those sessions"]
    assert written.endswith("main.py")
