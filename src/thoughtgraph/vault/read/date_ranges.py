"""Turns the times, days and weeks that a caller names into ranges of time."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from thoughtgraph.core.times import DAY, SECOND
from thoughtgraph.vault.format.records import moment
from thoughtgraph.vault.storage.store import refusal


def moment_of(argument: str, written: str, *, end_of_day: bool = False) -> int:
    """Reads the date or time that was given for `argument`. A bare date is in UTC."""
    written = written.strip()
    if (at := moment(written)) is None:
        raise refusal("invalid", f"{argument} must be a date such as 2026-03-04, or a time")
    return at + DAY - 1 if end_of_day and len(written) <= 10 else at


def date_range(
    since: str | None, until: str | None, zone: tzinfo | None = None
) -> tuple[float, float]:
    """The first and last moments of a range, both of which count as inside it.

    A bare date covers its whole day in the zone, or else in UTC.
    """
    start = moment_of("since", since) if since else float("-inf")
    end = moment_of("until", until, end_of_day=True) if until else float("inf")
    if zone and since and len(since.strip()) <= 10:
        start = span_of(since.strip(), zone, week=False)[0]
    if zone and until and len(until.strip()) <= 10:
        end = span_of(until.strip(), zone, week=False)[1]
    if start > end:
        raise refusal("invalid", "since is after until")
    return start, end


def zone_named(name: str) -> tzinfo:
    """UTC needs no database of time zones, which a slim container may lack."""
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise refusal("invalid", f"{name!r} is not a time zone") from None


def span_of(written: str | None, zone: tzinfo, *, week: bool) -> tuple[float, float]:
    """The first and last moments of that day, or of its week from Monday."""
    try:
        first = date.fromisoformat(written or "")
        first -= timedelta(first.weekday() if week else 0)
        return _at(first, 0, zone), _at(first + timedelta(7 if week else 1), 0, zone) - 1
    except (OverflowError, ValueError):
        raise refusal("invalid", "date must be a date such as 2026-03-04") from None


def moment_in(written: str | None, zone: tzinfo | None) -> float | None:
    """A bare date is never shifted: it is that day in whichever zone is asked for."""
    at = moment(written or "")
    if at is None or zone is None or not written or len(written) > 10:
        return at
    return _at(date.fromisoformat(written), 12, zone)


def _at(day: date, hour: int, zone: tzinfo) -> float:
    return datetime.combine(day, time(hour), zone).timestamp() * SECOND
