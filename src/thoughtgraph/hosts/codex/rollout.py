"""Reads a rollout: the JSON Lines file in which Codex keeps one thread."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from thoughtgraph.hosts.base import (
    HistoryReader,
    count,
    fields,
    json_fields,
    objects,
    text,
    text_of,
)
from thoughtgraph.hosts.codex.calls import Calls
from thoughtgraph.hosts.transcript import Transcript
from thoughtgraph.recorder.tool_calls import absolute, typed_text

Json = dict[str, Any]

_CALL_ENDS = {
    **dict.fromkeys(["CommandExecution", "exec_command_end"], "command"),
    **dict.fromkeys(["FileChange", "patch_apply_end"], "patch"),
    **dict.fromkeys(["McpToolCall", "mcp_tool_call_end"], "mcp"),
}
# Records that say nothing of what the agent did, or repeat what another record says.
_PASSED_OVER = frozenset(
    """world_state token_usage_record inter_agent_communication inter_agent_communication_metadata
    reasoning ghost_snapshot compaction compaction_summary context_compaction additional_tools
    agent_message agent_reasoning agent_reasoning_raw_content task_complete turn_complete error
    context_compacted thread_settings_applied thread_goal_updated entered_review_mode
    exited_review_mode web_search_end image_generation_end view_image_tool_call undo_completed
    guardian_assessment dynamic_tool_call_request dynamic_tool_call_response AgentMessage Reasoning
    HookPrompt DynamicToolCall CollabAgentToolCall WebSearch ImageView ImageGeneration Extension
    EnteredReviewMode ExitedReviewMode ContextCompaction""".split()  # noqa: SIM905
)
_INSTRUCTIONS = re.compile(r"# AGENTS\.md instructions(?: for (.+))?")
_SKILL = re.compile(r"<skill>\n<name>.*</name>\n<path>(.+)</path>\n")
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


class RolloutReader(HistoryReader):
    """Reads the rollout of a session's main thread, or of one sub-agent."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._calls = Calls(out)
        self._thread = ""
        self._subagent: str | None = None
        # The thread that the current records were first written in. A fork copies its parent's.
        self._origin = ""
        # A sub-agent's rollout can start with a copy of its parent's, which ends at this record.
        self._first_own: object = None
        self._is_copy = False
        self._turn: str | None = None
        self._counts: Counter[str] = Counter()
        self._prompts: list[str] = []
        self._last_prompt: tuple[str, bool] | None = None
        self._plan: str | None = None
        self._model: str | None = None
        self._total_tokens: object = None

    def read(self, record: Json) -> None:
        kind, payload = str(record.get("type")), fields(record.get("payload"))
        if "payload" not in record:
            return self._read_bare(record)
        if kind == "session_meta":
            self._read_meta(payload, record.get("timestamp"))
        if self.out.session is None:
            raise ValueError("a record before any session_meta")
        cwd = text(payload.get("cwd")) if kind == "turn_context" else None
        at = payload.get("started_at_ms") or record.get("timestamp")
        self.out.enter(self.out.session, at=at, cwd=cwd, subagent=self._subagent)
        if kind == "turn_context" or payload.get("type") in ("task_started", "turn_started"):
            self._start_turn(payload)
        if isinstance(self._first_own, int):
            self._is_copy = count(record.get("ordinal")) < self._first_own
        if kind == "response_item":
            self._read_item(payload)
        elif kind == "event_msg":
            is_item = payload.get("type") == "item_completed"
            self._read_event(fields(payload.get("item")) if is_item else payload)
        elif kind == "compacted":
            ref = self._ref("compaction")
            if not self._is_copy:
                self.out.compaction(ref)
            self.out.context_text(text(payload.get("message")) or "")
        elif kind not in ("session_meta", "turn_context"):
            self._pass_over(kind)
        return None

    def finish(self) -> None:
        """The names that the person gave the thread are in an index beside all the rollouts."""
        if self._subagent or not self._thread or not (folder := self._user_folder()):
            return
        with suppress(OSError):
            index = (folder / "session_index.jsonl").read_text("utf-8", "replace")
            for entry in (json_fields(line) for line in index.split("\n") if self._thread in line):
                if entry.get("id") == self._thread and (name := text(entry.get("thread_name"))):
                    self.out.title(name, by_user=True)

    def _read_meta(self, meta: Json, at: object) -> None:
        thread = text(meta.get("id"))
        self._origin = thread or self._origin
        if self._thread or thread is None:
            self._is_copy |= bool(self._subagent and thread != self._thread and not self._turn)
            return
        self._thread, parent = thread, _parent_of(meta)
        self._subagent = thread if parent else None
        self._first_own = meta.get("subagent_history_start_ordinal") if parent else None
        self._calls.has_items = meta.get("history_mode") == "paginated"
        git = fields(meta.get("git"))
        self.out.enter(
            parent or thread,
            at=at,
            cwd=text(meta.get("cwd")),
            subagent=self._subagent,
            branch=text(git.get("branch")),
            remote=text(git.get("repository_url")),
            commit=text(git.get("commit_hash")),
        )

    def _read_bare(self, record: Json) -> None:
        """Reads a record in the format before September 2025: a header, and then undated items."""
        if "instructions" in record and "type" not in record:
            self._read_meta(record, record.get("timestamp"))
        elif self.out.session is None:
            raise ValueError("a record before any session_meta")
        elif record.get("role") == "user":
            message = text_of(record.get("content"))
            if found := re.match(r"<environment_context>\s*<cwd>(.+)</cwd>", message):
                self.out.enter(self.out.session, cwd=found[1])
            self._read_prompt(message, is_item=False)
        elif "record_type" not in record:
            self._read_item(record)

    def _read_item(self, item: Json) -> None:
        """Take something that the model said or was given."""
        kind, call_id = text(item.get("type")) or "", text(item.get("call_id"))
        if kind.endswith("_call"):
            self._read_call(item, kind)
        elif kind == "message" and item.get("role") == "user":
            for part in objects(item.get("content")):
                self._read_context(text(part.get("text")) or "")
        elif self._is_copy:
            self.out.context_text(text_of(item.get("output") or item.get("content")))
        elif kind.endswith("_output") and call_id:
            self._calls.end(call_id, item.get("output"))
        elif kind == "message" and item.get("role") == "assistant":
            self._last_prompt = None
            self.out.reply(self._new_ref("reply"), text_of(item.get("content")))
        elif kind in ("message", "agent_message"):
            self.out.context_text(text_of(item.get("content")))
        else:
            self._pass_over(kind)

    def _read_call(self, item: Json, kind: str) -> None:
        tool = text(item.get("name")) or kind.removesuffix("_call")
        call_id = text(item.get("call_id")) or text(item.get("id")) or self._ref(tool)
        self._last_prompt = None
        self._retract_from_own_session(call_id)
        if self._is_copy:
            return
        if (server := text(item.get("namespace")) or "").startswith("mcp__"):
            tool = f"{server.removesuffix('__')}__{tool}"
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        self._calls.start(call_id, tool, arguments)
        if item.get("status") == "failed":
            self.out.result(call_id, "failed")
        elif kind == "web_search_call" and item.get("status") in (None, "completed"):
            self.out.result(call_id, "ok")  # No output follows a search.

    def _read_event(self, event: Json) -> None:
        """Take a completed item, or an event. Older releases wrote events in place of items."""
        kind, out = str(event.get("type")), self.out
        call_id = text(event.get("call_id") or event.get("event_id") or event.get("id"))
        if kind in ("UserMessage", "user_message"):
            self._calls.has_items |= kind == "UserMessage"
            message = text_of(event.get("message") or event.get("content"))
            self._read_prompt(message, is_item=kind == "UserMessage")
        elif kind == "token_count":
            self._read_tokens(fields(event.get("info")))
        elif self._is_copy:
            pass
        elif kind in _CALL_ENDS and call_id:
            self._calls.complete(call_id, _CALL_ENDS[kind], event)
        elif kind in ("SubAgentActivity", "sub_agent_activity"):
            if call_id and event.get("kind") == "started":
                self._calls.note_spawn(call_id, text(event.get("agent_thread_id")))
        elif kind == "Plan":
            self._plan = text(event.get("text"))
        elif kind == "thread_name_updated":
            if not self._subagent and (name := text(event.get("thread_name"))):
                out.title(name, by_user=True)
        elif kind == "turn_aborted":
            if not self._subagent and event.get("reason") == "interrupted":
                out.interruption(self._new_ref("interruption"))
        elif kind == "thread_rolled_back":
            if (turns := count(event.get("num_turns"))) and self._prompts:
                out.rewind(self._new_ref("rewind"), self._prompts[-turns:][0])
                del self._prompts[-turns:]
        elif kind not in ("task_started", "turn_started"):
            self._pass_over(kind)

    def _read_prompt(self, message: str, *, is_item: bool) -> None:
        if not typed_text(message):
            return
        if self._last_prompt == (message, not is_item):  # One prompt, in both forms.
            self._last_prompt = None
            self._counts.update({} if is_item else {"shared": 1, "message": -1})
            return
        self._last_prompt = message, is_item
        # The ref is the same in either form, since Codex can convert a rollout to items.
        self._counts["message" if is_item else "shared"] += 1
        number = self._counts["message"] + self._counts["shared"]
        ref = f"{self._turn or self._thread}:prompt:{number}"
        self._retract_from_own_session(ref)
        plan = self._plan if message.strip() == "Implement the plan." else None
        if message.startswith("A previous agent produced the plan below"):
            plan = message.partition("\n\n")[2]
        if self._is_copy:
            self.out.context_text(message)
        elif self.out.prompt(ref, message, plan=plan):
            self._prompts.append(ref)

    def _read_context(self, written: str) -> None:
        """Take one part of what Codex sends in the person's name: instructions, or a skill."""
        files: list[tuple[str, str, str, str]] = []
        if found := _INSTRUCTIONS.match(written):
            whole = written.partition("<INSTRUCTIONS>\n")[2].rpartition("\n</INSTRUCTIONS>")[0]
            # The user's own file comes first, without its last line break.
            users, joined, projects = (whole or written).partition("\n\n--- project-doc ---\n\n")
            if joined or not found[1]:
                path = str((self._user_folder() or Path("~/.codex")) / "AGENTS.md")
                files.append((self._new_ref("user-file"), path, "instructions", f"{users}\n"))
            if found[1]:
                path = absolute("AGENTS.md", found[1].strip())
                files.append((self._ref("given"), path, "instructions", projects or users))
        elif found := _SKILL.match(written):
            body = written[found.end() :].removesuffix("\n</skill>")
            files.append((self._new_ref("skill"), found[1], "skill", body))
        for file in files if not self._is_copy else ():
            self.out.context_file(*file)
        if self._is_copy:
            self.out.context_text(written)

    def _read_tokens(self, info: Json) -> None:
        """Codex repeats its last count. The running total tells one reply from the next."""
        total, last = fields(info.get("total_token_usage")), fields(info.get("last_token_usage"))
        is_new, self._total_tokens = total != self._total_tokens, total or self._total_tokens
        if last and is_new and not self._is_copy:
            read = count(last.get("cached_input_tokens"))
            written = count(last.get("cache_write_input_tokens"))
            self.out.tokens(
                f"{self._turn or self._origin}:{total.get('total_tokens')}",
                self._model,
                input=count(last.get("input_tokens")) - read - written,
                output=last.get("output_tokens"),
                cache_read=read,
                cache_write=written,
            )

    def _start_turn(self, payload: Json) -> None:
        turn = text(payload.get("turn_id"))
        if turn and turn != self._turn:
            self._turn, self._counts, self._last_prompt = turn, Counter(), None
        # The first turn that began after the sub-agent did is its own.
        is_earlier = turn and _TIME_ORDERED_ID.match(turn) and turn < self._thread
        self._is_copy &= bool(is_earlier) or not turn
        self._model = text(payload.get("model")) or self._model
        if self._model and not self._subagent:
            self.out.model(self._model)

    def _retract_from_own_session(self, ref: str) -> None:
        """Release 0.1.0 took a sub-agent's rollout for a session of its own."""
        if self._subagent:
            self.out.retract(ref, session=self._thread)

    def _pass_over(self, kind: str) -> None:
        if not (kind in _PASSED_OVER or kind.startswith("collab_") or kind.endswith("_begin")):
            self.out.unknown(kind)

    def _user_folder(self) -> Path | None:
        parents = self.out.path.absolute().parents
        return next(
            (p.parent for p in parents if p.name in ("sessions", "archived_sessions")), None
        )

    def _ref(self, kind: str) -> str:
        """An id for what has none. Counted within the turn, so that a fork's copy gets the same.

        Stored ids depend on this one shared count. A new kind of thing uses `_new_ref`.
        """
        self._counts["shared"] += 1
        return f"{self._turn or self._thread}:{kind}:{self._counts['shared']}"

    def _new_ref(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{self._turn or self._origin}:{kind}:{self._counts[kind]}"


def _parent_of(meta: Json) -> str | None:
    """The session that a sub-agent's thread belongs to. None for any other thread."""
    source = fields(meta.get("source")).get("subagent")
    if not source and meta.get("thread_source") != "subagent":
        return None
    spawn = fields(fields(source).get("thread_spawn"))
    named = meta.get("session_id"), meta.get("parent_thread_id"), spawn.get("parent_thread_id")
    return next((each for each in map(text, named) if each and each != meta.get("id")), None)
