"""Joins folders into repositories by what their transcripts have in common."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import combinations

from msgspec.structs import replace

from thoughtgraph.core.paths import last_name, path_key, relative_to
from thoughtgraph.repositories.folders import Folder, is_stock
from thoughtgraph.repositories.index import id_from
from thoughtgraph.repositories.roots import Method, Root

# Comparing more folders than this in pairs would add nothing but time.
_MOST_SHARING = 30

Link = tuple[Folder, Folder, Method]


def group(folders: list[Folder]) -> dict[Folder, Root]:
    """A root for each folder that shows any sign of Git. Settled roots are kept as they are.

    Two folders with different remotes, or settled as different repositories, are never joined.
    """
    groups = {folder: [folder] for folder in folders}
    methods: dict[Folder, Method] = {}
    for first, second, method in _links(folders):
        one, other = groups[first], groups[second]
        if one is not other and _may_join(one, other):
            one += other
            groups.update(dict.fromkeys(other, one))
            methods.setdefault(first, method)
            methods.setdefault(second, method)
    found = {}
    for members in {id(each): each for each in groups.values()}.values():
        if any(folder.is_in_git for folder in members) or len(members) > 1:
            shared = _identity(members)
            for folder in members:
                method = "remote" if folder.remote else methods.get(folder, "folder")
                found[folder] = folder.settled or replace(shared, folder=folder.path, method=method)
    return found


def _identity(members: list[Folder]) -> Root:
    remotes = Counter(folder.remote for folder in members if folder.remote)
    remote = next((name for name, _ in remotes.most_common(1)), None)
    if settled := next((folder.settled for folder in members if folder.settled), None):
        return replace(settled, clone=None, branch=None, remote=settled.remote or remote)
    names = Counter(folder.name for folder in members)
    name = last_name(remote) if remote else min(names, key=lambda name: (-names[name], name))
    first = min(path_key(folder.path) for folder in members)
    root_commit = next((folder.root_commit for folder in members if folder.root_commit), None)
    return Root("", id_from(remote or first), name, "folder", remote, root_commit)


def _may_join(one: list[Folder], other: list[Folder]) -> bool:
    ids = {folder.settled.repository for folder in one + other if folder.settled}
    remotes, others = ({r for folder in each for r in folder.own_remotes} for each in (one, other))
    return len(ids) <= 1 and (not remotes or not others or bool(remotes & others))


def _links(folders: list[Folder]) -> Iterator[Link]:
    """Pairs of folders that seem to be one repository, each with its kind of evidence.

    The strongest evidence comes first, so that a weaker link cannot prevent a stronger one.
    """
    yield from _chains(folders, "remote", lambda folder: folder.own_remotes)
    # One `.worktrees` folder may serve several projects, unless its parent is known as a clone.
    paths = {path_key(folder.path) for folder in folders}
    mains = {
        path_key(folder.main)
        for folder in folders
        if folder.main and (path_key(folder.main) in paths or "/.worktrees/" not in folder.path)
    }
    near = [folder for folder in folders if path_key(folder.main or folder.path) in mains]
    yield from _chains(near, "worktree", lambda folder: [path_key(folder.main or folder.path)])
    commits = _shared(folders, lambda folder: folder.commits)
    files = _shared(folders, _own_files)
    # A branch such as `main` is in every repository.
    branches = _shared(folders, lambda folder: (b for b in folder.branches if len(b) > 15))
    for (first, second), count in commits.most_common():
        if count >= 2 or first.name == second.name or files[first, second]:
            yield first, second, "commits"
    for (first, second), count in files.most_common():
        if count >= 3 or first.name == second.name or branches[first, second]:
            yield first, second, "files"
    yield from ((one, other, "branch") for one, other in branches if one.name == other.name)
    # Many people keep a clone of `owner/name` in a folder of that path.
    ends = {f"/{remote.partition('/')[2]}": each for each in folders if (remote := each.remote)}
    for folder in (each for each in folders if each.is_in_git and not each.remote):
        path = (folder.main or folder.path).lower()
        fitting = (each for end, each in ends.items() if end.count("/") > 1 and path.endswith(end))
        yield from ((each, folder, "path") for each in fitting)


def _own_files(folder: Folder) -> set[tuple[str, str]]:
    inside = ((relative_to(folder.path, path), blob) for path, blob in folder.blobs)
    return {(path, blob) for path, blob in inside if path and not is_stock(path)}


def _chains(
    folders: list[Folder], method: Method, keys: Callable[[Folder], list[str]]
) -> Iterator[Link]:
    firsts: dict[str, Folder] = {}
    for folder in folders:
        for value in keys(folder):
            yield firsts.setdefault(value, folder), folder, method


def _shared(
    folders: list[Folder], items: Callable[[Folder], Iterable[Hashable]]
) -> Counter[tuple[Folder, Folder]]:
    """How many items each pair of folders has in common."""
    holders = defaultdict(list)
    for folder in folders:
        for item in items(folder):
            holders[item].append(folder)
    counts: Counter[tuple[Folder, Folder]] = Counter()
    for having in holders.values():
        counts.update(combinations(having[:_MOST_SHARING], 2))
        counts.update((having[0], other) for other in having[_MOST_SHARING:])
    return counts
