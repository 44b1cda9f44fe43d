import gzip
import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.support.product import ask, locked_ledger, steps

PROTOBUF = {"content-type": "application/x-protobuf"}
GZIPPED = PROTOBUF | {"content-encoding": "gzip"}
HEADERS = {".pb": PROTOBUF, ".gz": GZIPPED, ".json": {"content-type": "application/json"}}


def send(server, path):
    return server.post("/v1/traces", content=path.read_bytes(), headers=HEADERS[path.suffix])


def test_the_sample_requests_match_what_is_expected(corpus, serve, move_to):
    expected = json.loads((corpus / "otlp/expected.json").read_text())
    for number, (pattern, facts) in enumerate(expected.items()):
        move_to(str(number))
        server = serve()
        for path in sorted((corpus / "otlp").glob(pattern)) * 2:
            assert send(server, path).status_code == 200
        assert ask("verify")["events"] == facts["spans"]
        assert [session["id"] for session in ask("sessions")] == facts["session_ids"]
        shown = ask("show")
        (retrieval,) = [each["facts"] for each in shown["activity"]]
        assert [step["tool"] for step in shown["steps"]] == facts["tool_names"]
        assert (shown["failed"], shown["traces"]) == (facts["failed_spans"], [])
        assert len(retrieval["documents"]) == facts["retrieved_documents"]
        assert retrieval.get("dropped_attributes", 0) == facts["dropped_attributes"]
        ask("rebuild")
        assert ask("show") == shown


def test_json_and_protobuf_are_the_same_spans(corpus, server):
    send(server, corpus / "otlp/genai.json")
    send(server, corpus / "otlp/genai.pb")
    assert ask("verify")["events"] == 5
    assert steps("conv-1001", "status") == ["ok", "failed"]


def test_status_codes_follow_the_specification(corpus, server, home):
    def status(content, headers):
        return server.post("/v1/traces", content=content, headers=headers).status_code

    empty = server.post("/v1/traces", headers=PROTOBUF)
    assert ExportTraceServiceResponse.FromString(empty.content) == ExportTraceServiceResponse()
    assert empty.status_code == 200
    assert status(b"\xff\xff", PROTOBUF) == status(b"not gzip", GZIPPED) == 400
    assert status(gzip.compress(bytes(65 << 20), 1), GZIPPED) == 413
    assert status(b"", {"content-type": "text/plain"}) == 415
    nameless = {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "x"}]}]}]}
    assert server.post("/v1/traces", json=nameless).json()["partialSuccess"]["rejectedSpans"] == "1"
    with locked_ledger():
        busy = send(server, corpus / "otlp/genai.pb")
    assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
    assert ask("sessions") == []
