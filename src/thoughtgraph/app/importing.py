"""`import`: the files that the user names, or else the history that the agents keep."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from thoughtgraph.app.services import Services
from thoughtgraph.capture.transcripts import (
    Importer,
    ImportReport,
    history_folders,
    transcripts_in,
)
from thoughtgraph.capture.transcripts.finding import named_like_transcript
from thoughtgraph.errors import InputError


@dataclass(frozen=True)
class Found:
    path: Path
    size: int
    # Named by the user, or named like a transcript. Other files are only looked into.
    expected: bool


def find_files(paths: Sequence[Path]) -> list[Found]:
    if not paths:
        return [_found(file, True) for at in history_folders() for file in transcripts_in(at)]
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
        importer.read(file.path, expected=file.expected)
    return importer.finish()


def _found(path: Path, expected: bool) -> Found:
    try:
        return Found(path, path.stat().st_size, expected)
    except OSError:
        return Found(path, 0, expected)  # The importer reports why.
