"""Builds the Knowledge page's lists: Recent, Browse, name suggestions and the vocabulary."""

from collections import defaultdict

import msgspec

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.read import search
from thoughtgraph.vault.storage import history

RECENT = 20
PER_PAGE = {"page": 50, "claim": 20, "relationship": 50}
_EXAMPLES = 20


def recent(context: VaultContext, upper: int | None, before: int | None) -> Json:
    """`upper` pins the newest revision, so that later pages do not shift as more are added."""
    partition = context.partition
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
        page = context.catalog.find(each.body.source_page or "")
        source = {"id": page.id, "title": page.front.title} if page else None
        entries.append(each.as_json() | {"type": each.body.type, "source": source})
    following = folded[RECENT].sequence + 1 if len(folded) > RECENT else None
    return {"entries": entries, "upper": upper, "nextBefore": following}


def browse(context: VaultContext, query: search.Query) -> Json:
    kind = query.kind or "page"
    asked = msgspec.structs.replace(
        query, limit=PER_PAGE[kind], include_cards=True, include_endpoints=True
    )
    found = search.listing(context, asked)
    # A claim's kinds are not in the vocabulary.
    definitions = {} if kind == "claim" else context.catalog.vocabulary.definitions
    groups: dict[str, list[Json]] = defaultdict(list)
    for name, count in sorted(found["facets"]["kinds"].items()):
        facet = {"type": name, "label": name.capitalize(), "count": count}
        if known := definitions.get(name):
            groups[known.primitive or ""].append(facet | {"label": known.label})
        elif name:
            groups[""].append(facet)
    return found | {"groups": dict(sorted(groups.items())), "perPage": PER_PAGE[kind]}


def suggestions(context: VaultContext, name: str) -> list[Json]:
    hits: list[Json] = search.lookup(context, search.Query(query=name, limit=10))["hits"]
    return hits


def vocabulary(context: VaultContext) -> Json:
    catalog = context.catalog
    known = catalog.vocabulary

    def by_type() -> dict[tuple[str, str | None], list[Record]]:
        found: dict[tuple[str, str | None], list[Record]] = defaultdict(list)
        hidden = catalog.hidden()
        for record in catalog.newest_first():
            if record.id not in hidden:
                found[record.kind, record.type].append(record)
        return dict(found)

    records = catalog.memo("current by type", by_type)
    categories: dict[str, list[Json]] = defaultdict(list)
    for each in known.definitions.values():
        own = records.get((each.kind, each.name), [])
        examples = [{"id": record.id, "title": record.front.title} for record in own[:_EXAMPLES]]
        usage = {"count": len(own), "examples": examples}
        categories[each.primitive or each.kind].append(each.resolved() | usage)
    return {
        "name": known.name,
        "version": known.version,
        "fingerprint": known.fingerprint,
        "categories": categories,
    }
