"""Works out which recorded paths a file's name means, across clones, worktrees and spellings."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thoughtgraph.core.paths import is_absolute, is_windows, last_name, normal_path, path_key
from thoughtgraph.repositories.git import Clone, find_clone
from thoughtgraph.repositories.index import Location, Repositories, Repository, is_local
from thoughtgraph.text.redact import identifier


@dataclass(frozen=True)
class FileNames:
    """Finds the recorded files that a typed name may mean.

    The asker is in `cwd`, which may be in `clone`, a clone of `repository`.
    """

    repositories: Repositories
    cwd: str | None
    clone: Clone | None
    repository: Repository | None

    def locate(self, path: str, session: str | None = None) -> Location | None:
        """The repository and relative path of an absolute path, recorded or on this machine."""
        found = self.repositories.locate(path, session)
        if self.clone and self.repository and is_local(path) and not (session and found):
            inside = self.clone.relative(path)
            if inside and find_clone(path) == self.clone:
                return Location(self.repository.id, inside)
        return found

    def recorded(self, name: str, actions: Sequence[str]) -> list[str]:
        """The paths with the same last name that some entry touched in one of these ways."""
        rows = self.repositories.db.rows_in(
            "SELECT DISTINCT place FROM touches WHERE name IN (?, ?) AND kind = 'file'"
            " AND action IN (...)",
            *indexed_names(name),
            among=actions,
        )
        return sorted(path for (path,) in rows)

    def same_file(self, path: str, recorded: list[str]) -> list[str]:
        """The recorded paths that mean the same file of the same repository as `path`."""
        key, wanted = path_key(path), self.locate(path)
        return [
            each
            for each in recorded
            if path_key(each) == key
            or (wanted and any(map(wanted.is_same_file, self.repositories.locations(each))))
        ]

    def whole_paths(self, name: str) -> list[str]:
        """The name as it is, as seen from the asker's folder, and with links followed."""
        paths = [name]
        if self.cwd and not is_absolute(normal_path(name)):
            paths.append(os.path.normpath(os.path.join(self.cwd, os.path.expanduser(name))))
        return paths + [os.path.realpath(path) for path in paths[-1:] if is_local(path)]

    def ending_in(self, name: str, recorded: list[str]) -> Iterator[str]:
        """One path for each file whose path ends so. In a clone, no other repository's counts."""
        fitting = [path for path in recorded if _ends_with(path, name)]
        if self.clone and (self.repository or os.path.lexists(self.whole_paths(name)[-1])):
            own = self.repository and self.repository.id
            known = {path: self.repositories.locations(path) for path in fitting}
            inside = [p for p in fitting if any(each.repository == own for each in known[p])]
            fitting = inside or [path for path in fitting if not known[path]]
        while fitting:
            yield (shortest := min(fitting, key=len))
            same = set(self.same_file(shortest, fitting))
            fitting = [path for path in fitting if path not in same]


def indexed_names(path: str) -> list[str]:
    """The two names under which the file may be in `touches`: on Windows it is in lower case."""
    name = identifier(last_name(path))
    return [name, name.lower()]


def _ends_with(path: str, name: str) -> bool:
    ending = "/" + name.replace("\\", "/").removeprefix("./")
    return f"/{path_key(path)}".endswith(ending.lower() if is_windows(path) else ending)
