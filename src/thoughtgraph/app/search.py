"""Turns a search's filters, as any surface receives them, into those that `search` takes."""

from thoughtgraph.core.times import DAY, parse_time
from thoughtgraph.errors import InputError
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.search import Filters
from thoughtgraph.explain.sessions import find_session, project_condition


def search_filters(
    context: QueryContext,
    *,
    repository: str | None = None,
    session: str | None = None,
    file: str | None = None,
    host: str | None = None,
    kind: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Filters:
    names = None
    if repository:
        condition, values = project_condition(context.db, repository)
        rows = context.db.rows(f"SELECT name FROM sessions WHERE {condition}", *values)
        names = frozenset(name for (name,) in rows)
    if session:
        name = find_session(context.db, session, context.viewer).name
        names = frozenset([name] if names is None or name in names else [])
    return Filters(names, file or None, host or None, kind or None, *period(since, until))


def period(since: str | None, until: str | None) -> tuple[int | None, int | None]:
    """The first moment, and the first one past the end. A day given as `until` counts whole."""
    start, end = _moment(since), _moment(until)
    is_day = until is not None and len(until.strip()) <= len("YYYY-MM-DD")
    return start, end + DAY if end is not None and is_day else end


def _moment(written: str | None) -> int | None:
    at = parse_time(written, bounded=False)
    if written and at is None:
        message = f"{written[:50]!r} is not a date"
        raise InputError("search.bad-filter", message, "Write it as YYYY-MM-DD, in UTC.")
    return at
