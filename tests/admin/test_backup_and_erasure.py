import csv
import gzip
import io
import json
import os
import sqlite3
import stat
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.load import Load, harness_trace, spans, stored
from tests.support.product import (
    ask,
    configure,
    eventually,
    files_holding,
    hook,
    ledger_connection,
    refusal,
    run,
    sql,
    steps,
    token,
    tool_event,
    write,
)
from tests.support.vaults import Vault
from thoughtgraph.client import Session

pytestmark = pytest.mark.both_engines


def shown():
    """Without the ledger positions, which an export does not keep."""
    return [run("show", session["id"], "--all").out for session in ask("sessions")]


def test_a_backup_taken_under_load_restores_to_the_same_head(server, move_to):
    configure("[context]\nmax_units = 7\n")
    with Load(server.url) as load:
        eventually(lambda: "claim-3" in load.acknowledged)
        before = set(load.acknowledged)
        made = ask("backup", "backup")
    assert ask("verify", "--head", made["head"])["ok"]
    restored = move_to("restored")
    assert ask("restore", "backup")["head"] == made["head"]
    assert ask("verify", "--head", made["head"])["ok"]
    assert before <= set(stored())
    assert not sql("SELECT 1 FROM events WHERE kind = 'revision' AND body NOT LIKE '%\"agent\"%'")
    assert (restored / "config.toml").read_text() == "[context]\nmax_units = 7\n"
    assert stat.S_IMODE(Path("backup").stat().st_mode) == 0o700


def test_a_restore_has_the_very_head_and_files(home, move_to):
    ask("example")
    with (vault := Vault()).session:
        vault.page("Runbook", "Restart it.")
    head, page = ask("verify")["head"], next(vault.root.rglob("*unbook*.md"))
    ask("backup", "backup")
    assert "backup.exists" in refusal("backup", "backup")
    assert "backup.inside" in refusal("backup", home / "inside")
    restored = move_to("restored")
    ask("restore", "backup")
    assert (restored / page.relative_to(home)).read_bytes() == page.read_bytes()
    assert ask("vault", "search", "restart", "--agent", "bot")[0]["title"] == "Runbook"
    assert ask("verify")["head"] == head


def test_a_restore_overwrites_nothing_unasked_and_refuses_a_damaged_backup(move_to):
    ask("example")
    configure("# mine\n")
    ask("backup", "backup")
    other = move_to("other")
    ask("import", t.transcript("t.jsonl", t.call("s", "c", 1)))
    head = ask("verify")["head"]
    assert "already h" in refusal("restore", "backup")
    assert "restore.not-a-backup" in refusal("restore", ".")
    write("backup/config.toml", "# changed\n")
    assert "config.toml is missing or was changed" in refusal("restore", "backup", "--replace")
    assert ask("verify")["head"] == head
    assert not (other / "config.toml").exists()


@pytest.mark.sqlite_only
def test_replace_keeps_the_old_ledger_and_waits_for_the_server_to_stop(serve, monkeypatch):
    head = ask("backup", "backup")["head"]
    ask("example")
    later, server = ask("verify")["head"], serve()
    assert "restore.in-use" in refusal("restore", "backup", "--replace")
    server.kill()
    aside = ask("restore", "backup", "--replace")["replaced"]
    assert ask("verify")["head"] == head
    monkeypatch.setenv("THOUGHTGRAPH_HOME", aside)
    assert ask("verify")["head"] == later


def test_import_reads_an_export_back_once(move_to):
    ask("example")
    with (vault := Vault()).session as session:
        vault.claim("The pool has ten connections")
        session.load("how many connections")
        session.think("ten is few")
        session.decide("Double the pool", confidence=0.7, category="process")
    token("--agent", "bot")
    before, count = shown(), ask("export", "-o", "all.jsonl")["exported"]
    assert run("export").out == Path("all.jsonl").read_text()
    assert "File exists" in refusal("export", "-o", "all.jsonl")
    assert ask("import", "all.jsonl")["events"] == 0
    move_to("other")
    packed = write("all.gz", gzip.compress(Path("all.jsonl").read_bytes()))
    assert [ask("import", path)["events"] for path in (packed, "all.jsonl")] == [count, 0]
    assert ask("verify")["ok"]
    assert ask("token", "list") == []
    assert [page for page in shown() if "Double" not in page] == [
        page for page in before if "Double" not in page
    ]
    assert len(ask("show", "s")["decisions"]) == 1
    assert ask("show", "s")["traces"][0]["selected"] == 1


