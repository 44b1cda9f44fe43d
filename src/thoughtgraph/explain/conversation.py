"""Reads a session's conversation: its turns, and the texts, edits and links of its steps."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec

from thoughtgraph.conversation.events import Content, Edit, Link, Links
from thoughtgraph.explain.check_scope import covers
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Body, Database
from thoughtgraph.timeline.facts import Check, RewindFacts, StepFacts
from thoughtgraph.timeline.rows import ENTRY_COLUMNS, SELECT_SESSIONS, Entry, Session

B = TypeVar("B", bound=Body)

_ENTRY = ", ".join(f"e.{column}" for column in ENTRY_COLUMNS)


class Reply(NamedTuple):
    """Text that the agent showed, and when."""

    text: str
    at: int


class StepLink(NamedTuple):
    """A link, with the entry at its other end."""

    kind: str
    target: Entry
    method: str
    evidence: str
    # The names that both ends share, and the file, page or document that holds the evidence.
    names: list[str]
    source: str | None


class Conversation:
    """One session, as far as a viewer may see it. Each part is loaded when first asked for."""

    def __init__(self, db: Database, session: Session, viewer: Viewer = EVERYONE) -> None:
        self._db, self.session, self._viewer = db, session, viewer

    @classmethod
    def of(cls, db: Database, session: int, viewer: Viewer = EVERYONE) -> "Conversation":
        return cls(db, Session(*db.rows(f"{SELECT_SESSIONS} WHERE id = ?", session)[0]), viewer)

    @cached_property
    def _marks(self) -> list[Entry]:
        return self.entries("e.kind IN ('prompt', 'rewind', 'interruption', 'choice')")

    @cached_property
    def prompts(self) -> list[Entry]:
        """The prompt of each turn. The first is that of turn 1."""
        return [each for each in self._marks if each.kind == "prompt" and each.subagent is None]

    @property
    def choices(self) -> list[Entry]:
        return [each for each in self._marks if each.kind == "choice"]

    @property
    def interruptions(self) -> list[Entry]:
        return [each for each in self._marks if each.kind == "interruption"]

    @cached_property
    def checks(self) -> list[Entry]:
        """The steps that ran tests, a linter or a build."""
        return self.entries("""e.kind = 'step' AND e.facts LIKE '%"checks":[{%'""")

    def entries(self, condition: str, *values: object) -> list[Entry]:
        """The session's entries that meet an SQL condition on the entry `e`, in order."""
        own, agents = self._viewer.entry_condition()
        sql = f"SELECT {_ENTRY} FROM entries e WHERE e.session = ? AND {own} AND {condition}"
        found = map(Entry.from_row, self._db.rows(sql, self.session.id, *agents, *values))
        return sorted(found, key=position)

    def turn_of(self, entry: Entry) -> int | None:
        """The number of the turn that an entry is in. None before the first prompt."""
        return bisect_right(self.prompts, position(entry), key=position) or None

    def is_rewound(self, entry: Entry, seen_from: Entry | None = None) -> bool:
        """Whether a rewind took the entry out of the context, by the time of `seen_from`."""
        return any(
            first.rank <= entry.rank < rewind.rank
            and (seen_from is None or rewind.rank <= seen_from.rank)
            for first, rewind in self._rewinds
        )

    def whole_prompts(self, prompts: Collection[Entry]) -> dict[int, str]:
        """Each prompt's text by its entry's id.

        If conversation is not kept, only the text's start.
        """
        whole = self.texts("prompt", [each.ref for each in prompts])
        return {each.id: whole.get(each.ref, each.text) for each in prompts}

    def texts(self, role: str, refs: Collection[str | None]) -> dict[str | None, str]:
        """The last text of that role for each ref that has one."""
        return {ref: body.text for ref, _, body in self._bodies(Content, role, refs)}

    def replies(self, prompts: Collection[Entry]) -> dict[str | None, list[Reply]]:
        """What the agent showed in each of these turns, in order, by the prompt's ref."""
        found = defaultdict(list)
        for ref, at, body in self._bodies(Content, "reply", [each.ref for each in prompts]):
            found[ref].append(Reply(body.text, at))
        return dict(found)

    def edits(self, steps: Collection[Entry]) -> dict[str | None, list[Edit]]:
        """The lines that each step changed, or tried to, by call id."""
        found = defaultdict(list)
        for ref, _, body in self._bodies(Edit, Edit.KIND, [each.ref for each in steps]):
            found[ref].append(body)
        return dict(found)

    def links(self, steps: Collection[Entry]) -> dict[int, list[StepLink]]:
        """The links of each step, by entry id."""
        stored = self.stored_links(steps)
        return {step.id: [*stored[step.id], *self._checked_by(step)] for step in steps}

    def stored_links(self, steps: Collection[Entry]) -> dict[int, list[StepLink]]:
        """The links that were found while the transcript was read: all but `checked_by`."""
        refs = [each.ref for each in steps]
        stored = {ref: body.links for ref, _, body in self._bodies(Links, Links.KIND, refs)}
        targets = self._targets([link for links in stored.values() for link in links])
        return {
            step.id: [
                StepLink(link.kind, target, link.method, link.evidence, link.names, link.source)
                for link in stored.get(step.ref, ())
                if (target := targets.get(link.to))
            ]
            for step in steps
        }

    def checks_after(self, edit: Entry, path: str) -> Iterator[tuple[Entry, Check]]:
        """Each later check that covers the file and ran with the edit in place, in order."""
        for step in self.checks[bisect_left(self.checks, position(edit), key=position) :]:
            # A rewind may have undone the edit.
            if self.is_rewound(edit, step):
                return
            for check in step.facts_as(StepFacts).checks or ():
                is_covered = covers(check, step.text, path, self.session.project)
                if is_covered and not self._is_stashed(edit, path, step):
                    yield step, check

    def _is_stashed(self, edit: Entry, path: str, check: Entry) -> bool:
        if not (steps := self._stashes_and_commits):
            return False
        from thoughtgraph.explain.stashes import is_stashed  # Few sessions need the shell's parser.

        start = bisect_right(steps, position(edit), key=position)
        end = bisect_left(steps, position(check), key=position)
        return is_stashed(edit, path, steps[start:end], check)

    @cached_property
    def _stashes_and_commits(self) -> list[Entry]:
        """The steps that may stash or commit. Empty if none of them stashes."""
        steps = self.entries(
            "e.kind = 'step' AND e.status <> 'rejected'"
            " AND (e.text LIKE '%git %stash%' OR e.text LIKE '%git %commit%')"
        )
        return steps if any("stash" in step.text for step in steps) else []

    def _checked_by(self, edit: Entry) -> Iterator[StepLink]:
        """Links an edit to its file's next check, and to the next test if that comes later."""
        if edit.status != "ok" or not edit.files or not edit.files.wrote:
            return
        first = None
        for step, check in self.checks_after(edit, edit.files.wrote[0]):
            if step.id != edit.id and (first is None or check.kind == "test"):
                result = {True: "passed", False: "failed", None: "ran"}[check.passed]
                evidence = f"{check.kind} {result}: {step.text.partition(chr(10))[0][:200]}"
                method = "scope" if check.scope else "order"
                yield StepLink("checked_by", step, method, evidence, [], None)
                first = step
                if check.kind == "test":
                    return

    @cached_property
    def _rewinds(self) -> list[tuple[Entry, Entry]]:
        """Each rewind as a pair: the first prompt that it removed, and the rewind's own entry."""
        by_ref = {each.ref: each for each in self.prompts}
        return [
            (by_ref[each.facts.first_removed], each)
            for each in self._marks
            if isinstance(each.facts, RewindFacts) and each.facts.first_removed in by_ref
        ]

    def _targets(self, links: list[Link]) -> dict[str | None, Entry]:
        """A sub-agent's task stands for the step that started the sub-agent."""
        refs = {link.to for link in links}
        own, agents = self._viewer.entry_condition()
        sql = f"SELECT {_ENTRY} FROM entries e WHERE e.session = ? AND {own} AND e.ref IN (...)"
        rows = self._db.rows_in(sql, self.session.id, *agents, among=refs)
        found = {each.ref: each for each in map(Entry.from_row, rows) if each.kind != "subagent"}
        if any(ref.startswith("subagent:") for ref in refs):
            spawners = reversed(self.entries("e.spawned IS NOT NULL"))
            found |= {f"subagent:{each.spawned}": each for each in spawners}
        return found

    def _bodies(
        self, kind: type[B], role: str, refs: Collection[str | None]
    ) -> Iterator[tuple[str | None, int, B]]:
        """The ref, time and body of each, in the order in which they were stored."""
        sql = (
            "SELECT t.id, t.ref, t.owner, v.at, v.body FROM texts t JOIN events v ON v.seq = t.id"
            " WHERE t.session = ? AND t.role = ? AND t.ref IN (...)"
        )
        rows = self._db.rows_in(sql, self.session.name, role, among=set(refs) - {None})
        for _, ref, owner, at, body in sorted(rows):
            if self.session.admits(owner):
                yield ref, at, msgspec.json.decode(body, type=kind)


def position(entry: Entry) -> tuple[int, int]:
    """Sorts the entries of one session."""
    return entry.rank, entry.id
