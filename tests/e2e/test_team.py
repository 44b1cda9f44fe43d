import contextlib
import json
import os
import shutil
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.cstp import Cstp, texts
from tests.support.load import harness_trace, parcel, spans
from tests.support.postgres import PASSWORD
from tests.support.product import (
    ask,
    bearer,
    configure,
    eventually,
    files_holding,
    hook,
    locked_ledger,
    refusal,
    run,
    sql,
    steps,
    token,
    tool_event,
)
from tests.support.vaults import Vault
from thoughtgraph.app.services import Services
from thoughtgraph.client import Session
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import DAY, format_time, now, to_datetime
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.writer import MOST_QUEUED

PUBLIC = '[server]\npublic_url = "https://record.example"\n'
INGEST = {
    "/v1/events": [parcel("s", "by-client")],
    "/hook": tool_event("s", "by-hook"),
    "/trace": harness_trace("s", "task"),
    "/v1/traces": spans({"session.id": "s"}),
}


def test_two_hosts_share_a_database_and_one_has_the_vault(postgres, serve, monkeypatch, tmp_path):
    first, secret = serve(), token("--agent", "bot")
    monkeypatch.setenv("THOUGHTGRAPH_HOME", str(tmp_path / "second"))
    second = serve()
    Cstp(first, session="s", secret=secret).think("begun here")
    assert texts(Cstp(second, session="s", secret=secret).decide()) == ["begun here"]

    def send(n):
        return (first, second)[n % 2].post("/v1/events", json=[parcel("p", f"c{n // 2}")])

    with ThreadPoolExecutor(8) as pool:
        assert {reply.status_code for reply in pool.map(send, range(200))} == {204}
    assert len(steps("p", "call_id")) == 100
    with (here := Vault(url=first.url, token=secret)).session:
        here.claim("The pool has ten connections")
    there = Vault(url=second.url, token=secret)
    with there.session, pytest.raises(StorageError, match=f"served by {first.url}"):
        there.found("pool")
    loaded = second.post("/v1/tools/load_context", json={"task": "pool"}, headers=bearer(secret))
    assert f"the vault was left out: the vault is served by {first.url}" in loaded.text
    assert ask("backup", "backup")["vaults_elsewhere"] == [first.url]
    assert ask("verify")["ok"]


def test_migrate_keeps_the_head_and_mixes_no_ledgers(cluster, home, monkeypatch, move_to):
    ask("example")
    ask("import", t.transcript("t.jsonl", t.call("gone", "c", 1)))
    ask("forget", "gone")
    url = cluster.new_database()
    ask("migrate", "--to", url)
    (home / "ledger.db.moved").unlink()
    with (vault := Vault()).session:
        vault.page("Runbook", "Restart the pool.")
    head, sessions = ask("verify")["head"], [ask("show", s["id"]) for s in ask("sessions")]
    said = run("migrate", "--to", url)
    assert (head in said.out, PASSWORD in said.out + said.err) == (True, False)
    with monkeypatch.context() as shared:
        shared.setenv("THOUGHTGRAPH_DATABASE_URL", url)
        assert ask("verify")["head"] == head
        assert [ask("show", s["id"]) for s in ask("sessions")] == sessions
        assert ask("vault", "search", "restart", "--agent", "bot")[0]["title"] == "Runbook"
    move_to("other")
    ask("example")
    assert "ledger.not-empty" in refusal("migrate", "--to", url)
    assert ask("verify")["ok"]


def test_after_migrate_nothing_is_recorded_in_the_old_ledger(cluster, server, monkeypatch):
    server.post("/v1/events", json=[parcel("s", "before")])
    ask("migrate", "--to", url := cluster.new_database())
    hook(tool_event("s", "spooled"))
    assert server.post("/v1/events", json=[parcel("s", "refused")]).status_code == 503
    eventually(lambda: "the ledger has moved to postgresql://" in server.log)
    said = refusal("sessions")
    assert ("THOUGHTGRAPH_DATABASE_URL" in said, PASSWORD in said) == (True, False)
    assert sql("SELECT call_id FROM events") == [("before",)]
    server.kill()
    monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", url)
    assert steps("s", "call_id") == ["before", "spooled"]


