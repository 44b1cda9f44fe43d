"""Finds decisions by filter, by word and, with the semantic extra, by meaning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from thoughtgraph.core.times import DAY, parse_time
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import Decision, Json, day_of, present
from thoughtgraph.decisions.semantic import Embeddings
from thoughtgraph.ledger import Database, placeholders
from thoughtgraph.ledger.database import Row
from thoughtgraph.text.redact import storable
from thoughtgraph.text.words import query_words

MOST_WORDS = 64
SHORTEST_ID = 6
# In a store this large, ranking by a word that most decisions have costs much and tells nothing.
_LARGE = 1000
# Scoring this many costs too little to be worth avoiding.
_FEW = 200
# Scores by each decision's `seq`.
_Scores = dict[int, float]


class Where(NamedTuple):
    """A condition on the table `decisions`."""

    sql: str
    values: tuple[object, ...] = ()

    def also(self, sql: str, *values: object) -> "Where":
        return Where(f"{self.sql} AND {sql}", (*self.values, *values))


EVERY = Where("1 = 1")


def where_of(filters: params.Filters) -> Where:
    where = EVERY
    for column in ("agent", "category", "stakes", "status", "project", "feature", "tags"):
        if names := [storable(name) for name in params.listed(getattr(filters, column))]:
            among = f"IN {placeholders(len(names))}"
            if column in ("category", "stakes", "status"):
                names = [name.lower() for name in names]
            tagged = (
                "EXISTS (SELECT 1 FROM decision_tags t WHERE t.seq = decisions.seq AND tag"
                f" {among})"
            )
            where = where.also(tagged if column == "tags" else f"{column} {among}", *names)
    first, last = time_range(filters)
    for sql, value in (
        ("pr = ?", filters.pr),
        ("confidence >= ?", filters.min_confidence or None),
        ("confidence <= ?", filters.max_confidence),
        ("blocked = ?", None if filters.blocked is None else int(filters.blocked)),
        ("status = ?", {None: None, True: "reviewed", False: "pending"}[filters.has_outcome]),
        ("at >= ?", first),
        ("at <= ?", last),
    ):
        where = where if value is None else where.also(sql, value)
    return where


def time_range(filters: params.Filters) -> tuple[int | None, int | None]:
    return (
        _bound("since / dateFrom / dateAfter", filters.since, 0),
        _bound("until / dateTo / dateBefore", filters.until, DAY - 1),
    )


@dataclass
class Hit:
    """A decision that a search found, with its scores."""

    decision: Decision
    distance: float = 0.0
    semantic: float = 0.0
    keyword: float = 0.0
    combined: float = 0.0

    def as_json(self, query: params.Query, mode: str, now: int) -> Json:
        made = self.decision
        # CSTP cuts a title short only where it was asked for keywords or for a list.
        longest = 50 if query.retrieval_mode == "keyword" or mode == "list" else 500
        bridge = made.bridge
        return {
            "id": made.id,
            "title": made.decision[:longest],
            "category": made.category,
            "confidence": made.confidence,
            "stakes": made.stakes,
            "status": made.status,
            "date": day_of(made.created),
            "distance": round(self.distance, 4),
        } | present(
            outcome=made.outcome,
            reasons=query.include_reasons and msgspec.to_builtins(made.reasons),
            tags=sorted(made.tags),
            pattern=made.pattern,
            compactionLevel=query.compacted and compaction_level(made, now),
            lessons=made.lessons,
            actualResult=query.include_detail and made.actual_result,
            bridge=bridge and {"structure": bridge.structure, "function": bridge.function},
            blocked=bool(made.blocks),
        )


def compaction_level(made: Decision, now: int) -> str:
    age = (now - made.created) // DAY if made.outcome else 0
    levels = ((90, "wisdom"), (30, "digest"), (7, "summary"))
    return next((level for days, level in levels if age >= days), "full")


def search(
    db: Database, query: params.Query, embeddings: Embeddings | None, now: int
) -> tuple[str, list[Hit]]:
    """The mode that was really used, and the hits, nearest first."""
    where = where_of(query.filters)
    if query.compacted:
        where = where.also("(outcome IS NULL OR at > ?)", now - 90 * DAY)
    if not query.query.strip():
        newest = f"SELECT seq FROM decisions WHERE {where.sql} ORDER BY at DESC, seq DESC LIMIT ?"
        rows = db.rows(newest, *where.values, params.clamped(query.limit, 1, 500))
        return "list", [Hit(made) for made in tables.by_seq(db, [row[0] for row in rows]).values()]
    limit = params.clamped(query.limit, 1, 50)
    semantic: _Scores = {}
    keyword: _Scores = {}
    if embeddings is None:
        mode, keyword = "keyword", _by_word(db, query.query, where, limit)
        combined = keyword
    elif query.retrieval_mode != "hybrid":
        mode, semantic = "semantic", _by_meaning(db, embeddings, query.query, where, limit)
        combined = semantic
    else:
        mode, share = "hybrid", min(max(query.hybrid_weight, 0), 1)
        semantic = _scaled(_by_meaning(db, embeddings, query.query, where, 4 * limit))
        keyword = _scaled(_by_word(db, query.query, where, 4 * limit))
        combined = {
            seq: share * semantic.get(seq, 0) + (1 - share) * keyword.get(seq, 0)
            for seq in semantic | keyword
        }
    if (named := _named_by(db, query.query, where)) is not None:
        combined[named] = 1 + max(combined.values(), default=0) if mode == "keyword" else 1.0
    best = sorted(combined, key=lambda seq: (combined[seq], seq), reverse=True)[:limit]
    hits = []
    for seq, made in tables.by_seq(db, best).items():
        score = combined[seq]
        distance = 1 / (1 + score) if mode == "keyword" else 1 - score
        hits.append(Hit(made, distance, semantic.get(seq, 0), keyword.get(seq, 0), score))
    return mode, hits


def containing_all(db: Database, where: Where, text: str) -> Where:
    """Narrows `where` to the decisions with all the words, or whose id starts with the text."""
    words = query_words(text)[:MOST_WORDS]
    if not words:
        return where.also("1 = 0") if text.strip() else where
    sql, values = db.matching(tables.TEXT, words, "all", ranked=False)
    if (named := _named_by(db, text, where)) is not None:
        sql = f"SELECT id FROM ({sql}) by_word UNION SELECT {named:d}"
    return where.also(f"seq IN (SELECT id FROM ({sql}) found)", *values)


def _named_by(db: Database, text: str, where: Where) -> int | None:
    """The decision with that id. A start of an id counts if it is too long to be chance."""
    if len(text.split()) != 1:
        return None
    seq = tables.seq_of(db, text, exact=len(text.strip()) < SHORTEST_ID)
    fits = f"SELECT 1 FROM decisions WHERE seq = ? AND {where.sql}"
    return seq if seq is not None and db.value(fits, seq, *where.values) else None


def _by_meaning(
    db: Database, embeddings: Embeddings, text: str, where: Where, limit: int
) -> _Scores:
    if where is EVERY:
        return embeddings.nearest(text, limit, None)
    allowed = db.rows(f"SELECT seq FROM decisions WHERE {where.sql}", *where.values)
    return embeddings.nearest(text, limit, [seq for (seq,) in allowed])


def _by_word(db: Database, text: str, where: Where, limit: int) -> _Scores:
    words = list(dict.fromkeys(query_words(text)))[:MOST_WORDS]
    total = db.value("SELECT count(*) FROM decisions")
    half = max(total // 2, _LARGE)
    counts = {word: db.count_matching(tables.TEXT, [word], "any", half) for word in words}
    common = {word: count for word, count in counts.items() if count == half}
    found: _Scores = {}
    for group in ({word: count for word, count in counts.items() if count < half}, common):
        if group and len(found) < limit:
            rows = _best(db, group, total, where, limit)
            # BM25 is next to nothing for a word that most have, also in a store of two. This keeps
            # every score above 0, and a rare word's above a common one's.
            least = 0.001 if group is common else 0.011
            found = {seq: score + least for seq, score in rows} | found
    return found


def _best(db: Database, counts: dict[str, int], total: int, where: Where, limit: int) -> list[Row]:
    """Scores only the decisions that have a rare word, if none of the rest could outscore them."""
    words = list(counts)
    rare = [word for word in words if counts[word] < max(total // 20, _FEW)]
    ceiling = sum(db.highest_score(counts[word], total) for word in words if word not in rare)
    if rare and 0 < ceiling < math.inf:
        rows = _ranked(db, words, where, limit, having=rare)
        if len(rows) == limit and rows[-1][1] > ceiling:
            return rows
    return _ranked(db, words, where, limit)


def _ranked(
    db: Database, words: list[str], where: Where, limit: int, having: Sequence[str] = ()
) -> list[Row]:
    sql, values = db.matching(tables.TEXT, words, "any")
    if having:
        # With a bare `rowid`, SQLite would run the whole match again for each of these.
        some, more = db.matching(tables.TEXT, having, "any", ranked=False)
        sql, values = f"{sql} AND +rowid IN (SELECT id FROM ({some}) few)", (*values, *more)
    if where is not EVERY:
        sql = (
            f"SELECT found.id, score FROM ({sql}) found CROSS JOIN decisions WHERE seq ="
            f" found.id AND {where.sql}"
        )
    return db.rows(f"{sql} ORDER BY 2 DESC, 1 DESC LIMIT ?", *values, *where.values, limit)


def _scaled(scores: _Scores) -> _Scores:
    low, high = min(scores.values(), default=0), max(scores.values(), default=0)
    return {
        number: (score - low) / (high - low) if high > low else 1
        for number, score in scores.items()
    }


def _bound(field: str, written: str | None, rest_of_day: int) -> int | None:
    if not written:
        return None
    if (at := parse_time(written.strip())) is None:
        raise params.invalid(f"Validation failed: {field}: write a date as YYYY-MM-DD")
    return at + (rest_of_day if len(written.strip()) <= 10 else 0)
