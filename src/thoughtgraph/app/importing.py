"""`import`: the files that the user names, or else the history that the agents keep."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from thoughtgraph.app.services import Services
from thoughtgraph.capture import kcp_databases
from thoughtgraph.capture.transcripts import (
    Importer,
    ImportReport,
    history_folders,
    transcripts_in,
)
from thoughtgraph.capture.transcripts.finding import named_like_transcript
from thoughtgraph.capture.transcripts.importer import Skipped
from thoughtgraph.errors import InputError
from thoughtgraph.ledger import Event
from thoughtgraph.ledger.foreign import foreign_database, is_sqlite
from thoughtgraph.redact import storable


@dataclass(frozen=True)
class Found:
    path: Path
    size: int
    # Named by the user, or named like a transcript. Other files are only looked into.
    expected: bool


def find_files(paths: Sequence[Path]) -> list[Found]:
    if not paths:
        files = [file for folder in history_folders() for file in transcripts_in(folder)]
        files += filter(os.path.isfile, kcp_databases.usual_files())
        return [_found(file, True) for file in files]
    found = []
    for path in paths:
        if os.path.isdir(path):
            if not os.access(path, os.R_OK | os.X_OK):
                raise InputError("import.unreadable", f"{path}: permission denied")
            inside = transcripts_in(path, any_name=True)
            found += [_found(file, named_like_transcript(file.name)) for file in inside]
        elif os.path.exists(path):
            found.append(_found(path, True))
        else:
            remedy = "Name a transcript or a folder, or nothing to import your history."
            raise InputError("import.not-found", f"{path}: no such file or folder", remedy)
    return found


def import_files(
    services: Services, files: Sequence[Found], progress: Callable[[int], None] | None = None
) -> ImportReport:
    importer = Importer(services.ledger, progress)
    for file in files:
        if not named_like_transcript(file.path.name) and is_sqlite(file.path):
            _import_database(services, file, importer.finish())
            if progress:
                progress(file.size)
        else:
            importer.read(file.path, expected=file.expected)
    return importer.finish()


def _import_database(services: Services, file: Found, report: ImportReport) -> None:
    def skip(reason: str) -> None:
        report.skipped.append(Skipped(storable(str(file.path)), None, reason))

    try:
        with foreign_database(file.path) as db:
            if kcp_databases.recognises(db):
                _store(
                    services, kcp_databases.KcpReader(services.redactor, skip).events(db), report
                )
                report.files += 1
            elif file.expected:
                skip("not a database of KCP's or CSTP's")
    except InputError as error:
        skip(error.message)


def _store(services: Services, events: Iterator[Event], report: ImportReport) -> None:
    while batch := list(islice(events, 1000)):
        report.records += len(batch)
        services.ledger.write(partial(report.append, batch))


def _found(path: Path, expected: bool) -> Found:
    try:
        return Found(path, path.stat().st_size, expected)
    except OSError:
        return Found(path, 0, expected)  # The importer reports why.
