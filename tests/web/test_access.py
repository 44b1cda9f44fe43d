"""Who gets in, and what each of them may see, on every route."""

import http.client
import os
import re
import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.clones import Clock, Clone, Session
from tests.support.inspector import Inspector, knowledge, operator
from tests.support.product import (
    ask,
    bearer,
    configure,
    eventually,
    hook,
    run,
    token,
    tool_event,
    write,
)
from tests.support.vaults import Vault
from thoughtgraph.access.sign_in import link_code
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import SECOND, now
from thoughtgraph.web.routes import web_routes

OPEN_TO_ALL = ("/sign-in", "/sign-out", "/static/{name}")
QUESTIONS = ("why", "why-not", "impact", "audit", "insights", "whatif", "replay", "diff", "report")
ROLE = "[inspector.roles]\nsupport = ['bot']\n"


def work(agent, mark):
    """A session with one of everything, all of which has the mark. Returns its parameters."""
    unit = f"{{id: {mark}-unit, path: a.md, intent: kettle {mark}}}"
    manifest = write(f"{mark}/knowledge.yaml", f"project: {mark}\nunits: [{unit}]").absolute()
    write(f"{mark}/a.md", "text")
    vault = Vault(agent, f"{agent}-session", manifest=manifest, title=f"{mark} title")
    claim = vault.claim(f"kettle {mark} claim")
    (cited,) = vault("read", id=claim)["evidence"]
    vault.session.load(f"kettle {mark}")
    vault.session.query("kettle", retrieval_mode="keyword")
    decision = vault.session.decide(f"kettle {mark} decision")["id"]
    with vault.session as session, session.call("Write", {"file_path": f"/{mark}/file.py"}):
        pass
    shown = ask("show", session.id)
    return {
        "agent": agent, "vault": vault("status")["vault"], "record": claim, "decision": decision,
        "session": session.id, "sessionId": session.id, "path": cited["path"],
        "sha256": cited["sha256"], "manifest": str(manifest), "first": shown["traces"][0]["id"],
        "second": shown["traces"][0]["id"], "node": shown["decisions"][0]["node"], "run": 1,
    }  # fmt: skip


def code_work(mark):
    """A repository in which only a host has worked. Returns the places that name it."""
    clone = Clone(Path("kitchen").absolute(), Clock())
    session = Session("coder", clone.root, clone.clock, clone).asked(f"kettle {mark} request")
    session.wrote("boil.py", f"def boil_the_kettle():\n    return 'the {mark} source'\n")
    session.ran(f"git commit --no-verify -m {mark}")
    clone.commit(message=f"kettle {mark} commit")
    session.imported()
    return ["kitchen", "kitchen/boil.py", "kitchen/HEAD"]


def requests_about(known):
    """Every route, with and without each parameter that could reach what `work` made."""
    place = {f"p.{name}": known[name] for name in ("agent", "vault", "record")}
    plain = {name: value for name, value in known.items() if name not in ("node", "places")}
    queries = [{}, plain, place, {"p.vault": known["vault"]}, {"q": "kettle", "steps": 1}]
    queries += [{"thing": thing} for thing in (known["record"], known["decision"], "file.py")]
    queries += [{"node": known["node"] - back} for back in range(8)]
    queries += [{"p.view": view, "p.q": "kettle"} for view in ("browse", "search", "settings")]
    queries += [{"line": 1}, {"edits": 1}, {"thing": "boil.py:1"}, {"thing": "HEAD"}]
    parts = {"{question}": QUESTIONS, "{place:path}": known.get("places", ["none"])}
    for route in web_routes():
        for part in parts.get(route.path.rpartition("/")[2], [""]):
            path = route.path.replace(":path", "")
            path = path.format(question=part, place=part, name="", **known)
            method = "GET" if "GET" in route.methods else "POST"
            if route.path not in OPEN_TO_ALL:
                yield from ((method, f"{path}?{urlencode(query)}") for query in queries)


def send(server, method, path, headers):
    with server.http.stream(
        method, path, headers=headers, json={} if method == "POST" else None
    ) as reply:
        endless = "event-stream" in reply.headers.get("content-type", "")
        return reply.status_code, "" if endless else reply.read().decode()


