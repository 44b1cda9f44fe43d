"""The tools, in the groups that an operator switches on and off."""

from collections.abc import Iterable
from pkgutil import resolve_name

from thoughtgraph.errors import InputError
from thoughtgraph.mcp.tools import Tool

# Where each group's tools are. A group is imported at its first use, to keep start-up quick.
GROUPS = {
    "context": "thoughtgraph.mcp.context:CONTEXT",
    "vault": "thoughtgraph.mcp.vault:VAULT",
    "decisions": "thoughtgraph.mcp.decisions:DECISIONS",
    "explain": "thoughtgraph.mcp.questions:QUESTIONS",
    "kcp": "thoughtgraph.mcp.context:KCP",
}


def tools_in(groups: Iterable[str]) -> list[Tool]:
    return [tool for group in dict.fromkeys(groups) for tool in resolve_name(GROUPS[group])]


def tool_named(name: str, groups: Iterable[str]) -> Tool:
    for group in groups:
        for tool in tools_in([group]):
            if tool.name == name:
                return tool
    raise InputError("mcp.unknown-tool", f"no tool called {name[:100]!r} is switched on")
