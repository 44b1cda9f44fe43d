"""Tells whether `git stash` had put an edit aside when a later check ran."""

import re
from collections.abc import Iterator, Sequence

from thoughtgraph.capture.checks.runners import runners_of, unwrapped
from thoughtgraph.capture.git_commands import git_command
from thoughtgraph.capture.shell_syntax import simple_commands
from thoughtgraph.core.paths import last_name
from thoughtgraph.timeline.facts import StepFacts
from thoughtgraph.timeline.rows import Entry

_RESTORING = ("pop", "apply", "branch")
_WITH_UNTRACKED = {"-u", "--include-untracked", "-a", "--all"}
_ONLY_LOOKING = ("list", "show", "drop", "clear", "create", "store")


def is_stashed(edit: Entry, path: str, between: Sequence[Entry], check: Entry) -> bool:
    """Whether every check in the step `check` ran while the edit of that file was in a stash.

    `between` are the steps that stash or commit, after the edit and before that step.
    """
    if not any("stash" in step.text for step in (*between, check)):
        return False
    depth, runs = 0, []
    is_whole_file = bool(re.search("write|create", edit.tool or "", re.IGNORECASE))
    may_be_new = is_whole_file and not edit.facts_as(StepFacts).blobs
    for step in (*between, check):
        for action in _actions(step, path, may_be_new):
            if action == "commit" and not depth:
                return False  # A stash takes only what is not committed.
            depth = max(depth + {"push": 1, "pop": -1}.get(action, 0), 0)
            if action == "check" and step is check:
                runs.append(depth > 0)
    return bool(runs) and all(runs)


def _actions(step: Entry, path: str, may_be_new: bool) -> Iterator[str]:
    """What each of the step's commands does: "push", "pop", "commit" or "check"."""
    for command in simple_commands(step.text):
        if runners_of(unwrapped(command.words)):
            yield "check"
        if (git := git_command(command)) and git.action == "commit":
            yield "commit"
        elif git and git.action == "stash":
            verb, *named = [word for word in git.words if not word.startswith("-")] or ["push"]
            # Other files alone can be stashed too. A name without a dot is taken for a folder.
            files = [last_name(name) for name in named] if verb == "push" else []
            spares_it = files and all("." in name[1:] and name != last_name(path) for name in files)
            # Git leaves a file that it does not track, unless it is told to take those too.
            spares_it = spares_it or (may_be_new and _WITH_UNTRACKED.isdisjoint(git.arguments))
            if verb in _RESTORING:
                yield "pop"
            elif verb not in _ONLY_LOOKING and not spares_it:
                yield "push"
