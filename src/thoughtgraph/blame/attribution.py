"""Decides which edit wrote each line of one file.

An edit can have written only lines that were committed after it, and each of its lines only once.
Long passages are given out first, to the latest edit that has them. A short match could be chance,
so it counts only if something else ties the edit to the line's commit.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from thoughtgraph.blame.alignment import FileCode, Piece
from thoughtgraph.blame.candidates import Candidate
from thoughtgraph.blame.git_lines import Origin
from thoughtgraph.blame.meaning import means_the_same
from thoughtgraph.blame.versions import FileVersions
from thoughtgraph.conversation.edit_index import RecordedEdit
from thoughtgraph.conversation.events import Edit, Hunk
from thoughtgraph.core.times import DAY, LATEST, SECOND
from thoughtgraph.text.code_lines import essences

Method = Literal["exact", "reformatted", "moved", "partial", "neighbour", "unconfirmed"]

# A match is weighed in characters of code. These are the weights at which it is certain, at which
# it is likely if the edit is recent, and below which it is ignored.
_CERTAIN, _LIKELY, _LEAST = 80, 30, 10
# Code from another file must weigh this much, or be shown to have left that file.
_MOVED_FOR_CERTAIN = 300
_RECENT = 3 * DAY
# How long after an edit was thrown away its lines can still reach a commit.
_KEPT_ASIDE = 30 * DAY
# Git's times are cut to whole seconds.
_ROUNDING = SECOND


class Credit(NamedTuple):
    """The edit that wrote a line, and how the two were matched."""

    edit: RecordedEdit
    method: Method


class Attribution:
    """Credits the lines of one file to the edits that wrote them.

    Call `add` with the file's own edits, then with those of other files, and then `fill_gaps`.
    """

    def __init__(self, code: FileCode, origins: list[Origin], versions: FileVersions) -> None:
        self.lines, self.origins, self._versions = code.lines, origins, versions
        self.credits: list[Credit | None] = [None] * len(origins)
        self._code = code
        self._essences = dict(zip(self._code.indexes, self._code.essences, strict=True))
        self._authored = [origin.authored + _ROUNDING for origin in origins]
        self._committed = [origin.committed + _ROUNDING for origin in origins]
        self._times = sorted({origin.authored for origin in origins})
        self._candidates: dict[int, Candidate] = {}
        # The time of the earliest edit that each commit is known to hold.
        self._begun: dict[str | None, int] = {}

    def unexplained(self) -> dict[int, str]:
        """The essence of each line of code that has no edit yet, by its index."""
        return {index: text for index, text in self._essences.items() if not self.credits[index]}

    def add(self, candidates: list[Candidate]) -> None:
        # What a whole-file write repeats belongs to the edit that first wrote it.
        candidates.sort(key=lambda c: (not c.edit.confirmed, c.body.blind, -c.edit.at, -c.edit.seq))
        self._candidates |= {each.edit.seq: each for each in candidates}
        for is_enough in (self._is_strong, self._is_supported):
            # A rebase or an amendment keeps the author's time. Most lines were written before it.
            for times in (self._authored, self._committed):
                for each in candidates:
                    if each.runs != []:
                        self._place(each, times, is_enough, each.discarded or LATEST)
        # Discarded work may have been committed first and squashed later, or put back from a copy.
        for each in candidates:
            for is_enough in (self._is_strong, self._is_supported) if each.discarded else ():
                self._place(each, self._committed, is_enough, (each.discarded or 0) + _KEPT_ASIDE)
        self._place_replacements([each for each in candidates if not each.elsewhere])

    def fill_gaps(self) -> None:
        """Gives blank lines and lone brackets to the edit of the code next to them.

        Lines that other commits have put in between do not part the two.
        """
        for order in (range(len(self.lines)), range(len(self.lines))[::-1]):
            last_of: dict[str | None, int] = {}
            for index in order:
                commit, next_to = self.origins[index].commit, index - order.step
                for beside in (last_of.get(commit, next_to), next_to):
                    is_open = not self.credits[index] and index not in self._essences
                    if is_open and beside in order and (credit := self.credits[beside]):
                        self._fill(index, beside, credit)
                last_of[commit] = index

    def _fill(self, index: int, beside: int, credit: Credit) -> None:
        candidate, origin = self._candidates[credit.edit.seq], self.origins[index]
        text = self.lines[index].strip()
        if origin.committed + _ROUNDING < credit.edit.at:
            return
        is_as_old = (
            origin.commit in candidate.commits or origin.authored < self.origins[beside].authored
        )
        formatted = origin.commit in candidate.reformatted and text.startswith(tuple(")}{"))
        other = 2 * index - beside
        # Git and the host may disagree about which of two closing brackets is the new one.
        enclosed = (
            0 <= other < len(self.lines)
            and self.credits[other]
            and self.origins[beside] == origin == self.origins[other]
        )
        if (is_as_old and candidate.spare[text] > 0) or formatted or enclosed:
            candidate.spare[text] -= 1
            self.credits[index] = Credit(credit.edit, "neighbour")

    def _place(
        self,
        candidate: Candidate,
        times: list[int],
        is_enough: Callable[[Candidate, list[Piece]], bool],
        until: int,
    ) -> None:
        """Gives the edit its best runs. `times` holds the latest time each line could be from.

        Lines whose commit was made after `until` are not the edit's.
        """
        at = candidate.edit.at

        def is_open(index: int) -> bool:
            return not self.credits[index] and at <= self._committed[index]

        def is_in_time(hunk: int, index: int) -> bool:
            # An edit after the author's time was amended in, and then its whole hunk is there.
            # After a mere rebase, a later edit only has some lines in common with the commit.
            is_late = at > self._authored[index]
            return at <= times[index] and (not is_late or self._stands_whole(candidate, hunk))

        def free(hunk: int, run: list[Piece]) -> list[Piece]:
            # A whole-file write also repeats older lines, which must not be placed anywhere else.
            return [
                piece
                for piece in run
                if (hunk, piece.added[0]) not in candidate.used
                and piece.lines[0] not in candidate.placed
                and (candidate.body.blind or is_in_time(hunk, piece.lines[0]))
                and (until == LATEST or self.origins[piece.lines[0]].authored <= until)
            ]

        def merit(placed: tuple[int, list[Piece]]) -> tuple[float, ...]:
            line, run = candidate.body.hunks[placed[0]].line, placed[1]
            first = run[0].lines[0]
            distance = abs(first + 1 - run[0].added[0] - line) if line else 0
            unclaimed = sum(not self.credits[piece.lines[0]] for piece in run)
            return -_weight(run), -unclaimed, times[first], distance

        if candidate.runs is None:
            hunks = enumerate(hunk.added for hunk in candidate.body.hunks)
            candidate.runs = [
                (n, run) for n, added in hunks for run in self._code.runs(added, is_open)
            ]
        if not candidate.runs:
            return
        wanted = {n for n, run in candidate.runs if any(is_open(p.lines[0]) for p in run)}
        candidate.runs = [(hunk, run) for hunk, run in candidate.runs if hunk in wanted]
        usable = [(hunk, own) for hunk, run in candidate.runs if (own := free(hunk, run))]
        for hunk, run in sorted(usable, key=merit):
            if (run := free(hunk, run)) and is_enough(candidate, run):
                candidate.used.update((hunk, index) for piece in run for index in piece.added)
                candidate.placed.update(piece.lines[0] for piece in run)
                valid = [piece for piece in run if at <= times[piece.lines[0]]]
                self._claim(candidate, candidate.body.hunks[hunk], valid)

    def _stands_whole(self, candidate: Candidate, hunk: int) -> bool:
        """Whether the file has nearly all of the hunk's lines, or later edits replaced them."""
        if hunk in candidate.whole:
            return candidate.whole[hunk]
        added = self._code.look_up(candidate.body.hunks[hunk].added)[0]
        runs = [run for number, run in candidate.runs or () if number == hunk]
        found = {index for run in runs for piece in run for index in piece.added}
        lines = zip(added.indexes, added.essences, strict=True)
        missing = {essence for index, essence in lines if index not in found}
        for later in self._candidates.values() if missing else ():
            if later.edit.at > candidate.edit.at and later.edit.session == candidate.edit.session:
                missing -= later.removed
        return candidate.whole.setdefault(hunk, 20 * len(missing) <= len(added.essences))

    def _is_strong(self, candidate: Candidate, run: list[Piece]) -> bool:
        weight = _weight(run)
        if candidate.elsewhere:
            return weight >= _LIKELY and self._was_moved(candidate, run)
        return weight >= _CERTAIN or (weight >= _LIKELY and self._is_recent(candidate, run))

    def _is_supported(self, candidate: Candidate, run: list[Piece]) -> bool:
        if all(self.credits[piece.lines[0]] for piece in run):
            return False
        if self._oldest(run).commit in candidate.commits:
            return not candidate.elsewhere or _weight(run) >= _LEAST
        is_whole = sum(len(piece.added) for piece in run) == len(candidate.code)
        if candidate.elsewhere:
            return False
        if not is_whole and _weight(run) < _LEAST:
            # One edit may add the same line in many places, which makes each weigh little.
            text = self._essences[run[0].lines[0]]
            return (
                len(text) >= _LEAST
                and candidate.code.count(text) > 1
                and self._is_recent(candidate, run)
            )
        # The commit may only have moved or reformatted the lines.
        return self._is_recent(candidate, run) or self._holds(
            self._versions.before(self._oldest(run)), run
        )

    def _is_recent(self, candidate: Candidate, run: list[Piece]) -> bool:
        """Whether the edit came shortly before the lines' commit, or before the work in it.

        The first commit to change the file after the edit counts too, however late it is.
        """
        at, origin = candidate.edit.at, self._oldest(run)
        if min(origin.authored, self._begun.get(origin.commit, LATEST)) - at < _RECENT:
            return True
        return self._times[bisect_right(self._times, at)] == origin.authored

    def _was_moved(self, candidate: Candidate, run: list[Piece]) -> bool:
        """Whether the lines were moved here from the file that the edit changed.

        Code that still stands in the edited file was not moved, but copied by someone else.
        """
        origin = self._oldest(run)
        if all(self.credits[piece.lines[0]] for piece in run):
            return False
        if self._holds(self._versions.after(origin, candidate.path), run):
            return False
        if self._holds(self._versions.before(origin, candidate.path), run):
            return True
        never_committed = not self._versions.after(origin, candidate.path)
        is_whole = 2 * sum(len(piece.added) for piece in run) > len(candidate.code)
        least = _CERTAIN if never_committed and is_whole else _MOVED_FOR_CERTAIN
        return _weight(run) >= least

    def _claim(self, candidate: Candidate, hunk: Hunk, run: list[Piece]) -> None:
        previous = None
        for piece in run:
            first, text = piece.lines[0], hunk.added[piece.added[0]]
            if self.credits[first] or self._was_there(candidate, piece, text):
                previous = None
                continue
            is_exact = len(piece.lines) == len(piece.added) == 1 and self.lines[first] == text
            now = self.lines[first : piece.lines[-1] + 1]
            if not is_exact and not means_the_same(
                now, hunk.added[piece.added[0] : piece.added[-1] + 1]
            ):
                previous = None
                continue
            credit = self._credit(candidate, "exact" if is_exact else "reformatted")
            for index in piece.lines:
                self.credits[index] = self.credits[index] or credit
            commit = self.origins[first].commit
            candidate.commits.add(commit)
            candidate.reformatted.update([commit] if len(piece.lines) != len(piece.added) else [])
            self._begun[commit] = min(self._begun.get(commit, LATEST), candidate.edit.at)
            for index in self._layout_within(previous, piece):
                self.credits[index] = Credit(candidate.edit, "neighbour")
                candidate.spare[self.lines[index].strip()] -= 1
            previous = piece

    def _layout_within(self, previous: Piece | None, piece: Piece) -> Iterator[int]:
        """The blank lines and brackets inside a passage, if they were committed with it."""
        follows = previous and all(
            i not in self._essences for i in range(previous.lines[-1] + 1, piece.lines[0])
        )
        start = previous.lines[-1] if previous and follows else piece.lines[0]
        origins = self.origins[start], self.origins[piece.lines[-1]]
        for index in range(start + 1, piece.lines[-1]):
            if not self.credits[index] and self.origins[index] in origins:
                yield index

    def _was_there(self, candidate: Candidate, piece: Piece, text: str) -> bool:
        """Whether the edit only repeated a line, by moving the line or rewriting the whole file."""
        if piece.weight >= _LEAST and text in candidate.moved:
            return True
        if not candidate.body.blind:
            return False
        earlier = self._versions.at_time(candidate.path, candidate.edit.at)
        origin = self.origins[piece.lines[0]]
        code = "".join(self._essences[index] for index in piece.lines)
        if len(piece.lines) > 1 or len(piece.added) > 1:
            return code in "".join(earlier)
        # A second copy of an old line is new, unless its commit only reformatted it.
        copies = self._code.essences.count(code) if code in earlier else 0
        return 0 < copies <= max(earlier.count(code), self._versions.before(origin).count(code))

    def _place_replacements(self, candidates: list[Candidate]) -> None:
        """Credits the edits that show only part of a line, or one of many replacements.

        A line is credited if undoing the replacement gives a line that the file had and has lost.
        """
        waiting = self.unexplained()
        for candidate in candidates:
            for old, new in _replacements(candidate.body) if waiting else ():
                for index in [index for index, text in waiting.items() if new in text]:
                    if self._was_replaced(candidate, index, waiting[index].replace(new, old)):
                        self.credits[index] = self._credit(candidate, "partial")
                        del waiting[index]

    def _was_replaced(self, candidate: Candidate, index: int, undone: str) -> bool:
        at, origin = candidate.edit.at, self.origins[index]
        if candidate.discarded and origin.authored > candidate.discarded:
            return False
        if at > origin.committed + _ROUNDING or not self._is_recent(
            candidate, [Piece([index], (), 0)]
        ):
            return False
        left = self._code.essences.count(undone)
        earlier = (each for each in self._candidates.values() if 0 <= at - each.edit.at < _RECENT)
        if not left and any(undone in each.code for each in earlier):
            return True
        return self._versions.before(origin).count(undone) > left

    def _credit(self, candidate: Candidate, method: Method) -> Credit:
        if not candidate.edit.confirmed:
            return Credit(candidate.edit, "unconfirmed")
        return Credit(candidate.edit, "moved" if candidate.elsewhere else method)

    def _oldest(self, run: list[Piece]) -> Origin:
        return min((self.origins[piece.lines[0]] for piece in run), key=lambda each: each.authored)

    def _holds(self, version: list[str], run: list[Piece]) -> bool:
        """Whether most of the passage is in another version of a file."""
        code = "".join(version)
        held = [p for p in run if "".join(self._essences[index] for index in p.lines) in code]
        return _weight(held) > 0.8 * _weight(run)


def _weight(run: Sequence[Piece]) -> float:
    return sum(piece.weight for piece in run)


def _replacements(edit: Edit) -> Iterator[tuple[str, str]]:
    """The first and last lines of each hunk whose place is not known, before and after."""
    for hunk in edit.hunks:
        if hunk.line is None and hunk.removed and hunk.added:
            ends = essences([hunk.removed[0], hunk.added[0], hunk.removed[-1], hunk.added[-1]])
            pairs = dict.fromkeys([(ends[0], ends[1]), (ends[2], ends[3])])
            yield from ((old, new) for old, new in pairs if new and old != new)
