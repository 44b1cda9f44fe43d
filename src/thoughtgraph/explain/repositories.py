"""Lists the repositories, with the folders that belong to each and the evidence for that."""

from collections import Counter, defaultdict

import msgspec

from thoughtgraph.core.paths import normal_path, path_key
from thoughtgraph.repositories.index import Repositories
from thoughtgraph.repositories.roots import THIN, Method


class FolderView(msgspec.Struct):
    """A folder that sessions worked in. `thin` if the evidence for its repository is weak."""

    folder: str
    sessions: int
    method: Method | None = None
    basis: str | None = None
    thin: bool = False


class RepositoryView(msgspec.Struct):
    """A repository. The one without a name holds the folders that are in none."""

    name: str | None
    sessions: int
    folders: list[FolderView]
    remote: str | None = None
    # A working tree of it on this machine.
    clone: str | None = None


def list_repositories(repositories: Repositories) -> list[RepositoryView]:
    """Every repository with its folders. Those with the most sessions come first."""
    projects: dict[str, str | None] = dict(
        repositories.db.rows("SELECT name, project FROM sessions")
    )
    folders: dict[str, dict[str, FolderView]] = defaultdict(dict)
    elsewhere: Counter[str] = Counter()
    for name, roots in repositories.roots_of(projects).items():
        for root in roots:
            basis = "observed" if root.method in ("disk", "stated") else "inferred"
            view = FolderView(root.folder, 0, root.method, basis, root.method in THIN)
            folders[root.repository].setdefault(path_key(root.folder), view).sessions += 1
        if not roots and (project := projects[name]):
            elsewhere[normal_path(project)] += 1
    found = []
    for each in repositories.by_id.values():
        own = sorted(folders[each.id].values(), key=lambda view: view.folder)
        count, clone = len(repositories.sessions_in(each.id)), each.clone()
        found.append(
            RepositoryView(each.name, count, own, each.remote, str(clone.root) if clone else None)
        )
    found.sort(key=lambda view: (-view.sessions, view.name))
    if elsewhere:
        rest = [FolderView(folder, count) for folder, count in sorted(elsewhere.items())]
        found.append(RepositoryView(None, elsewhere.total(), rest))
    return found
