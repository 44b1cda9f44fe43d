"""Sets thoughtgraph's MCP server in a settings file. An entry of None takes the server out."""

import json
import re
import tomllib
from typing import Any

from thoughtgraph.admin.connect.jsonfile import JsonFile
from thoughtgraph.hosts.base import SERVER

_TABLE = re.compile(
    r"(?:\A|\r?\n)\[mcp_servers\.thoughtgraph[\].].*\n(?:[ \t]*[\w\"].*(?:\n|\Z)|[ \t]*\].*\n?)*"
)


def set_json_server(file: JsonFile, key: str, entry: dict[str, Any] | None) -> None:
    place = (key, SERVER)
    present = file.get(place)
    entry = entry and _updated(present, entry)
    if present is not None and present != entry:
        file.remove(place)
    if entry and present != entry:
        file.add(place, entry)


def with_toml_server(text: str, entry: dict[str, Any] | None) -> str:
    """Raises ValueError rather than change anything else that the file means."""
    others, present = _split(text)
    entry = entry and _updated(present, entry)
    if present == entry:
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    text = _TABLE.sub(lambda found: newline if _joins_lines(found) else "", text)
    if entry:
        lines = [f"[mcp_servers.{SERVER}]", *(f"{key} = {_toml(v)}" for key, v in entry.items())]
        text += (newline if text else "") + newline.join(lines) + newline
    if _split(text) != (others, entry):
        raise ValueError(
            f"its mcp_servers.{SERVER} is laid out in a way that must be edited by hand"
        )
    return text


def _updated(present: object, entry: dict[str, Any]) -> dict[str, Any]:
    """Whatever the user has added to our entry stays."""
    if not isinstance(present, dict):
        return entry
    if "command" not in present:
        return present
    merged = present | entry
    for key in ("env", "environment"):
        if isinstance(present.get(key), dict):
            theirs = {name: v for name, v in present[key].items() if name != "THOUGHTGRAPH_HOME"}
            merged[key] = theirs | entry.get(key, {})
            if not merged[key]:
                del merged[key]
    # Some hosts keep the program and its arguments in one list.
    key, start = ("args", 0) if "args" in entry else ("command", 1)
    if isinstance(words := present.get(key), list) and not _are_ours(words[start:]):
        merged[key] = [*entry[key][:start], *words[start:]]
    return merged


def _are_ours(arguments: list[object]) -> bool:
    """Whether `connect` could have written these: the user has added no option."""
    options = zip(arguments[1::2], arguments[2::2], strict=False)
    return len(arguments) % 2 == 1 and all(
        name in ("--agent", "--manifest") or (name, value) == ("--tools", "core")
        for name, value in options
    )


def _joins_lines(found: re.Match[str]) -> bool:
    before, after = found.string[: found.start()], found.string[found.end() :]
    return bool(before and after) and not before.endswith("\n")


def _split(text: str) -> tuple[dict[str, Any], object]:
    settings = tomllib.loads(text)
    servers = dict(settings.get("mcp_servers", {}))
    ours = servers.pop(SERVER, None)
    return settings | {"mcp_servers": servers}, ours


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
