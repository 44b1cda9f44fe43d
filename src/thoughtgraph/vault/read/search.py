"""Search, exact lookup and lists. Each filters before it counts, ranks or pages."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Literal

import msgspec

from thoughtgraph.text.words import query_words
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Count
from thoughtgraph.vault.format.frontmatter import Json, body_of
from thoughtgraph.vault.format.records import Record, normal
from thoughtgraph.vault.format.schema import Kind, Origin
from thoughtgraph.vault.read.date_ranges import date_range, moment_in, zone_named
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.store import refusal

Mode = Literal["all", "any", "phrase"]
TimeField = Literal["occurred_at", "recorded_at", "updated_at", "due_at"]
# Past this many matches, only those in a title, alias or tag are ranked. The rest come after.
MOST_RANKED = 10_000
# A record with only some of a question's words needs this share of the best score.
_WORTH_SHOWING = 0.5
_SNIPPET, _LEAD, _MOST_SEARCHED = 480, 100, 64 * 1024


class Query(Arguments, kw_only=True):
    """The arguments of `vault_find`."""

    op: Literal["search", "exact", "list"] = "search"
    query: Annotated[str, msgspec.Meta(max_length=500)] = ""
    # Left out, it is `all`, and a question in plain words also finds what has most of its words.
    mode: Mode | None = None
    kind: Kind | None = None
    type: str | None = None
    tag: str | None = None
    assertion_origin: Origin | None = None
    lifecycle: Literal["active", "superseded", "all"] = "active"
    time_field: TimeField = "occurred_at"
    since: str | None = None
    until: str | None = None
    # The zone whose days `since` and `until` mean, if they are bare dates.
    timezone: str | None = None
    limit: Count | None = None
    offset: Count = 0
    detail: Literal["compact", "full"] = "full"
    include_cards: bool = False
    include_endpoints: bool = False


def find(context: VaultContext, given: Query) -> Json:
    return {"search": search, "exact": lookup, "list": listing}[given.op](context, given)


def search(context: VaultContext, given: Query, most: int = 50) -> Json:
    catalog, words = context.catalog, query_words(given.query, phrase=given.mode == "phrase")[:64]
    if not words:
        raise refusal("invalid", "query has no word to search for")
    hidden, fits = _hidden_for(catalog, given), _filter(catalog, given)
    scores = complete = _matches(context, words, given.mode or "all")

    def is_wanted(row: int) -> bool:
        record = catalog.by_row.get(row)
        shown = record and (_replacement(catalog, record) or record)
        return bool(shown and shown.id not in hidden and (fits is None or fits(shown)))

    if given.mode is None and _is_question(given.query, words, any(map(is_wanted, scores))):
        partial = _partial_matches(context, words)
        least = _WORTH_SHOWING * next((partial[row] for row in partial if is_wanted(row)), 0)
        scores = {row: s for row, s in partial.items() if s >= least or row in complete} | complete
    # The index also holds the rows of other partitions.
    found = list(filter(None, map(catalog.by_row.get, scores)))
    hits = [record for record in found if record.id not in hidden] if hidden else found
    # Old wording leads to what replaced it.
    via: dict[Record, str] = {}
    if given.lifecycle == "active" and len(hits) < len(found):
        for old in found:
            if (new := _replacement(catalog, old)) and new.row not in scores:
                via.setdefault(new, old.id)
    hits = [*hits, *via]
    page, paging = paged(
        list(filter(fits, hits)) if fits else hits, given.offset, given.limit, 20, most
    )
    pattern = _pattern_of(words)
    shown = [_hit(context, record, pattern, full=given.detail == "full") for record in page]
    for hit, record in zip(shown, page, strict=True):
        if record in via:
            hit.update(score=None, matches=["superseded"], via=via[record])
        else:
            hit.update(score=round(scores[record.row], 6))
            if record.row not in complete:
                hit["partial"] = True
    context.note("search", page, given.query)
    index = {"state": "ready", "snapshot": context.snapshot}
    return {"hits": shown, **paging, "index": index, "coverage": _coverage(catalog)}


def sharing_words(context: VaultContext, words: list[str]) -> Iterator[Record]:
    """The current records that have any of these words, best first."""
    rows = _partial_matches(context, words[:64])
    return filter(context.catalog.is_current, filter(None, map(context.catalog.by_row.get, rows)))


def lookup(context: VaultContext, given: Query) -> Json:
    catalog, name = context.catalog, given.query.strip()
    hidden, exact = _hidden_for(catalog, given), catalog.find(name)
    named = [exact] if exact else catalog.having("name", normal(name))
    kept = {catalog.survivor(each.id) or each for each in named}
    hits = [record for record in filter(_filter(catalog, given), kept) if record.id not in hidden]
    page, paging = paged(sorted(hits, key=lambda hit: hit.id), given.offset, given.limit, 20, 50)
    context.note("lookup", page, name)
    result = {
        "outcome": {0: "missing", 1: "found"}.get(len(hits), "ambiguous"),
        "hits": [context.summary(record) for record in page],
        **paging,
        "coverage": _coverage(catalog),
    }
    if exact and hits and hits[0] is not exact:
        result["redirectedFrom"] = name
    return result


def listing(context: VaultContext, given: Query, most: int = 100) -> Json:
    catalog = context.catalog
    # The facets count every type, so that filter comes last.
    unpaged = msgspec.structs.replace(given, offset=0, limit=None, type=None)
    records, facets = catalog.memo(repr(unpaged), lambda: _listed(catalog, unpaged))
    if given.type:
        types = catalog.vocabulary.widened(given.type)
        records = catalog.memo(
            (repr(unpaged), given.type), lambda: [r for r in records if r.type in types]
        )
    page, paging = paged(records, given.offset, given.limit, 50, most)
    context.note("list", page)
    shown = [context.summary(r) | (card(r) if given.include_cards else {}) for r in page]
    result = {"records": shown, **paging, "facets": facets, "snapshot": context.snapshot}
    if given.include_endpoints:
        ends = {name: catalog.survivor(name) for record in page for name in record.pages}
        result["endpoints"] = {name: context.summary(end) for name, end in ends.items() if end}
    return result


def card(record: Record) -> Json:
    front = record.front
    shown = {
        "text": record.text[:500],
        "attribution": front.attribution,
        "assertionOrigin": front.assertion_origin,
        "occurredAt": record.date("occurred_at"),
        "updatedAt": record.date("updated_at"),
        "dueAt": front.due_at,
        "entities": front.entities,
        "owner": front.owner,
        "from": front.origin,
        "to": front.target,
        "label": front.label,
    }
    return {key: value for key, value in shown.items() if value}


def paged(
    items: list[Record], offset: int, limit: int | None, usual: int, most: int
) -> tuple[list[Record], Json]:
    end = offset + max(min(usual if limit is None else limit, most), 1)
    return items[offset:end], {"total": len(items), "nextOffset": end if end < len(items) else None}


def _is_question(query: str, words: list[str], has_full_match: bool) -> bool:
    """A sentence, or more than two keywords that no record has together."""
    is_sentence = query.rstrip().endswith("?") or words != query_words(query, phrase=True)[:64]
    return len(words) > 1 and (is_sentence or (len(words) > 2 and not has_full_match))


def _partial_matches(context: VaultContext, words: list[str]) -> dict[int, float]:
    """Each row with any of the words, best first. A very common word is slow and tells little."""
    with context.partition.ledger.read() as db:
        if len(context.catalog.files) >= MOST_RANKED:
            most = MOST_RANKED // 2
            words = [w for w in words if db.count_matching(history.TEXT, [w], "all", most) < most]
        if not words:
            return {}
        sql, values = db.matching(history.TEXT, words, "any")
        return dict(db.rows(f"{sql} ORDER BY 2 DESC, 1", *values))


def _matches(context: VaultContext, words: list[str], mode: Mode) -> dict[int, float]:
    """Each row that matches, best first."""
    with context.partition.ledger.read() as db:

        def too_many(*, in_body: bool) -> bool:
            count = db.count_matching(history.TEXT, words, mode, MOST_RANKED, in_body=in_body)
            return count == MOST_RANKED

        def ranked(*, in_body: bool) -> dict[int, float]:
            sql, values = db.matching(history.TEXT, words, mode, in_body=in_body)
            return dict(db.rows(f"{sql} ORDER BY 2 DESC, 1", *values))

        # A small vault is ranked in full, however many rows of other vaults match.
        if len(context.catalog.files) < MOST_RANKED or not too_many(in_body=True):
            return ranked(in_body=True)
        scores = {} if too_many(in_body=False) else ranked(in_body=False)
        sql, values = db.matching(history.TEXT, words, mode, ranked=False)
        newest_first = sorted(db.numbers(sql, *values), reverse=True)
    # The ranked rows keep their places and their scores.
    return scores | dict.fromkeys(newest_first, 0.0) | scores


def _hidden_for(catalog: Catalog, given: Query) -> dict[str, str]:
    return catalog.hidden(historical=given.lifecycle != "active")


def _filter(catalog: Catalog, given: Query) -> Callable[[Record], bool] | None:
    tests: list[Callable[[Record], bool]] = []
    if given.kind:
        tests.append(lambda record: record.kind == given.kind)
    if given.type:
        types = catalog.vocabulary.widened(given.type)
        tests.append(lambda record: record.type in types)
    if given.tag:
        tests.append(lambda record: record.has_tag(given.tag or ""))
    if given.assertion_origin:
        tests.append(lambda record: record.assertion_origin == given.assertion_origin)
    if given.lifecycle == "superseded":
        tests.append(lambda record: record.lifecycle == "superseded")
    if given.since or given.until:
        zone = zone_named(given.timezone) if given.timezone else None
        start, end = date_range(given.since, given.until, zone)

        def is_in_range(record: Record) -> bool:
            at = moment_in(record.date(given.time_field), zone)
            return at is not None and start <= at <= end

        tests.append(is_in_range)
    if len(tests) < 2:
        return tests[0] if tests else None
    return lambda record: all(test(record) for test in tests)


def _listed(catalog: Catalog, given: Query) -> tuple[list[Record], Json]:
    hidden = catalog.blocked if given.lifecycle != "active" else catalog.hidden()
    records = [record for record in catalog.newest_first() if record.id not in hidden]
    if fits := _filter(catalog, given):
        records = list(filter(fits, records))
    if wanted := given.query.strip().lower():
        records = [record for record in records if wanted in _listed_text(record)]
    origins = Counter(filter(None, (record.assertion_origin for record in records)))
    kinds = Counter(record.type or "" for record in records)
    return records, {"kinds": dict(kinds), "origins": dict(origins)}


def _listed_text(record: Record) -> str:
    return "\n".join([record.id, record.front.title, *record.front.aliases, record.text]).lower()


def _replacement(catalog: Catalog, old: Record) -> Record | None:
    """The current record at the end of its chain of successors."""
    record: Record | None = old
    passed = set()
    while record and record.lifecycle == "superseded" and record not in passed:
        passed.add(record)
        record = catalog.find(record.successor or "")
    return record if passed and record and catalog.is_current(record) else None


def _pattern_of(stems: list[str]) -> re.Pattern[str]:
    """A pattern that finds, in lower-case text, the starts of the words with these stems."""
    patterns = []
    for stem in stems:
        # The stemmer turns a final y into i, and may add an e.
        start = re.escape(stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem)
        # Looking back for the boundary after a match is far quicker than trying it everywhere.
        patterns.append(rf"{start}(?<!\w{start})" if stem.isascii() else start)
    return re.compile("|".join(patterns))


def _hit(context: VaultContext, record: Record, pattern: re.Pattern[str], *, full: bool) -> Json:
    hit, front = context.summary(record), record.front
    hit["snippet"] = _snippet(context.partition.recent_text(record), pattern)
    if not full:
        inferred = front.assertion_origin == "agent_inference"
        return hit | {"assertionOrigin": front.assertion_origin} if inferred else hit
    parts = {
        "title": [front.title],
        "aliases": front.aliases,
        "tags": record.tags,
        "fields": [str(value) for value in front.fields.values()],
    }
    matches = [n for n, part in parts.items() if part and pattern.search(" ".join(part).lower())]
    return hit | {
        "matches": [*matches, "body"] if hit["snippet"]["matchLocated"] else matches,
        "citation": record.citation(),
        "attribution": front.attribution,
        "assertionOrigin": front.assertion_origin,
        "evidence": [
            {"path": c.path, "sha256": c.sha256, "start_line": c.start_line, "end_line": c.end_line}
            for c in record.citations[:3]
        ],
    }


def _snippet(text: str, pattern: re.Pattern[str]) -> Json:
    """The passage around the first match. Its line is counted from the top of the file."""
    body = body_of(text)
    # İ is the one letter that grows in lower case, which would shift every place after it.
    found = pattern.search(body[:_MOST_SEARCHED].replace("İ", "I").lower())
    if found is None:
        return {"text": body[:_SNIPPET].strip(), "matchLocated": False}
    start = max(found.start() - _LEAD, 0)
    if start and (space := body.find(" ", start, found.start())) >= 0:
        start = space + 1
    line = text.count("\n", 0, len(text) - len(body) + found.start()) + 1
    return {"text": body[start : start + _SNIPPET].strip(), "matchLocated": True, "line": line}


def _coverage(catalog: Catalog) -> Json:
    broken = catalog.unreadable or catalog.vocabulary.findings
    return {"complete": not broken and "invalid" not in catalog.hidden().values()}
