"""The tools, in the groups that an operator switches on and off."""

from collections.abc import Iterable, Sequence

from thoughtgraph.errors import InputError
from thoughtgraph.mcp import context, decisions, questions, vault
from thoughtgraph.mcp.tools import Tool

GROUPS: dict[str, Sequence[Tool]] = {
    "context": context.CONTEXT,
    "vault": vault.VAULT,
    "decisions": decisions.DECISIONS,
    "explain": questions.QUESTIONS,
    "kcp": context.KCP,
}


def tools_in(groups: Iterable[str]) -> list[Tool]:
    return [tool for group in dict.fromkeys(groups) for tool in GROUPS.get(group, ())]


def tool_named(name: str, groups: Iterable[str]) -> Tool:
    for tool in tools_in(groups):
        if tool.name == name:
            return tool
    raise InputError("mcp.unknown-tool", f"no tool called {name[:100]!r} is switched on")
