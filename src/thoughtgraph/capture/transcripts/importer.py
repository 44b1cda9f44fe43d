"""Streams hosts' history into the ledger, and remembers how far each file has been read."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

import msgspec

from thoughtgraph.capture.transcripts import formats
from thoughtgraph.capture.transcripts.bookmark import Bookmark
from thoughtgraph.capture.transcripts.builder import EventBuilder, reading_version
from thoughtgraph.capture.transcripts.format_changes import format_warnings
from thoughtgraph.capture.transcripts.lines import MAX_LINE, READ_ERRORS, Lines
from thoughtgraph.capture.transcripts.ordering import FileBatch, assign_order
from thoughtgraph.capture.transcripts.report import ImportReport, Skipped
from thoughtgraph.errors import InputError
from thoughtgraph.hosts.base import HistoryReader, Host
from thoughtgraph.hosts.registry import all_hosts
from thoughtgraph.ledger import Ledger, Transaction
from thoughtgraph.ledger.external_sqlite import foreign_database, is_sqlite
from thoughtgraph.text.redact import identifier, storable

_BATCH = 3000
_MOST_LINES_LISTED = 100


@dataclass
class _Reading:
    """One file while it is being read."""

    key: str
    bookmark: Bookmark
    builder: EventBuilder
    reader: HistoryReader


class Importer:
    """Reads history files of any host. Call `read` for each file, and then `finish`."""

    def __init__(
        self,
        ledger: Ledger,
        progress: Callable[[int], None] | None = None,
        *,
        keep: str = "steps",
        report: ImportReport | None = None,
    ) -> None:
        """`progress` is told each further number of bytes that has been dealt with."""
        self.report = report or ImportReport()
        self.report.keep = keep
        self._ledger = ledger
        self._progress = progress or (lambda _: None)
        self._keeps_conversation = keep == "conversation"
        self._batches: dict[str, FileBatch] = {}
        self._bookmarks: dict[str, Bookmark] = {}
        self._waiting = 0
        self._unreported = 0

    @cached_property
    def _hosts(self) -> dict[str, Host]:
        return all_hosts()

    def read(self, path: Path, *, expected: bool = True, session: str | None = None) -> None:
        """A file that was not `expected` to be a transcript is passed over in silence.

        A database holds many sessions. Give `session` to read only that one.
        """
        try:
            status = path.stat()
            self._unreported = status.st_size
            if stat.S_ISREG(status.st_mode):
                self._read_changed(path, expected, session)
            elif expected:
                self._skip(path, None, "not a regular file")
        except READ_ERRORS as error:
            self._skip(path, None, getattr(error, "strerror", None) or f"damaged: {error}")
        except InputError as error:
            self._skip(path, None, error.message)
        self._advance(self._unreported)

    def finish(self) -> ImportReport:
        self._store_waiting()
        self.report.warnings = list(format_warnings(self._bookmarks.values()))
        return self.report

    def _read_changed(self, path: Path, expected: bool, session: str | None) -> None:
        key = sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
        mark, state = self._stored_bookmark(key), file_state(path)
        if mark and (mark.size, mark.modified) == state:
            self.report.unchanged_files += 1
            return
        if is_sqlite(path):
            known = self._read_database(path, key, state, session)
        else:
            with path.open("rb") as file:
                could_be = expected or formats.starts_like_json(file)
                known = could_be and self._read_file(path, file, key, mark, state)
        if not known and expected:
            names = [host.title for host in self._hosts.values() if host.history_formats]
            self._skip(path, None, f"not a transcript of {', '.join(names)}")

    def _read_file(
        self, path: Path, file: IO[bytes], key: str, mark: Bookmark | None, state: tuple[int, int]
    ) -> bool:
        """Returns whether the file is a host's history."""
        if mark and mark.offset and mark.fingerprint == _fingerprint(file, mark.offset):
            self._read_lines(self._begin(path, key, mark, state), file, state[0])
        elif host := formats.host_of_lines(file, self._hosts.values()):
            self._read_lines(self._begin(path, key, Bookmark(host.name), state), file, state[0])
        elif found := formats.document_in(file, self._hosts.values()):
            reading = self._begin(path, key, Bookmark(found[0].name), state)
            self._read_records(reading, [found[1]], state[0])
            self.report.bytes += state[0]
        else:
            # A file that its writer has only just begun is no mistake.
            return formats.is_blank(file)
        self.report.files += 1
        return True

    def _read_database(
        self, path: Path, key: str, state: tuple[int, int], only: str | None
    ) -> bool:
        """Each thread is read as if it were a file, and has a bookmark of its own."""
        with foreign_database(path) as db:
            hosts = (host for host in self._hosts.values() if host.recognises_database(db.tables))
            if (host := next(hosts, None)) is None:
                return False
            for thread, session, seen in list(host.database_threads(db.query)):
                own_key = sha256(f"{key} {thread}".encode(errors="replace")).hexdigest()[:32]
                if only in (None, session):
                    mark = self._stored_bookmark(own_key)
                    if not mark or (mark.size, mark.modified) != seen:
                        reading = self._begin(path, own_key, Bookmark(host.name), seen)
                        self._read_records(
                            reading, host.database_records(db.query, thread), seen[0]
                        )
        self.report.files += 1
        if only is None:
            self.report.bytes += state[0]
            self._read_records(self._begin(path, key, Bookmark(host.name), state), [], state[0])
        return True

    def _begin(self, path: Path, key: str, mark: Bookmark, state: tuple[int, int]) -> _Reading:
        host, keeps = self._hosts[mark.format], self._keeps_conversation
        mark.size, mark.modified = 0, state[1]
        mark.version, mark.records = reading_version(host, keeps), 0
        redactor = self._ledger.config.redactor
        builder = EventBuilder(
            host, path, redactor, keeps_conversation=keeps, modified=file_state(path)[1] // 1000
        )
        return _Reading(key, mark, builder, host.reader(builder))

    def _read_records(
        self, reading: _Reading, records: Iterable[dict[str, Any]], size: int
    ) -> None:
        for reading.builder.line, record in enumerate(records, start=1):
            self._note_line(reading, [_rejection_reason(reading, record)], whole=True)
            if len(reading.builder.events) + self._waiting >= _BATCH:
                self._queue(reading)
        reading.reader.finish()
        reading.bookmark.size = size
        self._queue(reading)

    def _read_lines(self, reading: _Reading, file: IO[bytes], size: int) -> None:
        """Lines that were stored before are read again, without storing: links need the context."""
        mark, builder = reading.bookmark, reading.builder
        file.seek(0)
        source, stored, offset, reported = Lines(file), mark.offset, 0, 0
        builder.line = 1
        try:
            for line, length in source:
                ended = line is None or line.endswith(b"\n")
                records, whole = formats.records_in(line) if line else ((), False)
                if not whole and not ended:
                    self.report.unfinished_lines += 1
                    break
                reasons = [_rejection_reason(reading, record) for record in records]
                offset += length
                if offset == stored:
                    builder.take()
                elif offset > stored:
                    too_long = f"longer than the limit of {MAX_LINE >> 20} MB"
                    self._note_line(reading, reasons if line else [too_long], whole)
                    self.report.bytes += length
                    mark.offset = offset
                    if len(builder.events) + self._waiting >= _BATCH:
                        self._queue(reading, file if source.plain else None)
                        self._advance(file.tell() - reported)
                        reported = file.tell()
                builder.line += ended
            reading.reader.finish()
            mark.size = size
        finally:
            self._queue(reading, file if source.plain else None)

    def _note_line(self, reading: _Reading, reasons: list[str | None], whole: bool) -> None:
        """Count a line's records. Each reason is None, or why that record could not be used."""
        self.report.records += reasons.count(None)
        if problem := next(filter(None, reasons), None if whole else "not a JSON object"):
            self.report.unreadable_lines += 1
            if self.report.unreadable_lines <= _MOST_LINES_LISTED:
                self._skip(reading.builder.path, reading.builder.line, problem)

    def _queue(self, reading: _Reading, resumable: IO[bytes] | None = None) -> None:
        mark, builder = reading.bookmark, reading.builder
        if resumable:
            mark.fingerprint = _fingerprint(resumable, mark.offset)
        unknown = builder.unknown_kinds
        self.report.unknown_records += max(unknown.total() - sum(mark.unknown.values()), 0)
        mark.unknown, mark.lacks_prompt = dict(unknown), builder.lacks_prompt
        mark.session = builder.session and identifier(builder.session)
        self._bookmarks[reading.key] = mark
        self._batches[reading.key] = batch = FileBatch(mark, builder.take())
        self._waiting += len(batch.events) + 1
        if self._waiting >= _BATCH:
            self._store_waiting()

    def _store_waiting(self) -> None:
        if self._batches:
            self._ledger.write(self._store)
            self._batches.clear()
            self._waiting = 0

    def _store(self, transaction: Transaction) -> None:
        """Bookmarks are committed with the events, so an interrupted import loses nothing."""
        db = transaction.db
        self.report.append(assign_order(db, list(self._batches.values())), transaction)
        marks = [
            (key, msgspec.json.encode(batch.bookmark).decode())
            for key, batch in self._batches.items()
        ]
        db.insert("bookmarks", ("file", "state"), marks, replace=True)

    def _stored_bookmark(self, key: str) -> Bookmark | None:
        """None also for a file that was read in another way than it would be now."""
        if key in self._batches:
            self._store_waiting()
        with self._ledger.read() as db:
            state = db.value("SELECT state FROM bookmarks WHERE file = ?", key)
        mark = msgspec.json.decode(state, type=Bookmark) if state else None
        if mark is None or mark.format not in self._hosts:
            return None
        current = reading_version(self._hosts[mark.format], self._keeps_conversation)
        return mark if mark.version == current else None

    def _advance(self, count: int) -> None:
        count = max(min(count, self._unreported), 0)
        self._unreported -= count
        self._progress(count)

    def _skip(self, path: Path, line: int | None, reason: str) -> None:
        self.report.skipped.append(Skipped(storable(str(path)), line, storable(reason)))


def file_state(path: Path) -> tuple[int, int]:
    """A file's size and time of change. A live SQLite database changes in its log first."""
    status = path.stat()
    with suppress(OSError):
        log = os.stat(f"{path}-wal")
        return status.st_size + log.st_size, max(status.st_mtime_ns, log.st_mtime_ns)
    return status.st_size, status.st_mtime_ns


def _rejection_reason(reading: _Reading, record: dict[str, Any]) -> str | None:
    """Give the reader a record. Returns why it could not be used, or None."""
    reading.bookmark.records += 1
    try:
        reading.reader.read(record)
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
