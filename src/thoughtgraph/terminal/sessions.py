"""The list of sessions."""

import re
from collections import Counter
from collections.abc import Iterator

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
    "  thoughtgraph import               reads your Claude Code and Codex history",
    "  thoughtgraph connect claude-code  records an agent live",
    "  thoughtgraph example              loads an example incident",
)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def session_table(sessions: list[SessionSummary], width: int | None) -> Iterator[Line]:
    """With a width, ids are shortened and titles cut to fit it."""
    names = short_ids(sessions) if width else [session.id for session in sessions]
    rows: list[tuple[str, ...]] = [("SESSION", "STARTED", "AGENT", "PROJECT", "STEPS", "TRACES")]
    rows += [
        (
            visible(name), local(s.started), cut(s.agent or "-", 16),
            cut(folder_name(s.project) or "-", 16), str(s.steps), str(s.traces),
        )
        for name, s in zip(names, sessions, strict=True)
    ]  # fmt: skip
    if width and width < 110:
        # Without the agent and the year, so that the titles have room.
        rows = [
            (n, at[5:] if number else at, *rest) for number, (n, at, _, *rest) in enumerate(rows)
        ]
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    room = width and width - sum(widths) - 2 * len(widths)
    left, right = widths[:-2], widths[-2:]
    for row, title in zip(rows, ["TITLE", *(s.title or "" for s in sessions)], strict=True):
        cells = [*map(padded, row, left), *map(str.rjust, row[-2:], right)]
        cells.append(title if room is None else cut(title, max(room, 12)))
        yield plain("  ".join(cells).rstrip(), "dim" if row is rows[0] else "")


def short_ids(sessions: list[SessionSummary]) -> list[str]:
    """The start of a UUID, where that is enough to tell it from the others."""
    starts = Counter(session.id[:8] for session in sessions)
    return [s.id[:8] if _UUID.fullmatch(s.id) and starts[s.id[:8]] == 1 else s.id for s in sessions]
