"""Looks up the repository of a session, a clone or a recorded path."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.core.paths import (
    folders_above,
    is_absolute,
    is_windows,
    last_name,
    normal_path,
    path_key,
    relative_to,
)
from thoughtgraph.ledger import Database
from thoughtgraph.repositories.git import Clone, GitError, find_clone
from thoughtgraph.repositories.roots import ROOT_COLUMNS, Method, Root
from thoughtgraph.repositories.worktrees import without_worktree

_COLUMNS = ", ".join(ROOT_COLUMNS)


class Location(NamedTuple):
    """A file, as the id of its repository and its path from that repository's top."""

    repository: str
    path: str
    # True for a path recorded on Windows.
    ignores_case: bool = False

    def has_path(self, path: str, ignore_case: bool = False) -> bool:
        if self.ignores_case or ignore_case:
            return self.path.lower() == path.lower()
        return self.path == path

    def is_same_file(self, other: "Location") -> bool:
        return self.repository == other.repository and self.has_path(other.path, other.ignores_case)


@dataclass
class Repository:
    """One Git project, whichever clone, worktree or machine its sessions ran in."""

    id: str
    # No two repositories in a ledger have the same name.
    name: str
    roots: list[Root] = field(default_factory=list)

    @property
    def remote(self) -> str | None:
        remotes = Counter(root.remote for root in self.roots if root.remote)
        return next((name for name, _ in remotes.most_common(1)), None)

    @property
    def root_commit(self) -> str | None:
        return min(filter(None, (root.root_commit for root in self.roots)), default=None)

    @property
    def clone_folders(self) -> list[str]:
        return sorted({root.clone for root in self.roots if root.clone}, key=lambda f: (len(f), f))

    def clone(self) -> Clone | None:
        """A working tree of this repository on this machine, if one is known and still there."""
        for folder in self.clone_folders:
            clone = find_clone(folder) if is_local(folder) else None
            with suppress(GitError):
                if clone and clone.root == Path(folder) and self.was_at(clone):
                    return clone
        return None

    def was_at(self, clone: Clone) -> bool:
        """Whether this repository was seen in the clone's folder, and still is what lies there."""
        if str(clone.root) not in self.clone_folders:
            return False
        if self.root_commit:
            return clone.find_commit(self.root_commit) is not None
        return not (self.remote and clone.remotes) or self.remote in clone.remotes


