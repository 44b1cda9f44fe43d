"""Streams transcripts into the ledger, and remembers how far each has been read."""

import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import IO

import msgspec

from thoughtgraph.capture.transcripts.formats import READERS, recognise, starts_like_json
from thoughtgraph.capture.transcripts.lines import MAX_LINE, READ_ERRORS, Lines, salvage
from thoughtgraph.capture.transcripts.ordering import FileBatch, assign_order
from thoughtgraph.capture.transcripts.reader import Bookmark, Reader
from thoughtgraph.ledger import Event, Ledger, Transaction
from thoughtgraph.text.redact import identifier, storable

_BATCH = 4000
_MOST_LINES_LISTED = 100


@dataclass
class Skipped:
    path: str
    line: int | None
    reason: str


@dataclass
class ImportReport:
    files: int = 0
    unchanged_files: int = 0
    bytes: int = 0
    records: int = 0
    # These five count only what is new.
    sessions: int = 0
    steps: int = 0
    traces: int = 0
    decisions: int = 0
    events: int = 0
    unreadable_lines: int = 0
    # Last lines that their writer has not finished. The next import reads them.
    unfinished_lines: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    def append(self, events: Sequence[Event], transaction: Transaction) -> None:
        """Store the events, and count what is new."""
        totals = (
            "SELECT count(*), coalesce(sum(steps), 0), coalesce(sum(traces), 0),"
            " coalesce(sum(decisions), 0) FROM sessions"
        )
        (before,) = transaction.db.rows(totals)
        self.events += len(transaction.append(events))
        (after,) = transaction.db.rows(totals)
        for name, old, new in zip(
            ("sessions", "steps", "traces", "decisions"), before, after, strict=True
        ):
            setattr(self, name, getattr(self, name) + max(int(new - old), 0))


class Importer:
    """Call `read` for each file, and then `finish`."""

    def __init__(self, ledger: Ledger, progress: Callable[[int], None] | None = None) -> None:
        """`progress` is told each further number of bytes that has been dealt with."""
        self.report = ImportReport()
        self._ledger = ledger
        self._progress = progress or (lambda _: None)
        self._passages: dict[str, FileBatch] = {}
        self._waiting = 0

    def read(self, path: Path, *, expected: bool = True) -> None:
        """A file that was not `expected` to be a transcript is passed over in silence."""
        try:
            status = path.stat()
            if not expected and not stat.S_ISREG(status.st_mode):
                return
            if not stat.S_ISREG(status.st_mode):
                raise OSError(0, "not a regular file")
            key = sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
            mark = self._bookmark(key)
            if mark and (mark.size, mark.modified) == (status.st_size, status.st_mtime_ns):
                self.report.unchanged_files += 1
                self._progress(status.st_size)
                return
            with path.open("rb") as file:
                if not expected and not starts_like_json(file):
                    self._progress(status.st_size)
                elif not self._read_file(path, file, key, mark) and expected:
                    self._skip(path, None, "not a Claude Code or Codex transcript")
        except READ_ERRORS as error:
            self._skip(path, None, getattr(error, "strerror", None) or f"damaged: {error}")

    def finish(self) -> ImportReport:
        if self._passages:
            self._ledger.write(self._store)
            self._passages.clear()
            self._waiting = 0
        return self.report

    def _read_file(self, path: Path, file: IO[bytes], key: str, mark: Bookmark | None) -> bool:
        status = os.fstat(file.fileno())
        source = Lines(file)
        lines = iter(source)
        if mark and source.plain and mark.fingerprint == _fingerprint(file, mark.offset):
            file.seek(mark.offset)
        else:
            if source.plain:
                file.seek(0)
            name, lines = recognise(lines)
            if name is None:
                self._progress(status.st_size)
                # A file that its writer has only just begun is no mistake.
                return all(line is not None and not line.strip() for line, _ in lines)
            mark = Bookmark(name)
        mark.size, mark.modified = 0, status.st_mtime_ns
        reader = READERS[mark.format](mark, self._ledger.config.redactor)
        self.report.files += 1
        reported = 0
        try:
            for line, length in lines:
                if not self._read_line(path, reader, line):
                    break
                mark.offset += length
                self.report.bytes += length
                if len(reader.events) + self._waiting >= _BATCH:
                    self._queue(key, reader, file, source.plain)
                    self._progress(file.tell() - reported)
                    reported = file.tell()
            mark.size = status.st_size
        finally:
            self._queue(key, reader, file, source.plain)
            self._progress(max(status.st_size - reported, 0))
        return True

    def _read_line(self, path: Path, reader: Reader, line: bytes | None) -> bool:
        """False for a last line that is not finished."""
        ended = line is None or line.endswith(b"\n")
        problem = f"longer than the limit of {MAX_LINE >> 20} MB" if line is None else None
        if line is not None and _refusal(reader, line) is None:
            self.report.records += 1
        elif line is not None:
            records, whole = salvage(line)
            if not whole and not ended:
                self.report.unfinished_lines += 1
                return False
            refusals = [_refusal(reader, record) for record in records]
            self.report.records += refusals.count(None)
            problem = next(filter(None, refusals), None if whole else "not a JSON object")
        if problem:
            self.report.unreadable_lines += 1
            if self.report.unreadable_lines <= _MOST_LINES_LISTED:
                self._skip(path, reader.bookmark.lines + 1, problem)
        reader.bookmark.lines += ended
        return True

    def _queue(self, key: str, reader: Reader, file: IO[bytes], resumable: bool) -> None:
        if resumable:
            reader.bookmark.fingerprint = _fingerprint(file, reader.bookmark.offset)
        self._passages[key] = FileBatch(reader.bookmark, reader.take())
        self._waiting += len(self._passages[key].events) + 1
        if self._waiting >= _BATCH:
            self.finish()

    def _store(self, transaction: Transaction) -> None:
        """Bookmarks are committed with the events, so an interrupted import loses nothing."""
        db = transaction.db
        self.report.append(assign_order(db, list(self._passages.values())), transaction)
        marks = [(key, self._encoded(passage.bookmark)) for key, passage in self._passages.items()]
        db.insert("bookmarks", ("file", "state"), marks, replace=True)

    def _encoded(self, mark: Bookmark) -> str:
        safe = msgspec.structs.replace(
            mark,
            session=mark.session and identifier(mark.session),
            turn=mark.turn and identifier(mark.turn),
            cwd=mark.cwd and self._ledger.config.redactor.text(mark.cwd),
        )
        return msgspec.json.encode(safe).decode()

    def _bookmark(self, key: str) -> Bookmark | None:
        if key in self._passages:
            self.finish()
        with self._ledger.read() as db:
            state = db.value("SELECT state FROM bookmarks WHERE file = ?", key)
        return msgspec.json.decode(state, type=Bookmark) if state else None

    def _skip(self, path: Path, line: int | None, reason: str) -> None:
        self.report.skipped.append(Skipped(storable(str(path)), line, reason))


def _refusal(reader: Reader, record: bytes) -> str | None:
    try:
        reader.read(record)
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


def _fingerprint(file: IO[bytes], offset: int) -> str:
    position = file.tell()
    digest = sha256()
    for start in (0, max(offset - 1024, 0)):
        file.seek(start)
        digest.update(file.read(min(offset, 1024)))
    file.seek(position)
    return digest.hexdigest()[:32]
