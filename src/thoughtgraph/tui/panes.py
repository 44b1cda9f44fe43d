"""What the right-hand pane lists for a session: its steps, or its decisions."""

import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from thoughtgraph.app.questions import Question, about_entry
from thoughtgraph.decisions.records import Json
from thoughtgraph.explain import timeline
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.decisions import decision_view
from thoughtgraph.explain.sessions import SessionSummary, find_session
from thoughtgraph.explain.timeline import ActivityView, EntryView, StepView, matches
from thoughtgraph.explain.traces import StoredTraces, TraceView
from thoughtgraph.explain.turns import turns_of
from thoughtgraph.ledger import Database, Ledger
from thoughtgraph.terminal import traces
from thoughtgraph.terminal.decisions import decision_detail, decision_lines
from thoughtgraph.terminal.session import NO_TRACES, plan_command
from thoughtgraph.terminal.text import Line, local, plain
from thoughtgraph.terminal.timeline import (
    attempt_line,
    diff_lines,
    entry_detail,
    entry_line,
    grouped_attempts,
    turn_detail,
)
from thoughtgraph.text.plural import pluralize

_STEPS_PER_PAGE = 200
_TRACES_PER_PAGE = 10


class Pane:
    """The rows of the right-hand pane. They are fetched by `load`, and asked for by number."""

    def __init__(self, ledger: Ledger, session: SessionSummary, wanted: str) -> None:
        self.session = session
        self.wanted = wanted
        self._ledger = ledger
        self.found = 0
        self._advice: list[Line] = []

    def load(self, width: int) -> None:
        with self._ledger.read() as db:
            self.found = self._load(db, find_session(db, self.session.id).id, width)
        advice = (
            ["Nothing here matches the filter. Esc clears it."] if self.wanted else self._next()
        )
        wrapped = (part for text in advice for part in textwrap.wrap(text, max(width, 10)) or [""])
        self._advice = [[], *map(plain, wrapped)]

    def __len__(self) -> int:
        return self.found or len(self._advice)

    def line(self, row: int) -> Line:
        return self._line(row) if self.found else self._advice[row]

    def open(self, row: int) -> list[Line] | None:
        """The row's detail. None if it has none, or if it made the pane list more."""
        raise NotImplementedError

    def question(self, row: int) -> Question | None:
        """The one that suits the row: why, why not, or its impact."""
        raise NotImplementedError

    def _load(self, db: Database, session: int, width: int) -> int:
        raise NotImplementedError

    def _line(self, row: int) -> Line:
        raise NotImplementedError

    def _next(self) -> list[str]:
        """What to do when there is nothing to list."""
        raise NotImplementedError


