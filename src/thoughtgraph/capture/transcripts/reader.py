"""What the readers of each format have in common."""

from collections.abc import Container
from typing import Any, ClassVar

import msgspec

from thoughtgraph.capture.events import Status, Step
from thoughtgraph.core.times import parse_time
from thoughtgraph.ledger import Event
from thoughtgraph.recorder.tool_calls import PATH_LIMIT, describe
from thoughtgraph.text.redact import Redactor, identifier
from thoughtgraph.timeline.projection import TimelineEvent


class Bookmark(msgspec.Struct, omit_defaults=True):
    """How far a file has been read, and what the next reading needs to know."""

    format: str
    size: int = 0
    modified: int = 0
    offset: int = 0
    lines: int = 0
    # Of the bytes at the start and before `offset`, to notice a file that was replaced.
    fingerprint: str = ""
    # The time of the last record, for one that has none.
    at: int = 0
    # The rank of the last entry, which the next must follow.
    rank: int = 0
    session: str | None = None
    turn: str | None = None
    unnamed: int = 0
    cwd: str | None = None
    has_model: bool = False


class Reader:
    """Turns the records of one file into events."""

    AGENT: ClassVar[str]

    def __init__(self, bookmark: Bookmark, redactor: Redactor) -> None:
        self.bookmark = bookmark
        self.redactor = redactor
        self.events: list[Event] = []
        # Calls that are not stored yet, so that a result can join its call in one event.
        self._calls: dict[tuple[str, str], Step] = {}

    @staticmethod
    def recognises(kind: str, keys: Container[str]) -> bool:
        raise NotImplementedError

    def read(self, line: bytes) -> None:
        """Raises ValueError unless the line is one clean record."""
        raise NotImplementedError

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        self._calls.clear()
        for event in events:
            if isinstance(step := event.body, Step):
                event.key = f"{event.call_id}\0{step.status}\0{step.tool}\0{step.spawned}"
        return events

    def note_time(self, timestamp: object) -> None:
        self.bookmark.at = parse_time(timestamp) or self.bookmark.at

    def emit(self, session: str, body: TimelineEvent, key: str, call_id: str | None = None) -> None:
        # A file with no times at all is dated by its last change.
        at = self.bookmark.at or self.bookmark.modified // 1000
        self.events.append(Event(body, at, "transcript", key, self.AGENT, session, call_id))

    def call(self, session: str, call_id: str, tool: str, arguments: object) -> Step:
        fields: dict[str, Any] = describe(tool, arguments, self.bookmark.cwd, self.redactor)
        step = Step(tool=tool[:PATH_LIMIT], **fields)
        self._calls.setdefault((session, call_id), step)
        self.emit(session, step, "", identifier(call_id))
        return step

    def result(self, session: str, call_id: str, status: Status, exit_code: int | None) -> Step:
        step = self._calls.get((session, call_id))
        if step is None:
            step = Step()
            self.emit(session, step, "", identifier(call_id))
        if step.status != "failed":
            step.status = status
        step.exit_code = exit_code or step.exit_code
        return step


def text(value: object) -> str | None:
    """A field of a format that changes with each release may hold anything."""
    return value if isinstance(value, str) and value else None
