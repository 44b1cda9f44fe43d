"""Where events wait until someone opens the ledger. Writing here takes no lock and never waits.

A line is one event as JSON, already redacted. A reader takes the file by renaming it.
"""

import json
import os

from thoughtgraph.core.data_folder import make_private_folder

FOLDER = "spool"
BLOBS = "blobs"
CURRENT = "current.jsonl"

_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_FLAGS |= getattr(os, "O_NONBLOCK", 0)


def append(home: str, events: list[dict[str, object]], *, sync: bool = False) -> None:
    # The first newline ends whatever half a line a full disk left behind.
    lines = "".join(
        [f"\n{json.dumps(event, separators=(',', ':'))}\n" for event in events]
    ).encode()
    path = os.path.join(home, FOLDER, CURRENT)
    if not os.path.isdir(os.path.dirname(path)):
        make_private_folder(home)
        make_private_folder(os.path.dirname(path))
    # If the file was taken meanwhile, its reader may have missed these lines. Writing them again
    # is harmless, since each event has a key.
    for _ in range(20):
        descriptor = os.open(path, _FLAGS, 0o600)
        try:
            if os.write(descriptor, lines) < len(lines):
                raise OSError(28, "No space left on device")
            if sync:
                os.fsync(descriptor)
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return
        except FileNotFoundError:
            continue
        finally:
            os.close(descriptor)
