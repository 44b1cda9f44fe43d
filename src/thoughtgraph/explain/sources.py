"""When each source was last heard from."""

import msgspec

from thoughtgraph.capture.events import Probe
from thoughtgraph.core.times import format_time
from thoughtgraph.ledger import Database


class SourceView(msgspec.Struct):
    """How many events one source has sent for an agent, and when it sent the last."""

    source: str
    agent: str | None
    events: int
    last_event: str


def sources(db: Database) -> list[SourceView]:
    rows = db.rows(
        "SELECT source, agent, count(*), max(at) FROM events WHERE kind <> ?"
        " GROUP BY source, agent ORDER BY max(at) DESC",
        Probe.KIND,
    )
    return [SourceView(source, agent, count, format_time(at)) for source, agent, count, at in rows]
