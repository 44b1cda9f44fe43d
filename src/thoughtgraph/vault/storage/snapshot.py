"""Saves a partition's catalog in a file, so that a new process reads only the files that changed.

The file is a cache, and is safe to delete.
"""

import contextlib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import msgspec

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.ledger import Database
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.storage.paths import Signature

# Raise it when the same file can give another record, or other findings.
_VERSION = b"3\n"


class Snapshot(msgspec.Struct, array_like=True, gc=False):
    """A catalog at one position in the ledger."""

    position: int
    # The hash of the event at that position, which tells this ledger from a restored one.
    event_hash: str
    # The fingerprint of the vocabulary that the records were checked against.
    vocabulary: str | None
    records: list[Record]
    # The paths of the records that have a finding or may not be current. They are checked again.
    unusual: list[str]
    # The signatures of the records' files and of the originals that they cite, when they were read.
    signatures: dict[str, Signature | None]


def event_hash(db: Database, position: int) -> str:
    return str(db.value("SELECT hash FROM events WHERE seq = ?", position))


def load(file: Path, db: Database) -> Snapshot | None:
    """Reads a snapshot. None if it is missing, damaged, or from another release or ledger."""
    with contextlib.suppress(OSError, ValueError), file.open("rb", buffering=0) as stream:
        if stream.read(len(_VERSION)) == _VERSION:
            saved = msgspec.msgpack.decode(stream.readall(), type=Snapshot)
            return saved if saved.event_hash == event_hash(db, saved.position) else None
    return None


def save(file: Path, snapshot: Snapshot) -> None:
    snapshot.records = [record.packed() for record in snapshot.records]
    with contextlib.suppress(OSError, OverflowError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(file, _VERSION + msgspec.msgpack.encode(snapshot), sync=False)


def saved_list(file: Path, state: object, work: Callable[[], list[str]]) -> list[str]:
    """What `work` gave the last time, if that was in the same state. Otherwise it is run."""
    key = sha256(_VERSION + msgspec.json.encode(state)).hexdigest()
    with contextlib.suppress(OSError, ValueError, KeyError):
        return msgspec.json.decode(file.read_bytes(), type=dict[str, list[str]])[key]
    found = work()
    with contextlib.suppress(OSError):
        write_whole(file, msgspec.json.encode({key: found}), sync=False)
    return found
