"""Reads which action and arguments a shell command gives to Git."""

import re
from typing import NamedTuple

from thoughtgraph.capture.checks.runners import program_of
from thoughtgraph.capture.shell_syntax import SimpleCommand
from thoughtgraph.recorder.tool_calls import absolute

_TAKES_A_VALUE = re.compile(r"-[a-z]*[mFCco]|--(?:message|file|author|date|fixup|trailer)")


class GitCommand(NamedTuple):
    """One run of Git, such as `git -C api commit -m Mend`."""

    action: str
    # The words before the action, and those after it.
    options: list[str]
    arguments: list[str]
    cwd: str | None

    @property
    def words(self) -> list[str]:
        """The arguments without the values of options, such as a commit's message."""
        pairs = zip(["", *self.arguments], self.arguments, strict=False)
        return [word for before, word in pairs if not _TAKES_A_VALUE.fullmatch(before)]


def git_command(command: SimpleCommand) -> GitCommand | None:
    """None if the command runs another program."""
    words, at, folder = command.words, 1, command.cwd
    if not words or program_of(words[0]) != "git":
        return None
    while at < len(words) - 1 and words[at].startswith("-"):
        if words[at] == "-C":
            folder = absolute(words[at + 1], folder)
        at += 2 if words[at] in ("-C", "-c") else 1
    return GitCommand(words[at], words[1:at], words[at + 1 :], folder) if at < len(words) else None
