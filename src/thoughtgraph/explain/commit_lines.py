"""Says, file by file, which of a commit's lines were tested and which no recorded edit wrote."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from thoughtgraph.blame.lines import BlamedChange
from thoughtgraph.core.paths import last_name
from thoughtgraph.core.times import SECOND
from thoughtgraph.explain.answers import Fact, short
from thoughtgraph.explain.check_scope import includes, is_prose, is_selection
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.ledger.erasure import runs_of
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.facts import Check
from thoughtgraph.timeline.rows import Entry

_MOST_SPANS = 6


class _Result(NamedTuple):
    """How lines were tested. The worst sorts first."""

    rank: int
    words: str
    tone: str


_FAILED = _Result(0, "the last tests before the commit failed", "bad")
_UNTESTED = _Result(1, "the session ran no test of it between this edit and the commit", "warn")
_UNKNOWN = _Result(2, "tests ran, with no known result", "warn")
_SELECTED = _Result(3, "only tests picked by name passed", "warn")
_NARROWER = _Result(4, "a run failed, and only a run of other or fewer tests passed later", "warn")
_PASSED = _Result(5, "tests passed", "good")


def tested_lines(
    context: QueryContext,
    change: BlamedChange,
    steps: Mapping[int, Entry],
    conversations: Mapping[int, Conversation],
) -> list[Fact]:
    """Says whether the lines of code that agents wrote were checked before their commit.

    `steps` and `conversations` are keyed by their ids.
    """
    # A rebase gives a commit a later time, but no later work. An amendment adds work too.
    until = max((commit.authored for commit in change.commits), default=0) + SECOND
    if any(step.at > until for step in steps.values()):
        until = max((commit.committed for commit in change.commits), default=0) + SECOND
    results: dict[tuple[int, str], tuple[_Result, Entry | None]] = {}
    numbers, runs = defaultdict(list), {}
    for line in change.lines:
        if (step := steps.get(line.entry or 0)) and not is_prose(line.path):
            if (step.id, line.path) not in results:
                conversation = conversations[step.session]
                results[step.id, line.path] = _last_test(conversation, step, line.path, until)
            result, runs[result, line.path] = results[step.id, line.path]
            numbers[result, line.path].append(line.line)
    facts = []
    for (result, path), own in sorted(numbers.items()):
        text = f"{spans(path, own)}: {result.words}"
        about = {"file": path, "lines": len(own)}
        if run := runs[result, path]:
            about |= context.fact(run, "").about
            text += f" ({short(run.text, 60)})"
        facts.append(Fact(text, "inferred", tone=result.tone, about=about))
    return facts


def lines_by_nobody(change: BlamedChange) -> list[Fact]:
    """Blank lines are listed only beside others. The files with the most lines come first."""
    numbers, filled = defaultdict(list), set()
    for line in change.lines:
        if line.session is None:
            numbers[line.path].append(line.line)
            filled.update([(line.path, line.line)] if line.text.strip() else [])
    facts = []
    for path, own in numbers.items():
        runs = [range(first, last + 1) for first, last in runs_of(own)]
        if kept := [n for run in runs if any((path, n) in filled for n in run) for n in run]:
            text = f"{spans(path, kept)} ({pluralize(len(kept), 'line')})"
            facts.append(Fact(text, "inferred", about={"file": path, "lines": len(kept)}))
    return sorted(facts, key=lambda fact: -fact.about["lines"])


def spans(path: str, numbers: list[int]) -> str:
    """Writes line numbers as ranges, such as `app.py:3-9, 12`."""
    runs = [f"{first}-{last}" if last > first else str(first) for first, last in runs_of(numbers)]
    more = f" and {len(runs) - _MOST_SPANS:,} more" if len(runs) > _MOST_SPANS else ""
    return f"{path}:{', '.join(runs[:_MOST_SPANS])}{more}"


def _last_test(
    conversation: Conversation, edit: Entry, path: str, until: int
) -> tuple[_Result, Entry | None]:
    """The last run with a known result that covers the file, between the edit and that time."""
    written = edit.files.wrote if edit.files else []
    recorded = next((each for each in written if last_name(each) == last_name(path)), None)
    tests = [
        (step, check)
        for step, check in conversation.checks_after(edit, recorded or next(iter(written), path))
        if check.kind == "test" and step.at <= until
    ]
    known = [(step, check) for step, check in tests if check.passed is not None]
    if not known:
        return (_UNKNOWN, tests[-1][0]) if tests else (_UNTESTED, None)
    if not known[-1][1].passed:
        return _FAILED, known[-1][0]
    whole = [(step, check) for step, check in known if not is_selection(step.text)]
    if not whole or not whole[-1][1].passed:
        return _SELECTED, known[-1][0]
    failures: list[Check] = []
    for _, check in whole:
        failures = [each for each in failures if not includes(check, each)]
        failures += [] if check.passed else [check]
    return _NARROWER if failures else _PASSED, whole[-1][0]
