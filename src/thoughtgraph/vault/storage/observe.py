"""Compares records with their history, and makes a revision of each change from outside."""

from collections.abc import Collection
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from thoughtgraph.ledger import Event
from thoughtgraph.text.redact import identifier
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.storage import history, paths
from thoughtgraph.vault.storage.history import Known, Revised

if TYPE_CHECKING:
    from thoughtgraph.vault.storage.partition import Partition

_BATCH = 2000


def observe(partition: "Partition", unobserved: set[str] | None, imported: Collection[str]) -> int:
    """Brings the history of these ids, or with None of all, up to date. Returns the new position.

    An edit from outside is a revision like any other, though its file is left as it is.
    `imported` are the paths that an import has just written.
    """
    catalog = partition.catalog
    with partition.ledger.read() as db:
        known = history.known(db, partition.id, None if unobserved is None else list(unobserved))
    wanted = {*known, *catalog.keys("id")} if unobserved is None else set(unobserved)
    names = sorted(wanted - catalog.blocked)
    events = filter(None, (_event(partition, name, known.get(name), imported) for name in names))
    fresh: list[str] = []
    while batch := list(islice(events, _BATCH)):
        partition.ledger.append(batch)
        fresh += [event.body.record for event in batch if isinstance(event.body, Revised)]
    with partition.ledger.read() as db:
        known |= history.known(db, partition.id, fresh)
        position = history.position_of(db, partition.id)
    for name in names:
        if (record := catalog.find(name)) and (last := known.get(name)):
            _overrule(record, last)
            record.revision, record.row, record.writer = last.revision, last.id, last.writer
            catalog.by_row[last.id] = record
            catalog.classify(record)
            if record.revision > record.front.revision:
                _note_outside_change(partition, record)
    catalog.forget()
    return position


def _note_outside_change(partition: "Partition", record: Record) -> None:
    """A renamed file keeps its writer and its time. An edited one has the time of the edit."""
    with partition.ledger.read() as db:
        past = history.revisions(db, "record = ? AND partition = ?", record.id, partition.id)
    present = (each for each in past if each.body.hash)
    same = list(takewhile(lambda each: each.body.hash == record.hash, present))
    if same and same[-1].body.provenance == "agent":
        record.writer = same[-1].agent
    elif same and same[-1].body.provenance == "external-edit":
        # The edit may have been noticed days later, and a copied file has a later time still.
        file = paths.signature_of(partition.root, record.path)
        at = min(same[-1].at, file[2] // 1000 if file else same[-1].at)
        partition.catalog.set_updated(record, at)


def _event(
    partition: "Partition", name: str, last: Known | None, imported: Collection[str]
) -> Event | None:
    """The event that brings a record's history up to date with its file, if one is needed.

    An id that several files have gains no revision.
    """
    found, blobs = partition.catalog.having("id", name), None
    if not found and last and last.hash:
        body = Revised(
            partition=partition.id,
            record=name,
            revision=last.revision,
            path=last.path,
            provenance="external-unavailable",
            change="removed",
        )
    elif len(found) == 1 and not _is_as_known(record := found[0], last):
        if (text := partition.unchanged_text(record)) is None:
            return None  # It has changed again, and the next look will see that.
        provenance, change = "observed", "observed"
        if last:
            provenance, change = "external-edit", "edited externally"
            _overrule(record, last)
            record.revision = max(record.front.revision, last.revision + 1)
        if record.path in imported:
            provenance, change = "import", "imported"
        body = Revised.of(partition.id, record, text, provenance, change)
        blobs = {record.hash: text.encode()}
    else:
        return None
    key = f"{partition.id} {name} {last.seq if last else 0}"
    return Event(body, partition.ledger.config.clock(), "vault", key, blobs=blobs)


def _is_as_known(record: Record, last: Known | None) -> bool:
    if last is None or last.hash != record.hash:
        return False
    # The ledger masks a path that holds a secret, and shortens a long one.
    return last.path == record.path or last.path == identifier(record.path)


def _overrule(record: Record, last: Known) -> None:
    """Once seen withdrawn or superseded it stays so, whatever its file says later."""
    record.lifecycle, record.successor = record.front.lifecycle, record.front.superseded_by
    if last.tombstone and record.lifecycle != "withdrawn":
        record.lifecycle, record.successor = last.tombstone, record.successor or last.successor
