"""The reasons for one step, from its conversation: the request, corrections, sources and tests."""

import re

from thoughtgraph.core.paths import last_name
from thoughtgraph.explain.answers import Fact, Section, short
from thoughtgraph.explain.check_scope import is_prose, is_selection
from thoughtgraph.explain.conversation import Conversation, StepLink, position
from thoughtgraph.explain.file_revisions import FileRevisions
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.requests import (
    Plan,
    Request,
    gist_of_plan,
    plan_before,
    prompts_leading_to,
    request_behind,
)
from thoughtgraph.explain.sources_of_steps import SourceFacts
from thoughtgraph.timeline.facts import Check, ChoiceFacts, StepFacts
from thoughtgraph.timeline.rows import Entry

_MOST_CORRECTIONS = 3
_MOST_SOURCES = 4
_MOST_EARLIER_PROMPTS = 2
_MOST_RETRIES = 10
# How many steps may lie between a step and words that can still be about it.
_MOST_STEPS_BETWEEN = 3
_NOUNS = {"test": "tests", "lint": "linter", "build": "build"}
_OUTCOMES = {
    True: ("passed afterwards", "good"),
    False: ("failed afterwards", "bad"),
    None: ("ran, with no known result", None),
}


class Reasons:
    """Words the sections of `why` for one step.

    `path` is the file that the question is about, and `lines` the text of the lines asked about.
    """

    def __init__(
        self,
        context: QueryContext,
        entry: Entry,
        path: str | None = None,
        lines: str = "",
        *,
        everything: bool = False,
    ) -> None:
        self._context, self._entry, self._lines = context, entry, lines
        self._everything = everything
        self.conversation = Conversation.of(context.db, entry.session, context.viewer)
        written = entry.files.wrote if entry.files else []
        same_name = [each for each in written if path and last_name(each) == last_name(path)]
        self._path = next(iter(same_name or written), None)
        self.revisions = FileRevisions(context)
        self.links = self.conversation.links([entry])[entry.id] if entry.kind == "step" else []
        self.request = request_behind(self.conversation, entry)

    @property
    def has_sources(self) -> bool:
        return bool(_of_kind(self.links, "drew_on"))

    def asked(self) -> list[Fact]:
        """The request, the plan that it belongs to, and the sub-agent's task."""
        facts = self._prompts(self.request) if self.request else []
        if plan := plan_before(self._context, self.conversation, self._entry):
            is_the_prompt = (
                self.request
                and plan.approval.asked_by is None
                and self.conversation.turn_of(plan.approval)
                == self.conversation.turn_of(self.request.asked)
            )
            facts = self._plan(plan) + facts[1:] if is_the_prompt else facts + self._plan(plan)
        if self._entry.subagent:
            for step in self.conversation.entries("e.spawned = ?", self._entry.subagent)[:1]:
                text = f"The agent handed the work to a sub-agent: {short(step.text)}"
                facts.append(self._context.fact(step, text, "observed"))
        return facts

    def asked_with_background(self) -> list[Fact]:
        """Like `asked`, with the earlier prompts that a follow-up needs to be understood."""
        facts, conversation = self.asked(), self.conversation
        if self.request:
            earlier = prompts_leading_to(conversation, self.request.asked, self._path)
            earlier = earlier if self._everything else earlier[-_MOST_EARLIER_PROMPTS:]
            whole = conversation.whole_prompts(earlier)
            facts[0].notes += [
                f"Earlier, in turn {conversation.turn_of(each)}: {self._cut(whole[each.id], 200)}"
                for each in earlier
            ]
        return facts

    def sections(self) -> list[Section]:
        """All but the request, the most telling first. Some may be empty."""
        most = None if self._everything else _MOST_SOURCES
        return [
            Section("Corrected", self._corrections()),
            Section("Because", self._failures()),
            Section.of("Drew on", self._sources(), most),
            Section("Tested", self._tests()),
            Section("It said", self._replies()),
        ]

    def _prompts(self, request: Request) -> list[Fact]:
        whole, fact = self.conversation.whole_prompts(request), self._context.fact
        asked = self._cut(whole[request.asked.id], 400)
        if request.asked is request.last:
            return [
                fact(
                    request.last,
                    f"The prompt was: {asked}",
                    turn=self.conversation.turn_of(request.last),
                )
            ]
        last = fact(request.last, f"The last prompt was: {self._cut(whole[request.last.id], 200)}")
        before = self.conversation.prompts[self.conversation.prompts.index(request.last) - 1]
        if replies := self.conversation.replies([before]).get(before.ref):
            last.notes.append(f"That answered the agent's: {_ending(replies[-1].text)}")
        return [fact(request.asked, f"The request was: {asked}", "inferred"), last]

    def _plan(self, plan: Plan) -> list[Fact]:
        approval, context = plan.approval, self._context
        turn, now = self.conversation.turn_of(approval), self.conversation.turn_of(self._entry)
        is_recent = self.request is not None and position(approval) >= position(self.request.asked)
        lead = (
            "The person approved the plan"
            if is_recent or turn == now
            else f"Earlier, in turn {turn}, the person approved the plan"
        )
        fact = context.fact(approval, f"{lead}: {short(approval.facts_as(ChoiceFacts).question)}")
        text = plan.text
        if text is None and turn:
            prompt = self.conversation.prompts[turn - 1]
            text = self.conversation.whole_prompts([prompt])[prompt.id]
        if is_recent and (gist := gist_of_plan(text or "")):
            fact.notes.append(self._cut(gist, 300))
        if plan.proposal is None or plan.proposal.session == approval.session:
            return [fact]
        planning = Conversation.of(context.db, plan.proposal.session, context.viewer)
        if not (request := request_behind(planning, plan.proposal)):
            return [fact]
        asked = self._cut(planning.whole_prompts([request.asked])[request.asked.id], 300)
        text = f"The plan was made in session {planning.session.name}, which was asked: {asked}"
        return [fact, context.fact(request.asked, text, "inferred")]

    def _corrections(self) -> list[Fact]:
        """What the person refused or chose since the request, and earlier tries they refused."""
        conversation, entry = self.conversation, self._entry
        tries = [each for each in self._earlier_tries() if each.status == "rejected"]
        since = position(self.request.asked) if self.request else (0, 0)
        choices = [
            each
            for each in conversation.choices
            if each.facts_as(ChoiceFacts).type != "plan"
            and position(each) < position(entry)
            and (position(each) > since or each.asked_by in {step.ref for step in tries})
            and not conversation.is_rewound(each, entry)
        ]
        worded = {each.asked_by for each in choices}
        shown = sorted(
            [*choices, *(each for each in tries if each.ref not in worded)], key=position
        )
        facts = [self._correction(each, tries) for each in shown]
        return facts if self._everything else facts[-_MOST_CORRECTIONS:]

    def _correction(self, entry: Entry, tries: list[Entry]) -> Fact:
        if not isinstance(choice := entry.facts, ChoiceFacts):
            return self._context.fact(
                entry, "The person rejected an earlier try, without words", "inferred"
            )
        if choice.type == "question":
            text = f'Asked "{short(choice.question)}", the person answered'
        else:
            is_try = entry.asked_by in {step.ref for step in tries}
            what = "an earlier try" if is_try else short(self._within(choice.question), 60)
            text = f"The person rejected {what}"
        return self._context.fact(entry, f"{text}: {self._cut(choice.answer, 300)}", "observed")

    def _earlier_tries(self) -> list[Entry]:
        tries: list[Entry] = []
        links = self.links
        while len(tries) < _MOST_RETRIES and (earlier := _of_kind(links, "retries")):
            tries.append(step := earlier[0].target)
            links = self.conversation.links([step])[step.id]
        return tries

    def _failures(self) -> list[Fact]:
        facts = []
        for link in _of_kind(self.links, "after_failure"):
            text = f"{short(link.target.text, 70)} had failed"
            text += f": {self._within(link.evidence)}" if link.evidence else ""
            facts.append(self._context.fact(link.target, text, "inferred", tone="bad"))
        for link in _of_kind(self.links, "retries"):
            # An edit that did not apply says nothing about the code.
            earlier = link.target.facts_as(StepFacts)
            is_edit = earlier.files and earlier.files.wrote and not earlier.checks
            if link.target.status != "rejected" and (self._everything or not is_edit):
                error = self.conversation.texts("error", [link.target.ref]).get(link.target.ref)
                text = "An earlier try had failed" + (f": {short(error)}" if error else "")
                facts.append(self._context.fact(link.target, text, "inferred", tone="bad"))
        return facts

    def _sources(self) -> list[Fact]:
        """What the step drew on. The sources of the lines that were asked about come first."""

        def is_in_lines(link: StepLink) -> bool:
            return any(name in self._lines for name in link.names)

        facts, sources = (
            [],
            SourceFacts(self._context, self.conversation, self._entry, self.revisions),
        )
        for link in sorted(_of_kind(self.links, "drew_on"), key=is_in_lines, reverse=True):
            here = [name for name in link.names if name in self._lines]
            elsewhere = bool(self._lines and link.names and not here)
            # The quoted line may be the evidence for another of the link's names.
            is_quoted = not here or any(name in link.evidence for name in here)
            named = link._replace(
                names=here or link.names, evidence=link.evidence if is_quoted else ""
            )
            facts.append(sources.fact(named, elsewhere=elsewhere))
        return facts

    def _tests(self) -> list[Fact]:
        entry, path, fact = self._entry, self._path, self._context.fact
        # Hooks alone see no results, so their silence says nothing.
        if (
            path is None
            or is_prose(path)
            or entry.status != "ok"
            or "transcript" not in entry.sources
        ):
            return []
        later = [
            pair for pair in self.conversation.checks_after(entry, path) if pair[0].id != entry.id
        ]
        tests = [pair for pair in later if pair[1].kind == "test"]
        facts = []
        if not tests:
            text = "No test of it was seen afterwards in this session"
            facts.append(Fact(text, "inferred", tone="warn"))
        if not (runs := tests or later):
            return facts
        known = [(step, check) for step, check in runs if check.passed is not None]
        step, check = (known or runs)[0]
        facts.append(self._result(step, check))
        rest = [(each, run) for each, run in known[1:] if run.kind == check.kind]
        whole = [(each, run) for each, run in rest if not is_selection(each.text)]
        if check.passed and is_selection(step.text):
            facts += [self._result(*each) for each in whole[:1]]
        elif check.passed is False:
            if mended := next((each for each, run in whole + rest if run.passed), None):
                which = " of tests picked by name" if is_selection(mended.text) else ""
                text = f"A later run{which} passed: {short(self._within(mended.text), 80)}"
                facts.append(fact(mended, text, "inferred", tone="good"))
            else:
                facts[-1].notes.append("No later run in this session is known to have passed.")
        return facts

    def _result(self, step: Entry, check: Check) -> Fact:
        """A failure is quoted, since it may have nothing to do with the edit."""
        is_picked = check.kind == "test" and is_selection(step.text)
        subject = "Tests picked by name" if is_picked else f"The {_NOUNS[check.kind]}"
        outcome, tone = _OUTCOMES[check.passed]
        text = f"{subject} {outcome}: {short(self._within(step.text), 80)}"
        fact = self._context.fact(step, text, "inferred", tone=tone)
        error = self.conversation.texts("error", [step.ref]).get(step.ref)
        if check.passed is False and error:
            fact.notes.append(f"“{short(self._within(error), 140)}”")
        return fact

    def _replies(self) -> list[Fact]:
        """What the agent said shortly before the step, and at the end of the turn."""
        if self.request is None:
            return []
        prompt, entry = self.request.last, self._entry
        replies = self.conversation.replies([prompt]).get(prompt.ref, [])
        shown = []
        if (before := [each for each in replies if each.at <= entry.at]) and not entry.subagent:
            between = "e.kind = 'step' AND e.subagent IS NULL AND e.at >= ? AND e.rank < ?"
            steps = self.conversation.entries(between, before[-1].at, entry.rank)
            # Words before a check announce that check, and not what its result led to.
            has_checked = any(each.facts_as(StepFacts).checks for each in steps)
            written = {path for each in steps if each.files for path in each.files.wrote}
            is_about_others = (
                any(last_name(path) in before[-1].text for path in written - {self._path})
                and last_name(self._path or "") not in before[-1].text
            )
            if len(steps) <= _MOST_STEPS_BETWEEN and not (has_checked or is_about_others):
                shown.append(("Shortly before", before[-1].text))
        # Words that end in a colon announce another step: the turn was cut short.
        if replies and replies[-1].at > entry.at and not replies[-1].text.rstrip().endswith(":"):
            shown.append(("Its last words in the turn", replies[-1].text))
        about = self._context.fact(prompt, "").about
        return [
            Fact(f"{when}: {self._cut(text, 280)}", "reported", about=about) for when, text in shown
        ]

    def _cut(self, text: str, width: int) -> str:
        return short(text, 4000 if self._everything else width)

    def _within(self, text: str) -> str:
        project = self.conversation.session.project
        return text.replace(f"{project}/", "") if project and len(project) > 1 else text


def _of_kind(links: list[StepLink], kind: str) -> list[StepLink]:
    return [link for link in links if link.kind == kind]


def _ending(reply: str) -> str:
    """The end of a reply, where an agent asks what to do next."""
    text = re.sub(r"\s+", " ", reply).strip()
    return text if len(text) <= 200 else "…" + text[-199:]
