"""How far each history file has been read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from thoughtgraph.capture.links import LINKS_VERSION
from thoughtgraph.hosts.base import Host
from thoughtgraph.ledger import Event

# About how many events are stored in one transaction, together with their files' bookmarks.
BATCH = 3000
# Raise this when `builder.py` makes other events of the same calls. Old history is read again.
_VERSION = 1


class Bookmark(msgspec.Struct, omit_defaults=True):
    """The state of one file, or of one thread in a database, at the end of its last reading.

    Losing it costs a second reading.
    """

    # The name of the host that wrote the file.
    format: str
    # What read it: see `reading_version`. A file that was read in another way is read again.
    version: str = ""
    size: int = 0
    modified: int = 0
    # The bytes whose events are stored.
    offset: int = 0
    # A hash of the bytes at the start and before `offset`, to notice a file that was replaced.
    fingerprint: str = ""
    # The rank of the last entry, which the next must follow.
    rank: int = 0
    session: str | None = None
    # What `import` and `doctor` warn of: how many records there are, and the kinds not known.
    records: int = 0
    unknown: dict[str, int] = {}
    lacks_prompt: bool = False


class FileBatch(NamedTuple):
    """Events from one file, in its order."""

    bookmark: Bookmark
    events: list[Event]


def reading_version(host: Host, keeps_conversation: bool) -> str:
    """Names everything that decides which events a history file gives."""
    keep = "conversation" if keeps_conversation else "steps"
    return f"{_VERSION}.{host.reader_version}.{LINKS_VERSION} {keep}"


def file_state(path: Path) -> tuple[int, int]:
    """A file's size and time of change. A live SQLite database changes in its log first."""
    status = path.stat()
    with suppress(OSError):
        log = os.stat(f"{path}-wal")
        return status.st_size + log.st_size, max(status.st_mtime_ns, log.st_mtime_ns)
    return status.st_size, status.st_mtime_ns
