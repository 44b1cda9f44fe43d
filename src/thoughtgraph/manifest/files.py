"""Finds a manifest on disk, and keeps its parsed form so that it is read only once."""

import contextlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.errors import InputError
from thoughtgraph.gates import ENGINE_VERSION, Manifest, Unit
from thoughtgraph.gates.corpus import Corpus
from thoughtgraph.gates.index import WordIndex, index_of
from thoughtgraph.manifest.cache import write_cached
from thoughtgraph.manifest.documents import Document, read_document
from thoughtgraph.manifest.nodes import MAX_BYTES
from thoughtgraph.manifest.section_index import SectionIndex

# Raise it when the same bytes can give another manifest, so that cached results are dropped.
READER_VERSION = 3

_NAMES = (
    "knowledge.yaml",
    ".well-known/knowledge.yaml",
    "knowledge.yml",
    "knowledge.json",
    "docs/knowledge.yaml",
    "doc/knowledge.yaml",
)
# Below this size, parsing is as quick as reading a cache.
_WORTH_CACHING = 8 * 1024
NOT_FOLLOWED = "manifests are read from local files only, and references are not followed"


@dataclass(frozen=True)
class ManifestFile:
    """A parsed manifest, with its source and the way to its documents."""

    path: Path
    source: bytes
    sha256: str
    manifest: Manifest
    # Set for a vault, which has no file: the last event that changed it.
    position: int | None = None
    # For a vault: the records that are held back for a reason that the ledger does not record.
    barred: dict[str, str] = field(default_factory=dict)
    # The search index of the manifest's documents. It outlives edits to the manifest.
    sections: SectionIndex | None = field(default=None, compare=False)
    # If set, only the documents at these paths are searched, whatever `manifest` is changed to.
    searchable: frozenset[str] | None = None

    @property
    def label(self) -> str:
        return str(self.path)

    def fetch(self, unit: Unit) -> Document:
        return read_document(unit, self.path.parent)

    def corpus(self, task: str, withheld: Collection[str]) -> Corpus:
        """What may be searched for the task, given the ids of the units that a rule withholds."""
        return (self.sections or SectionIndex(self.path)).corpus(self.manifest, withheld)

    @property
    def name(self) -> str:
        return self.manifest.project or self.path.parent.name

    @cached_property
    def rules(self) -> bytes:
        """The manifest as the gates saw it, in the JSON that `from_rules` reads."""
        return _rules_of(self.manifest)

    @cached_property
    def rules_sha256(self) -> str:
        return sha256(self.rules).hexdigest()


# A unit without the fields that are at their defaults, as most are.
_BriefUnit = msgspec.defstruct(
    "_BriefUnit",
    [(each.name, Any, each.default) for each in fields(Unit)],
    omit_defaults=True,
    gc=False,
)


def parse_manifest(text: str | bytes, name: str = "knowledge.yaml") -> Manifest:
    """Raises ManifestError with every rule that cannot be read. `name` is for its messages."""
    from thoughtgraph.manifest.reader import read_manifest  # A cached manifest needs no reader.

    return read_manifest(text, name)[0]


def from_rules(rules: bytes) -> Manifest:
    return msgspec.json.decode(rules, type=Manifest)


def _rules_of(manifest: Manifest) -> bytes:
    if "rules" not in manifest.derived:
        units = msgspec.convert(manifest.units, list[_BriefUnit], from_attributes=True)  # type: ignore[valid-type]
        rest = msgspec.to_builtins(replace(manifest, units=()))
        manifest.derived["rules"] = msgspec.json.encode(rest | {"units": units})
    rules: bytes = manifest.derived["rules"]
    return rules


class _Cached(msgspec.Struct):
    source: bytes
    # `rules` says the same, but filling in its defaults takes three times as long as reading them.
    manifest: Manifest
    rules: bytes
    # None where units are matched by their text, which has an index of its own.
    index: WordIndex | None


class ManifestFiles:
    """Every load reads the file, so an edit is always seen; only the parsing is saved."""

    def __init__(self, cache: Path | None = None) -> None:
        self._cache = cache
        self._loaded: dict[Path, ManifestFile] = {}

    def load(self, location: str | Path) -> ManifestFile:
        path = locate(location)
        source = read_source(path)
        known = self._loaded.get(path.absolute())
        if known is None or known.source != source:
            digest = sha256(source).hexdigest()
            sections = known.sections if known else self.sections(path.absolute())
            manifest = self._parse(source, path)
            known = ManifestFile(path.absolute(), source, digest, manifest, sections=sections)
            self._loaded[known.path] = known
        return known

    def sections(self, path: Path) -> SectionIndex:
        return SectionIndex(path, self._cache and self._cache.with_name("sections"))

    def _parse(self, source: bytes, path: Path) -> Manifest:
        if self._cache is None or len(source) < _WORTH_CACHING:
            return parse_manifest(source, str(path))
        name = sha256(os.fsencode(path.absolute())).hexdigest()[:32]
        cached = self._cache / f"{name}-{READER_VERSION}-{ENGINE_VERSION}.msgpack"
        try:
            found = msgspec.msgpack.decode(cached.read_bytes(), type=_Cached)
        except (OSError, ValueError):
            manifest = None
        else:
            if found.index:
                found.manifest.derived["index"] = found.index
            if found.source == source:
                found.manifest.derived["rules"] = found.rules
                return found.manifest
            from thoughtgraph.manifest.reparse import reparse

            manifest = reparse(found.manifest, found.source, source, str(path))
        manifest = manifest or parse_manifest(source, str(path))
        index = None if manifest.relevance == "sections" else index_of(manifest)
        with contextlib.suppress(OSError):
            content = _Cached(source, manifest, _rules_of(manifest), index)
            write_cached(cached, msgspec.msgpack.encode(content))
        return manifest


def not_followed() -> InputError:
    return InputError("manifest.remote", NOT_FOLLOWED, "Name each manifest as a file of its own.")


def locate(location: str | Path, base: Path = Path()) -> Path:
    if re.match(r"[a-z][a-z0-9+]+:/", str(location), re.IGNORECASE):
        message = f"{location} is a URL, and manifests are read from local files only"
        raise InputError("manifest.remote", message, "Download it, and name the file.")
    path = base / os.path.expanduser(location)
    if not os.path.isdir(path):
        return path
    return next((path / name for name in _NAMES if os.path.isfile(path / name)), path / _NAMES[0])


def read_source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # One byte too many is enough for the reader to refuse it. A pipe has no size.
            return file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES) + 1)
    except (OSError, ValueError) as error:
        message = f"{path}: {getattr(error, 'strerror', None) or error}"
        remedy = "Name a knowledge.yaml, or the folder that holds one. `init` drafts one."
        raise InputError("manifest.not-found", message, remedy) from None
