"""`lessons`: the corrections that people have made more than once, offered as rules."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from thoughtgraph.core.times import format_time
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.corrections import Correction, corrections_in
from thoughtgraph.explain.instruction_files import Instruction, InstructionFiles
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.scope import WHOLE_HISTORY, Scope, short_name
from thoughtgraph.explain.similar_sentences import Gist, WordWeights, groups_of
from thoughtgraph.text.plural import pluralize

_MOST_QUOTED = 5


@dataclass
class Lesson:
    """Corrections that say the same, the earliest first."""

    corrections: list[Correction]
    # The correction that is most like the others, and is no question if that can be helped.
    words: str
    repositories: list[str]
    # The line of an instruction file that has the rule already, and when it was committed.
    instruction: Instruction | None = None
    written_at: int | None = None

    @property
    def id(self) -> str:
        """The id of the lesson's first correction, so that it stays the same as more arrive."""
        return self.corrections[0].id

    @property
    def is_question(self) -> bool:
        return is_question(self.words)

    @property
    def is_repeated(self) -> bool:
        return _is_repeated(self.corrections)


def is_question(words: str) -> bool:
    return "?" in words or "？" in words


def _is_repeated(corrections: list[Correction]) -> bool:
    """What only followed an interruption can repeat a plain statement, and not a question."""
    plain = [each for each in corrections if each.is_plain]
    states = any(not is_question(each.words) for each in plain)
    return len(plain) > 1 or (states and len(corrections) > 1)


def find_lessons(
    context: QueryContext, scope: Scope = WHOLE_HISTORY, *, everything: bool = False
) -> tuple[list[Lesson], int]:
    """The most widely repeated first, and how many corrections there were in all.

    With `everything`, also those that were made only once.
    """
    sessions = scope.sessions_of(context)
    conversations = [Conversation(context.db, each, context.viewer) for each in sessions]
    weights = WordWeights(prompt.text for each in conversations for prompt in each.prompts)
    found = sorted(
        (
            (correction, gist)
            for conversation in conversations
            for correction in corrections_in(conversation)
            if scope.includes(correction.session.name, correction.entry.at)
            and (gist := Gist.of(correction.words)).words
        ),
        key=lambda pair: (pair[0].entry.at, pair[0].session.name),
    )

    @cache
    def files_of(repository: str) -> InstructionFiles | None:
        known = context.repositories.named(repository) if repository else None
        clone = context.clone if known is context.repository else known and known.clone()
        return InstructionFiles(clone) if clone else None

    lessons = []
    for group in groups_of([gist for _, gist in found], weights):
        members = _distinct([found[index] for index in group])
        if everything or _is_repeated([each for each, _ in members]):
            lesson = _lesson(context, members, weights)
            for files in filter(None, map(files_of, lesson.repositories or [""])):
                if line := files.stating(_common_gist(members), weights):
                    lesson.instruction, lesson.written_at = line, files.written_at(line)
                    break
            lessons.append(lesson)
    return sorted(lessons, key=_rank), len(found)


def _distinct(members: list[tuple[Correction, Gist]]) -> list[tuple[Correction, Gist]]:
    """A message that was sent again in the next turn, to mend or extend it, counts once."""
    kept = []
    latest: dict[int, Correction] = {}
    for correction, gist in members:
        before = latest.get(correction.session.id)
        latest[correction.session.id] = correction
        apart = (correction.turn or 0) - (before.turn or 0) if before else 2
        is_resent = apart == 1 and correction.occasion == "interruption"
        if apart > 0 and not is_resent:
            kept.append((correction, gist))
    return kept


def _lesson(
    context: QueryContext, members: list[tuple[Correction, Gist]], weights: WordWeights
) -> Lesson:
    def suits(member: tuple[Correction, Gist]) -> tuple[bool, float]:
        likeness = sum(weights.likeness(member[1], other) for _, other in members[:20])
        return not is_question(member[0].words), round(likeness, 6)

    corrections = [correction for correction, _ in members]
    known = (context.repositories.of_session(each.session.name) for each in corrections)
    repositories = sorted({each.name for each in known if each})
    return Lesson(corrections, max(members, key=suits)[0].words, repositories)


