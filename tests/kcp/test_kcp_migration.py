import itertools
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.product import ask, outcomes, steps, write
from tests.support.terminal import Terminal

TRACE = {
    "session_id": "made-up",
    "ts": "2026-07-06T09:00:31Z",
    "task": "t",
    "units": [],
    "project": "/app",
}


def asking(session, second):
    call = t.call(session, f"call-{session}", second, "mcp__kcp__kcp_trace", {"task": "t"})
    ask("import", t.transcript(f"{session}.jsonl", call))


def holder_of_the_trace():
    (name,) = [session["id"] for session in ask("sessions") if session["traces"]]
    (trace,) = ask("show", name)["traces"]
    return name, trace["basis"], trace["call_id"]


@pytest.mark.parametrize("trace_first", [False, True])
def test_a_harness_trace_joins_the_one_session_that_fits(server, trace_first):
    asking("long-after", 600)
    sends = [lambda: asking("agent", 30), lambda: server.post("/trace", json=TRACE)]
    for send in reversed(sends) if trace_first else sends:
        send()
    assert holder_of_the_trace() == ("agent", "inferred", "call-agent")
    assert len(ask("sessions")) == 2
    asking("rival", 29)
    assert holder_of_the_trace() == ("made-up", "observed", None)
    ask("rebuild")
    assert holder_of_the_trace() == ("made-up", "observed", None)


def test_a_harness_trace_from_another_project_stays_unlinked(server):
    asking("agent", 30)
    server.post("/trace", json=TRACE | {"project": "/other"})
    assert holder_of_the_trace()[0] == "made-up"


def test_a_harness_signature_is_checked(corpus, server):
    signed = json.loads((corpus / "kcp/harness-trace-events.jsonl").read_text().splitlines()[-1])
    for body in (signed, signed | {"task": "forged"}):
        server.post("/trace", json=body)
    assert [trace["signature"] for trace in ask("show")["traces"]] == ["verified", "invalid"]


def database(name, **tables):
    path = write(Path.home() / ".kcp" / name, b"")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            columns = list(dict.fromkeys(itertools.chain(*rows)))
            db.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            marks = ",".join("?" * len(columns))
            db.executemany(
                f"INSERT INTO {table} VALUES ({marks})", [[*map(r.get, columns)] for r in rows]
            )


def kcp_user(**session):
    def ago(seconds):
        return (
            f"{datetime.now(UTC) - timedelta(days=2, seconds=seconds):%Y-%m-%dT%H:%M:%S}.123456789Z"
        )

    inject = {
        "timestamp": ago(9),
        "event_type": "inject",
        "project": "/app",
        "unit_id": "git-log",
        "token_estimate": 3000,
        **session,
    }
    search = {"timestamp": ago(5), "event_type": "search", "query": "oauth", "result_count": 2}
    database(
        "usage.db",
        usage_events=[
            inject,
            inject,
            search,
            search | {"result_count": 0},
            {"timestamp": "never", "event_type": "x"},
        ],
        decision_traces=[{"id": 1, "session_id": "s", "ts": ago(3), "task": "rotate keys"}],
        trace_units=[
            {"trace_id": 1, "unit_id": "a", "outcome": "selected", "rejected_by": "", "score": 0.5},
            {"trace_id": 1, "unit_id": "b", "outcome": "skipped", "rejected_by": "temporal"},
        ],
        prohibited_attempts=[
            {"session_id": "s", "ts": ago(2), "token": "rm", "dimension": "tools"}
        ],
    )
    commands = [("git log", "git-log"), ("git log -3", "git-log"), ("git --help", None), ("ls", "")]
    database(
        "memory.db",
        sessions=[
            {
                "session_id": "s",
                "project_dir": "/app",
                "started_at": ago(99),
                "turn_count": 7,
                "tool_call_count": 40,
                "first_message": "fix login",
            }
        ],
        tool_events=[
            {
                "event_ts": ago(50 - n),
                "session_id": "s",
                "project_dir": "/app",
                "command": command,
                "manifest_key": key,
                "output_preview": "OUTPUT",
            }
            for n, (command, key) in enumerate(commands)
        ],
    )


@pytest.mark.parametrize("layout", [{}, {"id": None, "session_id": "s"}])
def test_kcps_databases_are_found_imported_once_and_left_untouched(layout):
    kcp_user(**layout)
    before = {path: path.read_bytes() for path in (Path.home() / ".kcp").iterdir()}
    (skipped,) = ask("import")["skipped"]
    assert "usage_events, row 5" in skipped["reason"]
    assert ask("import")["events"] == 0
    assert {path: path.read_bytes() for path in (Path.home() / ".kcp").iterdir()} == before
    assert outcomes(ask("show", "s")["traces"][0]) == {"a": None, "b": "temporal"}

    ask("import", t.transcript("t.jsonl", t.call("s", "c1", 1, given={"command": "git log"})))
    assert steps("s", "call_id", "guided") == [
        ("c1", True),
        (None, True),
        (None, False),
        (None, False),
    ]


def test_the_dashboard_has_kcps_panels_and_keys_and_ours():
    kcp_user(session_id="s")
    ask("import")
    with Terminal("thoughtgraph -days 7", 100, 60) as ui:
        ui.shows(
            "last 7 days", "2 commands guided", "6.0k tokens delivered", "50% search recall",
            "50% (2 of 4)", "retry rate         50%", "help follow-up     100.0%", "7.0 turns",
            "Commands Guided", "1 over 5,000", "2 injects", "oauth", "Gates that block most",
            "Units never selected", "tokens withheld",
        )  # fmt: skip
        ui.press("T", "f", "Left", "Left")
        assert "2 injects" not in ui.shows("Context Health (8/9)")
        ui.press("s", "Space")
        ui.shows("Memory Searches (9/9)")
        ui.press("f", "d", "d", "d", "d")
        ui.shows("last 1 day")
    with Terminal("thoughtgraph --project /other") as ui:
        assert "commands guided" not in ui.shows("Overview")
