"""What the server's ingest routes store. Each function raises InputError for a bad body."""

from collections.abc import Callable
from typing import Any

import msgspec

from thoughtgraph import hosts
from thoughtgraph.app.services import Services
from thoughtgraph.capture import payloads
from thoughtgraph.capture.moments import AGENT_MOMENTS
from thoughtgraph.capture.timeline import Moment
from thoughtgraph.context.guiding import Json, filter_event, guidance
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import Event
from thoughtgraph.ledger.drain import Parcel

_CLIENT_KINDS = {body.KIND: body for body in AGENT_MOMENTS}


def receive_hook(
    services: Services, raw: bytes, agent: str | None, filter_command: Callable[[str], str]
) -> Json | None:
    """Returns what to tell the agent, if anything."""
    # KCP's route takes only this event, so its senders need not name it.
    payload = {"hook_event_name": "PreToolUse"} | payloads.decode(raw, dict[str, Any], "hook")
    named, at = agent if agent in hosts.AGENTS else None, services.clock()
    filtering = filter_command if services.settings.config.guides.filter else None
    if guided := guidance(services.guides, payload, named, at, services.redactor, filtering):
        for line in guided.events:
            _record(services, line)
        return guided.reply
    line = hosts.event_of(payload, named, at, services.redactor) or {}
    if line and not _record(services, line):
        raise StorageError("ledger.unavailable", "neither the ledger nor the spool can be written")
    return None


def filter_output(services: Services, key: str, output: bytes) -> bytes:
    guide = services.guides.all().get(key)
    if guide is None or not guide.filters:
        return output
    _record(services, filter_event(key, services.clock()))
    return guide.filtered(output.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def client_events(raw: bytes) -> list[Event]:
    events = []
    for number, parcel in enumerate(payloads.decode(raw, list[Parcel], "events")):
        try:
            event = parcel.open(_CLIENT_KINDS)
        except ValueError as error:
            raise InputError("events.bad-field", f"event {number}: {error}") from None
        if isinstance(event.body, Moment):
            event.body.rank = event.body.owner = None
        event.source = "client"
        events.append(event)
    return events


def _record(services: Services, line: Json) -> bool:
    parcel = msgspec.json.decode(msgspec.json.encode(line), type=Parcel)
    return services.record(parcel.open(services.ledger.rules.bodies))
