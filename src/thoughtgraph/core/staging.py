"""Private folders for a working copy of the ledger, which never outlast their process for long."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thoughtgraph.core.platform import try_lock

_PREFIX = ".thoughtgraph-"
_LOCK = ".lock"


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder. It is removed afterwards or, after a crash, by `remove_abandoned`."""
    remove_abandoned(parent)
    folder = parent / f"{_PREFIX}{os.urandom(8).hex()}"
    with _exiting_on_sigterm(), _held(folder):
        folder.mkdir(mode=0o700)
        yield folder


def remove_abandoned(parent: Path) -> None:
    """Remove the staging folders in `parent` whose processes have died."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.is_dir() and os.access(folder, os.W_OK):
                with _held(folder):
                    pass


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Holds the lock beside the folder, and then removes both. OSError if the folder is in use."""
    lock = folder.with_name(folder.name + _LOCK)
    descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o600)
    if not try_lock(descriptor):
        os.close(descriptor)
        raise BlockingIOError(f"{folder} is in use")
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)
        lock.unlink(missing_ok=True)


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """By default, SIGTERM ends Python without running any `finally`."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
