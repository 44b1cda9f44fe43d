"""Recent, Browse, Search's suggestions, and the vocabulary with its examples."""

from collections import Counter, defaultdict
from itertools import islice

import msgspec

from thoughtgraph.vault import finding, history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.frontmatter import Json
from thoughtgraph.vault.records import Record

RECENT = 20
PER_PAGE = {"page": 50, "claim": 20, "relationship": 50}
_EXAMPLES = 20


def recent(visit: Visit, upper: int | None, before: int | None) -> Json:
    """`upper` pins the newest revision, so that later pages do not shift as more are added."""
    partition = visit.partition
    upper = upper or partition.position
    with partition.ledger.read() as db:
        older = ("partition = ? AND seq < ?", partition.id, before or upper + 1)
        found = history.revisions(db, *older, limit=3 * RECENT)
    # A correction is one entry, though it is two revisions.
    replacing = {(r.body.request, r.body.successor) for r in found if r.body.change == "corrected"}
    folded = [
        each
        for each in found
        if not (each.body.change == "new" and (each.body.request, each.body.record) in replacing)
    ]
    entries = []
    for each in folded[:RECENT]:
        source = visit.catalog.find(each.body.source_page or "")
        named = source and {"id": source.id, "title": source.front.title}
        entries.append(each.as_json() | {"type": each.body.type, "source": named})
    more = folded[RECENT].sequence + 1 if folded[RECENT:] else None
    return {"entries": entries, "upper": upper, "nextBefore": more}


def browse(visit: Visit, query: finding.Query) -> Json:
    kind = query.kind or "page"
    asked = msgspec.structs.replace(
        query, limit=PER_PAGE[kind], include_cards=True, include_endpoints=True
    )
    found, definitions = finding.listing(visit, asked), visit.catalog.vocabulary.definitions
    groups: dict[str, list[Json]] = defaultdict(list)
    for name, count in sorted(found["facets"]["kinds"].items()):
        known = definitions.get(name) if kind != "claim" else None
        label = known.label if known else name.capitalize()
        if name:
            groups[(known and known.primitive) or ""].append(
                {"type": name, "label": label, "count": count}
            )
    return found | {"groups": dict(sorted(groups.items())), "perPage": PER_PAGE[kind]}


def suggestions(visit: Visit, name: str) -> list[Json]:
    hits: list[Json] = finding.lookup(visit, finding.Query(query=name, limit=10))["hits"]
    return hits


def vocabulary(visit: Visit) -> Json:
    catalog, known = visit.catalog, visit.catalog.vocabulary

    def by_type() -> dict[tuple[str, str | None], list[Record]]:
        found: dict[tuple[str, str | None], list[Record]] = defaultdict(list)
        hidden = catalog.hidden()
        for record in catalog.newest_first():
            if record.front.id not in hidden:
                found[record.front.kind, record.type].append(record)
        return dict(found)

    records = catalog.memo("current by type", by_type)
    counts = Counter({key: len(found) for key, found in records.items()})
    categories: dict[str, list[Json]] = defaultdict(list)
    for each in known.definitions.values():
        examples = islice(records.get((each.kind, each.name), ()), _EXAMPLES)
        categories[each.primitive or each.kind].append(
            each.resolved()
            | {"count": counts[each.kind, each.name]}
            | {"examples": [{"id": r.id, "title": r.front.title} for r in examples]}
        )
    return {
        "name": known.name,
        "version": known.version,
        "fingerprint": known.fingerprint,
        "categories": categories,
    }
