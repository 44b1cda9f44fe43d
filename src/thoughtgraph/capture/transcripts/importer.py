"""Streams hosts' history into the ledger, and remembers how far each file has been read."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from thoughtgraph.capture.transcripts.bookmark import (
    BATCH,
    Bookmark,
    FileBatch,
    file_state,
    reading_version,
)
from thoughtgraph.capture.transcripts.format_changes import format_warnings
from thoughtgraph.capture.transcripts.lines import READ_ERRORS
from thoughtgraph.capture.transcripts.report import ImportReport
from thoughtgraph.errors import InputError
from thoughtgraph.hosts.base import Host
from thoughtgraph.hosts.registry import all_hosts
from thoughtgraph.ledger import Ledger, Transaction
from thoughtgraph.ledger.external_sqlite import foreign_database, is_sqlite

# These are imported once a file has changed, so that an import with nothing new is quick.
if TYPE_CHECKING:
    from thoughtgraph.capture.transcripts.read_ahead import WholeFile
    from thoughtgraph.capture.transcripts.reading import FileReader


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
        # Files that a second process has read, and that are next to be stored.
        self._read_ahead: dict[Path, WholeFile | None] = {}

    @cached_property
    def _hosts(self) -> dict[str, Host]:
        return all_hosts()

    @cached_property
    def _reader(self) -> "FileReader":
        from thoughtgraph.capture.transcripts.reading import FileReader

        redactor = self._ledger.config.redactor
        return FileReader(self._hosts, redactor, self.report, self._queue, self._advance)

    def read_all(self, files: Sequence[tuple[Path, bool]]) -> None:
        """Like `read` for each path and its `expected`. A large import uses a second process."""
        changed, new = self._pass_over_unchanged(files)
        if not changed:
            return
        from thoughtgraph.capture.transcripts.read_ahead import ReadAhead

        with closing(ReadAhead(new, self._ledger.config.redactor, self.report.keep)) as ahead:
            for path, expected in changed:
                self._read_ahead = {path: ahead.take(path)}
                self.read(path, expected=expected)
        self._read_ahead = {}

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
                self.report.skip(path, "not a regular file")
        except READ_ERRORS as error:
            self.report.skip(path, getattr(error, "strerror", None) or f"damaged: {error}")
        except InputError as error:
            self.report.skip(path, error.message)
        self._advance(self._unreported)

    def finish(self) -> ImportReport:
        self._store_waiting()
        self.report.warnings = list(format_warnings(self._bookmarks.values()))
        return self.report

    def _pass_over_unchanged(
        self, files: Sequence[tuple[Path, bool]]
    ) -> tuple[list[tuple[Path, bool]], dict[Path, int]]:
        """Returns the other files, and the size of each transcript to be read from its start."""
        with self._ledger.read() as db:
            states: dict[str, str] = dict(db.rows("SELECT file, state FROM bookmarks"))
        changed, new = [], {}
        for path, expected in files:
            with suppress(OSError):
                mark, state = self._usable(states.get(_key_of(path))), file_state(path)
                if mark and (mark.size, mark.modified) == state:
                    self.report.unchanged_files += 1
                    self._progress(mark.size)
                    continue
                if not mark and expected and path.is_file():
                    new[path] = state[0]
            changed.append((path, expected))
        return changed, new

    def _read_changed(self, path: Path, expected: bool, session: str | None) -> None:
        key = _key_of(path)
        mark, state = self._stored_bookmark(key), file_state(path)
        if mark and (mark.size, mark.modified) == state:
            self.report.unchanged_files += 1
            return
        if is_sqlite(path):
            known = self._read_database(path, key, state, session)
        elif not mark and (whole := self._read_ahead.get(path)):
            known = True
            self.report.add_reading(whole.report)
            self._queue(key, whole.batch)
        else:
            known = self._reader.read(path, key, mark, expected=expected)
        if not known and expected:
            names = [host.title for host in self._hosts.values() if host.history_formats]
            self.report.skip(path, f"not a transcript of {', '.join(names)}")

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
                        records = host.database_records(db.query, thread)
                        self._reader.read_thread(path, own_key, host, seen, records)
        self.report.files += 1
        if only is None:
            self.report.bytes += state[0]
            self._reader.read_thread(path, key, host, state, [])
        return True

    def _queue(self, key: str, batch: FileBatch) -> None:
        self._bookmarks[key], self._batches[key] = batch.bookmark, batch
        self._waiting += len(batch.events) + 1
        if self._waiting >= BATCH:
            self._store_waiting()

    def _store_waiting(self) -> None:
        if self._batches:
            self._ledger.write(self._store)
            self._batches.clear()
            self._waiting = 0

    def _store(self, transaction: Transaction) -> None:
        """Bookmarks are committed with the events, so an interrupted import loses nothing."""
        from thoughtgraph.capture.transcripts.ordering import assign_order

        db = transaction.db
        self.report.append(assign_order(db, list(self._batches.values())), transaction)
        marks = [
            (key, msgspec.json.encode(batch.bookmark).decode())
            for key, batch in self._batches.items()
        ]
        db.insert("bookmarks", ("file", "state"), marks, replace=True)

    def _stored_bookmark(self, key: str) -> Bookmark | None:
        """The file's bookmark.

        None if there is none, or if the file would now be read differently.
        """
        if key in self._batches:
            self._store_waiting()
        with self._ledger.read() as db:
            return self._usable(db.value("SELECT state FROM bookmarks WHERE file = ?", key))

    def _usable(self, state: str | None) -> Bookmark | None:
        """Decodes a stored bookmark.

        None if there is none, or the file would now be read otherwise.
        """
        mark = msgspec.json.decode(state, type=Bookmark) if state else None
        if mark is None or mark.format not in self._hosts:
            return None
        current = reading_version(self._hosts[mark.format], self._keeps_conversation)
        return mark if mark.version == current else None

    def _advance(self, count: int) -> None:
        count = max(min(count, self._unreported), 0)
        self._unreported -= count
        self._progress(count)


def _key_of(path: Path) -> str:
    return sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
