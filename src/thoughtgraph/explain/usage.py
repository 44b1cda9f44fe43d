"""KCP's figures on guides and searches, as its dashboard computes them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from thoughtgraph.core.times import SECOND, format_time
from thoughtgraph.ledger import Database

# Running one of these again is no sign that the first run went wrong.
_ITERATIVE = frozenset("ls grep cat head find cd tail wc echo sort uniq cut".split())  # noqa: SIM905
_HELP = re.compile(r"--.*help| -h ", re.IGNORECASE | re.DOTALL)
LARGE_CONTEXT = 5000


class Search(NamedTuple):
    """One search: its time, its query and how many results it had."""

    at: str
    query: str
    results: int


@dataclass(frozen=True)
class UsageFigures:
    """The overview's figures on command guides, searches and the tokens delivered."""

    guided: int
    filtered: int
    tools: int
    tokens: int
    searches: int
    searches_answered: int
    projects: list[str]
    top_guides: list[tuple[str, int]]
    # Each session's tokens and injections, the most recent first.
    contexts: list[tuple[str | None, int, int]]
    heaviest_guides: list[tuple[str, int]]
    latest_searches: list[Search]


@dataclass(frozen=True)
class GuidanceEffects:
    """How many steps had a command guide, and how often a retry or a call for help followed."""

    steps: int
    guided: int
    retry_rate: float
    help_rate: float
    # A guide's key, its calls, and the mean of its two rates.
    alerts: list[tuple[str, int, float]]


def usage_events(db: Database, limit: int) -> list[dict[str, Any]]:
    rows = db.rows(
        "SELECT id, at, type, unit, project, query, results, tokens FROM usage"
        " ORDER BY at DESC, id DESC LIMIT ?",
        limit,
    )
    return [
        {
            "id": number,
            "timestamp": format_time(at),
            "event_type": kind,
            "unit_id": unit or "",
            "project": project or "",
        }
        | ({"query": query} if query else {})
        | {"result_count": results or 0, "token_estimate": tokens or 0}
        for number, at, kind, unit, project, query, results, tokens in rows
    ]


def usage_figures(db: Database, since: int, project: str | None) -> UsageFigures:
    within = "FROM usage WHERE at >= ?" + (" AND project = ?" if project else "")

    def rows(columns: str, rest: str = "") -> list[Any]:
        return db.rows(f"SELECT {columns} {within} {rest}", since, *filter(None, [project]))

    counts = Counter(dict(rows("type, count(*)", "GROUP BY type")))
    sized = "AND type = 'inject' AND tokens IS NOT NULL"
    total = "CAST(coalesce(sum(tokens), 0) AS BIGINT)"
    ((tools, tokens),) = rows(f"count(DISTINCT unit), {total}", sized)
    guides = "AND type IN ('inject', 'filter') AND unit IS NOT NULL"
    searches = rows("at, query, results", "AND type = 'search' ORDER BY at DESC, id DESC LIMIT 8")
    return UsageFigures(
        guided=counts["inject"],
        filtered=counts["filter"],
        tools=tools,
        tokens=tokens,
        searches=counts["search"],
        searches_answered=rows("count(*)", "AND type = 'search' AND results > 0")[0][0],
        projects=sorted(name for (name,) in rows("DISTINCT project") if name),
        top_guides=rows("unit, count(*)", f"{guides} GROUP BY unit ORDER BY 2 DESC, 1 LIMIT 10"),
        contexts=rows(
            f"session, {total}, count(*)", f"{sized} GROUP BY session ORDER BY max(at) DESC"
        ),
        heaviest_guides=rows(
            f"unit, {total}", f"{sized} {guides} GROUP BY unit ORDER BY 2 DESC, 1 LIMIT 5"
        ),
        latest_searches=[Search(format_time(at), q or "", found or 0) for at, q, found in searches],
    )


def guidance_effects(db: Database, since: int) -> GuidanceEffects | None:
    # With DISTINCT, SQLite would read every entry in the order of its session.
    guided = set(db.rows("SELECT session FROM entries WHERE guide IS NOT NULL AND at >= ?", since))
    if not guided:
        return None
    commands = (
        "kind = 'step' AND at >= ? AND (guide IS NOT NULL OR tool = 'Bash' OR sources = 'kcp')"
    )
    rows = db.rows_in(
        f"SELECT session, at, guide, text FROM entries WHERE {commands} AND session IN (...)"
        " ORDER BY session, rank",
        since,
        among=[session for (session,) in guided],
    )
    # For each guide: its calls, retries, requests for help, and those without a final -h.
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for _, group in groupby(rows, key=lambda row: row[0]):
        steps = list(group)
        for number, step in enumerate(steps):
            if step[2] is not None:
                tallies[step[2]].update(_sequel(step, steps, number + 1))
    rated = {key: tally for key, tally in tallies.items() if key not in _ITERATIVE}
    everything = sum(tallies.values(), Counter[str]())
    retryable = sum(rated.values(), Counter[str]())
    alerts = [
        (key, tally["call"], (tally["retry"] + tally["spelt"]) / 2 / tally["call"])
        for key, tally in rated.items()
        if tally["call"] >= 10
    ]
    return GuidanceEffects(
        steps=db.value(f"SELECT count(*) FROM entries WHERE {commands}", since),
        guided=everything["call"],
        retry_rate=retryable["retry"] / max(retryable["call"], 1),
        help_rate=everything["help"] / max(everything["call"], 1),
        alerts=sorted(alerts, key=lambda alert: (-alert[2], alert[0]))[:5],
    )


def _sequel(step: Any, steps: list[Any], start: int) -> set[str]:
    found = {"call"}
    for number in range(start, len(steps)):
        _, at, guide, text = steps[number]
        if at - step[1] > 300 * SECOND:
            break
        if guide == step[2] and at - step[1] <= 90 * SECOND and number - start < 20:
            found.add("retry")
        if _HELP.search(text):
            found |= {"help", "spelt"}
        elif text.lower().endswith(" -h"):
            found.add("help")
    return found
