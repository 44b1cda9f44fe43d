"""`import`: the files that the user names, or else the history that the agents keep."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from thoughtgraph.admin.export import jsonl as exports
from thoughtgraph.app.services import Services
from thoughtgraph.capture.kcp import databases
from thoughtgraph.capture.transcripts import ImportReport, own_history, transcripts_in
from thoughtgraph.capture.transcripts.discovery import named_like_transcript
from thoughtgraph.capture.transcripts.lines import READ_ERRORS
from thoughtgraph.capture.transcripts.report import Skipped
from thoughtgraph.decisions.cstp import store_import as cstp
from thoughtgraph.decisions.records import Json
from thoughtgraph.errors import InputError
from thoughtgraph.hosts.registry import all_hosts
from thoughtgraph.ledger import Event, Transaction
from thoughtgraph.ledger.external_sqlite import foreign_database, is_sqlite
from thoughtgraph.text.redact import storable

# A decision's file is fuller than its row, and a link needs both of its decisions.
_ORDER = ("export", "transcript", "decision", "database", "links")
_BATCH = 500


@dataclass(frozen=True)
class Found:
    path: Path
    size: int
    # Named by the user, or named like a transcript. Other files are only looked into.
    expected: bool
    kind: str = "transcript"


def find_files(paths: Sequence[Path]) -> list[Found]:
    found = []
    if not paths:
        found += [Found(file, _size(file), expected) for file, expected in own_history()]
        found += [
            _recognised(file, True) for file in databases.usual_files() if os.path.isfile(file)
        ]
    for path in paths:
        if os.path.isdir(path):
            if not os.access(path, os.R_OK | os.X_OK):
                raise InputError("import.unreadable", f"{path}: permission denied")
            inside = transcripts_in(path, any_name=True)
            found += [_recognised(file, named_like_transcript(file.name)) for file in inside]
        elif os.path.exists(path):
            found.append(_recognised(path, True))
        else:
            remedy = "Name a transcript or a folder, or nothing to import your history."
            raise InputError("import.not-found", f"{path}: no such file or folder", remedy)
    return sorted(found, key=lambda file: _ORDER.index(file.kind))


def import_files(
    services: Services, files: Sequence[Found], progress: Callable[[int], None] | None = None
) -> ImportReport:
    importer = services.importer(progress)
    others = _Stores(services, importer.report)
    for file in files:
        if file.kind == "transcript":
            importer.read(file.path, expected=file.expected)
            continue
        importer.finish()
        others.read(file)
        if progress:
            progress(file.size)
    others.finish()
    report = importer.finish()
    services.update_repositories()
    return report


class _Stores:
    """Reads our own exports, and what KCP and CSTP have stored."""

    def __init__(self, services: Services, report: ImportReport) -> None:
        self._services, self._report = services, report
        self._decisions: list[tuple[Found, Json]] = []

    def read(self, file: Found) -> None:
        try:
            if file.kind == "decision":
                self._queue(file, cstp.in_file(file.path))
            elif file.kind == "export":
                self._report.records += exports.import_lines(
                    file.path,
                    self._services.ledger,
                    self._report.append,
                    partial(self._skip, file),
                    keep=self._report.keep,
                )
            elif file.kind == "links":
                self.finish()
                self._store(self._links(file))
            elif not self._database(file):
                return
            self._report.files += 1
        except (*READ_ERRORS, ValueError, KeyError) as error:
            self._skip(
                file,
                getattr(error, "message", None) or getattr(error, "strerror", None) or str(error),
            )

    def finish(self) -> None:
        if self._decisions:
            self._services.ledger.write(self._store_decisions)
            self._decisions.clear()

    def _database(self, file: Found) -> bool:
        with foreign_database(file.path) as db:
            if cstp.recognises(db):
                for row in cstp.in_database(db):
                    self._queue(file, row)
            elif databases.recognises(db):
                self._store(
                    databases.KcpReader(self._services.redactor, partial(self._skip, file)).events(
                        db
                    )
                )
            else:
                if file.expected:
                    self._skip(file, "not a database of KCP's or CSTP's")
                return False
        return True

    def _links(self, file: Found) -> Iterable[Event]:
        with file.path.open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                try:
                    yield from [cstp.link_event(line)] if line.strip() else []
                except (ValueError, AttributeError, RecursionError) as error:
                    self._report.unreadable_lines += 1
                    self._skip(file, str(error), number)

    def _queue(self, file: Found, stored: Json) -> None:
        self._report.records += 1
        self._decisions.append((file, stored))
        if len(self._decisions) >= _BATCH:
            self.finish()

    def _store_decisions(self, transaction: Transaction) -> None:
        events: dict[object, list[Event]] = {}
        for file, stored in self._decisions:
            try:
                found = cstp.events_for(transaction.db, stored, fuller=file.kind == "decision")
                events.setdefault(str(stored.get("id")), found)
            except (ValueError, TypeError) as error:
                self._skip(file, f"decision {stored.get('id')}: {error}")
        ordered = sorted(
            (event for found in events.values() for event in found), key=lambda event: event.at
        )
        self._report.append(ordered, transaction)

    def _store(self, events: Iterable[Event]) -> None:
        events = iter(events)
        while batch := list(islice(events, _BATCH)):
            self._report.records += len(batch)
            self._services.ledger.write(partial(self._report.append, batch))

    def _skip(self, file: Found, reason: str, line: int | None = None) -> None:
        self._report.skipped.append(Skipped(storable(str(file.path)), line, storable(reason)))


def _recognised(path: Path, expected: bool) -> Found:
    kind = "database" if is_sqlite(path) else os.path.isfile(path) and cstp.kind_of(path)
    if kind == "database" and _is_a_hosts(path):
        kind = "transcript"
    if not kind and os.path.isfile(path) and exports.is_export(path):
        kind = "export"
    return Found(path, _size(path), expected, kind or "transcript")


def _is_a_hosts(database: Path) -> bool:
    with suppress(InputError, OSError), foreign_database(database) as db:
        return any(host.recognises_database(db.tables) for host in all_hosts().values())
    return False


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # The importer reports why.
