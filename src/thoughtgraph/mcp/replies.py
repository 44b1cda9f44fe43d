"""What the MCP server answers, as plain JSON. Standard input and HTTP both use these."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.mcp.groups import tool_named, tools_in
from thoughtgraph.text.redact import identifier, storable

Json = dict[str, Any]

_INSTRUCTIONS = {
    # Codex shows about 250 characters of these.
    "core": "This project's documents, earlier sessions, notes and decisions. Use search when"
    " something may have been done, said or decided before, and load_context for the rules on a"
    " task. No call is required.",
    "context": "Before you start on a task, call load_context with it.",
    "vault": "Look in the vault with vault_find before asking, and keep what you learn with"
    " vault_remember. Cite a record by the `link` that comes with it.",
    "decisions": "Before a significant choice call query_decisions and check_action, then"
    " log_decision. What you looked at is attached to the decision for you.",
}
# Most hosts show the model either the text or the structured result. Codex's scripts print both.
_SHOWS_BOTH = "codex-mcp-client"


def server_info() -> Json:
    return {"name": "thoughtgraph", "version": version("thoughtgraph")}


def instructions(groups: Sequence[str]) -> str:
    found = {group: _INSTRUCTIONS[group] for group in groups if group in _INSTRUCTIONS}
    return " ".join(text for group, text in found.items() if group != "core" or len(found) == 1)


def tool_list(groups: Sequence[str]) -> Json:
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.schema(),
            "annotations": {
                "readOnlyHint": tool.read_only,
                "destructiveHint": tool.destructive,
                "idempotentHint": tool.read_only,
                "openWorldHint": False,
            },
        }
        for tool in tools_in(groups)
    ]
    return {"tools": tools}


def tool_result(
    services: Services,
    groups: Sequence[str],
    caller: Caller,
    name: str,
    arguments: Json,
    client: str | None,
) -> Json:
    """Run a tool. `client` is the name that the host gave for itself."""
    from thoughtgraph.app.waiting_call import in_waiting_call

    try:
        tool = tool_named(name, groups)
        caller = in_waiting_call(services, services.admit(caller), name, arguments)
        result = tool.call(services, caller, arguments)
    except ThoughtgraphError as error:
        return {"content": [_text(storable(error.report()))], "isError": True}
    reply = {"content": [_text(msgspec.json.encode(result).decode())], "isError": False}
    return reply if client == _SHOWS_BOTH else reply | {"structuredContent": result}


def caller_in_call(caller: Caller, meta: Mapping[str, Any]) -> Caller:
    """The caller, with the session and call id that the host put in the request's `_meta`."""
    turn = meta.get("x-codex-turn-metadata")
    turn = turn if isinstance(turn, dict) else {}
    session = _first(
        turn.get("session_id"),
        meta.get("threadId"),
        turn.get("thread_id"),
        meta.get("vscode.conversationId"),
    )
    if session and caller.joined_by != "header":
        caller = replace(caller, session=session, joined_by="meta")
    return replace(caller, call_id=_first(meta.get("claudecode/toolUseId"), meta.get("callId")))


def _first(*values: object) -> str | None:
    return next((identifier(value) for value in values if value and isinstance(value, str)), None)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
