"""GitHub Copilot CLI. Its history is a JSON Lines file of events for each session."""

from __future__ import annotations

import re

from thoughtgraph.hosts.base import HistoryReader, Host, count, fields, text, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from thoughtgraph.hosts.base import Json
    from thoughtgraph.hosts.transcript import Transcript

# Any other event of these groups says nothing of what the agent did.
_GROUPS = ("session", "assistant", "system", "subagent", "permission", "hook", "tool")
_SHELLS = ("bash", "powershell", "local_shell")


class CopilotReader(HistoryReader):
    """Reads one session, with its sub-agents."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._start: Json = {}
        # Older releases name the model only when it is chosen.
        self._model: str | None = None
        self._calls: dict[str, tuple[str, Json]] = {}
        # The calls whose commands went on in the background, by the id of their shell.
        self._running: dict[str, str] = {}
        self._subagents: set[str] = set()
        self._totals: dict[str, Json] = {}

    def read(self, record: Json) -> None:
        kind, data, out = str(record.get("type")), fields(record.get("data")), self.out
        if kind in ("session.start", "session.resume", "session.model_change"):
            self._model = text(data.get("newModel") or data.get("selectedModel")) or self._model
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self._start |= data | (fields(data.get("context")) or {})
            return
        if (session := text(self._start.get("sessionId"))) is None:
            raise ValueError("an event before session.start")
        if out.session is None and kind.startswith(("session.", "system.", "hook.")):
            return
        subagent = text(record.get("agentId") or data.get("parentToolCallId"))
        self._enter(session, record.get("timestamp"), subagent)
        ref, call_id = str(record.get("id")), text(data.get("toolCallId"))
        if kind == "user.message":
            is_typed = subagent or data.get("source") in (None, "user")
            if not (is_typed and out.prompt(ref, text_of(data.get("content")))):
                out.context_text(text_of(data.get("content")))
        elif kind == "assistant.message":
            self._read_reply(ref, data, subagent)
        elif kind == "tool.execution_start" and call_id:
            tool = text(data.get("toolName")) or "unknown"
            self._calls[call_id] = tool, fields(data.get("arguments"))
            out.call(call_id, tool, data.get("arguments"))
        elif kind == "tool.execution_complete" and call_id in self._calls:
            self._read_result(call_id, data)
        elif kind == "subagent.started" and call_id:
            self._subagents.add(call_id)
        elif kind == "skill.invoked":
            if path := text(data.get("path")):
                out.context_file(ref, path, "skill", text(data.get("content")))
        elif kind == "session.compaction_complete" and data.get("success"):
            out.compaction(ref, text(data.get("trigger")), data.get("preCompactionTokens"))
        elif kind == "session.shutdown":
            self._read_totals(ref, fields(data.get("modelMetrics")))
        elif kind == "abort":
            out.interruption(ref)
        elif kind.partition(".")[0] not in _GROUPS:
            out.unknown(kind)

    def _enter(self, session: str, at: object, subagent: str | None) -> None:
        start, self._start = self._start, {"sessionId": session}
        name, server = text(start.get("repository")), text(start.get("repositoryHost"))
        self.out.enter(
            session,
            at=at,
            cwd=text(start.get("cwd")),
            subagent=subagent,
            branch=text(start.get("branch")),
            remote=name and f"https://{server or 'github.com'}/{name}",
            commit=text(start.get("headCommit")),
        )

    def _read_reply(self, ref: str, data: Json, subagent: str | None) -> None:
        model = text(data.get("model")) or self._model
        if model and not subagent:
            self.out.model(model)
        self.out.reply(ref, text_of(data.get("content")))
        if output := count(data.get("outputTokens")):
            self.out.tokens(ref, model, output=output)

    def _read_totals(self, ref: str, models: Json) -> None:
        """Input tokens are recorded only at each exit, as the session's totals so far."""
        for model, metrics in models.items():
            used, before = fields(fields(metrics).get("usage")), self._totals.get(model, {})
            self._totals[model] = used
            whole, read, written = (
                count(used.get(name)) - count(before.get(name))
                for name in ("inputTokens", "cacheReadTokens", "cacheWriteTokens")
            )
            fresh = whole - read - written
            self.out.tokens(
                f"{ref} {model}", model, input=fresh, cache_read=read, cache_write=written
            )

    def _read_result(self, call_id: str, data: Json) -> None:
        out, (tool, given) = self.out, self._calls.pop(call_id)
        error, output = (
            fields(data.get("error")),
            text_of(fields(data.get("result")).get("content")),
        )
        message = text(error.get("message")) or ""
        spawned = call_id if call_id in self._subagents else None
        if error.get("code") == "rejected" or message.startswith("The user rejected"):
            words = message.partition("User feedback:")[2].strip()
            return out.result(call_id, "rejected", feedback=words or None)
        if data.get("success") is False:
            return out.result(call_id, "failed", message or output, spawned=spawned)
        ending = output.rstrip().rpartition("\n")[2]
        exited = re.fullmatch(r"<.*(?:exited|completed) with exit code (-?\d{1,10})>", ending)
        code = int(exited[1]) if exited else None
        if tool not in _SHELLS:
            out.result(call_id, "ok", output, spawned=spawned)
            # A tool that reads a running command's output also reports its end.
            call_id = self._running.pop(str(given.get("shellId")), "") if exited else ""
        elif not exited and (shell := re.match(r"<.*shellId: ([\w-]+)", ending)):
            self._running[shell[1]], call_id = call_id, ""
        if call_id:
            printed = output.rstrip().removesuffix(ending) if exited else output
            out.result(call_id, "failed" if code else "ok", printed, exit_code=code)
        if tool == "ask_user" and output.startswith("User "):
            options = text_of(given.get("choices")).splitlines()
            answer = output.partition(": ")[2]
            out.answer(
                str(data.get("toolCallId")), text(given.get("question")) or "", options, answer
            )
        return None


class Copilot(Host):
    """Copilot CLI's history."""

    name = "copilot"
    title = "Copilot CLI"
    tools = {
        **dict.fromkeys(_SHELLS, "shell"),
        "view": "read",
        **dict.fromkeys(["create", "edit", "str_replace"], "edit"),
        "apply_patch": "patch",
        **dict.fromkeys(["grep", "rg", "glob"], "search"),
        **dict.fromkeys(["web_fetch", "web_search"], "web"),
        "task": "subagent",
        "skill": "skill",
        "ask_user": "question",
    }

    folder = ".copilot"
    folder_variable = "COPILOT_HOME"

    history_formats = ("lines",)

    def history_places(self) -> list[Path]:
        return [self.user_folder() / "session-state"]

    def recognises(self, record: Json) -> bool:
        return record.get("type") == "session.start" and "sessionId" in fields(record.get("data"))

    def reader(self, out: Transcript) -> HistoryReader:
        return CopilotReader(out)


HOST = Copilot()
