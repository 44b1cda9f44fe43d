"""What a question is put to: a snapshot of the ledger, as far as the one who asks may see it."""

import difflib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from thoughtgraph.core.times import format_time
from thoughtgraph.decisions.wording import use_current_wording
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.explain.answers import Fact
from thoughtgraph.explain.timeline import basis_of, is_of_a_vault, took_effect
from thoughtgraph.explain.traces import StoredTraces
from thoughtgraph.explain.viewer import LOOKUP, Viewer
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.access_index import Touch, last_name
from thoughtgraph.timeline.facts import DecisionFacts, TraceFacts
from thoughtgraph.timeline.rows import ENTRY_COLUMNS, SELECT_SESSIONS, Entry, Session

UNLIMITED = 2**31
# The actions by which an agent comes to have something.
RECEIVED = ("given", "planned", "read", "found")

_ENTRY = ", ".join(f"e.{column}" for column in ENTRY_COLUMNS)
_RECENT_TRACES = 3000
_RECENT_ENTRIES = 3000
_BATCH = 500
_SHORTEST_START = 4


class RecordNow(NamedTuple):
    id: str
    vault: str
    title: str
    path: str
    # The id and title of each record that rests on it.
    dependents: list[tuple[str, str]]


class Use(NamedTuple):
    """A touch, with the entry that made it."""

    touch: Touch
    entry: Entry


