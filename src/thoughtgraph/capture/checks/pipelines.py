"""Groups a command line into pipelines, and says how much of each one's output got through."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from thoughtgraph.capture.checks.runners import Runner, program_of, runners_of, unwrapped
from thoughtgraph.capture.shell_syntax import SimpleCommand, simple_commands


class Shown(Enum):
    """How much of a runner's output is in the step's output."""

    ALL = auto()
    END = auto()
    # A filter that would have let a failure through, such as `grep -E "ok|FAIL"`.
    FAILURES = auto()
    # Any other filter.
    SOME = auto()
    START = auto()


@dataclass(slots=True)
class Pipeline:
    """A command with the filters that its output goes through."""

    command: SimpleCommand
    filters: list[SimpleCommand]
    runners: list[Runner]
    # What follows the last filter: `&&`, `||`, `;`, `&`, or nothing.
    operator: str

    def shown(self, lines: int) -> Shown:
        """`lines` is the length of the whole output: `head -50` cut nothing from 10 lines."""
        redirects = {
            each.operator for part in (self.command, *self.filters) for each in part.redirects
        }
        if not redirects.isdisjoint([">", ">>", "1>", "1>>", ">|", "&>", "&>>"]):
            return Shown.SOME
        shown = Shown.ALL if redirects.isdisjoint(["2>", "2>>"]) else Shown.FAILURES
        for name, *arguments in (command.words for command in self.filters if command.words):
            name = program_of(name)
            if name in ("head", "tail"):
                count = re.fullmatch(
                    r"(?:-n ?|--lines[= ]|-)(\d{1,9})", " ".join(arguments) or "-10"
                )
                if count and lines < int(count[1]):
                    continue
                if name == "head":
                    return Shown.START
                shown = Shown.END if shown is Shown.ALL else shown
            elif name in ("grep", "egrep", "rg") and _keeps_failures(arguments):
                shown = Shown.FAILURES
            elif name not in ("tee", "cat"):
                return Shown.SOME
        return shown


@lru_cache(maxsize=64)  # An agent runs the same few commands again and again.
def pipelines_of(command: str) -> list[Pipeline]:
    """The pipelines in the order in which they run. Folders are relative to the first one."""
    pipelines: list[Pipeline] = []
    for simple in _commands(command, "."):
        runners = runners_of(simple.words)
        last = pipelines[-1] if pipelines else None
        if last and last.operator == "|" and not runners:
            last.filters.append(simple)
            last.operator = simple.operator
        else:
            pipelines.append(Pipeline(simple, [], runners, simple.operator))
    return pipelines


def _commands(command: str, cwd: str | None) -> list[SimpleCommand]:
    """Simple commands without their wrappers, with those of `docker run IMAGE sh -c '…'`."""
    commands = []
    for simple in simple_commands(command.strip(), cwd):
        words = simple.words = unwrapped(simple.words)
        is_script = len(words) > 2 and words[0].endswith("sh") and words[1] in ("-c", "-lc")
        if is_script and (script := _commands(words[2], simple.cwd)):
            script[-1].operator = simple.operator
            commands += script
        else:
            commands.append(simple)
    return commands


def _keeps_failures(arguments: list[str]) -> bool:
    """Whether this `grep` prints the line with which Go and Rust report a failed package."""
    flags = "".join(word for word in arguments if re.fullmatch(r"-[A-Za-z]+\d*", word))
    if set(flags) & set("cqlm"):
        return False
    patterns = "|".join(word for word in arguments if not word.startswith("-"))
    choices = {choice.strip("^()\\ ") for choice in patterns.split("|")}
    if "v" in flags:
        return not any(choice.upper() in "TEST RESULT: FAILED" for choice in choices)
    if "i" in flags:
        choices |= {choice.upper() for choice in choices}
    return not choices.isdisjoint(["FAIL", "test result", "test result:"])
