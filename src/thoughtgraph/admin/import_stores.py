"""Imports the files that are no transcripts: exports, and the stores of KCP and CSTP."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from thoughtgraph.admin.export import jsonl as exports
from thoughtgraph.admin.find_files import Found
from thoughtgraph.app.services import Services
from thoughtgraph.capture.kcp import databases
from thoughtgraph.capture.transcripts import ImportReport
from thoughtgraph.capture.transcripts.lines import READ_ERRORS
from thoughtgraph.decisions.cstp import store_import as cstp
from thoughtgraph.decisions.records import Json
from thoughtgraph.ledger import Event, Transaction
from thoughtgraph.ledger.external_sqlite import foreign_database

_BATCH = 500


class StoreReader:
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
        self._report.skip(file.path, reason, line)
