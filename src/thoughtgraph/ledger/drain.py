"""Moves spooled events into the ledger. Several processes may do so at once."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec

from thoughtgraph import spool
from thoughtgraph.ledger.events import Basis, Body, Event
from thoughtgraph.ledger.store import Ledger
from thoughtgraph.times import LATEST

SET_ASIDE = "unreadable.txt"

_BATCH = 2000


class Parcel(msgspec.Struct, omit_defaults=True):
    """An event on its way to the ledger: a line of the spool, or an item sent by the client."""

    kind: str
    at: Annotated[int, msgspec.Meta(ge=0, lt=LATEST)]
    source: str
    key: str
    body: msgspec.Raw
    agent: str | None = None
    session: str | None = None
    call_id: str | None = None
    basis: Basis = "observed"
    blobs: dict[str, bytes] | None = None

    def open(self, bodies: Mapping[str, type[Body]]) -> Event:
        """Raises ValueError, naming the field."""
        if self.kind not in bodies:
            raise ValueError(f"`kind` is not one of {', '.join(bodies)}")
        body = msgspec.json.decode(self.body, type=bodies[self.kind])
        return Event(
            body, self.at, self.source, self.key, self.agent, self.session, self.call_id,
            self.basis, self.blobs,
        )  # fmt: skip


def waiting(home: Path) -> list[Path]:
    try:
        return sorted(path for path in (home / spool.FOLDER).iterdir() if path.suffix == ".jsonl")
    except OSError:
        return []


def drain(ledger: Ledger, home: Path, patience: float) -> int:
    """Returns the number of new events. A file is removed only after its events are committed."""
    current = home / spool.FOLDER / spool.CURRENT
    stored = 0
    # What an earlier attempt left comes first, so that a locked ledger piles up no more files.
    for take in (False, True):
        if take:
            with contextlib.suppress(OSError):
                current.rename(current.with_name(f"{time.time_ns()}-{os.getpid()}.jsonl"))
        for path in waiting(home):
            if path == current:
                continue
            # Another process may have finished with it, or the folder may be read-only.
            with contextlib.suppress(OSError):
                events = _events_in(path, ledger.rules.bodies)
                while batch := list(islice(events, _BATCH)):
                    stored += len(ledger.append(batch, patience))
                path.unlink()
    return stored


def _events_in(path: Path, bodies: Mapping[str, type[Body]]) -> Iterator[Event]:
    with path.open("rb") as lines:
        for line in filter(bytes.strip, lines):
            try:
                yield msgspec.json.decode(line, type=Parcel).open(bodies)
            except ValueError:
                # One without its end is being written now, and its writer will send it again.
                if line.endswith(b"\n"):
                    with path.with_name(SET_ASIDE).open("ab") as aside:
                        aside.write(line)