class Steps(Pane):
    """A row for each entry of the session, in order."""

    ids: list[int]

    def _load(self, db: Database, session: int, width: int) -> int:
        self.ids = timeline.entry_ids(db, session, self.wanted)
        self._page: dict[int, EntryView] = {}
        return len(self.ids)

    def _entry(self, row: int) -> EntryView | None:
        if self.ids[row] not in self._page:
            near = self.ids[max(row - _STEPS_PER_PAGE // 2, 0) : row + _STEPS_PER_PAGE]
            with self._ledger.read() as db:
                self._page = timeline.entries_by_id(db, near)
        # The entry is gone if it has just been moved to another session.
        return self._page.get(self.ids[row])

    def _line(self, row: int) -> Line:
        entry = self._entry(row)
        return entry_line(entry, self.session.project) if entry else []

    def open(self, row: int) -> list[Line] | None:
        entry = self._entry(row) if self.found else None
        if isinstance(entry, ActivityView) and entry.kind == "trace":
            with self._ledger.read() as db:
                return list(traces.trace_lines(StoredTraces().view(db, self.ids[row])))
        if isinstance(entry, ActivityView) and entry.kind == "decision":
            with self._ledger.read() as db:
                return decision_detail(decision_view(db, self.ids[row]))
        with self._ledger.read() as db:
            conversation = Conversation(db, find_session(db, self.session.id))
            if isinstance(entry, ActivityView) and entry.turn:
                return turn_detail(turns_of(db, conversation)[entry.turn - 1])
            step = conversation.entries("e.id = ?", self.ids[row]) if entry else []
            edits = [edit for own in conversation.edits(step).values() for edit in own]
        return [*entry_detail(entry), *diff_lines(edits)] if entry else None

    def turn_rows(self) -> list[int]:
        """The rows at which turns begin."""
        with self._ledger.read() as db:
            prompts = {
                each.id for each in Conversation(db, find_session(db, self.session.id)).prompts
            }
        return [row for row, number in enumerate(self.ids) if number in prompts]

    def file_at(self, row: int) -> str | None:
        entry = self._entry(row) if self.found else None
        return entry.files[-1].path if isinstance(entry, StepView) and entry.files else None

    def question(self, row: int) -> Question | None:
        return partial(about_entry, self.ids[row], None) if self.found else None

    def _next(self) -> list[str]:
        return ["No steps in this session yet. They appear here as the agent works."]


class _Row(NamedTuple):
    line: Line
    open: Callable[[], list[Line] | None] = lambda: None
    # The entry that it is part of, and the unit that it shows.
    entry: int = 0
    unit: str | None = None


class Decisions(Pane):
    """The traces and decisions of the session, newest first."""

    def __init__(self, ledger: Ledger, session: SessionSummary, wanted: str) -> None:
        super().__init__(ledger, session, wanted)
        self._stored = StoredTraces()
        self._views: dict[int, TraceView] = {}
        self._limit = _TRACES_PER_PAGE
        self._expanded: set[tuple[str, str | None]] = set()
        self._rows: list[_Row] = []

    def _load(self, db: Database, session: int, width: int) -> int:
        entries = timeline.entries_of(db, session, ("trace", "decision", "choice", "prohibited"))
        kinds = {key: e.kind for key, e in entries.items() if isinstance(e, ActivityView)}
        ids = [key for key, kind in kinds.items() if kind != "prohibited"]
        self._rows = [
            _Row(attempt_line(attempt, repeats), partial(entry_detail, attempt))
            for attempt, repeats in grouped_attempts(list(entries.values()))
            if matches(self.wanted, "prohibited", attempt.text, *map(str, attempt.facts.values()))
        ]
        listed = 0
        while ids and listed < self._limit:
            entry_id = ids.pop()
            if kinds[entry_id] == "decision":
                rows = self._decision_rows(decision_view(db, entry_id))
            elif isinstance(choice := entries[entry_id], ActivityView) and choice.kind == "choice":
                row = _Row(entry_line(choice, self.session.project), partial(entry_detail, choice))
                rows = [row] if matches(self.wanted, choice.text) else []
            else:
                view = self._views.get(entry_id) or self._stored.view(db, entry_id)
                if rows := list(self._trace_rows(view, width)):
                    self._views[entry_id] = view
            rows = [each._replace(entry=entry_id) for each in rows]
            if rows:
                self._rows += [_Row([]), *rows] if self._rows else rows
                listed += 1
        if ids:
            older = plain(f"… {len(ids):,} older (Enter lists more)", "dim")
            self._rows += [_Row([]), _Row(older, self._list_older)]
        return len(self._rows)

    def _decision_rows(self, made: Json) -> list[_Row]:
        lines = list(decision_lines(made))
        if not matches(self.wanted, *(text for line in lines for text, _ in line)):
            return []
        return [_Row(line, partial(decision_detail, made)) for line in lines]

    def _trace_rows(self, trace: TraceView, width: int) -> Iterator[_Row]:
        groups = traces.by_gate(trace)
        if not matches(self.wanted, trace.task, trace.id):
            groups = [
                found
                for group in groups
                if (found := [u for u in group if matches(self.wanted, u.id, u.gate, u.outcome)])
            ]
            if not groups:
                return
        whole = partial(traces.trace_detail, trace)
        yield _Row([("◆ ", "magenta"), (trace.task or "(no task)", "bold")], whole)
        when = f" · trace · {local(trace.at)}" if trace.at else ""
        yield _Row([("  ", ""), *traces.counts(trace), (when, "dim")], whole)
        # The gates that stopped nothing would push the verdicts off a small screen.
        stopping = [row for row in trace.funnel if row.passed < row.reached]
        for line in traces.funnel_lines(stopping, bar_width=max(min(width - 32, 22), 6)):
            yield _Row(line, whole)
        if quiet := len(trace.funnel) - len(stopping):
            yield _Row(plain(f"  {pluralize(quiet, 'gate')} stopped nothing", "dim"), whole)
        for group in groups:
            key = trace.id, group[0].gate
            listed = group if key in self._expanded else group[: traces.UNITS_PER_GATE]
            for unit in listed:
                opener = partial(traces.unit_detail, trace, unit)
                yield from (
                    _Row(line, opener, unit=unit.id)
                    for line in [traces.verdict(unit), *traces.notes(unit)]
                )
            if more := len(group) - len(listed):
                line = plain(f"  … {pluralize(more, 'more unit')} (Enter lists them)", "dim")
                yield _Row(line, partial(self._expanded.add, key))

    def _list_older(self) -> None:
        self._limit += _TRACES_PER_PAGE

    def _line(self, row: int) -> Line:
        return self._rows[row].line

    def open(self, row: int) -> list[Line] | None:
        return self._rows[row].open() if self.found else None

    def question(self, row: int) -> Question | None:
        found = self._rows[row] if self.found else None
        return partial(about_entry, found.entry, found.unit) if found and found.entry else None

    def _next(self) -> list[str]:
        return [NO_TRACES, "", plan_command(self.session.id)]
