"""Moves spooled events into the ledger. Several processes may do so at once."""

import contextlib
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.data_folder import make_data_folder, make_private_folder
from thoughtgraph.core.times import LATEST
from thoughtgraph.ledger.events import Basis, Body, Event, encode_redacted
from thoughtgraph.ledger.ledger import Ledger
from thoughtgraph.recorder import spool
from thoughtgraph.text.redact import Redactor, identifier

SET_ASIDE = "unreadable.txt"

_BATCH = 2000


class SerializedEvent(msgspec.Struct, omit_defaults=True):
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

    def to_event(self, bodies: Mapping[str, type[Body]]) -> Event:
        """Raises ValueError, naming the field."""
        if self.kind not in bodies:
            raise ValueError(f"`kind` is not one of {', '.join(bodies)}")
        body = msgspec.json.decode(self.body, type=bodies[self.kind])
        return Event(
            body, self.at, self.source, self.key, self.agent, self.session, self.call_id,
            self.basis,
        )  # fmt: skip


def try_spool(home: Path, event: Event, redactor: Redactor) -> bool:
    """Writes the event to the spool, and returns whether it is now safe on disk."""
    try:
        _spool(home, event, redactor)
    except OSError:
        return False
    return True


def _spool(home: Path, event: Event, redactor: Redactor) -> None:
    """Writes the event and its blobs. A blob is written once, however many events name it."""
    folder = home / spool.FOLDER / spool.BLOBS
    for digest, content in (event.blobs or {}).items():
        if not (folder / digest).exists():
            make_data_folder(home)
            for each in (folder.parent, folder):
                make_private_folder(each)
            write_whole(folder / digest, content)
    spool.append(str(home), [line_of(event, redactor)], sync=True)


def line_of(event: Event, redactor: Redactor) -> dict[str, object]:
    agent, session, call_id = (
        n and identifier(n) for n in (event.agent, event.session, event.call_id)
    )
    body = msgspec.Raw(encode_redacted(event.body, redactor))
    serialized = SerializedEvent(
        event.body.KIND,
        event.at,
        event.source,
        event.key,
        body,
        agent,
        session,
        call_id,
        event.basis,
    )
    return msgspec.json.decode(msgspec.json.encode(serialized), type=dict[str, object])


def waiting(home: Path) -> list[Path]:
    try:
        return sorted(path for path in (home / spool.FOLDER).iterdir() if path.suffix == ".jsonl")
    except OSError:
        return []


def drain(ledger: Ledger, home: Path, timeout: float) -> int:
    """Stores the spool's events, and returns how many were new.

    A file is removed only after its events are committed.
    """
    current = home / spool.FOLDER / spool.CURRENT
    stored = 0
    # What an earlier attempt left comes first, so that a locked ledger piles up no more files.
    for take in (False, True):
        if take:
            with contextlib.suppress(OSError):
                current.rename(current.with_name(spool.new_name()))
        taken = [path for path in waiting(home) if path != current]
        # On Windows each event is a file, and a commit for each would be slow.
        for start in range(0, len(taken), _BATCH):
            # The folder may be read-only.
            with contextlib.suppress(OSError):
                stored += _store_files(ledger, taken[start : start + _BATCH], timeout)
    return stored


def _store_files(ledger: Ledger, paths: list[Path], timeout: float) -> int:
    finished: list[Path] = []

    def read() -> Iterator[Event]:
        for path in paths:
            # Another process may have finished with the file.
            with contextlib.suppress(OSError):
                yield from _events_in(path, ledger.config.bodies)
                finished.append(path)

    events, stored = read(), 0
    while True:
        batch = list(islice(events, _BATCH))
        blobs = _attach_blobs(batch, paths[0].with_name(spool.BLOBS))
        stored += len(ledger.append(batch, timeout)) if batch else 0
        for path in (*blobs, *finished):
            # On Windows, another process that is reading the file prevents this, and does it later.
            with contextlib.suppress(OSError):
                path.unlink()
        finished.clear()
        if not batch:
            return stored


def _attach_blobs(events: list[Event], folder: Path) -> list[Path]:
    """Gives each event its blobs, and returns their files.

    A blob whose file is gone was stored with an earlier event.
    """
    found: dict[str, bytes] = {}
    for event in events:
        named = [getattr(event.body, field) for field in event.body.BLOBS]
        for digest in filter(str.isalnum, filter(None, named)):
            with contextlib.suppress(FileNotFoundError):
                found[digest] = found.get(digest) or (folder / digest).read_bytes()
        event.blobs = {digest: found[digest] for digest in named if digest in found}
    return [folder / digest for digest in found]


def _events_in(path: Path, bodies: Mapping[str, type[Body]]) -> Iterator[Event]:
    with path.open("rb") as lines:
        for line in filter(bytes.strip, lines):
            try:
                yield msgspec.json.decode(line, type=SerializedEvent).to_event(bodies)
            except ValueError:
                # An unfinished line is being written now, and its writer will send it again.
                if line.endswith(b"\n"):
                    with path.with_name(SET_ASIDE).open("ab") as aside:
                        aside.write(line)
