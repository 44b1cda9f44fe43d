"""Works out the roots of sessions: from the disk, from their transcripts, and from a clone."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property

from msgspec.structs import replace

from thoughtgraph.core.paths import folders_above, normal_path, path_key, relative_to
from thoughtgraph.core.times import SECOND
from thoughtgraph.ledger import Database
from thoughtgraph.repositories.folders import Folder, Visit, gather, read_visits, written_files
from thoughtgraph.repositories.git import Clone, GitError, find_clone
from thoughtgraph.repositories.grouping import group
from thoughtgraph.repositories.index import Repositories, id_from, is_local
from thoughtgraph.repositories.matching import CloneMatcher
from thoughtgraph.repositories.roots import THIN, Root
from thoughtgraph.repositories.worktrees import worktree_of

# For this long after a session's last event, the branch on disk is taken to be the session's.
_LIVE = 600 * SECOND


class Resolver:
    """Works out which repositories sessions worked in.

    New roots are collected in `changed`, by session. Nothing is stored.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        self.changed: dict[str, list[Root]] = {}
        self._stored = Repositories(db)
        self._clone_at = cache(self._find_clone)
        # One object for each clone, since it remembers what Git has said.
        self._clones: dict[Clone, Clone] = {}
        self._identities: dict[Clone, Root] = {}

    def look_on_disk(self, sessions: Collection[str], after: int, now: int) -> None:
        """Settles the roots of the sessions' folders that exist on this machine.

        The folders of files written after entry `after` count too. A session that was sent with a
        token is from another machine, so its folders are never opened.
        """
        sql = "SELECT name, latest FROM sessions WHERE owner IS NULL AND name IN (...)"
        latest: dict[str, int] = dict(self.db.rows_in(sql, among=sessions))
        visits, written = read_visits(self.db, latest), written_files(self.db, latest, after)
        for name, roots in self._roots_of(latest).items():
            own = visits.get(name, [])
            parents = {path.rpartition("/")[0] for path in written[name]}
            found = {path_key(root.folder): root for root in roots}
            for visit in [*own, *(Visit(0, parent) for parent in sorted(parents))]:
                clone, top = self._clone_at(visit.folder)
                known = found.get(path_key(top))
                if clone and not (known and known.is_settled):
                    with suppress(GitError):
                        if not (visit.remote and clone.remotes) or visit.remote in clone.remotes:
                            is_live = now - latest[name] < _LIVE
                            found[path_key(top)] = self._seen(clone, top, is_live=is_live)
            self._set(name, _own_first(list(found.values()), own))

    def has_unsettled(self, sessions: Collection[str]) -> bool:
        roots = self._roots_of(sessions)
        return any(
            not any(r.is_settled and _holds(r.folder, visit.folder) for r in roots[name])
            for name, visits in read_visits(self.db, sessions).items()
            for visit in visits
        )

    def has_new_evidence(self, sessions: Collection[str], after: int) -> bool:
        """Whether events past that number could change a grouping, which reads every session."""
        moved, seen = (
            {name for (name,) in self.db.rows(f"SELECT session FROM {table} WHERE seq > ?", after)}
            for table in ("checkouts", "repository_clues")
        )
        roots = self._roots_of(sessions)
        doubtful = {name for name in sessions if not roots[name] or roots[name][0].method in THIN}
        # A session whose host reports nothing of Git may still be in a folder that is known.
        placeable = {
            name
            for name, visits in read_visits(self.db, [n for n in sessions if not roots[n]]).items()
            if worktree_of(folder := visits[0].folder) or self._is_known(folder)
        }
        return self.has_unsettled(moved | (seen & doubtful) | placeable)

    def _is_known(self, folder: str) -> bool:
        return any(not each.path for each in self._stored.locations(folder))

    def group_by_evidence(self) -> None:
        """Gives roots to the folders that are not settled."""
        roots = group(self._distinct_folders)
        for name, old in self._roots_of(self._folders).items():
            settled = {path_key(root.folder): root for root in old if root.is_settled}
            own = [
                settled.get(path_key(root.folder), replace(root, branch=None))
                for folder in self._folders[name]
                if (root := roots.get(folder))
            ]
            self._set(name, list(dict.fromkeys([*own, *settled.values()])))

    def match(self, clone: Clone, sessions: Collection[str], after: int) -> None:
        """Compares the unsettled folders of these sessions with the clone.

        Files that they wrote past entry `after`, outside any known repository, are compared too.
        """
        first = self.db.rows_in(
            "SELECT min(started) FROM sessions WHERE name IN (...)", among=sessions
        )
        matcher = CloneMatcher(self.db, clone, min((at for (at,) in first if at), default=0))
        if self.has_unsettled(sessions):
            self._match_folders(clone, matcher, set(sessions))
        known = Repositories(self.db, self.changed)
        for name, paths in written_files(self.db, sessions, after).items():
            outside = [path for path in paths if not known.locate(path, name)]
            if found := matcher.match_elsewhere(Folder("", sessions={name}), outside):
                root = self._root_in(clone, found.top)
                self._set(name, [*self._roots_of([name])[name], replace(root, method=found.method)])

    def note_place(self, clone: Clone) -> None:
        """Remembers the clone, if its repository has no other that is still there."""
        known = Repositories(self.db, self.changed)
        repository = known.of_clone(clone)
        if repository and not repository.clone():
            name = max(known.sessions_in(repository.id))
            place = {"clone": str(clone.root), "root_commit": clone.root_commit}
            roots = self._roots_of([name])[name]
            self._set(
                name, [replace(r, **place) if r.repository == repository.id else r for r in roots]
            )

    def state(self, folder: str, target: Clone | str) -> int:
        """Notes the user's statement that a folder was a working tree of a clone or a repository.

        Returns the number of sessions that worked in the folder. A new name makes a new repository.
        """
        if isinstance(target, Clone):
            identity = self._root_in(target, folder)
        elif known := self._stored.named(target):
            identity = max(known.roots, key=lambda root: root.is_settled)
        else:
            identity = Root(folder, id_from(f"name:{target}"), target, "stated")
        stated = replace(identity, folder=normal_path(folder), method="stated", branch=None)
        visits, written = read_visits(self.db, self._names), written_files(self.db, self._names)
        count = 0
        for name, old in self._roots_of(self._names).items():
            own = visits.get(name, [])
            used = [visit.folder for visit in own] + list(written[name])
            if any(relative_to(folder, path) is not None for path in used):
                count += 1
                kept = [root for root in old if relative_to(folder, root.folder) is None]
                inner = [r.folder for r in old if r not in kept and not _holds(folder, r.folder)]
                new = [stated, *(replace(stated, folder=each) for each in inner)]
                self._set(name, _own_first(new + kept, own))
        return count

    def _match_folders(self, clone: Clone, matcher: CloneMatcher, sessions: set[str]) -> None:
        waiting = [f for f in self._distinct_folders if not f.settled and f.sessions & sessions]
        written = written_files(self.db, {name for each in waiting for name in each.sessions})
        files = {each: [p for name in each.sessions for p in written[name]] for each in waiting}
        # A clone that has no remote takes that of the busiest folder which matches it.
        remotes = {*clone.remotes, *filter(None, [self._root_in(clone, "").remote])}
        for folder in sorted(waiting, key=lambda each: -len(each.sessions)):
            if remotes and folder.remote and remotes.isdisjoint(folder.own_remotes):
                # A fork is a repository of its own, with the same beginning.
                folder.root_commit = clone.root_commit if matcher.has_commits_of(folder) else None
            elif found := matcher.match(folder, files[folder]):
                remotes.update(folder.own_remotes)
                root = self._root_in(clone, found.top)
                remote = root.remote or folder.remote
                folder.settled = replace(root, method=found.method, remote=remote)
        own = self._root_in(clone, "").repository
        for folder, root in group(self._distinct_folders).items():
            if root.repository == own and not folder.settled and folder in files:
                top = matcher.top_of(folder, files[folder])
                folder.settled = replace(root, folder=top, clone=str(clone.root))
        self.group_by_evidence()

    def _seen(self, clone: Clone, top: str, *, is_live: bool) -> Root:
        if top != str(clone.root):
            return replace(self._root_in(clone, top), method="worktree")
        return replace(self._root_in(clone, top), branch=clone.branch if is_live else None)

    def _find_clone(self, folder: str) -> tuple[Clone | None, str]:
        """The clone that holds the folder, and the top of the folder's working tree.

        A folder that is gone counts only if it was a worktree of a clone that is still there.
        """
        worktree = worktree_of(folder)
        if not is_local(folder):
            return None, folder
        if os.path.isdir(folder):
            clone = find_clone(folder)
            top = str(clone.root) if clone else folder
        elif worktree and worktree.main and os.path.exists(f"{worktree.main}/.git"):
            clone, top = find_clone(worktree.main), worktree.root
        else:
            return None, folder
        return clone and self._clones.setdefault(clone, clone), top

    def _root_in(self, clone: Clone, folder: str) -> Root:
        if clone not in self._identities:
            self._identities[clone] = Repositories(self.db, self.changed).root_in(clone, "", "disk")
        return replace(self._identities[clone], folder=normal_path(folder))

    @cached_property
    def _names(self) -> list[str]:
        return [name for (name,) in self.db.rows("SELECT name FROM sessions")]

    @cached_property
    def _folders(self) -> dict[str, list[Folder]]:
        return gather(self.db, self._roots_of(self._names))

    @cached_property
    def _distinct_folders(self) -> list[Folder]:
        return list(dict.fromkeys(each for own in self._folders.values() for each in own))

    def _roots_of(self, sessions: Collection[str]) -> dict[str, list[Root]]:
        stored = self._stored.roots_of(sessions)
        return {name: self.changed.get(name, roots) for name, roots in stored.items()}

    def _set(self, session: str, roots: list[Root]) -> None:
        self.changed[session] = roots
        if roots == self._stored.roots_of([session])[session]:
            del self.changed[session]


def _holds(top: str, folder: str) -> bool:
    """Whether the folder is part of that working tree, and not of a worktree inside it."""
    return relative_to(top, folder) is not None and bool(worktree_of(top)) == bool(
        worktree_of(folder)
    )


def _own_first(roots: list[Root], visits: list[Visit]) -> list[Root]:
    """Puts first the root that holds the folder in which the session began."""
    above = folders_above(path_key(visits[0].folder)) if visits else []
    order = {folder: number for number, folder in enumerate(above)}
    return sorted(roots, key=lambda root: order.get(path_key(root.folder), len(order)))
