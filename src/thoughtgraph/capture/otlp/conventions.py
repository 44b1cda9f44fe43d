"""Turns spans into steps and retrievals. Prompts, results and documents' text are left out."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256
from typing import Any, cast, get_args

import msgspec

from thoughtgraph.capture.events import Status, Step
from thoughtgraph.capture.otlp.spans import Document, Retrieval, Span
from thoughtgraph.capture.otlp.wire import Attributes, WireSpan
from thoughtgraph.core.times import LATEST
from thoughtgraph.ledger import Event
from thoughtgraph.recorder.tool_calls import ARGUMENTS_LIMIT, TITLE_LIMIT, describe
from thoughtgraph.text.redact import Redactor

# The names under which each convention gives a fact. The first that a span has counts.
_SESSION = (
    "gen_ai.conversation.id",
    "session.id",
    "gcp.vertex.agent.session_id",
    "ai.telemetry.metadata.sessionId",
)
_TOOL = ("gen_ai.tool.name", "tool.name", "tool_name", "ai.toolCall.name")
_CALL_ID = (
    "gen_ai.tool.call.id",
    "gen_ai.tool.call_id",
    "tool.id",
    "tool_call.id",
    "tool_use_id",
    "ai.toolCall.id",
)
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "input.value",
    "tool_input",
    "full_command",
    "ai.toolCall.args",
    "gcp.vertex.agent.tool_call_args",
)
# Google's ADK adds a span of this "tool" after parallel calls, and gives a failed call this "id".
_ADK_SUMMARY, _ADK_NO_ID = "(merged tools)", "<not specified>"
_GEMINI_CALL = "tool_call"
_GEMINI_STATUS = re.compile(r'\{\s*"status":\s*"(error|cancelled)"')
_REQUESTED_CALL = re.compile(
    r"llm\.output_messages\.(\d{1,9})\.message\.tool_calls\.(\d{1,9})\.tool_call\.([\w.]+)"
)
_CLAUDE_CALL, _CLAUDE_EXECUTION = "claude_code.tool", "claude_code.tool.execution"
_FLAT_DOCUMENT = re.compile(r"retrieval\.documents\.(\d{1,9})\.document\.(\w+)")
_MOST_DOCUMENTS = 1000


@dataclass
class Export:
    """The events from one export request, and the number of spans that were refused."""

    events: list[Event] = field(default_factory=list)
    rejected: int = 0
    reason: str = ""


def read_export(spans: Iterable[WireSpan], now: int, redactor: Redactor) -> Export:
    export = Export()
    # The same few names of tools, models and agents come in span after span.
    title = cache(partial(redactor.preview, limit=TITLE_LIMIT))
    requests: list[Event] = []
    for span in spans:
        ids = (len(span.trace), len(span.span)) == (32, 16)
        if ids and span.trace.strip("0") and span.span.strip("0"):
            export.events.append(event := _event(span, now, redactor, title))
            if span.attributes.get("openinference.span.kind") == "LLM":
                requests += _requested_calls(span, event, redactor, title)
        else:
            export.rejected += 1
            export.reason = "a span needs a traceId of 16 bytes and a spanId of 8, not all zero"
    # A batch is grouped by library, not by time, and a tool's span must find its request stored.
    export.events[:0] = requests
    return export


def _event(wire: WireSpan, now: int, redactor: Redactor, title: Callable[[str], str]) -> Event:
    attributes = wire.attributes
    agent_name = _first(attributes, "gen_ai.agent.name", "agent.name", "gen_ai.agent.id")
    model = _first(attributes, "gen_ai.request.model", "llm.model_name", "ai.model.id")
    took = wire.end_ns - wire.start_ns
    span = Span(
        id=wire.trace + wire.span,
        parent=wire.parent if len(wire.parent) == 16 and wire.parent.strip("0") else None,
        duration_ms=took // 1000 / 1000 if wire.start_ns and took > 0 else 0,
        status=_status(wire),
        resource_session=_first(wire.resource, *_SESSION),
        agent_name=agent_name and title(agent_name),
        model=model and title(model),
    )
    if wire.dropped_attributes > 0:
        span.dropped_attributes = min(wire.dropped_attributes, 2**32)
    kind = (_first(attributes, "openinference.span.kind") or "").upper()
    operation = _first(attributes, "gen_ai.operation.name")
    call_id = None
    span.part = wire.name in (_CLAUDE_CALL, _CLAUDE_EXECUTION)
    tool = _first(attributes, *_TOOL)
    labelled = operation in ("execute_tool", _GEMINI_CALL) or kind == "TOOL" or span.part
    unlabelled = not (kind or operation) and _first(attributes, "gen_ai.tool.name")
    if (labelled or unlabelled or "ai.toolCall.name" in attributes) and tool != _ADK_SUMMARY:
        call_id = _first(attributes, *_CALL_ID)
        call_id = None if call_id == _ADK_NO_ID else call_id
        if not tool and not span.part:
            tool = wire.name.removeprefix("execute_tool ")
        if call_id or wire.name != _CLAUDE_EXECUTION:
            span.step = _step(tool and title(tool), _arguments(attributes), redactor)
    elif operation == "retrieval" or kind == "RETRIEVER":
        span.retrieval = _retrieval(attributes, redactor)
    if span.step is None:
        span.name = title(wire.name)
    at = wire.start_ns // 1000 if 0 < wire.start_ns < LATEST * 1000 else now
    agent = _first(wire.resource, "service.name") or span.agent_name
    session = _first(attributes, *_SESSION)
    return Event(span, at, "otlp", span.id, agent, session, call_id, hashed_key=span.key)


def _status(wire: WireSpan) -> Status:
    attributes = wire.attributes
    # This program's own export says what OpenTelemetry has no word for.
    if (stated := attributes.get("thoughtgraph.status")) in get_args(Status):
        return cast(Status, stated)
    # Gemini CLI marks a span as failed only if the tool threw an exception.
    if attributes.get("gen_ai.operation.name") == _GEMINI_CALL:
        result = _GEMINI_STATUS.match(_first(attributes, "gen_ai.output.messages") or "")
        if result:
            return "failed" if result[1] == "error" else "unknown"
    unsuccessful = "success" in attributes and str(attributes["success"]).lower() == "false"
    return "failed" if wire.failed or unsuccessful or attributes.get("error.type") else "ok"


def _arguments(attributes: Attributes) -> object:
    for name in _ARGUMENTS:
        if (arguments := attributes.get(name)) is not None:
            return arguments
    if attributes.get("gen_ai.operation.name") == _GEMINI_CALL:
        with contextlib.suppress(ValueError, RecursionError, AttributeError):
            return json.loads(_first(attributes, "gen_ai.input.messages") or "").get("args")
    return {"file_path": attributes["file_path"]} if "file_path" in attributes else None


def _requested_calls(
    wire: WireSpan, reply: Event, redactor: Redactor, title: Callable[[str], str]
) -> Iterator[Event]:
    """A step for each call in a model's reply, stored as if it were a span beside the reply.

    An instrumentor of a model's client sees no tool run, so the call's result is unknown.
    """
    calls: dict[tuple[int, int], Attributes] = {}
    for key, value in wire.attributes.items():
        if found := _REQUESTED_CALL.fullmatch(key):
            calls.setdefault((int(found[1]), int(found[2])), {})[found[3]] = value
    assert isinstance(reply.body, Span)
    at = wire.end_ns // 1000 if wire.start_ns < wire.end_ns < LATEST * 1000 else reply.at
    for place, call in sorted(calls.items()):
        if tool := _first(call, "function.name"):
            own_id = sha256(f"{wire.span} {place}".encode()).hexdigest()[:16]
            span = msgspec.structs.replace(
                reply.body, id=wire.trace + own_id, name="", duration_ms=0, status="unknown",
                step=_step(title(tool), call.get("function.arguments"), redactor),
                part=True, requested=True,
            )  # fmt: skip
            call_id = _first(call, "id") or own_id
            yield Event(
                span, at, "otlp", span.id, reply.agent, reply.session, call_id, hashed_key=span.key
            )


def _step(tool: str | None, arguments: object, redactor: Redactor) -> Step:
    fields: dict[str, Any] = describe(tool or "", arguments, None, redactor)
    return Step(tool=tool, **fields)


def _retrieval(attributes: Attributes, redactor: Redactor) -> Retrieval:
    listed = attributes.get("gen_ai.retrieval.documents")
    if isinstance(listed, str):
        with contextlib.suppress(ValueError, RecursionError):
            listed = json.loads(listed)
    if not isinstance(listed, list):
        flattened: dict[int, Attributes] = {}
        for key, value in attributes.items():
            if found := _FLAT_DOCUMENT.fullmatch(key):
                flattened.setdefault(int(found[1]), {})[found[2]] = value
        listed = [flattened[number] for number in sorted(flattened)]
    query = _first(attributes, "gen_ai.retrieval.query.text", "input.value") or ""
    source = _first(attributes, "gen_ai.data_source.id")
    return Retrieval(
        query=redactor.preview(query, ARGUMENTS_LIMIT),
        source=source and redactor.preview(source, TITLE_LIMIT),
        documents=[_document(item, redactor) for item in listed[:_MOST_DOCUMENTS]],
    )


def _document(item: object, redactor: Redactor) -> Document:
    # A bare string may be the document's text, so it is counted and not kept.
    fields = item if isinstance(item, dict) else {}
    name = _first(fields, "id")
    score: Any = fields.get("score")
    usable = type(score) in (int, float) and abs(score) < 1e300
    return Document(name and redactor.preview(name, TITLE_LIMIT), score if usable else None)


def _first(attributes: Attributes, *names: str) -> str | None:
    for name in names:
        if name in attributes and isinstance(value := attributes[name], (str, int)) and value != "":
            return str(value)
    return None
