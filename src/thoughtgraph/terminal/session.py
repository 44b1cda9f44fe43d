"""One session in full."""

import re
from collections.abc import Iterator

from thoughtgraph.explain.show import SessionView
from thoughtgraph.terminal.decisions import decision_lines
from thoughtgraph.terminal.text import (
    Line,
    cut,
    local,
    plain,
)
from thoughtgraph.terminal.timeline import attempt_line, entry_line, grouped_attempts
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
    about.append(local(session.started))
    yield plain(" · ".join(filter(None, about)), "dim")
    yield []
    failed = f", {session.failed:,} failed" if session.failed else ""
    yield [("Steps", "bold"), (f"  {pluralize(session.steps, 'step')}{failed}", "dim")]
    day = local(session.started, "%Y-%m-%d")
    for entry in view.entries:
        if (today := local(entry.at, "%Y-%m-%d")) != day:
            yield plain(f"  {(day := today)}", "dim")
        line = entry_line(entry, session.project)
        yield [("  ", ""), *(line if everything else [(cut(t, 160), s) for t, s in line])]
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
