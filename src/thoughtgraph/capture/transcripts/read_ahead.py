"""Reads most files of a large import in a second process, while the first stores their events.

The second process never opens the ledger. If it fails on a file, or dies, the importer reads what
is missing itself, so nothing is lost and errors are reported in the usual way.
"""

import gc
import io
import os
import pickle
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, NamedTuple

import msgspec

from thoughtgraph.capture.transcripts.bookmark import FileBatch
from thoughtgraph.capture.transcripts.reading import FileReader
from thoughtgraph.capture.transcripts.report import ImportReport
from thoughtgraph.hosts.base import Host
from thoughtgraph.hosts.registry import all_hosts
from thoughtgraph.ledger import Body
from thoughtgraph.text.redact import Redactor

# With fewer bytes to read, starting a process costs about as much time as it saves.
_LEAST_BYTES = 20_000_000
# A file's events are passed on in one piece. The importer reads a larger file in batches.
_LARGEST_FILE = 32_000_000
# Storing is a third of the work, so with this share of the bytes both processes are equally busy.
_SHARE = 0.8
_FILES_AHEAD = 48
# Not `multiprocessing`, whose children import from the working folder, which -P forbids.
_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")


class WholeFile(NamedTuple):
    """All the events of a file that was read from its start, and what was counted on the way."""

    batch: FileBatch
    report: ImportReport


class ReadAhead:
    """The second process, if it is worth starting. Call `take` for the files in their order."""

    def __init__(self, sizes: dict[Path, int], redactor: Redactor, keep: str) -> None:
        self._pending = _share_of(sizes)
        self._results: Queue[bytes | None] = Queue(_FILES_AHEAD)
        self._running: tuple[Popen[bytes], threading.Thread] | None = None
        if self._pending:
            job = pickle.dumps((list(self._pending), redactor, keep))
            with suppress(OSError):
                child = Popen(_COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
                receiver = threading.Thread(target=self._receive, args=(child, job), daemon=True)
                receiver.start()
                self._running = child, receiver

    def take(self, path: Path) -> WholeFile | None:
        """Waits for the file's events. None if the importer must read the file itself."""
        if self._running is None or self._pending.pop(path, None) is None:
            return None
        if (result := self._results.get()) is None:
            self.close()
            return None
        whole: WholeFile | None = pickle.loads(result)
        return whole

    def close(self) -> None:
        if self._running:
            (child, receiver), self._running = self._running, None
            child.kill()
            while receiver.is_alive():
                with suppress(Empty):
                    self._results.get(timeout=0.01)
            child.wait()

    def _receive(self, child: Popen[bytes], job: bytes) -> None:
        """Empties the pipe, so that the child reads on during a commit. None marks the end."""
        assert child.stdin
        assert child.stdout
        try:
            with suppress(OSError, EOFError, pickle.UnpicklingError), child.stdout:
                with child.stdin:
                    child.stdin.write(job)
                while True:
                    self._results.put(pickle.load(child.stdout))
        finally:
            self._results.put(None)


def _share_of(sizes: dict[Path, int]) -> dict[Path, int]:
    """The second process's files, spread evenly among those that the importer reads."""
    share, given, seen = {}, 0, 0
    for path, size in sizes.items():
        if size <= _LARGEST_FILE:
            seen += size
            if given + size / 2 <= _SHARE * seen:
                share[path], given = size, given + size
    return share if seen >= _LEAST_BYTES and (os.cpu_count() or 1) > 1 else {}


def serve() -> None:
    """The second process: takes its job from standard input, and writes a result for each file."""
    gc.set_threshold(50_000)
    # A host from another package may print.
    results: IO[bytes] = sys.stdout.buffer
    sys.stdout = sys.stderr
    paths, redactor, keep = pickle.load(sys.stdin.buffer)
    hosts = all_hosts()
    for path in paths:
        _Pickler(result := io.BytesIO()).dump(_read_whole(path, hosts, redactor, keep))
        # The result is sent as bytes, so that it stays small while it waits in the importer's
        # queue.
        pickle.dump(result.getvalue(), results)
        results.flush()


class _Pickler(pickle.Pickler):
    """Passes bodies as JSON. A pickled field would not count as its default, and be stored."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Body):
            return _decode_body, (msgspec.json.encode(value), type(value))
        return NotImplemented


def _decode_body(encoded: bytes, kind: type[Body]) -> Body:
    return msgspec.json.decode(encoded, type=kind)


def _read_whole(
    path: Path, hosts: dict[str, Host], redactor: Redactor, keep: str
) -> WholeFile | None:
    batches: list[FileBatch] = []
    report = ImportReport(keep=keep)
    reader = FileReader(hosts, redactor, report, lambda _, batch: batches.append(batch))
    try:
        reader.read(path, "", None, expected=True)
    except Exception:  # The importer meets the same error, and reports it.
        return None
    events = [event for batch in batches for event in batch.events]
    return WholeFile(FileBatch(batches[-1].bookmark, events), report) if batches else None
