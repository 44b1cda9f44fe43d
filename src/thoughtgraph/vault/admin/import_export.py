"""Imports notes and partitions into a vault, and exports a partition. The source is only read."""

import codecs
import filecmp
import os
import posixpath
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import msgspec

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.errors import InputError
from thoughtgraph.text.encoding import decode_text
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.admin import imported_notes
from thoughtgraph.vault.admin.imported_notes import SourceNote
from thoughtgraph.vault.admin.sources import (
    MARKDOWN,
    Source,
    files_in,
    is_plain,
    is_record,
    source_at,
)
from thoughtgraph.vault.format.frontmatter import Json, RecordError, edited, split
from thoughtgraph.vault.format.records import MAX_BYTES, Record, normal, text_of
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.partition import Partition
from thoughtgraph.vault.storage.store import refusal

_ID_KEY = re.compile(rb"""(?m)^id: *["']?([\w-]+)""")
_TIME_KEYS = re.compile(rb"(?m)^(recorded|updated)_at: .*")


@dataclass
class Imported:
    """What an import did with each file."""

    agent: str
    vault: str
    path: str
    # New records.
    records: int = 0
    other_files: int = 0
    unchanged: int = 0
    # Pages that gained a revision, because their notes had been edited.
    updated: int = 0
    # Each has a path and a reason. What is only warned of has been imported.
    skipped: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    # Names that start with a dot, and node_modules.
    ignored: list[str] = field(default_factory=list)

    def skip(self, path: str, error: Exception) -> None:
        if isinstance(error, InputError):
            reason = error.message
        else:
            reason = getattr(error, "strerror", None) or str(error)
        self.skipped.append({"path": storable(path), "reason": storable(reason)})

    def warn(self, path: str, reason: str) -> None:
        self.warnings.append({"path": storable(path), "reason": storable(reason)})


def import_paths(
    context: VaultContext, given: Sequence[Path], *, replace: bool = False
) -> Imported:
    """A partition is copied with only its scope changed. Any other note becomes a page.

    With `replace`, an edited note is taken in even if its page has been edited too.
    """
    partition = context.partition
    report = Imported(context.caller.agent, context.store.id, str(partition.root))
    for path in given:
        if _is_within(path, partition.root) or _is_within(partition.root, path):
            raise refusal("invalid", f"{path} is, holds or is inside this very vault")
    run = _Import(context, report, replace)
    for path in given:
        source = source_at(path, lambda error: report.skip(error.filename, error))
        report.ignored += map(storable, source.ignored)
        for name in source.files:
            try:
                run.take(source, name)
            except (OSError, ValueError) as error:
                report.skip(source.prefix + name, error)
        if not path.is_dir() and not MARKDOWN.search(source.files[0]):
            report.warn(path.name, "it is not Markdown, so it is no page and no search finds it")
    # One flush for all, since one for each of thousands of files would take minutes.
    if run.written and hasattr(os, "sync"):
        os.sync()
    partition.take_in_import(run.written)
    for receipt in imported_notes.revise(context, list(run.edits.items())):
        if receipt["state"] == "published":
            report.updated += len(receipt["items"])
        else:
            report.skip(receipt["path"], ValueError(receipt["message"]))
    context.store.checkpoint(partition)
    return report


