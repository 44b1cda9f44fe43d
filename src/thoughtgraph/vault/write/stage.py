"""Turns a draft into files, and checks the vault as it would be with them. It writes nothing."""

from collections.abc import Container
from typing import NamedTuple

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json, compose, edited
from thoughtgraph.vault.format.records import MAX_BYTES, Record, file_stem, hash_of, normal, text_of
from thoughtgraph.vault.format.validity import WARNINGS
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.history import Revised
from thoughtgraph.vault.storage.journal import PlannedFile
from thoughtgraph.vault.storage.partition import StaleError
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write import page_size
from thoughtgraph.vault.write.drafts import Change, Draft


class Staged(NamedTuple):
    """A checked draft, as the files to write."""

    files: list[PlannedFile]
    # The new records by path, in the order of the draft's changes.
    records: dict[str, Record]
    # Set if a page would be over its budget.
    rejection: Json | None


def stage(draft: Draft) -> Staged:
    """Raises InputError for the first thing that is wrong."""
    partition = draft.context.partition
    files = [PlannedFile(path, None, content) for path, content in draft.originals.items()]
    records: dict[str, Record] = {}
    partition.catalog.originals.proposed = draft.originals
    try:
        for change in draft.changes.values():
            file, record = _file_for(draft, change, records)
            files.append(file)
            records[file.path] = record
        for file in files:
            paths.inside(partition.root, file.path)
        return Staged(files, records, _try_out(draft, records))
    except paths.UnsafePathError as error:
        raise refusal("invalid", str(error)) from None
    finally:
        partition.catalog.originals.proposed = {}


def _file_for(draft: Draft, change: Change, taken: Container[str]) -> tuple[PlannedFile, Record]:
    context, partition = draft.context, draft.context.partition
    front, old = change.front, change.old
    title = str(front.get("title") or "").strip()
    if not title and (old is None or front.get("title") != old.front.title):
        raise refusal("invalid", f"a {front['kind']} needs a title")
    path = old.path if old else change.path or _new_path(context, front, taken)
    try:
        text = edited(change.old_text, front, change.body) if old else compose(front, change.body)
        record = partition.parse(path, text_of(text.encode()))
    except ValueError as error:
        raise refusal("invalid", f"{title[:200]}: {error}") from None
    before = paths.read_inside(partition.root, path, MAX_BYTES) if old else None
    if old and hash_of((before or b"").decode("utf-8-sig", "replace")) != old.hash:
        raise StaleError(path)
    revised = Revised.of(partition.id, record, text, context.provenance, change.label)
    revised.request, revised.revives = draft.request, change.revives
    revised.reason = change.reason or revised.reason
    return PlannedFile(path, before, text.encode(), revised), record


def _try_out(draft: Draft, records: dict[str, Record]) -> Json | None:
    """Puts the records in the catalog, and takes them out again. Returns a rejection by size."""
    catalog = draft.context.catalog
    before = {path: catalog.content_at(path) for path in records}
    try:
        catalog.apply(records)
        for record, change in zip(records.values(), draft.changes.values(), strict=True):
            if change.checked:
                _require_valid(catalog, record, change.old)
                if rejection := page_size.rejection(
                    draft.context, record, change.body, change.old_text
                ):
                    return rejection
    finally:
        catalog.originals.proposed = {}
        catalog.apply(before)
    return None


def _require_valid(catalog: Catalog, record: Record, old: Record | None) -> None:
    title = record.front.title
    for code, _, message in catalog.faults.get(record.path, ()):
        if code not in WARNINGS or code == "invalid-recall":
            raise refusal(code, f"{title}: {message}")
    for name in set(record.references) - set(old.references if old else ()):
        if state := catalog.hidden().get(name):
            raise refusal("broken-reference", f"{title} refers to {name}, which is {state}")


def _new_path(context: VaultContext, front: Json, taken: Container[str]) -> str:
    """Named for its title, with as much of its id as makes the name free."""
    catalog, name = context.catalog, front["id"]
    definition = catalog.vocabulary.definitions.get(str(front.get("type") or front.get("label")))
    folder = "claims/" if front["kind"] == "claim" or definition is None else definition.directory
    stem = folder + paths.portable_name(file_stem(str(front["title"])))
    for bare in (stem, *(f"{stem}-{name[:end]}" for end in range(8, len(name) + 4, 4))):
        path = f"{bare}.md"
        on_disk = paths.signature_of(context.partition.root, path)
        if not (on_disk or path in taken or catalog.having("path", normal(bare))):
            return path
    raise refusal("invalid", f"no file name is free for {stem}")
