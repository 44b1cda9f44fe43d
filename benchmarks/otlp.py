"""20,000 OpenInference tool spans in batches of 100, counted once committed"""

import os
import shutil
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.measuring import Server, free_port

PHOENIX = (
    "arize-phoenix==20.26.1",
    *(f"opentelemetry-{p}==1.45.3" for p in ("sdk", "api", "exporter-otlp")),
)


def batch(session):
    """A session is five traces, each of 19 children and then their root."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in range(100 * session, 100 * session + 100):
        root = number - number % 20 + 19
        span = spans.add(
            name="lookup_order", trace_id=root.to_bytes(16), span_id=(number + 1).to_bytes(8)
        )
        span.parent_span_id = b"" if number == root else (root + 1).to_bytes(8)
        span.start_time_unix_nano = 1_783_000_000 * 10**9 + number * 10**7
        span.end_time_unix_nano = span.start_time_unix_nano + 10**6
        for key, value in {
            "openinference.span.kind": "TOOL",
            "session.id": f"session-{session}",
            "tool.name": "lookup_order",
            "tool.id": f"call-{number}",
            "input.value": f'{{"order": {number}, "fields": ["status", "total"]}}',
            "output.value": f"Order {number} was shipped on Monday, and its total is 42.00",
        }.items():
            span.attributes.add(key=key).value.string_value = value
    return request.SerializeToString()


def ingest(server, bodies, database, table):
    """Spans per CPU-second, and bytes of disk per span."""

    def query(sql):
        with closing(sqlite3.connect(database, timeout=60)) as db:
            return db.execute(sql).fetchone()[0]

    def size():
        return query("PRAGMA page_count") * query("PRAGMA page_size")

    spans, empty, before = 100 * len(bodies), size(), server.cpu()
    for body in bodies:
        server.send("POST", "/v1/traces", body, "application/x-protobuf")
    while query(f"SELECT count(*) FROM {table}") < spans:
        time.sleep(0.25)
    return spans / (server.cpu() - before), (size() - empty) / spans


def phoenix(folder):
    # Its gRPC listener has no setting for the address.
    for source in folder.parent.glob("lib/*/site-packages/phoenix/server/grpc_server.py"):
        source.write_text(source.read_text().replace("[::]:", "127.0.0.1:"))
    port = free_port()
    settings = {
        "HOST": "127.0.0.1", "PORT": port, "GRPC_PORT": free_port(), "WORKING_DIR": Path.cwd(),
        "TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true", "ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }  # fmt: skip
    environment = os.environ | {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
    return Server(
        command=[folder / "phoenix", "serve"], port=port, health="/healthz", env=environment
    )


def ours(bodies):
    shutil.rmtree("data", ignore_errors=True)
    with Server() as server:
        time.sleep(2)
        return server.megabytes(), *ingest(server, bodies, "data/ledger.db", "entries")


def run(bench):
    bodies = [batch(session) for session in range(200 * bench.scale)]
    # One run takes seconds, in which a shared machine can be unusually fast or slow.
    runs = [ours(bodies) for _ in range(5)]
    idle, rate, disk = map(statistics.median, zip(*runs, strict=True))
    bench.figure("idle server", idle, "MB", under=80)
    bench.figure("ingest", rate, "spans/CPU-s")
    bench.figure("disk", disk, "bytes/span")
    if folder := bench.peer("phoenix", *PHOENIX):
        with phoenix(folder) as server:
            their_rate, their_disk = ingest(server, bodies[:200], "phoenix.db", "spans")
        bench.figure("Phoenix", their_rate, "spans/CPU-s")
        bench.figure("Phoenix's disk", their_disk, "bytes/span")
        bench.figure("ours against Phoenix", rate / their_rate, "times", over=100)
