"""Counts the spans that were accepted but became neither a step nor a retrieval."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import msgspec

from thoughtgraph.capture.otlp.spans import Span
from thoughtgraph.ledger import Database

LATEST_SPANS = 10_000


@dataclass
class SpanCounts:
    """What became of one service's spans."""

    shown: int = 0
    # The others, by the span's name.
    unused: Counter[str] = field(default_factory=Counter)


def count_spans(db: Database) -> dict[str, SpanCounts]:
    """Counts, for each service, how many of the latest spans gave a step or a retrieval."""
    counts: defaultdict[str, SpanCounts] = defaultdict(SpanCounts)
    for agent, body in db.rows(
        "SELECT agent, body FROM events WHERE kind = ? AND body IS NOT NULL"
        f" ORDER BY seq DESC LIMIT {LATEST_SPANS}",
        Span.KIND,
    ):
        span, service = msgspec.json.decode(body, type=Span), counts[agent or "unknown"]
        if span.step is not None or span.retrieval is not None:
            service.shown += 1
        else:
            service.unused[span.name] += 1
    return dict(counts)