def export_folder(context: VaultContext, target: Path) -> int:
    """Byte for byte. Returns the number of files."""
    root = context.partition.root
    in_use = target.exists() and (not target.is_dir() or any(target.iterdir()))
    if in_use or _is_within(target, root):
        message = f"{target} is not empty, or is inside the vault"
        raise refusal("invalid", message, "Name a new folder.")
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = [path for path in files_in(root, _fail) if is_plain(root / path)]
    for path in files:
        (target / path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copyfile(root / path, target / path)
    return len(files)


class _Import:
    def __init__(self, context: VaultContext, report: Imported, replace: bool) -> None:
        self._visit, self._report, self._replace = context, report, replace
        self._root, catalog = context.partition.root, context.catalog
        self.written: set[str] = set()
        self.edits: dict[Record, SourceNote] = {}
        self._seen: set[Path] = set()
        self._matched: set[Record] = set()
        # Names are compared as macOS and Windows do, so that the vault can be copied there.
        self._taken = set(map(normal, (*catalog.files, *catalog.unreadable, *catalog.attachments)))

    def take(self, source: Source, path: str) -> None:
        """Raises OSError or ValueError for a file that must be skipped."""
        file, place = source.folder / path, source.place_of(path)
        if file in self._seen:
            return
        self._seen.add(file)
        if not is_plain(file):
            raise ValueError("it is a link or a special file")
        if place.count("/") > paths.MOST_DEPTH and not paths.is_original(place):
            raise ValueError(f"it is more than {paths.MOST_DEPTH} folders deep")
        if not paths.is_candidate(place):
            self._copy(file, place)
            if MARKDOWN.search(place) and not paths.is_original(place):
                self._report.warn(
                    path, "it describes the partition, so it is copied and is no page"
                )
            return
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        raw = file.read_bytes()
        text = decode_text(raw)
        if is_record(text):
            self._take_record(place, _rescoped(self._visit.partition, raw))
        else:
            self._take_note(SourceNote.read(self._visit, file, path, place, text), place)

    def _take_record(self, place: str, content: bytes) -> None:
        if _is_there(self._visit.partition, place, content):
            self._report.unchanged += 1
        else:
            self._write(place, content)

    def _take_note(self, source: SourceNote, place: str) -> None:
        page, changed = imported_notes.page_of(self._visit, source, place) or (None, True)
        if page is None or (page in self._matched and page.id != source.front["id"]):
            self._write(place, source.note.as_page(source.front).encode())
        elif not changed:
            self._matched.add(page)
            self._report.unchanged += 1
            return
        elif page.lifecycle != "active":
            raise ValueError(f"its page {page.path} is {page.lifecycle}")
        elif self._replace or imported_notes.is_untouched(self._visit, page):
            self._matched.add(page)
            self.edits[page] = source
        else:
            raise ValueError(
                f"both it and its page {page.path} have been edited, and the page is kept."
                " With --replace the note's text becomes the newest revision"
            )
        for doubt in dict.fromkeys(source.note.doubts):
            self._report.warn(place, doubt)

    def _write(self, place: str, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise ValueError(f"as a page it is larger than the limit of {MAX_BYTES:,} bytes")
        place = self._free(place)
        write_whole(paths.make_folders(self._root, place), content, sync=False)
        self.written.add(place)
        self._report.records += 1

    def _copy(self, file: Path, place: str) -> None:
        target = paths.make_folders(self._root, place)
        if os.path.lexists(target):
            if filecmp.cmp(file, target, shallow=False):
                return
            if self._visit.catalog.having("cites", place) or not _is_start_of(target, file):
                raise ValueError("another file is already there")
        elif not paths.is_original(place):
            target = self._root / (place := self._free(place))
        # A full disk must not leave part of a file under the real name.
        partial = target.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            shutil.copyfile(file, partial)
            partial.chmod(0o600)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        self.written.add(place)
        self._report.other_files += 1

    def _free(self, place: str) -> str:
        """The path or, if another file has it or one that differs only in case, the next free."""
        stem, ending = posixpath.splitext(place)
        free, numbers = place, count(2)
        while normal(free) in self._taken or os.path.lexists(self._root / free):
            free = f"{stem} ({next(numbers)}){ending}"
        self._taken.add(normal(free))
        if free != place:
            self._report.warn(place, f"another file has that name, so this one is at {free}")
        return free


def _is_start_of(part: Path, whole: Path) -> bool:
    """Whether `part` holds the first bytes of `whole`, as a copy that was cut short does."""
    if not is_plain(part):
        return False
    with open(part, "rb") as ours, open(whole, "rb") as theirs:
        return all(
            chunk == theirs.read(len(chunk)) for chunk in iter(lambda: ours.read(1 << 20), b"")
        )


def _is_there(partition: Partition, path: str, content: bytes) -> bool:
    """Whether the partition already has this record, at this path or moved elsewhere.

    Raises ValueError if a different record has its path or its id.
    """
    name = _ID_KEY.search(content)
    same_id = partition.catalog.having("id", name[1].decode()) if name else []
    for place in (*(record.path for record in same_id), path):
        if os.path.lexists(paths.inside(partition.root, place)):
            found = paths.read_inside(partition.root, place, MAX_BYTES)
            if _TIME_KEYS.sub(b"", found) != _TIME_KEYS.sub(b"", content):
                raise ValueError(f"a different record is already at {place}, and is kept")
            return True
    return False


def _rescoped(partition: Partition, raw: bytes) -> bytes:
    """One that cannot be read is copied as it is, and shows as a finding."""
    try:
        text = text_of(raw)
        front, body = split(text)
    except RecordError:
        return raw
    scope = msgspec.to_builtins(partition.scope)
    if front.get("scope") == scope:
        return raw
    encoding = "utf-8-sig" if raw.startswith(codecs.BOM_UTF8) else "utf-8"
    return edited(text, {**front, "scope": scope}, body).encode(encoding)


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _fail(error: OSError) -> None:
    raise error
