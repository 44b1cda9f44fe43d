"""Claude Code. Its history is a JSON Lines file for each session, and one for each sub-agent."""

from __future__ import annotations

import os

from thoughtgraph.hosts.base import (
    SERVER,
    HistoryReader,
    Host,
    fields,
    objects,
    setting,
    text,
    text_of,
)
from thoughtgraph.recorder.tool_calls import exit_code_of, typed_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any

    from thoughtgraph.hosts.base import Json
    from thoughtgraph.hosts.transcript import Transcript

# Records that say nothing about what the agent did.
_BOOKKEEPING = (
    "summary", "file-history-snapshot", "file-history-delta", "pr-link", "last-prompt", "tag",
    "permission-mode", "mode", "agent-name", "agent-color", "agent-setting", "worktree-state",
    "attribution-snapshot", "content-replacement", "bridge-session", "cost-state",
    "api-request", "api-request-blob", "api-request-route", "api-request-shape", "tools-used",
    "atis-latch", "call-started",
)  # fmt: skip
# How the result of a call starts when the person refused the call.
_REJECTIONS = (
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "Permission for this tool use was denied",
)
# Commands that Claude Code carries out itself. The model never sees them as a request.
_LOCAL_COMMANDS = (
    "/exit", "/quit", "/clear", "/compact", "/model", "/ide", "/mcp", "/login", "/logout", "/help",
    "/config", "/context", "/cost", "/status", "/resume", "/rename", "/rewind", "/usage",
)  # fmt: skip
_INTERRUPTED = "[Request interrupted by user"
_SKILL_HEADER = "Base directory for this skill: "


