"""Claude Code's transcripts. Only the fields that we keep are decoded; the rest is skipped."""

from collections.abc import Container, Iterator
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Raw

from thoughtgraph.capture.events import Compaction, ContextFile, Prompt, SessionInfo
from thoughtgraph.capture.transcripts.reader import Bookmark, Reader, text
from thoughtgraph.recorder.tool_calls import PATH_LIMIT, TITLE_LIMIT, exit_code_of, title_of
from thoughtgraph.text.redact import Redactor

_NOTHING = Raw(b"null")
_OWN_TYPES = ("summary", "file-history-snapshot", "queue-operation")
_SPAWNERS = ("Task", "Agent", None)


class _Record(msgspec.Struct, rename="camel", gc=False):
    type: Any = None
    subtype: Any = None
    uuid: Any = None
    session_id: Any = None
    timestamp: Any = None
    cwd: Any = None
    agent_id: Any = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    compact_metadata: Any = None
    custom_title: Any = None
    ai_title: Any = None
    attachment: Any = None
    message: Raw = _NOTHING
    tool_use_result: Raw = _NOTHING
    data: Raw = _NOTHING


class _Block(msgspec.Struct, gc=False):
    type: Any = None
    id: Any = None
    name: Any = None
    input: Any = None
    text: Any = None
    tool_use_id: Any = None
    is_error: Any = None
    content: Raw = _NOTHING


class _Message(msgspec.Struct, gc=False):
    content: str | list[_Block | str | None] | _Block | None = None
    model: Any = None


class _Progress(msgspec.Struct, rename="camel", gc=False):
    type: Any = None
    agent_id: Any = None
    message: Raw = _NOTHING


_record = msgspec.json.Decoder(_Record).decode
_message = msgspec.json.Decoder(_Message | str | None).decode
# Also reads `toolUseResult`, of which only `agentId` is wanted.
_progress = msgspec.json.Decoder(_Progress).decode


