"""What the server's ingest routes store. Each function raises InputError for a bad body."""

from collections.abc import Callable
from typing import Any

import msgspec

from thoughtgraph.app.services import Services
from thoughtgraph.app.session_ownership import claim, require_own_sessions
from thoughtgraph.capture.events import AGENT_EVENTS, SessionInfo
from thoughtgraph.context.command_guides import Json, filter_event, guidance
from thoughtgraph.conversation.events import (
    CONVERSATION_EVENTS,
    Links,
    SessionEvent,
    is_conversation,
)
from thoughtgraph.core.times import LATEST
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.hosts.hook_events import event_of
from thoughtgraph.hosts.registry import host_of
from thoughtgraph.ledger import Event
from thoughtgraph.ledger.drain import SerializedEvent
from thoughtgraph.text import json_input
from thoughtgraph.timeline.projection import TimelineEvent

_CLIENT_KINDS = {body.KIND: body for body in (*AGENT_EVENTS, *CONVERSATION_EVENTS)}
_HOST_SOURCES = ("hook", "transcript")


def receive_hook(
    services: Services,
    raw: bytes,
    agent: str | None,
    filter_command: Callable[[str], str],
    sender: str | None = None,
) -> Json | None:
    """Returns what to tell the agent, if anything. `sender` is the agent of the token."""
    # KCP's route takes only this event, so its senders need not name it.
    payload = {"hook_event_name": "PreToolUse"} | json_input.decode(raw, dict[str, Any], "hook")
    host, at = host_of(payload, agent), services.clock()
    # A rewritten command would have to carry the token, into the agent's transcript.
    filtering = filter_command if services.settings.config.guides.filter and not sender else None
    if guided := guidance(services.guides, payload, host, at, services.redactor, filtering):
        for line in guided.events:
            _record(services, line, sender)
        return guided.reply
    line = event_of(payload, host, at, services.redactor) or {}
    if line and not _record(services, line, sender):
        raise StorageError("ledger.unavailable", "neither the ledger nor the spool can be written")
    return None


def filter_output(services: Services, key: str, output: bytes) -> bytes:
    guide = services.guides.all().get(key)
    if guide is None or not guide.filters:
        return output
    _record(services, filter_event(key, services.clock()))
    return guide.filtered(output.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def client_events(raw: bytes, *, keep: str | None = None) -> list[Event]:
    """`keep` is this server's own choice. Conversation is left out unless it chose to keep it."""
    events = []
    for number, serialized in enumerate(json_input.decode(raw, list[SerializedEvent], "events")):
        try:
            event = serialized.to_event(_CLIENT_KINDS)
        except ValueError as error:
            raise InputError("events.bad-field", f"event {number}: {error}") from None
        event.source = event.source if event.source in _HOST_SOURCES else "client"
        if isinstance(body := event.body, TimelineEvent):
            placed = event.source == "transcript" and 0 <= (body.rank or 0) < LATEST * 1000
            body.rank, body.owner = body.rank if placed else None, None
            if not _fits(body):
                raise InputError("events.bad-field", f"event {number}: a count is out of range")
        elif isinstance(body, SessionEvent):
            body.owner = None
        if keep != "conversation" and isinstance(body, Links):
            for link in body.links:
                link.evidence, link.names = "", []
        if keep == "conversation" or not is_conversation(body):
            events.append(event)
    return events


def _fits(body: TimelineEvent) -> bool:
    """Whether its numbers fit their columns."""
    counts = (body.turns, body.calls) if isinstance(body, SessionInfo) else ()
    return all(0 <= (count or 0) < 2**53 for count in counts)


def _record(services: Services, line: Json, sender: str | None = None) -> bool:
    serialized = msgspec.json.decode(msgspec.json.encode(line), type=SerializedEvent)
    event = serialized.to_event(services.ledger.config.bodies)
    if sender:
        claim([event], sender)
        with services.ledger.read() as db:
            require_own_sessions(db, [event], sender)
    return services.record(event)