def _common_gist(members: list[tuple[Correction, Gist]]) -> Gist:
    """The words that most of the corrections have."""
    counts = Counter(word for _, gist in members for word in gist.words)
    words = frozenset(word for word, count in counts.items() if 2 * count > len(members))
    return members[0][1]._replace(words=words, forbidden=members[0][1].forbidden & words)


def _rank(lesson: Lesson) -> tuple[int, int, bool, int]:
    sessions = {each.session.id for each in lesson.corrections}
    latest = lesson.corrections[-1].entry.at
    return -len(sessions), -len(lesson.corrections), lesson.is_question, -latest


def lessons(
    context: QueryContext,
    scope: Scope = WHOLE_HISTORY,
    accepted: Mapping[str, str] | None = None,
    *,
    everything: bool = False,
) -> Answer:
    """`accepted` gives, by a correction's id, the record that rests on the correction."""
    found, total = find_lessons(context, scope, everything=everything)
    repeated = [lesson for lesson in found if lesson.is_repeated]
    once = [lesson for lesson in found if not lesson.is_repeated]
    sections = [
        Section(title, [_fact(context, lesson, accepted or {}) for lesson in listed])
        for title, listed in (("Said more than once", repeated), ("Other corrections", once))
    ]
    where = f" in {scope.repository}" if scope.repository else ""
    summary = f"Of {pluralize(total, 'correction')}{where}, {len(repeated) or 'none'} came again."
    if context.keep == "steps":
        summary += (
            " Only the start of prompts is kept. Run: thoughtgraph import --keep conversation"
        )
    elif found:
        summary += ' To save one as a rule: thoughtgraph lessons --accept ID [--as "WORDING"]'
    if total and not everything:
        summary += " (--all lists the rest)"
    figures = {"corrections": total, "repeated": len(repeated)}
    return Answer("Lessons", summary, sections, figures=figures)


def quotation(correction: Correction) -> str:
    """The person's words, with where and when they were said."""
    session, day = correction.session, format_time(correction.entry.at)[:10]
    turn = f", turn {correction.turn}" if correction.turn else ""
    where = f"{session.agent or 'an agent'}, session {short_name(session.name)}{turn}, {day}"
    return f"“{correction.words}” ({where})"


def _fact(context: QueryContext, lesson: Lesson, accepted: Mapping[str, str]) -> Fact:
    corrections = lesson.corrections
    sessions = {each.session.name for each in corrections}
    hosts = sorted({each.session.agent for each in corrections if each.session.agent})
    where = f", in {', '.join(lesson.repositories)}" if lesson.repositories else ""
    often = f"{pluralize(len(corrections), 'time')} in {pluralize(len(sessions), 'session')}"
    notes = [f"Lesson {lesson.id}: {often}{where}", *map(quotation, corrections[-_MOST_QUOTED:])]
    again = None
    if line := lesson.instruction:
        notes.append(f"{line.path}:{line.line} has it: {short(line.text, 160)}")
        if lesson.written_at is not None:
            again = sum(each.entry.at > lesson.written_at for each in corrections)
            came = f"came {pluralize(again, 'time')}" if again else "has not come"
            notes.append(
                f"It {came} since that was committed, on {format_time(lesson.written_at)[:10]}."
            )
    elif lesson.is_repeated:
        notes.append("No instruction file was found to have it.")
    record = next(filter(None, (accepted.get(each.id) for each in corrections)), None)
    if record:
        notes.append(f"Accepted as record {record}.")
    fact = context.fact(
        corrections[-1].entry,
        lesson.words,
        "inferred",
        tone="warn" if again else "good" if record else None,
        notes=notes,
        lesson=lesson.id,
        record=record,
        turn=corrections[-1].turn,
        repositories=lesson.repositories,
        hosts=hosts,
        instruction=line and f"{line.path}:{line.line}",
    )
    fact.about |= {
        "times": len(corrections),
        "sessions": len(sessions),
        "is_question": lesson.is_question,
        "times_since_instruction": again,
        "corrections": [
            {
                "words": each.words,
                "occasion": each.occasion,
                "session": each.session.name,
                "turn": each.turn,
                "node": each.entry.id,
                "at": format_time(each.entry.at),
            }
            for each in corrections
        ],
    }
    return fact
