"""The overview's panels."""

from collections.abc import Iterator

from thoughtgraph.explain.overview import Overview
from thoughtgraph.terminal.sessions import NOTHING_YET, session_table
from thoughtgraph.terminal.text import Line, counted, plain


def overview_lines(view: Overview, width: int) -> Iterator[Line]:
    if not view.sessions:
        yield from map(plain, NOTHING_YET)
        return
    yield plain("Overview", "bold")
    yield plain(f"  {counted(view.sessions, 'session')} in {counted(view.projects, 'project')}")
    yield plain(f"  {counted(view.steps, 'step')}, {view.failed:,} failed")
    yield plain(f"  {counted(view.traces, 'trace')}")
    yield []
    yield plain("Recent sessions", "bold")
    yield from session_table(view.recent, width)
