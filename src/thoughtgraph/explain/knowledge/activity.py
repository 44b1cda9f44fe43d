"""What one agent found, read and changed in one session."""

from collections.abc import Iterable, Iterator
from itertools import islice

from thoughtgraph.core.times import format_time
from thoughtgraph.timeline.facts import VaultFacts
from thoughtgraph.timeline.rows import SELECT_ENTRIES, Entry
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json

USUAL = 40
MOST = 50
_KINDS = {"reads": "kind = 'read'", "writes": "kind = 'write'"}
# An event names at most a hundred records. Each gets a number of its own, for paging.
_PER_EVENT = 1000


def activity(
    visit: VaultContext, session: int, show: str, upper: int | None, before: int | None, limit: int
) -> Json:
    """Newest first. Records that are no longer current are left out, and not counted."""
    kinds = _KINDS.get(show, "kind IN ('read', 'write')")
    end = upper + 1 if upper else 2**62
    end = before or end
    with visit.partition.ledger.read() as db:
        rows = db.rows(
            f"{SELECT_ENTRIES} WHERE session = ? AND {kinds} AND id <= ? ORDER BY id DESC",
            session,
            end // _PER_EVENT,
        )
    older = (card for card in _cards(visit, map(Entry.from_row, rows)) if card["sequence"] < end)
    cards = list(islice(older, limit))
    if cards and not upper:
        upper = cards[0]["sequence"]
    has_more = next(older, None) is not None
    return {
        "upper": upper,
        "nextBefore": cards[-1]["sequence"] if has_more else None,
        "items": cards,
    }


def _cards(visit: VaultContext, entries: Iterable[Entry]) -> Iterator[Json]:
    for entry in entries:
        facts = entry.facts_as(VaultFacts)
        if facts.agent != visit.caller.agent or facts.vault != visit.store.id:
            continue
        for place, seen in enumerate(facts.records, start=1):
            if record := visit.catalog.current(seen.id):
                yield {
                    "sequence": (entry.id + 1) * _PER_EVENT - place,
                    "toolCallId": entry.asked_by,
                    "operation": facts.operation,
                    "action": entry.kind,
                    "label": facts.label,
                    "at": format_time(entry.at),
                    "recordId": record.id,
                    "revision": seen.revision,
                    "title": record.front.title,
                    "kind": record.front.kind,
                    "type": record.type,
                }
