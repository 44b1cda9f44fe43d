"""The figures of the overview: totals, the size of sessions, and what the gates did."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass

import msgspec

from thoughtgraph.core.paths import path_key
from thoughtgraph.core.times import DAY, format_time
from thoughtgraph.explain.sessions import SessionSummary, list_sessions, project_condition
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
from thoughtgraph.ledger.database import Row
from thoughtgraph.timeline.access_index import VAULT
from thoughtgraph.timeline.facts import TraceFacts

WINDOWS = (1, 7, 30, 90, 365)
TURN_BANDS = ("1-5", "6-20", "21-50", "51-100", "100+")
_TURN_LIMITS = (5, 20, 50, 100)
_MOST_MANIFESTS = 5
_LATEST = 8


@dataclass(frozen=True)
class SessionProfile:
    """How long the sessions in the window were."""

    sessions: int
    mean_turns: float
    mean_calls: float
    # How many are in each of TURN_BANDS.
    histogram: list[int]


@dataclass(frozen=True)
class GateFigures:
    """What the gates selected and withheld in the window."""

    traces: int
    # Each gate and the units that it stopped, the most first.
    blocking: list[tuple[str, int]]
    tokens_withheld: int
    # By manifest: the units of its latest trace that no trace in the window selected.
    never_selected: dict[str, list[str]]
    latest: list[Search]


@dataclass(frozen=True)
class Overview:
    """All that the overview shows, for a window of the last `days`."""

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


_decode_facts = msgspec.json.Decoder(TraceFacts).decode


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
    ((sessions, steps, failed, traces, decisions),) = db.rows(
        f"SELECT count(*), {sums} FROM sessions WHERE {seen}", *agents
    )
    return Overview(
        days=days,
        project=project,
        sessions=sessions,
        projects=_projects(db, viewer),
        steps=steps,
        failed=failed,
        traces=traces,
        decisions=decisions,
        recent=list_sessions(db, 5, project=project, viewer=viewer),
        profile=_profile(db, since, viewer),
        gates=_gates(db, _traces(db, since, project, viewer), stored or StoredTraces()),
        usage=None if viewer.is_limited else usage_figures(db, since, project),
        guidance=None if viewer.is_limited else guidance_effects(db, since),
    )


def steps_by_day(db: Database, now: int, days: int, viewer: Viewer) -> list[dict[str, object]]:
    """By the day in UTC on which each session began, for at most a year."""
    seen, agents = viewer.condition("agent")
    today = now // DAY
    first = today - min(max(days, 7), 365) + 1
    sums = "CAST(sum(steps) AS BIGINT), CAST(sum(failed) AS BIGINT)"
    rows = db.rows(
        f"SELECT started / {DAY}, {sums} FROM sessions WHERE started >= ? AND {seen} GROUP BY 1",
        first * DAY,
        *agents,
    )
    counts = dict.fromkeys(range(first, today + 1), (0, 0))
    counts |= {day: (steps, failed) for day, steps, failed in rows if day <= today}
    return [
        {"day": format_time(day * DAY)[:10], "steps": steps, "failed": failed}
        for day, (steps, failed) in counts.items()
    ]


def _projects(db: Database, viewer: Viewer) -> int:
    """Each repository counts once, and so does each working folder that is in none."""
    seen, agents = viewer.condition("agent")
    rows = db.rows(
        "SELECT DISTINCT r.repository, s.project FROM sessions s"
        f" LEFT JOIN session_roots r ON r.session = s.name AND r.position = 0 WHERE {seen}",
        *agents,
    )
    return len({repository or path_key(project or "") for repository, project in rows} - {""})


def _profile(db: Database, since: int, viewer: Viewer) -> SessionProfile:
    seen, agents = viewer.condition("agent")
    rows = db.rows(
        "SELECT coalesce(stated_turns, prompts), coalesce(stated_calls, steps) FROM sessions"
        f" WHERE started >= ? AND {seen}",
        since,
        *agents,
    )
    bands = Counter(bisect_left(_TURN_LIMITS, turns) for turns, _ in rows)
    return SessionProfile(
        sessions=len(rows),
        mean_turns=sum(turns for turns, _ in rows) / max(len(rows), 1),
        mean_calls=sum(calls for _, calls in rows) / max(len(rows), 1),
        histogram=[bands[band] for band in range(len(TURN_BANDS))],
    )


def _traces(db: Database, since: int, project: str | None, viewer: Viewer) -> list[Row]:
    """The id, time, task and facts of each, newest first."""
    within, values = viewer.condition("s.agent")
    own, agents = viewer.entry_condition()
    within += f" AND {own}"
    values += agents
    if project:
        in_project, more = project_condition(db, project)
        within += f" AND {in_project}"
        values += more
    return db.rows(
        "SELECT e.id, e.at, e.text, e.facts FROM entries e JOIN sessions s ON s.id = e.session"
        f" WHERE e.kind = 'trace' AND e.kind <> 'step' AND e.at >= ? AND {within}"
        " ORDER BY e.at DESC",
        since,
        *values,
    )


def _gates(db: Database, traces: list[Row], stored: StoredTraces) -> GateFigures:
    blocking: Counter[str] = Counter()
    chosen: dict[str, set[str]] = defaultdict(set)
    newest: dict[str, int] = {}
    latest: list[Search] = []
    withheld = 0
    for entry, at, task, written in traces:
        facts = _decode_facts(written)
        blocking.update(facts.stopped)
        chosen[facts.manifest or ""].update(facts.units)
        newest.setdefault(facts.manifest or "", entry)
        withheld += facts.tokens_withheld or 0
        if len(latest) < _LATEST:
            latest.append(Search(format_time(at), task, len(facts.units)))
    # A vault is no catalogue to tidy, and most of its records are never asked for.
    manifests = [each for each in newest if not each.startswith(VAULT)][:_MOST_MANIFESTS]
    never = {}
    for manifest in manifests:
        units = stored.unit_ids(db, newest[manifest])
        if unused := [name for name in units if name not in chosen[manifest]]:
            never[manifest] = unused
    return GateFigures(len(traces), blocking.most_common(), withheld, never, latest)
