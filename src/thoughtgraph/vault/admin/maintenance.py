"""Links remembered claims to the pages that they are about, on request or on a schedule."""

import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.core.settings import Maintenance
from thoughtgraph.core.times import SECOND, format_time, to_datetime
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.ledger import Database, Event
from thoughtgraph.vault.access import VaultContext, Vaults
from thoughtgraph.vault.arguments import Arguments, Write
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.read.past import Past, past
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.registry import Maintained
from thoughtgraph.vault.write.claims import ENTITY_TYPES, entities_in, pages_named
from thoughtgraph.vault.write.drafts import Draft
from thoughtgraph.vault.write.publication import publish

_COUNTS = ("linked", "ambiguous", "no_subject", "failed")


class Upkeep(Arguments, kw_only=True):
    """The arguments of `vault_maintain`."""

    op: Literal["relink", "resume"]
    dry_run: bool = False
    limit: Annotated[int, msgspec.Meta(ge=1, le=500)] = 100
    cursor: str = ""
    request_id: str | None = None


def maintain(context: VaultContext, given: Upkeep) -> Json:
    context.require_writable()
    if given.op == "relink":
        return relink(context, given)
    # Opening the partition has finished whatever could be finished.
    context.store.checkpoint(context.partition, force=True)
    receipt = (
        past(context, Past(op="request", request_id=given.request_id))["receipt"]
        if given.request_id
        else {}
    )
    return dict(receipt, git=context.store.git.state())


def relink(context: VaultContext, given: Upkeep) -> Json:
    catalog = context.catalog
    loose = [
        r
        for r in catalog.files.values()
        if _is_loose(r) and r.id > given.cursor and catalog.is_current(r)
    ]
    batch, counts = (
        sorted(loose, key=lambda claim: claim.id)[: given.limit],
        Counter(dict.fromkeys(_COUNTS, 0)),
    )
    for claim in batch:
        found = _subjects(catalog, claim)
        try:
            if len(found) == 1 and not given.dry_run:
                _link(context, claim, found[0])
            counts["linked" if len(found) == 1 else "ambiguous" if found else "no_subject"] += 1
        except ThoughtgraphError:
            counts["failed"] += 1
    return {
        **counts,
        "dryRun": given.dry_run,
        "nextCursor": batch[-1].id if len(loose) > len(batch) else None,
    }


def next_slot(settings: Maintenance, after: int) -> int:
    """Raises ValueError for a schedule or a zone that cannot be read."""
    from cronsim import CronSim, CronSimError

    try:
        zone = ZoneInfo(settings.timezone) if settings.timezone else None
        if len(settings.schedule.split()) != 5:
            raise CronSimError("it needs five fields")
        # The schedule follows local clock time, so a time that a change of clocks skips is skipped.
        for slot in CronSim(
            settings.schedule, to_datetime(after).astimezone(zone).replace(tzinfo=None)
        ):
            at = slot.replace(tzinfo=zone).timestamp()
            if (
                datetime.fromtimestamp(at, zone).replace(tzinfo=None) == slot
                and at * SECOND > after
            ):
                return int(at * SECOND)
        raise CronSimError("it never comes")
    except (CronSimError, KeyError, OSError) as error:
        raise ValueError(f"vault.maintenance cannot be read: {error}") from None


def last_runs(db: Database) -> list[tuple[int, Maintained]]:
    sql = (
        "SELECT at, body FROM events WHERE seq IN (SELECT seq FROM vault_runs ORDER BY seq DESC"
        " LIMIT 2)"
    )
    return [
        (at, msgspec.json.decode(body, type=Maintained))
        for at, body in db.rows(f"{sql} ORDER BY seq DESC")
    ]


def schedule_state(vaults: Vaults) -> Json:
    settings, now = vaults.config().vault, vaults.ledger.config.clock()
    with vaults.ledger.read() as db:
        runs = [
            {"at": format_time(at), "catchUp": run.catch_up, "stores": run.stores}
            for at, run in last_runs(db)
            if run.stores is not None
        ]
    state: Json = {
        "schedule": settings.maintenance.schedule,
        "timezone": settings.maintenance.timezone,
        "last": runs[0] if runs else None,
    }
    if not (settings.maintenance.enabled and settings.writes_enabled):
        return state | {
            "off": "It is switched off." if settings.writes_enabled else "Writes are switched off."
        }
    try:
        return state | {"next": format_time(next_slot(settings.maintenance, now))}
    except ValueError as error:
        return state | {"off": str(error), "error": True}


def run_if_due(vaults: Vaults, started: int) -> bool:
    """`started` is when this process did.

    Of several processes, the first to claim a slot runs it.
    """
    state, ledger = schedule_state(vaults), vaults.ledger
    stores = [each for each in vaults.registry().stores.values() if vaults.is_here(each)]
    if "off" in state or not stores:
        return False
    with ledger.read() as db:
        runs = last_runs(db)
        since = (
            runs[0][0]
            if runs
            else db.value("SELECT at FROM events WHERE seq = (SELECT min(seq) FROM vault_registry)")
        )
    slot, now = next_slot(vaults.config().vault.maintenance, since), ledger.config.clock()
    catch_up = slot < started
    if now < (started + 60 * SECOND if catch_up else slot):
        return False
    if not ledger.append([Event(Maintained(catch_up=catch_up), now, "vault", f"begun {slot}")]):
        return False
    results = {}
    for entry in stores:
        try:
            found = [
                vaults.enter(
                    entry,
                    folder,
                    Caller("maintenance", "vault"),
                    _relink_all,
                    "maintenance",
                    writable=True,
                )
                for folder in vaults.store(entry).folders()
            ]
            results[entry.id] = _total(found)
        except ThoughtgraphError as error:
            results[entry.id] = {"error": error.message}
    ledger.append(
        [Event(Maintained(catch_up=catch_up, stores=results), now, "vault", f"done {slot}")]
    )
    return True


def _relink_all(context: VaultContext) -> Json:
    found = [relink(context, Upkeep(op="relink", limit=500))]
    while found[-1]["nextCursor"]:
        found.append(
            relink(context, Upkeep(op="relink", limit=500, cursor=found[-1]["nextCursor"]))
        )
    return _total(found)


def _total(results: Sequence[Json]) -> Json:
    return {name: sum(each[name] for each in results) for name in _COUNTS}


def _is_loose(record: Record) -> bool:
    remembered = record.annotations.get("remembered") or any(
        (c.path or "").endswith("/excerpt.txt") for c in record.citations
    )
    return record.front.kind == "claim" and not record.front.entities and bool(remembered)


def _subjects(catalog: Catalog, claim: Record) -> list[Record]:
    for name in (claim.annotations.get("source_page"), claim.front.subject_hint):
        if name and (
            found := [page for page in pages_named(catalog, name) if page.type in ENTITY_TYPES]
        ):
            return found
    return entities_in(catalog, claim.text)


def _link(context: VaultContext, claim: Record, page: Record) -> None:
    def build(draft: Draft) -> None:
        draft.edit(claim).front |= {
            "entities": [page.id],
            "annotation_change": draft.stamp("Linked to its subject"),
        }

    request = uuid.uuid5(uuid.NAMESPACE_OID, f"{claim.id} {claim.revision} {page.id}")
    publish(context, "relink", Write(request_id=str(request)), build)
