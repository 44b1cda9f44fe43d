"""Gathers what the ledger says about each top folder in which sessions worked."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from thoughtgraph.core.paths import folders_above, is_absolute, last_name, normal_path, path_key
from thoughtgraph.ledger import Database
from thoughtgraph.repositories.roots import Root
from thoughtgraph.repositories.worktrees import is_home, worktree_of

# Git's shortest abbreviation, by which longer spellings of one commit are compared.
_HASH_START = 7
# Many projects have the very same bytes in these: licences, settings and other people's code.
_STOCK = re.compile(
    r"(?:^|/)(?:(?:licen[cs]e|copying|notice|code.of.conduct|gradlew|mvnw|manage\.py)[^/]*$"
    r"|\.|(?:node_modules|vendor|third.party|site-packages|components/ui)/|[^/]*config\.[^/]*$)",
    re.IGNORECASE,
)


class Visit(NamedTuple):
    """A session's working folder from some time on."""

    at: int
    folder: str
    branch: str | None = None
    remote: str | None = None


@dataclass(eq=False)
class Folder:
    """A folder that seems to be the top of a working tree, and the evidence of which one."""

    path: str
    # The root that is already settled for it, if any.
    settled: Root | None = None
    # The folder of the main clone, if this folder is a worktree.
    main: str | None = None
    # The remote that the host recorded.
    stated_remote: str | None = None
    # The repository's first commit. Known if the folder is a fork of a clone on this machine.
    root_commit: str | None = None
    # How many sessions saw each remote in Git's output.
    remotes: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    # Hashes in Git's output, by their first characters, and those of the commits made there.
    commits: dict[str, str] = field(default_factory=dict)
    made: set[str] = field(default_factory=set)
    # The absolute path and blob id of each file that was seen whole.
    blobs: set[tuple[str, str]] = field(default_factory=set)

    @property
    def name(self) -> str:
        return last_name(self.main or self.path)

    @property
    def own_remotes(self) -> list[str]:
        """The remotes that may be this folder's, the likeliest first.

        A remote in Git's output can also belong to another folder that a command moved to.
        """
        if known := (self.settled and self.settled.remote) or self.stated_remote:
            return [known]
        named = [each for each in self.remotes if last_name(each) in self.name.lower()]
        usual = [each for each, count in self.remotes.items() if 4 * count >= len(self.sessions)]
        return sorted(named or usual, key=lambda each: -self.remotes[each])

    @property
    def remote(self) -> str | None:
        return next(iter(self.own_remotes), None)

    @property
    def is_in_git(self) -> bool:
        return bool(self.settled or self.main or self.remote or self.branches or self.made)


def is_stock(relative_path: str) -> bool:
    return _STOCK.search(relative_path) is not None


def read_visits(db: Database, sessions: Collection[str]) -> dict[str, list[Visit]]:
    """Each session's working folders, in order of time.

    A session with no recorded checkout has one visit, to its project's folder.
    """
    found: dict[str, list[Visit]] = defaultdict(list)
    sql = "SELECT session, at, folder, branch, remote FROM checkouts WHERE session IN (...)"
    for name, at, folder, branch, remote in db.rows_in(f"{sql} ORDER BY at, seq", among=sessions):
        if is_absolute(folder):
            found[name].append(Visit(at, folder, None if branch == "HEAD" else branch, remote))
    sql = "SELECT name, project FROM sessions WHERE project IS NOT NULL AND name IN (...)"
    for name, project in db.rows_in(sql, among=sessions):
        if name not in found and is_absolute(folder := normal_path(project)):
            found[name].append(Visit(0, folder))
    return dict(found)


def written_files(db: Database, sessions: Collection[str], after: int = 0) -> dict[str, set[str]]:
    """The absolute paths that each session wrote, in the entries numbered above `after`."""
    found: dict[str, set[str]] = defaultdict(set)
    spelling = cache(_normal_if_absolute)  # Many sessions write the same files.
    for name, path in db.rows_in(
        "SELECT DISTINCT s.name, t.place FROM touches t JOIN entries e ON e.id = t.entry"
        " JOIN sessions s ON s.id = e.session"
        " WHERE t.kind = 'file' AND t.action = 'wrote' AND e.id > ? AND s.name IN (...)",
        after,
        among=sessions,
    ):
        if normal := spelling(path):
            found[name].add(normal)
    return found


def _normal_if_absolute(path: str) -> str | None:
    normal = normal_path(path)
    return normal if is_absolute(normal) else None


