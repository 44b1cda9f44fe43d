"""Sends the timeline to a collector: a trace for each session, and a span for each entry.

The ids follow from the record, so a collector that knows a span can drop it when it comes again.
"""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from thoughtgraph.admin.export.collector import Collector, RefusedError
from thoughtgraph.admin.export.details import (
    checks_text,
    conversation_of,
    entries_of,
    sessions_to_export,
)
from thoughtgraph.errors import StorageError
from thoughtgraph.explain.tokens import Tokens, use_by_session
from thoughtgraph.ledger import Database
from thoughtgraph.timeline.facts import SpanFacts
from thoughtgraph.timeline.rows import Entry

_BATCH = 500
# Collectors commonly refuse a request of more than 4 MB.
_BATCH_BYTES = 2 << 20


def send_spans(
    db: Database, session: str | None, collector: Collector, *, conversation: bool
) -> int:
    """Returns the number of spans sent. If some are rejected, the rest go before it raises."""
    taken, rejected, problem = 0, 0, ""
    for batch in _batches(_spans(db, session, conversation)):
        try:
            lost, reason = collector.send(_request(batch))
        except RefusedError as error:
            problem = str(error)
            break
        taken, rejected = taken + max(len(batch) - lost, 0), rejected + lost
        if lost:
            problem = f"rejected {rejected:,}: {reason}"
    if problem:
        message = f"the collector at {collector.host} took {taken:,} spans, and then {problem}"
        raise StorageError("export.refused", message, "Check the address and the headers.")
    return taken


def _batches(spans: Iterator[tuple[str, Span]]) -> Iterator[list[tuple[str, Span]]]:
    batch, size = [], 0
    for agent, span in spans:
        batch.append((agent, span))
        size += span.ByteSize()
        if len(batch) == _BATCH or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _request(batch: list[tuple[str, Span]]) -> bytes:
    request, groups = ExportTraceServiceRequest(), dict[str, Any]()
    for agent, span in batch:
        if agent not in groups:
            group = request.resource_spans.add()
            _describe(group.resource, {"service.name": agent})
            groups[agent] = group.scope_spans.add()
            groups[agent].scope.name = "thoughtgraph"
        span.kind = Span.SPAN_KIND_INTERNAL
        groups[agent].spans.append(span)
    return request.SerializeToString()


def _spans(db: Database, name: str | None, conversation: bool) -> Iterator[tuple[str, Span]]:
    for session in sessions_to_export(db, name):
        agent, digest = session.agent or "unknown", sha256(session.name.encode()).digest()
        root = Span(trace_id=digest[:16], span_id=digest[16:24], name=f"invoke_agent {agent}")
        root.start_time_unix_nano = 1000 * session.started
        root.end_time_unix_nano = 1000 * session.latest
        _describe(root, {
            "gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": session.name,
            "gen_ai.agent.name": agent, "gen_ai.request.model": session.model,
            "thoughtgraph.project": session.project,
        })  # fmt: skip
        _count_tokens(
            root, [use.tokens for use in use_by_session(db, [session]).get(session.name, [])]
        )
        yield agent, root
        texts = conversation_of(db, session) if conversation else {}
        for entry in entries_of(db, session):
            if entry.kind == "choice" and not conversation:
                entry.text = ""  # It quotes the person.
            span = _span(entry, session.name, root)
            own = texts.get(entry.ref, {})
            _describe(span, {f"thoughtgraph.{role}": text for role, text in own.items()})
            yield agent, span


def _count_tokens(span: Span, used: list[Tokens]) -> None:
    """In the GenAI conventions, input includes what was read from the cache or written to it."""
    counts = {
        "input_tokens": sum(each.total - each.output for each in used),
        "output_tokens": sum(each.output for each in used),
        "cache_read.input_tokens": sum(each.cache_read for each in used),
        "cache_creation.input_tokens": sum(each.cache_write for each in used),
    }
    for name, count in counts.items():
        if count:
            span.attributes.add(key=f"gen_ai.usage.{name}").value.int_value = min(count, 2**63 - 1)


def _span(entry: Entry, session: str, root: Span) -> Span:
    span = Span(trace_id=root.trace_id, parent_span_id=root.span_id, name=entry.kind)
    span.span_id = sha256(f"{entry.kind} {entry.ref or entry.id}".encode()).digest()[:8]
    span.start_time_unix_nano = 1000 * entry.at
    stated = entry.facts.duration_ms if isinstance(entry.facts, SpanFacts) else None
    took = min(max(stated or 0, 0), 1e11)
    span.end_time_unix_nano = span.start_time_unix_nano + int(took * 1e6)
    if entry.status in ("failed", "rejected"):
        span.status.code = span.status.STATUS_CODE_ERROR
        _describe(span, {"error.type": entry.status})
    _describe(span, {
        "gen_ai.conversation.id": session, "thoughtgraph.kind": entry.kind,
        "thoughtgraph.status": entry.status, "thoughtgraph.subagent": entry.subagent,
    })  # fmt: skip
    if entry.kind == "step":
        span.name = f"execute_tool {entry.tool or ''}".strip()
        _describe(span, {
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": entry.tool,
            "gen_ai.tool.call.id": entry.ref, "gen_ai.tool.call.arguments": entry.text,
            "thoughtgraph.checks": checks_text(entry),
        })  # fmt: skip
    else:
        _describe(span, {"thoughtgraph.id": entry.ref, "thoughtgraph.text": entry.text})
    return span


def _describe(target: Any, attributes: dict[str, str | None]) -> None:
    for key, value in attributes.items():
        if value:
            target.attributes.add(key=key).value.string_value = value
