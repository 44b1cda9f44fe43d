"""A session's turns as chapters: what was asked, what came of it, and what the agent said."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence

import msgspec

from thoughtgraph.explain.answers import short
from thoughtgraph.explain.check_scope import is_prose
from thoughtgraph.explain.session_reader import Change, SessionReader
from thoughtgraph.explain.timeline import took_effect
from thoughtgraph.explain.turns import TurnView, turns_of
from thoughtgraph.timeline.facts import StepFacts
from thoughtgraph.timeline.rows import Entry


class LastCheck(msgspec.Struct):
    """The last run of one kind of check. `passed` is None where the result is not known."""

    kind: str
    passed: bool | None
    node: int
    # How many earlier runs of that kind failed, and whether code was edited after this run.
    failures_before: int
    edited_since: bool = False


class Outcome(msgspec.Struct):
    """What came of some steps."""

    steps: int
    failed: int
    rejected: int
    # One for each file, with the lines of all its edits added up.
    changes: list[Change]
    checks: list[LastCheck]


class Chapter(msgspec.Struct):
    """One turn. Number 0 holds what came before the first prompt, and has no `turn`."""

    number: int
    turn: TurnView | None
    outcome: Outcome
    # By a step's id, what the agent said just before it. This is the agent's own account.
    said: dict[int, str]
    # The id of the turn's last entry.
    last: int


class Heading(msgspec.Struct):
    """A turn in the table of contents."""

    number: int
    node: int
    prompt: str
    edits: int
    failed: int
    # Whether the person rejected a step or interrupted the turn.
    corrected: bool


def chapters_of(reader: SessionReader, numbers: Collection[int]) -> list[Chapter]:
    """The turns with these numbers, each summed up whole, also where a page has only a part."""
    conversation = reader.conversation
    turns = {turn.number: turn for turn in turns_of(reader.context.db, conversation)}
    prompts = {n: each for n, each in enumerate(conversation.prompts, start=1) if n in numbers}
    replies = conversation.replies(prompts.values())
    by_turn = {n: entries for n, entries in _by_turn(reader).items() if n in numbers}
    reader.changes([entry for entries in by_turn.values() for entry in entries])  # In one query.
    chapters = []
    for number, entries in by_turn.items():
        steps = [each for each in entries if each.kind == "step" and not each.subagent]
        times, said, turn = [step.at for step in steps], {}, turns.get(number)
        own = replies.get(prompts[number].ref, []) if turn else []
        for reply in own:
            if (following := bisect_left(times, reply.at)) < len(steps):
                said[steps[following].id] = reply.text
        if turn and own and times and own[-1].at <= times[-1]:
            turn.reply = None  # The agent went on working, so its last words were no answer.
        chapters.append(Chapter(number, turn, outcome_of(reader, entries), said, entries[-1].id))
    return chapters


def contents_of(reader: SessionReader) -> list[Heading]:
    return [
        Heading(
            number,
            entries[0].id,
            short(entries[0].text, 100),
            edits=sum(map(_wrote, entries)),
            failed=sum(map(_failed, entries)),
            corrected=any(e.status == "rejected" or e.kind == "interruption" for e in entries),
        )
        for number, entries in _by_turn(reader).items()
        if number
    ]


def outcome_of(reader: SessionReader, entries: Sequence[Entry]) -> Outcome:
    steps = [entry for entry in entries if entry.kind == "step"]
    changes = reader.changes(steps)
    files: dict[str, Change] = {}
    checks: dict[str, LastCheck] = {}
    for step in steps:
        for change in changes.get(step.id, ()) if _wrote(step) else ():
            total = files.setdefault(change.path, change)
            if total is not change and change.added is not None:
                total.added = (total.added or 0) + change.added
                total.removed = (total.removed or 0) + (change.removed or 0)
            total.inferred &= change.inferred
            for last in checks.values():
                last.edited_since |= not is_prose(change.path) and not change.inferred
        for check in step.facts_as(StepFacts).checks or () if step.status != "rejected" else ():
            before = checks.get(check.kind)
            failures = before.failures_before + (before.passed is False) if before else 0
            checks[check.kind] = LastCheck(check.kind, check.passed, step.id, failures)
    rejected = sum(step.status == "rejected" for step in steps)
    failed = sum(map(_failed, steps))
    return Outcome(len(steps), failed, rejected, list(files.values()), list(checks.values()))


def _by_turn(reader: SessionReader) -> dict[int, list[Entry]]:
    found = defaultdict(list)
    for entry in reader.entries:
        found[reader.turns[entry.id]].append(entry)
    return found


def _wrote(entry: Entry) -> bool:
    """A failed command may have stopped before it wrote, unless it got as far as a check."""
    if not entry.files or not entry.files.wrote or not took_effect(entry):
        return False
    return entry.status != "failed" or bool(entry.facts_as(StepFacts).checks)


def _failed(entry: Entry) -> bool:
    """A check can fail in a command that succeeds, as when its output is piped."""
    if not isinstance(entry.facts, StepFacts):
        return False
    return entry.status == "failed" or any(c.passed is False for c in entry.facts.checks or ())
