"""Counts what happened in a period: by day, by repository and by model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from functools import cached_property
from typing import Any

from thoughtgraph.core.paths import path_key
from thoughtgraph.core.settings import Price
from thoughtgraph.core.times import SECOND, format_time, to_datetime
from thoughtgraph.explain.sessions import project_condition
from thoughtgraph.explain.token_totals import TokenTotal
from thoughtgraph.explain.tokens import ModelUse, cost_of, total_of, use_by_reply, use_by_session
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.ledger import Database
from thoughtgraph.repositories.index import Repositories
from thoughtgraph.timeline.rows import SELECT_SESSIONS, Session

# Midnight falls on a quarter of an hour in every time zone.
_QUARTER = 900 * SECOND
_MOST_DAYS = 731


@dataclass(frozen=True)
class ProjectActivity:
    """The work in one repository, or in one folder that is in no repository."""

    name: str
    is_repository: bool
    sessions: int
    steps: int
    tokens: int
    latest: str


class Activity:
    """What the viewer may see of the sessions that were active since a time.

    A step or a reply counts at its own time, and a fork's copy of one does not count again.
    """

    def __init__(self, db: Database, viewer: Viewer, since: int, project: str | None) -> None:
        self._db, self._viewer, self._since = db, viewer, since
        self._within, self._values = sessions_condition(db, viewer, project)
        active = f"{SELECT_SESSIONS} WHERE {self._within} AND latest >= ?"
        self.sessions = [Session(*row) for row in db.rows(active, *self._values, since)]

    def count(self, kind: str, *, failed: bool = False) -> int:
        """The number of entries of one kind, such as "step", or only of those that failed."""
        return sum(bad if failed else n for _, own, _, n, bad in self._counts if own == kind)

    def by_day(self, now: int, zone: tzinfo | None, *, trimmed: bool) -> list[dict[str, Any]]:
        """Each day's steps. `trimmed` leaves out the empty days at both ends."""
        steps, failed = Counter[Any](), Counter[Any]()
        for _, kind, quarter, count, bad in self._counts:
            if kind == "step":
                day = to_datetime(quarter * _QUARTER).astimezone(zone).date()
                steps[day] += count
                failed[day] += bad
        first, last = (to_datetime(max(t, 0)).astimezone(zone).date() for t in (self._since, now))
        if trimmed:
            last = min(last, max(steps, default=last))
            first = min(last, min(steps, default=last))
        length = min((last - first).days + 1, _MOST_DAYS)
        days = [last - timedelta(back) for back in reversed(range(length))]
        return [{"day": str(day), "steps": steps[day], "failed": failed[day]} for day in days]

    def by_project(self) -> list[ProjectActivity]:
        """The one that was worked in last comes first."""
        repositories = Repositories(self._db)
        repositories.roots_of([each.name for each in self.sessions])  # One query for all.
        steps = Counter[int]()
        for session, kind, _, count, _ in self._counts:
            steps[session] += count if kind == "step" else 0
        groups: dict[tuple[str, bool], list[Session]] = defaultdict(list)
        for each in self.sessions:
            if repository := repositories.of_session(each.name):
                groups[repository.name, True].append(each)
            elif each.project:
                groups[path_key(each.project), False].append(each)
        found = [
            ProjectActivity(
                name if is_repository else own[0].project or name,
                is_repository,
                len(own),
                sum(steps[each.id] for each in own),
                total_of(self._uses_of(own)).total,
                format_time(max(each.latest for each in own)),
            )
            for (name, is_repository), own in groups.items()
        ]
        return sorted(found, key=lambda each: each.latest, reverse=True)

    def tokens(self, prices: Mapping[str, Price]) -> TokenTotal:
        uses = self._uses_of(self.sessions)
        return TokenTotal("all", len(self._uses), total_of(uses), cost_of(uses, prices))

    def by_model(self, prices: Mapping[str, Price]) -> list[TokenTotal]:
        """The tokens and the cost of each model, the largest first."""
        groups: dict[str, list[tuple[str, ModelUse]]] = defaultdict(list)
        for session, uses in self._uses.items():
            for use in uses:
                if use.tokens.total:
                    groups[use.model or "unknown"].append((session, use))
        totals = [
            TokenTotal(model, len(dict(own)), total_of(uses), cost_of(uses, prices))
            for model, own in groups.items()
            for uses in [[use for _, use in own]]
        ]
        return sorted(totals, key=lambda each: (-each.tokens.total, each.name))

    def _uses_of(self, sessions: Iterable[Session]) -> list[ModelUse]:
        return [use for each in sessions for use in self._uses.get(each.name, ())]

    @cached_property
    def _uses(self) -> dict[str, list[ModelUse]]:
        found = use_by_session(self._db, [s for s in self.sessions if s.started >= self._since])
        for each in self.sessions:
            if each.started < self._since:
                replies = use_by_reply(self._db, each)
                found[each.name] = [use for at, use in replies if at >= self._since]
        return {name: uses for name, uses in found.items() if uses}

    @cached_property
    def _counts(self) -> list[Any]:
        """Rows of session, kind, quarter of an hour, how many, and how many of them failed."""
        own, agents = self._viewer.entry_condition()
        failed = "CAST(sum(CASE WHEN e.status = 'failed' THEN 1 ELSE 0 END) AS BIGINT)"
        return self._db.rows(
            f"SELECT e.session, e.kind, e.at / {_QUARTER}, count(*), {failed} FROM entries e"
            f" WHERE e.session IN (SELECT id FROM sessions WHERE {self._within} AND latest >= ?)"
            " AND e.kind IN ('step', 'trace', 'decision', 'choice') AND e.origin IS NULL"
            f" AND e.at >= ? AND {own} GROUP BY 1, 2, 3",
            *(*self._values, self._since, self._since, *agents),
        )


def sessions_condition(
    db: Database, viewer: Viewer, project: str | None
) -> tuple[str, tuple[str, ...]]:
    """SQL on `sessions` for those that the viewer may see in a project, and its values."""
    within, values = viewer.condition("agent")
    if not project:
        return within, values
    in_project, more = project_condition(db, project)
    return f"{within} AND {in_project}", (*values, *more)
