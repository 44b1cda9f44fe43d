"""`after_failure` and `retries`: links from a step to a failed or rejected one before it."""

import re
from difflib import SequenceMatcher

from thoughtgraph.capture.links.action import Action
from thoughtgraph.capture.links.names import line_with, names_in, words_in
from thoughtgraph.conversation.events import Link
from thoughtgraph.core.paths import is_absolute, last_name, normal_path

# How many calls later a step can still be a second try.
_RETRY_WINDOW = 20
# When one of these fails, the mistake is in the command and not in a file.
_LOOKS = re.compile(r"(?:grep|rg|ls|cat|find|head|tail|sed|wc|diff|git (?:diff|log|show|add))\b")


class Failures:
    """The failed and rejected steps of one thread that nothing has put right yet."""

    def __init__(self) -> None:
        self._commands: list[Action] = []
        self._unretried: list[Action] = []

    def links_for(self, action: Action) -> list[Link]:
        """The step's links to earlier failures. The step is also remembered for later steps."""
        links = [link for link in (self._after_failure(action), self._retries(action)) if link]
        passed: set[str] = {check.kind for check in action.checks if check.passed}
        # Code that passes its tests also builds.
        passed |= {"build"} if "test" in passed else set()
        self._commands = [each for each in self._commands if not _is_mended(each, action, passed)]
        if action.has_failed and action.kind == "shell" and not _LOOKS.match(action.command):
            self._commands = [*self._commands[-4:], action]
        if action.has_failed or action.status == "rejected":
            self._unretried = [*self._unretried[-_RETRY_WINDOW:], action]
        return links

    def _after_failure(self, edit: Action) -> Link | None:
        if not edit.edits or not self._commands:
            return None
        paths = [normal_path(each.path) for each in edit.edits]
        files = [last_name(path) for path in paths]
        symbols = [name.decode() for name in names_in(f"{edit.removed}\n{edit.added}")]
        for failure in reversed(self._commands):
            for method, names in (("file", files), ("symbol", symbols)):
                for name in (name for name in names if name in failure.error):
                    for found in re.finditer(rf"(?<![\w-]){re.escape(name)}\b", failure.error):
                        if method == "symbol" or _may_be_one_of(paths, failure.error, found.end()):
                            evidence = line_with(failure.error, name, found.start())
                            return Link("after_failure", failure.call_id, method, evidence, [name])
        return None

    def _retries(self, action: Action) -> Link | None:
        for earlier in reversed(self._unretried):
            if 0 < action.number - earlier.number <= _RETRY_WINDOW and _is_alike(earlier, action):
                self._unretried.remove(earlier)
                target = action.paths[0] if action.paths else action.command.partition("\n")[0]
                return Link("retries", earlier.call_id, "target", target)
        return None


def _may_be_one_of(paths: list[str], error: str, end: int) -> bool:
    """Whether the path that ends at this place in the error can be one of the edited files.

    Many files are called `index.ts` or `mod.rs`, so a folder before the name must fit too.
    """
    before = re.split(r"""[\s"'`(\[]""", error[max(end - 300, 0) : end])[-1]
    named = normal_path(before).removeprefix("file:")
    ending = [part for part in named.split("/")[-2:] if part != ".."]
    return any(
        path.split("/")[-len(ending) :] == ending
        # A container has the project at a path of its own, such as /app.
        or (is_absolute(named) and named.count("/") <= 2)
        for path in paths
    )


def _is_mended(failure: Action, later: Action, passed: set[str]) -> bool:
    failed = {check.kind for check in failure.checks if check.passed is False}
    return later.command == failure.command or bool(failed and failed <= passed)


def _is_alike(earlier: Action, later: Action) -> bool:
    if earlier.kind != later.kind or earlier.paths != later.paths:
        return False
    if earlier.edits and later.edits:
        first, second = (set(words_in(f"{each.removed} {each.added}")) for each in (earlier, later))
        return len(first & second) >= 0.5 * min(len(first), len(second)) > 0
    if earlier.kind != "shell":
        return earlier.kind == "plan"
    words = earlier.command.split()[:200], later.command.split()[:200]
    return SequenceMatcher(None, *words).ratio() >= 0.75
