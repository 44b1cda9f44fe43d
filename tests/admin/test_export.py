"""What `export` sends to a collector, and what it lets reach a terminal."""

import csv
import gzip
import io
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from tests.support import transcripts as t
from tests.support.product import ask, run, steps

PROTOBUF = {"Content-Type": "application/x-protobuf"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        replies = self.server.replies
        status, headers, content = replies.pop(0) if replies else (200, PROTOBUF, b"")
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def collector(monkeypatch):
    """Gives its `replies` in turn and then successes. Pauses are listed, not waited for."""
    for name in list(os.environ):
        if name.startswith("OTEL_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    ask("import", t.transcript("t.jsonl", t.call("s", "c1", 1), t.result("s", "c1", 2)))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.replies, server.pauses = [], [], []
        monkeypatch.setattr("time.sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("option", "given", "used"),
    [
        ("--to", "", "/v1/traces"),
        ("--to", "/otlp/", "/otlp/v1/traces"),
        ("--to", "/v1/traces?team=a", "/v1/traces?team=a"),
        ("--traces-url", "/v2/trace/otlp?team=a", "/v2/trace/otlp?team=a"),
    ],
)
def test_the_address_is_a_base_or_whole(collector, option, given, used):
    assert ask("export", option, collector.url + given)["exported"] == 2
    assert [path for path, *_ in collector.requests] == [used]


def test_the_variables_for_traces_outrank_the_general_ones(collector, monkeypatch):
    for name, value in {
        "ENDPOINT": f"{collector.url}/general",
        "TRACES_ENDPOINT": f"{collector.url}/mine",
        "HEADERS": "team=general",
        "TRACES_HEADERS": "team=a%20b",
        "COMPRESSION": "gzip",
    }.items():
        monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", value)

    ask("export", "--format", "otlp")

    ((path, headers, body),) = collector.requests
    assert (path, headers["team"], headers["Content-Encoding"]) == ("/mine", "a b", "gzip")
    assert service.ExportTraceServiceRequest.FromString(gzip.decompress(body)).resource_spans


def test_a_busy_collector_is_given_the_time_that_it_asks_for(collector):
    collector.replies += [(429, {"Retry-After": "10"}, b"")] * 5

    assert ask("export", "--to", collector.url)["exported"] == 2
    assert collector.pauses == [10] * 5


STATUS = service.ExportTracePartialSuccess(rejected_spans=3, error_message="no such team")
PARTIAL = service.ExportTraceServiceResponse(
    partial_success={"rejected_spans": 1, "error_message": "too old"}
)


@pytest.mark.parametrize(
    ("reply", "tries", "said"),
    [
        ((400, PROTOBUF, STATUS.SerializeToString()), 1, "answered 400: no such team"),
        ((403, {}, b'{"message": "bad key"}'), 1, "answered 403: bad key"),
        ((200, {"Content-Type": "text/html"}, b"<p>Sign in"), 1, "not an OTLP reply"),
        ((200, PROTOBUF, PARTIAL.SerializeToString()), 1, "rejected 1: too old"),
        ((307, {"Location": "/elsewhere"}, b""), 1, "answered 307"),
        ((503, {}, b""), 4, "answered 503"),
        ((429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b""), 1, "more than 300 seconds"),
    ],
)
def test_a_refusal_is_reported_in_the_collector_s_words(collector, reply, tries, said):
    collector.replies += [reply] * 9

    done = run("export", "--to", collector.url)

    assert done.status != 0
    assert said in done.err
    assert len(collector.requests) == tries


def test_only_a_remote_collector_is_reached_through_the_proxy(collector, monkeypatch):
    monkeypatch.setenv("http_proxy", collector.url)

    ask("export", "--to", "http://collector.invalid")
    ask("export", "--to", collector.url)

    paths = [path for path, *_ in collector.requests]
    assert paths == ["http://collector.invalid/v1/traces", "/v1/traces"]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_no_control_character_reaches_the_terminal(form):
    command = "echo \x1b]0;title\x07 \x9b2J \u202eright \rleft"
    ask("import", t.transcript("t.jsonl", t.call("s", "c1", 1, given={"command": command})))

    written = run("export", "--format", form).out

    assert "title" in written
    assert set(written.replace("\r\n", "")).isdisjoint("\x1b\x07\x9b\u202e\r")


def test_escaped_characters_come_back_from_json_lines(move_to, tmp_path):
    command = "echo \x9b \u202e \u2028 é"
    ask("import", t.transcript("t.jsonl", t.call("s", "c1", 1, given={"command": command})))
    ask("export", "-o", tmp_path / "events.jsonl")

    move_to("other")
    ask("import", tmp_path / "events.jsonl")

    assert steps("s", "command") == [command]


# A word of each kind of text that only a data folder with conversation keeps.
CONVERSATION = ["longprompt", "thereply", "thefeedback", "theerror", "newline"]


@pytest.fixture
def talk():
    edit = {"file_path": "/shop/pay.py", "old_string": "old", "new_string": "newline"}
    failure = "Exit code 1\npay.py:3: theerror\n1 failed in 0.1s"
    records = [
        t.prompt("talk", "word " * 99 + "longprompt"),
        t.call("talk", "t1", 1, given={"command": "pytest"}),
        t.result("talk", "t1", 2, failure, failed=True),
        t.call("talk", "t2", 3, "Edit", edit),
        t.result("talk", "t2", 4),
        t.call("talk", "t3", 5),
        t.result("talk", "t3", 6, t.REJECTED + "thefeedback", failed=True),
        t.record("talk", "assistant", [{"type": "text", "text": "thereply"}], 7),
    ]
    ask("import", t.transcript("talk.jsonl", *records))


def words_in(text):
    return [word for word in CONVERSATION if word in text]


def test_json_lines_carry_a_conversation_only_into_a_folder_that_keeps_it(talk, move_to, tmp_path):
    def shown():
        """Without `node`, which is a position in one ledger."""
        return re.sub(r'"node": \d+', "", json.dumps(ask("show", "talk")))

    before, file = shown(), tmp_path / "events.jsonl"
    ask("export", "-o", file)
    move_to("other")

    ask("import", "--keep", "steps", file)
    assert words_in(run("export").out) == []
    assert steps("talk", "status") == ["failed", "ok", "rejected"]
    assert [link["kind"] for link in steps("talk", "links")[1]] == ["after_failure"]

    ask("import", "--keep", "conversation", file)
    assert words_in(run("export").out) == CONVERSATION
    assert shown() == before


def test_the_csv_has_the_conversation_beside_each_entry(talk):
    written = run("export", "--format", "csv").out.removeprefix("\ufeff")

    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(written, newline=""))}
    assert words_in(written) == CONVERSATION
    assert (rows["t1"]["checks"], rows["t1"]["error"]) == ("test failed", "pay.py:3: theerror")
    assert rows["t2"]["edit"] == "/shop/pay.py\n< old\n> newline"
    assert (rows["t3"]["status"], rows["t3"]["feedback"]) == ("rejected", "thefeedback")


def test_a_collector_gets_the_conversation_only_when_asked(talk, collector):
    ask("export", "--to", collector.url)
    ask("export", "--to", collector.url, "--conversation")

    plain, whole = (body.decode(errors="replace") for *_, body in collector.requests)
    assert (words_in(plain), words_in(whole)) == ([], CONVERSATION)
    assert "test failed" in plain


def test_every_status_survives_a_trip_through_otlp(talk, collector, move_to, serve):
    ask("import", t.transcript("more.jsonl", t.call("talk", "t4", 8)))
    ask("export", "--to", collector.url)
    move_to("other")

    serve().post("/v1/traces", content=collector.requests[0][2], headers=PROTOBUF)

    assert steps("talk", "status") == ["failed", "ok", "rejected", "unknown"]
