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
    "core": "thoughtgraph.mcp.core:CORE",
}


def tools_in(groups: Iterable[str]) -> list[Tool]:
    """Where `core` shows a short form of a tool that another group has too, the full one stands."""
    found: dict[str, Tool] = {}
    for group in _core_last(groups):
        for tool in resolve_name(GROUPS[group]):
            found.setdefault(tool.name, tool)
    return list(found.values())


def tool_named(name: str, groups: Iterable[str]) -> Tool:
    for group in _core_last(groups):
        for tool in tools_in([group]):
            if tool.name == name:
                return tool
    raise InputError("mcp.unknown-tool", f"no tool called {name[:100]!r} is switched on")


def _core_last(groups: Iterable[str]) -> list[str]:
    return sorted(groups, key=lambda group: group == "core")
