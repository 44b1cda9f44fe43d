"""A plain Markdown note as a page. Its own frontmatter and its body are kept."""

import re
import uuid
from pathlib import PurePosixPath

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.vault.format.frontmatter import Json, RecordError, body_of, compose, edited, split
from thoughtgraph.vault.format.records import KEPT_KEYS
from thoughtgraph.vault.format.schema import FORMAT, Frontmatter
from thoughtgraph.vault.storage.partition import Partition

# A note's own use of one of these would be read as the vault's, so it is kept under another name.
_RESERVED = {*(each.encode_name for each in msgspec.structs.fields(Frontmatter)), *KEPT_KEYS}
_SHARED = ("title", "tags", "aliases")


def as_page(partition: Partition, path: str, text: str, modified: int) -> tuple[str, str | None]:
    """The page's text and, if the note's frontmatter had to stay in its body, why."""
    if "\n" not in text:
        text = text.replace("\r", "\n")
    own, body, doubt = _parts(text)
    vocabulary, at = partition.catalog.vocabulary, format_time(max(modified, 0))
    stated = vocabulary.definitions.get(str(own.get("type")))
    page_type = stated.name if stated and stated.kind == "page" else vocabulary.type_at(path)
    front: Json = {
        "format": FORMAT,
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, path)),
        "revision": 1,
        "kind": "page",
        "title": _title(own, body, path),
        "scope": msgspec.to_builtins(partition.scope),
        "recorded_at": at,
        "updated_at": at,
        "lifecycle": "active",
        "type": page_type or "note",
    }
    if aliases := _names(own.get("aliases") or own.get("alias"), ","):
        front["aliases"] = aliases
    if tags := _names(own.get("tags") or own.get("tag"), r",|\s+(?=#)"):
        front["tags"] = [tag.removeprefix("#") for tag in tags]
    for key, value in own.items():
        if key not in _SHARED:
            front[f"original_{key}" if key in _RESERVED else key] = value
    return edited(text, front, body) if own else compose(front, body), doubt


def _parts(text: str) -> tuple[Json, str, str | None]:
    body = body_of(text)
    if not text[: len(text) - len(body)].strip("- \t\r\n"):
        return {}, body, None
    try:
        return *split(text), None
    except RecordError as error:
        return {}, text, f"line {error.line}: {error}; its frontmatter is kept as part of its body"


def _title(own: Json, body: str, path: str) -> str:
    heading = re.match(r"\s*# +(.+)", body)
    stated = own.get("title")
    titles = (
        "" if isinstance(stated, list | dict | None) else str(stated),
        heading[1] if heading else "",
        PurePosixPath(path).stem,
    )
    return next((title.strip()[:200] for title in titles if title.strip()), "Untitled")


def _names(written: object, separator: str) -> list[str]:
    items = written if isinstance(written, list) else re.split(separator, str(written or ""))
    names = (str(item).strip()[:200] for item in items if item is not None)
    return [name for name in names if name][:100]
