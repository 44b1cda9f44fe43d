"""Recognises a worktree by where it lies, for when the folder itself is gone."""

import re
from typing import NamedTuple

# Hosts give each worktree one folder. People who use `.worktrees` often nest a branch's name.
_INSIDE_A_CLONE = re.compile(
    r"(?P<main>.+?)(?:/\.(?:claude|gemini)/worktrees/[^/]+|/?\.worktrees/.+)"
)
_HOME = re.compile(r"(?:[a-z]:)?(?:/(?:home|users)(?:/[^/]+)?|/root|/)?", re.IGNORECASE)
_ELSEWHERE = re.compile(r".+?/\.(?:codex|cursor)/worktrees/[^/]+/[^/]+")


class Worktree(NamedTuple):
    """A working folder that is a worktree, or lies in one."""

    # The top of the worktree, as far as the path shows.
    root: str
    # The clone that it was made from, if the path shows that.
    main: str | None


def worktree_of(folder: str) -> Worktree | None:
    """The worktree that a folder lies in, judging by its normal path alone."""
    if found := _ELSEWHERE.match(folder):
        return Worktree(found[0], None)
    found = _INSIDE_A_CLONE.match(folder)
    return found and Worktree(found[0], None if is_home(found["main"]) else found["main"])


def is_home(folder: str) -> bool:
    """Whether it is someone's home folder, or above one. Such a folder holds many projects."""
    return _HOME.fullmatch(folder) is not None


def without_worktree(relative_path: str) -> str:
    """A file's path in the repository, given its path from the top of the main clone."""
    return re.sub(r"^(?:\.(?:claude|gemini)/worktrees|\.worktrees)/[^/]+/", "", relative_path)
