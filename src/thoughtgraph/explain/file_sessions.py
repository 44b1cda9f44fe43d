"""Finds the sessions that changed or read a file, for a search of the list of sessions."""

from typing import Literal

import msgspec

from thoughtgraph.explain.file_names import indexed_names
from thoughtgraph.explain.query_context import QueryContext

_MOST_USES = 5000


class FileUse(msgspec.Struct):
    """What a session did with the file, and the entry of the last time that it did."""

    action: Literal["changed", "read"]
    node: int


def sessions_of_file(context: QueryContext, name: str) -> dict[str, FileUse]:
    """How each session used a file whose path ends in `name`. A change outranks a read."""
    ending = "/" + name.replace("\\", "/").removeprefix("./").lstrip("/").casefold()
    found: dict[str, FileUse] = {}
    for action in ("wrote", "read"):
        for indexed in set(indexed_names(name)):
            for touch, entry in context.uses("file", indexed, None, [action], _MOST_USES):
                if f"/{touch.place}".replace("\\", "/").casefold().endswith(ending):
                    use = FileUse("changed" if action == "wrote" else "read", entry.id)
                    found.setdefault(context.name_of(entry), use)
    return found
