"""Sorts steps into the few kinds that a reader cares about, and gives their tools short names."""

import json
import re
from functools import cache

from thoughtgraph.hosts.registry import BUILT_IN, built_in
from thoughtgraph.recorder.tool_calls import tool_kind
from thoughtgraph.timeline.facts import StepFacts
from thoughtgraph.timeline.rows import Entry

# The kinds of step that change nothing.
LOOKING = ("read", "search", "web", "look", "todo")

_TODO = re.compile(
    r"(?i)todo_?(?:write|read)|write_todos|update_plan|task(?:create|update|list|get)"
)
_LOOKS = re.compile(
    r"\s*(?:cd|pwd|ls|tree|cat|head|tail|nl|wc|grep|rg|which|echo|sed -n"
    r"|find(?!.* -(?:delete|exec))"
    r"|git (?:status|diff|log|show|blame|grep|ls-files|ls-tree|rev-parse))(?:\s|$)"
)
_QUOTED_OR_DISCARDED = re.compile(r"""'[^']*'|"[^"$`]*"|2>&1|2>\s?/dev/null""")
_COMMITS = re.compile(r"(?:^|&&|;)\s*git (?:-C \S+ )?commit\b")


def kind_of(step: Entry) -> str:
    """One of `LOOKING`, or edit, check, commit, shell, subagent, skill, question, plan or other."""
    facts, tool = step.facts_as(StepFacts), step.tool or ""
    kind = _tools_of_hosts().get(tool) or tool_kind(tool)
    if facts.made_commits or (kind == "shell" and _COMMITS.search(step.text)):
        return "commit"
    if facts.checks:
        return "check"
    if kind in ("edit", "patch") or (facts.files and facts.files.wrote and kind != "shell"):
        return "edit"
    if kind == "shell" and _only_looks(step.text):
        return "look"
    return "todo" if _TODO.fullmatch(tool) else kind


def tool_name(tool: str) -> str:
    """The tool's name without the prefix that a host puts before an MCP server's tool."""
    return tool.split("__", 2)[-1] if tool.startswith("mcp__") else tool


def readable(arguments: str) -> str:
    """Arguments that were recorded as a JSON object, as `name: value` pairs."""
    try:
        given = json.loads(arguments) if arguments.startswith('{"') else None
    except (ValueError, RecursionError):
        return arguments  # It was cut short when it was recorded.
    if given is None:
        return arguments
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in given.items()
    }
    if len(texts) == 1:
        return next(iter(texts.values()))
    return ", ".join(f"{name}: {text}" for name, text in texts.items())


def _only_looks(command: str) -> bool:
    bare = _QUOTED_OR_DISCARDED.sub("", command)
    if re.search(r"[>`]|\$\(", bare):
        return False
    return all(_LOOKS.match(part) for part in re.split(r"[;&|\n]+", bare.strip()))


@cache
def _tools_of_hosts() -> dict[str, str]:
    return {tool: kind for name in BUILT_IN for tool, kind in built_in(name).tools.items()}
