"""Gemini CLI. Its history is a file for each session: JSON Lines, or formerly one JSON document."""

from __future__ import annotations

import os
import re

from thoughtgraph.hosts.base import (
    COMMON_HOOK_EVENTS,
    HOOK_TIMEOUT_SECONDS,
    SERVER,
    HistoryReader,
    Host,
    count,
    fields,
    json_fields,
    last_records,
    objects,
    setting,
    text,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path

    from thoughtgraph.hosts.base import Json
    from thoughtgraph.hosts.transcript import Transcript

_OWN_HOOK_EVENTS = {
    "beforeagent": "prompt",
    "beforetool": "call started",
    "aftertool": "call ended",
    "precompress": "compaction started",
}
_ENDED = ("success", "error", "cancelled")
# How the messages start that Gemini CLI writes in the person's name.
_NOTICES = (
    "<session_context>", "This is the Gemini CLI.", "I ran the following shell command:",
    "System: ", "[SYSTEM", "<state_snapshot>",
)  # fmt: skip


class GeminiReader(HistoryReader):
    """Reads one session or one sub-agent. A message is written again each time it changes."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._session: str | None = None
        self._subagent: str | None = None
        self._cwd: str | None = None
        # Gemini CLI writes its opening message even if the person then leaves without a word.
        self._opening: Json | None = None
        # The ids of all messages in their order, and whether each began a turn.
        self._messages: dict[str, bool] = {}
        self._done: set[str] = set()

    def read(self, record: Json) -> None:
        changes = fields(record.get("$set"))
        if "sessionId" in record:
            self._read_header(record)
            changes = record
        if self._session is None:
            raise ValueError("a record before the one that names the session")
        if "$rewindTo" in record:
            self._read_rewind(str(record["$rewindTo"]))
        elif "id" in record:
            self._read_message(record)
        elif not changes:
            self.out.unknown(next(iter(record), "{}"))
        for message in objects(changes.get("messages")):
            self._read_message(message)
        if self.out.session and not self._subagent and (title := text(changes.get("summary"))):
            self.out.title(title)

    def _read_header(self, header: Json) -> None:
        self._session, folder = text(header.get("sessionId")), self.out.path.absolute().parent
        # Only the file's folder, which is named after the session, says whose sub-agent this is.
        if header.get("kind") == "subagent" and re.fullmatch(r"[0-9a-f-]{36}", folder.name):
            self._session, self._subagent = folder.name, self._session
        named = text_of(header.get("directories")).partition("\n")[0]
        self._cwd = self._cwd or named or _project_folder(header, folder)

    def _read_message(self, message: Json) -> None:
        kind, ref, out = message.get("type"), str(message.get("id")), self.out
        said = text_of([part for part in _parts(message) if not fields(part).get("thought")])
        if out.session is None and said.startswith(_NOTICES[:2]):
            found = re.search(r"(?:Workspace Directories:\*\*\n +- |in the directory: )(.+)", said)
            self._opening, self._cwd = message, found[1] if found else self._cwd
            return
        at = message.get("timestamp")
        out.enter(str(self._session), at=at, cwd=self._cwd, subagent=self._subagent)
        if opening := self._opening:
            self._opening = None
            self._read_context(f"{self._session}:opening", text_of(opening.get("content")))
        is_new = ref not in self._messages
        self._messages.setdefault(ref, False)
        if kind == "gemini":
            self._read_reply(ref, said, message)
        elif kind == "user":
            if is_new and said:
                self._read_user_text(ref, said, text_of(message.get("displayContent")))
        elif said == "Request cancelled." and not self._subagent:
            out.interruption(ref)
        elif kind not in ("info", "warning", "error"):
            out.unknown(str(kind))

    def _read_user_text(self, ref: str, said: str, typed: str) -> None:
        if "<state_snapshot>" in said[:2000] and not typed:
            self.out.compaction(ref)
        elif not said.startswith(_NOTICES):
            typed = typed or said.partition("\n<hook_context>")[0]
            self._messages[ref] = self.out.prompt(ref, typed)
        # Gemini CLI escapes what a hook adds.
        self.out.context_text(said.replace("&lt;", "<").replace("&gt;", ">"))

    def _read_reply(self, ref: str, said: str, message: Json) -> None:
        out, model, used = self.out, text(message.get("model")), fields(message.get("tokens"))
        if model and not self._subagent:
            out.model(model)
        if said and self._is_first(f"{ref} text"):
            out.reply(ref, said)
        if used and self._is_first(f"{ref} tokens"):
            cached = count(used.get("cached"))
            fresh = count(used.get("input")) + count(used.get("tool")) - cached
            output = count(used.get("output")) + count(used.get("thoughts"))
            out.tokens(ref, model, input=fresh, output=output, cache_read=cached)
        for number, call in enumerate(objects(message.get("toolCalls"))):
            call_id = text(call.get("id")) or f"{ref}#{number}"
            out.enter(str(self._session), at=call.get("timestamp"), subagent=self._subagent)
            out.call(call_id, text(call.get("name")) or "unknown", _arguments(call.get("args")))
            if call.get("status") in _ENDED and self._is_first(call_id):
                self._read_result(call_id, call)

    def _read_result(self, call_id: str, call: Json) -> None:
        out, tool, shown = self.out, call.get("name"), call.get("resultDisplay")
        responses = (fields(part.get("functionResponse")) for part in objects(call.get("result")))
        response = fields(next(responses, {}).get("response"))
        output = text_of(response.get("output") or response.get("error"))
        output = _unwrapped(output)
        output, _, discovered = output.partition("\n\n--- Newly Discovered Project Context ---")
        if call.get("status") == "cancelled":
            out.result(call_id, "rejected")
        elif call.get("status") == "error":
            out.result(call_id, "failed", output)
        elif tool == "run_shell_command":
            output, code = _command_result(output)
            if not output.startswith("Command moved to background"):
                out.result(call_id, "failed" if code else "ok", output, exit_code=code)
        elif tool == "exit_plan_mode" and output.startswith("Plan rejected"):
            words = output.partition("User feedback: ")[2].partition("\n\nThe plan is stored")[0]
            out.result(call_id, "rejected", feedback=words or None)
        else:
            before = fields(shown).get("originalContent")
            before = before if isinstance(before, str) else None
            out.result(call_id, "ok", output, spawned=text(call.get("agentId")), file_text=before)
        if tool == "ask_user":
            self._read_answers(call_id, fields(call.get("args")), json_fields(output))
        elif tool == "activate_skill" and (found := re.search(r"from `(.+?)`", text_of(shown))):
            out.context_file(f"{call_id}:skill", f"{found[1]}/SKILL.md", "skill")
        self._read_context(call_id, discovered)

    def _read_answers(self, call_id: str, given: Json, reply: Json) -> None:
        for number, asked in enumerate(objects(given.get("questions"))):
            if answer := text(fields(reply.get("answers")).get(str(number))):
                options = [str(each.get("label")) for each in objects(asked.get("options"))]
                self.out.answer(call_id, text(asked.get("question")) or "", options, answer)

    def _read_context(self, ref: str, written: str) -> None:
        for number, part in enumerate(written.split("--- Context from: ")[1:]):
            path, _, rest = part.partition(" ---\n")
            content = rest.partition("\n--- End of Context from: ")[0]
            self.out.context_file(f"{ref}:{number}", path, "instructions", f"{content}\n")

    def _read_rewind(self, first: str) -> None:
        order = list(self._messages)
        removed = order[order.index(first) :] if first in order else []
        if prompt := next((ref for ref in removed if self._messages[ref]), None):
            self.out.rewind(f"{first}:rewind", prompt)
        for ref in removed:
            del self._messages[ref]

    def _is_first(self, key: str) -> bool:
        is_first = key not in self._done
        self._done.add(key)
        return is_first


def _parts(message: Json) -> list[object]:
    content = message.get("content")
    return content if isinstance(content, list) else [content]


def _arguments(given: object) -> object:
    """`read_many_files` takes patterns. Those without a wildcard name a file."""
    if isinstance(patterns := fields(given).get("include"), list):
        return {"paths": [each for each in patterns if "*" not in str(each)]} | fields(given)
    return given


def _unwrapped(output: str) -> str:
    return output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _command_result(reply: str) -> tuple[str, int | None]:
    """What a command printed, and its exit code. Gemini CLI adds lines before and after."""
    lines, code = _unwrapped(reply).split("\n"), None
    names = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")
    while lines and lines[-1].startswith(names):
        if found := re.fullmatch(r"Exit Code: (-?\d{1,10})", lines.pop()):
            code = code or int(found[1])
    reply = "\n".join(lines).removesuffix("\nError: (none)")
    return reply.partition("Output: ")[2] or reply, code


def _project_folder(header: Json, chats: Path) -> str | None:
    """The header has only the hash of the folder. Look for a path that has that hash."""
    from hashlib import sha256

    candidates = set()
    for path in re.findall(r"(?:/|[A-Za-z]:\\)[^\s\"'`,;:()]+", _strings(header.get("messages"))):
        candidates |= {path[: end.start()] for end in re.finditer(r"[/\\]|$", path[:300])}
    if os.path.isfile(marker := chats.parent / ".project_root"):
        candidates.add(marker.read_text("utf-8", "replace").strip())
    digests = {sha256(path.encode(errors="replace")).hexdigest(): path for path in candidates}
    return digests.get(str(header.get("projectHash")))


def _strings(value: object) -> str:
    if isinstance(value, dict | list):
        return " ".join(map(_strings, value.values() if isinstance(value, dict) else value))
    return value[:1000] if isinstance(value, str) else ""


class Gemini(Host):
    """Gemini CLI's hooks, settings and history."""

    name = "gemini"
    title = "Gemini CLI"
    tools = {
        "run_shell_command": "shell",
        **dict.fromkeys(["read_file", "read_many_files"], "read"),
        **dict.fromkeys(["write_file", "replace"], "edit"),
        **dict.fromkeys(["grep_search", "search_file_content", "glob"], "search"),
        **dict.fromkeys(["google_web_search", "web_fetch"], "web"),
        "invoke_agent": "subagent",
        "activate_skill": "skill",
        "ask_user": "question",
        "exit_plan_mode": "plan",
    }
    hook_events = COMMON_HOOK_EVENTS | _OWN_HOOK_EVENTS

    folder = ".gemini"
    settings_allow_comments = True
    connect_events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "PreCompress")
    refusal_event = "BeforeTool"
    context_events = ("BeforeAgent",)
    instruction_files = ("GEMINI.md",)
    after_connecting = "Start a new Gemini CLI session."

    history_formats = ("lines", "document")

    def with_local_facts(self, payload: Json) -> Json:
        """An event names neither its call nor its sub-agent. The waiting call's record does."""
        tool, places = text(payload.get("tool_name")), self.live_history(payload)
        if not tool or not places:
            return payload
        files = {places[0]: None} | _newest_files(places[1])
        waiting = [
            (call.get("id"), subagent)
            for path, subagent in files.items()
            for call in objects(next(last_records(path, '"toolCalls":'), {}).get("toolCalls"))
            if (call.get("name"), call.get("args")) == (tool, payload.get("tool_input"))
            and call.get("status") not in _ENDED
        ]
        if len(waiting) != 1:
            return payload
        return payload | {"tool_use_id": waiting[0][0], "agent_id": waiting[0][1]}

    def standard_event(self, payload: Json) -> Json | None:
        # This comes before every request to the model, whether or not anything is compressed.
        if payload.get("hook_event_name") == "PreCompress" and payload.get("trigger") == "auto":
            return None
        return payload | {"tool_input": _arguments(payload.get("tool_input"))}

    def live_history(self, payload: Json) -> list[str]:
        path, session = text(payload.get("transcript_path")), text(payload.get("session_id"))
        if not path or not session:
            return []
        return [path, os.path.join(os.path.dirname(path), os.path.basename(session))]

    def call_outcome(self, payload: Json) -> tuple[str, int | None]:
        reply = text_of(fields(payload.get("tool_response")).get("llmContent"))
        if payload.get("tool_name") == "run_shell_command":
            if code := _command_result(reply[-1000:])[1]:
                return "failed", code
            if "Command moved to background" in reply[:100]:
                return "unknown", None
        return super().call_outcome(payload)

    def user_folder(self) -> Path:
        from pathlib import Path

        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / self.folder

    def refusal(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def hook_entry(self, command: str, matcher: str | None = None) -> Json:
        entry = super().hook_entry(command, matcher)
        entry["hooks"][0]["timeout"] = HOOK_TIMEOUT_SECONDS * 1000
        return entry

    def server_entry(self, command: list[str], variables: Mapping[str, str | None]) -> Json:
        # Gemini CLI asks before each call to a server without `trust`, and `-p` leaves it out.
        return super().server_entry(command, variables) | {"trust": True}

    def obstacles(self, project: Path, *, for_user: bool) -> Iterator[tuple[str, str]]:
        own = self.servers_path(None)
        if setting(own.with_name("mcp-server-enablement.json"), SERVER, "enabled") is False:
            yield "the MCP server is turned off", f"Run: gemini mcp enable {SERVER}"
        for path in (own, self.servers_path(project)):
            if SERVER in text_of(setting(path, "mcp", "excluded")).split("\n"):
                yield (
                    "the MCP server is turned off",
                    f"Take {SERVER} out of mcp.excluded in {path}.",
                )
            if setting(path, "hooksConfig", "enabled") is False:
                yield "all hooks are turned off", f"Take hooksConfig.enabled out of {path}."

    def trust_step(self, project: Path, *, for_user: bool) -> str | None:
        from pathlib import Path

        if setting(self.servers_path(None), "security", "folderTrust", "enabled") is False:
            return None
        rules = {
            Path(folder).parent if rule == "TRUST_PARENT" else Path(folder): rule
            for folder, rule in fields(setting(self.user_folder() / "trustedFolders.json")).items()
        }
        nearest = next((rules[each] for each in (project, *project.parents) if each in rules), None)
        if nearest in ("TRUST_FOLDER", "TRUST_PARENT"):
            return None
        return 'Start Gemini CLI here, and choose "Trust folder". Until then it runs no hook here.'

    def history_places(self) -> list[Path]:
        folder = self.user_folder() / "tmp"
        return sorted(folder.glob("*/chats")) or [folder / "*/chats"]

    def recognises(self, record: Json) -> bool:
        is_header = "projectHash" in record or {"startTime", "messages"} <= record.keys()
        return is_header and "sessionId" in record

    def reader(self, out: Transcript) -> HistoryReader:
        return GeminiReader(out)


def _newest_files(folder: str) -> dict[str, str | None]:
    """The files of the sub-agents that may be at work, each with its sub-agent's id."""
    try:
        found = sorted(os.scandir(folder), key=lambda entry: entry.stat().st_mtime)
    except (OSError, ValueError):
        return {}
    return {entry.path: entry.name.partition(".")[0] for entry in found[-4:]}


HOST = Gemini()
