"""The list of sessions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from thoughtgraph.explain.sessions import SessionSummary
from thoughtgraph.terminal.text import (
    Line,
    cut,
    folder_name,
    local,
    padded,
    plain,
    visible,
    width_of,
)

NOTHING_YET = (
    "Nothing is recorded yet. To change that:",
    "  thoughtgraph import               reads your coding agents' history",
    "  thoughtgraph connect claude-code  records an agent live",
    "  thoughtgraph example              loads an example incident",
)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_folder_name = lru_cache(maxsize=256)(folder_name)


def session_table(sessions: list[SessionSummary], width: int | None) -> Iterator[Line]:
    """With a width, ids are shortened and titles cut to fit it."""
    names = short_ids(sessions) if width else [session.id for session in sessions]
    # Without the agent and the year, so that the titles have room.
    narrow = bool(width and width < 110)
    # A column at a time, since there may be many thousands of rows.
    columns = [
        _aligned("SESSION", map(visible, names)),
        _aligned("STARTED", (local(s.started)[5 if narrow else 0 :] for s in sessions)),
        *([] if narrow else [_aligned("AGENT", (_short(s.agent) for s in sessions))]),
        _aligned("PROJECT", (_short(s.repository or _folder_name(s.project)) for s in sessions)),
        _aligned("STEPS", (str(s.steps) for s in sessions), str.rjust),
        _aligned("TRACES", (str(s.traces) for s in sessions), str.rjust),
    ]
    titles = ["TITLE", *(s.title or "" for s in sessions)]
    if width:
        room = max(width - sum(len(column[0]) + 2 for column in columns), 12)
        titles = [cut(title, room) for title in titles]
    for number, cells in enumerate(zip(*columns, titles, strict=True)):
        yield plain("  ".join(cells).rstrip(), "" if number else "dim")


def _aligned(
    heading: str, below: Iterable[str], pad: Callable[[str, int], str] = str.ljust
) -> list[str]:
    cells = [heading, *below]
    if "".join(cells).isascii():
        width = max(map(len, cells))
        return [pad(cell, width) for cell in cells]
    width = max(map(width_of, cells))
    return [padded(cell, width) for cell in cells]


@lru_cache(maxsize=256)
def _short(name: str | None) -> str:
    return cut(name or "-", 16)


def short_ids(sessions: list[SessionSummary]) -> list[str]:
    """Each session's id, cut to the start of its UUID where that tells it from the others."""
    starts = Counter(session.id[:8] for session in sessions)
    return [s.id[:8] if _UUID.fullmatch(s.id) and starts[s.id[:8]] == 1 else s.id for s in sessions]