class ClaudeCodeReader(HistoryReader):
    """Reads the transcript of one session or one sub-agent."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        # A file can hold a title and nothing else, and that makes no session.
        self._early_titles: list[Json] = []
        # The tool and the input of each call that has no result yet.
        self._calls: dict[str, tuple[str, Json]] = {}
        # The prompts that are still in the context, and how many of them precede each record.
        self._prompts: list[str] = []
        self._prompts_before: dict[str, int] = {}
        self._has_parents = False
        # The session, ref and text of the last prompt.
        self._last_prompt: tuple[str | None, str, str] = None, "", ""
        # Messages typed while the agent works: those that wait, and the last ones it was given.
        self._queue: list[tuple[str, str]] = []
        self._taken: list[str] = []
        self._after_local_caveat = False

    def read(self, record: Json) -> None:
        kind = record.get("type")
        if kind == "progress":
            self._read_progress(record)
        elif kind in ("user", "assistant"):
            self._enter(record, _subagent(record))
            self._claim_prompt(record)
            self._read_message(record, is_main=_subagent(record) is None)
        elif kind == "attachment":
            self._read_attachment(record)
        elif kind == "queue-operation":
            self._read_queue(record)
        elif kind == "system":
            self._read_system(record)
        elif kind in ("custom-title", "ai-title"):
            self._read_title(record)
        elif kind not in _BOOKKEEPING:
            self.out.unknown(str(kind))
        if uuid := text(record.get("uuid")):
            self._prompts_before[uuid] = len(self._prompts)
            self._has_parents |= bool(record.get("parentUuid"))

    def _enter(self, record: Json, subagent: str | None) -> None:
        session = text(record.get("sessionId")) or self.out.session
        if session is None:
            raise ValueError("a message without a sessionId")
        self.out.enter(
            session,
            at=record.get("timestamp"),
            cwd=text(record.get("cwd")),
            subagent=subagent,
            branch=text(record.get("gitBranch")),
        )
        while self._early_titles:
            self._read_title(self._early_titles.pop(0))

    def _read_message(self, record: Json, *, is_main: bool) -> None:
        message = record.get("message")
        content = message.get("content") if isinstance(message, dict) else message
        blocks = content if isinstance(content, list) else [content]
        has_result = False
        for number, block in enumerate(map(fields, blocks)):
            if block.get("type") == "tool_use":
                call_id = text(block.get("id")) or f"{self._ref(record)}#{number}"
                tool = text(block.get("name")) or "unknown"
                self._calls[call_id] = tool, fields(block.get("input"))
                self.out.call(call_id, tool, block.get("input"))
            elif block.get("type") == "tool_result":
                has_result = True
                self._read_result(block, fields(record.get("toolUseResult")))
        if record.get("type") == "assistant":
            self._read_reply(record, text_of(blocks), is_main)
        elif not has_result:
            self._read_user_text(record, text_of(blocks), is_main)
        elif is_main:
            self._read_remark(record, blocks)

    def _read_remark(self, record: Json, blocks: list[Any]) -> None:
        """What the person typed on allowing a step stands beside the step's result."""
        typed = text_of([each for each in blocks if fields(each).get("type") == "text"])
        if _is_request(typed) and not (record.get("isMeta") or typed.startswith(_INTERRUPTED)):
            self._prompt(self._ref(record), typed)

    def _read_reply(self, record: Json, shown: str, is_main: bool) -> None:
        message = fields(record.get("message"))
        model, usage = text(message.get("model")), fields(message.get("usage"))
        if model == "<synthetic>":  # The host's own words, such as an error from the API.
            return
        if model and is_main:
            self.out.model(model)
        self.out.reply(self._ref(record), shown)
        if usage:
            self.out.tokens(
                text(message.get("id")) or self._ref(record),
                model,
                input=usage.get("input_tokens"),
                output=usage.get("output_tokens"),
                cache_read=usage.get("cache_read_input_tokens"),
                cache_write=usage.get("cache_creation_input_tokens"),
                cost=record.get("costUSD"),
            )

    def _read_result(self, block: Json, details: Json) -> None:
        out, call_id = self.out, text(block.get("tool_use_id"))
        if call_id is None:
            return
        tool, given = self._calls.pop(call_id, ("", {}))
        output, failed = text_of(block.get("content")), block.get("is_error") in (True, "true")
        if tool == "ExitPlanMode" and (plan := text(details.get("plan") or given.get("plan"))):
            out.plan(call_id, plan, approved=not failed)
        if failed and output.startswith(_REJECTIONS):
            words = output.partition("the user said:")[2].partition("\n\nNote: The user's next")[0]
            out.result(call_id, "rejected", feedback=words.strip() or None)
        elif failed:
            out.result(call_id, "failed", output, exit_code=exit_code_of(output))
        else:
            spawned = text(details.get("agentId")) if tool in ("Task", "Agent", "") else None
            whole = _whole_file(details)
            if whole is None and (diff := _unified_diff(details)):
                out.diff(call_id, str(details.get("filePath")), diff)
            out.result(call_id, "ok", output, spawned=spawned, file_text=whole)
            if tool == "AskUserQuestion":
                for question, options, answer in _answers(given, details, output):
                    out.answer(call_id, question, options, answer)

    def _read_user_text(self, record: Json, message: str, is_main: bool) -> None:
        out, ref = self.out, self._ref(record)
        is_local = self._after_local_caveat and message.startswith("<command-name>")
        self._after_local_caveat = message.startswith(("<local-command-caveat>", "Caveat: The"))
        origin = fields(record.get("origin")).get("kind", "human")
        if message.startswith(_SKILL_HEADER) and record.get("isMeta"):
            folder, _, body = message.removeprefix(_SKILL_HEADER).partition("\n")
            out.context_file(ref, f"{folder.strip()}/SKILL.md", "skill", body)
        elif record.get("isMeta") or record.get("isCompactSummary"):
            out.context_text(message)
        elif message.startswith(_INTERRUPTED):
            if is_main:
                out.interruption(ref)
        elif not is_main:
            out.prompt(ref, message)
        elif is_local or origin != "human" or not _is_request(message):
            out.context_text(message)
            out.retract(ref)
        elif ref not in self._prompts_before:
            self._note_rewind(record, ref)
            self._prompt(ref, message, text(record.get("planContent")))

    def _prompt(self, ref: str, message: str, plan: str | None = None) -> None:
        if plan is None and message.startswith("Implement the following plan:"):
            plan = message.partition(":")[2].partition("\nIf you need specific details from")[0]
        if self.out.prompt(ref, message, plan=plan):
            self._prompts.append(ref)
            self._last_prompt = self.out.session, ref, message

    def _claim_prompt(self, record: Json) -> None:
        """A plan's prompt may carry the planning session's id. It belongs where it is answered."""
        session, ref, message = self._last_prompt
        is_answer = record.get("type") == "assistant" and record.get("parentUuid") == ref
        if is_answer and session != self.out.session:
            self._prompt(ref, message)

    def _note_rewind(self, record: Json, ref: str) -> None:
        """A prompt whose parent lies before earlier prompts takes their place."""
        kept = self._prompts_before.get(text(record.get("parentUuid")) or "")
        if self._has_parents and record.get("parentUuid", "") is None:
            kept = 0
        if kept is not None and kept < len(self._prompts):
            self.out.rewind(f"{ref}:rewind", self._prompts[kept])
            del self._prompts[kept:]

    def _read_queue(self, record: Json) -> None:
        """A message typed mid-work is removed from the queue when the agent is given it.

        One that is dequeued comes again as a user record. `popAll` takes all back for editing.
        """
        operation, message = record.get("operation"), text_of(record.get("content"))
        if operation == "enqueue":
            self._queue.append(
                (f"queued:{text(record.get('timestamp')) or self.out.line}", message)
            )
        elif operation == "popAll":
            self._queue.clear()
        elif self._queue:
            place = next((n for n, each in enumerate(self._queue) if each[1] == message), 0)
            ref, message = self._queue.pop(place)
            if operation == "remove":
                self._take_queued(record, ref, message)

    def _take_queued(self, record: Json, ref: str, message: str) -> None:
        """Later releases record such a message twice: in the queue, and as an attachment."""
        self._enter(record, None)
        if message in self._taken:
            self._taken.remove(message)
        elif _is_request(message):
            self._taken = [*self._taken[-8:], message]
            self._prompt(ref, message)

    def _read_progress(self, record: Json) -> None:
        data = fields(record.get("data"))
        if data.get("type") == "agent_progress" and (inner := fields(data.get("message"))):
            self._enter(record, text(data.get("agentId")) or "subagent")
            self._read_message(inner, is_main=False)

    def _read_attachment(self, record: Json) -> None:
        attachment = fields(record.get("attachment"))
        if attachment.get("type") == "queued_command" and _subagent(record) is None:
            if attachment.get("commandMode", "prompt") == "prompt":
                self._take_queued(record, self._ref(record), text_of(attachment.get("prompt")))
            return
        if attachment.get("type") == "hook_additional_context":
            self._enter(record, _subagent(record))
            self.out.context_text(text_of(attachment.get("content")))
        for number, (path, reason, content) in enumerate(_files_in(attachment)):
            if text(path):
                self._enter(record, _subagent(record))
                self.out.context_file(f"{self._ref(record)}#{number}", path, reason, text(content))

    def _read_system(self, record: Json) -> None:
        if record.get("subtype") == "compact_boundary":
            facts = fields(record.get("compactMetadata"))
            self._enter(record, _subagent(record))
            self.out.compaction(
                self._ref(record), text(facts.get("trigger")), facts.get("preTokens")
            )

    def _read_title(self, record: Json) -> None:
        title = text(record.get("customTitle") or record.get("aiTitle"))
        if self.out.session is None:
            self._early_titles = [*self._early_titles[-8:], record]
        elif title and record.get("sessionId") == self.out.session:
            self.out.title(title, by_user=record.get("type") == "custom-title")

    def _ref(self, record: Json) -> str:
        session = record.get("sessionId") or self.out.session
        return text(record.get("uuid")) or f"{session}:{self.out.line}"


