"""Notices when a host's history no longer reads as its reader expects."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from thoughtgraph.capture.transcripts.bookmark import Bookmark
from thoughtgraph.ledger import Database
from thoughtgraph.text.plural import pluralize

# Hosts add a kind of bookkeeping record now and then. More than this share of a file is a change.
_MANY = 0.2
_REMEDY = "may have changed its format. A newer thoughtgraph will read these files again."


def stored_bookmarks(db: Database) -> list[Bookmark]:
    rows = db.rows("SELECT state FROM bookmarks")
    return [msgspec.json.decode(state, type=Bookmark) for (state,) in rows]


def format_warnings(bookmarks: Iterable[Bookmark]) -> Iterator[str]:
    """One sentence for each host and each sign."""
    unknown: dict[str, Counter[str]] = defaultdict(Counter)
    unprompted: dict[str, list[str]] = defaultdict(list)
    for mark in bookmarks:
        if sum(mark.unknown.values()) > _MANY * mark.records:
            unknown[mark.format].update(mark.unknown)
        if mark.lacks_prompt and mark.session:
            unprompted[mark.format].append(mark.session)
    for host, kinds in unknown.items():
        names = ", ".join(kind for kind, _ in kinds.most_common(3))
        count = pluralize(kinds.total(), "record")
        yield f"Passed over {count} of unknown kinds ({names}): {host} {_REMEDY}"
    for host, sessions in unprompted.items():
        count = pluralize(len(sessions), "session")
        yield f"Found steps but no prompt in {count}, such as {sessions[0]}: {host} {_REMEDY}"
