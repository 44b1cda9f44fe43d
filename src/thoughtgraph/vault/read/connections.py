"""Lists the records that are connected to one record, or that fall within a period."""

from collections.abc import Callable
from typing import Literal

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Count
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.format.schema import Frontmatter
from thoughtgraph.vault.read import date_ranges
from thoughtgraph.vault.read.search import TimeField, card, paged
from thoughtgraph.vault.write.drafts import require

Direction = Literal["incoming", "outgoing", "claims", "dependents", "links", "backlinks"]


class Connections(Arguments, kw_only=True):
    """The arguments of `vault_connections`."""

    id: str
    direction: Direction | None = None
    historical: bool = False
    view: Literal["summary", "cards"] = "summary"
    limit: Count | None = None
    offset: Count = 0


class Timeline(Arguments, kw_only=True):
    """The arguments of `vault_timeline`."""

    op: Literal["range", "day", "last"] = "range"
    entity: str | None = None
    time_field: TimeField = "occurred_at"
    since: str | None = None
    until: str | None = None
    date: str | None = None
    week: bool = False
    timezone: str = "UTC"
    group: Literal["source"] | None = None
    limit: Count | None = None
    offset: Count = 0


def connected(
    context: VaultContext, record: Record, direction: str, *, historical: bool = False
) -> list[Record]:
    catalog = context.catalog
    if direction in ("links", "backlinks"):
        return catalog.linked(record) if direction == "links" else catalog.backlinks(record)
    # The record, and the pages that were merged into it. The list grows as they are found.
    selves = [record.id]
    near: dict[Record, None] = {}
    for name in selves:
        for other in catalog.having("refers", name):
            if other.front.merged_into == name and other.id not in selves:
                selves.append(other.id)
            else:
                near[other] = None
    tests: dict[str, Callable[[Frontmatter], bool]] = {
        "incoming": lambda front: front.target in selves,
        "outgoing": lambda front: front.origin in selves,
        "claims": lambda front: (
            front.kind == "claim" and not {*front.entities, front.owner}.isdisjoint(selves)
        ),
        "dependents": lambda front: True,
    }
    hidden = catalog.hidden(historical=historical)
    found = [each for each in near if each.id not in hidden and tests[direction](each.front)]
    return sorted(found, key=lambda each: (each.front.recorded_at, each.id), reverse=True)


def connections(context: VaultContext, given: Connections) -> Json:
    record = context.catalog.survivor(given.id) or require(context, given.id)
    directions = [given.direction] if given.direction else ["outgoing", "incoming", "claims"]
    ways = {
        r: way
        for way in directions
        for r in connected(context, record, way, historical=given.historical)
    }
    page, paging = paged(list(ways), given.offset, given.limit, 20, 100)
    context.note("connections", page)
    shown = []
    for other in page:
        details = card(other)
        summary = context.summary(other) | (details if given.view == "cards" else {})
        edge: Json = {key: details[key] for key in ("from", "to", "label") if key in details}
        shown.append({"direction": ways[other], "record": summary, **edge})
    return {"connections": shown, **paging, "snapshot": context.snapshot}


def timeline(context: VaultContext, given: Timeline) -> Json:
    """Lists records by one of their dates, oldest first. Records without that date are left out."""
    catalog, field = context.catalog, given.time_field
    zone = date_ranges.zone_named(given.timezone) if given.op == "day" else None
    if zone:
        start, end = date_ranges.span_of(given.date, zone, week=given.week)
    else:
        start, end = date_ranges.date_range(given.since, given.until)
    if given.entity:
        entity = catalog.survivor(given.entity) or require(context, given.entity)
        records = connected(context, entity, "dependents")
    else:
        records = list(filter(catalog.is_current, catalog.files.values()))
    if given.group:
        records = list(filter(None, (_source_of(context, record) for record in records)))
    times = {record: date_ranges.moment_in(record.date(field), zone) for record in records}
    within = {record: at for record, at in times.items() if at is not None and start <= at <= end}
    dated = sorted(within, key=lambda record: (within[record], record.id))
    wanted = dated[-1:] if given.op == "last" else dated
    page, paging = paged(wanted, given.offset, given.limit, 20, 100)
    context.note("timeline", page)
    shown = [context.summary(each) | card(each) | {"date": each.date(field)} for each in page]
    return {"records": shown, **paging}


def _source_of(context: VaultContext, record: Record) -> Record | None:
    """The page that it came from. A page that names none is its own."""
    source = context.catalog.current(str(record.annotations.get("source_page")))
    return source or (record if record.front.kind == "page" else None)
