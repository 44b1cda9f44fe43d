"""The timeline as OTLP spans: a trace for each session, and under its root a span for each entry.

The ids follow from the record, so a collector that knows a span can drop it when it comes again.
"""

import http.client
import os
import time
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import Database
from thoughtgraph.recorder.outbox import Remote
from thoughtgraph.timeline.facts import SpanFacts
from thoughtgraph.timeline.rows import SELECT_ENTRIES, SELECT_SESSIONS, Entry, Session

_BATCH = 500
_ROUTE = "/v1/traces"
# The statuses after which the specification says to try again, and the seconds before each try.
_PASSING = (429, 502, 503, 504)
_PAUSES = (0, 0.5, 1, 2)


def send_spans(db: Database, session: str | None, url: str) -> int:
    """Headers, such as a key for the collector, come from OTEL_EXPORTER_OTLP_HEADERS."""
    pairs = (p.partition("=") for p in os.environ.get("OTEL_EXPORTER_OTLP_HEADERS", "").split(","))
    headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs if value}
    headers["Content-Type"] = "application/x-protobuf"
    collector = Remote(url.rstrip("/").removesuffix(_ROUTE), None)
    spans, count = _spans(db, session), 0
    while batch := list(islice(spans, _BATCH)):
        request, groups = service.ExportTraceServiceRequest(), dict[str, Any]()
        for agent, span in batch:
            if agent not in groups:
                group = request.resource_spans.add()
                _describe(group.resource, {"service.name": agent})
                groups[agent] = group.scope_spans.add()
                groups[agent].scope.name = "thoughtgraph"
            groups[agent].spans.append(span)
        if problem := _post(collector, request.SerializeToString(), headers):
            where = urlsplit(collector.url).hostname
            message = f"the collector at {where} took {count:,} spans, and then {problem}"
            raise StorageError("export.refused", message, "Check --to and the headers.")
        count += len(batch)
    return count


def _post(collector: Remote, content: bytes, headers: dict[str, str]) -> str | None:
    """What went wrong, if anything."""
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            status, body = collector.send(_ROUTE, content, headers)
        except (OSError, http.client.HTTPException) as error:
            problem = f"did not answer: {error}"
            continue
        except ValueError:
            raise InputError("export.bad-address", "--to or a header cannot be sent") from None
        if status < 300:
            return _rejection(body)
        problem = f"answered {status}"
        if status not in _PASSING:
            break
    return problem


def _rejection(body: bytes) -> str | None:
    try:
        partial = service.ExportTraceServiceResponse.FromString(body).partial_success
    except DecodeError:
        return None
    rejected = partial.rejected_spans
    return f"rejected {rejected}: {partial.error_message}" if rejected else None


def _spans(db: Database, name: str | None) -> Iterator[tuple[str, Span]]:
    chosen = f"{SELECT_SESSIONS}{' WHERE name = ?' if name else ''} ORDER BY id"
    for session in (Session(*row) for row in db.stream(chosen, *filter(None, [name]))):
        agent, digest = session.agent or "unknown", sha256(session.name.encode()).digest()
        root = Span(trace_id=digest[:16], span_id=digest[16:24], name=f"invoke_agent {agent}")
        root.start_time_unix_nano = 1000 * session.started
        root.end_time_unix_nano = 1000 * session.latest
        _describe(root, {
            "gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": session.name,
            "gen_ai.agent.name": agent, "gen_ai.request.model": session.model,
            "thoughtgraph.project": session.project,
        })  # fmt: skip
        yield agent, root
        for row in db.stream(f"{SELECT_ENTRIES} WHERE session = ? ORDER BY rank, id", session.id):
            yield agent, _span(Entry.from_row(row), session.name, root)


def _span(entry: Entry, session: str, root: Span) -> Span:
    span = Span(trace_id=root.trace_id, parent_span_id=root.span_id, name=entry.kind)
    span.span_id = sha256(f"{entry.kind} {entry.ref or entry.id}".encode()).digest()[:8]
    span.start_time_unix_nano = 1000 * entry.at
    stated = entry.facts.duration_ms if isinstance(entry.facts, SpanFacts) else None
    took = min(max(stated or 0, 0), 1e11)
    span.end_time_unix_nano = span.start_time_unix_nano + int(took * 1e6)
    if entry.status == "failed":
        span.status.code = span.status.STATUS_CODE_ERROR
    _describe(span, {
        "gen_ai.conversation.id": session, "thoughtgraph.kind": entry.kind,
        "thoughtgraph.status": entry.status, "thoughtgraph.subagent": entry.subagent,
    })  # fmt: skip
    if entry.kind == "step":
        span.name = f"execute_tool {entry.tool or ''}".strip()
        _describe(span, {
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": entry.tool,
            "gen_ai.tool.call.id": entry.ref, "gen_ai.tool.call.arguments": entry.text,
        })  # fmt: skip
    else:
        _describe(span, {"thoughtgraph.id": entry.ref, "thoughtgraph.text": entry.text})
    return span


def _describe(target: Any, attributes: dict[str, str | None]) -> None:
    for key, value in attributes.items():
        if value:
            target.attributes.add(key=key).value.string_value = value
