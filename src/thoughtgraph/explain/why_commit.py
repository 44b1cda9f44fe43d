"""`why REV` and `why A..B`: the requests, corrections and tests behind a commit or a branch."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby

from thoughtgraph.blame.lines import BlamedChange, BlamedLine
from thoughtgraph.core.times import format_time
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.blame import added_by, caveats
from thoughtgraph.explain.check_scope import is_prose
from thoughtgraph.explain.commit_lines import lines_by_nobody, tested_lines
from thoughtgraph.explain.conversation import Conversation, position
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.reasons import Reasons
from thoughtgraph.explain.requests import names_work, request_behind
from thoughtgraph.explain.wording import describe
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.facts import ChoiceFacts
from thoughtgraph.timeline.rows import Entry

_RANGE = re.compile(r"(?!.*(?:^|[/\\])\.\.(?:[/\\]|$))\S*\.\.\S*")
_REVERT = re.compile(r'(?:Revert|Reapply) "')
# How many it lists, and for how many of the largest edits it looks up sources and failures.
_MOST_REQUESTS = 8
_MOST = 6
_MOST_FILES = 12
_MOST_STEPS = 16
# A prompt shorter than this may make sense only with the agent's question before it.
_SHORT_PROMPT = 120


@dataclass(eq=False)
class _Work:
    """What one request led to."""

    conversation: Conversation
    prompt: Entry | None
    steps: list[Entry] = field(default_factory=list)
    lines: list[BlamedLine] = field(default_factory=list)


def names_commits(context: QueryContext, name: str) -> bool:
    """Whether the name is a commit of the asker's clone, or could only be meant as one."""
    if _RANGE.fullmatch(name) or re.fullmatch(r"HEAD([~^]\d*)*", name):
        return True
    return context.clone is not None and context.clone.find_commit(name) is not None


def why_commits(context: QueryContext, revisions: str, *, everything: bool = False) -> Answer:
    return why_change(context, revisions, added_by(context, revisions), everything=everything)


