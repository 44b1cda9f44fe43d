"""What the hooks of Claude Code, Codex, Gemini CLI and Cursor send, as redacted events.

Standard library only, and light to import: the hook runs it on every call.
"""

import os

from thoughtgraph.recorder.tool_calls import (
    PATH_LIMIT,
    TITLE_LIMIT,
    describe,
    exit_code_of,
    title_of,
)
from thoughtgraph.text.redact import Redactor, identifier

AGENTS = ("claude-code", "codex", "gemini", "cursor")
# The event that `doctor` sends.
PROBE = "ThoughtgraphProbe"

# Event names in lower case, since Cursor's differ from Claude Code's by little else.
_CALL_STATUS = {
    "pretooluse": "unknown",
    "beforetool": "unknown",
    "permissiondenied": "unknown",
    "posttooluse": "ok",
    "aftertool": "ok",
    "posttoolusefailure": "failed",
}
_PROMPTS = ("userpromptsubmit", "beforeagent", "beforesubmitprompt")
_COMPACTIONS = ("precompact", "postcompact", "precompress")
_GEMINI_ONLY = ("beforetool", "aftertool", "beforeagent", "precompress")

_Json = dict[str, object]


def event_of(payload: _Json, agent: str | None, at: int, redactor: Redactor) -> _Json | None:
    """The event in the form that the spool holds, or None for one that we do not record."""
    name = _text(payload, "hook_event_name").lower()
    session = _text(payload, "conversation_id", "session_id") or "unattributed"
    agent = agent_of(payload, name, agent)
    roots = payload.get("workspace_roots")
    cwd = _text(payload, "cwd") or (str(roots[0]) if isinstance(roots, list) and roots else "")
    key, call_id = os.urandom(12).hex(), None

    def short(*names: str) -> str | None:
        return redactor.preview(_text(payload, *names), TITLE_LIMIT) or None

    body: _Json
    if name in _CALL_STATUS and (tool := short("tool_name")):
        kind, body = "step", _step(payload, tool, _CALL_STATUS[name], cwd, agent, redactor)
        if call_id := identifier(_text(payload, "tool_use_id", "tool_call_id")):
            key = f"{call_id} {body['status']}"
        if isinstance(duration := body.get("duration_ms"), int | float):
            at -= int(duration * 1000)
    elif name in _PROMPTS and (title := title_of(_text(payload, "prompt"), redactor)):
        kind, body = "prompt", {"title": title}
        if turn := _text(payload, "prompt_id", "turn_id", "generation_id"):
            key = f"{identifier(turn)} {title}"
    elif name == "instructionsloaded" and (path := _text(payload, "file_path")):
        kind = "given"
        body = {"path": redactor.preview(path, PATH_LIMIT), "reason": short("load_reason")}
    elif name in _COMPACTIONS:
        kind, body = "compaction", {"trigger": short("trigger"), "finished": name == "postcompact"}
    elif name in ("subagentstart", "subagentstop") and _text(payload, "agent_id", "subagent_id"):
        kind = "subagent"
        body = {"type": short("agent_type", "subagent_type"), "finished": name == "subagentstop"}
    elif name == "sessionstart":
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
        "agent": agent,
        "session": identifier(session),
        "call_id": call_id or None,
        "body": {field: value for field, value in body.items() if value is not None},
    }


def _step(
    payload: _Json, tool: str, status: str, cwd: str, agent: str, redactor: Redactor
) -> _Json:
    body = describe(tool, payload.get("tool_input"), cwd or None, redactor)
    response = payload.get("tool_response", payload.get("tool_output"))
    if status == "failed":
        body["exit_code"] = exit_code_of(payload.get("error"))
    elif status == "ok" and agent != "claude-code":
        # The other hosts report a failed call with the same event as a successful one.
        body["exit_code"] = exit_code_of(response) or None
        error = isinstance(response, dict) and (response.get("error") or response.get("isError"))
        status = "failed" if body["exit_code"] or error else "ok"
    if isinstance(response, dict) and tool in ("Agent", "Task"):
        body["spawned"] = identifier(_text(response, "agentId")) or None
    duration = payload.get("duration_ms", payload.get("duration"))
    if isinstance(duration, int | float) and 0 <= duration < 10**9:
        body["duration_ms"] = float(duration)
    return body | {"tool": tool, "status": status}


def agent_of(payload: _Json, event: str, named: str | None) -> str:
    # Cursor also runs the hooks that were installed for Claude Code, so its marks come first.
    if "cursor_version" in payload or "conversation_id" in payload:
        return "cursor"
    if named:
        return named
    transcript = _text(payload, "transcript_path")
    if event in _GEMINI_ONLY or ".gemini" in transcript:
        return "gemini"
    return "codex" if "turn_id" in payload or "rollout-" in transcript else "claude-code"


def _text(payload: _Json, *names: str) -> str:
    """The first of these fields that holds text."""
    for name in names:
        if (value := payload.get(name)) and isinstance(value, str):
            return value
    return ""