def test_a_damaged_or_cut_export_names_its_lines(move_to):
    ask("import", t.transcript("t.jsonl", *(t.call(s, f"{s}{n}", n) for s in "ab" for n in (1, 2))))
    header, *events, _ = run("export", "--session", "a").out.splitlines()
    first, second = (line for line in events if json.loads(line)["kind"] == "step")
    forged = json.dumps(json.loads(first) | {"kind": "token_created"})
    move_to("other")
    report = ask("import", write("cut.jsonl", "\r\n".join([header, forged, first, second[:-9]])))
    assert [each["line"] for each in report["skipped"]] == [2, 4, None]
    assert steps("a", "call_id") == ["a1"]


def test_a_line_of_an_export_that_cannot_be_stored_holds_up_no_other(move_to):
    write("knowledge.yaml", "units: [{id: u, path: u.md, intent: deploy}]")
    ask("plan", "deploy", "--session", "s")
    ask("import", t.transcript("t.jsonl", t.call("s", "c1", 1), t.call("s", "c2", 2)))
    lines = list(map(json.loads, run("export").out.splitlines()))
    del lines[1]["blobs"]
    lines[-3]["body"]["rank"] = 10**19
    move_to("other")
    # As `jq -S` leaves it.
    path = write("sorted.jsonl", "\n".join(json.dumps(line, sort_keys=True) for line in lines))
    assert [each["line"] for each in ask("import", path)["skipped"]] == [2, len(lines) - 2]
    assert steps("s", "call_id") == ["c2"]
    assert ask("verify")["ok"]


def test_no_cell_of_the_csv_is_a_formula():
    commands = ["=1+1", "+1", "-rf", "@SUM(A1)", "  =1", "ls;=1", 'say "é", then\n=2']
    calls = [t.call("s", f"c{n}", n, given={"command": text}) for n, text in enumerate(commands)]
    ask("import", t.transcript("t.jsonl", *calls))
    written = run("export", "--format", "csv").out.removeprefix("\ufeff")
    texts = [row["text"] for row in csv.DictReader(io.StringIO(written, newline=""))]
    assert [text.replace(" ", "") for text in texts] == [
        "'=1+1", "'+1", "'-rf", "'@SUM(A1)", "'=1", "ls;'=1", "say\"é\",then\n'=2",
    ]  # fmt: skip


def test_steps_reach_a_collector_as_spans(serve, move_to, monkeypatch):
    records = [t.call("s", "c1", 1), t.result("s", "c1", 2), t.call("s", "c2", 3)]
    ask("import", t.transcript("t.jsonl", *records, t.result("s", "c2", 4, failed=True)))
    before, source = steps("s", "call_id", "tool", "command", "status"), dict(os.environ)
    move_to("collector")
    configure('[server]\npublic_url = "https://collector.example"\n')
    collector, secret = serve(), token("--agent", "claude-code")

    def export(**more):
        command = ["thoughtgraph", "export", "--to", f"{collector.url}/v1/traces", "--json"]
        return subprocess.run(command, env=source | more, capture_output=True, text=True)

    assert "answered 401" in export().stderr
    for _ in range(2):
        done = export(OTEL_EXPORTER_OTLP_HEADERS=f"Authorization=Bearer%20{secret}")
        assert json.loads(done.stdout)["exported"] == 3
    assert steps("s", "call_id", "tool", "command", "status") == before


