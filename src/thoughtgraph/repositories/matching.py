"""Decides whether a folder that is gone, or on another machine, was a working tree of a clone."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from thoughtgraph.conversation.edit_index import RecordedEdit, edits_in_sessions, read_edits
from thoughtgraph.core.paths import folders_above, is_windows, normal_path, relative_to
from thoughtgraph.core.times import DAY
from thoughtgraph.ledger import Database
from thoughtgraph.repositories.folders import Folder, is_stock
from thoughtgraph.repositories.git import Clone
from thoughtgraph.repositories.revisions import Change, changes
from thoughtgraph.repositories.roots import Method
from thoughtgraph.text.code_lines import essences, split_lines

_EDITS_COMPARED = 12
_SHORTEST_LINE = 8
# How many characters of code, layout aside, a folder's edits must have left in the clone's files.
_ENOUGH_CODE = 16
_PLENTY_OF_CODE = 400
_BOILERPLATE = ("import", "from", "#include", "#!", "use", "package", "if__name__", "<!DOCTYPE")


class Match(NamedTuple):
    """The folder that was the top of the working tree, and what shows it."""

    top: str
    method: Method


class CloneMatcher:
    """Compares folders with one clone. `since` is the time of their earliest session."""

    def __init__(self, db: Database, clone: Clone, since: int) -> None:
        self._db, self._clone, self._since = db, clone, since

    def match(self, folder: Folder, written: list[str]) -> Match | None:
        """The evidence that the folder was a working tree of the clone, if there is any.

        `written` holds the files that the folder's sessions wrote. File names alone prove nothing.
        """
        top = self.top_of(folder, written)
        if set(folder.own_remotes) & set(self._clone.remotes[:1]):
            return Match(top, "remote")
        # A session may read the log of a library, but its own files are then not the library's.
        own = [path for path in written if relative_to(folder.path, path)]
        if self.has_commits_of(folder) and (not own or any(map(self._tops, own))):
            return Match(top, "commits")
        if len(folder.commits.keys() - folder.made) >= 5 and not self._clone.is_shallow:
            return None
        method = self._by_content(folder, top)
        return Match(top, method) if method else None

    def match_elsewhere(self, folder: Folder, written: Iterable[str]) -> Match | None:
        """Like `match`, for files that the folder's sessions wrote outside their own repository."""
        tops = Counter(top for path in written for top in self._tops(path)[:1])
        for top, _ in tops.most_common(3):
            if method := self._by_content(folder, top):
                return Match(top, method)
        return None

    def top_of(self, folder: Folder, written: Iterable[str]) -> str:
        """The top of the working tree: the folder, unless another fits the clone's paths better."""
        paths = {*written, *(path for path, _ in folder.blobs)}
        inside = [path for path in paths if relative_to(folder.path, path)]
        votes = Counter(top for path in inside for top in self._tops(path))
        # Below the top of a working tree, the clone's files would be a vendored copy.
        tops = [top for top in votes if len(top) <= len(folder.path) or not folder.is_in_git]
        return max([folder.path, *sorted(tops)], key=lambda top: votes[top])

    def has_commits_of(self, folder: Folder) -> bool:
        """Whether the clone has a commit made in the folder, or a quarter of those seen there.

        One short hash may be in a large clone by chance, or come from a look at a library.
        """
        found = self._clone.find_objects(f"{name}^{{commit}}" for name in folder.commits.values())
        have = {start for start, name in zip(folder.commits, found, strict=True) if name}
        return bool(have & folder.made) or 4 * len(have) >= max(len(folder.commits), 1)

    def _by_content(self, folder: Folder, top: str) -> Method | None:
        seen = [(self._path(top, path), blob) for path, blob in folder.blobs]
        own = [(path, blob) for path, blob in seen if path and not is_stock(path)]
        same = {path for path, blob in own if blob in self._blobs[path]}
        differing = {path for path, _ in own} - same
        if len(same) >= 2 and 3 * len(same) >= len(differing):
            return "files"
        found, missing = self._code_found(folder, top)
        if same and not differing and not missing:
            return "files"
        if found >= _PLENTY_OF_CODE and 4 * found >= missing:
            return "lines"
        return "lines" if found >= max(_ENOUGH_CODE, missing / 2) and len(differing) < 5 else None

    def _code_found(self, folder: Folder, top: str) -> tuple[int, int]:
        """How many characters of the latest edits the clone has at the same path, and lacks."""
        latest: dict[RecordedEdit, str] = {}
        for edit in sorted(edits_in_sessions(self._db, folder.sessions), key=lambda e: -e.at):
            path = self._path(top, normal_path(edit.path))
            if path and not is_stock(path) and len(latest) < _EDITS_COMPARED:
                latest[edit] = path
        bodies = read_edits(self._db, latest)
        found = missing = 0
        for edit, path in latest.items():
            code = self._code_after(path, edit.at)
            for line in essences([line for hunk in bodies[edit.seq].hunks for line in hunk.added]):
                if len(line) >= _SHORTEST_LINE and not line.startswith(_BOILERPLATE):
                    found += len(line) * (line in code)
                    missing += len(line) * (line not in code)
        return found, missing

    def _code_after(self, path: str, at: int) -> str:
        """The file as it is now, and as the first commits after that time left it."""
        later = sorted((c.at, c.after) for c in self._changes[path] if c.at >= at and c.after)
        blobs = self._clone.read_blobs(blob for _, blob in later[:2]) if later else []
        versions = filter(None, [*blobs, self._clone.read(path)])
        return "".join(line for each in versions for line in essences(split_lines(each)))

    def _path(self, top: str, path: str) -> str | None:
        """The path below `top`, spelt as the clone spells it."""
        rest = relative_to(top, path)
        return self._lower_case.get(rest.lower(), rest) if rest and is_windows(top) else rest

    def _tops(self, path: str) -> list[str]:
        """The folders from which the path is that of a file in the clone, the shortest first."""
        return [
            top
            for top in folders_above(path)[:0:-1]
            if (rest := self._path(top, path))
            and (self._blobs.get(rest) or os.path.isfile(self._clone.root / rest))
        ]

    @cached_property
    def _changes(self) -> dict[str, list[Change]]:
        found = defaultdict(list)
        for change in changes(self._clone, since=self._since - DAY):
            found[change.path].append(change)
        return found

    @cached_property
    def _blobs(self) -> dict[str, set[str | None]]:
        """Each content that each path has had since the first session."""
        found: dict[str, set[str | None]] = defaultdict(set)
        for path, blob in (self._clone.files() if self._clone.head else {}).items():
            found[path].add(blob)
        for change in (change for own in self._changes.values() for change in own):
            found[change.path] |= {change.before, change.after}
        return found

    @cached_property
    def _lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in self._blobs}
