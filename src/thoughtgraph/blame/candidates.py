"""An edit while it is being compared with a file."""

from collections import Counter
from functools import cached_property

from thoughtgraph.blame.alignment import Code, Piece
from thoughtgraph.conversation.edit_index import RecordedEdit
from thoughtgraph.conversation.events import Edit


class Candidate:
    """An edit that may have written lines of the file, and what has been given to it so far."""

    def __init__(self, edit: RecordedEdit, body: Edit, path: str, *, elsewhere: bool) -> None:
        """`path` is the edited file's in the repository. It is `elsewhere` if that is another."""
        self.edit, self.body, self.path, self.elsewhere = edit, body, path, elsewhere
        # Where its lines might be in the file, each with the number of its hunk.
        self.runs: list[tuple[int, list[Piece]]] | None = None
        # The added lines that have been placed, by hunk and index, and their indexes in the file.
        self.used: set[tuple[int, int]] = set()
        self.placed: set[int] = set()
        # The commits in which its lines were found, and those in which some were laid out anew.
        self.commits: set[str | None] = set()
        self.reformatted: set[str | None] = set()

    @cached_property
    def moved(self) -> set[str]:
        """The lines that it removed at least as often as it added them."""
        added = Counter(line for hunk in self.body.hunks for line in hunk.added)
        removed = Counter(line for hunk in self.body.hunks for line in hunk.removed)
        return {line for line, count in removed.items() if count >= added[line]}

    @cached_property
    def code(self) -> list[str]:
        """The essences of the lines of code that it added."""
        return Code([line for hunk in self.body.hunks for line in hunk.added]).essences

    @cached_property
    def spare(self) -> Counter[str]:
        """How often it added each line, less those that `Attribution.fill_gaps` has given out."""
        return Counter(line.strip() for hunk in self.body.hunks for line in hunk.added)
