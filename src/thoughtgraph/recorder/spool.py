"""Where events wait until someone opens the ledger. Writing here takes no lock and never waits.

A line is one event as JSON, already redacted. A reader takes the file by renaming it. Where
processes cannot share a file safely, as on Windows, each write makes a file of its own.
"""

import json
import os
import time

from thoughtgraph.core import platform
from thoughtgraph.core.data_folder import make_data_folder, make_private_folder

FOLDER = "spool"
BLOBS = "blobs"
SUFFIX = ".jsonl"
CURRENT = f"current{SUFFIX}"

_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_FLAGS |= getattr(os, "O_NONBLOCK", 0)


def append(home: str, events: list[dict[str, object]], *, sync: bool = False) -> None:
    # The first newline ends whatever half a line a full disk left behind.
    lines = "".join(
        [f"\n{json.dumps(event, separators=(',', ':'))}\n" for event in events]
    ).encode()
    path = os.path.join(home, FOLDER, CURRENT)
    if not os.path.isdir(os.path.dirname(path)):
        make_data_folder(home)
        make_private_folder(os.path.dirname(path))
    if platform.SHARES_FILES_SAFELY:
        _append_to(path, lines, sync)
    else:
        _write_new_file(os.path.dirname(path), lines, sync)


def new_name() -> str:
    """A name for a spool file that nobody adds to. Older names sort first."""
    return f"{time.time_ns()}-{os.urandom(4).hex()}{SUFFIX}"


def _write_new_file(folder: str, lines: bytes, sync: bool) -> None:
    path = os.path.join(folder, new_name())
    partial = f"{path}.partial"
    descriptor = os.open(partial, _FLAGS, 0o600)
    try:
        try:
            _write(descriptor, lines, sync)
        finally:
            os.close(descriptor)
        os.rename(partial, path)
    except OSError:
        os.unlink(partial)
        raise


def _write(descriptor: int, lines: bytes, sync: bool) -> None:
    if os.write(descriptor, lines) < len(lines):
        raise OSError(28, "No space left on device")
    if sync:
        platform.sync_file(descriptor)


def _append_to(path: str, lines: bytes, sync: bool) -> None:
    # If the file was taken meanwhile, its reader may have missed these lines. Writing them again
    # is harmless, since each event has a key.
    for _ in range(20):
        descriptor = os.open(path, _FLAGS, 0o600)
        try:
            _write(descriptor, lines, sync)
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return
        except FileNotFoundError:
            continue
        finally:
            os.close(descriptor)