@dataclass
class QueryContext:
    db: Database
    viewer: Viewer
    traces: StoredTraces
    # The records that a name can mean, in the vaults that the viewer may see.
    records: Callable[[str], list[RecordNow]]
    cwd: str | None = None
    _sessions: dict[int, Session | None] = field(default_factory=dict)

    def session(self, number: int) -> Session | None:
        """None for one that the viewer may not see."""
        if number not in self._sessions:
            session = Session(*self.db.rows(f"{SELECT_SESSIONS} WHERE id = ?", number)[0])
            self._sessions[number] = session if self.viewer.sees_session(self.db, session) else None
        return self._sessions[number]

    def name_of(self, entry: Entry) -> str:
        """That of its session."""
        session = self.session(entry.session)
        return session.name if session else ""

    def entries(self, condition: str, *values: object) -> list[Entry]:
        """The condition is on the entry `e`, and may end in an order and a limit."""
        own, agents = self.viewer.entry_condition()
        sql = f"SELECT {_ENTRY} FROM entries e WHERE {own} AND {condition}"
        found = [Entry.from_row(row) for row in self.db.rows(sql, *agents, *values)]
        use_current_wording(self.db, found)
        if not self.viewer.is_limited:
            return found
        for entry in found:
            if entry.input_type == "lookup":
                entry.text = LOOKUP
        return [entry for entry in found if self.session(entry.session)]

    def entry(self, number: int) -> Entry | None:
        return self.by_ids([number]).get(number)

    def by_ids(self, numbers: Sequence[int]) -> dict[int, Entry]:
        """In the order asked for."""
        found: dict[int, Entry] = {}
        for start in range(0, len(numbers), _BATCH):
            part = numbers[start : start + _BATCH]
            found |= {each.id: each for each in self.entries(f"e.id IN {_marks(part)}", *part)}
        return {number: found[number] for number in numbers if number in found}

    def newest_traces(self, most: int, session: int | None = None, offset: int = 0) -> list[Entry]:
        newest = f"{of_kind('trace', session)} ORDER BY e.at DESC, e.id DESC LIMIT ? OFFSET ?"
        return self.entries(newest, most, offset)

    def latest_traces(self, session: int | None = None) -> Iterator[Entry]:
        """Newest first, one for each manifest and each size that it has had, among the recent."""
        seen = set()
        for offset in range(0, _RECENT_TRACES, _BATCH):
            for entry in self.newest_traces(_BATCH, session, offset):
                facts = entry.facts_as(TraceFacts)
                # A vault only grows, and is costly to rebuild.
                size = 0 if is_of_a_vault(entry) else facts.selected + facts.skipped
                if (facts.manifest, size) not in seen:
                    seen.add((facts.manifest, size))
                    yield entry

    def by_ref(self, name: str, kind: str) -> list[Entry]:
        """Those with that id, or else with an id that starts so. A fork's copies come last."""
        name = identifier(name)
        found = self.entries("e.ref = ? AND e.kind = ? ORDER BY e.at DESC", name, kind)
        if not found and len(name.rpartition(":")[2]) >= _SHORTEST_START:
            starting = "e.ref > ? AND e.ref < ? AND e.kind = ? AND e.origin IS NULL LIMIT 20"
            found = self.entries(starting, name, name + "\U0010ffff", kind)
        return [entry for entry in found if entry.origin is None] or found

    def trace_named(self, name: str) -> Entry:
        found = self.by_ref(name, "trace")
        if len(found) > 1:
            raise ambiguous(name, [each.ref or "" for each in found])
        if not found:
            raise self.unknown(name, "trace", [each.ref or "" for each in self.newest_traces(200)])
        return found[0]

    def file_named(self, name: str, actions: Sequence[str]) -> str | None:
        """The whole path of a file that was touched so: as seen from here, or by how it ends."""
        rows = self.db.rows(
            "SELECT DISTINCT place FROM touches WHERE name = ? AND kind = 'file'"
            f" AND action IN {_marks(actions)}",
            identifier(last_name(name)),
            *actions,
        )
        known = {place for (place,) in rows}
        meant = {name}
        if self.cwd:
            here = os.path.normpath(os.path.join(self.cwd, os.path.expanduser(name)))
            meant |= {here, os.path.realpath(here)}
        ending = "/" + name.replace("\\", "/").removeprefix("./")
        fitting = {place for place in known if f"/{place}".replace("\\", "/").endswith(ending)}
        places = list((known & meant) or fitting)
        if self.viewer.is_limited:
            places = [place for place in places if self.file_uses(place, actions, 200)]
        if len(places) > 1:
            raise ambiguous(name, places)
        return places[0] if places else None

    def uses(
        self, kind: str, name: str, place: str | None, actions: Sequence[str], most: int
    ) -> list[Use]:
        """The latest first. With no place, in any."""
        condition = f"name = ? AND kind = ? AND action IN {_marks(actions)}"
        values = [name, kind, *actions]
        if place:
            condition += " AND place = ?"
            values.append(place)
        rows = self.db.rows(
            f"SELECT {', '.join(Touch._fields)} FROM touches WHERE {condition}"
            " ORDER BY entry DESC LIMIT ?",
            *values,
            most,
        )
        touches = [Touch(*row) for row in rows]
        entries = self.by_ids([touch.entry for touch in touches])
        found = [Use(touch, entries[touch.entry]) for touch in touches if touch.entry in entries]
        # A fork did not do what it copied.
        real = [use for use in found if use.entry.origin is None and took_effect(use.entry)]
        return sorted(real, key=lambda use: use.entry.at, reverse=True)

    def file_uses(self, path: str, actions: Sequence[str], most: int) -> list[Use]:
        return self.uses("file", last_name(path), path, actions, most)

    def fact(
        self,
        entry: Entry,
        text: str,
        basis: Basis | None = None,
        *,
        tone: str | None = None,
        notes: Iterable[str] = (),
        **about: Any,
    ) -> Fact:
        ids = {"session": self.name_of(entry), "node": entry.id}
        if entry.kind in ("step", "trace"):
            ids[entry.kind] = entry.ref
        elif entry.kind == "decision":
            ids["decision"] = entry.facts_as(DecisionFacts).decision
        known = {name: value for name, value in (ids | about).items() if value}
        return Fact(text, basis or basis_of(entry), format_time(entry.at), tone, list(notes), known)

    def unknown(self, name: str, what: str, more: Iterable[str] = ()) -> NotFoundError:
        """With the nearest names, among `more` and those in the latest entries."""
        names = set(more)
        for entry in self.entries("e.id > (SELECT max(id) FROM entries) - ?", _RECENT_ENTRIES):
            if files := entry.files:
                names.update(map(last_name, files.read + files.wrote))
            elif entry.kind == "trace":
                names.update(entry.facts_as(TraceFacts).units)
            elif entry.kind == "decision":
                names.add(entry.facts_as(DecisionFacts).decision)
        # A name that is known, but as something else, would be no help.
        near = difflib.get_close_matches(last_name(name)[:100], names - {name}, 5, 0.5)
        return NotFoundError(
            "explain.not-found",
            f"no {what} is called {identifier(name)!r}",
            f"Did you mean {', '.join(near)}?" if near else "",
        )


def of_kind(kind: str, session: int | None) -> str:
    """A condition on `e`, for any kind but steps.

    Repeats `kind <> 'step'` so that the partial index `entries_by_kind` is used.
    """
    scope = "e.kind <> 'step'" if session is None else f"e.session = {session:d}"
    return f"e.kind = '{kind}' AND {scope}"


def ambiguous(name: str, candidates: Iterable[str]) -> InputError:
    message = f"{name!r} could be {', '.join(sorted(candidates)[:8])}"
    return InputError("explain.ambiguous", message, "Give more of it.")


def one_record(name: str, records: list[RecordNow]) -> RecordNow:
    """A record that was imported into several stores is still one."""
    if len({record.id for record in records}) > 1:
        raise ambiguous(name, {f"{record.id} ({record.title})" for record in records})
    return records[0]


def _marks(values: Sequence[object]) -> str:
    return f"({','.join('?' * len(values))})"
