"""Codex. Its history is a JSON Lines file, called a rollout, for each thread."""

from __future__ import annotations

import re

from thoughtgraph.hosts.base import HistoryReader, Host, fields, objects, text, text_of
from thoughtgraph.recorder.tool_calls import absolute, exit_code_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from thoughtgraph.hosts.base import Json
    from thoughtgraph.hosts.transcript import Transcript

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_CALL_ENDS = ("exec_command_end", "mcp_tool_call_end", "patch_apply_end")


class CodexReader(HistoryReader):
    """Reads one rollout."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._turn: str | None = None
        self._unnamed = 0
        self._calls: set[str] = set()

    def read(self, record: Json) -> None:
        kind, payload, out = record.get("type"), fields(record.get("payload")), self.out
        if kind not in _TYPES:
            return out.unknown(str(kind))
        # A fork repeats its parent's session_meta further down.
        session = out.session or (text(payload.get("id")) if kind == "session_meta" else None)
        if session is None:
            raise ValueError("a record before any session_meta")
        cwd = text(payload.get("cwd")) if kind in ("session_meta", "turn_context") else None
        out.enter(session, at=record.get("timestamp"), cwd=cwd)
        if kind == "response_item":
            self._read_item(payload)
        elif kind == "event_msg":
            self._read_event(payload)
        elif kind == "compacted":
            out.compaction(self._ref("compaction"))
        elif kind == "turn_context":
            self._start_turn(payload)
            if model := text(payload.get("model")):
                out.model(model)
        return None

    def _read_item(self, item: Json) -> None:
        kind, call_id = text(item.get("type")) or "", text(item.get("call_id"))
        if kind.endswith("_call"):
            tool = text(item.get("name")) or kind.removesuffix("_call")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            call_id = call_id or text(item.get("id")) or self._ref(tool)
            self._calls.add(call_id)
            self.out.call(call_id, tool, arguments)
            if item.get("status") == "failed":
                self.out.result(call_id, "failed")
            elif kind == "web_search_call" and item.get("status") in (None, "completed"):
                self.out.result(call_id, "ok")  # No output line follows a search.
        elif kind.endswith("_output") and call_id:
            output = item.get("output")
            code = exit_code_of(output)
            failed = code or fields(output).get("success") is False
            self.out.result(call_id, "failed" if failed else "ok", text_of(output), exit_code=code)
        elif kind == "message" and item.get("role") == "user":
            self._read_instructions(item.get("content"))

    def _read_event(self, event: Json) -> None:
        kind, call_id = event.get("type"), text(event.get("call_id"))
        if kind == "task_started":
            self._start_turn(event)
        elif kind == "user_message":
            if not self.out.prompt(self._ref("prompt"), text(event.get("message")) or ""):
                self._unnamed -= 1
        elif kind in _CALL_ENDS and call_id and call_id in self._calls:
            code = exit_code_of(event)
            self.out.result(call_id, "failed" if code or _failed(event) else "ok", exit_code=code)

    def _read_instructions(self, content: object) -> None:
        for part in objects(content):
            written = text(part.get("text")) or ""
            if found := re.match(r"# AGENTS\.md instructions for (.+)", written):
                path = absolute("AGENTS.md", found[1].strip())
                self.out.context_file(self._ref("given"), path, "instructions", written)

    def _start_turn(self, payload: Json) -> None:
        turn = text(payload.get("turn_id"))
        if turn and turn != self._turn:
            self._turn, self._unnamed = turn, 0

    def _ref(self, kind: str) -> str:
        """An id for what has none. Counted within the turn, so that a fork's copy gets the same.

        Stored ids depend on what is counted here, so a new kind of thing needs its own count.
        """
        self._unnamed += 1
        return f"{self._turn or self.out.session}:{kind}:{self._unnamed}"


def _failed(event: Json) -> bool:
    match event:
        case {"success": False} | {"status": "failed" | "declined"} | {"result": {"Err": _}}:
            return True
        case {"result": {"isError": True} | {"Ok": {"isError": True}}}:
            return True
    return False


class Codex(Host):
    """Codex's hooks, settings and history."""

    name = "codex"
    title = "Codex"
    tools = {
        **dict.fromkeys(["Bash", "shell", "shell_command", "exec_command", "local_shell"], "shell"),
        "apply_patch": "patch",
        "view_image": "read",
        "web_search": "web",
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
    reader = CodexReader

    def sent(self, payload: Json) -> bool:
        file_name = re.split(r"[/\\]", str(payload.get("transcript_path")))[-1]
        return "turn_id" in payload or file_name.startswith("rollout-")

    def history_places(self) -> list[Path]:
        return [self.user_folder() / "sessions", self.user_folder() / "archived_sessions"]

    def recognises(self, record: Json) -> bool:
        return record.get("type") in _TYPES and "payload" in record


HOST = Codex()