def test_a_restored_vault_is_said_to_be_where_it_now_is(cluster, serve, move_to, monkeypatch):
    with (vault := Vault()).session:
        vault.claim("The pool has ten connections")
    ask("backup", "backup")
    move_to("restored")
    monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", cluster.new_database())
    ask("restore", "backup")
    server = serve()
    monkeypatch.setenv("THOUGHTGRAPH_HOME", "second")
    eventually(lambda: f"served by {server.url}" in refusal("vault", "list", "--agent", "bot"))


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun%ter2"])
def test_no_refusal_quotes_the_password(cluster, monkeypatch, password):
    monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", cluster.url("x").replace(PASSWORD, password))
    said = refusal("sessions")
    assert ("ledger.unavailable" if password == "hunter2" else "ledger.bad-url") in said
    assert "ter2" not in said


def test_a_database_that_is_newer_or_not_ours_is_refused(postgres):
    sql("CREATE TABLE sessions (theirs TEXT)")
    assert "ledger.foreign" in refusal("sessions")
    sql("DROP TABLE sessions")
    ask("sessions")
    sql("UPDATE thoughtgraph_schema SET version = 999")
    assert "ledger.newer" in refusal("sessions")


@pytest.mark.both_engines
def test_a_phrase_is_found_anywhere_in_a_long_text():
    filler = ["the", "pool"] * 20_000
    with Services(load_settings()) as services:
        rows = {
            1: ([], [], [*filler, "drain", "the", "c++", "é" * 2000]),
            2: (["c++"], ["drain"], []),
        }
        services.ledger.write(lambda tx: tx.db.index_text("record_text", rows))
        with services.ledger.read() as db:

            def found(words, mode, **options):
                query, values = db.matching("record_text", words.split(), mode, **options)
                return [row for row, _ in db.rows(f"{query} ORDER BY 2 DESC", *values)]

            assert found("drain the c++", "phrase") == found("é" * 2000, "all") == [1]
            assert found("c++ drain", "phrase") == found("drain absent", "all") == []
            assert found("drain c++", "all") == found("drain absent", "any") == [2, 1]
            assert found("drain", "any", in_body=False) == [2]


@pytest.mark.both_engines
def test_a_public_server_records_only_with_an_agents_token(serve):
    configure(PUBLIC)
    server, secret = serve("--log", "json"), token("--agent", "bot")
    operator = bearer(token("--scope", "operator.admin"))
    for route, content in INGEST.items():
        assert server.post(route, json=content).status_code == 401
        assert server.post(route, json=content, headers=bearer("tg_no")).status_code == 401
        assert server.post(route, json=content, headers=operator).status_code == 403
    assert server.post("/filter/x", content="text").status_code == 401
    assert ask("sessions") == []
    proxied = {"host": "record.example", "origin": "https://record.example"}
    assert server.post(f"/trace?token={secret}", json=INGEST["/trace"], headers=proxied).is_success
    for route, content in INGEST.items():
        assert server.post(route, json=content, headers=bearer(secret)).is_success
    assert [(s["agent"], s["steps"], s["traces"]) for s in ask("sessions")] == [("bot", 3, 1)]
    assert server.get("/metrics").status_code == 401
    metrics = server.get("/metrics", headers=operator).text
    assert 'thoughtgraph_requests_total{route="/trace",status="204"} 2' in metrics
    assert f"thoughtgraph_events {ask('verify')['events']}\n" in metrics
    logged = [json.loads(line) for line in server.log.splitlines()]
    assert ("/trace", 204) in [(line.get("route"), line.get("status")) for line in logged]
    assert secret not in server.log


@pytest.mark.both_engines
def test_a_token_cannot_write_into_another_agents_session(server):
    alice, bob = (bearer(token("--agent", name)) for name in ("alice", "bob"))
    for route, content in INGEST.items():
        server.post(route, json=content, headers=alice)
    head = ask("verify")["head"]
    for route, content in [
        *INGEST.items(),
        ("/v1/events", [parcel("own", "c"), parcel("s", "c", agent="alice")]),
    ]:
        assert server.post(route, json=content, headers=bob).status_code == 403, content
    assert ask("verify")["head"] == head
    for sender in (alice, bob):
        assert server.post("/hook", json=tool_event(None, "c"), headers=sender).is_success


