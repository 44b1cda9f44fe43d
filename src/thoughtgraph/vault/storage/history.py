"""The vault's events: each revision of a record, each publication, and what agents did."""

import math
import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.ledger import Body, Database, Erase, Event, Projection, read_blob
from thoughtgraph.text.words import index_words
from thoughtgraph.timeline.facts import SeenRecord, VaultFacts
from thoughtgraph.timeline.projection import AgentRequest
from thoughtgraph.timeline.rows import Entry
from thoughtgraph.vault.format.evidence import files_of
from thoughtgraph.vault.format.frontmatter import Json, body_of
from thoughtgraph.vault.format.records import Record

TEXT = "record_text"
LABELS = {
    "search": "Found",
    "lookup": "Looked up",
    "list": "Listed",
    "timeline": "Listed",
    "record": "Read",
    "connections": "Explored",
    "save_page": "Saved",
    "create_claim": "Added claim",
    "remember": "Added claim",
    "create_relationship": "Added relationship",
    "publish_batch": "Published",
    "correct": "Corrected",
    "withdraw": "Withdrew",
    "annotate": "Annotated",
    "recall": "Updated recall",
}


class Revised(Body, kw_only=True):
    """A record as it was at one time. Its text is the blob `hash`, unless the file was gone."""

    KIND = "revision"
    ERASE = Erase.NEVER
    IDS = (
        "partition",
        "record",
        "path",
        "provenance",
        "change",
        "kind",
        "type",
        "lifecycle",
        "successor",
        "request",
    )
    BLOBS = ("hash",)

    partition: str
    record: str
    revision: int
    hash: str | None = None
    path: str
    provenance: str
    change: str
    request: str | None = None
    reason: str | None = None
    # Ends a tombstone. Only undoing a supersession does.
    revives: bool = False
    # What history, search and the gates need, so that none has to parse the text.
    title: str = ""
    kind: str = ""
    type: str | None = None
    lifecycle: str = "active"
    successor: str | None = None
    source_page: str | None = None
    labels: list[str] = []
    fields: list[str] = []
    opening: str = ""
    window: tuple[int | None, int | None] = (None, None)
    tokens: int = 0
    originals: list[str] = []

    @classmethod
    def of(
        cls, partition: str, record: Record, text: str, provenance: str, change: str
    ) -> "Revised":
        front, page = record.front, record.annotations.get("source_page")
        values = [
            each
            for value in front.fields.values()
            for each in (value if isinstance(value, list) else [value])
        ]
        ending = front.lifecycle_change if record.lifecycle != "active" else None
        return cls(
            partition=partition,
            record=record.id,
            revision=record.revision,
            hash=record.hash,
            path=record.path,
            provenance=provenance,
            change=change,
            title=front.title,
            kind=front.kind,
            type=record.type,
            lifecycle=record.lifecycle,
            successor=record.successor or front.merged_into,
            source_page=page if isinstance(page, str) else None,
            reason=ending.reason if ending else None,
            labels=[*front.aliases, *record.tags],
            fields=[str(each) for each in values if each is not None],
            opening=" ".join(body_of(text)[:300].split()),
            window=record.window,
            tokens=math.ceil(len(text.encode()) / 4),
            originals=sorted(files_of(record.citations)),
        )


class Published(Body, kw_only=True):
    """One request's write, with the receipt that a retry gets."""

    KIND = "publication"
    ERASE = Erase.NEVER
    IDS = ("partition", "request", "intent", "source")

    partition: str
    request: str
    # The hash of what was asked, which tells a retry from another request with the same id.
    intent: str
    receipt: Json
    # The hash of the provider and key of what a batch was drawn from.
    source: str | None = None


class Activity(AgentRequest, kw_only=True):
    """Records that an agent was returned, or one that it wrote."""

    KIND = "activity"
    ERASE = Erase.NEVER
    IDS = (*AgentRequest.IDS, "action", "operation", "vault")

    action: Literal["read", "write"]
    operation: str
    vault: str
    records: list[SeenRecord]
    query: str | None = None

    def entry(self, event: Event) -> Entry:
        label = LABELS.get(self.operation, "Changed")
        what = self.records[0].id if len(self.records) == 1 else f"{len(self.records)} records"
        facts = VaultFacts(
            label=label,
            operation=self.operation,
            vault=self.vault,
            agent=event.agent,
            query=self.query,
            records=self.records,
        )
        text = f"{label} {what}" + (f" for '{self.query[:50]}'" if self.query else "")
        entry = self.entry_for(event, self.action, text, facts)
        entry.pending = event.agent if self.action == "read" else None
        return entry


class Known(NamedTuple):
    """The latest that the ledger has of a record."""

    id: int
    partition: str
    record: str
    seq: int
    revision: int
    hash: str | None
    path: str
    # Withdrawn or superseded, once it has been seen so, whatever its file says later.
    tombstone: str | None
    successor: str | None
    writer: str | None


