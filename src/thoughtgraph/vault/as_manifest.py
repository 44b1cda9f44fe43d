"""A vault as a manifest, so that the gates decide which records a task is given.

It is built from the ledger, as of a position, so a trace can be replayed without a copy of it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

from thoughtgraph.gates.model import Manifest, Temporal, Unit
from thoughtgraph.ledger import Database, Ledger, read_blob
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.documents import Document
from thoughtgraph.times import to_datetime
from thoughtgraph.vault import history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.frontmatter import body_of
from thoughtgraph.vault.history import Revised
from thoughtgraph.vault.records import Record

PREFIX = "vault:"


@dataclass(frozen=True)
class VaultManifest(ManifestFile):
    read: Callable[[Unit], Document] = field(kw_only=True)

    @property
    def label(self) -> str:
        return PREFIX + str(self.path)

    def fetch(self, unit: Unit) -> Document:
        return self.read(unit)


def manifest_of(visit: Visit, day: date) -> VaultManifest | None:
    """None for a conversation's partition, whose records no trace may name, and for an empty
    one.
    """
    partition, catalog = visit.partition, visit.catalog
    if not visit.is_private or not catalog.files:
        return None

    def build() -> VaultManifest:
        # What the ledger cannot tell: faults in other files, and the time of day.
        today = to_datetime(partition.checked).date()
        barred = {
            name: state
            for name, state in catalog.hidden().items()
            if state not in ("withdrawn", "superseded", "merged")
            and (
                state not in ("expired", "not yet valid")
                or (day == today and _turns_on(catalog.find(name), day))
            )
        }
        with partition.ledger.read() as db:
            latest = _latest(db, partition.id, partition.position)
        manifest = _manifest(latest, barred, day)
        return VaultManifest(
            Path(partition.vault),
            b"",
            "",
            manifest,
            partition.position,
            barred,
            read=_reader(partition.ledger, latest),
        )

    return catalog.memo(("manifest", day), build)


def manifest_at(
    db: Database, label: str, position: int, barred: Mapping[str, str], day: date
) -> Manifest:
    return _manifest(_latest(db, f"{label.removeprefix(PREFIX)}/private", position), barred, day)


def _turns_on(record: Record | None, day: date) -> bool:
    return record is not None and any(
        edge is not None and to_datetime(edge).date() == day for edge in record.window
    )


def _latest(db: Database, partition: str, position: int) -> dict[str, Revised]:
    last = (
        "seq IN (SELECT max(seq) FROM revisions WHERE partition = ? AND seq <= ? GROUP BY record)"
    )
    found = history.revisions(db, last, partition, position, order="ASC")
    return {each.body.record: each.body for each in found if each.body.hash}


def _reader(ledger: Ledger, latest: dict[str, Revised]) -> Callable[[Unit], Document]:
    def read(unit: Unit) -> Document:
        revised = latest[unit.id]
        with ledger.read() as db:
            body = body_of(read_blob(db, revised.hash or "").decode())
        text = body if revised.title in body[:400] else f"# {revised.title}\n\n{body}"
        return Document(text, revised.hash or "", revised.revision)

    return read


def _manifest(latest: dict[str, Revised], barred: Mapping[str, str], day: date) -> Manifest:
    return Manifest(
        tuple(_unit(each, barred.get(name), day) for name, each in latest.items()), project="vault"
    )


def _unit(revised: Revised, barred: str | None, day: date) -> Unit:
    start, end = revised.window
    window = Temporal(
        valid_from=None if start is None else to_datetime(start).date(),
        valid_until=None if end is None else to_datetime(end - 1).date(),
    )
    if barred == "expired":
        window = replace(window, valid_until=day - timedelta(1))
    elif barred == "not yet valid":
        window = replace(window, valid_from=day + timedelta(1))
    if revised.lifecycle in ("superseded", "merged"):
        window = replace(window, superseded_by=revised.successor or "another record", final=True)
    reason = (
        "withdrawn"
        if revised.lifecycle == "withdrawn"
        else None
        if barred in ("expired", "not yet valid")
        else barred
    )
    return Unit(
        id=revised.record,
        path=revised.path,
        intent=f"{revised.title} {revised.opening}",
        triggers=tuple(revised.labels),
        temporal=None if window == Temporal() else window,
        deprecated=reason is not None,
        deprecated_as=reason,
        size_tokens=revised.tokens,
    )
