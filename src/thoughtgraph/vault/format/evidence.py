"""Checks citations against the retained originals."""

import hashlib
import json
import os
import re
from pathlib import Path

import msgspec

from thoughtgraph.vault.format.frontmatter import RecordError
from thoughtgraph.vault.format.schema import Citation
from thoughtgraph.vault.storage import paths

_FORMAT = "knowledge-source-v1"
_FILE_KEYS = ("path", "sha256", "filename", "media_type", "size")
_TEXT_TYPE = re.compile(r"^text/|json|xml|yaml|javascript")
_TEXT_NAME = re.compile(r"\.(txt|md|csv|jsonl?|ya?ml|log|xml|html|ts|js)$", re.IGNORECASE)
_MOST_DESCRIPTOR = 8192
_MOST_TEXT = 64 * 1024 * 1024


class EvidenceError(ValueError):
    """A citation does not fit the file that it cites."""


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def descriptor_of(citation: Citation) -> tuple[str, bytes]:
    """The id and the bytes of the file that describes a citation's source."""
    about = Citation(**{key: getattr(citation, key) for key in (*_FILE_KEYS, "attribution")})
    content = (canonical({"format": _FORMAT, **msgspec.to_builtins(about)}) + "\n").encode()
    return hashlib.sha256(content).hexdigest(), content


def descriptor_path(source: str) -> str:
    return f"{paths.ARTIFACTS}/sources/{source}.json"


def files_of(citations: list[Citation]) -> set[str]:
    named = {citation.path for citation in citations if citation.path}
    return named | {descriptor_path(citation.source) for citation in citations if citation.source}


class Originals:
    """The files under `artifacts/` that records cite as evidence."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._digests: dict[str, tuple[paths.Signature | None, str]] = {}
        # The files of a publication that is being checked, which are not on disk yet.
        self.proposed: dict[str, bytes] = {}

    def exists(self, path: str) -> bool:
        return (
            paths.is_original(path) and paths.is_sound(path) and os.path.isfile(self._root / path)
        )

    def expanded(self, citation: Citation) -> Citation:
        """Raises RecordError: without its descriptor, a record cannot even be read."""
        if citation.source is None:
            if not (citation.path and citation.sha256):
                raise RecordError("a citation needs a source, or a path and a sha256")
            return citation
        described = self._described(citation.source)
        agrees = all(getattr(citation, key) == getattr(described, key) for key in _FILE_KEYS)
        if citation.path and (not agrees or (described.attribution and not citation.attribution)):
            raise RecordError(f"a citation disagrees with its source {citation.source}")
        own = msgspec.structs.asdict(citation)
        return msgspec.structs.replace(described, **{k: v for k, v in own.items() if v is not None})

    def verify(self, citation: Citation) -> str | None:
        """The passage that is cited, if one is. Raises EvidenceError."""
        try:
            self._check_file(citation)
            return self._passage(citation)
        except OSError as error:
            reason = error.strerror or error
            raise EvidenceError(f"{citation.path} cannot be read: {reason}") from None

    def lines(self, citation: Citation) -> list[str]:
        raw = self._bytes(citation.path or "", _MOST_TEXT)
        if hashlib.sha256(raw).hexdigest() != citation.sha256:
            raise EvidenceError(f"{citation.path} has changed, or is over {_MOST_TEXT >> 20} MB")
        try:
            return raw.decode("utf-8-sig").replace("\r\n", "\n").split("\n")
        except UnicodeDecodeError:
            raise EvidenceError(f"{citation.path} is not UTF-8 text") from None

    def _described(self, source: str) -> Citation:
        try:
            content = self._bytes(descriptor_path(source), _MOST_DESCRIPTOR)
            written = msgspec.json.decode(content, type=dict[str, object])
            written.pop("format", None)
            described = msgspec.convert(written, Citation)
        except (OSError, ValueError):
            raise RecordError(f"the source {source} has no readable descriptor") from None
        if descriptor_of(described) != (source, content) or not (
            described.path and described.sha256
        ):
            raise RecordError(f"the descriptor of the source {source} was changed")
        return described

    def _check_file(self, citation: Citation) -> None:
        path = citation.path or ""
        if not paths.is_original(path):
            raise EvidenceError(f"{path} is not under {paths.ARTIFACTS}/")
        digest, size = self._digest(path)
        if digest != citation.sha256 or citation.size not in (None, size):
            raise EvidenceError(f"{path} is not the file that was cited: its hash or size differs")

    def _passage(self, citation: Citation) -> str | None:
        path, quote = citation.path or "", citation.quote
        start, end = citation.start_line, citation.end_line
        if start is None and end is None:
            if quote is None:
                return None
            if not (_TEXT_TYPE.search(citation.media_type or "") or _TEXT_NAME.search(path)):
                raise EvidenceError(f"{path} is not text, so a quote from it needs its lines")
            if quote not in "\n".join(self.lines(citation)):
                raise EvidenceError(f"{path} does not have the quote")
            return quote
        if start is None or end is None or not 1 <= start <= end:
            raise EvidenceError(f"{path}: start_line and end_line come as a pair, from 1, in order")
        lines = self.lines(citation)
        if end > len(lines):
            raise EvidenceError(f"{path} has no line {end}")
        passage = "\n".join(lines[start - 1 : end])
        if quote is not None and quote not in passage:
            raise EvidenceError(f"{path} does not have the quote on those lines")
        return passage

    def _bytes(self, path: str, limit: int) -> bytes:
        if path in self.proposed:
            return self.proposed[path]
        return paths.read_inside(self._root, path, limit)

    def _digest(self, path: str) -> tuple[str, int]:
        if path in self.proposed:
            return hashlib.sha256(self.proposed[path]).hexdigest(), len(self.proposed[path])
        with paths.open_inside(self._root, path) as file:
            before, size = paths.signature_of(self._root, path), os.fstat(file.fileno()).st_size
            # A small file is hashed each time: two edits can fall within one tick of the clock.
            if size < 65536 or self._digests.get(path, (None,))[0] != before:
                self._digests[path] = before, hashlib.file_digest(file, "sha256").hexdigest()
        if paths.signature_of(self._root, path) != before:
            raise EvidenceError(f"{path} changed while it was read")
        return self._digests[path][1], size
