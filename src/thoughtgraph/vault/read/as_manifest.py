"""A vault as a manifest, so that the gates decide which records a task is given.

It is built from the ledger, as of a position, so a trace can be replayed without a copy of it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

from thoughtgraph.core.times import to_datetime
from thoughtgraph.gates.corpus import Corpus
from thoughtgraph.gates.model import Manifest, Temporal, Unit
from thoughtgraph.ledger import Database
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.documents import Document
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.read.record_text import CodedRecords, RecordTexts
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.storage.history import Revised
from thoughtgraph.vault.storage.partition import Partition

PREFIX = "vault:"
_IN_THE_LEDGER = ("withdrawn", "superseded", "merged")
_BY_THE_CLOCK = ("expired", "not yet valid")


@dataclass(frozen=True)
class VaultManifest(ManifestFile):
    """The records of one vault, which are read from the ledger."""

    records: RecordTexts = field(kw_only=True)

    @property
    def label(self) -> str:
        return PREFIX + str(self.path)

    def fetch(self, unit: Unit) -> Document:
        return self.records.document(unit)

    def corpus(self, task: str, withheld: Collection[str]) -> Corpus:
        return self.records.corpus(self.manifest, task, withheld)


def manifest_of(context: VaultContext, day: date) -> VaultManifest | None:
    """The partition as a manifest, so that the gates can choose among its records.

    None for an empty partition, and for a conversation's, whose records no trace may name.
    """
    partition = context.partition
    if not context.is_private or not context.catalog.files:
        return None

    def build() -> VaultManifest:
        units: _Units = partition.derived.setdefault("units", _Units(partition.id))
        with partition.ledger.read() as db:
            units.advance(db, partition.position)
        barred = _barred(partition, day)
        manifest = units.manifest(barred, day)
        coded: CodedRecords = partition.derived.setdefault("coded", CodedRecords())
        records = RecordTexts(partition.ledger, partition.id, dict(units.latest), coded)
        return VaultManifest(
            Path(partition.vault), b"", "", manifest, partition.position, barred, records=records
        )

    return context.catalog.memo(("manifest", day), build)


def manifest_at(
    db: Database, label: str, position: int, barred: Mapping[str, str], day: date
) -> Manifest:
    units = _Units(f"{label.removeprefix(PREFIX)}/private")
    units.advance(db, position)
    return units.manifest(barred, day)


class _Units:
    """A partition's records as units, in the order in which they were first seen.

    A stored trace names its skipped units by their places, so this order must never change.
    """

    def __init__(self, partition: str) -> None:
        self.latest: dict[str, Revised] = {}
        self._partition, self._position = partition, 0
        # None for a record whose file is gone.
        self._units: dict[str, Unit | None] = {}
        self._last = Manifest()

    def advance(self, db: Database, position: int) -> None:
        if self._position:
            since = "partition = ? AND seq > ? AND seq <= ?"
            found = history.revisions(
                db, since, self._partition, self._position, position, order="ASC"
            )
        else:
            found = _latest(db, self._partition, position)
            known = history.known(db, self._partition, None)
            found.sort(key=lambda each: known[each.body.record].id)
        for revised in (each.body for each in found):
            self.latest[revised.record] = revised
            self._units[revised.record] = _unit(revised) if revised.hash else None
        self._position = position

    def manifest(self, barred: Mapping[str, str], day: date) -> Manifest:
        units = dict(self._units)
        for name, state in barred.items():
            if unit := units.get(name):
                units[name] = _bar(unit, state, day)
        manifest = Manifest(
            tuple(filter(None, units.values())), project="vault", relevance="sections"
        )
        if manifest != self._last:
            self._last = manifest
        return self._last


def _latest(db: Database, partition: str, position: int) -> list[history.Revision]:
    last = (
        "seq IN (SELECT max(seq) FROM revisions WHERE partition = ? AND seq <= ? GROUP BY record)"
    )
    return history.revisions(db, last, partition, position, order="ASC")


def _barred(partition: Partition, day: date) -> dict[str, str]:
    """What a replay cannot tell from the ledger: faults in other files, and the time of day."""
    catalog, today = partition.catalog, to_datetime(partition.checked).date()

    def turned_today(name: str) -> bool:
        edges = [edge for record in catalog.having("id", name) for edge in record.window]
        return any(edge is not None and to_datetime(edge).date() == today for edge in edges)

    return {
        name: state
        for name, state in catalog.hidden().items()
        if state not in _IN_THE_LEDGER
        and (state not in _BY_THE_CLOCK or (day == today and turned_today(name)))
    }


def _unit(revised: Revised) -> Unit:
    start, end = revised.window
    replaced = revised.lifecycle in ("superseded", "merged")
    withdrawn = revised.lifecycle == "withdrawn"
    window = None
    if replaced or revised.window != (None, None):
        window = Temporal(
            valid_from=None if start is None else to_datetime(start).date(),
            valid_until=None if end is None else _day_before(end),
            superseded_by=(revised.successor or "another record") if replaced else None,
            final=replaced,
        )
    return Unit(
        id=revised.record,
        path=revised.path,
        intent=f"{revised.title} {revised.opening}",
        triggers=tuple(revised.labels),
        temporal=window,
        deprecated=withdrawn,
        deprecated_as="withdrawn" if withdrawn else None,
        size_tokens=revised.tokens,
        title=revised.title,
    )


def _day_before(end: int) -> date:
    """The day of the last moment before it, if the calendar has one."""
    try:
        return to_datetime(end - 1).date()
    except OverflowError:
        return date.min


def _bar(unit: Unit, state: str, day: date) -> Unit:
    """The gates go by whole days, so a window that turned today is moved clear of today."""
    window = unit.temporal or Temporal()
    if state == "expired":
        return replace(unit, temporal=replace(window, valid_until=day - timedelta(1)))
    if state == "not yet valid":
        return replace(unit, temporal=replace(window, valid_from=day + timedelta(1)))
    return replace(unit, deprecated=True, deprecated_as=unit.deprecated_as or state)