@pytest.mark.both_engines
def test_every_route_with_no_token_an_agents_token_and_a_limited_role(server):
    configure(ROLE)
    theirs, ours = work("clerk", "hush"), work("bot", "seen")
    theirs["places"] = code_work("hush")
    agent, admin = bearer(token("--agent", "clerk")), operator("admin")
    limited = operator("admin", "--role", "support")
    shown_to_admin, shown_to_role = set(), set()
    for method, path in requests_about(theirs):
        assert send(server, method, path, {})[0] == 401, path
        assert send(server, method, path, agent)[0] == 403, path
        status, text = send(server, method, path, limited)
        # A form shows again what was typed into it.
        assert status < 500, path
        assert "hush" not in text.replace("hush/knowledge.yaml", "").replace("hush%2F", ""), path
        status, text = send(server, method, path, admin)
        assert status < 500, path
        shown_to_admin |= {urlsplit(path).path} if "hush" in text else set()
    for method, path in requests_about(ours):
        status, text = send(server, method, path, limited)
        assert (status < 500, "hush" in text) == (True, False), path
        shown_to_role |= (
            {urlsplit(path).path}
            if re.search(r"\bseen (claim|dec|tit)|kettle seen", text)
            else set()
        )
    for shown in (shown_to_admin, shown_to_role):
        assert {"/", "/plugin", "/original", "/api/activity", "/ask/why", "/report"} <= shown
    assert {"/code/kitchen/boil.py", "/commits/kitchen/HEAD", "/search", "/audit"} <= shown_to_admin


def test_viewing_needs_the_switch_and_on_a_shared_host_an_admin(server):
    known, reader, admin = work("bot", "seen"), operator(), operator("admin")
    routes = {(method, urlsplit(path).path) for method, path in requests_about(known)}
    routes.add(("GET", "/events"))

    def refused(headers):
        return {path for method, path in routes if send(server, method, path, headers)[0] == 403}

    everything = {path for _, path in routes}
    assert (refused(reader), refused(admin)) == ({"/api/membership"}, set())
    configure("[inspector]\nshared_host = true")
    assert (refused(reader), refused(admin)) == (everything, set())
    configure("[inspector]\noperator_read = false")
    assert refused(admin) == everything
    configure("")
    nobody = operator("read", "--role", "unlisted")
    assert server.get("/api/sessions", headers=nobody).json()["total"] == 0


def test_a_role_cannot_move_an_agent_into_a_store_that_it_cannot_see(server):
    configure(ROLE)
    Vault("clerk").page("Ledger")
    share = {"change": "share_existing", "agent": "clerk", "label": "Team"}
    limited = operator("admin", "--role", "support")
    assert server.post("/api/membership", json=share, headers=limited).status_code == 403
    assert server.post("/api/membership", json=share, headers=operator("admin")).status_code == 200
    join = {"change": "use_named", "agent": "bot", "store": "team"}
    assert server.post("/api/membership", json=join, headers=limited).status_code == 403


def test_a_conversations_records_are_in_no_view_answer_or_report(server):
    known = work("bot", "seen")
    secret = token("--agent", "bot", "--conversation", "room:1")
    group = Vault("bot", known["session"], url=server.url, token=secret)
    told = {"items": [{"text": "kettle hush"}]}
    hook(tool_event(known["session"], "c1", tool="mcp__thoughtgraph__vault_remember", given=told))
    claim = group.claim("kettle hush")
    (cited,) = group("read", id=claim)["evidence"]
    assert group.found("kettle") == [claim]
    group.session.load("kettle")
    group.session.decide("Boil it")
    group.session.close()
    admin = operator("admin")
    known |= {"record": claim, "path": cited["path"], "sha256": cited["sha256"]}
    known["node"] = ask("show", known["session"])["decisions"][-1]["node"]
    for method, path in requests_about(known):
        text = send(server, method, path, admin)[1]
        assert "hush" not in text, path
        assert claim in path or claim not in text, path
    assert not re.search(f"hush|{claim}", run("report", known["session"]).out)


def test_a_link_signs_in_once_with_a_cookie_that_scripts_cannot_read(inspector, server):
    page = inspector.open("/decisions", signed_in=False)
    expect(page.locator("h1")).to_have_text("Sign in to thoughtgraph")
    link = ask("open")["url"]
    code = link.partition("code=")[2]
    assert server.get("/api/sessions", headers=bearer(code)).status_code == 401
    page.goto(f"{link}&next=//elsewhere.example")
    expect(page.locator("h1")).to_have_text("Overview")
    (cookie,) = [each for each in page.context.cookies() if each["value"].startswith("tg_")]
    assert (cookie["httpOnly"], cookie["sameSite"], code in server.log) == (True, "Lax", False)
    with Services(load_settings()) as services:
        stale = link_code(services.tokens, now() - 301 * SECOND)
    assert [server.get(f"/sign-in?code={each}").status_code for each in (code, stale)] == [401, 401]
    shown = {"cookie": f"{cookie['name']}={cookie['value']}"}
    assert server.get("/api/sessions", headers=shown).status_code == 200
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in to thoughtgraph")
    assert server.get("/api/sessions", headers=shown).status_code == 401


