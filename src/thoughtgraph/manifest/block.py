"""One mapping of a manifest, read field by field, with every problem located."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from thoughtgraph.manifest.nodes import Mapping, Node
from thoughtgraph.manifest.problems import Problem
from thoughtgraph.manifest.values import UnreadableError

T = TypeVar("T")


@dataclass
class Findings:
    """The errors and warnings found so far in one manifest."""

    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


class Block:
    """One mapping of a manifest. Reading a field notes any problem, with its line."""

    def __init__(self, mapping: Mapping, owner: str, findings: Findings) -> None:
        self.line = mapping.line
        self.owner = owner
        self.findings = findings
        self._mapping = mapping
        # Maps each key's standard spelling to the key as it was written.
        self.keys = {_spelling(key): key for key in mapping}
        if len(self.keys) < len(mapping):
            twice = next(key for key in mapping if self.keys[_spelling(key)] != key)
            message = f"has both {twice} and {self.keys[_spelling(twice)]}"
            self.error("manifest.duplicate-key", _spelling(twice), message, "Remove one.")

    def node(self, key: str) -> Node:
        return self._mapping[self.keys[key]] if key in self.keys else None

    def line_of(self, key: str) -> int:
        return self._mapping.lines[self.keys[key]] if key in self.keys else self.line

    def get(self, key: str, read: Callable[[Node], T]) -> T | None:
        """Reads one field. None if it is missing or blank, or unreadable, which adds a finding."""
        if key not in self.keys:
            return None
        node = self._mapping[self.keys[key]]
        if not node:
            return None
        try:
            return read(node)
        except UnreadableError as error:
            self.unreadable(key, error.code, error.remedy)
            return None

    def block(self, key: str, example: str) -> "Block | None":
        node = self.node(key)
        if isinstance(node, Mapping):
            return Block(node, self.owner, self.findings)
        if node:
            self.unreadable(key, "manifest.bad-value", f"Write a mapping: {key}: {example}")
        return None

    def blocks(self, key: str, example: str, shorthand: str | None = None) -> Iterator["Block"]:
        """Each mapping in a list. With `shorthand`, plain text stands for that one field."""
        node = self.node(key)
        for item in node if isinstance(node, list) else [node]:
            if isinstance(item, str) and item and shorthand:
                text, item = item, Mapping(self.line_of(key))
                item[shorthand], item.lines[shorthand] = text, item.line
            if isinstance(item, Mapping) and item:
                yield Block(item, self.owner, self.findings)
            elif item:
                message = f"has {shown(item)} in {key}"
                self.error("manifest.bad-value", key, message, f"Write each entry as {example}")

    def unreadable(self, key: str, code: str, remedy: str) -> None:
        self.error(code, key, f"has {key} {shown(self.node(key))}", remedy)

    def error(self, code: str, key: str, message: str, remedy: str) -> None:
        problem = Problem(code, self.line_of(key), f"{self.owner} {message}", remedy)
        self.findings.errors.append(problem)

    def warn(self, code: str, key: str, message: str, remedy: str) -> None:
        problem = Problem(code, self.line_of(key), f"{self.owner} {message}", remedy)
        self.findings.warnings.append(problem)


def shown(node: Node) -> str:
    if isinstance(node, str):
        return json.dumps(node if len(node) <= 60 else node[:59] + "…", ensure_ascii=False)
    return "a mapping" if isinstance(node, Mapping) else "a list"


@lru_cache(maxsize=1024)
def _spelling(key: str) -> str:
    """`Access`, `not-for` and `validUntil` are rules too; ignoring them would fail open."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-\s]+", "_", key.strip())
    return words.lower()
