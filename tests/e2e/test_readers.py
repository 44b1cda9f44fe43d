"""No transcript and no request gives a traceback, and the ledger verifies after each."""

import copy
import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support import transcripts as t
from tests.support.cstp import Cstp
from tests.support.load import harness_trace, parcel, spans
from tests.support.product import ask, run, steps, tool_event, write
from tests.support.vaults import Vault
from thoughtgraph.vault.format.frontmatter import split

pytestmark = pytest.mark.both_engines
fuzzing = settings(max_examples=250, suppress_health_check=list(HealthCheck))

ODD = st.recursive(
    st.sampled_from(
        [None, True, 0, -1, 2**31, 2**63, 10**30, 1.5, 1e308, float("nan"), float("inf")]
    )
    | st.sampled_from(["", "x", "\0", "\ud800", "é" * 5000, "1e999", "0001-01-01T00:00:00+23:59"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("type"), inner),
    max_leaves=3,
)


def codex(kind, **payload):
    return {"timestamp": "2026-07-06T09:00:00Z", "type": kind, "payload": payload}


CLAUDE = [
    t.prompt("s", "fix it"),
    t.call("s", "c1", 1, "Task", {"description": "look"}),
    t.result("s", "c1", 2, "Exit code 3", failed=True, toolUseResult={"agentId": "a"}),
    t.call("s", "c2", 3, "Read", {"file_path": "a.py"}, isSidechain=True, agentId="a"),
    t.record("s", "system", "", 4, subtype="compact_boundary", compactMetadata={"preTokens": 9}),
]
CODEX = [
    codex("session_meta", id="x", cwd="/app"),
    codex("turn_context", model="m", turn_id="t"),
    codex("event_msg", type="user_message", message="fix it"),
    codex(
        "response_item", type="function_call", name="shell", call_id="c", arguments='{"cmd": "ls"}'
    ),
    codex("response_item", type="function_call_output", call_id="c", output="Exit code: 1"),
]
TIMES = {"startTimeUnixNano": "1783000000000000000", "endTimeUnixNano": 1783000001000000000}
DOCUMENTS = {"gen_ai.retrieval.documents": '[{"id": "d", "score": 0.5}]'}
REQUESTS = [
    (
        "/v1/traces",
        spans({"session.id": "s", "gen_ai.tool.call.id": "c"}, status={"code": 2}, **TIMES),
    ),
    (
        "/v1/traces",
        spans({"gen_ai.operation.name": "retrieval"} | DOCUMENTS, parentSpanId="b" * 16),
    ),
    ("/v1/events", [parcel("s", "c", source="transcript", body={"rank": 5, "exit_code": 1})]),
    ("/v1/events", [parcel("s", "c", kind="session", body={"turns": 1, "title": "t"})]),
    ("/hook", tool_event("s", "c", duration_ms=5)),
    (
        "/trace",
        harness_trace("s", "task") | {"units": [{"id": "u", "outcome": "selected", "score": 1}]},
    ),
]


def places(value):
    """Each container and key in it."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def mutated(draw, original):
    value = copy.deepcopy(original)
    for _ in range(draw(st.integers(1, 2))):
        container, key = draw(st.sampled_from(list(places(value))))
        container[key] = draw(ODD)
    return value


@st.composite
def damaged(draw, raw):
    at = draw(st.integers(0, len(raw)))
    return raw[:at] + draw(st.binary(max_size=4)) + raw[at + draw(st.integers(0, 4)) :]


def all_is_well():
    assert ask("sessions")
    assert all(run("show", "--", session["id"]).status == 0 for session in ask("sessions")[:20])
    assert ask("verify")["ok"]


def test_any_transcript_is_read_or_its_lines_are_named():
    numbers = itertools.count()
    changed = (mutated(CLAUDE) | mutated(CODEX)).map(lambda records: t.lines(*records).encode())

    @settings(fuzzing, max_examples=150)
    @given(changed | damaged(t.lines(*CLAUDE).encode()))
    def check(raw):
        # A session of its own, so that no key keeps it from the tables.
        name = f"n{next(numbers)}"
        for old in ("s", "x"):
            raw = raw.replace(f'"{old}"'.encode(), f'"{name}"'.encode())
        result = run("import", write(f"{name}.jsonl", raw))
        assert result.status == 0 or "import.unrecognised" in result.err

    check()
    all_is_well()


def test_any_request_is_stored_or_refused(server):
    numbers = itertools.count(1)
    valid = ExportTraceServiceRequest()
    span = (
        valid.resource_spans.add().scope_spans.add().spans.add(trace_id=b"t" * 16, span_id=b"s" * 8)
    )
    span.attributes.add(key="gen_ai.tool.name").value.string_value = "Bash"
    span.attributes.add(key="input.value").value.array_value.values.add().double_value = 0.5

    @fuzzing
    @given(st.one_of(st.tuples(st.just(route), mutated(content)) for route, content in REQUESTS))
    def as_json(request):
        number, raw = next(numbers), json.dumps(request[1])
        raw = raw.replace('"s"', f'"s{number}"').replace("a" * 32, f"{number:032x}")
        reply = server.post(request[0], content=raw, headers={"content-type": "application/json"})
        assert reply.status_code in (200, 204, 400)

    @fuzzing
    @given(damaged(valid.SerializeToString()))
    def as_protobuf(raw):
        raw = raw.replace(b"s" * 8, next(numbers).to_bytes(8))
        headers = {"content-type": "application/x-protobuf"}
        assert server.post("/v1/traces", content=raw, headers=headers).status_code in (200, 400)

    as_json()
    as_protobuf()
    all_is_well()


def test_any_json_rpc_envelope_is_answered(server):
    call = {"jsonrpc": "2.0", "id": 1, "method": "cstp.getDecision", "params": {"id": "x"}}
    headers = Cstp(server).headers

    @settings(fuzzing, max_examples=150)
    @given((mutated(call) | ODD).map(json.dumps) | damaged(json.dumps(call).encode()))
    def check(raw):
        reply = server.post("/cstp", content=raw, headers=headers)
        assert reply.json()["error"]["code"] in (-32700, -32600, -32601, -32602)

    check()


def test_any_line_of_an_export_is_stored_or_named(server, move_to):
    ask("example")
    for route, content in REQUESTS:
        server.post(route, json=content)
    with (vault := Vault()).session as session:
        vault.claim("The pool has ten connections")
        session.think("ten is few")
        made = session.decide("Double the pool", confidence=0.7, category="process")
        session.tool("review_outcome", id=made["id"], outcome="failure")
    _, *events, _ = map(json.loads, (lines := run("export").out.splitlines()))
    move_to("other")
    ask("import", write("whole.jsonl", "\n".join(lines)))
    numbers = itertools.count()

    @fuzzing
    @given(st.one_of(map(mutated, {event["kind"]: event for event in events}.values())))
    def check(event):
        line = json.dumps(event | {"key": f"{next(numbers):032x}"})
        result = run("import", write("one.jsonl", "\n".join([lines[0], line, lines[-1]])))
        assert result.status == 0 or "import.unrecognised" in result.err

    check()
    assert ask("verify")["problems"] == []


@pytest.mark.sqlite_only
def test_any_value_in_a_manifest_is_planned_with_or_named():
    unit = {
        "id": "u", "path": "u.md", "intent": "deploy", "audience": ["agent"], "size_tokens": 5,
        "temporal": {"valid_from": "2026-01-01"}, "access": "restricted", "auth_scope": "ops",
        "payment": {"methods": [{"type": "x402", "price_per_request": "0.1", "currency": "USD"}]},
    }  # fmt: skip

    @settings(fuzzing, max_examples=150)
    @given(mutated({"project": "p", "units": [unit]}))
    def check(manifest):
        result = run("plan", "deploy", "--manifest", write("k.yaml", json.dumps(manifest)))
        assert result.status == 0 or "error[manifest." in result.err

    check()


@pytest.mark.sqlite_only
def test_any_value_in_a_record_is_read_or_named():
    with (vault := Vault()).session:
        vault.page("Runbook", "Restart it.")
    path = next(vault.root.rglob("*unbook*.md"))
    front, body = split(path.read_text())

    @settings(fuzzing, max_examples=100)
    @given(mutated(front))
    def check(changed):
        write(path, f"---\n{json.dumps(changed)}\n---\n{body}")
        status = ask("vault", "status", "--agent", "bot")
        assert status["records"] or status["findings"]

    check()
    assert ask("verify")["problems"] == []


@pytest.mark.parametrize(
    "written",
    [
        "2026-07-06T09:00:01Z", "2026-07-06t09:00:01z", "2026-07-06 09:00:01", "20260706T090001Z",
        "2026-07-06T11:00:01+02:00", "2026-07-06T11:00:01+0200", "2026-07-06T09:00:01.000000000Z",
        "2026-07-06T09:00:01,000Z", " 2026-07-06 09:00:01 UTC",
    ],
)  # fmt: skip
@pytest.mark.sqlite_only
def test_a_time_is_read_however_it_is_spelled(written):
    ask("import", t.transcript("t.jsonl", t.call("s", "c", 0, timestamp=written)))
    assert steps("s", "at") == ["2026-07-06T09:00:01.000Z"]


@pytest.mark.sqlite_only
def test_a_request_is_the_same_however_it_was_saved(server):
    for route, content in REQUESTS:
        server.post(route, json=content)
    head = ask("verify")["head"]
    for (route, content), encoding in itertools.product(REQUESTS, ("utf-8-sig", "utf-16")):
        text = json.dumps(content, indent="\t").replace("\n", "\r\n").replace("a" * 32, "A" * 32)
        headers = {"content-type": f"Application/JSON; charset={encoding}"}
        assert server.post(route, content=text.encode(encoding), headers=headers).is_success
    assert ask("verify")["head"] == head
