"""Codex. Its history is a JSON Lines file, called a rollout, for each thread.

The reader is long, and the hook has no use for it, so it is in modules of its own.
"""

from __future__ import annotations

import os

from thoughtgraph.hosts.base import SERVER, Host, fields, last_records, setting, text
from thoughtgraph.recorder.tool_calls import exit_code_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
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
    after_connecting = (
        'Start Codex, and answer "Trust all and continue" when it asks about the hooks, or approve'
        " them with /hooks. Until then it skips them."
    )

    history_formats = ("lines",)
    reader_version = 2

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
        output = payload.get("tool_response")
        is_bare = isinstance(output, str) and exit_code_of(output) is None
        if is_bare and payload.get("tool_name") == "Bash":
            return "unknown", None
        return super().call_outcome(payload)

    def server_entry(self, command: list[str], variables: Mapping[str, str | None]) -> Json:
        # Codex starts a server with only the variables that its entry names.
        passed = [name for name, value in variables.items() if value is None]
        return super().server_entry(command, variables) | ({"env_vars": passed} if passed else {})

    def trust_step(self, project: Path, *, for_user: bool) -> str | None:
        from pathlib import Path

        own = self.servers_path(None)
        folders = {Path(key): fields(v) for key, v in fields(setting(own, "projects")).items()}
        known = [folders[each] for each in _up_to_repository(project) if each in folders]
        if for_user or (known and known[0].get("trust_level") == "trusted"):
            return None
        return "Start Codex here, and say that you trust the folder. Until then it ignores .codex/."

    def obstacles(self, project: Path, *, for_user: bool) -> Iterator[tuple[str, str]]:
        for path in map(self.servers_path, (None, project)):
            if setting(path, "mcp_servers", SERVER, "enabled") is False:
                yield "the MCP server is turned off", f"Take enabled = false out of {path}."
            if setting(path, "features", "hooks") is False:
                yield "all hooks are turned off", f"Take features.hooks out of {path}."

    def shell_command(self, command: str) -> list[str]:
        shell = os.environ.get("SHELL")
        return [shell, "-c", command] if shell else super().shell_command(command)

    def history_places(self) -> list[Path]:
        return [self.user_folder() / "sessions", self.user_folder() / "archived_sessions"]

    def recognises(self, record: Json) -> bool:
        if "type" not in record:
            return {"id", "timestamp", "instructions"} <= record.keys()
        return record["type"] in _TYPES and "payload" in record

    def reader(self, out: Transcript) -> HistoryReader:
        from thoughtgraph.hosts.codex.rollout import RolloutReader

        return RolloutReader(out)


def _up_to_repository(folder: Path) -> Iterator[Path]:
    """The folders whose trust counts: this one, its repository, and a worktree's main folder."""
    yield folder
    for each in (folder, *folder.parents):
        if os.path.exists(marker := each / ".git"):
            yield each
            if marker.is_file():
                named = marker.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
                yield (each / named).resolve().parent.parent.parent
            return


HOST = Codex()
