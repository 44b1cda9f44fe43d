"""Blames files and commits: for each line, its commit and the recorded step that wrote it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from thoughtgraph.blame.alignment import FileCode
from thoughtgraph.blame.attribution import Attribution, Method
from thoughtgraph.blame.candidates import Candidate
from thoughtgraph.blame.discards import Discards
from thoughtgraph.blame.git_lines import Origin, carried_over, changed_files, start_blame
from thoughtgraph.blame.versions import FileVersions
from thoughtgraph.conversation.edit_index import (
    RecordedEdit,
    edits_of_file,
    edits_with_lines,
    read_edits,
)
from thoughtgraph.core.paths import path_key
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.repositories.git import Clone, is_binary
from thoughtgraph.repositories.index import Repositories
from thoughtgraph.repositories.revisions import Commit, commits
from thoughtgraph.text.code_lines import split_lines
from thoughtgraph.text.plural import pluralize


class BlamedLine(msgspec.Struct, gc=False):
    """One line, and who wrote it. The last four are None where no recorded edit did."""

    # From the top of the repository.
    path: str
    line: int
    text: str
    # The whole hash, or None for a line that is not committed.
    commit: str | None
    session: str | None = None
    call_id: str | None = None
    # The step's row in `entries`.
    entry: int | None = None
    method: Method | None = None


@dataclass
class BlamedChange:
    """A commit or a range of commits, and the lines that it added, numbered as in `tip`."""

    tip: str
    # Newest first.
    commits: list[Commit]
    lines: list[BlamedLine] = field(default_factory=list)
    # The commit that `tip` was compared with. None for a first commit.
    base: str | None = None


class _File(NamedTuple):
    path: str
    code: FileCode
    # The edits that were made at that path.
    candidates: list[Candidate]


class Blame:
    """Blames the files and commits of one clone.

    `sees` says, by a session's name, whether the asker may see it."""

    def __init__(
        self,
        repositories: Repositories,
        clone: Clone | None,
        sees: Callable[[str], bool] = lambda session: True,
    ) -> None:
        """Without a clone, paths are absolute and every line counts as not committed."""
        self._db, self._repositories = repositories.db, repositories
        self._clone, self._sees = clone, sees
        self._discards = Discards(self._db)

    def file(
        self, path: str, revision: str | None = None, first: int = 1, last: int | None = None
    ) -> list[BlamedLine]:
        """The lines from `first` to `last`, at a revision or else in the working tree."""
        clone = self._clone
        commit = (clone.commit(revision) if revision else clone.head) if clone else None
        stored = clone.read_blobs([f"{commit}:{path}"])[0] if clone and commit else None
        content = stored if revision else clone.read(path) if clone else _read(path)
        if content is None:
            where = f"at {revision}" if revision else "in the working tree"
            raise NotFoundError("blame.no-file", f"there is no file {path} {where}")
        if is_binary(content):
            raise InputError("blame.binary", f"{path} is a binary file, and has no lines")
        lines = split_lines(content)
        if first < 1 or (first > len(lines) and (first, last) != (1, None)):
            message = f"{path} has {pluralize(len(lines), 'line')}, and no line {first}"
            raise InputError("blame.no-line", message)
        if last is not None and last < first:
            raise InputError("blame.no-line", f"{path}:{first}-{last} ends before it starts")
        waiting = start_blame(clone, commit, path) if clone and commit and stored else None
        file = self._prepare(path, lines)
        origins = [Origin(None, path)] * len(lines)
        if waiting and commit and stored:
            fresh = Origin(None, path, previous=(commit, path))
            origins = carried_over(waiting(), split_lines(stored), lines, fresh)
        wanted = range(first - 1, min(last or len(lines), len(lines)))
        with closing(FileVersions(clone, commit)) as versions:
            return self._blamed(file, origins, wanted, versions)

    def added(self, revisions: str, wants: Callable[[str], bool] = bool) -> BlamedChange:
        """The lines that a commit added, or that `A..B` adds to what A and B have in common.

        A merge counts as the commits that it brought in. `wants` chooses files by their paths.
        """
        clone = self._clone
        if clone is None:
            raise InputError("git.no-repository", "outside a Git repository there are no commits")
        base, change = _resolve(clone, revisions)
        change.base = base
        files = [each for each in changed_files(clone, base, change.tip) if wants(each.path)]
        contents = clone.read_blobs(each.blob for each in files)
        with closing(FileVersions(clone, change.tip)) as versions:
            for each, content in zip(files, contents, strict=True):
                waiting = start_blame(clone, change.tip, each.path)
                file = self._prepare(each.path, split_lines(content or b""))
                origins = waiting()
                wanted = [number - 1 for number in each.added if number <= len(origins)]
                if len(change.commits) == 1:
                    _assign_to(change.commits[0], origins, wanted)
                change.lines += self._blamed(file, origins, wanted, versions)
        return change

    def _prepare(self, path: str, lines: list[str]) -> _File:
        """The work that needs no commits, and so is done while Git looks for them."""
        file = _File(path, FileCode(lines), self._edits_at({path}))
        for candidate in file.candidates:
            for hunk in candidate.body.hunks:
                file.code.look_up(hunk.added)
        return file

    def _blamed(
        self, file: _File, origins: list[Origin], wanted: Sequence[int], versions: FileVersions
    ) -> list[BlamedLine]:
        """The whole file is attributed, so that a line gets one answer however it is asked for."""
        attribution = Attribution(file.code, origins, versions)
        paths = {origin.path for origin in origins}
        paths |= {origin.previous[1] for origin in origins if origin.previous}
        own = file.candidates + self._edits_at(paths - {file.path})
        attribution.add(own)
        if self._clone and not all(attribution.credits[index] for index in wanted):
            others = set(edits_with_lines(self._db, attribution.unexplained().values()))
            moved = self._paths_of(others - {each.edit for each in own}, paths)
            attribution.add(self._candidates(dict(moved), elsewhere=True))
        attribution.fill_gaps()
        found = []
        for index in wanted:
            line = BlamedLine(file.path, index + 1, file.code.lines[index], origins[index].commit)
            if (credit := attribution.credits[index]) and self._sees(credit.edit.session):
                line.session, line.call_id = credit.edit.session, credit.edit.call_id
                line.entry, line.method = credit.edit.entry, credit.method
            found.append(line)
        return found

    def _edits_at(self, paths: set[str]) -> list[Candidate]:
        named = {edit for path in paths for edit in edits_of_file(self._db, path)}
        own = {edit: path for edit, path in self._paths_of(named, paths) if path in paths}
        return self._candidates(own, elsewhere=False)

    def _candidates(self, edits: dict[RecordedEdit, str], *, elsewhere: bool) -> list[Candidate]:
        bodies, discarded = read_edits(self._db, edits), self._discards.times(edits)
        return [
            Candidate(edit, bodies[edit.seq], path, discarded.get(edit), elsewhere=elsewhere)
            for edit, path in edits.items()
        ]

    def _paths_of(
        self, edits: set[RecordedEdit], paths: set[str]
    ) -> Iterator[tuple[RecordedEdit, str]]:
        """The edits that were made in this repository, each with its path, spelt as in `paths`."""
        for edit in edits:
            if path := self._path_of(edit, paths):
                yield edit, path

    def _path_of(self, edit: RecordedEdit, paths: set[str]) -> str | None:
        if self._clone is None:
            return next((path for path in paths if path_key(path) == path_key(edit.path)), None)
        location = self._repositories.locate(edit.path, edit.session)
        if location is None or location.repository not in self._repository_ids:
            return None
        return next((path for path in paths if location.has_path(path)), location.path)

    @cached_property
    def _repository_ids(self) -> set[str]:
        return self._repositories.sharing_history_with(self._clone) if self._clone else set()


