"""Cursor."""

from __future__ import annotations

from thoughtgraph.hosts.base import COMMON_HOOK_EVENTS, HOOK_TIMEOUT_SECONDS, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thoughtgraph.hosts.base import Json


class Cursor(Host):
    """Cursor's hooks and settings."""

    name = "cursor"
    title = "Cursor"
    tools = {
        "Shell": "shell",
        "Read": "read",
        "Write": "edit",
        "StrReplace": "edit",
        "Delete": "edit",
        "Grep": "search",
        "Task": "subagent",
    }
    hook_events = COMMON_HOOK_EVENTS | {"beforesubmitprompt": "prompt"}

    folder = ".cursor"
    hooks_file = "hooks.json"
    servers_file = "mcp.json"
    required_settings = {"version": 1}
    connect_events = (
        "sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure",
        "subagentStart", "subagentStop", "preCompact",
    )  # fmt: skip
    after_connecting = "Start a new Cursor conversation."

    def sent(self, payload: Json) -> bool:
        return "cursor_version" in payload or "conversation_id" in payload

    def hook_entry(self, command: str, matcher: str | None = None) -> Json:
        return {"command": command, "timeout": HOOK_TIMEOUT_SECONDS}


HOST = Cursor()
