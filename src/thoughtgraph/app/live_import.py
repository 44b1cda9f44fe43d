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
        for note in [each for each in folder.iterdir() if not each.suffix]:
            files = list(_files_of(Path(os.fsdecode(note.read_bytes()))))
            state = repr([(each.st_size, each.st_mtime_ns) for each in map(os.stat, files)])
            done = note.with_suffix(".done")
            if files and not (done.exists() and done.read_text() == state):
                services.drain()
                importer = services.importer()
                for file in files:
                    importer.read(file)
                importer.finish()
                done.write_text(state)
            if note.stat().st_mtime < time.time() - _SECONDS_KEPT:
                note.unlink()
                done.unlink(missing_ok=True)


def _files_of(transcript: Path) -> Iterator[Path]:
    """The transcript, and those of its sub-agents, which lie in a folder of the same name."""
    if transcript.is_file():
        yield transcript
        yield from sorted(transcript.with_suffix("").glob("subagents/**/*.jsonl"))