def test_a_call_that_names_no_session_stays_out_of_another_agents_too(server):
    alice, bob = (bearer(token("--agent", name)) for name in ("alice", "bob"))
    days = [to_datetime(now() + days * DAY).date() for days in (0, 1)]
    server.post("/v1/events", json=[parcel(f"alice-{day}", "c") for day in days], headers=bob)
    reply = server.post("/v1/tools/load_context", json={"task": "pool"}, headers=alice)
    assert (reply.status_code, "access.foreign-session" in reply.text) == (403, True)


@pytest.mark.both_engines
@pytest.mark.parametrize("first", ["alice", "bob"])
def test_no_join_takes_what_a_token_sent_into_another_agents_session(server, first):
    copied = parcel("s", "copied", source="transcript")
    asking = parcel("s", "asks", body={"tool": "kcp_trace", "cwd": "/app"})
    at = {"project": "/app", "ts": format_time(asking["at"])}
    requests = {
        "alice": [
            ("/hook", tool_event("s", "by-hook")),
            ("/v1/traces", spans({"session.id": "s", "gen_ai.tool.call.id": "root"})),
            ("/v1/events", [copied, asking]),
        ],
        "bob": [
            ("/v1/traces", spans({"gen_ai.tool.call.id": "child"}, 2, parentSpanId=f"{1:016x}")),
            ("/v1/traces", spans({"gen_ai.tool.call.id": "by-hook"}, 3, status={"code": 2})),
            ("/v1/traces", spans({"gen_ai.tool.call.id": "same-id"})),
            ("/trace", harness_trace("made-up", "task") | at),
            ("/v1/events", [copied | {"session": "own", "source": "hook"}]),
        ],
    }
    for agent in sorted(requests, key=lambda name: name != first):
        headers = bearer(token("--agent", agent))
        for route, content in requests[agent]:
            assert server.post(route, json=content, headers=headers).is_success
    found = {s["id"]: (s["agent"], s["steps"], s["failed"], s["traces"]) for s in ask("sessions")}
    assert found == {
        "s": ("alice", 4, 0, 0),
        f"bob-{'a' * 32}": ("bob", 3, 1, 0),
        "made-up": ("bob", 0, 0, 1),
        "own": ("bob", 1, 0, 0),
    }


class Team:
    """A server with a data folder of its own, and the test's folder as an agent's machine."""

    def __init__(self, serve, folder, database):
        self._serve, self._folder, self._database = serve, folder, database
        with self.on_the_server():
            configure(PUBLIC)
            self.token, self.other_token = (token("--agent", name) for name in ("bot", "other"))
            self.server = serve()
        self.url = self.server.url

    @contextlib.contextmanager
    def on_the_server(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("THOUGHTGRAPH_HOME", str(self._folder))
            patch.delenv("THOUGHTGRAPH_URL", raising=False)
            if self._database:
                patch.setenv("THOUGHTGRAPH_DATABASE_URL", self._database)
            yield

    def restart(self):
        with self.on_the_server():
            self.server = self._serve("--port", self.url.rpartition(":")[2])

    def calls(self):
        with self.on_the_server():
            found = sql("SELECT call_id, source, agent FROM events WHERE kind = 'step'")
        return sorted(found)


@pytest.fixture
def team(serve, tmp_path, home, monkeypatch):
    database = os.environ.get("THOUGHTGRAPH_DATABASE_URL")
    monkeypatch.delenv("THOUGHTGRAPH_DATABASE_URL", raising=False)
    yield Team(serve, tmp_path / "server", database)
    shutil.rmtree(home / "outbox", ignore_errors=True)  # Which ends any sender that still waits.


def test_a_connected_hook_delivers_each_event_once_through_an_outage(team, home):
    assert "remote.refused" in refusal("connect", "claude-code", "--server", team.url)
    assert not Path(".claude").exists()
    ask("connect", "claude-code", "--server", team.url, "--token", team.token)
    assert files_holding(home.parent, team.token) == [home / "remote.json"]
    assert stat.S_IMODE((home / "remote.json").stat().st_mode) == 0o600
    hook(tool_event("s", "c0"))
    eventually(team.calls)
    team.server.kill()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(hook, [tool_event("s", f"c{n}") for n in range(9)]))
    assert "remote.unavailable" in refusal("send")
    assert not ask("doctor", status=1)["ok"]
    team.restart()
    hook(tool_event("s", "c9"))
    eventually(lambda: not list(home.glob("outbox/*/spool/*")), 60)
    assert team.calls() == [(f"c{n}", "hook", "bot") for n in range(10)]
    assert ask("sessions") == []


