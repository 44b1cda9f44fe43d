"""Lists and totals over many decisions."""

from thoughtgraph.core.times import DAY
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.calibration import overall, samples
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import Decision, Json, day_of, present
from thoughtgraph.decisions.search import EVERY, Where, containing_all, where_of
from thoughtgraph.ledger import Database


def listing(db: Database, given: params.Listing) -> Json:
    where = containing_all(db, where_of(given), given.search or "")
    limit, offset = params.clamped(given.limit, 1, 500), max(given.offset, 0)
    column = "at" if given.sort == "created_at" else given.sort
    rows = db.rows(
        f"SELECT seq FROM decisions WHERE {where.sql} ORDER BY {column} {given.order}, seq"
        f" {given.order} LIMIT ? OFFSET ?",
        *(*where.values, limit, offset),
    )
    found = tables.by_seq(db, [number for (number,) in rows]).values()
    return {
        "decisions": [made.as_json(deliberation=False) for made in found],
        "total": _count(db, where),
        "limit": limit,
        "offset": offset,
    }


def stats(db: Database, filters: params.Filters, now: int) -> Json:
    where = where_of(filters)

    def counts(expression: str, rest: str = "ORDER BY 1", source: str = "decisions") -> Json:
        return dict(
            db.rows(
                f"SELECT {expression}, count(*) FROM {source} WHERE {where.sql} GROUP BY 1 {rest}",
                *where.values,
            )
        )

    days = counts(f"at / {DAY}", "ORDER BY 1 DESC LIMIT 30")
    tags = counts("tag", "ORDER BY 2 DESC, 1 LIMIT 20", "decisions JOIN decision_tags USING (seq)")
    periods = {"last24h": 1, "last7d": 7, "last30d": 30}
    return {
        "total": _count(db, where),
        **{f"by{name.title()}": counts(name) for name in ("category", "stakes", "status", "agent")},
        "byDay": [{"date": day_of(int(day) * DAY), "count": count} for day, count in days.items()],
        "topTags": [{"tag": tag, "count": count} for tag, count in tags.items()],
        "recentActivity": {
            name: _count(db, where.also("at >= ?", now - n * DAY)) for name, n in periods.items()
        },
    }


def by_category(db: Database) -> Json:
    names = [
        name
        for (name,) in db.rows(
            "SELECT DISTINCT category FROM decisions WHERE reviewed IS NOT NULL ORDER BY 1"
        )
    ]
    found = {name: overall(samples(db, EVERY.also("category = ?", name)), 3) for name in names}
    return {name: summary for name, summary in found.items() if summary}


def profile(db: Database, categories: Json) -> Json:
    ((total, reviewed, first),) = db.rows(
        "SELECT count(*), count(reviewed), min(at) FROM decisions"
    )
    summary = overall(samples(db, EVERY), 1) or {}
    ranked = sorted(categories, key=lambda name: categories[name]["accuracy"])
    optional = {
        "overallAccuracy": summary.get("accuracy"),
        "brierScore": summary.get("brierScore"),
        "tendency": summary.get("interpretation"),
        "strongestCategory": ranked[-1] if ranked else None,
        "weakestCategory": ranked[0] if ranked else None,
        "activeSince": first and day_of(first),
    }
    return {"totalDecisions": total, "reviewed": reviewed} | {
        k: v for k, v in optional.items() if v is not None
    }


def ready_queue(db: Database, limit: int, now: int) -> list[Json]:
    rows = db.rows(
        "SELECT seq FROM decisions WHERE status = 'pending' AND (review_by < ? OR (review_by IS"
        " NULL AND at < ?))"
        " ORDER BY review_by IS NULL, review_by, at LIMIT ?",
        *(day_of(now), now - 30 * DAY, limit),
    )
    found = tables.by_seq(db, [number for (number,) in rows]).values()
    return [_ready(made, now) for made in found]


def _ready(made: Decision, now: int) -> Json:
    reason, detail = "overdue_review", f"review was due {made.review_by}"
    if not made.review_by:
        reason, detail = "stale_pending", f"pending for {(now - made.created) // DAY} days"
    item = {
        "id": made.id,
        "title": made.decision[:80],
        "reason": reason,
        "date": day_of(made.created),
        "detail": detail,
    }
    return item | present(blocked=bool(made.blocks))


def confirmed_patterns(db: Database) -> list[Json]:
    found = []
    for pattern, count in db.rows(
        "SELECT pattern, count(*) FROM decisions WHERE pattern IS NOT NULL GROUP BY pattern"
        " HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 50"
    ):
        rows = db.rows(
            "SELECT id, category FROM decisions WHERE pattern = ? ORDER BY at DESC", pattern
        )
        categories = sorted({category for _, category in rows})
        examples = [name for name, _ in rows[:5]]
        found.append(
            {"pattern": pattern, "count": count, "categories": categories, "exampleIds": examples}
        )
    return found


def as_markdown(context: Json) -> str:
    """Session context, ready for a prompt."""
    about = context["agentProfile"]
    tendency = (
        f" They have been {about['tendency'].replace('_', ' ')}." if "tendency" in about else ""
    )
    faults = context.get("guardrailFaults", {})
    sections = {
        "Relevant decisions": [
            f"{hit['title']} ({hit['id']}; confidence {hit['confidence']};"
            f" {hit.get('outcome', 'pending')}{_flag(hit)})"
            for hit in context["relevantDecisions"]
        ],
        "Guardrails": [
            f"[{rule['action']}] {rule['description'] or rule['id']}"
            for rule in context["activeGuardrails"]
        ],
        "Errors in the guardrails, which block every check": faults.get("errors", []),
        "Guardrails that may not work as meant": faults.get("warnings", []),
        "Calibration": [
            f"{name}: {row['accuracy']:.0%} succeeded, {row['interpretation'].replace('_', ' ')}"
            for name, row in context["calibrationByCategory"].items()
        ],
        "To review": [
            f"{item['title']} ({item['id']}; {item['detail']}{_flag(item)})"
            for item in context["readyQueue"]
        ],
        "Patterns": [
            f"{item['pattern']} ({item['count']} times)" for item in context["confirmedPatterns"]
        ],
    }
    lines = [
        "## Decision context",
        f"{about['totalDecisions']} decisions, {about['reviewed']} reviewed.{tendency}",
    ]
    for title, items in sections.items():
        if items:
            lines += ["", f"### {title}", *(f"- {' '.join(item.split())}" for item in items)]
    return "\n".join(lines) + "\n"


def _flag(shown: Json) -> str:
    return "; recorded against a block" if shown.get("blocked") else ""


def _count(db: Database, where: Where) -> int:
    return int(db.value(f"SELECT count(*) FROM decisions WHERE {where.sql}", *where.values))
