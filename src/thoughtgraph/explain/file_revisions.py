"""Which revision of a file an agent had, and whether the file has changed since."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from thoughtgraph.core.paths import last_name
from thoughtgraph.core.times import SECOND
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.hosts.registry import BUILT_IN, built_in
from thoughtgraph.ledger import Basis
from thoughtgraph.repositories.git import Clone
from thoughtgraph.text.blob_id import blob_id
from thoughtgraph.timeline.facts import StepFacts
from thoughtgraph.timeline.rows import Entry, Session

_MOST_COMMITS = 1000


class Revision(NamedTuple):
    """One version of a file of a repository."""

    path: str
    # Git's id for the content, and the commit that brought it to the main line, if one did.
    blob: str
    commit: str | None
    # `observed` if the transcript shows the content, and `inferred` if only its time is known.
    basis: Basis
    changed_since: bool

    def note(self) -> str:
        version = (
            f"the version of commit {self.commit[:7]}"
            if self.commit
            else f"the content {self.blob[:7]}"
        )
        had = (
            f"The agent read {version}"
            if self.basis == "observed"
            else f"Going by the date, the agent read {version} (inferred)"
        )
        return f"{had}. " + (
            "That file has changed since." if self.changed_since else "That file is still the same."
        )


class FileHistory:
    """The versions that one file has had on the first-parent line of HEAD."""

    def __init__(self, clone: Clone, path: str) -> None:
        self._clone, self._path = clone, path
        options = ("--first-parent", "--timestamp", f"--max-count={_MOST_COMMITS}")
        listed = clone.text("rev-list", *options, clone.head, "--", path) if clone.head else ""
        rows = sorted(
            ((int(at), name) for at, name in map(str.split, reversed(listed.splitlines()))),
            key=lambda row: row[0],
        )
        self._times = [at * SECOND for at, _ in rows]
        self._commits = [name for _, name in rows]
        self._blobs = clone.find_objects([f"{name}:{path}" for name in self._commits])
        # A host may show a file with other line endings than it has on disk.
        now = (clone.read(path) or b"").decode(errors="replace")
        self._now = {blob_id(now), blob_id(now.replace("\r\n", "\n"))}

    def with_content(self, blob: str) -> Revision:
        commit = self._commits[self._blobs.index(blob)] if blob in self._blobs else None
        return Revision(self._path, blob, commit, "observed", blob not in self._now)

    def holds(self, revision: Revision, texts: Sequence[str]) -> bool:
        content = (texts and self._clone.read_blobs([revision.blob])[0]) or b""
        return all(text.encode(errors="replace") in content for text in texts)

    def at(self, time: int) -> Revision | None:
        """The version that was committed last before that time. None if there was no such file."""
        place = bisect_right(self._times, time) - 1
        if place < 0 or (blob := self._blobs[place]) is None:
            return None
        return Revision(self._path, blob, self._commits[place], "inferred", blob not in self._now)


class FileRevisions:
    """Answers for the files of any repository that has a clone here."""

    def __init__(self, context: QueryContext) -> None:
        self._context = context
        self._histories: dict[tuple[str, str], FileHistory | None] = {}

    def relative(self, entry: Entry, path: str) -> str:
        """The path from the top of its repository, or else as it was recorded."""
        location = self._context.repositories.locate(path, self._context.name_of(entry))
        return location.path if location else path

    def seen_by(self, entry: Entry, path: str, texts: Sequence[str] = ()) -> Revision | None:
        """The revision that a step read, or that the host put into the context.

        `texts` are what the agent is known to have seen there. If the version of that date lacks
        one of them, the agent read another version, such as a branch's, and the result is None.
        """
        location = self._context.repositories.locate(path, self._context.name_of(entry))
        history = location and self._history(location.repository, location.path)
        if not history:
            return None
        blob = (entry.facts.blobs or {}).get(path) if isinstance(entry.facts, StepFacts) else None
        if blob:
            return history.with_content(blob)
        dated = history.at(entry.at)
        return dated if dated and history.holds(dated, texts) else None

    def unrecorded_instructions(self, session: Session) -> Revision | None:
        """The instruction file that the host loads at the start, unless the session records it."""
        repository = self._context.repositories.of_session(session.name)
        if repository is None or session.agent not in BUILT_IN:
            return None
        names = built_in(session.agent).instruction_files
        given = self._context.db.rows(
            "SELECT text FROM entries WHERE session = ? AND kind = 'given'", session.id
        )
        for name in names:
            if any(last_name(path) == last_name(name) for (path,) in given):
                return None
            if (history := self._history(repository.id, name)) and (
                found := history.at(session.started)
            ):
                return found
        return None

    def _history(self, repository: str, path: str) -> FileHistory | None:
        if (repository, path) not in self._histories:
            clone = clone_of(self._context, repository)
            self._histories[repository, path] = FileHistory(clone, path) if clone else None
        return self._histories[repository, path]


def clone_of(context: QueryContext, repository: str) -> Clone | None:
    """The clone that the question is asked in, if it is of that repository, or else a known one."""
    if context.clone and repository in context.repositories.sharing_history_with(context.clone):
        return context.clone
    return context.repositories.by_id[repository].clone()


def is_instruction_file(path: str) -> bool:
    """Whether some host loads the file at this path in a repository by itself."""
    return any(path in built_in(name).instruction_files for name in BUILT_IN)