def test_a_token_signs_in_until_it_is_revoked(inspector):
    page = inspector.open("/decisions", signed_in=False)
    page.get_by_label("token").fill(token("--agent", "bot"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("needs an operator's token")
    made = ask("token", "create", "--scope", "operator.read")
    page.get_by_label("token").fill(f" {made['token']} ")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Decisions")
    ask("token", "revoke", made["id"])
    expect(page.locator("h1")).to_have_text("Sign in to thoughtgraph")


def test_another_site_cannot_change_membership_with_the_cookie(server):
    server.get(ask("open")["url"])
    grant = {"change": "grant", "agent": "bot", "conversation": "room"}
    for headers in ({}, {"origin": "http://localhost:1"}, {"origin": "null"},
                    {"origin": server.url, "sec-fetch-site": "cross-site"}):  # fmt: skip
        assert server.post("/api/membership", json=grant, headers=headers).status_code == 403
    reply = server.post("/api/membership", json=grant, headers={"origin": server.url})
    assert reply.json()["outcome"] == "applied"


def test_the_policy_allows_no_inline_script_and_only_the_panel_is_framed(serve):
    configure("[inspector]\nframe_ancestors = ['https://chat.example']")
    server, headers = serve(), operator()
    page, panel = (
        server.get(path, headers=headers).headers["content-security-policy"]
        for path in ("/", "/activity?sessionId=s")
    )
    assert re.search("script-src 'self';.* img-src 'self';.*frame-ancestors 'none'$", page)
    assert panel.endswith("frame-ancestors 'self' https://chat.example")


def test_a_change_event_carries_nothing_and_an_open_stream_delays_no_stop(server):
    with server.http.stream("GET", "/api/changes", headers=operator()) as reply:
        lines = reply.iter_lines()
        assert next(lines).startswith("retry")
        Vault().page("Kettle")
        assert [next(lines) for _ in range(3)] == ["", "event: change", "data:"]
        server.process.terminate()
        assert set(lines) <= {"", "event: change", "data:"}
    assert (server.process.wait(), "rror" in server.log) == (0, False)


@pytest.mark.parametrize("strips", [True, False])
def test_it_works_behind_a_proxy_under_a_base_path(browser, serve, strips):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            assert self.path.startswith("/tg/")
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            behind = http.client.HTTPConnection(urlsplit(server.url).netloc)
            behind.request(self.command, self.path[3 * strips :], body, dict(self.headers))
            reply = behind.getresponse()
            self.send_response(reply.status)
            for name, value in reply.getheaders():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while part := reply.read1():
                self.wfile.write(part)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    proxy = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    proxy.handle_error = lambda *arguments: None
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    root = f"http://127.0.0.1:{proxy.server_port}/tg"
    configure(f"[server]\npublic_url = '{root}/'")
    server, vault = serve(), Vault()
    vault.page("Kettle")
    inspector = Inspector(browser, server)
    inspector.root = root + "/"
    page = inspector.open(knowledge(view="browse"))
    vault.page("Toaster", "Beside the [[Kettle]].")
    page.get_by_role("link", name="Toaster").click()
    page.locator(".prose a").click()
    expect(page.locator("h1")).to_have_text("Kettle")
    page.get_by_role("link", name="Sessions").click()
    page.locator("[data-row]").click()
    expect(page.locator("#activity li")).to_have_count(2)
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in to thoughtgraph")
    inspector.close()
    proxy.shutdown()


def test_open_starts_a_server_once_and_opens_the_browser(home, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as gone:
        write(home / "server-address.txt", f"http://127.0.0.1:{gone.getsockname()[1]}")
    program = write(tmp_path / "browser", f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    program.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(program))
    first = subprocess.run(["thoughtgraph", "open", "--port", "0"], capture_output=True, text=True)
    pid = int(re.search(r"kill (\d+)", first.stderr)[1])
    try:
        eventually((tmp_path / "opened").exists)
        again = ask("open")
        assert (tmp_path / "opened").read_text() == first.stdout
        assert (again["pid"], urlsplit(again["url"]).port) == (None, urlsplit(first.stdout).port)
    finally:
        os.kill(pid, signal.SIGTERM)