def _read(path: str) -> bytes | None:
    return Path(path).read_bytes() if os.path.isfile(path) else None


def _resolve(clone: Clone, revisions: str) -> tuple[str | None, BlamedChange]:
    """The commit to compare with, and the change without its lines."""
    start, dots, end = revisions.replace("...", "..").partition("..")
    if dots:
        first, tip = clone.commit(start or "HEAD"), clone.commit(end or "HEAD")
    else:
        (only,) = commits(clone, "-1", clone.commit(revisions))
        if not only.parents and clone.is_shallow and b"\nparent " in _header(clone, only.hash):
            message = f"this clone is shallow, and lacks the commit before {revisions}"
            raise InputError("git.shallow", message, "Run: git fetch --unshallow")
        if len(only.parents) < 2:
            return next(iter(only.parents), None), BlamedChange(only.hash, [only])
        first, tip = only.parents[0], only.hash
    listed = commits(clone, "--topo-order", tip, f"^{first}")
    inside = {commit.hash for commit in listed}
    has_base = any(parent not in inside for commit in listed for parent in commit.parents)
    base = clone.text("merge-base", first, tip).strip() if has_base else first if listed else tip
    return base, BlamedChange(tip, listed)


def _header(clone: Clone, commit: str) -> bytes:
    return clone.run("cat-file", "commit", commit).partition(b"\n\n")[0]


def _assign_to(commit: Commit, origins: list[Origin], indexes: list[int]) -> None:
    """Git's diff and its blame can disagree about which of two equal lines is the new one."""
    own = next((origin for origin in origins if origin.commit == commit.hash), None)
    for index in indexes:
        origins[index] = own or Origin(
            commit.hash, origins[index].path, commit.authored, commit.committed
        )
