"""Cursor. Its agent transcripts are JSON Lines, with no ids, results or tokens."""

from __future__ import annotations

import os
import re

from thoughtgraph.hosts.base import (
    COMMON_HOOK_EVENTS,
    HOOK_TIMEOUT_SECONDS,
    HistoryReader,
    Host,
    fields,
    objects,
    text,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from thoughtgraph.hosts.base import Json
    from thoughtgraph.hosts.transcript import Transcript

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"


class CursorReader(HistoryReader):
    """Reads one transcript. Only the file's name says which session or sub-agent it is of."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        path = out.path.absolute()
        self._thread = path.name.partition(".")[0]
        self._subagent = self._thread if path.parent.name == "subagents" else None
        self._session = path.parent.parent.name if self._subagent else self._thread
        # Cursor keeps a project's transcripts under the project's path, with dashes for signs.
        folders = (each.parent.name for each in path.parents if each.name == "agent-transcripts")
        self._project = next(folders, None)
        self._records = 0

    def read(self, record: Json) -> None:
        out, role = self.out, record.get("role")
        self._records += 1
        ref = f"{self._thread}:{self._records}"
        content = fields(record.get("message")).get("content")
        said = text_of(content)
        at = _time_in(said) if role == "user" else None
        out.enter(self._session, at=at, subagent=self._subagent)
        if role == "user":
            typed = said.partition("<user_query>")[2].rpartition("</user_query>")[0]
            out.prompt(ref, typed or said)
            out.context_text(said)
        elif role == "assistant":
            # The mark stands where hidden reasoning was.
            out.reply(ref, said.replace("[REDACTED]", ""))
            for number, block in enumerate(objects(content)):
                if block.get("type") == "tool_use":
                    self._read_call(f"{ref}#{number}", block)
        elif record.get("type") != "turn_ended":
            out.unknown(str(role or record.get("type")))
        elif "aborted" in f"{record.get('status')} {record.get('error')}" and not self._subagent:
            out.interruption(ref)

    def _read_call(self, call_id: str, block: Json) -> None:
        given = fields(block.get("input"))
        if self.out.cwd is None and (
            path := text(given.get("path") or given.get("working_directory"))
        ):
            folders = (path[: end.start()] for end in re.finditer(r"[/\\]|$", path[:1000]))
            cwd = next((each for each in folders if _dashed(each) == self._project), None)
            self.out.enter(self._session, cwd=cwd, subagent=self._subagent)
        self.out.call(call_id, text(block.get("name")) or "unknown", block.get("input"))
        self.out.result(call_id, "unknown")


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def _time_in(prompt: str) -> str | None:
    """Reads a tag such as `<timestamp>Monday, Jul 6, 2026, 9:05 AM (UTC+2)</timestamp>`."""
    found = re.search(
        r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d)\s([AP])M"
        r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)",
        prompt,
    )
    if not found or found[1] not in _MONTHS:
        return None
    month, hour = _MONTHS.index(found[1]) // 3 + 1, int(found[4]) % 12 + 12 * (found[6] == "P")
    zone = f"{found[7] or '+'}{found[8] or 0:0>2}:{found[9] or '00'}"
    return f"{found[3]}-{month:02}-{found[2]:0>2}T{hour:02}:{found[5]}:00{zone}"


class Cursor(Host):
    """Cursor's hooks, settings and history."""

    name = "cursor"
    title = "Cursor"
    tools = {
        "Shell": "shell",
        **dict.fromkeys(["Read", "ReadFile"], "read"),
        **dict.fromkeys(["Write", "StrReplace", "Delete"], "edit"),
        "ApplyPatch": "patch",
        **dict.fromkeys(["Grep", "Glob", "rg"], "search"),
        **dict.fromkeys(["Task", "Subagent"], "subagent"),
        "AskQuestion": "question",
        "CreatePlan": "plan",
    }
    hook_events = COMMON_HOOK_EVENTS | {"beforesubmitprompt": "prompt"}

    folder = ".cursor"
    hooks_file = "hooks.json"
    servers_file = "mcp.json"
    settings_allow_comments = True
    required_settings = {"version": 1}
    connect_events = (
        "sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure",
        "subagentStart", "subagentStop", "preCompact",
    )  # fmt: skip
    refusal_event = "preToolUse"
    after_connecting = "Turn the server on in Cursor's MCP settings, and start a new conversation."

    history_formats = ("lines",)

    def standard_event(self, payload: Json) -> Json | None:
        # A sub-agent's events name only its own conversation. Its transcript lies in its parent's.
        folders = re.split(r"[/\\]", text(payload.get("transcript_path")) or "")[:-1]
        if folders[-1:] == ["subagents"] and len(folders) > 1:
            own = payload.get("conversation_id")
            payload = payload | {"conversation_id": folders[-2], "subagent_id": own}
        # On Windows a folder comes as /c:/Users/name.
        folder = text(payload.get("cwd")) or text_of(payload.get("workspace_roots")).split("\n")[0]
        if folder[:1] + folder[2:3] == "/:":
            return payload | {"cwd": folder[1:].replace("/", "\\")}
        return payload

    def live_history(self, payload: Json) -> list[str]:
        path = text(payload.get("transcript_path"))
        return [path, os.path.join(os.path.dirname(path), "subagents")] if path else []

    def refusal(self, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def hook_entry(self, command: str, matcher: str | None = None) -> Json:
        return {"command": command, "timeout": HOOK_TIMEOUT_SECONDS}

    def history_places(self) -> list[Path]:
        folder = self.user_folder() / "projects"
        return sorted(folder.glob("*/agent-transcripts")) or [folder / "*/agent-transcripts"]

    def recognises(self, record: Json) -> bool:
        is_message = record.get("role") in ("user", "assistant") and "type" not in record
        return is_message and "content" in fields(record.get("message"))

    def reader(self, out: Transcript) -> HistoryReader:
        return CursorReader(out)


HOST = Cursor()
