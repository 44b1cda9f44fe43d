"""Finds the files to import, and tells from its content what each one is."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from thoughtgraph.capture.transcripts import own_history, transcripts_in
from thoughtgraph.capture.transcripts.discovery import named_like_transcript
from thoughtgraph.capture.transcripts.lines import READ_ERRORS, Lines
from thoughtgraph.decisions.cstp import store_files
from thoughtgraph.errors import InputError
from thoughtgraph.hosts.registry import all_hosts
from thoughtgraph.ledger.external_sqlite import foreign_database, is_sqlite

# A decision's file is fuller than its row, and a link needs both of its decisions.
_ORDER = ("export", "transcript", "decision", "database", "links")


@dataclass(frozen=True)
class Found:
    """A file to import, and the kind of content that it seems to have."""

    path: Path
    size: int
    # True if the user named the file, or it is named like a transcript. Any other file is passed
    # over in silence if it is not recognised.
    expected: bool
    kind: str = "transcript"


def find_files(paths: Sequence[Path]) -> list[Found]:
    found = []
    if not paths:
        found += [Found(file, _size(file), expected) for file, expected in own_history()]
        of_kcp = [Path.home() / ".kcp" / name for name in ("memory.db", "usage.db")]
        found += [_recognised(file, True) for file in of_kcp if os.path.isfile(file)]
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


def _recognised(path: Path, expected: bool) -> Found:
    kind = "database" if is_sqlite(path) else os.path.isfile(path) and store_files.kind_of(path)
    if kind == "database" and _is_a_hosts(path):
        kind = "transcript"
    if not kind and os.path.isfile(path) and _is_export(path):
        kind = "export"
    return Found(path, _size(path), expected, kind or "transcript")


def _is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b'"thoughtgraph_export"' in Lines(file).read(256).partition(b"\n")[0]
    except READ_ERRORS:
        return False


def _is_a_hosts(database: Path) -> bool:
    with suppress(InputError, OSError), foreign_database(database) as db:
        return any(host.recognises_database(db.tables) for host in all_hosts().values())
    return False


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # The importer reports why.
