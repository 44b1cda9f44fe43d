"""Adds up tokens by repository, model, host or session."""

from collections import defaultdict
from collections.abc import Mapping

import msgspec

from thoughtgraph.core.settings import Price
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.search import Filters
from thoughtgraph.explain.tokens import ModelUse, Tokens, cost_of, total_of, use_by_session
from thoughtgraph.timeline.rows import SELECT_SESSIONS, Session


class TokenTotal(msgspec.Struct):
    """The tokens of one group of sessions. `cost` is in USD, and None where a price is missing."""

    name: str
    sessions: int
    tokens: Tokens
    cost: float | None


def token_totals(
    context: QueryContext, by: str, filters: Filters, prices: Mapping[str, Price]
) -> list[TokenTotal]:
    """The largest first. The dates of `filters` apply to the start of each session."""
    seen, agents = context.viewer.condition("agent")
    rows = context.db.rows(
        f"{SELECT_SESSIONS} WHERE {seen} AND started >= ? AND started < ?",
        *(*agents, filters.since or 0, filters.until or 2**62),
    )
    every = (Session(*row) for row in rows)
    sessions = {s.name: s for s in every if filters.sessions is None or s.name in filters.sessions}
    context.repositories.roots_of(sessions)  # One query for all.
    groups: dict[str, list[tuple[str, ModelUse]]] = defaultdict(list)
    for name, uses in use_by_session(context.db, sessions.values()).items():
        session, repository = sessions[name], context.repositories.of_session(name)
        place = repository.name if repository else session.project
        for use in uses:
            names = {
                "repository": place,
                "model": use.model,
                "host": session.agent,
                "session": name,
            }
            groups[names[by] or "unknown"].append((name, use))
    totals = [
        TokenTotal(
            name,
            len(dict(own)),
            total_of(use for _, use in own),
            cost_of((use for _, use in own), prices),
        )
        for name, own in groups.items()
    ]
    return sorted(totals, key=lambda each: (-each.tokens.total, each.name))
