"""Overwrites the unused space within a SQLite file's pages, where erased rows can linger.

`PRAGMA secure_delete` zeroes a deleted row. But when SQLite moves rows between pages, it may leave
a copy in the gap between a page's list of rows and the rows themselves. Only VACUUM removes such
copies, by writing the whole file again. This program zeroes the gaps in place instead. SQLite never
reads them (sqlite.org/fileformat.html, "B-tree Pages"), so an interruption does no harm.

It runs as a process of its own, with the standard library only, because closing a descriptor drops
all of a process's locks on that file.
"""

import mmap
import sqlite3
import struct
import sys
import time
from contextlib import closing

BUSY = 3

_INTERIOR_PAGES, _LEAF_PAGES = (2, 5), (10, 13)
_PAGE_HEADER = struct.Struct(">BxxHH")
_PAGE_NUMBER = struct.Struct(">I")
# The indexes that are left out hold only ids and times, which stay in the events' headers.
_TREES = """SELECT rootpage FROM sqlite_master WHERE rootpage > 1 AND NOT
    (type = 'index' AND (tbl_name = 'events' OR name IN ('entries_in_order', 'entries_by_ref')))"""
_ATTEMPTS, _PAUSE = 40, 0.1


def scrub(path: str) -> bool:
    """False if another process's read kept part of the log from reaching the file."""
    with (
        open(path, "r+b") as file,
        closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as other,
    ):
        for _ in range(_ATTEMPTS):
            writer.execute("BEGIN IMMEDIATE")
            busy, logged, copied = other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if not busy and logged == copied:
                break
            writer.execute("ROLLBACK")
            time.sleep(_PAUSE)
        else:
            return False
        # The file is now whole, and nobody else can write to it.
        (page_size,) = writer.execute("PRAGMA page_size").fetchone()
        (version,) = writer.execute("PRAGMA user_version").fetchone()
        with mmap.mmap(file.fileno(), 0) as pages:
            _zero_gaps(pages, page_size, [root for (root,) in other.execute(_TREES)])
            # Any commit makes the other connections drop the pages that they have cached.
            writer.execute(f"PRAGMA user_version = {version}")
            writer.execute("COMMIT")
            pages.flush()
            # Closing the map drops this process's locks, so the connections go first.
            writer.close()
            other.close()
    return True


def _zero_gaps(pages: mmap.mmap, page_size: int, waiting: list[int]) -> None:
    """Goes through the b-trees whose first pages are `waiting`."""
    zeros = bytes(page_size)
    while waiting:
        start = (waiting.pop() - 1) * page_size
        kind, rows, content = _PAGE_HEADER.unpack_from(pages, start)
        if kind in _LEAF_PAGES:
            first = start + 8 + 2 * rows
        elif kind in _INTERIOR_PAGES:
            first = start + 12 + 2 * rows
            for offset in (8, *struct.unpack_from(f">{rows}H", pages, start + 12)):
                waiting += _PAGE_NUMBER.unpack_from(pages, start + offset)
        else:
            raise ValueError(f"the page at byte {start} is damaged")
        if content > page_size:
            raise ValueError(f"the page at byte {start} is damaged")
        gap = pages[first : start + content]
        if not zeros.startswith(gap):
            pages[first : start + content] = zeros[: len(gap)]


if __name__ == "__main__":
    sys.exit(0 if scrub(sys.argv[1]) else BUSY)
