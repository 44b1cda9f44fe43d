"""Renders one session for the terminal, with its steps and decisions."""

import re
from collections.abc import Iterator

from thoughtgraph.explain.show import SessionView
from thoughtgraph.explain.timeline import StepView
from thoughtgraph.explain.turns import TurnView
from thoughtgraph.terminal.decisions import decision_lines
from thoughtgraph.terminal.text import (
    Line,
    cut,
    local,
    plain,
)
from thoughtgraph.terminal.timeline import attempt_line, entry_line, grouped_attempts, tokens_text
from thoughtgraph.terminal.traces import trace_lines
from thoughtgraph.text.plural import pluralize

NO_TRACES = "No traces in this session. To record which documents the gates give for a task:"


def plan_command(session: str) -> str:
    name = session if re.fullmatch(r"[\w.:-]+", session, re.ASCII) else "ID"
    return f'thoughtgraph plan "TASK" --manifest knowledge.yaml --session {name}'


def session_lines(view: SessionView, *, everything: bool = False) -> Iterator[Line]:
    session = view.summary
    yield plain(session.title or session.id, "bold")
    about = [session.id, session.agent, session.model, session.project, session.branch]
    about += [local(session.started), (used := tokens_text(session.tokens)) and f"tokens: {used}"]
    yield plain(" · ".join(filter(None, about)), "dim")
    yield []
    failed = f", {session.failed:,} failed" if session.failed else ""
    yield [("Steps", "bold"), (f"  {pluralize(session.steps, 'step')}{failed}", "dim")]
    yield from _timeline_lines(view, everything)
    yield []
    amounts = f"  {pluralize(session.traces, 'trace')}, {pluralize(session.decisions, 'decision')}"
    yield [("Decisions", "bold"), (amounts, "dim")]
    for each in view.outcomes:
        if isinstance(each, dict) and each.get("made_by") == "person":
            yield [(f"  ● {each['id']} ", "blue"), (cut(each["decision"], 300), "")]
            continue
        yield []
        yield from (
            decision_lines(each)
            if isinstance(each, dict)
            else trace_lines(each, everything=everything)
        )
    attempts = grouped_attempts(view.entries)
    for attempt, repeats in attempts:
        yield attempt_line(attempt, repeats)
    if not view.outcomes and not attempts:
        yield plain(f"  {NO_TRACES}", "dim")
        yield plain(f"  {plan_command(session.id)}", "dim")


def _timeline_lines(view: SessionView, everything: bool) -> Iterator[Line]:
    """Each turn is a paragraph that ends with its reply. A step ends with its id, for `why`."""
    width, day = 10**6 if everything else 160, local(view.summary.started, "%Y-%m-%d")
    turn: TurnView | None = None
    for entry in view.entries:
        if not isinstance(entry, StepView) and entry.turn:
            yield from _reply_lines(turn, width)
            yield from [[]] if turn else []
            turn = view.turns[entry.turn - 1]
        if (today := local(entry.at, "%Y-%m-%d")) != day:
            yield plain(f"  {(day := today)}", "dim")
        line = [
            (cut(text, width), style) for text, style in entry_line(entry, view.summary.project)
        ]
        if not isinstance(entry, StepView):
            yield [("  ", ""), *line]
            continue
        yield [("  ", ""), *line, (f"  {entry.call_id}" if entry.call_id else "", "dim")]
        if entry.error:
            yield plain(" " * 13 + cut(entry.error, width), "red")
    yield from _reply_lines(turn, width)


def _reply_lines(turn: TurnView | None, width: int) -> Iterator[Line]:
    if turn and turn.reply:
        yield [
            (" " * 11 + "« ", "dim"),
            (cut(" ".join(turn.reply.split()), 2 * width), ""),
            (" (reported)", "dim"),
        ]
