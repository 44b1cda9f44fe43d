"""Holds the sessions and entries that one batch of events touches, and writes them together."""

from collections.abc import Mapping

import msgspec

from thoughtgraph.ledger import Database, Event
from thoughtgraph.timeline.access_index import Touch
from thoughtgraph.timeline.rows import (
    ENTRY_COLUMNS,
    SELECT_ENTRIES,
    SELECT_SESSIONS,
    SESSION_COLUMNS,
    Entry,
    Session,
)


class RowCache:
    """Keeps rows in memory until `save`. A row is loaded once, so all users see its changes."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._sessions: dict[str, Session] = {}
        self._entries: dict[int, Entry] = {}
        self._unsaved: dict[int, Entry] = {}
        # By session and ref; None where the table is known to have no such entry.
        self._by_ref: dict[tuple[int, str], Entry | None] = {}
        self._touches: list[Touch] = []
        self._prefetched: Mapping[str, set[str]] = {}
        # The sessions that the current event has looked at or changed. See `forget.py`.
        self._concerned: set[str] = set()
        self._ties: list[tuple[str, int]] = []
        self._names: dict[int, str] = {}

    def prefetch(self, refs_by_session: Mapping[str, set[str]]) -> None:
        """Load these entries with a few large queries, in place of a query for each."""
        self._prefetched = refs_by_session
        for name, refs in self._prefetched.items():
            if session := self.find_session(name):
                sql = f"{SELECT_ENTRIES} WHERE session = ? AND ref IN (...)"
                for entry in map(Entry.from_row, self.db.rows_in(sql, session.id, among=refs)):
                    self._entries[entry.id] = self._by_ref[session.id, entry.ref or ""] = entry
        self._concerned.clear()

    def end_event(self, event: Event) -> None:
        """Note the sessions that the event bore on, other than the session that it names."""
        self._ties += [(name, event.seq) for name in self._concerned if name != event.session]
        self._concerned.clear()

    def find_session(self, name: str) -> Session | None:
        self._concerned.add(name)
        if name not in self._sessions:
            for row in self.db.rows(f"{SELECT_SESSIONS} WHERE name = ?", name):
                self._sessions[name] = Session(*row)
        return self._sessions.get(name)

    def entry(self, session: Session, ref: str) -> Entry | None:
        key = session.id, ref
        if key not in self._by_ref and ref not in self._prefetched.get(session.name, ()):
            found = self.load("WHERE session = ? AND ref = ?", *key)
            self._by_ref[key] = found[0] if found else None
        return self._by_ref.get(key)

    def existing(self, name: str, ref: str | None, sender: str | None) -> Entry | None:
        """The entry with that ref in that session, if there is one and the sender may change it."""
        session = self.find_session(name)
        return self.entry(session, ref) if ref and session and session.admits(sender) else None

    def note_change(self, entry: Entry) -> None:
        self._unsaved[entry.id] = entry

    def session_by_id(self, number: int) -> Session:
        session = self._sessions.get(self._names.get(number, ""))
        if session is None or session.id != number:
            session = self._look_up(number)
            self._names[number] = session.name
        self._concerned.add(session.name)
        return session

    def _look_up(self, number: int) -> Session:
        for session in self._sessions.values():
            if session.id == number:
                return session
        session = Session(*self.db.rows(f"{SELECT_SESSIONS} WHERE id = ?", number)[0])
        self._sessions[session.name] = session
        return session

    def save(self) -> None:
        self._save_entries()
        self.db.insert_new("touches", Touch._fields, self._touches)
        self._touches.clear()
        self.db.insert_new("session_ties", ("session", "seq"), self._ties)
        self._ties.clear()
        rows = [msgspec.structs.astuple(session) for session in self._sessions.values()]
        self.db.insert("sessions", SESSION_COLUMNS, rows, replace=True)

    def load(self, condition: str, *parameters: object) -> list[Entry]:
        self._save_entries()
        rows = self.db.rows(f"{SELECT_ENTRIES} {condition}", *parameters)
        for session in {row[1] for row in rows}:
            self.session_by_id(session)
        return [self._entries.setdefault(row[0], Entry.from_row(row)) for row in rows]

    def _save_entries(self) -> None:
        if not self._unsaved:
            return
        rows = [entry.row() for entry in self._unsaved.values()]
        self.db.insert("entries", ENTRY_COLUMNS, rows, replace=True)
        self._unsaved.clear()
