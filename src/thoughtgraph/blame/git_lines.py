"""Asks Git which commit last changed each line, and which lines a commit added."""

import codecs
import os
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple

from thoughtgraph.core.times import LATEST, SECOND
from thoughtgraph.repositories.git import Clone
from thoughtgraph.repositories.revisions import PLAIN_DIFF


class Origin(NamedTuple):
    """The commit that last changed a line, and the file's path in that commit."""

    # None for a line that is not committed.
    commit: str | None
    path: str
    authored: int = LATEST
    committed: int = LATEST
    # The commit before it, and the file's path there. None if the commit added the file.
    previous: tuple[str, str] | None = None


class ChangedFile(NamedTuple):
    """A file that differs between two commits."""

    path: str
    blob: str
    # The numbers of the lines that are new in it.
    added: list[int]


def origins_at(clone: Clone, commit: str, path: str) -> list[Origin]:
    """The origin of each line of the file, as `git blame` gives it."""
    return start_blame(clone, commit, path)()


def start_blame(clone: Clone, commit: str, path: str) -> Callable[[], list[Origin]]:
    """Starts `git blame`. The function that it returns waits, and gives each line's origin."""
    options = ("--incremental", "--no-textconv", "--no-ignore-revs-file")
    process = clone.start("blame", *options, commit, "--", path)
    return lambda: _origins_in(clone.finish(process))


def _origins_in(output: bytes) -> list[Origin]:
    facts: dict[str, dict[bytes, bytes]] = {}
    found: dict[int, Origin] = {}
    rows = iter(output.split(b"\n")[:-1])
    for header in rows:
        name, _, first, count = header.decode().split()
        known = facts.setdefault(name, {})
        known.pop(b"previous", None)
        for key, _, value in (row.partition(b" ") for row in rows):
            known[key] = value
            if key == b"filename":
                break
        before, _, old_path = known.get(b"previous", b"").partition(b" ")
        origin = Origin(
            name,
            unquoted(known[b"filename"]),
            int(known[b"author-time"]) * SECOND,
            int(known[b"committer-time"]) * SECOND,
            (before.decode(), unquoted(old_path)) if before else None,
        )
        found.update(dict.fromkeys(range(int(first), int(first) + int(count)), origin))
    return [found[number] for number in sorted(found)]


def carried_over(
    origins: list[Origin], before: list[str], after: list[str], fresh: Origin
) -> list[Origin]:
    """The origins of the lines `after`, given those of the lines `before`. New ones get `fresh`.

    Git could do this for the working tree, but would run the repository's clean filters.
    """
    if before == after:
        return origins
    found = [fresh] * len(after)
    for old, new, count in SequenceMatcher(None, before, after).get_matching_blocks():
        found[new : new + count] = origins[old : old + count]
    return found


def changed_files(clone: Clone, base: str | None, commit: str) -> list[ChangedFile]:
    """The text files that gained lines between two commits. `base` is None for a first commit."""
    options = ("-r", "-p", "-U0", "-M", "--full-index", "--no-commit-id", "--ignore-submodules")
    output = clone.run("diff-tree", *options, *PLAIN_DIFF, base or "--root", commit)
    found = []
    for part in output.split(b"\ndiff --git "):
        header, _, _ = part.partition(b"\n@@ ")
        path = re.search(rb"^\+\+\+ (.*?)\t?$", header, re.MULTILINE)
        blob = re.search(rb"^index \w+\.\.(\w+)", header, re.MULTILINE)
        added = [
            number
            for first, count in re.findall(rb"\n@@ -\S+ \+(\d+)(?:,(\d+))?", part)
            for number in range(int(first), int(first) + int(count or 1))
        ]
        if path and blob and added:
            found.append(ChangedFile(unquoted(path[1])[len("b/") :], blob[1].decode(), added))
    return found


def unquoted(path: bytes) -> str:
    """Git writes a path that holds a quote or a control character as a string of C."""
    return os.fsdecode(codecs.escape_decode(path[1:-1])[0] if path[:1] == b'"' else path)