def _is_request(message: str) -> bool:
    typed = typed_text(message)
    return bool(typed) and typed.split(maxsplit=1)[0] not in _LOCAL_COMMANDS


def _subagent(record: Json) -> str | None:
    if record.get("isSidechain") is False:
        return None
    return text(record.get("agentId")) or ("subagent" if record.get("isSidechain") else None)


def _whole_file(details: Json) -> str | None:
    """The file that a call read to its end, or the file as it was before an edit."""
    file = fields(details.get("file"))
    if file.get("startLine") == 1 and file.get("numLines") == file.get("totalLines"):
        return text(file.get("content"))
    return "" if details.get("type") == "create" else text(details.get("originalFile"))


def _unified_diff(details: Json) -> str:
    lines = []
    for hunk in objects(details.get("structuredPatch")) if "filePath" in details else ():
        lines += [
            f"@@ -{hunk.get('oldStart')} +{hunk.get('newStart')} @@",
            text_of(hunk.get("lines")),
        ]
    return "\n".join(lines)


def _answers(given: Json, details: Json, output: str) -> Iterator[tuple[str, list[str], str]]:
    """Each question that was answered, with its options and the answer."""
    for asked in objects(given.get("questions")):
        question = text(asked.get("question")) or ""
        quoted = output.partition(f'"{question}"="')[2].partition('", "')[0].partition('". You')[0]
        if answer := text_of(fields(details.get("answers")).get(question)) or quoted:
            yield (
                question,
                [str(each.get("label")) for each in objects(asked.get("options"))],
                answer,
            )


