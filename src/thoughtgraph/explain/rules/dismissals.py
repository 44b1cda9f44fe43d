"""The record that a person dismissed a finding of `audit`, or brought it back."""

from collections.abc import Sequence

import msgspec

from thoughtgraph.ledger import Body, Database, Erase, Event, Projection


class Dismissal(Body, kw_only=True):
    """The event belongs to the finding's session, and is erased with it."""

    KIND = "dismissal"
    ERASE = Erase.AND_BLOCK
    IDS = ("finding",)

    finding: str
    # None brings the finding back.
    reason: str | None = None


def dismissed(db: Database) -> dict[str, str]:
    """The reason for each finding that stands dismissed, by the finding's id."""
    rows = db.rows(
        "SELECT body FROM events WHERE kind = 'dismissal' AND body IS NOT NULL ORDER BY seq"
    )
    bodies = (msgspec.json.decode(body, type=Dismissal) for (body,) in rows)
    latest = {each.finding: each.reason for each in bodies}
    return {finding: reason for finding, reason in latest.items() if reason}


def _derive_nothing(db: Database, events: Sequence[Event]) -> None:
    """There are few dismissals, and an index on `events` finds them."""


PROJECTION = Projection("dismissals", (Dismissal,), (), _derive_nothing, _derive_nothing)
