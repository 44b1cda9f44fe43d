import random
import stat
import subprocess
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.cstp import Cstp
from tests.support.load import harness_trace, parcel, spans
from tests.support.product import ask, hook, refusal, sql, steps, write


def test_many_processes_write_to_a_new_ledger_at_once(home):
    writers = []
    for number in range(8):
        calls = [t.call(f"s{number}", f"c{number}-{n}", n) for n in range(300)]
        path = t.transcript(f"{number}.jsonl", *calls)
        writers += [subprocess.Popen(["thoughtgraph", "import", path]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0] * 16
    assert [session["steps"] for session in ask("sessions")] == [300] * 8
    assert ask("verify")["ok"]


@pytest.mark.sqlite_only
def test_a_new_ledger_is_private_and_has_a_write_ahead_log(home):
    ask("sessions")
    assert sql("PRAGMA journal_mode") == [("wal",)]
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        ("UPDATE events SET body = replace(body, '}', ' }') WHERE seq = 3", "event 3 was changed"),
        ("UPDATE events SET at = at + 1 WHERE seq = 2", "event 2 was changed"),
        ("DELETE FROM events WHERE seq = 3", "missing between 2 and 4"),
        ("DELETE FROM events WHERE seq > 5", "cut short"),
        ("UPDATE blobs SET content = substr(content, 1, 1)", "damaged"),
        ("UPDATE events SET body = NULL WHERE seq = 4", "event 4 was changed"),
        ("UPDATE entries SET text = 'harmless' WHERE kind = 'step'", "table entries disagrees"),
        ("UPDATE sessions SET failed = failed + 1", "table sessions disagrees"),
        ("INSERT INTO tokens VALUES ('i', 'd', 0, NULL, '{}')", "table tokens disagrees"),
    ],
)
def test_verify_names_what_was_tampered_with(home, tampering, problem):
    ask("example")
    head = ask("verify")["head"]
    sql(tampering)
    assert problem in ask("verify", "--head", head, status=1)["problems"][0]


def test_an_earlier_head_stays_in_the_chain():
    ask("example")
    head = ask("verify")["head"]
    ask("import", t.transcript("t.jsonl", t.call("s", "c", 1)))
    assert ask("verify", "--head", head)["head"] != head


def test_rebuild_derives_the_same_sessions_from_the_events_alone(home, corpus):
    ask("example")
    ask("import", corpus / "transcripts")
    before = [ask("show", session["id"]) for session in ask("sessions")]
    sql("DELETE FROM entries")
    sql("UPDATE sessions SET steps = 0")
    ask("rebuild")
    assert [ask("show", session["id"]) for session in ask("sessions")] == before


@pytest.mark.sqlite_only
def test_a_ledger_from_a_newer_release_is_refused_untouched(home):
    ask("example")
    sql("PRAGMA user_version = 999")
    before = (home / "ledger.db").read_bytes()
    assert "ledger.newer" in refusal("import", t.transcript("t.jsonl", t.call("s", "c", 1)))
    assert (home / "ledger.db").read_bytes() == before


@pytest.mark.sqlite_only
def test_a_damaged_ledger_is_named(home):
    write(home / "ledger.db", "not a database" * 100)
    assert "ledger.damaged" in refusal("sessions")


def test_steps_outlive_their_transcript():
    ask("import", t.transcript("t.jsonl", t.call("s", "c", 1)))
    Path("t.jsonl").unlink()
    assert steps("s", "call_id") == ["c"]


def test_a_prompt_that_a_fork_copied_and_a_hook_then_saw_is_no_disagreement():
    for round_ in ("first", "after-a-rebuild"):
        for session in (round_, f"{round_}-fork"):
            asked = t.prompt(session, "fix it") | {"uuid": round_}
            ask("import", t.transcript(f"{session}.jsonl", asked))
            hook({"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": "fix it"})
        assert ask("verify")["ok"]
        ask("rebuild")
        assert ask("verify")["ok"]


def test_long_values_that_do_not_compress_are_stored(server):
    # Four bytes each, and none of them a clue that would send the text through redaction.
    long = "".join(map(chr, random.Random(1).sample(range(0x20000, 0x2A000), 3000)))
    named = spans({"gen_ai.tool.call.id": long})
    resource = {"attributes": [{"key": "session.id", "value": {"stringValue": long}}]}
    named["resourceSpans"][0]["resource"] = resource
    units = [{"id": long, "outcome": "selected", "path": long}]
    for route, content in [
        ("/v1/traces", named),
        ("/v1/events", [parcel(long, long, agent=long, body={"read": [long], "wrote": [long]})]),
        ("/v1/events", [parcel("s", "a", kind="prompt", body={"title": "t", "ref": long})]),
        ("/v1/events", [parcel("s", "b", kind="subagent", body={"subagent": long})]),
        ("/v1/events", [parcel("s", "c", kind="given", body={"path": long})]),
        ("/trace", harness_trace("s", "task") | {"manifest": long, "units": units}),
    ]:
        assert server.post(route, json=content).is_success
    made = Cstp(server).decide(tags=[long[:1000]], project=long[:1000], requestId=long[:100])
    assert made["tags"] == [long[:1000]]
    write("d-decision-x.yaml", f"id: {long}\ndecision: d\nconfidence: 0.9\ndate: 2020-01-01")
    assert ask("import", "d-decision-x.yaml")["decisions"] == 1
    assert ask("verify")["ok"]


def test_the_spelling_of_a_number_is_no_disagreement(server):
    documents = (
        '[{"score": 5}, {"score": true}, {"score": -0.0}, {"score": 10000000000000000000001}]'
    )
    found = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents}
    assert server.post("/v1/traces", json=spans(found)).is_success
    for confidence in (1, -0.0):
        Cstp(server).decide(confidence=confidence)
    assert ask("verify")["problems"] == []