def known(db: Database, partition: str, names: Sequence[str] | None) -> dict[str, Known]:
    sql = f"SELECT {', '.join(Known._fields)} FROM records WHERE partition = ?"
    rows = (
        db.rows(sql, partition)
        if names is None
        else db.rows_in(f"{sql} AND record IN (...)", partition, among=names)
    )
    return {row[2]: Known(*row) for row in rows}


def position_of(db: Database, partition: str) -> int:
    return int(db.value("SELECT max(seq) FROM revisions WHERE partition = ?", partition) or 0)


class Revision(NamedTuple):
    """A `Revised` event with its place in the ledger, its time and its agent."""

    sequence: int
    at: int
    agent: str | None
    body: Revised

    def as_json(self) -> Json:
        body = self.body
        optional = {
            "agent": self.agent,
            "reason": body.reason,
            "requestId": body.request,
            "successor": body.successor,
        }
        return {
            "sequence": self.sequence,
            "id": body.record,
            "title": body.title,
            "kind": body.kind,
            "provenance": body.provenance,
            "change": body.change,
            "at": format_time(self.at),
            "path": body.path,
            "revision": body.revision,
            "hash": body.hash,
            "lifecycle": body.lifecycle,
        } | {name: value for name, value in optional.items() if value}

    def text(self, db: Database) -> str | None:
        return self.body.hash and read_blob(db, self.body.hash).decode()


def revisions(
    db: Database, condition: str, *values: object, order: str = "DESC", limit: int = 2**62
) -> list[Revision]:
    """The condition is on the table `revisions`."""
    rows = db.rows(
        "SELECT seq, at, agent, body FROM events WHERE seq IN (SELECT seq FROM revisions WHERE"
        f" {condition}"
        f" ORDER BY seq {order} LIMIT ?) ORDER BY seq {order}",
        *(*values, limit),
    )
    return [Revision(seq, at, agent, _decode(body)) for seq, at, agent, body in rows]


def numbered(db: Database, partition: str, record: str, number: int) -> Revision | None:
    """A removal repeats the number of the revision before it, so this is the first that has it."""
    condition = "partition = ? AND record = ? AND revision = ?"
    found = revisions(db, condition, partition, record, number, order="ASC", limit=1)
    return found[0] if found else None


def publication(db: Database, partition: str, column: str, value: str) -> Published | None:
    """The latest with that `request` or `source`."""
    latest = f"SELECT max(seq) FROM publications WHERE partition = ? AND {column} = ?"
    body = db.value(f"SELECT body FROM events WHERE seq = ({latest})", partition, value)
    return msgspec.json.decode(body, type=Published) if body else None


_decode = msgspec.json.Decoder(Revised).decode


def _apply(db: Database, events: Sequence[Event]) -> None:
    published = [
        (e.seq, b.partition, b.request, b.source)
        for e in events
        if isinstance(b := e.body, Published)
    ]
    db.insert("publications", ("seq", "partition", "request", "source"), published)
    revised = [(event, body) for event in events if isinstance(body := event.body, Revised)]
    rows = [(e.seq, body.partition, body.record, body.revision, e.at) for e, body in revised]
    db.insert("revisions", ("seq", "partition", "record", "revision", "at"), rows)
    latest: dict[tuple[str, str], Known] = {}
    for partition in {body.partition for _, body in revised}:
        names = [body.record for _, body in revised if body.partition == partition]
        latest |= {(partition, name): each for name, each in known(db, partition, names).items()}
    newest: dict[int, Revised] = {}
    for event, body in revised:
        key = body.partition, body.record
        latest[key] = now = _known_after(latest.get(key), event, body)
        newest[now.id] = body
    db.insert("records", Known._fields, [tuple(each) for each in latest.values()], replace=True)
    hashes = {body.hash for body in newest.values()} - {None}
    texts: dict[str | None, bytes] = dict(
        db.rows_in("SELECT hash, content FROM blobs WHERE hash IN (...)", among=hashes)
    )
    db.index_text(
        TEXT,
        {
            row: _words(body, texts[body.hash]) if body.hash in texts else None
            for row, body in newest.items()
        },
    )


def _known_after(last: Known | None, event: Event, body: Revised) -> Known:
    tombstone = None if last is None or body.revives else last.tombstone
    if body.lifecycle in ("withdrawn", "superseded") and tombstone != "withdrawn":
        tombstone = body.lifecycle
    return Known(
        id=last.id if last else event.seq,
        partition=body.partition,
        record=body.record,
        seq=event.seq,
        revision=body.revision,
        hash=body.hash,
        path=body.path,
        tombstone=tombstone,
        successor=body.successor or (last.successor if last and tombstone else None),
        writer=event.agent if body.provenance == "agent" else None,
    )


def _words(body: Revised, content: bytes) -> tuple[list[str], list[str], list[str]]:
    text = "\n".join([body_of(zlib.decompress(content).decode()), *body.fields])
    return index_words(body.title), index_words("\n".join(body.labels)), index_words(text)


PROJECTION = Projection(
    "vault_history", (Revised, Published), ("revisions", "records", "publications", TEXT), _apply
)
