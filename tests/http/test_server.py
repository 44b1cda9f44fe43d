import json
import socket

import pytest

from tests.support.product import ask, outcomes, refusal, run

TRACE = {"session_id": "s", "ts": "2026-07-06T09:15:02.605Z", "task": "t", "units": []}


def test_harness_traces_survive_a_kill_and_show_under_decisions(corpus, server):
    bodies = (corpus / "kcp/harness-trace-events.jsonl").read_text().splitlines()
    for body in bodies * 2:
        assert server.post("/trace", content=body).status_code == 204
    server.kill()
    assert sum(session["traces"] for session in ask("sessions")) == len(bodies)
    for sent in map(json.loads, bodies):
        shown = run("show", sent["session_id"]).out.partition("\nDecisions")[2]
        assert sent["task"] in shown
        assert all(unit["id"] in shown for unit in sent["units"])
    assert ask("verify")["ok"]


def test_a_unit_that_was_selected_but_held_is_skipped_at_the_gate_that_held_it(server):
    held = {"gate": "access", "verdict": "pass", "detail": "no credentials (loadEligible=false)"}
    units = [
        {"id": "secret", "outcome": "selected", "score": 9, "gates": [held]},
        {"id": "fine", "outcome": "selected", "score": 0.86},
        {"id": "odd", "outcome": "skipped", "rejected_by": "moon_phase"},
    ]
    server.post("/trace", json=TRACE | {"units": units})
    (trace,) = ask("show", "s")["traces"]
    assert outcomes(trace) == {"fine": None, "secret": "access", "odd": "moon_phase"}
    assert "✓ fine (0.86)" in run("show", "s").out


def test_a_prohibited_attempt_is_shown(corpus, server):
    attempt = json.loads((corpus / "kcp/upstream/prohibited-attempt.json").read_text())
    server.post("/trace", json=attempt | {"kind": "prohibited_attempt", "session_id": "s"})
    assert f"prohibited attempt {attempt['token']}" in run("show", "s").out


def test_a_trace_of_32_mb_is_stored(server):
    gates = [{"gate": "relevance", "verdict": "fail", "detail": "x" * 1000}]
    units = [{"id": f"u{n}", "outcome": "skipped", "gates": gates} for n in range(32_000)]
    assert server.post("/trace", json=TRACE | {"units": units}).status_code == 204
    assert ask("show", "s")["traces"][0]["skipped"] == 32_000


def test_a_bad_body_names_its_field_and_stores_nothing(server):
    good = {"id": "a", "outcome": "selected"}
    for change, field in [
        ({"ts": "yesterday"}, "ts"),
        ({"session_id": ""}, "session_id"),
        ({"selected": "2"}, "selected"),
        ({"units": [good, {"id": "b", "outcome": "maybe"}]}, "units[1].outcome"),
    ]:
        reply = server.post("/trace", json=TRACE | change)
        assert (reply.status_code, field in reply.json()["message"]) == (400, True)
    assert server.post("/trace", content="{").status_code == 400
    assert server.post("/trace", content=b" " * (65 << 20)).status_code == 413
    assert server.get("/trace").status_code == 405
    assert ask("verify")["events"] == 0


def test_a_foreign_host_or_origin_is_refused(server):
    for headers in (
        {"host": "elsewhere.example"},
        {"host": "localhost.elsewhere.example"},
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"origin": "http://localhost:1"},
    ):
        assert server.post("/trace", json=TRACE, headers=headers).status_code == 403
    assert ask("sessions") == []
    assert server.post("/trace", json=TRACE, headers={"origin": server.url}).status_code == 204


@pytest.mark.parametrize("flag", ["--port", "-port"])
def test_a_port_in_use_is_named(flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal("serve", flag, taken.getsockname()[1])