def why_change(
    context: QueryContext, revisions: str, change: BlamedChange, *, everything: bool = False
) -> Answer:
    # The reason for a revert is not the reason why the lines that it restores were first written.
    reverts = {commit.hash for commit in change.commits if _REVERT.match(commit.subject)}
    new = replace(change, lines=[line for line in change.lines if line.commit not in reverts])
    steps = context.by_ids(list({line.entry for line in new.lines if line.entry}))
    committers = _committing_steps(context, change)
    # A commit that only deletes or reverts has no lines to follow, but its step has a request.
    without_lines = [step for name, step in committers.items() if name in reverts or not steps]
    every = _works(context, [*steps.values(), *without_lines], new.lines)
    works = every if everything else _main_works(every)
    found = _reasons(context, works, everything)
    conversations = {work.conversation.session.id: work.conversation for work in every}
    most, most_files = (None, None) if everything else (_MOST, _MOST_FILES)
    asked = Section("Asked", found["Asked"], len(every) - len(works))
    tested = tested_lines(context, new, steps, conversations)
    return Answer(
        _title(revisions, change),
        " ".join(
            [
                _summary(change, every, len(change.lines) - len(new.lines)),
                *caveats(context, change.lines, context.keep),
            ]
        ),
        [
            asked,
            Section.of(
                "Decided and corrected", _decisions(context, works, everything), most and 2 * most
            ),
            Section.of("Because", found["Because"], most),
            Section.of("Drew on", found["Drew on"], most and most // 2),
            Section.of("It said", found["It said"], most),
            Section.of("Tested after the last edit", tested, most_files),
            Section.of("Written by no recorded edit", lines_by_nobody(new), most_files),
            Section.of("Sessions", _sessions(every), most_files),
            Section.of("Commits", _commits(context, change, committers), most_files),
        ],
        figures={
            "commits": len(change.commits),
            "sessions": len(conversations),
            "lines": len(change.lines),
            "by_agents": sum(bool(line.session) for line in new.lines),
        },
    )


def _title(revisions: str, change: BlamedChange) -> str:
    if ".." in revisions or not change.commits:
        return f"Why {revisions}"
    return f"Why {change.tip[:7]}: {short(change.commits[0].subject, 100)}"


def _summary(change: BlamedChange, works: list[_Work], restored: int) -> str:
    """`restored` is the number of lines that a revert brought back."""
    if not change.commits:
        return "That range holds no commit."
    files = pluralize(len({line.path for line in change.lines}), "file")
    size = f"{pluralize(len(change.commits), 'commit')} added"
    if not change.lines:
        return f"{size} no line of text."
    size += f" {pluralize(len(change.lines), 'line')} to {files}."
    if restored == len(change.lines):
        return f"{size} A revert restored all of them."
    which = "the others" if restored else "them"
    size += f" A revert restored {restored:,} of them." if restored else ""
    if not (written := sum(len(work.lines) for work in works)):
        return f"{size} No recorded edit wrote any of {which}."
    sessions = pluralize(
        len({work.conversation.session.id for work in works if work.lines}), "session"
    )
    return f"{size} Agents wrote {written:,} of {which}, in {sessions}."


def _works(context: QueryContext, steps: list[Entry], lines: list[BlamedLine]) -> list[_Work]:
    """Groups the steps and their lines by the request behind them, earliest first."""
    by_step = defaultdict(list)
    for line in lines:
        by_step[line.entry].append(line)
    conversations = {
        session: Conversation.of(context.db, session, context.viewer)
        for session in {step.session for step in steps}
    }
    works: dict[tuple[int, int | None], _Work] = {}
    for step in sorted(steps, key=lambda step: (step.at, step.id)):
        conversation = conversations[step.session]
        request = request_behind(conversation, step)
        prompt = request.asked if request else None
        key = step.session, prompt.id if prompt else None
        work = works.setdefault(key, _Work(conversation, prompt))
        work.steps.append(step)
        work.lines += by_step[step.id]
    return list(works.values())


def _main_works(works: list[_Work]) -> list[_Work]:
    """The largest few, in their order.

    One that led to a line or two of hundreds is left out, as is one that led only to blank
    lines and punctuation.
    """
    works = [work for work in works if not work.lines or _has_words(work.lines)]
    total = sum(len(work.lines) for work in works)
    largest = sorted(works, key=lambda work: -len(work.lines))[:_MOST_REQUESTS]
    return [work for work in works if work in largest and 200 * len(work.lines) >= total]


def _has_words(lines: list[BlamedLine]) -> bool:
    return any(re.search(r"\w", line.text) for line in lines)


def _reasons(context: QueryContext, works: list[_Work], everything: bool) -> dict[str, list[Fact]]:
    """What `why` says of the first and last step of each request, and of the largest edits."""
    sizes = Counter(line.entry for work in works for line in work.lines)
    largest = {entry for entry, _ in sizes.most_common(None if everything else _MOST_STEPS)}
    summed_up = sorted(works, key=lambda work: -len(work.lines))[: None if everything else 2]
    found: dict[str, list[Fact]] = defaultdict(list)
    sources: list[tuple[int, Fact]] = []
    for work in works:
        for step in work.steps:
            if step.id not in largest and step not in (work.steps[0], work.steps[-1]):
                continue
            own = [line for line in work.lines if line.entry == step.id]
            path, text = own[0].path if own else None, "\n".join(line.text for line in own)
            reasons = Reasons(context, step, path, text, everything=everything)
            facts = {section.title: section.facts for section in reasons.sections()}
            if step is work.steps[0]:
                found["Asked"] += _asked(context, work, reasons.asked(), found["Asked"])
            found["Because"] += facts["Because"]
            sources += [(sizes[step.id], fact) for fact in facts["Drew on"]]
            if step is work.steps[-1] and work in summed_up:
                found["It said"] += facts["It said"][-1:]
    # Documents and pages say more than code. A prompt, or the file itself, says nothing new.
    sources.sort(key=lambda source: (not _is_document(source[1]), -source[0]))
    known = ("The prompt of turn", "The same file")
    changed = tuple(f"{line.path}," for work in works for line in work.lines[:1])
    found["Drew on"] = [fact for _, fact in sources if not fact.text.startswith(known + changed)]
    for title in ("Because", "Drew on"):
        found[title] = _first_of_each(found[title])
    return found


def _is_document(source: Fact) -> bool:
    is_governed = "unit" in source.about or "record" in source.about
    return is_governed or source.text.startswith("http") or is_prose(source.about.get("file", ""))


def _asked(context: QueryContext, work: _Work, facts: list[Fact], shown: list[Fact]) -> list[Fact]:
    """The facts that are new, with what the request answered and the lines that came of it."""
    said = {fact.about.get("node") for fact in shown}
    new = [fact for fact in facts if fact.about.get("node") not in said]
    conversation, prompt = work.conversation, work.prompt
    if not new or prompt is None:
        return new
    turn = conversation.turn_of(prompt) or 1
    if turn > 1 and len(prompt.text) < _SHORT_PROMPT:
        before = conversation.prompts[turn - 2]
        replies = conversation.replies([before]).get(before.ref)
        if replies and "?" in (ending := " ".join(replies[-1].text.split())[-240:]):
            new[0].notes.append(f"That answered the agent's: …{ending}")
    if work.lines:
        files = [path for path, _ in Counter(line.path for line in work.lines).most_common()]
        more = f" and {pluralize(len(files) - 2, 'other file')}" if len(files) > 2 else ""
        amount = pluralize(len(work.lines), "line")
        new[0].notes.append(f"That led to {amount} in {', '.join(files[:2])}{more}.")
    is_first = all(fact.about.get("session") != conversation.session.name for fact in shown)
    return [*(_opening(context, conversation, prompt) if is_first else ()), *new]


def _opening(context: QueryContext, conversation: Conversation, request: Entry) -> list[Fact]:
    """The prompt that began a discussion, where the first edit came only some turns later."""
    made = conversation.entries(
        """e.facts LIKE '%"made_commits":["%' AND e.rank < ?""", request.rank
    )
    earlier = [
        each
        for each in conversation.prompts
        if (made[-1].rank if made else -1) < each.rank < request.rank
        and names_work(each.text)
        and not conversation.is_rewound(each, request)
    ]
    if not earlier:
        return []
    lead = "After its last commit, the session went on with" if made else "The session began with"
    text = conversation.whole_prompts(earlier[:1])[earlier[0].id]
    notes = [f"Then: {short(each.text, 160)}" for each in earlier[1:][-3:]]
    return [context.fact(earlier[0], f"{lead}: {short(text, 400)}", notes=notes)]


def _first_of_each(facts: Iterable[Fact]) -> list[Fact]:
    """One fact for each file or step."""
    firsts: dict[object, Fact] = {}
    for fact in facts:
        firsts.setdefault(fact.about.get("file") or fact.about.get("node"), fact)
    return list(firsts.values())


def _decisions(context: QueryContext, works: list[_Work], everything: bool) -> list[Fact]:
    """What the person chose and the agent decided, from each request to its last edit."""
    facts = []
    for work in works:
        conversation, last = work.conversation, work.steps[-1]
        start = position(work.prompt) if work.prompt else (0, 0)
        for each in conversation.entries("e.kind IN ('choice', 'decision')"):
            is_plan = getattr(each.facts, "type", None) == "plan"
            if start <= position(each) < position(last) and not (
                is_plan or conversation.is_rewound(each, last)
            ):
                facts.append(context.fact(each, _decision_text(conversation, each, everything)))
    return _first_of_each(facts)


def _decision_text(conversation: Conversation, entry: Entry, everything: bool) -> str:
    if not isinstance(choice := entry.facts, ChoiceFacts):
        return describe(entry)
    answer, project = (
        short(choice.answer, 4000 if everything else 300),
        conversation.session.project,
    )
    if choice.type == "question":
        return f'Asked "{short(choice.question)}", the person answered: {answer}'
    step = choice.question.replace(f"{project}/", "")
    return f"The person rejected {short(step, 60)}: {answer}"


def _sessions(works: list[_Work]) -> list[Fact]:
    facts = []
    for _, group in groupby(sorted(works, key=_session_id), _session_id):
        own = list(group)
        session, count = own[0].conversation.session, sum(len(work.lines) for work in own)
        who = ", ".join(filter(None, [session.agent, session.model]))
        text = f"{session.name} ({who}) wrote {pluralize(count, 'line')}"
        about = {"session": session.name, "lines": count}
        facts += (
            [Fact(text, "inferred", format_time(own[0].steps[0].at), about=about)] if count else []
        )
    return sorted(facts, key=lambda fact: -fact.about["lines"])


def _session_id(work: _Work) -> int:
    return work.conversation.session.id


def _commits(
    context: QueryContext, change: BlamedChange, committers: dict[str, Entry]
) -> list[Fact]:
    facts = []
    for commit in reversed(change.commits):
        text = f"{commit.hash[:7]} by {commit.author}: {short(commit.subject)}"
        fact = Fact(text, "observed", format_time(commit.authored), about={"commit": commit.hash})
        if step := committers.get(commit.hash):
            fact.notes.append(f"The agent made this commit, in session {context.name_of(step)}.")
        facts.append(fact)
    return facts


def _committing_steps(context: QueryContext, change: BlamedChange) -> dict[str, Entry]:
    """The step that made each commit, by the commit's hash, where a transcript shows it."""
    starts = {commit.hash[:7]: commit.hash for commit in change.commits}
    rows = context.db.rows_in(
        "SELECT c.value, e.id FROM repository_clues c JOIN events v ON v.seq = c.seq"
        " JOIN sessions s ON s.name = c.session"
        " JOIN entries e ON e.ref = v.call_id AND e.session = s.id"
        " WHERE c.kind = 'made' AND e.origin IS NULL AND substr(c.value, 1, 7) IN (...)",
        among=starts,
    )
    steps = context.by_ids([number for _, number in rows])
    return {
        starts[name[:7]]: steps[number]
        for name, number in rows
        if number in steps and starts[name[:7]].startswith(name)
    }
