"""What a tool is: a name, a type for its arguments, and one service function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError


@dataclass(frozen=True)
class Tool:
    """One tool: what a model is told of it, and the function that runs it."""

    name: str
    description: str
    arguments: type[msgspec.Struct]
    run: Callable[[Services, Caller, Any], object]
    # Recording that something was read does not count as a change.
    read_only: bool = True
    destructive: bool = False
    # True if the tool's function gets the arguments unchecked, and validates them itself.
    checks_itself: bool = False

    def call(self, services: Services, caller: Caller, given: dict[str, Any]) -> Any:
        if self.checks_itself:
            return self.run(services, caller, given)
        try:
            arguments = msgspec.convert(given, self.arguments, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InputError("mcp.bad-argument", f"{self.name}: {error}") from None
        return msgspec.to_builtins(self.run(services, caller, arguments))

    def schema(self) -> dict[str, Any]:
        return schema_of(self.arguments)


def schema_of(arguments: type) -> dict[str, Any]:
    whole = msgspec.json.schema(arguments)
    schema: dict[str, Any] = _compact(whole, whole["$defs"])
    schema.pop("description", None)
    return schema


def _compact(node: Any, definitions: dict[str, Any]) -> Any:
    """Self-contained and short: every host sends the list of tools with each prompt."""
    if isinstance(node, list):
        return [_compact(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: value for key, value in node.items() if key not in ("$defs", "title")}
    if "$ref" in node:
        return _compact(definitions[node.pop("$ref").rpartition("/")[2]] | node, definitions)
    if "anyOf" in node:
        node["anyOf"] = [option for option in node["anyOf"] if option != {"type": "null"}]
        if len(node["anyOf"]) == 1:
            return _compact(node.pop("anyOf")[0] | node, definitions)
    # Gemini refuses the whole list of tools if one property has no type.
    if "enum" in node:
        node = {"type": "string" if isinstance(node["enum"][0], str) else "integer"} | node
    return {
        key: {name: _compact(field, definitions) for name, field in value.items()}
        if key == "properties"
        else _compact(value, definitions)
        for key, value in node.items()
        if value not in (None, []) and key not in ("maximum", "maxLength")
    }
