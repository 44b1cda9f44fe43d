"""Collects what one request wants to change. Nothing is written until all of it is checked."""

import uuid
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import msgspec

from thoughtgraph.errors import NotFoundError
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json, split
from thoughtgraph.vault.format.records import Record, instant
from thoughtgraph.vault.format.schema import FORMAT
from thoughtgraph.vault.storage.store import refusal

# The least of a hash or a fingerprint that a precondition may give.
SHORTEST_HASH = 16


@dataclass
class Change:
    """One record of a draft: what it was, and what it is to become."""

    old: Record | None
    front: Json
    body: str
    label: str
    old_text: str = ""
    # False for a record that is being retired, which need not be valid.
    checked: bool = True
    revives: bool = False
    # Where a new record goes. By default the path follows from the title.
    path: str | None = None
    # The name by which other items of the same batch refer to this record.
    key: str | None = None
    # The reason to note in the record's history, if the change leaves the record active.
    reason: str | None = None

    def assign(self, **values: object) -> None:
        """An empty collection, or None, takes the key out."""
        for key, value in values.items():
            if value in (None, [], {}):
                self.front.pop(key, None)
            else:
                self.front[key] = value

    def cite(self, citations: list[Json]) -> None:
        listed = as_list(self.front.get("evidence"), "evidence")
        for citation in citations:
            if citation not in listed:
                listed.append(citation)
        if listed:
            self.front["evidence"] = listed


@dataclass
class Draft:
    """The changes of one request, before they are checked."""

    context: VaultContext
    request: str
    now: str
    changes: dict[str, Change] = field(default_factory=dict)
    originals: dict[str, bytes] = field(default_factory=dict)
    # The records that would be hidden too, and whether each depends on a changed one directly.
    hidden: dict[Record, bool] = field(default_factory=dict)
    # What the receipt gains.
    extra: Json = field(default_factory=dict)
    # The key of the source that a batch came from.
    source: str | None = None

    def target(self, name: str | None, revision: int | None, digest: str | None) -> Record:
        """The record, if it is still as the caller last saw it."""
        if not name or revision is None or not digest:
            raise refusal("invalid", "a change needs id, expectedRevision and expectedHash")
        record = require(self.context, name)
        if record.revision != revision or not stands_for(digest, record.hash):
            message = f"{name} is now at revision {record.revision}, with the hash {record.hash}"
            raise refusal("stale", message, "Read it again, and make the change to that.")
        return record

    def create(self, kind: str, front: Json, body: str, name: str | None = None) -> Change:
        name = name or str(uuid.uuid4())
        own = {
            "format": FORMAT,
            "id": name,
            "revision": 1,
            "kind": kind,
            "title": front.get("title"),
            "scope": msgspec.to_builtins(self.context.partition.scope),
            "recorded_at": self.now,
            "updated_at": self.now,
            "lifecycle": "active",
        }
        rest = {key: value for key, value in front.items() if key not in own and value is not None}
        self.changes[name] = Change(None, own | rest, body, "new")
        return self.changes[name]

    def edit(self, record: Record, label: str = "updated") -> Change:
        if record.id not in self.changes:
            text = self.context.partition.text(record)
            front, body = split(text)
            # A record from a machine whose clock is ahead must not be updated before it was made.
            now = max(self.now, record.front.recorded_at, key=lambda time: instant(time) or 0)
            front = msgspec.to_builtins(front)
            front.update(revision=record.revision + 1, updated_at=now, lifecycle=record.lifecycle)
            self.changes[record.id] = Change(record, front, body, label, text)
        return self.changes[record.id]

    def stamp(self, reason: str) -> Json:
        actor = self.context.caller.agent
        return {"reason": reason, "at": self.now, "actor": actor, "request_id": self.request}

    def retain(self, path: str, content: bytes, attribution: str) -> Json:
        """Keeps a text as an original, and gives the citation of all of it."""
        self.originals[path] = content
        return {"path": path, "sha256": sha256(content).hexdigest(), "attribution": attribution}


def require(context: VaultContext, name: str) -> Record:
    if name in context.catalog.blocked:
        remedy = f"A person ends it with: thoughtgraph vault resolve {name}"
        raise refusal("conflict", f"{name} is part of a publication in conflict", remedy)
    record = context.catalog.find(name)
    if record is None:
        raise NotFoundError("vault.not-found", f"no one record has the id {name[:100]!r}")
    return record


def stands_for(stated: str, actual: str | None) -> bool:
    return len(stated) >= SHORTEST_HASH and (actual or "").startswith(stated)


def as_list(value: object, key: str) -> list[Any]:
    """A copy of a list that a caller gave, or may have left out."""
    if not isinstance(value, list | None):
        raise refusal("invalid", f"{key} must be a list")
    return list(value or ())
