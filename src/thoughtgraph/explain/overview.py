"""The figures of the overview: a period's totals, the size of sessions, and what the gates did."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import msgspec

from thoughtgraph.core.settings import Price
from thoughtgraph.core.times import DAY, format_time
from thoughtgraph.explain.activity import Activity, ProjectActivity, sessions_condition
from thoughtgraph.explain.sessions import SessionSummary, project_condition, summaries_of
from thoughtgraph.explain.token_totals import TokenTotal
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
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.access_index import VAULT
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.rows import Session

ALL_TIME = 36500
WINDOWS = (1, 7, 30, 90, 365, ALL_TIME)
TURN_BANDS = ("1-5", "6-20", "21-50", "51-100", "100+")
_TURN_LIMITS = (5, 20, 50, 100)
_MOST_MANIFESTS = 5
_LATEST = 8
_RECENT = 5
_USUAL_DAYS = 30


@dataclass(frozen=True)
class SessionProfile:
    """How long the sessions in the window were."""

    sessions: int
    mean_turns: float
    mean_calls: float
    # How many are in each of TURN_BANDS.
    histogram: list[int]
    # The sessions with no recorded prompt, which are in no band.
    without_turns: int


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
    """All that the overview shows, for the last `days` of one project or of all."""

    days: int
    project: str | None
    # The sessions that were active in the period.
    sessions: int
    # Each repository counts once, and so does each working folder that is in none.
    projects: int
    steps: int
    failed: int
    traces: int
    decisions: int
    recent: list[SessionSummary]
    profile: SessionProfile
    gates: GateFigures
    # The next two figures are not recorded by agent, so a viewer who is limited to some agents gets
    # None.
    usage: UsageFigures | None
    guidance: GuidanceEffects | None
    # The sessions that ended before the period.
    earlier_sessions: int
    # How many whole days ago the first session began, whatever the period.
    days_of_history: int
    by_day: list[dict[str, Any]]
    by_project: list[ProjectActivity]
    by_model: list[TokenTotal]
    tokens: TokenTotal


_decode_facts = msgspec.json.Decoder(TraceFacts).decode


def overview(
    db: Database,
    now: int,
    days: int | None = None,
    project: str | None = None,
    viewer: Viewer = EVERYONE,
    stored: StoredTraces | None = None,
    *,
    zone: tzinfo | None = None,
    prices: Mapping[str, Price] | None = None,
) -> Overview:
    """Adds up the figures for the overview.

    Without `days`, the period is the last 30 days, or all time if those days were quiet. The
    days of `by_day` are those of `zone`, or else of this machine's time zone.
    """
    within, values = sessions_condition(db, viewer, project)
    counting = f"SELECT count(*), min(started) FROM sessions WHERE {within}"
    ((total, earliest),) = db.rows(counting, *values)
    if not days:
        # Quiet means too few sessions to fill the list of recent ones, when there are more.
        lately = db.value(f"{counting} AND latest >= ?", *values, now - _USUAL_DAYS * DAY)
        days = ALL_TIME if lately < min(total, _RECENT) else _USUAL_DAYS
    since = now - days * DAY
    activity = Activity(db, viewer, since, project)
    by_project = activity.by_project()
    newest = sorted(activity.sessions, key=lambda each: (each.latest, each.id), reverse=True)
    return Overview(
        days=days,
        project=project,
        sessions=len(activity.sessions),
        projects=len(by_project),
        steps=activity.count("step"),
        failed=activity.count("step", failed=True),
        traces=activity.count("trace"),
        decisions=activity.count("decision") + activity.count("choice"),
        recent=summaries_of(
            db, [msgspec.structs.astuple(each) for each in newest[:_RECENT]], prices
        ),
        profile=_profile(activity.sessions),
        gates=_gates(db, _traces(db, since, project, viewer), stored or StoredTraces()),
        usage=None if viewer.is_limited else usage_figures(db, since, project),
        guidance=None if viewer.is_limited else guidance_effects(db, since),
        earlier_sessions=total - len(activity.sessions),
        days_of_history=(now - earliest) // DAY if total else 0,
        by_day=activity.by_day(now, zone, trimmed=days >= ALL_TIME),
        by_project=by_project,
        by_model=activity.by_model(prices or {}),
        tokens=activity.tokens(prices or {}),
    )


def period_name(days: int) -> str:
    return "all time" if days >= ALL_TIME else f"last {pluralize(days, 'day')}"


def _profile(sessions: list[Session]) -> SessionProfile:
    turns = [s.prompts if s.stated_turns is None else s.stated_turns for s in sessions]
    calls = [s.steps if s.stated_calls is None else s.stated_calls for s in sessions]
    bands = Counter(bisect_left(_TURN_LIMITS, count) for count in turns if count)
    return SessionProfile(
        sessions=len(sessions),
        mean_turns=sum(turns) / max(len(sessions), 1),
        mean_calls=sum(calls) / max(len(sessions), 1),
        histogram=[bands[band] for band in range(len(TURN_BANDS))],
        without_turns=turns.count(0),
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
