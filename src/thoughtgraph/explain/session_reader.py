"""Loads what the views of one session share: its entries, their turns, edits and file names."""

from collections.abc import Collection, Mapping
from functools import cached_property

import msgspec

from thoughtgraph.conversation.events import Edit
from thoughtgraph.core.paths import relative_to
from thoughtgraph.core.settings import Price
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.sessions import SessionSummary, summaries_of
from thoughtgraph.explain.timeline import files_of
from thoughtgraph.timeline.rows import SELECT_SESSIONS, Entry, Session


class Change(msgspec.Struct, omit_defaults=True):
    """A file that was written. The counts of lines are None where the lines were not kept."""

    path: str
    # The step that wrote the file, or the first of several.
    node: int
    added: int | None = None
    removed: int | None = None
    # Whether the write was guessed from a command.
    inferred: bool = False


class SessionReader:
    """One session, as far as the viewer may see it. Each part is loaded once."""

    def __init__(self, context: QueryContext, session: Session) -> None:
        self.context, self.session = context, session
        self.conversation = Conversation(context.db, session, context.viewer)
        self._edits: dict[str | None, list[Edit]] = {}
        self._places: dict[str, tuple[str | None, str]] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        """The session's entries in order, without what an older reader mistook for a step."""
        condition = "e.session = ? AND e.kind <> 'notice' ORDER BY e.rank, e.id"
        return self.context.entries(condition, self.session.id)

    @cached_property
    def turns(self) -> dict[int, int]:
        """The turn of each entry, by id. What came before the first prompt is in turn 0."""
        prompts, turn, found = {each.id for each in self.conversation.prompts}, 0, {}
        for entry in self.entries:
            turn += entry.id in prompts
            found[entry.id] = turn
        return found

    def summary(self, prices: Mapping[str, Price] | None = None) -> SessionSummary:
        row = self.context.db.rows(f"{SELECT_SESSIONS} WHERE id = ?", self.session.id)
        return summaries_of(self.context.db, row, prices)[0]

    def edits(self, steps: Collection[Entry]) -> dict[int, list[Edit]]:
        """The lines that each step changed, or tried to, by entry id."""
        if new := [each for each in steps if each.ref not in self._edits]:
            self._edits |= {each.ref: [] for each in new} | self.conversation.edits(new)
        return {each.id: self._edits[each.ref] for each in steps}

    def changes(self, entries: Collection[Entry]) -> dict[int, list[Change]]:
        """The files that each step wrote, by entry id. A step that wrote none is left out."""
        steps = [each for each in entries if each.files and each.files.wrote]
        edits, found = self.edits(steps), {}
        for step in steps:
            written = [file for file in files_of(step) if file.action == "wrote"]
            changes = [
                Change(self.name_of(file.path), step.id, inferred=file.basis == "inferred")
                for file in written
            ]
            for file, change in zip(written, changes, strict=True):
                own = [edit for edit in edits[step.id] if edit.path == file.path]
                if hunks := [hunk for edit in own for hunk in edit.hunks]:
                    change.added = sum(len(hunk.added) for hunk in hunks)
                    change.removed = sum(len(hunk.removed) for hunk in hunks)
            if changes:
                found[step.id] = changes
        return found

    def name_of(self, path: str) -> str:
        """The path from the top of its repository, or else from the session's folder."""
        return self.place_of(path)[1]

    def place_of(self, path: str) -> tuple[str | None, str]:
        """The name of a file's repository, if it is in one, and the file's short path."""
        if path not in self._places:
            repositories, project = self.context.repositories, self.session.project
            if at := repositories.locate(path, self.session.name):
                self._places[path] = repositories.by_id[at.repository].name, at.path
            else:
                self._places[path] = None, (project and relative_to(project, path)) or path
        return self._places[path]

    def without_folder(self, text: str) -> str:
        """A command or a message, without the session's folder at the start of its paths."""
        project = self.session.project or ""
        if len(project) < 2:
            return text
        return text.removeprefix(f"cd {project} && ").replace(f"{project}/", "")
