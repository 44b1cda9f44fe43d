"""Codex. Its history is a JSON Lines file, called a rollout, for each thread.

The reader is long, and the hook has no use for it, so it is in modules of its own.
"""

from __future__ import annotations

import re

from thoughtgraph.hosts.base import Host, last_records, text
from thoughtgraph.recorder.tool_calls import exit_code_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from thoughtgraph.hosts.base import HistoryReader, Json
    from thoughtgraph.hosts.transcript import Transcript

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")


class Codex(Host):
    """Codex's hooks, settings and history."""

    name = "codex"
    title = "Codex"
    tools = {
        **dict.fromkeys(["Bash", "shell", "shell_command", "exec_command", "local_shell"], "shell"),
        "apply_patch": "patch",
        "view_image": "read",
        "web_search": "web",
        "spawn_agent": "subagent",
        "request_user_input": "question",
    }

    folder = ".codex"
    folder_variable = "CODEX_HOME"
    hooks_file = "hooks.json"
    servers_file = "config.toml"
    connect_events = (
        "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart",
        "SubagentStop", "PreCompact", "PostCompact",
    )  # fmt: skip
    context_events = ("UserPromptSubmit", "PreToolUse")
    # Codex takes about 2,500 tokens, which we hold to by counting bytes.
    context_limit = (7500, "utf-8", 1)
    after_connecting = "Codex skips new hooks until you approve them: start it and run /hooks."

    history_formats = ("lines",)
    reader_version = 2

    def sent(self, payload: Json) -> bool:
        file_name = re.split(r"[/\\]", str(payload.get("transcript_path")))[-1]
        return "turn_id" in payload or file_name.startswith("rollout-")

    def with_local_facts(self, payload: Json) -> Json:
        """The hook is sent a command's output, and only the rollout has its exit code."""
        call_id = text(payload.get("tool_use_id"))
        if call_id and payload.get("tool_name") == "Bash" and "tool_response" in payload:
            for record in last_records(payload.get("transcript_path"), call_id):
                match record:
                    case {"payload": {"item": {"exit_code": int(code)}}}:
                        return payload | {"tool_response": {"exit_code": code}}
        return payload

    def standard_event(self, payload: Json) -> Json | None:
        tool, call_id = text(payload.get("tool_name")) or "", str(payload.get("tool_use_id"))
        # A patch that is run through the shell is reported twice: as that command, and again
        # under a bare UUID that is in no rollout.
        if tool == "apply_patch" and len(call_id) == 36 and call_id[13:15] == "-7":
            return None
        return payload | {"tool_name": tool.removeprefix("collaboration")}

    def call_outcome(self, payload: Json) -> tuple[str, int | None]:
        if (
            payload.get("tool_name") == "Bash"
            and exit_code_of(payload.get("tool_response")) is None
        ):
            return "unknown", None
        return super().call_outcome(payload)

    def history_places(self) -> list[Path]:
        return [self.user_folder() / "sessions", self.user_folder() / "archived_sessions"]

    def recognises(self, record: Json) -> bool:
        if "type" not in record:
            return {"id", "timestamp", "instructions"} <= record.keys()
        return record["type"] in _TYPES and "payload" in record

    def reader(self, out: Transcript) -> HistoryReader:
        from thoughtgraph.hosts.codex.rollout import RolloutReader

        return RolloutReader(out)


HOST = Codex()
