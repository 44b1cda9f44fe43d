"""Blamed lines, laid out like `git blame`, with the prompt above each block."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from thoughtgraph.blame.lines import BlamedLine
from thoughtgraph.explain.blame import Writer
from thoughtgraph.terminal.text import Line, cut, local, padded, plain
from thoughtgraph.text.plural import pluralize

_ID = 8
_PROMPT = 160


def blame_lines(
    lines: list[BlamedLine], writers: Mapping[int, Writer], width: int | None
) -> Iterator[Line]:
    """`writers` describes each step, by its entry."""
    digits = len(str(max((line.line for line in lines), default=0)))
    methods = max((len(line.method or "") for line in lines), default=0)
    for path, own in groupby(lines, lambda line: line.path):
        yield plain(path, "bold")
        shown = None
        for line in own:
            writer = writers.get(line.entry or 0)
            if writer and shown != (turn := (line.session, writer.turn, writer.subagent)):
                yield _heading(writer, width)
                shown = turn
            yield [
                (padded((line.commit or "(new)")[:_ID], _ID + 1), "yellow"),
                (padded((line.session or "-")[:_ID], _ID + 1), "cyan" if writer else "dim"),
                (f"{line.method or '':{methods}} {line.line:{digits}}) ", "dim"),
                (line.text.expandtabs(4), ""),
            ]
        yield []
    yield plain(_share(lines))


def _heading(writer: Writer, width: int | None) -> Line:
    turn = f"turn {writer.turn}" if writer.turn else None
    thread = "sub-agent" if writer.subagent else None
    about = ", ".join(filter(None, [writer.agent, local(writer.at), turn, thread]))
    asked = f": {' '.join(writer.prompt.split())}" if writer.prompt else ""
    return plain(cut(f"── {about}{asked}", width or _PROMPT), "cyan")


def _share(lines: list[BlamedLine]) -> str:
    written = [line.session for line in lines if line.session]
    if not written:
        return f"No recorded edit wrote any of {pluralize(len(lines), 'line')}."
    share, sessions = len(written) / len(lines), pluralize(len(set(written)), "session")
    rest = " No recorded edit wrote the rest." if share < 1 else ""
    amount = f"{len(written):,} of {pluralize(len(lines), 'line')}"
    return f"Agents wrote {amount} ({share:.0%}), in {sessions}.{rest}"
