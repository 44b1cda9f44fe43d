"""The sections of a manifest's documents as codes, kept up to date and cached on disk.

The cache holds hashes of words, and no text.
"""

import contextlib
import os
import re
import sys
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import filterfalse
from pathlib import Path

import msgspec

from thoughtgraph.gates import ENGINE_VERSION, Manifest, Unit
from thoughtgraph.gates.corpus import CodedSection, CodedText, CodedUnit, Corpus
from thoughtgraph.manifest.cache import write_cached
from thoughtgraph.manifest.documents import Document, UnavailableError, read_document
from thoughtgraph.text.outline import sections_of
from thoughtgraph.text.words import search_words

# Raise it when the same text can give other sections or words.
INDEX_VERSION = 2
_HASH_BYTES = 8
_SAVE_SECONDS = 1.5
_MOST_PIECES = 200_000
# A file's two times and its size. Empty if it is missing.
_Stamp = tuple[int, ...]
_ENDING = re.compile(r"\.\w{1,8}$")


class Vocabulary:
    """Gives each word a character of its own."""

    def __init__(self, hashes: bytes = b"") -> None:
        self.hashes = bytearray(hashes)
        # The codes for each piece of text between two spaces.
        self._words: dict[str, str] = {}
        self._others: dict[str, str] = {}
        self._numbers: dict[bytes, int] | None = None

    def code(self, word: str) -> str:
        """Empty for a word that no text has had."""
        digest, at = _hash(word), -1
        while (at := self.hashes.find(digest, at + 1)) >= 0:
            if at % _HASH_BYTES == 0:
                return _character(at // _HASH_BYTES)
        return ""

    def encode(self, text: str) -> str:
        """The words in order, and then their other forms, which would break up phrases."""
        pieces = text.split()
        if len(self._words) > _MOST_PIECES:
            self._words, self._others = {}, {}
        for piece in dict.fromkeys(filterfalse(self._words.__contains__, pieces)):
            words, others = search_words(piece)
            self._words[piece] = "".join(map(self._add, words))
            self._others[piece] = "".join(map(self._add, others))
        return "".join(
            [*map(self._words.__getitem__, pieces), *map(self._others.__getitem__, pieces)]
        )

    def text(self, document: Document) -> CodedText:
        headings = cache(self.encode)
        return CodedText.of(
            [
                CodedSection(
                    section.first_line,
                    section.last_line,
                    len(section.text.encode()),
                    headings("\n".join(section.headings)),
                    self.encode(section.text),
                )
                for section in sections_of(document.text, document.first_line)
            ]
        )

    def _add(self, word: str) -> str:
        if self._numbers is None:
            places = range(0, len(self.hashes), _HASH_BYTES)
            self._numbers = {
                bytes(self.hashes[at : at + _HASH_BYTES]): at // _HASH_BYTES for at in places
            }
        digest = _hash(word)
        if digest not in self._numbers:
            self._numbers[digest] = len(self._numbers)
            self.hashes += digest
        return _character(self._numbers[digest])


class _File(msgspec.Struct, array_like=True, gc=False):
    # The file's stamp when the file was read. None if the stamp cannot be trusted yet.
    stamp: _Stamp | None
    sha256: str
    text: CodedText


class _Stored(msgspec.Struct):
    hashes: bytes = b""
    files: dict[str, _File] = {}
    # The codes of each intent and triggers, by a hash of their text.
    descriptions: dict[bytes, tuple[str, str]] = {}


@dataclass
class _Last:
    """The latest corpus, which holds until one of these changes."""

    manifest: Manifest
    withheld: Collection[str]
    given: list[Unit]
    paths: list[str]
    stamps: Sequence[_Stamp | None] = ()
    corpus: Corpus | None = None


class SectionIndex:
    """The search index of the sections of one manifest's documents.

    Every use looks at each file's times, so an edit is always seen.
    """

    def __init__(self, manifest_path: Path, cache_folder: Path | None = None) -> None:
        self._folder = manifest_path.parent
        name = f"{_hash(str(manifest_path)).hex()}-{INDEX_VERSION}-{ENGINE_VERSION}.msgpack"
        self._path = cache_folder and cache_folder / name
        self._stored: _Stored | None = None
        self._vocabulary = Vocabulary()
        self._described: tuple[Sequence[Unit], list[tuple[str, str]]] = ((), [])
        self._last: _Last | None = None
        self._changed = False
        self._lock = threading.Lock()

    def corpus(self, manifest: Manifest, withheld: Collection[str]) -> Corpus:
        """No document of a withheld unit is opened."""
        with self._lock:
            last = self._last
            if last is None or last.manifest is not manifest or last.withheld != withheld:
                given = [unit for unit in manifest.units if unit.id not in withheld]
                paths = [f"{self._folder}/{unit.path}".replace("\\", os.sep) for unit in given]
                last = self._last = _Last(manifest, withheld, given, paths)
            stamps = list(map(_stamp, last.paths))
            if last.corpus is None or stamps != last.stamps:
                stored, files, saved = self._open(), [], time.monotonic()
                for unit, stamp in zip(last.given, stamps, strict=True):
                    files.append(self._file(stored, unit, stamp))
                    # A host ends a slow hook. The next one then goes on from here.
                    if self._changed and time.monotonic() - saved > _SAVE_SECONDS:
                        self._save(stored, manifest.units)
                        saved = time.monotonic()
                last.stamps = [file.stamp for file in files]
                last.corpus = self._corpus(stored, last, files)
                self._save(stored, manifest.units)
            return last.corpus

    def _corpus(self, stored: _Stored, last: _Last, files: list[_File]) -> Corpus:
        units = last.manifest.units
        described = dict(zip(last.manifest.by_id, self._descriptions(stored, units), strict=True))
        pairs = zip(last.given, files, strict=True)
        return Corpus(
            lru_cache(maxsize=4096)(self._vocabulary.code),
            [CodedUnit(unit.id, *described[unit.id], file.text) for unit, file in pairs],
            [CodedUnit(unit.id, *described[unit.id]) for unit in units if unit.id in last.withheld],
        )

    def _open(self) -> _Stored:
        if self._stored is None:
            self._stored = _Stored()
            with contextlib.suppress(OSError, ValueError):
                if self._path:
                    self._stored = msgspec.msgpack.decode(self._path.read_bytes(), type=_Stored)
            self._vocabulary = Vocabulary(self._stored.hashes)
        return self._stored

    def _descriptions(self, stored: _Stored, units: Sequence[Unit]) -> list[tuple[str, str]]:
        if self._described[0] is not units:
            encode, now = self._vocabulary.encode, {}
            keys = [_hash("\0".join((u.id, u.path, u.intent, *u.triggers))) for u in units]
            for key, unit in zip(keys, units, strict=True):
                if (codes := stored.descriptions.get(key)) is None:
                    intent, triggers = _description(unit)
                    codes, self._changed = (encode(intent), encode(triggers)), True
                now[key] = codes
            stored.descriptions, self._described = now, (units, [now[key] for key in keys])
        return self._described[1]

    def _file(self, stored: _Stored, unit: Unit, stamp: _Stamp) -> _File:
        known = stored.files.get(unit.path)
        if known is not None and known.stamp == stamp:
            return known
        settled = all(map(_is_settled, stamp[:2]))
        try:
            document = read_document(unit, self._folder)
        except UnavailableError:
            document = Document("", "")
        if known is None or known.sha256 != document.sha256:
            known = _File(None, document.sha256, self._vocabulary.text(document))
            stored.files[unit.path], self._changed = known, True
        known.stamp = stamp if settled else None
        self._changed |= settled
        return known

    def _save(self, stored: _Stored, units: Iterable[Unit]) -> None:
        if self._changed and self._path:
            paths = {unit.path for unit in units}
            stored.files = {path: file for path, file in stored.files.items() if path in paths}
            stored.hashes = bytes(self._vocabulary.hashes)
            with contextlib.suppress(OSError):
                write_cached(self._path, msgspec.msgpack.encode(stored))
        self._changed = False


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size


def _is_settled(written_ns: int) -> bool:
    """False if the file may be written again within the same tick of its clock."""
    tick = 50_000_000 if written_ns % 1_000_000_000 else 2_000_000_000
    return abs(time.time_ns() - written_ns) > tick


def _description(unit: Unit) -> tuple[str, str]:
    return f"{unit.intent}\n{unit.id}\n{_ENDING.sub('', unit.path)}", "\n".join(unit.triggers)


def _hash(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=_HASH_BYTES).digest()


def _character(number: int) -> str:
    """The character that stands for a word's number.

    It is never NUL or a surrogate, which UTF-8 cannot hold. Past a million, words share characters.
    """
    number = 1 + number % (sys.maxunicode - 0x800)
    return chr(number if number < 0xD800 else number + 0x800)