def test_a_forgotten_session_leaves_no_byte_and_does_not_come_back(home, server):
    records = [
        t.prompt("s", "zanzibar prompt"),
        t.call("s", "c1", 1, given={"command": "zanzibar"}),
    ]
    ask("import", t.transcript("t.jsonl", *records, t.call("kept", "k", 1)))
    said = {"gen_ai.tool.call.arguments": "zanzibar span"}
    server.post("/v1/traces", json=spans(said | {"gen_ai.tool.call.id": "c1"}, 1))
    server.post("/v1/traces", json=spans(said, 2, parentSpanId=f"{3:016x}"))
    server.post("/v1/traces", json=spans({"session.id": "s"}, 3))
    server.post("/trace", json=harness_trace("s", "zanzibar trace"))
    with (vault := Vault()).session as session:
        vault.claim("The pool has ten connections")
        session.think("zanzibar thought")
        made = session.decide("zanzibar decision", confidence=0.7, category="process")
    with Session("reviewer", "other") as session:
        session.tool("review_outcome", id=made["id"], outcome="failure")
        session.decide("Keep this", confidence=0.7, category="process")
    head = ask("verify")["head"]
    assert not ask("forget", "s", "--dry-run")["applied"]
    assert files_holding(home, "zanzibar")

    erased = eventually(lambda: (done := run("forget", "s", "--json")).status == 0 and done)
    assert any("Git" in each for each in json.loads(erased.out)["survives"])
    assert files_holding(home, "zanzib") == []
    assert ask("verify", "--head", head)["erased"] > 0
    assert sql("SELECT count(*) FROM events WHERE kind = 'erasure'") == [(1,)]
    assert sql("SELECT count(*) FROM decisions") == [(1,)]
    assert sql("SELECT 1 FROM events WHERE kind = 'decision_amended' AND body IS NOT NULL") == []

    grown = t.transcript("copy.jsonl", *records, t.result("s", "c1", 2), t.call("s", "c2", 3))
    ask("rebuild")
    assert ask("import", "t.jsonl", grown)["events"] == 0
    left = ask("show", "s")
    assert (left["steps"], left["traces"], left["decisions"]) == ([], [], [])
    assert {each["kind"] for each in left["activity"]} == {"write"}
    assert steps("kept", "call_id") == ["k"]
    assert len(ask("vault", "list", "--agent", "bot")) == 1
    assert "session.not-found" in refusal("forget", "kep")


def test_a_body_that_went_without_a_record_fails_the_check():
    ask("import", t.transcript("t.jsonl", t.call("a", "a1", 1), t.call("b", "b1", 2)))
    ask("forget", "a")
    ((seq, salt, body),) = sql("SELECT seq, salt, body FROM events WHERE call_id = 'b1'")
    with ledger_connection() as connection:
        mark = "%s" if "THOUGHTGRAPH_DATABASE_URL" in os.environ else "?"
        erase = f"UPDATE events SET salt = NULL, body = NULL, digest = {mark} WHERE seq = {seq}"
        connection.execute(erase, [sha256(salt + body.encode()).digest()])
    assert f"the body of event {seq} is missing" in ask("verify", status=1)["problems"][0]


def test_prune_erases_what_is_older_and_keeps_decisions(home):
    records = [t.call("s", "old", 1, given={"command": "zanzibar"}), t.call("s", "new", 90)]
    ask("import", t.transcript("t.jsonl", *records))
    with Session("bot", "today") as session:
        session.decide("Keep this", confidence=0.7, category="process")
    for date in ("soon", "2190-01-01"):
        assert "--before" in refusal("prune", "--before", date)
    kinds = ask("prune", "--before", "2026-07-06T09:01")["kinds"]
    assert kinds == {"session": 1, "checkout": 1, "step": 1}
    assert files_holding(home, "zanzibar") == []
    ask(
        "import",
        t.transcript("copy.jsonl", *records, t.result("s", "old", 2), t.call("s", "n2", 99)),
    )
    assert steps("s", "call_id") == ["new", "n2"]
    ask("prune", "--before", datetime.now(UTC).isoformat())
    assert [(each["steps"], each["decisions"]) for each in ask("sessions")] == [(0, 1)]
    assert ask("verify")["ok"]


