"""What one agent found, read and changed in one session, and a record as it then was."""

import difflib
from itertools import islice

from thoughtgraph.capture.entries import SELECT_ENTRIES, Entry
from thoughtgraph.explain.decisions import fate_of
from thoughtgraph.ledger import Database
from thoughtgraph.times import format_time
from thoughtgraph.vault import history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.frontmatter import Json, body_of

USUAL, MOST = 40, 50
KINDS = {"all": ("read", "write"), "reads": ("read",), "writes": ("write",)}
# An event names at most a hundred records. Each gets a number of its own, for paging.
_PER_EVENT = 1000
# Comparing takes quadratic time at worst.
_LINES_COMPARED = 3000


def activity(
    visit: Visit, session: int, show: str, upper: int | None, before: int | None, limit: int
) -> Json:
    """Newest first. Records that are no longer current are left out, and not counted."""
    kinds, cards = KINDS[show], []
    end = before or (upper + 1 if upper else 2**62)
    with visit.partition.ledger.read() as db:
        rows = db.rows(
            f"{SELECT_ENTRIES} WHERE session = ? AND kind IN (?, ?) AND id <= ? ORDER BY id DESC",
            *(session, kinds[0], kinds[-1], end // _PER_EVENT),
        )
    for entry in map(Entry.from_row, rows):
        facts = entry.facts
        if (facts["agent"], facts["vault"]) != (visit.caller.agent, visit.store.id):
            continue
        for place, seen in enumerate(facts["records"], start=1):
            sequence = (entry.id + 1) * _PER_EVENT - place
            if sequence < end and (record := visit.catalog.current(seen["id"])):
                cards.append(
                    {
                        "sequence": sequence,
                        "toolCallId": entry.asked_by,
                        "operation": facts["operation"],
                        "action": entry.kind,
                        "label": facts["label"],
                        "at": format_time(entry.at),
                        "recordId": record.id,
                        "revision": seen["revision"],
                        "title": record.front.title,
                        "kind": record.front.kind,
                        "type": record.type,
                    }
                )
        if len(cards) > limit:
            break
    return {
        "upper": upper or (cards[0]["sequence"] if cards else None),
        "nextBefore": cards[limit - 1]["sequence"] if cards[limit:] else None,
        "items": cards[:limit],
    }


def as_seen(db: Database, vault: str, name: str, revision: str, *, compare: bool) -> Json | None:
    """With `compare`, also how its text differs today. A correction is compared in its place."""
    own = "record = ? AND partition = ?"
    partition = f"{vault}/private"
    then = history.revisions(
        db, f"{own} AND revision = ?", name, partition, int(revision), order="ASC", limit=1
    )
    if not then or (text := then[0].text(db)) is None:
        return None
    shown = then[0].as_json() | {"body": body_of(text)}
    if not compare:
        return shown
    (now,) = history.revisions(db, own, name, partition, limit=1)
    reason, visited = now.body.reason, {name}
    while now.body.successor and now.body.successor not in visited:
        visited.add(now.body.successor)
        now = next(iter(history.revisions(db, own, now.body.successor, partition, limit=1)), now)
    today = now.text(db) or ""
    # Where the bodies are the same, the change is in the frontmatter.
    old, new = (text, today) if body_of(text) == body_of(today) else map(body_of, (text, today))
    lines = difflib.unified_diff(
        old.splitlines()[:_LINES_COMPARED], new.splitlines()[:_LINES_COMPARED], lineterm="", n=2
    )
    return shown | {
        "fate": fate_of(db, vault, name, revision),
        "reason": reason,
        "today": now.as_json(),
        "diff": list(islice(lines, 2, 1000)),
    }
