"""Writes a file into a cache folder that keeps only its newest files."""

import os
from pathlib import Path

from thoughtgraph.core.atomic_write import write_whole

_MOST_CACHED = 32


def write_cached(path: Path, content: bytes) -> None:
    for folder in reversed(path.parents[:3]):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(path, content, sync=False)
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_MOST_CACHED]:
        old.unlink()
