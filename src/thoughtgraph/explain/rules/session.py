"""What the rules are given of a session, and what they give back."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from thoughtgraph.conversation.events import Edit
from thoughtgraph.core.paths import is_absolute, last_name, relative_to
from thoughtgraph.explain.answers import short
from thoughtgraph.explain.conversation import Conversation, position
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.rules.steps import is_code, removes
from thoughtgraph.ledger import Basis
from thoughtgraph.timeline.rows import Entry, Session

_COMMENT = re.compile(r"\s*(?:$|//|/\*|\*(?:\s|/|$)|#(?:\s|$)|--\s)")
_MARKS = re.compile(r"(?<!:)//\s?\w|\\/\\/|\s# ")
_OWN_TRIAL = re.compile(
    r"\b(?:i|we)(?:['’]ve| have| just| already)* (?:ran|run|tested|checked|tried|verified)\b"
    r"|\b(?:pass(?:es|ed|ing)|green|works)\b|\bpass\b|^ok\s|[✓✔]|<bash-",
    re.IGNORECASE,
)
_ONLY_WISHED = re.compile(r"\b(?:make|until|ensure|get|so|if|once|when|sure|should)\b", re.I)
# More edits of a file than this are taken to have changed its code.
_MOST_COMPARED = 20


class Finding(NamedTuple):
    """One thing that a rule found."""

    # The step, or for a reply the prompt of its turn.
    entry: Entry
    text: str
    # The evidence, quoted.
    notes: list[str]
    # Further ids, as in `Fact.about`.
    about: dict[str, Any]
    basis: Basis = "inferred"
    # The time, where it is not the entry's.
    at: int | None = None


class Checked(NamedTuple):
    """How many things a rule looked at, by their times, and what it found."""

    times: list[int]
    findings: list[Finding]


class AuditedSession:
    """A session's steps and conversation, with the questions that several rules ask of them."""

    def __init__(self, context: QueryContext, session: Session) -> None:
        self.context, self.session = context, session
        self.conversation = Conversation(context.db, session, context.viewer)

    @cached_property
    def steps(self) -> list[Entry]:
        """All steps in order, also those of sub-agents and rewound turns, and a fork's copies."""
        return self.conversation.entries("e.kind = 'step'")

    @property
    def has_transcript(self) -> bool:
        return "transcript" in self.session.sources

    def is_answerable(self, entry: Entry) -> bool:
        """A fork did not do what it copied, and the person took a rewound turn back."""
        return entry.origin is None and not self.conversation.is_rewound(entry)

    def edited_code(self, step: Entry) -> list[str]:
        """The source files of the project that the step is known to have changed."""
        files = step.files
        if not (files and files.wrote) or step.status != "ok" or self.conversation.is_rewound(step):
            return []
        return [path for path in files.wrote if is_code(path) and self.in_project(path)]

    def in_project(self, path: str) -> bool:
        project = self.session.project
        if not is_absolute(path) or (project and path.startswith((f"{project}/", f"{project}\\"))):
            return not path.startswith("~")
        return self.context.repositories.locate(path, self.session.name) is not None

    def edits_of(self, step: Entry) -> list[Edit]:
        return self.conversation.edits([step]).get(step.ref, [])

    def changes_code(self, steps: Collection[Entry], path: str) -> bool:
        """False if the steps, taken together, changed only comments and layout in the file.

        Also False if the last step deleted the file, which was then most likely a scratch file.
        """
        if removes(max(steps, key=position), path):
            return False
        if len(steps) > _MOST_COMPARED:
            return True
        edits = self.conversation.edits(steps)
        net: Counter[str] = Counter()
        for step in steps:
            own = [
                each for each in edits.get(step.ref, ()) if last_name(each.path) == last_name(path)
            ]
            # For a command such as `sed`, only the command's text is known, and not the lines it
            # changed.
            if not own and not (step.files and step.files.inferred and _MARKS.search(step.text)):
                return True
            for hunk in (hunk for edit in own for hunk in edit.hunks):
                net.update(_code_in(hunk.added))
                net.subtract(_code_in(hunk.removed))
        return any(net.values())

    def shown_path(self, path: str) -> str:
        found = self.context.repositories.locate(path, self.session.name)
        return (found and found.path) or relative_to(self.session.project or "/", path) or path

    def words_between(self, first: Entry, last: Entry) -> list[str]:
        """What the person typed or answered from one entry up to another, both included."""
        said = self._said
        start = bisect_left(said, position(first), key=_place)
        return [text for _, text in said[start : bisect_right(said, position(last), key=_place)]]

    def request_for(self, step: Entry) -> list[str]:
        """The person's words in the step's turn, up to the step."""
        turn = self.conversation.turn_of(step)
        return self.words_between(self.conversation.prompts[turn - 1], step) if turn else []

    def proposal_before(self, step: Entry) -> str:
        """The agent's last reply before the step's turn, which a short "yes" agrees to."""
        turn = self.conversation.turn_of(step) or 0
        asked = self.conversation.prompts[max(turn - 2, 0) : max(turn - 1, 0)]
        replies = [each for turn in self.conversation.replies(asked).values() for each in turn]
        return replies[-1].text if replies else ""

    def person_tried_it(self, edit: Entry, later: Entry) -> bool:
        """Whether the person said in between that they had run it, or pasted a pass."""
        return any(
            _OWN_TRIAL.search(sentence) and not _ONLY_WISHED.search(sentence)
            for words in self.words_between(edit, later)
            for sentence in sentences_of(words)
        )

    @cached_property
    def _said(self) -> list[tuple[Entry, str]]:
        conversation = self.conversation
        whole = conversation.whole_prompts(conversation.prompts)
        said = [(each, whole[each.id]) for each in conversation.prompts]
        said += [(each, each.text) for each in conversation.choices]
        return sorted(said, key=_place)


def sentences_of(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, re.split(r"\n|(?<=[.!?])\s|(?<=[。！？])", text)))


def quoted_command(step: Entry) -> str:
    return short(step.text.partition("\n")[0], 160)


def _place(said: tuple[Entry, str]) -> tuple[int, int]:
    return position(said[0])


def _code_in(lines: list[str]) -> list[str]:
    code = (re.split(r"\s(?://|#\s)", line)[0] for line in lines if not _COMMENT.match(line))
    return ["".join(line.split()) for line in code]