def test_a_hook_does_not_wait_for_a_silent_server(monkeypatch, home):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("THOUGHTGRAPH_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        hook(tool_event("s", "c"))
        silent.settimeout(30)
        # The hook has ended and closed its pipes, and its sender can still be answered.
        with silent.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            eventually(lambda: not list(home.glob("outbox/*/spool/*")))


def test_import_and_the_client_send_and_a_refusal_holds_up_nothing(team, monkeypatch):
    team.server.post("/v1/events", json=[parcel("theirs", "x")], headers=bearer(team.other_token))
    monkeypatch.setenv("THOUGHTGRAPH_URL", team.url)
    monkeypatch.setenv("THOUGHTGRAPH_TOKEN", "tg_mistyped")
    t.transcript("t.jsonl", t.call("s", "c1", 1), t.call("theirs", "c2", 2), t.call("s", "c3", 3))
    assert "401" in refusal("import", "t.jsonl")
    monkeypatch.setenv("THOUGHTGRAPH_TOKEN", team.token)
    delivery = ask("send", status=1)
    # Beside its step, each record gives an event for its session and one for its checkout.
    assert (delivery["sent"], delivery["refused"]) == (6, 3)
    assert '"checkout"' in Path(delivery["set_aside"]).read_text()
    assert "c2" in Path(delivery["set_aside"]).read_text()
    assert ask("import", "t.jsonl")["unchanged_files"] == 1
    with Session("claimed", "s", timeout=30) as session, session.call("tool", call_id="c4"):
        pass
    assert team.calls() == [
        ("c1", "transcript", "bot"), ("c3", "transcript", "bot"), ("c4", "client", "bot"),
        ("c4", "client", "bot"), ("x", "client", "other"),
    ]  # fmt: skip
    assert ask("sessions") == []
    assert ask("import", "t.jsonl", "--local")["steps"] == 3


def test_a_client_outlasts_an_outage(team):
    team.server.kill()
    with Session("bot", "s", url=team.url, token=team.token, timeout=30) as session:
        with session.call("tool", call_id="c"):
            pass
        assert not session.flush()
        team.restart()
        eventually(session.flush)
    assert (session.dropped, len(team.calls())) == (0, 2)


@pytest.mark.sqlite_only
def test_sigterm_ends_the_server_cleanly(server, home):
    assert server.post("/v1/events", json=[parcel("s", "c")]).status_code == 204
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert not (home / "ledger.db-wal").exists()
    assert steps("s", "call_id") == ["c"]


def test_nesting_is_limited_and_brackets_in_text_do_not_count(server):
    def status(depth, text="x"):
        nested = json.loads("[" * depth + json.dumps(text) + "]" * depth)
        return server.post("/hook", json=tool_event("s", "c", tool_response=nested)).status_code

    assert [status(99), status(100)] == [204, 400]
    assert status(1, '\\"[{' * 50_000 + "\\") == 204
    for route in INGEST:
        headers = {"content-type": "application/json"}
        assert server.post(route, content="[" * 1_000_000, headers=headers).status_code == 400


@pytest.mark.both_engines
def test_a_full_queue_refuses_at_once_and_stores_all_that_it_took():
    taken = []
    with Services(load_settings()) as services:
        ledger = services.ledger
        with locked_ledger(), pytest.raises(StorageError, match="already waiting"):
            taken.extend(ledger.submit(lambda tx: True) for _ in range(2 * MOST_QUEUED))
        assert len(taken) >= MOST_QUEUED
        assert all(future.result(60) for future in taken)
