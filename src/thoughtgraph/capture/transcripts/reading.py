"""Turns one history file into batches of events. It knows nothing of the ledger."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from thoughtgraph.capture.transcripts import formats
from thoughtgraph.capture.transcripts.bookmark import (
    BATCH,
    Bookmark,
    FileBatch,
    file_state,
    reading_version,
)
from thoughtgraph.capture.transcripts.builder import EventBuilder
from thoughtgraph.capture.transcripts.lines import MAX_LINE, Lines
from thoughtgraph.capture.transcripts.report import ImportReport
from thoughtgraph.hosts.base import HistoryReader, Host
from thoughtgraph.text.redact import Redactor, identifier

_BUFFER = 128 * 1024


@dataclass
class _Reading:
    """One file while it is being read."""

    key: str
    bookmark: Bookmark
    builder: EventBuilder
    reader: HistoryReader


@dataclass
class FileReader:
    """Reads files with their hosts' readers, and counts in `report` what it read."""

    hosts: dict[str, Host]
    redactor: Redactor
    report: ImportReport
    # Is given a file's key and each batch of its events, in order.
    hand_over: Callable[[str, FileBatch], None]
    # Is told each further number of bytes of a long file that has been read.
    advance: Callable[[int], None] = lambda _: None

    def read(self, path: Path, key: str, mark: Bookmark | None, *, expected: bool) -> bool:
        """Goes on from the bookmark. Returns whether the file is a host's history."""
        state = file_state(path)
        with path.open("rb", buffering=_BUFFER) as file:
            could_be = expected or formats.starts_like_json(file)
            return could_be and self._read_file(path, file, key, mark, state)

    def read_thread(
        self,
        path: Path,
        key: str,
        host: Host,
        state: tuple[int, int],
        records: Iterable[dict[str, Any]],
    ) -> None:
        """Reads the records that a database holds of one thread."""
        self._read_records(self._begin(path, key, Bookmark(host.name), state), records, state[0])

    def _read_file(
        self, path: Path, file: IO[bytes], key: str, mark: Bookmark | None, state: tuple[int, int]
    ) -> bool:
        if mark and mark.offset and mark.fingerprint == _fingerprint(file, mark.offset):
            self._read_lines(self._begin(path, key, mark, state), file, state[0])
        elif host := formats.host_of_lines(file, self.hosts.values()):
            self._read_lines(self._begin(path, key, Bookmark(host.name), state), file, state[0])
        elif found := formats.document_in(file, self.hosts.values()):
            reading = self._begin(path, key, Bookmark(found[0].name), state)
            self._read_records(reading, [found[1]], state[0])
            self.report.bytes += state[0]
        else:
            # A file that its writer has only just begun is no mistake.
            return formats.is_blank(file)
        self.report.files += 1
        return True

    def _begin(self, path: Path, key: str, mark: Bookmark, state: tuple[int, int]) -> _Reading:
        host, keeps = self.hosts[mark.format], self.report.keep == "conversation"
        mark.size, mark.modified = 0, state[1]
        mark.version, mark.records = reading_version(host, keeps), 0
        modified = file_state(path)[1] // 1000
        builder = EventBuilder(
            host,
            path,
            self.redactor,
            keeps_conversation=keeps,
            modified=modified,
        )
        return _Reading(key, mark, builder, host.reader(builder))

    def _read_records(
        self, reading: _Reading, records: Iterable[dict[str, Any]], size: int
    ) -> None:
        for reading.builder.line, record in enumerate(records, start=1):
            self._note_line(reading, [_rejection_reason(reading, record)], whole=True)
            if len(reading.builder.events) >= BATCH:
                self._queue(reading)
        reading.reader.finish()
        reading.bookmark.size = size
        self._queue(reading)

    def _read_lines(self, reading: _Reading, file: IO[bytes], size: int) -> None:
        """Lines that were stored before are read again, without storing: links need the context."""
        mark, builder = reading.bookmark, reading.builder
        file.seek(0)
        source, stored, offset, reported = Lines(file), mark.offset, 0, 0
        builder.line, builder.is_replaying = 1, stored > 0
        try:
            for line, length in source:
                ended = line is None or line.endswith(b"\n")
                records, whole = formats.records_in(line) if line else ((), False)
                if not whole and not ended:
                    self.report.unfinished_lines += 1
                    break
                builder.is_replaying &= offset + length <= stored
                reasons = [_rejection_reason(reading, record) for record in records]
                offset += length
                if offset == stored:
                    builder.take()
                    builder.is_replaying = False
                elif offset > stored:
                    too_long = f"longer than the limit of {MAX_LINE >> 20} MB"
                    self._note_line(reading, reasons if line else [too_long], whole)
                    self.report.bytes += length
                    mark.offset = offset
                    if len(builder.events) >= BATCH:
                        self._queue(reading, file if source.plain else None)
                        self.advance(file.tell() - reported)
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
            self.report.skip_line(reading.builder.path, reading.builder.line, problem)

    def _queue(self, reading: _Reading, resumable: IO[bytes] | None = None) -> None:
        mark, builder = reading.bookmark, reading.builder
        if resumable:
            mark.fingerprint = _fingerprint(resumable, mark.offset)
        unknown = builder.unknown_kinds
        self.report.unknown_records += max(unknown.total() - sum(mark.unknown.values()), 0)
        mark.unknown, mark.lacks_prompt = dict(unknown), builder.lacks_prompt
        mark.session = builder.session and identifier(builder.session)
        self.hand_over(reading.key, FileBatch(mark, builder.take()))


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
