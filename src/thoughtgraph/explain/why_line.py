"""`why PATH:LINE`: the reasons behind some lines of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from thoughtgraph.blame.lines import BlamedLine
from thoughtgraph.core.paths import last_name
from thoughtgraph.core.times import to_datetime
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.blame import blame_file, caveats
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.repositories.revisions import commits
from thoughtgraph.text.code_lines import essences, split_lines
from thoughtgraph.text.plural import pluralize
from thoughtgraph.text.redact import REDACTED
from thoughtgraph.timeline.rows import Entry

_LINES = re.compile(r"(.+?):L?(\d{1,9})(?:-L?(\d{1,9})|:\d{1,9}:?)?")
# A shorter line of code may be in a file by chance.
_SHORTEST_TELLING = 10


class Lines(NamedTuple):
    """The lines that a question names."""

    path: str
    first: int
    last: int


class Written(NamedTuple):
    """Some lines, and the step that wrote the most of them. `step` is None if no step did."""

    label: str
    lines: list[BlamedLine]
    step: Entry | None

    @property
    def own(self) -> list[BlamedLine]:
        return [line for line in self.lines if self.step and line.entry == self.step.id]


def lines_named(name: str) -> Lines | None:
    """Reads `PATH:LINE` or `PATH:FIRST-LAST`. A column, as compilers print one, is ignored."""
    found = _LINES.fullmatch(name)
    return Lines(found[1], int(found[2]), int(found[3] or found[2])) if found else None


def who_wrote(context: QueryContext, wanted: Lines) -> Written:
    return writer_of(context, blame_file(context, wanted.path, None, wanted.first, wanted.last))


def writer_of(context: QueryContext, lines: list[BlamedLine]) -> Written:
    counts = Counter(line.entry for line in lines if line.entry)
    steps = context.by_ids([number for number, _ in counts.most_common()])
    return Written(span_of(lines), lines, next(iter(steps.values()), None))


def span_of(lines: Sequence[BlamedLine]) -> str:
    first, last = lines[0], lines[-1]
    return f"{first.path}:{first.line}" + (f"-{last.line}" if last.line != first.line else "")


def origin_sentence(context: QueryContext, written: Written, turn: int | None) -> str:
    """Which commit the lines are in, and which agent wrote them when."""
    assert written.step is not None
    own, session = written.own, context.session(written.step.session)
    place = f"In commit {own[0].commit[:7]}" if own[0].commit else "Not committed yet"
    share = (
        "Written"
        if len(own) == len(written.lines)
        else f"{len(own):,} of the {len(written.lines):,} lines were written"
    )
    day = to_datetime(written.step.at).astimezone()
    where = f"session {context.name_of(written.step)}" + (f", turn {turn}" if turn else "")
    agent = (session and session.agent) or "an unnamed agent"
    return f"{place}. {share} by {agent} on {day.day} {day:%B %Y}, in {where}."


def edit_fact(context: QueryContext, written: Written) -> Fact:
    assert written.step is not None
    line = next((each for each in written.own if each.text.strip()), written.own[0])
    step = written.step
    # The quoted line is today's, so the words say where the step's own text was different.
    wrote = {"reformatted": "wrote, in another layout", "partial": "wrote a part of"}
    verb = wrote.get(line.method or "", "wrote")
    text = f"Step {step.ref} ({step.tool}) {verb}: {short(line.text, 100) or 'a blank line'}"
    about: dict[str, Any] = {
        "file": line.path,
        "line": line.line,
        "commit": line.commit,
        "method": line.method,
    }
    return context.fact(step, f"{text} (matched: {line.method})", "inferred", **about)


def is_gone(context: QueryContext, step: Entry, path: str) -> bool:
    """Whether the file in the asker's clone has none of the new lines that the step gave it."""
    place = context.locate(path)
    if not (place and context.clone and context.repository):
        return False
    content = context.clone.read(place.path) if place.repository == context.repository.id else None
    edits = (
        Conversation.of(context.db, step.session, context.viewer).edits([step]).get(step.ref, [])
    )
    hunks = [h for edit in edits if last_name(edit.path) == last_name(path) for h in edit.hunks]
    added = set(essences([line for hunk in hunks for line in hunk.added]))
    added -= set(essences([line for hunk in hunks for line in hunk.removed]))
    telling = [line for line in added if len(line) >= _SHORTEST_TELLING and REDACTED not in line]
    code = "".join(essences(split_lines(content or b"")))
    return content is not None and bool(telling) and not any(line in code for line in telling)


def other_writers(context: QueryContext, written: Written) -> list[Fact]:
    """The runs of lines that another step wrote, or no recorded one."""
    runs: list[list[BlamedLine]] = []
    for line in written.lines:
        if written.step is None or line.entry != written.step.id:
            if runs and (runs[-1][-1].entry, runs[-1][-1].line) == (line.entry, line.line - 1):
                runs[-1].append(line)
            else:
                runs.append([line])
    steps = context.by_ids([run[0].entry for run in runs if run[0].entry])
    return [
        context.fact(
            step,
            f"{span_of(run)} by {step.tool} {step.ref} in session {run[0].session}",
            "inferred",
        )
        if (step := steps.get(run[0].entry or 0))
        else Fact(f"{span_of(run)} by no recorded edit")
        for run in runs
    ]


def written_by_nobody(context: QueryContext, written: Written) -> Answer:
    """The answer for lines that no recorded edit wrote: what Git alone can say of them."""
    hashes = list(dict.fromkeys(line.commit for line in written.lines if line.commit))
    found = commits(context.clone, "--no-walk", *hashes[:20]) if context.clone and hashes else []
    facts = [
        Fact(
            f"{each.hash[:7]} by {each.author} on {to_datetime(each.authored):%Y-%m-%d}"
            f": {short(each.subject)}",
            "observed",
            about={"commit": each.hash},
        )
        for each in found
    ]
    if context.clone and (fresh := sum(line.commit is None for line in written.lines)):
        facts.append(Fact(f"{pluralize(fresh, 'line')} not committed yet", "observed"))
    these = "this line" if len(written.lines) == 1 else "these lines"
    summary = f"No recorded edit wrote {these}."
    summary += " A person may have, or an agent whose transcript is not imported."
    limits = caveats(context, written.lines, context.keep)
    return Answer(f"Why {written.label}", " ".join([summary, *limits]), [Section("In Git", facts)])
