"""Writes a file so that a reader, or a crash, finds all of it or none."""

import os
from pathlib import Path

from thoughtgraph.core.platform import sync_file
from thoughtgraph.core.platform import sync_folder as sync_folder


def write_whole(path: Path, content: bytes, *, sync: bool = True) -> None:
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            if sync:
                file.flush()
                sync_file(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if sync:
        sync_folder(path.parent)
