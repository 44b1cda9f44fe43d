"""Turns what a host's hook sends into a redacted event.

Standard library only, and light to import: the hook runs it on every call.
"""

import os

from thoughtgraph.hosts.base import Host
from thoughtgraph.recorder.tool_calls import (
    PATH_LIMIT,
    TITLE_LIMIT,
    describe,
    exit_code_of,
    title_of,
)
from thoughtgraph.text.redact import Redactor, identifier

# The event that `doctor` sends.
PROBE = "ThoughtgraphProbe"

_CALL_STATUS = {"call started": "unknown", "call ended": "ok", "call failed": "failed"}

_Json = dict[str, object]


def event_of(payload: _Json, host: Host, at: int, redactor: Redactor) -> _Json | None:
    """The event in the form that the spool holds, or None for one that we do not record."""
    payload = host.standard_event(payload) or {}
    name = _text(payload, "hook_event_name").lower()
    meaning = host.hook_events.get(name, "")
    session = _text(payload, "conversation_id", "session_id") or "unattributed"
    roots = payload.get("workspace_roots")
    cwd = _text(payload, "cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "")
    key, call_id = os.urandom(12).hex(), None

    def short(*names: str) -> str | None:
        return redactor.preview(_text(payload, *names), TITLE_LIMIT) or None

    body: _Json
    if meaning in _CALL_STATUS and (tool := short("tool_name")):
        kind, body = "step", _step(payload, tool, _CALL_STATUS[meaning], cwd, host, redactor)
        if call_id := identifier(_text(payload, "tool_use_id", "tool_call_id")):
            key = f"{call_id} {body['status']}"
        if isinstance(duration := body.get("duration_ms"), int | float):
            at -= int(duration * 1000)
    elif meaning == "prompt" and (title := title_of(_text(payload, "prompt"), redactor)):
        kind, body = "prompt", {"title": title}
        if turn := _text(payload, "prompt_id", "turn_id", "generation_id"):
            # A turn can have several prompts. A key outlives erasure, so it holds no words.
            key = f"{identifier(turn)} {len(title)}"
    elif meaning == "file given" and (path := _text(payload, "file_path")):
        kind = "given"
        body = {"path": redactor.preview(path, PATH_LIMIT), "reason": short("load_reason")}
    elif meaning.startswith("compaction"):
        kind, body = (
            "compaction",
            {"trigger": short("trigger"), "finished": meaning.endswith("ended")},
        )
    elif meaning.startswith("subagent") and _text(payload, "agent_id", "subagent_id"):
        kind = "subagent"
        body = {"type": short("agent_type", "subagent_type"), "finished": meaning.endswith("ended")}
    elif meaning == "session started":
        kind, body = "session", {"model": short("model"), "title": short("session_title")}
    elif name == PROBE.lower():
        kind, body = "probe", {}
    else:
        return None
    body["subagent"] = identifier(_text(payload, "agent_id", "subagent_id")) or None
    body["cwd"] = body.get("cwd") or redactor.preview(cwd, PATH_LIMIT) or None
    return {
        "kind": kind,
        "at": at,
        "source": "hook",
        "key": key,
        "agent": identifier(host.name),
        "session": identifier(session),
        "call_id": call_id or None,
        "body": {field: value for field, value in body.items() if value is not None},
    }


def _step(
    payload: _Json, tool: str, status: str, cwd: str, host: Host, redactor: Redactor
) -> _Json:
    body = describe(tool, payload.get("tool_input"), cwd or None, redactor, host.tools.get(tool))
    response = payload.get("tool_response", payload.get("tool_output"))
    if status == "failed":
        body["exit_code"] = exit_code_of(payload.get("error"))
    elif status == "ok":
        status, body["exit_code"] = host.call_outcome(payload)
    if isinstance(response, dict) and host.tools.get(tool) == "subagent":
        body["spawned"] = identifier(_text(response, "agentId")) or None
    duration = payload.get("duration_ms", payload.get("duration"))
    if isinstance(duration, int | float) and 0 <= duration < 10**9:
        body["duration_ms"] = float(duration)
    return body | {"tool": tool, "status": status}


def _text(payload: _Json, *names: str) -> str:
    """The first of these fields that holds text."""
    for name in names:
        if (value := payload.get(name)) and isinstance(value, str):
            return value
    return ""
