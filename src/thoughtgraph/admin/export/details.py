"""Reads sessions and their entries for the CSV and OTLP exports, with details as plain text."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from thoughtgraph.conversation.events import Content, Edit, Links
from thoughtgraph.ledger import Database
from thoughtgraph.timeline.facts import StepFacts
from thoughtgraph.timeline.rows import SELECT_ENTRIES, SELECT_SESSIONS, Entry, Session

CONVERSATION = ("prompt", "reply", "plan", "feedback", "error", "edit", "links")
_RESULTS = {True: "passed", False: "failed", None: "unknown"}


def sessions_to_export(db: Database, name: str | None) -> Iterator[Session]:
    """The named session, or else all of them."""
    sql = f"{SELECT_SESSIONS}{' WHERE name = ?' if name else ''} ORDER BY id"
    return (Session(*row) for row in db.stream(sql, *filter(None, [name])))


def entries_of(db: Database, session: Session) -> Iterator[Entry]:
    sql = f"{SELECT_ENTRIES} WHERE session = ? ORDER BY rank, id"
    return map(Entry.from_row, db.stream(sql, session.id))


def checks_text(entry: Entry) -> str:
    """Such as `test failed, lint passed`."""
    checks = entry.facts.checks if isinstance(entry.facts, StepFacts) else None
    return ", ".join(f"{check.kind} {_RESULTS[check.passed]}" for check in checks or ())


def conversation_of(db: Database, session: Session) -> dict[str | None, dict[str, str]]:
    """The texts named in `CONVERSATION`, by the ref of the entry that they belong to."""
    texts: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
    for ref, role, owner, body in db.rows(
        "SELECT t.ref, t.role, t.owner, v.body FROM texts t JOIN events v ON v.seq = t.id"
        " WHERE t.session = ? AND t.ref IS NOT NULL ORDER BY t.id",
        session.name,
    ):
        if session.admits(owner):
            # A turn has many replies, and a step may edit many files. Other texts are replaced.
            earlier = texts[ref].get(role) if role in ("reply", "edit") else None
            texts[ref][role] = "\n\n".join(filter(None, [earlier, _text(role, body)]))
    return dict(texts)


def _text(role: str, body: str) -> str:
    if role == Edit.KIND:
        edit = msgspec.json.decode(body, type=Edit)
        lines = [edit.path]
        for hunk in edit.hunks:
            lines += [f"< {line}" for line in hunk.removed] + [f"> {line}" for line in hunk.added]
        return "\n".join(lines)
    if role == Links.KIND:
        links = msgspec.json.decode(body, type=Links).links
        return "\n".join(f"{link.kind} {link.to} {link.evidence}".rstrip() for link in links)
    return msgspec.json.decode(body, type=Content).text