class ClaudeReader(Reader):
    AGENT = "claude-code"

    def __init__(self, bookmark: Bookmark, redactor: Redactor) -> None:
        super().__init__(bookmark, redactor)
        # A file can hold a title and nothing else, and that makes no session.
        self._early_titles: list[_Record] = []

    @staticmethod
    def recognises(kind: str, keys: Container[str]) -> bool:
        return "sessionId" in keys or kind in _OWN_TYPES

    def read(self, line: bytes) -> None:
        record = _record(line)
        kind = record.type
        if kind == "progress":
            self._read_progress(record)
        elif kind == "user" or kind == "assistant":
            self._read_message(record, self._enter(record), _subagent(record))
        elif kind == "attachment":
            self._read_attachment(record)
        elif kind == "system" and record.subtype == "compact_boundary":
            self._read_compaction(record)
        elif kind == "custom-title" or kind == "ai-title":
            self._read_title(record)

    def _enter(self, record: _Record) -> str:
        """Note where and when the record was written, and return its session."""
        mark = self.bookmark
        session = text(record.session_id) or mark.session
        if session is None:
            raise msgspec.ValidationError("a message without a sessionId")
        self.note_time(record.timestamp)
        mark.cwd = text(record.cwd) or mark.cwd
        if session != mark.session:
            mark.session, mark.has_model = session, False
            self.emit(session, SessionInfo(cwd=mark.cwd), f"start\0{_subagent(record)}")
            titles, self._early_titles = self._early_titles, []
            for title in titles:
                self._read_title(title)
        return session

    def _read_message(self, record: _Record, session: str, subagent: str | None) -> None:
        message = _message(record.message)
        if not isinstance(message, _Message):
            message = _Message(message)
        content = message.content if isinstance(message.content, list) else [message.content]
        typed = []
        for number, block in enumerate(content):
            if not isinstance(block, _Block):
                typed.append(block)
            elif block.type == "tool_use":
                call_id = text(block.id) or f"{self._ref(record)}#{number}"
                step = self.call(session, call_id, text(block.name) or "unknown", block.input)
                step.subagent = subagent
            elif block.type == "tool_result":
                self._read_result(record, block, session, subagent)
            elif block.type == "text":
                typed.append(text(block.text))
        if subagent is not None:
            return
        if record.type == "assistant":
            self._read_model(message, session)
        elif not any(isinstance(part, _Block) and part.type == "tool_result" for part in content):
            self._read_prompt(record, session, typed)

    def _read_result(
        self, record: _Record, block: _Block, session: str, subagent: str | None
    ) -> None:
        call_id = text(block.tool_use_id)
        if call_id is None:
            return
        if block.is_error is True or block.is_error == "true":
            exit_code = exit_code_of(msgspec.json.decode(block.content))
            step = self.result(session, call_id, "failed", exit_code)
        else:
            step = self.result(session, call_id, "ok", None)
        step.subagent = step.subagent or subagent
        if step.tool in _SPAWNERS and _is_object(record.tool_use_result):
            step.spawned = text(_progress(record.tool_use_result).agent_id)

    def _read_prompt(self, record: _Record, session: str, typed: list[str | None]) -> None:
        if record.is_meta or record.is_compact_summary:
            return
        title = title_of("\n".join(filter(None, typed)), self.redactor)
        if title and not title.startswith("[Request interrupted by user"):
            ref = self._ref(record)
            self.emit(session, Prompt(ref=ref, title=title), ref)

    def _read_model(self, message: _Message, session: str) -> None:
        if not self.bookmark.has_model and text(message.model) not in (None, "<synthetic>"):
            self.bookmark.has_model = True
            note = SessionInfo(model=message.model[:TITLE_LIMIT], cwd=self.bookmark.cwd)
            self.emit(session, note, "model")

    def _read_progress(self, record: _Record) -> None:
        if not _is_object(record.data):
            return
        progress = _progress(record.data)
        if progress.type == "agent_progress" and _is_object(progress.message):
            inner, session = _record(progress.message), self._enter(record)
            self._read_message(inner, session, text(progress.agent_id) or "subagent")

    def _read_attachment(self, record: _Record) -> None:
        if not isinstance(record.attachment, dict):
            return
        for number, (path, reason, content) in enumerate(_files_in(record.attachment)):
            if text(path):
                ref = f"{self._ref(record)}#{number}"
                given = ContextFile(
                    ref=ref, path=self.redactor.preview(path, PATH_LIMIT), reason=reason
                )
                given.subagent = _subagent(record)
                given.sha256 = sha256(content.encode()).hexdigest() if text(content) else None
                self.emit(self._enter(record), given, ref)

    def _read_compaction(self, record: _Record) -> None:
        facts = record.compact_metadata if isinstance(record.compact_metadata, dict) else {}
        tokens = facts.get("preTokens")
        compaction = Compaction(
            ref=self._ref(record),
            subagent=_subagent(record),
            trigger=text(facts.get("trigger")),
            tokens_before=tokens if type(tokens) is int and 0 <= tokens < 2**63 else None,
        )
        self.emit(self._enter(record), compaction, self._ref(record))

    def _read_title(self, record: _Record) -> None:
        session = self.bookmark.session
        if session is None:
            self._early_titles = [*self._early_titles[-8:], record]
        elif record.session_id == session and (
            name := text(record.custom_title or record.ai_title)
        ):
            title = self.redactor.preview(name, TITLE_LIMIT)
            note = SessionInfo(title=title, titled_by_user=record.type == "custom-title")
            self.emit(session, note, f"{record.type}\0{title}")

    def _ref(self, record: _Record) -> str:
        mark = self.bookmark
        return text(record.uuid) or f"{record.session_id or mark.session}:{mark.lines + 1}"


def _subagent(record: _Record) -> str | None:
    if record.is_sidechain is False:
        return None
    return text(record.agent_id) or ("subagent" if record.is_sidechain else None)


def _is_object(raw: Raw) -> bool:
    return memoryview(raw)[0] == ord("{")


def _files_in(attachment: dict[str, Any]) -> Iterator[tuple[Any, str, Any]]:
    """The path of each file that an attachment put into context, why, and its text."""
    match attachment:
        case {"type": "nested_memory", "path": path}:
            yield path, "instructions", _content(attachment)
        case {"type": "file", "filename": path}:
            yield path, "attached", _content(attachment)
        case {"type": "invoked_skills", "skills": list(files)}:
            yield from _listed(files, "skill")
        case {"type": "relevant_memories", "memories": list(files)}:
            yield from _listed(files, "memory")
        case {"type": "instructions", "files": list(files)}:
            yield from _listed(files, "instructions")


def _listed(files: list[Any], reason: str) -> Iterator[tuple[Any, str, Any]]:
    return ((file.get("path"), reason, _content(file)) for file in files if isinstance(file, dict))


def _content(holder: Any) -> Any:
    while isinstance(holder, dict):
        holder = holder.get("file") or holder.get("content")
    return holder
