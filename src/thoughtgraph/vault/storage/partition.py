"""One partition: keeps its catalog, and its history in the ledger, up with its files."""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from thoughtgraph.core.times import format_time
from thoughtgraph.ledger import Event, Ledger
from thoughtgraph.text.redact import identifier, storable
from thoughtgraph.vault.format import vocabulary
from thoughtgraph.vault.format.evidence import Originals
from thoughtgraph.vault.format.frontmatter import RecordError
from thoughtgraph.vault.format.records import (
    MAX_BYTES,
    Finding,
    Record,
    hash_of,
    instant,
    parse_record,
    text_of,
)
from thoughtgraph.vault.format.schema import Scope
from thoughtgraph.vault.storage import history, parse_cache, paths
from thoughtgraph.vault.storage.catalog import Catalog, Content
from thoughtgraph.vault.storage.history import Known, Revised
from thoughtgraph.vault.storage.watcher import Watcher

# With fewer files than this, a scan is as quick as asking a watcher.
_WORTH_WATCHING = 100
# A file changed this recently could change again within the same tick of the file system's clock.
_SETTLING_NS = 50_000_000
_UNSETTLED = (0, 0, 0, 0)
# Parsing fewer files than this again costs less than writing down what was parsed.
_WORTH_SAVING = 200
_BATCH = 2000
_Signatures = Mapping[str, paths.Signature | None]


