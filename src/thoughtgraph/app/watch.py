"""Keeps a running process up to date with the spool and, if asked, with the transcripts."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thoughtgraph.app.live_import import import_live
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError

_log = logging.getLogger("thoughtgraph")

_SPOOL_PAUSE = 0.2
_MAINTENANCE_PAUSE = 5.0
_FOLLOW_PAUSE = 0.5
_LIVE_PAUSE = 1.0


@contextmanager
def watching(
    services: Services,
    *,
    follow: bool = False,
    maintain: bool = False,
    first_import: Callable[[Callable[[], bool]], None] | None = None,
    report: Callable[[str], None] = _log.warning,
) -> Iterator[None]:
    """`report` is told of each failure once. The watch goes on, since most of them pass.

    `first_import` runs before following begins. It is given a function that says when to stop.
    """
    stop = threading.Event()
    jobs: list[Callable[[], float]] = [lambda: _drain(services), lambda: _import_live(services)]
    if follow or services.settings.config.capture.follow:
        jobs.append(_Follower(services, stop, first_import).look)
    if maintain:
        jobs.append(_Maintainer(services).look)
    threads = [
        threading.Thread(target=_repeat, args=(job, stop, report), daemon=True) for job in jobs
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(timeout=2)


def _repeat(job: Callable[[], float], stop: threading.Event, report: Callable[[str], None]) -> None:
    """The job returns the seconds until it should run again."""
    pause, last_failure = 0.0, None
    while not stop.wait(pause):
        try:
            pause, last_failure = job(), None
        except Exception as error:
            failure = error.message if isinstance(error, ThoughtgraphError) else repr(error)
            if failure != last_failure and not stop.is_set():
                report(failure)
            pause, last_failure = 1.0, failure


def _drain(services: Services) -> float:
    services.ledger.length()  # Opens it, and shows whether it can be read.
    services.drain(timeout=1.0)
    return _SPOOL_PAUSE


def _import_live(services: Services) -> float:
    started = time.thread_time()
    import_live(services)
    services.update_repositories()
    # A transcript is read from its start each time, so a long one is looked at less often.
    return max(_LIVE_PAUSE, 20 * (time.thread_time() - started))


class _Maintainer:
    def __init__(self, services: Services) -> None:
        self._services, self._started, self._opened = services, services.clock(), False

    def look(self) -> float:
        if (self._services.settings.home / "knowledge").is_dir():
            from thoughtgraph.vault.admin.maintenance import run_if_due

            vaults = self._services.vaults
            if not self._opened:
                vaults.note_start()
                self._opened = True
                # Finishes any publication that a crash cut off, and warms the catalogs.
                for entry in filter(vaults.is_here, vaults.registry().stores.values()):
                    with suppress(ThoughtgraphError):
                        vaults.store(entry).use("private", lambda partition: None)
            run_if_due(vaults, self._started)
        return _MAINTENANCE_PAUSE


class _Follower:
    def __init__(
        self,
        services: Services,
        stop: threading.Event,
        first_import: Callable[[Callable[[], bool]], None] | None,
    ) -> None:
        self._first_import = first_import
        self._services = services
        self._stop = stop
        self._seen: dict[Path, tuple[int, int]] = {}

    def look(self) -> float:
        if self._first_import:
            self._first_import(self._stop.is_set)
            self._first_import = None
        started = time.thread_time()
        now = dict(_states())
        cost = time.thread_time() - started
        importer = self._services.importer()
        for path, state in now.items():
            if self._seen.get(path) != state and not self._stop.is_set():
                importer.read(path)
        importer.finish()
        self._seen = now
        # A long history is looked over less often, so that following stays near 3% of a core.
        return max(_FOLLOW_PAUSE, 30 * cost, min(5 * (time.thread_time() - started), 5))


def _states() -> Iterator[tuple[Path, tuple[int, int]]]:
    from thoughtgraph.capture.transcripts import own_history
    from thoughtgraph.capture.transcripts.bookmark import file_state

    for path, _ in own_history():
        with suppress(OSError):
            yield path, file_state(path)