def gather(db: Database, roots: dict[str, list[Root]]) -> dict[str, list[Folder]]:
    """The folders of each session that `roots` names, in order. Sessions share `Folder` objects."""
    visits = read_visits(db, roots)
    clues = defaultdict(list)
    sql = "SELECT session, at, kind, value, path FROM repository_clues WHERE session IN (...)"
    for name, *clue in db.rows_in(f"{sql} ORDER BY seq", among=visits):
        clues[name].append(clue)
    tops = _Tops(visits, roots)
    folders = _Folders()
    found: dict[str, list[Folder]] = {}
    # Sessions that say which repository a folder held go first, for the others to join.
    remotes = {name: [v for _, kind, v, _ in clues[name] if kind == "remote"] for name in visits}
    settled = {name: [root for root in roots[name] if root.is_settled] for name in visits}
    for name in sorted(
        visits, key=lambda n: (not settled[n], not visits[n][0].remote, not remotes[n], n)
    ):
        found[name] = []
        for visit in visits[name]:
            path, root = tops.of(name, visit)
            # A shallow path such as /app is a container's, which may hold anything.
            hint = remotes[name][0] if remotes[name] and path.count("/") <= 2 else None
            folder = folders.get(path, root, visit.remote or hint)
            folder.sessions.add(name)
            if roots[name] and path_key(roots[name][0].folder) == path_key(path):
                folder.root_commit = folder.root_commit or roots[name][0].root_commit
            folder.branches.update(filter(None, [visit.branch]))
            found[name].append(folder)
        _add_clues(found[name], [visit.at for visit in visits[name]], clues[name])
    return {name: list(dict.fromkeys(own)) for name, own in found.items()}


def _add_clues(folders: list[Folder], times: list[int], clues: list[list[str]]) -> None:
    """Adds each clue to the folder that its session was in at the time."""
    remotes: dict[tuple[Folder, str], None] = {}
    for at, kind, value, path in clues:
        folder = folders[max(bisect_right(times, int(at)) - 1, 0)]
        if kind == "blob":
            folder.blobs.add((path, value))
        elif kind == "remote":
            remotes[folder, value] = None
        else:
            folder.commits[value[:_HASH_START]] = value
            folder.made.update([value[:_HASH_START]] if kind == "made" else [])
    for folder, remote in remotes:
        folder.remotes[remote] += 1


class _Folders:
    """Keeps one `Folder` for each path, or several if the path has held several repositories."""

    def __init__(self) -> None:
        self._by_path: dict[str, list[Folder]] = defaultdict(list)

    def get(self, path: str, root: Root | None, remote: str | None) -> Folder:
        known = self._by_path[path_key(path)]
        if root:
            same = [f for f in known if f.settled and f.settled.repository == root.repository]
        elif remote:
            same = [f for f in known if (f.settled or f).remote in (None, remote)]
        else:
            unknown = [f for f in known if not f.settled and not f.stated_remote]
            same = known if len(known) == 1 else unknown
        if not same:
            worktree = worktree_of(path)
            known.append(Folder(path, root, worktree.main if worktree else None))
        folder = same[0] if same else known[-1]
        folder.stated_remote = folder.stated_remote or remote
        return folder


class _Tops:
    """Tells a subfolder from the top of a working tree."""

    def __init__(self, visits: dict[str, list[Visit]], roots: dict[str, list[Root]]) -> None:
        self._visited = {name: {path_key(v.folder) for v in own} for name, own in visits.items()}
        self._settled = {
            name: {path_key(root.folder): root for root in own if root.is_settled}
            for name, own in roots.items()
        }
        self._branches: dict[str, set[str]] = defaultdict(set)
        for visit in (visit for own in visits.values() for visit in own):
            self._branches[path_key(visit.folder)].update(filter(None, [visit.branch]))

    def of(self, session: str, visit: Visit) -> tuple[str, Root | None]:
        """The top folder, and the session's settled root there, if it has one."""
        worktree = worktree_of(visit.folder)
        top = worktree.root if worktree else visit.folder
        branches = self._branches[path_key(visit.folder)]
        for folder in folders_above(visit.folder):
            if worktree and not worktree_of(folder):
                break
            key = path_key(folder)
            if root := self._settled[session].get(key):
                return folder, root
            if len(folder) < len(top) and not is_home(folder):
                same_branch = branches & self._branches[key]
                if same_branch or (not branches and key in self._visited[session]):
                    top = folder
        return top, None