class Repositories:
    """The repositories in one snapshot of the ledger.

    `unsaved` holds, by session, roots that were just worked out and could not be stored.
    """

    def __init__(self, db: Database, unsaved: Mapping[str, list[Root]] | None = None) -> None:
        self.db = db
        self._unsaved = unsaved or {}
        self._roots = dict(self._unsaved)
        self._locations: dict[str, list[Location]] = {}
        self._of_clone: dict[Clone, Repository | None] = {}

    @cached_property
    def by_id(self) -> dict[str, Repository]:
        stored = [
            Root(*row) for row in self.db.rows(f"SELECT DISTINCT {_COLUMNS} FROM session_roots")
        ]
        if self._unsaved:
            names = self.db.rows("SELECT DISTINCT session FROM session_roots")
            every = self.roots_of({name for (name,) in names} | set(self._unsaved))
            stored = list({root for roots in every.values() for root in roots})
        found: dict[str, Repository] = {}
        for root in sorted(stored, key=lambda root: (not root.remote, root.name, root.folder)):
            found.setdefault(root.repository, Repository(root.repository, root.name))
            found[root.repository].roots.append(root)
        for each in found.values():
            if each.remote and all(root.method != "stated" for root in each.roots):
                each.name = last_name(each.remote)
        _make_names_differ(list(found.values()))
        return found

    def named(self, name: str) -> Repository | None:
        """The repository that has this name or this remote."""
        return next(
            (each for each in self.by_id.values() if name in (each.name, each.remote)), None
        )

    def roots_of(self, sessions: Collection[str]) -> dict[str, list[Root]]:
        """Each session's roots, starting with the root of the session's own folder."""
        missing = [name for name in sessions if name not in self._roots]
        self._roots |= {name: [] for name in missing}
        sql = f"SELECT session, {_COLUMNS} FROM session_roots WHERE session IN (...)"
        for name, *row in self.db.rows_in(f"{sql} ORDER BY position", among=missing):
            self._roots[name].append(Root(*row))
        return {name: self._roots[name] for name in sessions}

    def of_session(self, session: str) -> Repository | None:
        roots = self.roots_of([session])[session]
        return self.by_id[roots[0].repository] if roots else None

    def sessions_in(self, repository: str) -> set[str]:
        """The names of the sessions that worked in the repository with that id."""
        rows = self.db.rows("SELECT session FROM session_roots WHERE repository = ?", repository)
        return {name for (name,) in rows if name not in self._unsaved} | {
            name
            for name, roots in self._unsaved.items()
            if any(root.repository == repository for root in roots)
        }

    def branches_of(self, sessions: Collection[str]) -> dict[str, str]:
        """The branch that each session was last on, where that is known."""
        found = {
            name: roots[0].branch
            for name, roots in self.roots_of(sessions).items()
            if roots and roots[0].branch
        }
        sql = "SELECT session, branch FROM checkouts WHERE branch NOT IN ('', 'HEAD')"
        rows = self.db.rows_in(f"{sql} AND session IN (...) ORDER BY at, seq", among=sessions)
        return found | dict(rows)

    def locate(self, path: str, session: str | None = None) -> Location | None:
        """The repository and relative path of a path that a session recorded."""
        found = self.locations(path)
        if len(found) == 1 or session is None:
            return found[0] if len(found) == 1 else None
        own = [root.repository for root in self.roots_of([session])[session]]
        if own and not is_absolute(path := normal_path(path)) and not path.startswith(".."):
            return Location(own[0], path)
        return next((each for each in found if each.repository in own), None)

    def locations(self, path: str) -> list[Location]:
        """Each repository file that a recorded path may mean.

        There are several if the folder, such as a container's /app, has held several projects.
        """
        if path not in self._locations:
            self._locations[path] = self._find_locations(normal_path(path))
        return self._locations[path]

    def _find_locations(self, path: str) -> list[Location]:
        for folder in folders_above(path_key(path)):
            if ids := self._by_folder.get(folder):
                rest = without_worktree(relative_to(folder, path) or "")
                return [Location(each, rest, is_windows(path)) for each in sorted(ids)]
        return []

    def of_clone(self, clone: Clone) -> Repository | None:
        """The clone's repository, or None if no recorded session is known to have worked in it."""
        if clone not in self._of_clone:
            self._of_clone[clone] = self._find_for(clone)
        return self._of_clone[clone]

    def _find_for(self, clone: Clone) -> Repository | None:
        known = self.by_id.values()
        for test in (
            lambda each: each.was_at(clone),
            lambda each: each.remote in clone.remotes[:1],
            lambda each: _shares_history(each, clone) and not _is_another_fork(each, clone),
            lambda each: each.id == id_of_clone(clone),
        ):
            if found := [each for each in known if test(each)]:
                return min(found, key=lambda each: (each.remote not in clone.remotes, each.id))
        return None

    def sharing_history_with(self, clone: Clone) -> set[str]:
        """The ids of the clone's repository and of its forks, which may have written its lines."""
        own = self.of_clone(clone)
        first = (own and own.root_commit) or (clone.root_commit if self.by_id else None)
        forks = {each.id for each in self.by_id.values() if first and each.root_commit == first}
        return forks | ({own.id} if own else set())

    def root_in(self, clone: Clone, folder: str, method: Method) -> Root:
        """Says that a session's folder was a working tree of the clone's repository."""
        known = self.of_clone(clone)
        remote = (known and known.remote) or next(iter(clone.remotes), None)
        main = clone.git_folder.parent if clone.git_folder.name[0] == "." else clone.git_folder
        name = last_name(remote) if remote else main.name.removesuffix(".git")
        return Root(
            folder,
            known.id if known else id_of_clone(clone),
            known.roots[0].name if known else name,
            method,
            remote,
            (known and known.root_commit) or clone.root_commit,
            str(clone.root),
        )

    @cached_property
    def _by_folder(self) -> dict[str, set[str]]:
        """The ids of the repositories that each folder has held.

        Clones count too, so that a path on this machine finds what was recorded elsewhere.
        """
        found: dict[str, set[str]] = defaultdict(set)
        for repository in self.by_id.values():
            for folder in {root.folder for root in repository.roots} | {*repository.clone_folders}:
                found[path_key(folder)].add(repository.id)
        return found


def id_from(identity: str) -> str:
    return sha256(os.fsencode(identity)).hexdigest()[:16]


def id_of_clone(clone: Clone) -> str:
    return id_from(next(iter(clone.remotes), None) or clone.root_commit or str(clone.git_folder))


def is_local(path: str) -> bool:
    """Whether a recorded path could be on this machine's disks. A share is never looked up."""
    return os.path.isabs(path) and not path.startswith(("//", "\\\\")) and "\0" not in path


def _shares_history(repository: Repository, clone: Clone) -> bool:
    if clone.is_shallow and clone.head:
        whole = repository.clone()
        return whole is not None and whole.find_commit(clone.head) is not None
    return repository.root_commit is not None and repository.root_commit == clone.root_commit


def _is_another_fork(repository: Repository, clone: Clone) -> bool:
    return bool(repository.remote and clone.remotes and repository.remote not in clone.remotes)


def _make_names_differ(repositories: list[Repository]) -> None:
    """Renames repositories that share a name, by adding the owner or the folder above.

    The repository with the most folders keeps the short name.
    """
    taken = set()
    for each in sorted(repositories, key=lambda each: (-len(each.roots), each.id)):
        above = (each.remote or each.roots[0].folder).split("/")[-2:-1]
        longer = "/".join([*filter(None, above), each.name])
        choices = (each.name, longer, f"{longer}-{each.id[:6]}")
        each.name = next(name for name in choices if name not in taken)
        taken.add(each.name)
