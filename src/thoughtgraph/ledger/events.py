"""What an event is, and how its body is made safe to store."""

import dataclasses
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar, Literal

import msgspec

from thoughtgraph.ledger.database import Database
from thoughtgraph.text.redact import LONGEST_ID, Redactor, identifier

Basis = Literal["observed", "inferred", "reported"]


class Erase(Enum):
    """What `forget` and `prune` do with the events of one kind."""

    # Kept by both.
    NEVER = auto()
    # Erased by `forget`, and kept by `prune`.
    BY_FORGET = auto()
    # Erased by both. A new one is still stored, because the agent gets a success reply for it.
    BY_FORGET_OR_PRUNE = auto()
    # Erased by both, and never stored again for that session and time. This is the rule for all
    # that a transcript, a hook or an exporter could report a second time.
    AND_BLOCK = auto()


class Body(msgspec.Struct, omit_defaults=True, kw_only=True):
    """The content of an event. Each subclass is one kind of event.

    It is stored as JSON for good, so a new field needs a default and no field may be renamed.
    """

    KIND: ClassVar[str]
    # There is no default: a kind that does not set it cannot be registered.
    ERASE: ClassVar[Erase]
    # Fields that hold ids and fixed words, which the user's redaction patterns must not merge.
    IDS: ClassVar[tuple[str, ...]] = ()
    # Fields that hold the hash of a blob.
    BLOBS: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def implied_sessions(cls, db: Database, events: Sequence["Event"]) -> list[set[str]]:
        """The sessions that each of these events may belong to, given that it names none.

        An erasure of any of those sessions blocks the event.
        """
        return [set() for _ in events]


class Event(msgspec.Struct, gc=False):
    """One fact: a body, and a header that says when, where and from whom it came."""

    body: Body
    at: int
    source: str
    # Only the first event with a given kind, source, session and key is stored. A key's hash
    # outlives erasure and would confirm a guess, so make keys of ids and never of the user's text.
    key: str
    agent: str | None = None
    # The session that the source named. The timeline may place the event in another.
    session: str | None = None
    call_id: str | None = None
    basis: Basis = "observed"
    # Content that the body names, by its SHA-256. Kept byte for byte, and once.
    blobs: Mapping[str, bytes] | None = None
    seq: int = 0
    # The key in its stored form. Set for a span, and for an event copied from another ledger.
    hashed_key: bytes | None = None
    # The key that an earlier release gave this event. If that is stored, the event is not new.
    former_key: str | None = None
    # The sub-agent that the event is from. An earlier release may have stored the sub-agent as a
    # session of its own, and an erasure of that session blocks the event. This is not stored.
    thread: str | None = None


def encode_redacted(body: Body, redactor: Redactor) -> str:
    """The body as JSON, without secrets."""
    try:
        encoded = msgspec.json.encode(body).decode()
        if not (
            "\\u0000" in encoded or redactor.may_change(encoded) or _has_long_id(body, encoded)
        ):
            return encoded
    except UnicodeEncodeError:
        pass
    return msgspec.json.encode(_scrub(body, redactor)).decode()


def _has_long_id(body: Body, encoded: str) -> bool:
    """Ids are indexed, and PostgreSQL refuses a long one. `identifier` shortens it."""
    if len(encoded) <= LONGEST_ID:
        return False
    return any(len(getattr(body, name, None) or "") > LONGEST_ID for name in body.IDS)


def _scrub(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, str):
        return redactor.text(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, list | tuple):
        return type(value)([_scrub(item, redactor) for item in value])
    if isinstance(value, dict):
        return {_scrub(key, redactor): _scrub(item, redactor) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        ids = getattr(value, "IDS", ()) + getattr(value, "BLOBS", ())
        changes = {
            name: identifier(item) if name in ids else _scrub(item, redactor)
            for name, item in msgspec.structs.asdict(value).items()
            if item
        }
        return msgspec.structs.replace(value, **changes)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        changes = {name: _scrub(getattr(value, name), redactor) for name in names}
        return dataclasses.replace(value, **changes)
    return value
