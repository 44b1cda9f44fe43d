"""Search, exact lookup and lists. Each filters before it counts, ranks or pages."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec

from thoughtgraph.gates.words import query_words
from thoughtgraph.times import DAY
from thoughtgraph.vault import history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.catalog import Catalog
from thoughtgraph.vault.frontmatter import Json, body_of
from thoughtgraph.vault.publishing import Arguments
from thoughtgraph.vault.records import Record, moment, normal
from thoughtgraph.vault.schema import Kind, Origin
from thoughtgraph.vault.store import refusal

Count = Annotated[int, msgspec.Meta(ge=0)]
TimeField = Literal["occurred_at", "recorded_at", "updated_at", "due_at"]
# Past this many matches, only those in a title, alias or tag are ranked. The rest follow, newest
# first.
MOST_RANKED = 10_000


class Query(Arguments, kw_only=True):
    op: Literal["search", "exact", "list"] = "search"
    query: Annotated[str, msgspec.Meta(max_length=500)] = ""
    mode: Literal["all", "any", "phrase"] = "all"
    kind: Kind | None = None
    type: str | None = None
    tag: str | None = None
    assertion_origin: Origin | None = None
    lifecycle: Literal["active", "superseded", "all"] = "active"
    time_field: TimeField = "occurred_at"
    since: str | None = None
    until: str | None = None
    limit: Count | None = None
    offset: Count = 0
    detail: Literal["compact", "full"] = "full"
    include_cards: bool = False
    include_endpoints: bool = False


def find(visit: Visit, given: Query) -> Json:
    return {"search": search, "exact": lookup, "list": listing}[given.op](visit, given)


def search(visit: Visit, given: Query, most: int = 50) -> Json:
    catalog, words = visit.catalog, query_words(given.query, phrase=given.mode == "phrase")[:64]
    if not words:
        raise refusal("invalid", "query has no word to search for")
    hidden, by_row, fits = _hidden_for(catalog, given), catalog.by_row, _filter(catalog, given)
    scores = _matches(visit, words, given)
    found = [by_row[row] for row in scores if row in by_row]
    hits = [r for r in found if r.front.id not in hidden] if hidden else found
    hits = list(filter(fits, hits)) if fits else hits
    # Old wording leads to what replaced it.
    via: dict[Record, str] = {}
    for old in found if given.lifecycle == "active" and hidden else ():
        new = _replacement(catalog, old) if old.lifecycle == "superseded" else None
        if new and new.row not in scores and (fits is None or fits(new)):
            via.setdefault(new, old.id)
    page, paging = paged([*hits, *via], given.offset, given.limit, 20, most)
    shown = [
        _hit(visit, r, words, given)
        | (
            {"score": None, "matches": ["superseded"], "via": via[r]}
            if r in via
            else {"score": round(scores[r.row], 6)}
        )
        for r in page
    ]
    visit.note("search", page, given.query)
    return {
        "hits": shown,
        **paging,
        "index": {"state": "ready", "snapshot": visit.snapshot},
        **_coverage(visit),
    }


def lookup(visit: Visit, given: Query) -> Json:
    catalog, name = visit.catalog, given.query.strip()
    hidden, fits = _hidden_for(catalog, given), _filter(catalog, given)
    exact = catalog.find(name)
    named = [exact] if exact else catalog.having("name", normal(name))
    kept = dict.fromkeys(catalog.survivor(each.id) or each for each in named)
    hits = sorted(
        (r for r in kept if r.id not in hidden and (fits is None or fits(r))), key=lambda r: r.id
    )
    page, paging = paged(hits, given.offset, given.limit, 20, 50)
    visit.note("lookup", page, name)
    outcome = "found" if len(hits) == 1 else "ambiguous" if hits else "missing"
    moved = {"redirectedFrom": name} if exact and hits and hits[0] is not exact else {}
    return {
        "outcome": outcome,
        "hits": [visit.summary(r) for r in page],
        **paging,
        **moved,
        **_coverage(visit),
    }


def listing(visit: Visit, given: Query, most: int = 100) -> Json:
    catalog = visit.catalog
    unpaged = msgspec.structs.replace(given, offset=0, limit=None, type=None)
    records, facets = catalog.memo(repr(unpaged), lambda: _listed(catalog, unpaged))
    if given.type:
        types = catalog.vocabulary.widened(given.type)
        records = catalog.memo(
            (repr(unpaged), given.type), lambda: [r for r in records if r.type in types]
        )
    page, paging = paged(records, given.offset, given.limit, 50, most)
    visit.note("list", page)
    shown = [visit.summary(r) | (card(r) if given.include_cards else {}) for r in page]
    ends = {
        name: end
        for r in page
        if given.include_endpoints
        for name in r.pages
        if (end := catalog.survivor(name))
    }
    endpoints = (
        {"endpoints": {name: visit.summary(end) for name, end in ends.items()}}
        if given.include_endpoints
        else {}
    )
    return {"records": shown, **paging, "facets": facets, "snapshot": visit.snapshot, **endpoints}


def card(record: Record) -> Json:
    front = record.front
    shown = {
        "text": record.text[:500], "attribution": front.attribution,
        "assertionOrigin": front.assertion_origin,
        "occurredAt": record.date("occurred_at"), "updatedAt": front.updated_at,
        "dueAt": front.due_at,
        "entities": front.entities, "owner": front.owner, "from": front.origin, "to": front.target,
        "label": front.label,
    }  # fmt: skip
    return {key: value for key, value in shown.items() if value}


def paged(
    items: list[Record], offset: int, limit: int | None, usual: int, most: int
) -> tuple[list[Record], Json]:
    end = offset + max(min(usual if limit is None else limit, most), 1)
    return items[offset:end], {"total": len(items), "nextOffset": end if end < len(items) else None}


def date_range(since: str | None, until: str | None) -> tuple[float, float]:
    """Both ends count, and a bare date covers its whole day in UTC."""
    bounds = []
    for name, written, default, rest in (
        ("since", since, "-inf", 0),
        ("until", until, "inf", DAY - 1),
    ):
        at = moment(written.strip()) if written else None
        if written and at is None:
            raise refusal("invalid", f"{name} must be a date such as 2026-03-04")
        bounds.append(
            float(default) if at is None else at + rest * (len((written or "").strip()) <= 10)
        )
    if bounds[0] > bounds[1]:
        raise refusal("invalid", "since is after until")
    return bounds[0], bounds[1]


def _matches(visit: Visit, words: list[str], given: Query) -> dict[int, float]:
    """Each row that matches, best first."""
    with visit.partition.ledger.read() as db:
        many = db.count_matching(history.TEXT, words, given.mode, MOST_RANKED) == MOST_RANKED
        scores: dict[int, float] = {}
        sql, values = db.matching(history.TEXT, words, given.mode, in_body=not many)
        if (
            not many
            or db.count_matching(history.TEXT, words, given.mode, MOST_RANKED, in_body=False)
            < MOST_RANKED
        ):
            scores = dict(db.rows(f"{sql} ORDER BY 2 DESC, 1", *values))
        if many:
            sql, values = db.matching(history.TEXT, words, given.mode, ranked=False)
            rest = dict.fromkeys(sorted(db.numbers(sql, *values), reverse=True), 0.0)
            scores = {**scores, **rest, **scores}
    return scores


def _hidden_for(catalog: Catalog, given: Query) -> dict[str, str]:
    return catalog.hidden(historical=given.lifecycle != "active")


def _filter(catalog: Catalog, given: Query) -> Callable[[Record], bool] | None:
    tests: list[Callable[[Record], bool]] = []
    if given.kind:
        tests.append(lambda record: record.front.kind == given.kind)
    if given.type:
        types = catalog.vocabulary.widened(given.type)
        tests.append(lambda record: record.type in types)
    if given.tag:
        tests.append(lambda record: given.tag in record.front.tags)
    if given.assertion_origin:
        tests.append(lambda record: record.front.assertion_origin == given.assertion_origin)
    if given.lifecycle == "superseded":
        tests.append(lambda record: record.lifecycle == "superseded")
    if given.since or given.until:
        start, end = date_range(given.since, given.until)
        tests.append(
            lambda r: (
                (at := moment(r.date(given.time_field) or "")) is not None and start <= at <= end
            )
        )
    if len(tests) < 2:
        return tests[0] if tests else None
    return lambda record: all(test(record) for test in tests)


def _listed(catalog: Catalog, given: Query) -> tuple[list[Record], Json]:
    hidden = catalog.blocked if given.lifecycle != "active" else catalog.hidden()
    records = [record for record in catalog.newest_first() if record.front.id not in hidden]
    if fits := _filter(catalog, given):
        records = list(filter(fits, records))
    if wanted := given.query.strip().lower():
        records = [
            r
            for r in records
            if wanted in "\n".join([r.front.id, r.front.title, *r.front.aliases, r.text]).lower()
        ]
    origins = Counter(record.front.assertion_origin for record in records if record.text)
    origins.pop(None, None)
    return records, {
        "kinds": dict(Counter(record.type or "" for record in records)),
        "origins": dict(origins),
    }


def _replacement(catalog: Catalog, old: Record) -> Record | None:
    record: Record | None = old
    for _ in range(100):
        if record is None or record.lifecycle != "superseded":
            break
        record = catalog.find(record.successor or "")
    return record if record and catalog.is_current(record) else None


def _hit(visit: Visit, record: Record, words: list[str], given: Query) -> Json:
    text, front = visit.partition.text(record), record.front
    body = body_of(text)
    # A stem starts its words, all but its last letter.
    starts = "|".join(
        ("\\b" if word.isascii() else "")
        + re.escape(word[:-1] if len(word) > 3 and word[-1] in "ie" else word)
        for word in words
    )
    pattern = re.compile(starts, re.IGNORECASE)
    found = pattern.search(body, 0, 64 * 1024)
    start = max(found.start() - 100, 0) if found else 0
    start = body.find(" ", start, found.start()) + 1 or start if found and start else start
    snippet = {"text": body[start : start + 480].strip(), "matchLocated": found is not None}
    if found:
        snippet["line"] = text.count("\n", 0, len(text) - len(body) + found.start()) + 1
    hit = visit.summary(record) | {"snippet": snippet}
    if given.detail == "compact":
        return hit
    parts = {
        "title": front.title,
        "aliases": " ".join(front.aliases),
        "tags": " ".join(front.tags),
        "fields": str(list(front.fields.values())),
    }
    return hit | {
        "matches": [name for name, part in parts.items() if pattern.search(part)]
        + ["body"] * bool(found),
        "citation": {
            "id": record.id,
            "path": record.path,
            "revision": record.revision,
            "hash": record.hash,
        },
        "attribution": front.attribution,
        "assertionOrigin": front.assertion_origin,
        "evidence": [
            {"path": c.path, "sha256": c.sha256, "start_line": c.start_line, "end_line": c.end_line}
            for c in record.citations[:3]
        ],
    }


def _coverage(visit: Visit) -> Json:
    catalog = visit.catalog
    complete = not (
        catalog.unreadable or catalog.vocabulary.findings or "invalid" in catalog.hidden().values()
    )
    return {"coverage": {"complete": complete}}
