"""The dashboard's figures."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass

import msgspec

from thoughtgraph.explain.sessions import SessionSummary, list_sessions
from thoughtgraph.explain.traces import StoredTraces
from thoughtgraph.explain.usage import (
    GuidanceEffects,
    Search,
    UsageFigures,
    guidance_effects,
    usage_figures,
)
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Database
from thoughtgraph.times import DAY, format_time

WINDOWS = (1, 7, 30, 90, 365)
TURN_BANDS = ("1-5", "6-20", "21-50", "51-100", "100+")
_MOST_MANIFESTS = 5


@dataclass(frozen=True)
class SessionProfile:
    sessions: int
    mean_turns: float
    mean_calls: float
    # How many are in each of TURN_BANDS.
    histogram: list[int]


@dataclass(frozen=True)
class GateFigures:
    traces: int
    # Each gate and the units that it stopped, the most first.
    blocking: list[tuple[str, int]]
    tokens_withheld: int
    # By manifest: the units of its latest trace that no trace in the window selected.
    never_selected: dict[str, list[str]]
    latest: list[Search]


@dataclass(frozen=True)
class Overview:
    days: int
    project: str | None
    # These six are for all time.
    sessions: int
    projects: int
    steps: int
    failed: int
    traces: int
    decisions: int
    recent: list[SessionSummary]
    profile: SessionProfile
    gates: GateFigures
    # These two have no agent, and so are left out for a viewer who is limited to some.
    usage: UsageFigures | None
    guidance: GuidanceEffects | None


class _Facts(msgspec.Struct):
    manifest: str = ""
    units: list[str] = []
    stopped: dict[str, int] = {}
    tokens_withheld: int = 0


def overview(
    db: Database,
    now: int,
    days: int = 30,
    project: str | None = None,
    viewer: Viewer = EVERYONE,
    stored: StoredTraces | None = None,
) -> Overview:
    since = now - days * DAY
    sums = ", ".join(
        f"CAST(coalesce(sum({name}), 0) AS BIGINT)"
        for name in ("steps", "failed", "traces", "decisions")
    )
    seen, agents = viewer.condition("agent")
    ((sessions, projects, steps, failed, traces, decisions),) = db.rows(
        f"SELECT count(*), count(DISTINCT project), {sums} FROM sessions WHERE {seen}", *agents
    )
    whole = viewer.agents is None
    return Overview(
        days, project, sessions, projects, steps, failed, traces, decisions,
        recent=list_sessions(db, 5, project=project, viewer=viewer),
        profile=_profile(db, since, viewer),
        gates=_gates(db, since, project, viewer, stored or StoredTraces()),
        usage=usage_figures(db, since, project) if whole else None,
        guidance=guidance_effects(db, since) if whole else None,
    )  # fmt: skip


def steps_by_day(db: Database, now: int, days: int, viewer: Viewer) -> list[dict[str, object]]:
    """By the day in UTC on which each session began, for at most a year."""
    seen, agents = viewer.condition("agent")
    today = now // DAY
    first = today - min(max(days, 7), 365) + 1
    sums = "CAST(sum(steps) AS BIGINT), CAST(sum(failed) AS BIGINT)"
    rows = db.rows(
        f"SELECT started / {DAY}, {sums} FROM sessions WHERE started >= ? AND {seen} GROUP BY 1",
        *(first * DAY, *agents),
    )
    found = {day: (steps, failed) for day, steps, failed in rows}
    return [
        {"day": format_time(day * DAY)[:10], "steps": steps, "failed": failed}
        for day in range(first, today + 1)
        for steps, failed in [found.get(day, (0, 0))]
    ]


def _profile(db: Database, since: int, viewer: Viewer) -> SessionProfile:
    seen, agents = viewer.condition("agent")
    rows = db.rows(
        "SELECT coalesce(stated_turns, prompts), coalesce(stated_calls, steps) FROM sessions"
        f" WHERE started >= ? AND {seen}",
        *(since, *agents),
    )
    bands = Counter(bisect_left((5, 20, 50, 100), turns) for turns, _ in rows)
    turns, calls = (sum(row[column] for row in rows) / max(len(rows), 1) for column in (0, 1))
    return SessionProfile(len(rows), turns, calls, [bands[n] for n in range(len(TURN_BANDS))])


def _gates(
    db: Database, since: int, project: str | None, viewer: Viewer, stored: StoredTraces
) -> GateFigures:
    seen, agents = viewer.condition("s.agent")
    rows = db.rows(
        "SELECT e.id, e.at, e.text, e.facts FROM entries e JOIN sessions s ON s.id = e.session"
        f" WHERE e.kind = 'trace' AND e.kind <> 'step' AND e.at >= ? AND {seen}"
        f"{' AND s.project = ?' if project else ''} ORDER BY e.at DESC",
        *(since, *agents, *filter(None, [project])),
    )
    blocking: Counter[str] = Counter()
    chosen: dict[str, set[str]] = defaultdict(set)
    newest: dict[str, int] = {}
    latest: list[Search] = []
    withheld, decode = 0, msgspec.json.Decoder(_Facts).decode
    for entry, at, task, written in rows:
        facts = decode(written)
        blocking.update(facts.stopped)
        chosen[facts.manifest].update(facts.units)
        newest.setdefault(facts.manifest, entry)
        withheld += facts.tokens_withheld
        if len(latest) < 8:
            latest.append(Search(format_time(at), task, len(facts.units)))
    unused = {
        manifest: [name for name in stored.unit_ids(db, entry) if name not in chosen[manifest]]
        for manifest, entry in list(newest.items())[:_MOST_MANIFESTS]
    }
    never = {manifest: names for manifest, names in unused.items() if names}
    return GateFigures(len(rows), blocking.most_common(), withheld, never, latest)
