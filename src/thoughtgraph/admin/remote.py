"""A machine that records on a team's server: joining it, and sending it transcripts."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from thoughtgraph.admin.find_files import Found
from thoughtgraph.app.services import Services
from thoughtgraph.capture.transcripts import Importer, ImportReport
from thoughtgraph.capture.transcripts.report import Skipped
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import Event, Ledger, Transaction
from thoughtgraph.ledger.drain import line_of
from thoughtgraph.recorder.outbox import REMOTE_FILE, Outbox, Remote
from thoughtgraph.text.redact import storable


@dataclass(frozen=True)
class Delivery:
    """How many events a team's server took and refused."""

    server: str
    sent: int
    refused: int
    last_refusal: str | None
    # The file that keeps the refused events.
    set_aside: str | None


def check_remote(remote: Remote) -> None:
    """Tries the server's address and the token, so that a mistake shows before any hook runs."""
    try:
        status, body = remote.post("/v1/events", [])
    except (OSError, HTTPException) as error:
        raise InputError("remote.unreachable", f"no answer from {remote.url}: {error}") from None
    if status in (401, 403):
        message = f"{remote.url} refused: {body[:300].decode(errors='replace')}"
        raise InputError("remote.refused", message, "Pass an agent's token with --token.")
    if status != 204:
        raise InputError("remote.refused", f"{remote.url} answered {status}", "Check the address.")


def save_remote(home: Path, remote: Remote) -> None:
    make_private_folder(home)
    write_whole(home / REMOTE_FILE, json.dumps({"url": remote.url, "token": remote.token}).encode())


def deliver(outbox: Outbox) -> Delivery:
    try:
        outbox.deliver()
    except ConnectionError as error:
        remedy = "The events are kept. Deliver them later with: thoughtgraph send"
        raise StorageError("remote.unavailable", str(error), remedy) from None
    aside = outbox.set_aside if outbox.refused else None
    return Delivery(outbox.remote.url, outbox.sent, outbox.refused, outbox.last_refusal, aside)


def import_to(
    outbox: Outbox, services: Services, files: Sequence[Found], progress: Callable[[int], None]
) -> ImportReport:
    """Reads transcripts into the outbox. Only the bookmarks are kept here, in an empty ledger."""

    class Queued(ImportReport):
        def append(self, events: Sequence[Event], transaction: Transaction) -> None:
            outbox.put([line_of(event, services.redactor) for event in events], sync=True)
            self.events += len(events)

    make_private_folder(services.settings.home)
    with closing(
        Ledger(Path(outbox.folder, "bookmarks.db"), tuple, services.redactor)
    ) as bookmarks:
        # Conversation leaves this machine only if its owner chose to keep it.
        keep = services.config().capture.keep or "steps"
        importer = Importer(bookmarks, progress, keep=keep, report=Queued())
        for file in files:
            if file.kind == "transcript":
                importer.read(file.path, expected=file.expected)
            else:
                reason = "only transcripts can be sent: import this on the server, or with --local"
                importer.report.skipped.append(Skipped(storable(str(file.path)), None, reason))
        return importer.finish()