def _files_in(attachment: Json) -> Iterator[tuple[Any, str, Any]]:
    """The path of each file that an attachment put into context, why, and its text."""
    match attachment:
        case {"type": "nested_memory", "path": path}:
            yield path, "instructions", _content(attachment)
        case {"type": "file", "filename": path}:
            yield path, "attached", _content(attachment)
        case {"type": "invoked_skills", "skills": files}:
            yield from ((file.get("path"), "skill", _content(file)) for file in objects(files))
        case {"type": "relevant_memories", "memories": files}:
            yield from ((file.get("path"), "memory", _content(file)) for file in objects(files))
        case {"type": "instructions", "files": files}:
            for file in objects(files):
                reason = "memory" if file.get("type") == "AutoMem" else "instructions"
                yield file.get("path"), reason, _content(file)


def _content(holder: Any) -> Any:
    while isinstance(holder, dict):
        holder = holder.get("file") or holder.get("content")
    return holder


class ClaudeCode(Host):
    """Claude Code's hooks, settings and history."""

    name = "claude-code"
    title = "Claude Code"
    tools = {
        **dict.fromkeys(["Bash", "PowerShell"], "shell"),
        **dict.fromkeys(["Read", "NotebookRead"], "read"),
        **dict.fromkeys(["Edit", "MultiEdit", "Write", "NotebookEdit"], "edit"),
        **dict.fromkeys(["Grep", "Glob"], "search"),
        **dict.fromkeys(["WebFetch", "WebSearch"], "web"),
        **dict.fromkeys(["Agent", "Task"], "subagent"),
        "Skill": "skill",
        "AskUserQuestion": "question",
        "ExitPlanMode": "plan",
    }

    folder = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    hooks_are_private = True
    windows_shell = "bash"
    connect_events = (
        "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart",
        "SubagentStop", "PreCompact", "PostCompact", "PostToolUseFailure", "InstructionsLoaded",
    )  # fmt: skip
    context_events = ("UserPromptSubmit", "PreToolUse")
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md")
    after_connecting = "Start a new Claude Code session. If it asks, say that you trust the folder."

    history_formats = ("lines",)

    def standard_event(self, payload: Json) -> Json | None:
        # The helpers that summarise and name a session end like sub-agents, but have no type.
        is_helper = payload.get("hook_event_name") == "SubagentStop" and not payload.get(
            "agent_type"
        )
        return None if is_helper else payload

    def live_history(self, payload: Json) -> list[str]:
        path = text(payload.get("transcript_path"))
        return [path, os.path.join(os.path.splitext(path)[0], "subagents")] if path else []

    def call_outcome(self, payload: Json) -> tuple[str, int | None]:
        return "ok", None  # A call that fails has an event of its own.

    def hooks_path(self, project: Path | None) -> Path:
        # The private file: an absolute path would break the hooks of everyone else.
        return project / ".claude/settings.local.json" if project else super().hooks_path(None)

    def servers_path(self, project: Path | None) -> Path:
        folder, moved = self.user_folder(), os.environ.get(self.folder_variable)
        return (
            project / ".mcp.json"
            if project
            else (folder if moved else folder.parent) / ".claude.json"
        )

    def approvals(self, project: Path | None) -> list[tuple[str, ...]]:
        # Without the first, Claude Code asks about the server, and Enter turns it off.
        server: list[tuple[str, ...]] = [("enabledMcpjsonServers", SERVER)] if project else []
        return [*server, ("permissions", "allow", f"mcp__{SERVER}")]

    def obstacles(self, project: Path, *, for_user: bool) -> Iterator[tuple[str, str]]:
        files = self.hooks_path(project), project / ".claude/settings.json", self.hooks_path(None)
        lists = [(path, ("disabledMcpjsonServers",)) for path in files if not for_user] + [
            (self.servers_path(None), ("projects", project.as_posix(), name))
            for name in ("disabledMcpjsonServers", "disabledMcpServers")
        ]
        for path, keys in lists:
            if SERVER in text_of(setting(path, *keys)).split("\n"):
                yield "the MCP server is turned off", f"Take {SERVER} out of {keys[-1]} in {path}."
        for path in files:
            if setting(path, "disableAllHooks") is True:
                yield "all hooks are turned off", f"Take disableAllHooks out of {path}."

    def history_places(self) -> list[Path]:
        from pathlib import Path

        places = [self.user_folder() / "projects"]
        if not os.environ.get(self.folder_variable):
            # Where some releases of 2025 kept it.
            config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
            places.append(config / "claude/projects")
        return places

    def recognises(self, record: Json) -> bool:
        kind = text(record.get("type"))
        return bool(kind) and (
            "sessionId" in record or kind in ("summary", "file-history-snapshot", "queue-operation")
        )

    def reader(self, out: Transcript) -> HistoryReader:
        return ClaudeCodeReader(out)


HOST = ClaudeCode()
