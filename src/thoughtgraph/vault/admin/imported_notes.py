"""Ties each plain note to its page, so that importing an edited note revises that page."""

import os
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Write
from thoughtgraph.vault.format.frontmatter import Json, split
from thoughtgraph.vault.format.notes import Note
from thoughtgraph.vault.format.records import Record, bare_path, hash_of, normal
from thoughtgraph.vault.format.schema import FORMAT, SOURCE, SOURCE_HASH
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.write.drafts import Draft
from thoughtgraph.vault.write.publication import publish

_MOST_COMPARED = 10
_PER_PUBLICATION = 200


@dataclass
class SourceNote:
    """A plain note that is being imported."""

    note: Note
    file: Path
    # The note's path within the imported folder.
    path: str
    # The whole frontmatter of the note's page, as if the page were new.
    front: Json

    @classmethod
    def read(
        cls, context: VaultContext, file: Path, path: str, place: str, text: str
    ) -> "SourceNote":
        note, at = Note.read(text), format_time(max(file.stat().st_mtime_ns // 1000, 0))
        described = note.describe(place, context.catalog.vocabulary)
        front = {
            "format": FORMAT,
            # Another vault's copy of the note is another record, with a history of its own.
            "id": str(uuid.uuid5(uuid.UUID(context.store.id), storable(str(file)))),
            "revision": 1,
            "kind": "page",
            "title": described["title"],
            "scope": msgspec.to_builtins(context.partition.scope),
            "recorded_at": at,
            "updated_at": at,
            "lifecycle": "active",
            **described,
            SOURCE: storable(str(file)),
            SOURCE_HASH: hash_of(text),
        }
        return cls(note, file, path, front)


def page_of(context: VaultContext, source: SourceNote, place: str) -> tuple[Record, bool] | None:
    """The page that an earlier import made of the note, and whether the note has changed since.

    That is the page which names the note's file. Failing that, it is a page with the note's path,
    file name or title and much the same words, whose own source has gone, as after a move.
    """
    alike = None
    for page in _candidates(context, source, place):
        front, body = split(context.partition.text(page))
        origin, changed = front.get(SOURCE), front.get(SOURCE_HASH) != source.front[SOURCE_HASH]
        if page.id == source.front["id"] or origin == source.front[SOURCE]:
            return page, changed
        # Release 0.1.0 recorded no source, and made the id from the path.
        from_first_release = origin is None and page.id in _first_ids(source, place)
        has_moved = origin is not None and not os.path.lexists(str(origin))
        if not changed and page.path == place:
            alike = alike or (page, False)
        elif (from_first_release or has_moved) and _are_alike(body, source.note.body):
            same = (body, page.front.title, page.front.tags, page.front.aliases) == (
                source.note.body,
                source.front["title"],
                source.front.get("tags", []),
                source.front.get("aliases", []),
            )
            alike = alike or (page, changed and not same)
    return alike


def is_untouched(context: VaultContext, page: Record) -> bool:
    """Whether it is still what an import last made it."""
    partition = context.partition
    with partition.ledger.read() as db:
        past = history.revisions(db, "record = ? AND partition = ?", page.id, partition.id)
    imports = (each.body for each in past if each.body.provenance in ("import", "observed"))
    return next((each.hash for each in imports), None) == page.hash


def revise(context: VaultContext, edits: list[tuple[Record, SourceNote]]) -> Iterator[Json]:
    """Gives each page its note's new text. Yields the receipts."""
    for start in range(0, len(edits), _PER_PUBLICATION):

        def build(draft: Draft, start: int = start) -> None:
            for page, source in edits[start : start + _PER_PUBLICATION]:
                change = draft.edit(page)
                kept = ("id", "revision", "recorded_at", "updated_at")
                change.front = source.front | {key: change.front[key] for key in kept}
                # The file takes the note's layout and comments, as at the first import.
                change.old_text, change.body = source.note.as_page(change.front), source.note.body
                change.checked = False

        yield publish(context, "import", Write(), build)


def _candidates(context: VaultContext, source: SourceNote, place: str) -> list[Record]:
    catalog, bare = context.catalog, bare_path(place)
    ids = source.front["id"], *_first_ids(source, place)
    found = [
        *(page for name in ids for page in catalog.having("id", name)),
        *catalog.having("path", bare),
        *catalog.having("stem", bare.rpartition("/")[2])[:_MOST_COMPARED],
        *catalog.having("name", normal(source.front["title"]))[:_MOST_COMPARED],
    ]
    return [page for page in dict.fromkeys(found) if page.front.kind == "page"]


def _first_ids(source: SourceNote, place: str) -> list[str]:
    """The ids that release 0.1.0 could have given it."""
    folder, slash, _ = source.path.rpartition("/")
    paths = {place, folder + slash + place.rpartition("/")[2]}
    return [str(uuid.uuid5(uuid.NAMESPACE_URL, storable(path))) for path in sorted(paths)]


def _are_alike(one: str, other: str) -> bool:
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
    return 2 * len(ours & theirs) >= len(ours | theirs)
