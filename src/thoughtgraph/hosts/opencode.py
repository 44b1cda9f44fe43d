"""OpenCode. Its history is one SQLite database, and `opencode export` writes a session as JSON."""

from __future__ import annotations

import os

from thoughtgraph.hosts.base import (
    SERVER,
    HistoryReader,
    Host,
    count,
    fields,
    json_fields,
    objects,
    setting,
    text,
    text_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path

    from thoughtgraph.hosts.base import Json, Query
    from thoughtgraph.hosts.transcript import Transcript

# Parts that say nothing of what the agent did, or repeat what another part says.
_PASSED_OVER = (
    "text", "reasoning", "step-start", "snapshot", "patch", "file", "agent", "subtask", "retry",
)  # fmt: skip
_REJECTIONS = ("The user rejected permission", "The user dismissed", "Tool execution aborted")


class OpenCodeReader(HistoryReader):
    """Reads one session. A record is the session's `info`, or a message's `info` and `parts`."""

    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._session: Json = {}
        self._calls: set[str] = set()

    def read(self, record: Json) -> None:
        if "parts" in record:
            self._read_message(fields(record.get("info")), objects(record["parts"]))
        else:
            self._session = fields(record.get("info"))
            for message in objects(record.get("messages")):
                self._read_message(fields(message.get("info")), objects(message.get("parts")))

    def finish(self) -> None:
        title = text(self._session.get("title")) or ""
        if self.out.session and not self._subagent and not title.startswith("New session - "):
            self.out.title(title)

    @property
    def _subagent(self) -> str | None:
        return text(self._session.get("id")) if self._session.get("parentID") else None

    def _enter(self, at: object) -> None:
        session = text(self._session.get("parentID") or self._session.get("id"))
        if session is None:
            raise ValueError("a message that belongs to no session")
        cwd = text(self._session.get("directory"))
        self.out.enter(session, at=at, cwd=cwd, subagent=self._subagent)

    def _read_message(self, info: Json, parts: list[Json]) -> None:
        out, ref, model = self.out, str(info.get("id")), text(info.get("modelID"))
        self._enter(fields(info.get("time")).get("created"))
        texts = [part for part in parts if part.get("type") == "text"]
        if info.get("role") == "user":
            out.prompt(ref, text_of([part for part in texts if not part.get("synthetic")]))
            out.context_text(text_of(texts))
        elif info.get("summary") is True:
            out.context_text(text_of(texts))
        elif fields(info.get("time")).get("completed"):  # Until then its text is still growing.
            out.reply(ref, text_of(texts))
        if model and not self._subagent:
            out.model(model)
        for part in parts:
            self._read_part(part, model)
        if fields(info.get("error")).get("name") == "MessageAbortedError" and not self._subagent:
            out.interruption(f"{ref}:interruption")

    def _read_part(self, part: Json, model: str | None) -> None:
        kind, ref, used = part.get("type"), str(part.get("id")), fields(part.get("tokens"))
        if kind == "tool":
            self._read_call(part, fields(part.get("state")))
        elif kind == "compaction":
            self.out.compaction(ref, "auto" if part.get("auto") else "manual")
        elif kind == "step-finish":
            self.out.tokens(
                ref,
                model,
                input=used.get("input"),
                output=count(used.get("output")) + count(used.get("reasoning")),
                cache_read=fields(used.get("cache")).get("read"),
                cache_write=fields(used.get("cache")).get("write"),
                cost=part.get("cost"),
            )
        elif kind not in _PASSED_OVER:
            self.out.unknown(str(kind))

    def _read_call(self, part: Json, state: Json) -> None:
        out, call_id, details = self.out, str(part.get("callID")), fields(state.get("metadata"))
        if state.get("status") == "pending":  # Its arguments are still arriving.
            return
        if call_id in self._calls:  # Some models number their calls afresh in each reply.
            call_id = f"{call_id}#{part.get('id')}"
        self._calls.add(call_id)
        self._enter(fields(state.get("time")).get("start"))
        out.call(call_id, text(part.get("tool")) or "unknown", state.get("input"))
        error, output = text(state.get("error")) or "", text(state.get("output")) or ""
        if error.removeprefix("Error: ").startswith(_REJECTIONS):
            out.result(call_id, "rejected", feedback=error.partition("feedback: ")[2] or None)
        elif state.get("status") == "error" or part.get("tool") == "invalid":
            out.result(call_id, "failed", error or output)
        elif state.get("status") == "completed":
            change = fields(details.get("filediff"))
            if path := text(change.get("file")):
                out.diff(call_id, path, text(details.get("diff")) or "")
            status, code = _outcome(details)
            out.result(
                call_id,
                "failed" if status == "failed" else "ok",
                output,
                exit_code=code,
                spawned=text(details.get("sessionId")),
                file_text="" if details.get("exists") is False else None,
            )
            self._read_details(call_id, part.get("tool"), fields(state.get("input")), details)

    def _read_details(self, call_id: str, tool: object, given: Json, details: Json) -> None:
        for number, path in enumerate(filter(None, text_of(details.get("loaded")).split("\n"))):
            self.out.context_file(f"{call_id}:{number}", path, "instructions")
        if tool == "skill" and (folder := text(details.get("dir"))):
            self.out.context_file(f"{call_id}:skill", f"{folder}/SKILL.md", "skill")
        if tool == "question" and isinstance(answers := details.get("answers"), list):
            for asked, answer in zip(objects(given.get("questions")), answers, strict=False):
                options = [str(each.get("label")) for each in objects(asked.get("options"))]
                if words := text_of(answer):
                    self.out.answer(call_id, text(asked.get("question")) or "", options, words)


def _outcome(details: Json) -> tuple[str, int | None]:
    """A command that was killed, as after a timeout, has null for its exit code."""
    code = details.get("exit", 0)
    return "ok" if code == 0 else "failed", count(code) or None


class OpenCode(Host):
    """OpenCode's plug-in, settings and history."""

    name = "opencode"
    title = "OpenCode"
    tools = {
        "bash": "shell",
        "read": "read",
        **dict.fromkeys(["edit", "multiedit", "write"], "edit"),
        **dict.fromkeys(["patch", "apply_patch"], "patch"),
        **dict.fromkeys(["grep", "glob"], "search"),
        **dict.fromkeys(["webfetch", "websearch"], "web"),
        "task": "subagent",
        "skill": "skill",
        "question": "question",
    }

    folder = ".opencode"
    hooks_file = "plugins/thoughtgraph.js"
    servers_key = "mcp"
    settings_allow_comments = True
    plugin_source = "opencode.js"
    after_connecting = "Start OpenCode again."

    history_formats = ("sqlite", "document")

    def call_outcome(self, payload: Json) -> tuple[str, int | None]:
        return _outcome(fields(payload.get("tool_response")))

    def refusal(self, reason: str) -> Json:
        return {"refusal": reason}

    def live_history(self, payload: Json) -> list[str]:
        return [_database()]

    def user_folder(self) -> Path:
        from pathlib import Path

        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def servers_path(self, project: Path | None) -> Path:
        commented = (project or self.user_folder()) / "opencode.jsonc"
        return commented if commented.exists() else commented.with_suffix(".json")

    def server_entry(self, command: list[str], variables: Mapping[str, str | None]) -> Json:
        given = {name: value for name, value in variables.items() if value}
        return {"type": "local", "command": command} | ({"environment": given} if given else {})

    def obstacles(self, project: Path, *, for_user: bool) -> Iterator[tuple[str, str]]:
        for path in map(self.servers_path, (None, project)):
            if setting(path, "mcp", SERVER, "enabled") is False:
                yield "the MCP server is turned off", f'Take "enabled": false out of {path}.'

    def history_places(self) -> list[Path]:
        from pathlib import Path

        # A preview release has a database of its own, such as opencode-beta.db.
        usual = Path(_database())
        return sorted({usual, *usual.parent.glob("opencode-*.db")})

    def recognises(self, record: Json) -> bool:
        return "messages" in record and "projectID" in fields(record.get("info"))

    def recognises_database(self, tables: set[str]) -> bool:
        return {"session", "message", "part"} <= tables

    def database_threads(self, query: Query) -> Iterator[tuple[str, str, tuple[int, int]]]:
        sql = """SELECT s.id, s.time_updated AS changed, count(p.id) AS parts,
            max(p.time_updated) AS part_changed,
            (SELECT max(time_updated) FROM message WHERE session_id = s.id) AS message_changed
            FROM session s JOIN part p ON p.session_id = s.id
            GROUP BY s.id ORDER BY s.time_created"""
        for row in query(sql):
            latest = max(
                count(row[name]) for name in ("changed", "part_changed", "message_changed")
            )
            yield str(row["id"]), _root(query, row["id"]), (row["parts"], latest)

    def database_records(self, query: Query, thread: str) -> Iterator[Json]:
        root = _root(query, thread)
        for session in query("SELECT * FROM session WHERE id = ?", thread):
            yield {"info": session | {"parentID": root if root != thread else None}}
        sql = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for message in query(sql, thread):
            parts = query(
                "SELECT id, data FROM part WHERE message_id = ? ORDER BY id", message["id"]
            )
            yield {"info": _row(message), "parts": list(map(_row, parts))}

    def reader(self, out: Transcript) -> HistoryReader:
        return OpenCodeReader(out)


def _database() -> str:
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db")


def _root(query: Query, thread: str) -> str:
    """The session at the top of a chain of sub-agents."""
    sql = """WITH RECURSIVE chain(id, depth) AS (SELECT ?, 0 UNION SELECT parent_id, depth + 1
        FROM session JOIN chain USING (id) WHERE parent_id IS NOT NULL AND depth < 50)
        SELECT id FROM chain ORDER BY depth DESC LIMIT 1"""
    return str(next(query(sql, thread))["id"])


def _row(row: Json) -> Json:
    return json_fields(row["data"]) | {"id": row["id"]}


HOST = OpenCode()
