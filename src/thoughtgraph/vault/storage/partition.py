"""Keeps a partition's catalog, and its history in the ledger, up to date with its files."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from thoughtgraph.ledger import Ledger
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.format import vocabulary
from thoughtgraph.vault.format.evidence import Originals, files_of
from thoughtgraph.vault.format.frontmatter import RecordError
from thoughtgraph.vault.format.records import (
    MAX_BYTES,
    Finding,
    Record,
    hash_of,
    parse_record,
    text_of,
)
from thoughtgraph.vault.format.schema import Scope
from thoughtgraph.vault.storage import history, paths, snapshot
from thoughtgraph.vault.storage.catalog import Catalog, Content
from thoughtgraph.vault.storage.observe import observe
from thoughtgraph.vault.storage.watcher import Watcher

# With fewer files than this, a scan is as quick as asking a watcher.
_WORTH_WATCHING = 100
# A file changed this recently could change again within the same tick of the file system's clock.
_SETTLING_NS = 50_000_000
_UNSETTLED = (0, 0, 0, 0)
# Reading fewer files than this again costs less than saving a snapshot.
_WORTH_SAVING = 20
# A larger file counts as several, since it takes that much longer to parse.
_USUAL_SIZE = 5000
# From this many records on, a check of them all is worth saving.
_LARGE = 1000
_MOST_TEXTS, _LONGEST_KEPT = 1000, 16_000
_Signatures = Mapping[str, paths.Signature | None]


class Partition:
    """A folder of records with its catalog. Use it only while its store is locked."""

    def __init__(
        self,
        vault: str,
        root: Path,
        scope: Scope,
        ledger: Ledger,
        cache: Path,
        markers: Path | None,
    ) -> None:
        """If `markers` names a folder, the partition is watched for changes once it is large."""
        self.vault, self.root, self.scope, self.ledger = vault, root, scope, ledger
        self.id = f"{vault}/{root.name}"
        self.catalog = Catalog(vocabulary.Vocabulary(), Originals(root))
        self.position = 0
        self.checked = 0
        self.watcher: Watcher | None = None
        # Room for what others work out from it, and then keep up to date themselves.
        self.derived: dict[str, Any] = {}
        self._markers = markers
        self._snapshot_file = cache / root.name
        # How many files have been read since the snapshot was saved.
        self._unsaved = 0
        # When the latest refresh began, by the file system's clock.
        self._began = 0
        self._signatures: dict[str, paths.Signature | None] = {}
        self._vocabulary_files: dict[str, bytes | str] | None = None
        # Ids whose history may be behind their files. None, before the first look, is all.
        self._unobserved: set[str] | None = None
        self._imported: set[str] = set()
        # Recently read texts by their hash, oldest first.
        self._texts: dict[str, str] = {}

    def take_in_import(self, written: Iterable[str]) -> None:
        """Refreshes, and records the new records at these paths as imported."""
        self._imported = set(written)
        try:
            self.refresh(thorough=True)
        finally:
            self._imported = set()

    def refresh(self, *, thorough: bool = False) -> None:
        self._began = time.time_ns()
        if self._vocabulary_files is None:
            self._restore()
        self._catch_up()
        changed = self.watcher.changes() if self.watcher else None
        if changed is None or thorough or not all(map(self._is_one_file, changed)):
            self._scan()
        else:
            self.take_in(changed)
        self.checked = self.ledger.config.clock()
        self.catalog.set_time(self.checked)

    def take_in(self, changed: Iterable[str]) -> None:
        """Reads these paths again, and records what has happened to their records."""
        self._take_in({path: paths.signature_of(self.root, path) for path in changed})

    def look_again(self, names: Iterable[str]) -> None:
        """At the next refresh, compare these records with their history."""
        if self._unobserved is not None:
            self._unobserved.update(names)

    def parse(self, path: str, text: str) -> Record:
        """Reads a record of this partition. Raises RecordError if the text is not valid."""
        return self._admit(parse_record(path, text))

    def text(self, record: Record) -> str:
        """Raises StaleError unless the file is still what the catalog says."""
        if (text := self.unchanged_text(record)) is None:
            raise StaleError(record.path)
        return text

    def recent_text(self, record: Record) -> str:
        """Like `text`, but a short record that was read lately is not read again."""
        if (text := self._texts.get(record.hash)) is None:
            text = self.text(record)
            if len(self._texts) >= _MOST_TEXTS:
                del self._texts[next(iter(self._texts))]
            if len(text) <= _LONGEST_KEPT:
                self._texts[record.hash] = text
        return text

    def unchanged_text(self, record: Record) -> str | None:
        with contextlib.suppress(OSError, RecordError):
            text = text_of(paths.read_inside(self.root, record.path, MAX_BYTES))
            return text if hash_of(text) == record.hash else None
        return None

    def saved_paths(self, name: str, work: Callable[[], list[str]]) -> list[str]:
        """The records that `work` picks, by path. It is kept on disk until a record changes."""
        if len(self.catalog.files) < _LARGE:
            return work()
        with self.ledger.read() as db:
            state = [snapshot.event_hash(db, self.position), sorted(self.catalog.hidden())]
        found = snapshot.saved_list(self._snapshot_file.with_suffix(f".{name}"), state, work)
        return [path for path in found if path in self.catalog.files]

    def close(self) -> None:
        if self.watcher:
            self.watcher.close()
            self.watcher = None

    def _restore(self) -> None:
        """Starts from the snapshot, if there is one. The scan that follows finds what changed."""
        catalog = self.catalog
        self._read_vocabulary()
        with self.ledger.read() as db:
            saved = snapshot.load(self._snapshot_file, db)
        if saved is None:
            return
        catalog.restore(saved.records)
        self.position, self._signatures = saved.position, saved.signatures
        self._unobserved = {record.id for record in saved.records if not record.row}
        if saved.vocabulary == catalog.vocabulary.fingerprint:
            catalog.check(catalog.files[path] for path in saved.unusual)
        else:
            catalog.check(saved.records)
            self._unsaved = len(saved.records)

    def _save(self) -> None:
        """A record that a conflict holds back is not yet compared with its history."""
        catalog = self.catalog
        if catalog.blocked or self._unsaved < max(_WORTH_SAVING, len(catalog.files) // 500):
            return
        with self.ledger.read() as db:
            event_hash = snapshot.event_hash(db, self.position)
        saved = snapshot.Snapshot(
            self.position,
            event_hash,
            catalog.vocabulary.fingerprint,
            list(catalog.files.values()),
            catalog.unusual_paths(),
            {p: found for p, found in self._signatures.items() if p not in catalog.unreadable},
        )
        snapshot.save(self._snapshot_file, saved)
        self._unsaved = 0

    def _catch_up(self) -> None:
        """Another process may have recorded an edit that was undone before this one saw it."""
        if self._unobserved is not None:
            with self.ledger.read() as db:
                newer = history.revisions(db, "partition = ? AND seq > ?", self.id, self.position)
            self.look_again(each.body.record for each in newer)

    def _is_one_file(self, path: str) -> bool:
        """A folder that came or went, or a vocabulary, can affect anything."""
        if any(part.startswith(".") for part in path.split("/")):
            return True
        if paths.is_original(path):
            return path in self._signatures or not self.catalog.having("cites under", path)
        return path.endswith(".md") and not os.path.isdir(self.root / path)

    def _scan(self) -> None:
        catalog = self.catalog
        self._watch(len(catalog.files))
        found, attachments = paths.walk(self.root)
        if self._watch(len(found)):
            # What changed before the watcher began would go unseen.
            found, attachments = paths.walk(self.root)
        catalog.set_attachments(attachments)
        self._read_vocabulary()
        cited = {path: paths.signature_of(self.root, path) for path in catalog.keys("cites")}
        present, before = {**found, **cited}, self._signatures
        changed: dict[str, paths.Signature | None] = {}
        if present != before:
            changed = {path: now for path, now in present.items() if before.get(path, ()) != now}
            gone = [path for path in (*catalog.files, *catalog.unreadable) if path not in found]
            for path in changed.keys() - cited.keys():
                if not paths.is_candidate(path):
                    # Reading it will say what it is: a link, a special file or too deep a folder.
                    catalog.unreadable[path] = Finding(storable(path), "unsafe-path", "")
            changed |= dict.fromkeys(gone)
        for path, finding in catalog.unreadable.items():
            # The record's missing descriptor may have arrived. Nothing cites that file until the
            # record can be read, so the record is tried again.
            if "descriptor" in finding.message:
                changed[path] = found.get(path)
        self._take_in(changed)
        self._save()

    def _watch(self, files: int) -> bool:
        """Starts the watcher, if that many files are worth one. True if it did."""
        if self._markers and self.watcher is None and files >= _WORTH_WATCHING:
            with contextlib.suppress(OSError, RuntimeError):
                self.watcher = Watcher(self.root, self._markers)
                return True
        return False

    def _take_in(self, changed: _Signatures) -> None:
        """Reads the changed files into the catalog.

        Each file's signature is taken before the file is read, so that no later change is missed.
        """
        catalog = self.catalog
        originals = set(filter(paths.is_original, changed))
        citing = {record.path for path in originals for record in catalog.having("cites", path)}
        if originals:
            citing.update(catalog.unreadable)
        self._note(changed)
        readable = (found for path, found in changed.items() if path not in catalog.unreadable)
        self._unsaved += sum(1 + (found[1] // _USUAL_SIZE if found else 0) for found in readable)
        changes = {}
        for path in sorted(citing.union(filter(self._may_be_record, changed.keys() - originals))):
            content = self._read(path, anew=path in citing)
            if content is not catalog.content_at(path):
                changes[path] = content
        if changes:
            self.look_again(catalog.apply(changes))
            new = _cited_by(changes.values()) - self._signatures.keys()
            self._note({path: paths.signature_of(self.root, path) for path in new})
        self._observe()

    def _may_be_record(self, path: str) -> bool:
        """A link is looked at too, to become a finding."""
        known = paths.is_candidate(path) or path in self.catalog.unreadable
        return known or os.path.islink(self.root / path)

    def _note(self, signatures: _Signatures) -> None:
        for path, found in signatures.items():
            if found and found[3] > self._began - _SETTLING_NS:
                self._signatures[path] = _UNSETTLED
            elif found or path in self.catalog.keys("cites"):
                self._signatures[path] = found
            else:
                self._signatures.pop(path, None)

    def _admit(self, record: Record) -> Record:
        front = record.front
        if front.scope != self.scope:
            raise RecordError(
                f"its scope is {front.scope.visibility}, which is not this partition's"
            )
        citations = [self.catalog.originals.expanded(each) for each in front.evidence]
        record.cite(citations, files_of(citations))
        return record

    def _read(self, path: str, *, anew: bool) -> Content:
        """The catalog's own content, if that is still right."""
        known = self.catalog.content_at(path)
        try:
            text = text_of(paths.read_inside(self.root, path, MAX_BYTES))
            if isinstance(known, Record) and not anew and known.hash == hash_of(text):
                return known
            return self.parse(path, text)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except RecordError as error:
            finding = Finding(path, "invalid-record", str(error), error.line)
        except OSError as error:
            code = "unsafe-path" if isinstance(error, paths.UnsafePathError) else "invalid-record"
            finding = Finding(storable(path), code, storable(error.strerror or str(error)))
        return known if known == finding else finding

    def _read_vocabulary(self) -> None:
        names = [vocabulary.ACTIVE]
        with contextlib.suppress(OSError):
            listed = sorted(os.listdir(self.root / "ontologies"))
            names += [f"ontologies/{name}" for name in listed if name.endswith((".yaml", ".yml"))]
        files: dict[str, bytes | str] = {}
        for name in names:
            try:
                files[name] = paths.read_inside(self.root, name, vocabulary.MAX_BYTES)
            except FileNotFoundError:
                continue
            except OSError as error:
                files[name] = error.strerror or str(error)
        if files != self._vocabulary_files:
            self._vocabulary_files, self.catalog.vocabulary = files, vocabulary.vocabulary_of(files)
            self.catalog.check(self.catalog.files.values())

    def _observe(self) -> None:
        if self._unobserved != set():
            self.position = observe(self, self._unobserved, self._imported)
            self._unobserved = set()


class StaleError(Exception):
    """A file changed between the last refresh and its use."""


def _cited_by(contents: Iterable[Content]) -> set[str]:
    records = [each for each in contents if isinstance(each, Record)]
    return {each.path for record in records for each in record.citations if each.path}
