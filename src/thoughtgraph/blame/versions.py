"""Reads the other versions of files that attribution compares with, each once."""

from thoughtgraph.blame.git_lines import Origin
from thoughtgraph.repositories.git import BlobReader, Clone
from thoughtgraph.repositories.revisions import blob_at
from thoughtgraph.text.code_lines import essences, split_lines


class FileVersions:
    """Gives past versions of files, as lines without layout. Without a clone, all are empty."""

    def __init__(self, clone: Clone | None, commit: str | None) -> None:
        """`commit` is the latest commit to look at. Uncommitted lines count as later than it."""
        self._clone, self._commit = clone, commit
        self._blobs = BlobReader(clone) if clone else None
        self._by_name: dict[str, list[str]] = {}
        self._by_time: dict[tuple[str, int], str | None] = {}

    def close(self) -> None:
        if self._blobs:
            self._blobs.close()

    def before(self, origin: Origin, path: str | None = None) -> list[str]:
        """The line's file, or another, just before the line's commit."""
        if path is None:
            return self._read(":".join(origin.previous)) if origin.previous else []
        return self._read(f"{origin.commit}^:{path}" if origin.commit else f"{self._commit}:{path}")

    def after(self, origin: Origin, path: str) -> list[str]:
        """A file as the line's commit left it."""
        if origin.commit is None and self._clone:
            return essences(split_lines(self._clone.read(path) or b""))
        return self._read(f"{origin.commit}:{path}")

    def at_time(self, path: str, at: int) -> list[str]:
        """A file as it was last committed before that time."""
        if self._clone and self._commit and (path, at) not in self._by_time:
            self._by_time[path, at] = blob_at(self._clone, path, at, self._commit)
        return self._read(blob) if (blob := self._by_time.get((path, at))) else []

    def _read(self, name: str) -> list[str]:
        if self._blobs and self._commit and name not in self._by_name:
            self._by_name[name] = essences(split_lines(self._blobs.read(name) or b""))
        return self._by_name.get(name, [])
