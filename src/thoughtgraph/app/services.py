"""What a surface needs, opened when it is first used."""

import contextlib
import threading
from types import TracebackType
from typing import Self

from thoughtgraph.capture import timeline
from thoughtgraph.capture.harness import ProhibitedAttempt, ReceivedTrace
from thoughtgraph.capture.moments import AGENT_MOMENTS, Probe
from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import Ledger
from thoughtgraph.ledger.drain import drain, waiting
from thoughtgraph.manifest import ManifestFiles
from thoughtgraph.redact import Redactor
from thoughtgraph.settings import Settings
from thoughtgraph.times import Clock, now

LEDGER_FILE = "ledger.db"
PROJECTIONS = (
    timeline.projection(
        *AGENT_MOMENTS, Probe, Span, PlannedTrace, ReceivedTrace, ProhibitedAttempt
    ),
)

# Seconds. A command that only reads should not hang behind another program's write.
_DRAIN_PATIENCE = 3.0


class Services:
    def __init__(self, settings: Settings, clock: Clock = now) -> None:
        self.settings = settings
        self.clock = clock
        self.redactor = Redactor(settings.config.redact.patterns)
        self.manifests = ManifestFiles(settings.home / "cache")
        self._ledger: Ledger | None = None
        self._opening = threading.Lock()

    @property
    def ledger(self) -> Ledger:
        """Opening it takes in what the hook has spooled."""
        with self._opening:
            if self._ledger is None:
                path = self.settings.home / LEDGER_FILE
                self._ledger = Ledger(path, PROJECTIONS, self.redactor, self.clock)
                # What cannot be stored now stays in the spool.
                with contextlib.suppress(StorageError):
                    drain(self._ledger, self.settings.home, _DRAIN_PATIENCE)
            return self._ledger

    def drain(self, patience: float = _DRAIN_PATIENCE) -> int:
        home = self.settings.home
        return drain(self.ledger, home, patience) if waiting(home) else 0

    def close(self) -> None:
        if self._ledger is not None:
            self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()
