"""Shows a record as an agent saw it, and how it differs today."""

import difflib

from thoughtgraph.explain.reliance import fate_of, private, revision_of
from thoughtgraph.ledger import Database
from thoughtgraph.vault.format.frontmatter import Json, body_of
from thoughtgraph.vault.storage import history

# Comparing takes quadratic time at worst.
_LINES_COMPARED = 3000
_LINES_SHOWN = 1000


def as_seen(db: Database, vault: str, name: str, revision: str, *, compare: bool) -> Json | None:
    """A record at the revision that an agent saw.

    With `compare`, also how the text differs today. If the record was corrected, the correction is
    what it is compared with.
    """
    then = revision_of(db, vault, name, revision)
    if then is None or (text := then.text(db)) is None:
        return None
    shown = then.as_json() | {"body": body_of(text), "vault": vault}
    if not compare:
        return shown
    last = _latest(db, vault, name) or then
    today = _last_successor(db, vault, last)
    return shown | {
        "fate": fate_of(db, vault, name, revision),
        "reason": last.body.reason,
        "today": today.as_json(),
        "diff": _diff(text, today.text(db) or ""),
    }


def _latest(db: Database, vault: str, name: str) -> history.Revision | None:
    found = history.revisions(db, "record = ? AND partition = ?", name, private(vault), limit=1)
    return found[0] if found else None


def _last_successor(db: Database, vault: str, revision: history.Revision) -> history.Revision:
    """Files that were edited by hand can name each other in a ring."""
    visited = {revision.body.record}
    while (name := revision.body.successor) and name not in visited:
        visited.add(name)
        revision = _latest(db, vault, name) or revision
    return revision


def _diff(old: str, new: str) -> list[str]:
    """A diff of the two bodies, or of the whole texts if only the frontmatter has changed."""
    if body_of(old) != body_of(new):
        old, new = body_of(old), body_of(new)
    before, after = old.splitlines(), new.splitlines()
    diff = difflib.unified_diff(before[:_LINES_COMPARED], after[:_LINES_COMPARED], lineterm="", n=2)
    lines = list(diff)[2:]  # Without the two that name the files.
    if len(lines) > _LINES_SHOWN or before[_LINES_COMPARED:] != after[_LINES_COMPARED:]:
        return [*lines[:_LINES_SHOWN], "@@ The rest also differs, and is too long to show. @@"]
    return lines
