"""Gemini CLI."""

from __future__ import annotations

from thoughtgraph.hosts.base import COMMON_HOOK_EVENTS, HOOK_TIMEOUT_SECONDS, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thoughtgraph.hosts.base import Json

_OWN_HOOK_EVENTS = {
    "beforeagent": "prompt",
    "beforetool": "call started",
    "aftertool": "call ended",
    "precompress": "compaction started",
}


class Gemini(Host):
    """Gemini CLI's hooks and settings."""

    name = "gemini"
    title = "Gemini CLI"
    tools = {
        "run_shell_command": "shell",
        "read_file": "read",
        "read_many_files": "read",
        "write_file": "edit",
        "replace": "edit",
    }
    hook_events = COMMON_HOOK_EVENTS | _OWN_HOOK_EVENTS

    folder = ".gemini"
    settings_allow_comments = True
    connect_events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "PreCompress")
    context_events = ("BeforeAgent",)
    instruction_files = ("GEMINI.md",)
    after_connecting = "Start a new Gemini CLI session."

    def sent(self, payload: Json) -> bool:
        # Of the hosts whose events have the same names, only Gemini CLI dates them.
        name = str(payload.get("hook_event_name")).lower()
        return name in _OWN_HOOK_EVENTS or (name == "sessionstart" and "timestamp" in payload)

    def hook_entry(self, command: str, matcher: str | None = None) -> Json:
        entry = super().hook_entry(command, matcher)
        entry["hooks"][0]["timeout"] = HOOK_TIMEOUT_SECONDS * 1000
        return entry


HOST = Gemini()
