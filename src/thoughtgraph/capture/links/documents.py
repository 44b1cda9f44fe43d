"""Splits what thoughtgraph's own tools returned into documents, so that a link can name one."""

import json
import re
from collections.abc import Iterator
from html import unescape

_OWN_TOOL = re.compile(r"thoughtgraph|load_context|(?:^|[\W_])vault_[a-z]+$")
_DEEPEST = 6


def is_own_tool(tool: str) -> bool:
    return bool(_OWN_TOOL.search(tool))


def documents_in(output: str) -> list[tuple[str, str]]:
    """The id and the text of each unit or record in a reply. Empty if the reply is no JSON."""
    try:
        return list(_documents(json.loads(output), 0))
    except (ValueError, RecursionError):
        return []


def hook_documents_in(text: str) -> list[tuple[str, str]]:
    """The id and the text of each document that the context hook handed over."""
    blocks = [part.partition("\n</document>")[0] for part in text.split('<document id="')[1:]]
    return [(unescape(block.partition('"')[0]), block.partition("\n")[2]) for block in blocks]


def _documents(value: object, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and isinstance(name := value.get("id"), str):
        # The content goes first, so that the evidence is a line of it and not the file's name.
        yield name, "\n".join(_texts({"content": None} | value, depth))
    elif isinstance(value, dict | list) and depth < _DEEPEST:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key != "withheld":
                yield from _documents(inner, depth + 1)


def _texts(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < _DEEPEST:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner, depth + 1)
