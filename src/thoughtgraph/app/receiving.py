"""What the server's ingest routes store. Each function raises InputError for a bad body."""

from typing import Any

import msgspec

from thoughtgraph import hosts, spool
from thoughtgraph.app.services import Services
from thoughtgraph.capture import payloads
from thoughtgraph.capture.moments import AGENT_MOMENTS
from thoughtgraph.capture.timeline import Moment
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import Event
from thoughtgraph.ledger.drain import Parcel

_CLIENT_KINDS = {body.KIND: body for body in AGENT_MOMENTS}
# Seconds that an agent is kept waiting before its event is spooled instead.
_HOOK_PATIENCE = 0.25


def receive_hook(services: Services, raw: bytes, agent: str | None) -> None:
    payload = payloads.decode(raw, dict[str, Any], "hook")
    named = agent if agent in hosts.AGENTS else None
    line = hosts.event_of(payload, named, services.clock(), services.redactor)
    if line is None:
        return
    parcel = msgspec.json.decode(msgspec.json.encode(line), type=Parcel)
    event = parcel.open(services.ledger.rules.bodies)
    try:
        services.ledger.submit(lambda tx: tx.append([event]), _HOOK_PATIENCE).result(1.0)
    except (StorageError, TimeoutError):
        try:
            spool.append(str(services.settings.home), [line])
        except OSError as error:
            raise StorageError("ledger.unavailable", f"cannot record: {error.strerror}") from None


def client_events(raw: bytes) -> list[Event]:
    events = []
    for number, parcel in enumerate(payloads.decode(raw, list[Parcel], "events")):
        try:
            event = parcel.open(_CLIENT_KINDS)
        except ValueError as error:
            raise InputError("events.bad-field", f"event {number}: {error}") from None
        if isinstance(event.body, Moment):
            event.body.rank = None
        event.source, event.blobs = "client", None
        events.append(event)
    return events
