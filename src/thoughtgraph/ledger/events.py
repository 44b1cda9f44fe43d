"""What an event is, and how its body is made safe to store."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import msgspec

from thoughtgraph.redact import Redactor, identifier

Basis = Literal["observed", "inferred", "reported"]


class Body(msgspec.Struct, omit_defaults=True, kw_only=True):
    """Stored as JSON for good: a new field needs a default, and no field may be renamed."""

    KIND: ClassVar[str]
    # Fields that hold ids and fixed words, which the user's redaction patterns must not merge.
    IDS: ClassVar[tuple[str, ...]] = ()
    # Fields that hold the hash of a blob.
    BLOBS: ClassVar[tuple[str, ...]] = ()


@dataclass(slots=True)
class Event:
    body: Body
    at: int
    source: str
    # Of two events with one kind, source, session and key, only the first is stored.
    key: str
    agent: str | None = None
    # As the source named it. The timeline may know better.
    session: str | None = None
    call_id: str | None = None
    basis: Basis = "observed"
    # Content that the body names, by its SHA-256. Kept byte for byte, and once.
    blobs: Mapping[str, bytes] | None = None
    seq: int = 0
    # For an event out of another ledger, which kept only this hash of its key.
    hashed_key: bytes | None = None


def redacted(body: Body, redactor: Redactor) -> tuple[Body, str]:
    """The body without secrets, and its JSON."""
    try:
        encoded = msgspec.json.encode(body).decode()
        if "\\u0000" not in encoded and not redactor.may_change(encoded):
            return body, encoded
    except UnicodeEncodeError:
        pass
    body = _scrub(body, redactor)
    return body, msgspec.json.encode(body).decode()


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
