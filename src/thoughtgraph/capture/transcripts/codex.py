"""Codex's rollouts."""

import re
from collections.abc import Container
from hashlib import sha256
from typing import Any

import msgspec

from thoughtgraph.capture.events import Compaction, ContextFile, Prompt, SessionInfo
from thoughtgraph.capture.transcripts.reader import Reader, text
from thoughtgraph.recorder.tool_calls import (
    PATH_LIMIT,
    TITLE_LIMIT,
    absolute,
    exit_code_of,
    title_of,
)

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_CALL_ENDS = ("exec_command_end", "mcp_tool_call_end", "patch_apply_end")
_INSTRUCTIONS = re.compile(r"# AGENTS\.md instructions for (.+)")


class _Record(msgspec.Struct, gc=False):
    type: Any = None
    timestamp: Any = None
    payload: Any = None


_record = msgspec.json.Decoder(_Record).decode


class CodexReader(Reader):
    AGENT = "codex"

    @staticmethod
    def recognises(kind: str, keys: Container[str]) -> bool:
        return kind in _TYPES and "payload" in keys

    def read(self, line: bytes) -> None:
        record = _record(line)
        payload, mark = record.payload, self.bookmark
        if record.type not in _TYPES or not isinstance(payload, dict):
            return
        self.note_time(record.timestamp)
        if record.type in ("session_meta", "turn_context"):
            mark.cwd = text(payload.get("cwd")) or mark.cwd
        # A fork repeats its parent's session_meta further down.
        if record.type == "session_meta" and mark.session is None:
            mark.session = text(payload.get("id"))
            if mark.session:
                self.emit(mark.session, SessionInfo(cwd=mark.cwd), "start")
        if mark.session is None:
            raise msgspec.ValidationError("a record before any session_meta")
        if record.type == "response_item":
            self._read_item(mark.session, payload)
        elif record.type == "event_msg":
            self._read_event(mark.session, payload)
        elif record.type == "compacted":
            ref = self._ref("compaction")
            self.emit(mark.session, Compaction(ref=ref), ref)
        elif record.type == "turn_context":
            self._start_turn(payload)
            if not mark.has_model and (model := text(payload.get("model"))):
                mark.has_model = True
                self.emit(mark.session, SessionInfo(model=model[:TITLE_LIMIT]), "model")

    def _read_item(self, session: str, item: dict[str, Any]) -> None:
        kind, call_id = text(item.get("type")) or "", text(item.get("call_id"))
        if kind.endswith("_call"):
            tool = text(item.get("name")) or kind.removesuffix("_call")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            call_id = call_id or text(item.get("id")) or self._ref(tool)
            step = self.call(session, call_id, tool, arguments)
            if item.get("status") == "failed":
                step.status = "failed"
            elif kind == "web_search_call" and item.get("status") in (None, "completed"):
                step.status = "ok"  # No output line follows a search.
        elif kind.endswith("_output") and call_id:
            output = item.get("output")
            code = exit_code_of(output)
            refused = isinstance(output, dict) and output.get("success") is False
            self.result(session, call_id, "failed" if code or refused else "ok", code)
        elif kind == "message" and item.get("role") == "user":
            self._read_instructions(session, item.get("content"))

    def _read_event(self, session: str, event: dict[str, Any]) -> None:
        kind = event.get("type")
        if kind == "task_started":
            self._start_turn(event)
        elif kind == "user_message":
            if title := title_of(text(event.get("message")) or "", self.redactor):
                ref = self._ref("prompt")
                self.emit(session, Prompt(ref=ref, title=title), ref)
        elif kind in _CALL_ENDS and (call_id := text(event.get("call_id"))):
            code = exit_code_of(event)
            step = self.result(session, call_id, "failed" if code or _failed(event) else "ok", code)
            step.amends = step.tool is None

    def _read_instructions(self, session: str, content: object) -> None:
        for part in content if isinstance(content, list) else ():
            written = (text(part.get("text")) if isinstance(part, dict) else None) or ""
            if found := _INSTRUCTIONS.match(written):
                path = self.redactor.preview(absolute("AGENTS.md", found[1].strip()), PATH_LIMIT)
                ref, digest = self._ref("given"), sha256(written.encode()).hexdigest()
                given = ContextFile(ref=ref, path=path, reason="instructions", sha256=digest)
                self.emit(session, given, ref)

    def _start_turn(self, payload: dict[str, Any]) -> None:
        turn = text(payload.get("turn_id"))
        if turn and turn != self.bookmark.turn:
            self.bookmark.turn, self.bookmark.unnamed = turn, 0

    def _ref(self, kind: str) -> str:
        """An id for what has none. Counted within the turn, so that a fork's copy gets the same."""
        self.bookmark.unnamed += 1
        return f"{self.bookmark.turn or self.bookmark.session}:{kind}:{self.bookmark.unnamed}"


def _failed(event: dict[str, Any]) -> bool:
    match event:
        case {"success": False} | {"status": "failed" | "declined"} | {"result": {"Err": _}}:
            return True
        case {"result": {"isError": True} | {"Ok": {"isError": True}}}:
            return True
    return False
