"""What a span's attributes mean. Prompts, results and documents' text are left behind."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from thoughtgraph.capture.events import Step
from thoughtgraph.capture.otlp.spans import Document, Retrieval, Span
from thoughtgraph.capture.otlp.wire import Attributes, WireSpan
from thoughtgraph.core.times import LATEST
from thoughtgraph.ledger import Event
from thoughtgraph.recorder.tool_calls import ARGUMENTS_LIMIT, TITLE_LIMIT, describe
from thoughtgraph.text.redact import Redactor

_SESSION = ("gen_ai.conversation.id", "session.id")
_CLAUDE_CALL, _CLAUDE_EXECUTION = "claude_code.tool", "claude_code.tool.execution"
_FLAT_DOCUMENT = re.compile(r"retrieval\.documents\.(\d{1,9})\.document\.(\w+)")
_MOST_DOCUMENTS = 1000


@dataclass
class Export:
    events: list[Event] = field(default_factory=list)
    rejected: int = 0
    reason: str = ""


def read_export(spans: Iterable[WireSpan], now: int, redactor: Redactor) -> Export:
    export = Export()
    # The same few names of tools, models and agents come in span after span.
    title = cache(partial(redactor.preview, limit=TITLE_LIMIT))
    for span in spans:
        ids = (len(span.trace), len(span.span)) == (32, 16)
        if ids and span.trace.strip("0") and span.span.strip("0"):
            export.events.append(_event(span, now, redactor, title))
        else:
            export.rejected += 1
            export.reason = "a span needs a traceId of 16 bytes and a spanId of 8, not all zero"
    return export


def _event(wire: WireSpan, now: int, redactor: Redactor, title: Callable[[str], str]) -> Event:
    attributes = wire.attributes
    agent_name = _first(attributes, "gen_ai.agent.name", "agent.name", "gen_ai.agent.id")
    model = _first(attributes, "gen_ai.request.model", "llm.model_name")
    took = wire.end_ns - wire.start_ns
    span = Span(
        id=wire.trace + wire.span,
        parent=wire.parent if len(wire.parent) == 16 and wire.parent.strip("0") else None,
        duration_ms=took // 1000 / 1000 if wire.start_ns and took > 0 else 0,
        status="failed" if wire.failed or attributes.get("error.type") else "ok",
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
    unlabelled_tool = not (kind or operation) and "gen_ai.tool.name" in attributes
    if operation == "execute_tool" or kind == "TOOL" or span.part or unlabelled_tool:
        call_id = _first(
            attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "tool_use_id"
        )
        tool = _first(attributes, "gen_ai.tool.name", "tool.name", "tool_name")
        if not tool and not span.part:
            tool = wire.name.removeprefix("execute_tool ")
        if call_id or wire.name != _CLAUDE_EXECUTION:
            span.step = _step(tool and title(tool), attributes, redactor)
        if "success" in attributes and str(attributes["success"]).lower() == "false":
            span.status = "failed"
    elif operation == "retrieval" or kind == "RETRIEVER":
        span.retrieval = _retrieval(attributes, redactor)
    if span.step is None:
        span.name = title(wire.name)
    at = wire.start_ns // 1000 if 0 < wire.start_ns < LATEST * 1000 else now
    agent = _first(wire.resource, "service.name") or span.agent_name
    session = _first(attributes, *_SESSION)
    return Event(span, at, "otlp", span.id, agent, session, call_id, hashed_key=span.key)


def _step(tool: str | None, attributes: Attributes, redactor: Redactor) -> Step:
    for name in ("gen_ai.tool.call.arguments", "input.value", "tool_input", "full_command"):
        if (arguments := attributes.get(name)) is not None:
            break
    if arguments is None and "file_path" in attributes:
        arguments = {"file_path": attributes["file_path"]}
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
