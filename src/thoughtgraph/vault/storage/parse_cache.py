"""A partition's records as they were last parsed, so that a new process reads only changed files.

Only the parsing is spared: every record is still checked. It is safe to delete.
"""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.links import Link
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.format.schema import Frontmatter
from thoughtgraph.vault.storage.paths import Signature

# Raise it when the same file can be parsed into another record.
_VERSION = b"2\n"


class Parsed(msgspec.Struct, array_like=True, gc=False):
    signature: Signature
    hash: str
    front: Frontmatter
    text: str
    links: tuple[Link, ...]
    inline_tags: tuple[str, ...]
    annotations: Json

    def record(self, path: str) -> Record:
        return Record(
            path, self.hash, self.front, self.text, self.links, self.inline_tags, self.annotations
        )


def load(file: Path) -> dict[str, Parsed]:
    """By path. Empty if the file is missing, damaged or another release's."""
    with contextlib.suppress(OSError, ValueError), file.open("rb") as stream:
        if stream.read(len(_VERSION)) == _VERSION:
            return msgspec.json.decode(stream.read(), type=dict[str, Parsed])
    return {}


def save(file: Path, records: Iterable[Record], signatures: Mapping[str, Signature | None]) -> None:
    entries = {
        each.path: Parsed(
            signature,
            each.hash,
            each.front,
            each.text,
            each.links,
            each.inline_tags,
            each.annotations,
        )
        for each in records
        if (signature := signatures.get(each.path))
    }
    with contextlib.suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(file, _VERSION + msgspec.json.encode(entries), sync=False)
