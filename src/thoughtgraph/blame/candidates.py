"""Holds the state of one edit while the edit is compared with a file."""

from collections import Counter
from functools import cached_property

from thoughtgraph.blame.alignment import Code, Piece
from thoughtgraph.conversation.edit_index import RecordedEdit
from thoughtgraph.conversation.events import Edit


class Candidate:
    """An edit that may have written lines of the file, and what has been given to it so far."""

    def __init__(
        self, edit: RecordedEdit, body: Edit, path: str, discarded: int | None, *, elsewhere: bool
    ) -> None:
        """`path` is the edited file's path in the repository.

        `elsewhere` is true if that file is not the one being blamed.
        """
        self.edit, self.body, self.path, self.elsewhere = edit, body, path, elsewhere
        # When the edit's own session threw the file's changes away, if it did.
        self.discarded = discarded
        # The places in the file where the edit's lines might be, each with the number of its hunk.
        self.runs: list[tuple[int, list[Piece]]] | None = None
        # The added lines that have been placed, by hunk and index, and their indexes in the file.
        self.used: set[tuple[int, int]] = set()
        self.placed: set[int] = set()
        # For the hunks that have been looked at, whether the file has nearly all of their lines.
        self.whole: dict[int, bool] = {}
        # The commits in which the edit's lines were found, and those that reformatted some of them.
        self.commits: set[str | None] = set()
        self.reformatted: set[str | None] = set()

    @cached_property
    def moved(self) -> set[str]:
        """The lines that the edit removed at least as often as it added them."""
        added = Counter(line for hunk in self.body.hunks for line in hunk.added)
        removed = Counter(line for hunk in self.body.hunks for line in hunk.removed)
        return {line for line, count in removed.items() if count >= added[line]}

    @cached_property
    def code(self) -> list[str]:
        """The lines of code that the edit added, without their layout."""
        return Code([line for hunk in self.body.hunks for line in hunk.added]).essences

    @cached_property
    def removed(self) -> set[str]:
        """The lines of code that the edit removed, without their layout."""
        return set(Code([line for hunk in self.body.hunks for line in hunk.removed]).essences)

    @cached_property
    def spare(self) -> Counter[str]:
        """How often the edit added each line, less the copies that have been credited already."""
        return Counter(line.strip() for hunk in self.body.hunks for line in hunk.added)
