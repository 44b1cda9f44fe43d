"""Questions about a clone's past: its commits, and the versions that a file has had."""

from typing import NamedTuple

from thoughtgraph.core.times import SECOND
from thoughtgraph.repositories.git import Clone

# No external diff program and no text conversion, whatever the repository's settings say.
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")


class Commit(NamedTuple):
    """A commit. Times are in microseconds; a rebase changes `committed` and keeps `authored`."""

    hash: str
    parents: list[str]
    author: str
    authored: int
    committed: int
    subject: str


class Change(NamedTuple):
    """A commit that gave a path new content. A blob is None where there was no file."""

    commit: str
    at: int
    path: str
    before: str | None
    after: str | None


def commits(clone: Clone, *arguments: str) -> list[Commit]:
    """The commits that `git rev-list` selects with these arguments, newest first."""
    shape = "--format=%H%x00%P%x00%an%x00%at%x00%ct%x00%s"
    listed = clone.run("rev-list", shape, *arguments).decode(errors="replace")
    rows = [line.split("\0", 5) for line in listed.split("\n") if "\0" in line]
    return [
        Commit(name, parents.split(), author, _time(authored), _time(committed), subject)
        for name, parents, author, authored, committed, subject in rows
    ]


def changes(clone: Clone, *, path: str | None = None, since: int | None = None) -> list[Change]:
    """What the commits of every branch did to one path or to all, newest first."""
    limits = [f"--max-age={max(since, 0) // SECOND}"] if since else []
    paths = ["--", path] if path else []
    selected = clone.run("rev-list", "--all", "--no-merges", "--full-history", *limits, *paths)
    options = ("-r", "-z", "--root", "--no-renames", "--no-abbrev", "--format=%H %ct", *PLAIN_DIFF)
    fields = iter(clone.text("diff-tree", "--stdin", *options, *paths, given=selected).split("\0"))
    found, commit, at = [], "", 0
    for field in map(str.strip, fields):
        if field.startswith(":"):
            before, after = (blob if blob.strip("0") else None for blob in field.split()[2:4])
            found.append(Change(commit, at, next(fields), before, after))
        elif field:
            commit, at = field.split()[0], _time(field.split()[1])
    return found


def blob_at(clone: Clone, path: str, at: int, revision: str = "HEAD") -> str | None:
    """The id of the file's content in the last commit up to that time, on the revision's line."""
    start = clone.find_commit(revision)
    if start is None:
        return None
    before = f"--min-age={at // SECOND}"
    last = clone.text("rev-list", "-1", "--first-parent", before, start).strip()
    return clone.find_objects([f"{last}:{path}"])[0] if last else None


def _time(seconds: str) -> int:
    return int(seconds) * SECOND if seconds.isdigit() else 0
