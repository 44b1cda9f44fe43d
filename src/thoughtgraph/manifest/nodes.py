"""What a manifest is read into: text, lists, and mappings that remember their lines."""

from typing import TypeAlias

MAX_BYTES = 64 * 1024 * 1024


class Mapping(dict[str, "Node"]):
    """A YAML mapping that knows its own line, and that of each key."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


class Quoted(str):
    """A number in quotes."""


Node: TypeAlias = "str | list[Node] | Mapping | None"