@pytest.mark.parametrize("command", ["export", "show", "sessions", "audit"])
def test_a_closed_pipe_ends_a_command_in_silence(command):
    run("example")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["thoughtgraph", command], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""


def test_a_late_span_of_a_forgotten_session_is_not_stored(home, server):
    said = {"gen_ai.tool.call.arguments": "zanzibar"}
    server.post("/v1/traces", json=spans({"session.id": "s"}, 1))
    server.post("/v1/traces", json=spans({"session.id": "kept"}, 2))
    ask("forget", "s")
    for number, parent in ((3, 1), (4, 3)):
        server.post("/v1/traces", json=spans(said, number, parentSpanId=f"{parent:016x}"))
    server.post("/v1/traces", json=spans({}, 5, parentSpanId=f"{2:016x}"))
    assert [(each["id"], each["steps"]) for each in ask("sessions")] == [("kept", 2)]
    assert files_holding(home, "zanzibar") == []


def test_what_a_session_added_to_another_sessions_decision_goes_with_it(home):
    made = ask("decisions", "record", "Keep this", "--session", "other")["id"]
    ask("decisions", "think", "zanzibar", "--decision", made, "--session", "s")
    ask("decisions", "think", "kept thought", "--decision", made, "--session", "other")
    assert ask("forget", "s")["kinds"] == {"decision_amended": 1}
    assert files_holding(home, "zanzibar") == []
    assert "kept thought" in str(ask("decisions", "show", made))
    assert ask("verify")["ok"]


def test_postgres_keeps_no_sample_of_a_table_that_an_erasure_empties(home, postgres):
    calls = [t.call("s", f"c{n}", n, given={"command": f"zanzibar {n}"}) for n in range(20)]
    ask("import", t.transcript("t.jsonl", *calls))
    sql("ANALYZE")
    sampled = "SELECT tablename FROM pg_stats s WHERE s::text LIKE '%zanzibar%'"
    assert ("entries",) in sql(sampled)
    ask("forget", "s")
    assert sql(sampled) == []
    assert files_holding(home, "zanzibar") == []


def test_a_postgres_role_is_told_what_it_may_not_do(postgres, cluster, monkeypatch):
    ask("import", t.transcript("t.jsonl", t.call("s", "c", 1)))
    role = f"app_{os.urandom(4).hex()}"
    sql(f"CREATE ROLE {role}; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")

    def connect(url, option):
        joint = "&" if "?" in url else "?"
        monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", f"{url}{joint}options=-c{option}")

    connect(postgres, f"role%3D{role}")
    done = run("forget", "s")
    assert (done.status, "only the owner" in done.err) == (1, True)
    for option in (f"role%3D{role}", "search_path%3Dnowhere"):
        connect(cluster.new_database(), option)
        assert "CREATE SCHEMA" in refusal("sessions")


def test_the_working_folder_of_a_forgotten_live_session_is_not_kept_or_written_back(home):
    path = t.transcript("zanzibar/s1.jsonl", t.call("s1", "c1", 1) | {"cwd": "/zanzibar"})
    hook(tool_event("s1", "c1", cwd="/zanzibar", transcript_path=str(Path(path).absolute())))
    ask("sessions")
    assert list((home / "live").iterdir())
    ask("forget", "s1")
    ask("import", path)
    assert files_holding(home, "zanzibar") == []


def test_the_key_of_an_imported_command_confirms_no_guess_at_it(move_to):
    def keys_after_importing(*commands):
        path = f"{move_to(commands[0])}.db"
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("CREATE TABLE tool_events (session_id, event_ts, command)")
            db.executemany("INSERT INTO tool_events VALUES ('s', '2026-07-06', ?)", zip(commands))
        assert [ask("import", path)["steps"] for _ in range(2)] == [2, 0]
        return sql("SELECT key FROM events WHERE kind = 'step' ORDER BY seq")

    assert keys_after_importing("ls", "pwd") == keys_after_importing("zanzibar", "whoami")
