"""One partition: its folder, its catalog, and keeping the catalog and the ledger up with the
files.
"""

import contextlib
import os
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from thoughtgraph.ledger import Event, Ledger
from thoughtgraph.redact import identifier, storable
from thoughtgraph.vault import history, paths, vocabulary
from thoughtgraph.vault.catalog import Catalog, Content
from thoughtgraph.vault.evidence import Originals
from thoughtgraph.vault.frontmatter import RecordError
from thoughtgraph.vault.history import Known, Revised
from thoughtgraph.vault.records import MAX_BYTES, Finding, Record, hash_of, parse_record, text_of
from thoughtgraph.vault.schema import Scope
from thoughtgraph.vault.watching import Watcher

# With fewer files than this, a scan is as quick as asking a watcher.
_WORTH_WATCHING = 100
# A file changed this recently could change again within the same tick of the file system's clock.
_SETTLING_NS = 50_000_000
_BATCH = 2000


class Partition:
    """Use it only while its store is locked."""

    def __init__(
        self, vault: str, root: Path, scope: Scope, ledger: Ledger, markers: Path | None
    ) -> None:
        """With a folder for `markers`, it is watched once it is large."""
        self.vault, self.root, self.scope, self.ledger = vault, root, scope, ledger
        self.id = f"{vault}/{root.name}"
        self.catalog = Catalog(vocabulary.Vocabulary(), Originals(root))
        self.position = 0
        self.checked = 0
        self.watcher: Watcher | None = None
        self._markers = markers
        self._signatures: dict[str, paths.Signature | None] = {}
        self._vocabulary_files: dict[str, bytes | str] | None = None
        # Ids whose history may be behind their files. None, before the first look, is all.
        self._unobserved: set[str] | None = None

    def refresh(self, *, thorough: bool = False) -> None:
        changed = self.watcher.changes() if self.watcher else None
        if changed is None or thorough or not all(map(self._is_one_file, changed)):
            self._scan()
        else:
            self.take_in(changed)
        self.checked = self.ledger.rules.clock()
        self.catalog.set_time(self.checked)

    def take_in(self, changed: Iterable[str]) -> None:
        """Reads these paths again, and records what has happened to their records."""
        catalog, changed = self.catalog, set(changed)
        cited = {path for path in changed if path.startswith(f"{paths.ARTIFACTS}/")}
        again = {record.path for path in cited for record in catalog.having("cites", path)}
        again |= set(catalog.unreadable) if cited else set()
        for path in changed:
            self._note(path)
        candidates = {
            p
            for p in changed - cited
            if paths.is_candidate(p) or p in catalog.unreadable or os.path.islink(self.root / p)
        }
        read = {path: self._read(path, path in again) for path in sorted(candidates | again)}
        if changes := {
            path: content
            for path, content in read.items()
            if content is not catalog.content_at(path)
        }:
            names = catalog.apply(changes)
            if self._unobserved is not None:
                self._unobserved |= names
            for path in self._cited_by(changes.values()) - self._signatures.keys():
                self._note(path)
        self._observe()

    def look_again(self, names: Iterable[str]) -> None:
        """At the next refresh, compare these records with their history."""
        if self._unobserved is not None:
            self._unobserved.update(names)

    def parse(self, path: str, text: str) -> Record:
        """Raises RecordError."""
        record = parse_record(path, text)
        if record.front.scope != self.scope:
            raise RecordError(
                f"its scope is {record.front.scope.visibility}, which is not this partition's"
            )
        record.citations = [self.catalog.originals.expanded(each) for each in record.front.evidence]
        return record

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

    def _is_one_file(self, path: str) -> bool:
        """A folder that came or went, or a vocabulary, can affect anything."""
        if any(part.startswith(".") for part in path.split("/")):
            return True
        if path.startswith(f"{paths.ARTIFACTS}/"):
            return path in self._signatures or not self.catalog.having("cites under", path)
        return path.endswith(".md") and not os.path.isdir(self.root / path)

    def _scan(self) -> None:
        found: dict[str, paths.Signature | None] = dict(paths.walk(self.root))
        if self._markers and self.watcher is None and len(found) >= _WORTH_WATCHING:
            with contextlib.suppress(OSError, RuntimeError):
                self.watcher = Watcher(self.root, self._markers)
                found = dict(paths.walk(self.root))
        self._read_vocabulary()
        found |= {path: paths.signature_of(self.root, path) for path in self.catalog.keys("cites")}
        changed = {path for path, now in found.items() if self._signatures.get(path, ()) != now}
        gone = (self.catalog.files.keys() | self.catalog.unreadable.keys()) - found.keys()
        # One of those may have lacked only a descriptor, which nothing cites yet.
        waiting = {
            path
            for path, finding in self.catalog.unreadable.items()
            if "descriptor" in finding.message
        }
        for path in (
            path
            for path in changed
            if path not in self.catalog.keys("cites") and not paths.is_candidate(path)
        ):
            self.catalog.unreadable[path] = Finding(
                storable(path), "unsafe-path", "it is not a plain file, or is too deep"
            )
        self.take_in(changed | gone | waiting)

    def _note(self, path: str) -> None:
        found = paths.signature_of(self.root, path)
        if found and time.time_ns() - found[3] < _SETTLING_NS:
            self._signatures[path] = (0, 0, 0, 0)
        elif found or path in self.catalog.keys("cites"):
            self._signatures[path] = found
        else:
            self._signatures.pop(path, None)

    def _read(self, path: str, anew: bool) -> Content:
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
        """An edit from outside is a revision like any other, though its file is left as it is."""
        if self._unobserved == set():
            return
        catalog = self.catalog
        with self.ledger.read() as db:
            known = history.known(
                db, self.id, None if self._unobserved is None else list(self._unobserved)
            )
        wanted = {*known, *catalog.keys("id")} if self._unobserved is None else self._unobserved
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
        catalog.forget()
        self._unobserved = set()

    def _event(self, name: str, last: Known | None) -> Event | None:
        record, text = self.catalog.find(name), ""
        if record is None and (
            last is None or last.hash is None or self.catalog.having("id", name)
        ):
            return None
        if (
            record is not None
            and last
            and (last.hash, last.path) == (record.hash, identifier(record.path))
        ):
            return None
        if record is not None:
            try:
                text = self.text(record)
            except StaleError:
                return None  # It has changed again, and the next look will see that.
            if last:
                _overrule(record, last)
                record.revision = max(record.front.revision, last.revision + 1)
            marks = ("external-edit", "edited externally") if last else ("observed", "observed")
            body = Revised.of(self.id, record, text, *marks)
        elif last:
            body = Revised(
                partition=self.id, record=name, revision=last.revision, path=last.path,
                provenance="external-unavailable", change="removed",
            )  # fmt: skip
        key = f"{self.id} {name} {last.seq if last else 0}"
        blobs = {body.hash: text.encode()} if body.hash else None
        return Event(body, self.ledger.rules.clock(), "vault", key, blobs=blobs)

    def _cited_by(self, contents: Iterable[Content]) -> set[str]:
        records = [each for each in contents if isinstance(each, Record)]
        return {each.path for record in records for each in record.citations if each.path}


class StaleError(Exception):
    """A file changed between the last refresh and its use."""


def _overrule(record: Record, last: Known) -> None:
    record.lifecycle, record.successor = record.front.lifecycle, record.front.superseded_by
    if last.tombstone and record.lifecycle != "withdrawn":
        record.lifecycle, record.successor = last.tombstone, record.successor or last.successor
