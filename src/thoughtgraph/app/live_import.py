"""Imports the transcripts of sessions that hooks are recording, as they grow."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from thoughtgraph.app.services import Services
from thoughtgraph.errors import StorageError
from thoughtgraph.recorder.live_transcripts import FOLDER

# A reply is written after its turn's last hook, so a note is kept for a while after that.
_SECONDS_KEPT = 6 * 3600


def import_live(services: Services) -> None:
    """Quick when nothing has changed. What cannot be stored now is left for the next time."""
    folder = services.settings.home / FOLDER
    with suppress(OSError, StorageError):
        # Sorted, so that a session's own file comes before those of its sub-agents.
        for note in sorted(each for each in folder.iterdir() if not each.suffix):
            session, *places = os.fsdecode(note.read_bytes()).split("\0")
            files = list(_files_in(places))
            state = repr([(each.st_size, each.st_mtime_ns) for each in _statuses(files)])
            done = note.with_suffix(".done")
            if files and not (done.exists() and done.read_text() == state):
                services.drain()
                importer = services.importer()
                for file in files:
                    importer.read(file, expected=False, session=session)
                importer.finish()
                done.write_text(state)
            if note.stat().st_mtime < time.time() - _SECONDS_KEPT:
                note.unlink()
                done.unlink(missing_ok=True)


def _files_in(places: list[str]) -> Iterator[Path]:
    for place in map(Path, places):
        yield from [place] if place.is_file() else sorted(place.rglob("*.json*"))


def _statuses(files: list[Path]) -> Iterator[os.stat_result]:
    """A SQLite database that is in use changes in its log first."""
    for file in files:
        yield from (os.stat(path) for path in (file, f"{file}-wal") if os.path.exists(path))
