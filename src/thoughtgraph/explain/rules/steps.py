"""Tells what a step did: which commands it ran, and whether it could have checked the code."""

import re
from collections.abc import Callable
from functools import lru_cache

from thoughtgraph.capture.checks.runners import program_of, runners_of, unwrapped
from thoughtgraph.capture.git_commands import GitCommand, git_command
from thoughtgraph.capture.shell_syntax import SimpleCommand, simple_commands
from thoughtgraph.core.paths import last_name
from thoughtgraph.hosts.registry import BUILT_IN, built_in
from thoughtgraph.recorder.tool_calls import COMMAND_LIMIT, tool_kind
from thoughtgraph.timeline.facts import Check, StepFacts
from thoughtgraph.timeline.rows import Entry


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CODE_ENDINGS = _set(
    "c cc cjs clj cpp cs cts cxx dart elm erl ex exs fs go groovy h hpp hs java jl js jsx kt kts"
    " lua m mjs ml mm mts nim php pl py pyi r rb rs scala sol svelte swift ts tsx vb vue zig"
)
# Programs that neither run a check nor show the result of one.
_PLAIN_PROGRAMS = _set(
    "[ awk basename cat cd chmod cp cut date diff dirname echo egrep export false fd file find git"
    " grep head jq ls mkdir mv nl popd printf pushd pwd rg rm sed sleep sort stat tail tee test"
    " touch tr tree true uniq wc which get-childitem get-content select-string set-location"
)
_FORMATTERS = _set("black gofmt gofumpt goimports isort prettier rustfmt fmt format")
_PLAIN_TOOL_KINDS = _set("read edit patch search plan question skill")
_PLAIN_TOOLS = re.compile(
    r"todo|update_plan|^task(?:create|update|list|get)$|planmode|^(?:ls|list)$"
    r"|list_dir|^web_?search$",
    re.IGNORECASE,
)
_LOG = re.compile(r"\.(?:log|out|output)\b")
# Several rules read each command, and an agent runs the same few again and again.
_parse = lru_cache(maxsize=1024)(simple_commands)


def is_code(path: str) -> bool:
    """Whether the file's ending is that of source code.

    Settings and scripts do not count, since few checks cover them.
    """
    name, _, ending = last_name(path).lower().rpartition(".")
    return bool(name) and ending in _CODE_ENDINGS


@lru_cache(maxsize=1024)
def kind_of_tool(tool: str | None) -> str:
    """Such as "shell", "read" or "edit", in whichever host has a tool of that name."""
    kinds = (built_in(host).tools.get(tool or "") for host in BUILT_IN)
    return next(filter(None, kinds), None) or tool_kind(tool or "")


def commands_of(step: Entry, cwd: str | None = None) -> list[SimpleCommand]:
    """Empty for a step that is no shell command."""
    return _parse(step.text, cwd) if kind_of_tool(step.tool) == "shell" else []


def git_commands(step: Entry, cwd: str | None = None) -> list[GitCommand]:
    commands = commands_of(step, cwd) if "git" in step.text else ()
    return list(filter(None, map(git_command, commands)))


def is_proved(step: Entry, is_meant: Callable[[SimpleCommand], bool]) -> bool:
    """Whether the step's exit code proves that one of its commands succeeded.

    A pipe, a `||` or a `;` after the command hides the command's own exit code.
    """
    for number, command in enumerate(reversed(commands_of(step) if step.status == "ok" else [])):
        if command.operator not in (("&&",) if number else ("", ";")):
            return False
        if is_meant(command):
            return True
    return False


def git_succeeded(step: Entry, action: str) -> bool:
    """Whether the step's exit code proves that Git carried out the action."""
    return is_proved(
        step, lambda each: (git := git_command(each)) is not None and git.action == action
    )


def removes(step: Entry, path: str) -> bool:
    """Whether the step deleted the file without telling Git, as one does with a scratch file."""
    return any(
        command.words[:1] == ["rm"] and last_name(path) in map(last_name, command.words[1:])
        for command in commands_of(step)
    )


def checks_of(step: Entry) -> list[Check]:
    return step.facts_as(StepFacts).checks or []


def made_commits(step: Entry) -> list[str]:
    return step.facts_as(StepFacts).made_commits or []


def may_hide_a_check(step: Entry) -> bool:
    """Whether the step may have run a check, or seen a result, that is not recorded as a check.

    That holds for all that is not known to be plain: a script, a sub-agent, a look at CI or a log.
    """
    if step.status == "rejected":
        return False
    kind = kind_of_tool(step.tool)
    if kind != "shell" or step.text.startswith("apply_patch"):
        if step.files:
            return any(map(_LOG.search, step.files.read))
        return kind not in _PLAIN_TOOL_KINDS and not _PLAIN_TOOLS.search(step.tool or "")
    if step.files and not step.files.inferred:
        return False
    if len(step.text) >= COMMAND_LIMIT - 1 or _LOG.search(step.text):
        return True
    recorded: set[str] = {check.kind for check in checks_of(step)}
    return not all(_is_plain(unwrapped(each.words), recorded) for each in commands_of(step))


def _is_plain(words: list[str], recorded: set[str]) -> bool:
    if not words or program_of(words[0]).lower() in _PLAIN_PROGRAMS:
        return "-exec" not in words
    if words[0] == "gh":
        return words[1:2] == ["issue"] or words[2:3] in (["create"], ["edit"], ["comment"])
    if runners := runners_of(words):
        # If `a` fails in `a && b`, only `a` is recorded.
        return bool(recorded) and all(runner.kind for runner in runners)
    return not _FORMATTERS.isdisjoint(words[:3])