class Partition:
    """Use it only while its store is locked."""

    def __init__(
        self,
        vault: str,
        root: Path,
        scope: Scope,
        ledger: Ledger,
        cache: Path,
        markers: Path | None,
    ) -> None:
        """With a folder for `markers`, it is watched once it is large."""
        self.vault, self.root, self.scope, self.ledger = vault, root, scope, ledger
        self.id = f"{vault}/{root.name}"
        self.catalog = Catalog(vocabulary.Vocabulary(), Originals(root))
        self.position = 0
        self.checked = 0
        self.watcher: Watcher | None = None
        # Room for what others work out from it, and then keep up to date themselves.
        self.derived: dict[str, Any] = {}
        self._markers = markers
        self._parsed_file = cache / root.name
        self._parsed: dict[str, parse_cache.Parsed] = {}
        # How many records differ from those in that file.
        self._unsaved = 0
        # When the latest refresh began, by the file system's clock.
        self._began = 0
        self._signatures: dict[str, paths.Signature | None] = {}
        self._vocabulary_files: dict[str, bytes | str] | None = None
        # Ids whose history may be behind their files. None, before the first look, is all.
        self._unobserved: set[str] | None = None
        self._imported: set[str] = set()

    def take_in_import(self, written: Iterable[str]) -> None:
        """Refreshes, and records the new records at these paths as imported."""
        self._imported = set(written)
        try:
            self.refresh(thorough=True)
        finally:
            self._imported = set()

    def refresh(self, *, thorough: bool = False) -> None:
        self._began = time.time_ns()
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
        """Raises RecordError."""
        return self._admit(parse_record(path, text))

    def text(self, record: Record) -> str:
        """Raises StaleError unless the file is still what the catalog says."""
        with contextlib.suppress(OSError, RecordError):
            text = text_of(paths.read_inside(self.root, record.path, MAX_BYTES))
            if hash_of(text) == record.hash:
                return text
        raise StaleError(record.path)

    def close(self) -> None:
        if self.watcher:
            self.watcher.close()
            self.watcher = None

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
        found, attachments = paths.walk(self.root)
        if self._markers and self.watcher is None and len(found) >= _WORTH_WATCHING:
            with contextlib.suppress(OSError, RuntimeError):
                self.watcher = Watcher(self.root, self._markers)
                # What changed before the watcher began would go unseen.
                found, attachments = paths.walk(self.root)
        catalog.set_attachments(attachments)
        self._read_vocabulary()
        cited = {path: paths.signature_of(self.root, path) for path in catalog.keys("cites")}
        changed = {
            path: now
            for path, now in {**found, **cited}.items()
            if self._signatures.get(path, ()) != now
        }
        for path in changed.keys() - cited.keys():
            if not paths.is_candidate(path):
                # Reading it will say what it is: a link, a special file or too deep a folder.
                catalog.unreadable[path] = Finding(storable(path), "unsafe-path", "")
        for path, finding in catalog.unreadable.items():
            # Its descriptor may have come, which nothing cites until the record can be read.
            if "descriptor" in finding.message:
                changed[path] = found.get(path)
        changed |= dict.fromkeys((catalog.files.keys() | catalog.unreadable.keys()) - found.keys())

        if not catalog.files:
            self._parsed = parse_cache.load(self._parsed_file)
        self._take_in(changed)
        self._unsaved += len(self._parsed)
        self._parsed = {}
        if self._unsaved >= max(_WORTH_SAVING, len(catalog.files) // 20):
            parse_cache.save(self._parsed_file, catalog.files.values(), self._signatures)
            self._unsaved = 0

    def _take_in(self, changed: _Signatures) -> None:
        """Each signature is taken before its file is read, so no later change is missed."""
        catalog = self.catalog
        originals = set(filter(paths.is_original, changed))
        citing = {record.path for path in originals for record in catalog.having("cites", path)}
        if originals:
            citing.update(catalog.unreadable)
        self._note(changed)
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
        record.citations = [self.catalog.originals.expanded(each) for each in front.evidence]
        return record

    def _read(self, path: str, *, anew: bool) -> Content:
        """The catalog's own content, if that is still right."""
        known, saved = self.catalog.content_at(path), self._parsed.pop(path, None)
        try:
            if saved and saved.signature == self._signatures.get(path) != _UNSETTLED:
                return self._admit(saved.record(path))
            text = text_of(paths.read_inside(self.root, path, MAX_BYTES))
            if isinstance(known, Record) and not anew and known.hash == hash_of(text):
                return known
            record = self.parse(path, text)
            self._unsaved += 1
            return record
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
        """An edit from outside is a revision like any other, though its file is left as it is."""
        if self._unobserved == set():
            return
        catalog = self.catalog
        unobserved = None if self._unobserved is None else list(self._unobserved)
        with self.ledger.read() as db:
            known = history.known(db, self.id, unobserved)
        wanted = {*known, *catalog.keys("id")} if unobserved is None else set(unobserved)
        names = sorted(wanted - catalog.blocked)
        events = filter(None, (self._event(name, known.get(name)) for name in names))
        fresh: list[str] = []
        while batch := list(islice(events, _BATCH)):
            self.ledger.append(batch)
            fresh += [event.body.record for event in batch if isinstance(event.body, Revised)]
        with self.ledger.read() as db:
            known |= history.known(db, self.id, fresh)
            self.position = history.position_of(db, self.id)
        for name in names:
            if (record := catalog.find(name)) and (last := known.get(name)):
                _overrule(record, last)
                record.revision, record.row, record.writer = last.revision, last.id, last.writer
                catalog.by_row[last.id] = record
                catalog.classify(record)
                if record.revision > record.front.revision:
                    self._note_outside_change(record)
        catalog.forget()
        self._unobserved = set()

    def _note_outside_change(self, record: Record) -> None:
        """A renamed file keeps its writer and its time. An edited one has the time of the edit."""
        with self.ledger.read() as db:
            past = history.revisions(db, "record = ? AND partition = ?", record.id, self.id)
        present = (each for each in past if each.body.hash)
        same = list(takewhile(lambda each: each.body.hash == record.hash, present))
        if same and same[-1].body.provenance == "agent":
            record.writer = same[-1].agent
        elif same and same[-1].body.provenance == "external-edit":
            # The edit may have been noticed days later, and a copied file has a later time still.
            file = paths.signature_of(self.root, record.path)
            at = min(same[-1].at, file[2] // 1000 if file else same[-1].at)
            if at > (instant(record.front.updated_at) or 0):
                self.catalog.set_edited(record, format_time(at))

    def _event(self, name: str, last: Known | None) -> Event | None:
        """None if the history is up to date. An id that several files have gains no revision."""
        found, blobs = self.catalog.having("id", name), None
        if not found and last and last.hash:
            body = Revised(
                partition=self.id,
                record=name,
                revision=last.revision,
                path=last.path,
                provenance="external-unavailable",
                change="removed",
            )
        elif len(found) == 1 and not _is_as_known(record := found[0], last):
            try:
                text = self.text(record)
            except StaleError:
                return None  # It has changed again, and the next look will see that.
            provenance, change = "observed", "observed"
            if last:
                provenance, change = "external-edit", "edited externally"
                _overrule(record, last)
                record.revision = max(record.front.revision, last.revision + 1)
            if record.path in self._imported:
                provenance, change = "import", "imported"
            body = Revised.of(self.id, record, text, provenance, change)
            blobs = {record.hash: text.encode()}
        else:
            return None
        key = f"{self.id} {name} {last.seq if last else 0}"
        return Event(body, self.ledger.config.clock(), "vault", key, blobs=blobs)


class StaleError(Exception):
    """A file changed between the last refresh and its use."""


def _cited_by(contents: Iterable[Content]) -> set[str]:
    records = [each for each in contents if isinstance(each, Record)]
    return {each.path for record in records for each in record.citations if each.path}


def _is_as_known(record: Record, last: Known | None) -> bool:
    if last is None or last.hash != record.hash:
        return False
    # The ledger masks a path that holds a secret, and shortens a long one.
    return last.path == record.path or last.path == identifier(record.path)


def _overrule(record: Record, last: Known) -> None:
    """Once seen withdrawn or superseded it stays so, whatever its file says later."""
    record.lifecycle, record.successor = record.front.lifecycle, record.front.superseded_by
    if last.tombstone and record.lifecycle != "withdrawn":
        record.lifecycle, record.successor = last.tombstone, record.successor or last.successor
