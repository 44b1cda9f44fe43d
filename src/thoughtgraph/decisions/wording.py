"""Gives a timeline's decisions the text that they have now, after any update."""

from collections.abc import Iterable

from thoughtgraph.ledger import Database
from thoughtgraph.timeline.rows import Entry


def use_current_wording(db: Database, entries: Iterable[Entry]) -> None:
    """An entry is stored with the decision's first text, and is shown beside its present values."""
    decisions = {entry.id: entry for entry in entries if entry.kind == "decision"}
    changed = "SELECT seq FROM decisions WHERE changed <> seq AND seq IN (...)"
    numbers = [seq for (seq,) in db.rows_in(changed, among=decisions)]
    if not numbers:
        return
    # Imported late, since every question comes here and few meet a changed decision.
    from thoughtgraph.decisions import tables
    from thoughtgraph.decisions.records import LONGEST_IN_TIMELINE

    for seq, made in tables.by_seq(db, numbers).items():
        decisions[seq].text = made.decision[:LONGEST_IN_TIMELINE]
