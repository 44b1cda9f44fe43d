"""Says under which keys a catalog files each record, and which paths a link could mean."""

import posixpath
from collections.abc import Callable, Collection, Iterator
from operator import attrgetter

from thoughtgraph.vault.format.links import Link
from thoughtgraph.vault.format.records import Record, bare_path, normal
from thoughtgraph.vault.storage.paths import ARTIFACT_NOTES, ARTIFACTS


def places_of(link: Link, origin: str) -> list[str]:
    """The paths that it could mean: from the note's own folder, and then from the root."""
    bare = bare_path(link.target)
    if "\\" in bare or "://" in bare:
        return []
    beside = posixpath.normpath(posixpath.join(normal(posixpath.dirname(origin)), bare))
    if bare.startswith(("./", "../", "/")):
        return [beside.lstrip("/")]
    return [beside, posixpath.normpath(bare)]


def as_spelled(records: list[Record], target: str) -> list[Record]:
    """The records whose file name equals the target exactly, capitals included."""
    name = target.rpartition("/")[2].removesuffix(".md") + ".md"
    return [record for record in records if record.path.rpartition("/")[2] == name]


def _spellings(path: str) -> list[str]:
    """An imported note's links may still name its folder as `artifacts`."""
    bare = bare_path(path)
    moved = bare.startswith(f"{ARTIFACT_NOTES}/")
    return [bare, bare.replace(ARTIFACT_NOTES, ARTIFACTS, 1)] if moved else [bare]


def endings_of(path: str) -> set[str]:
    """The whole path, and each shorter way to write it down to the file's name."""
    spellings = [each.split("/") for each in _spellings(path)]
    return {"/".join(parts[start:]) for parts in spellings for start in range(len(parts))}


def _link_ends(record: Record) -> Iterator[str]:
    """The last part of each target, and "/" for a link that is more than a name."""
    for link in record.links:
        yield bare_path(link.target).rpartition("/")[2]
        if "/" in link.target or not link.wiki:
            yield "/"


def _cited_folders(record: Record) -> Iterator[str]:
    for path in record.cites:
        parts = path.split("/")
        yield from ("/".join(parts[:end]) for end in range(2, len(parts)))


# For each kind of key, a record's keys, none of them twice.
KEYS: dict[str, Callable[[Record], Collection[str]]] = {
    "id": lambda record: (record.id,),
    "path": lambda record: _spellings(record.path),
    "stem": lambda record: (bare_path(record.path).rpartition("/")[2],),
    "name": attrgetter("names"),
    "refers": attrgetter("refers"),
    "mentions": attrgetter("mentions"),
    "links": lambda record: set(_link_ends(record)),
    "cites": attrgetter("cites"),
    "cites under": lambda record: set(_cited_folders(record)),
    "says": lambda record: (normal(record.text),) if record.kind == "claim" else (),
}
