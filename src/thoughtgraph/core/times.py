"""Converts times, which are stored as microseconds since 1970 in UTC and shown as ISO 8601."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], int]

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The same without a time zone, since formatting the zone would double the cost of `format_time`.
_BARE_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)
# Timeline ranks are nanoseconds in 64 bits, which run out in 2262.
LATEST = (datetime(2200, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND


def now() -> int:
    return time.time_ns() // 1000


def parse_time(text: object, *, bounded: bool = True) -> int | None:
    """Read ISO 8601, as UTC if it names no zone. Anything else gives None."""
    if not isinstance(text, str):
        return None
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
    except ValueError:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    at = (moment - _EPOCH) // _MICROSECOND
    return at if 0 <= at < LATEST or not bounded else None


def to_datetime(at: int) -> datetime:
    return _EPOCH + timedelta(microseconds=at)


def format_time(at: int) -> str:
    """ISO 8601 in UTC, always to the millisecond, so that the text sorts as the times do."""
    return (_BARE_EPOCH + at * _MICROSECOND).isoformat("T", "milliseconds") + "Z"
