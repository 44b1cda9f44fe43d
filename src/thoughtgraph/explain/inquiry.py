"""What a question is put to: a snapshot of the ledger, as far as the one who asks may see it."""

import difflib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from thoughtgraph.capture.entries import ENTRY_COLUMNS, SELECT_SESSIONS, Entry, Session
from thoughtgraph.capture.touches import VAULT, Touch, last_name
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.explain.answers import Fact
from thoughtgraph.explain.timeline import basis_of
from thoughtgraph.explain.traces import StoredTraces
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.redact import identifier
from thoughtgraph.times import format_time

_ENTRY = ", ".join(f"e.{column}" for column in ENTRY_COLUMNS)
# These are one agent's own, also in a session that it shares with others.
_PERSONAL = ("input", "read", "write", "decision")
_RECENT_TRACES = 3000


class RecordNow(NamedTuple):
    id: str
    vault: str
    title: str
    path: str
    dependents: list[tuple[str, str]]


@dataclass
class Inquiry:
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
        session = self.session(entry.session)
        return session.name if session else ""

    def entries(self, condition: str, *values: object) -> list[Entry]:
        """The condition is on the entry `e`, and may end in an order and a limit."""
        if self.viewer.agents is None:
            return [
                Entry.from_row(row)
                for row in self.db.rows(
                    f"SELECT {_ENTRY} FROM entries e WHERE {condition}", *values
                )
            ]
        rows = self.db.rows(
            f"SELECT (SELECT agent FROM events WHERE seq = e.id), {_ENTRY} FROM entries e WHERE"
            f" {condition}",
            *values,
        )
        return [
            entry for agent, *row in rows if self._sees(entry := Entry.from_row(tuple(row)), agent)
        ]

    def by_ids(self, numbers: Sequence[int]) -> dict[int, Entry]:
        parts = (numbers[at : at + 500] for at in range(0, len(numbers), 500))
        return {
            e.id: e
            for part in parts
            for e in self.entries(f"e.id IN ({','.join('?' * len(part))})", *part)
        }

    def latest_traces(self, session: int | None = None) -> Iterator[Entry]:
        """Newest first, one for each manifest and each size that it has had, among the recent."""
        scope = "e.kind <> 'step'" if session is None else f"e.session = {session:d}"
        newest = f"e.kind = 'trace' AND {scope} ORDER BY e.at DESC, e.id DESC LIMIT ? OFFSET ?"
        seen = set()
        for offset in range(0, _RECENT_TRACES, 500):
            for entry in self.entries(newest, 500, offset):
                manifest, facts = entry.facts.get("manifest") or "", entry.facts
                # A vault only grows, and is costly to rebuild.
                size = 0 if manifest.startswith(VAULT) else facts["selected"] + facts["skipped"]
                if (manifest, size) not in seen:
                    seen.add((manifest, size))
                    yield entry

    def by_ref(self, name: str, kind: str) -> list[Entry]:
        """Those with that id, or else with an id that starts so."""
        name = identifier(name)
        found = self.entries(
            "e.ref = ? AND e.kind = ? ORDER BY e.origin IS NOT NULL, e.at DESC", name, kind
        )
        if not found and len(name.rpartition(":")[2]) >= 4:
            found = self.entries(
                "e.ref > ? AND e.ref < ? AND e.kind = ? AND e.origin IS NULL LIMIT 20",
                name,
                name + "\U0010ffff",
                kind,
            )
        return [entry for entry in found if entry.origin is None] or found

    def file_named(self, name: str, actions: Sequence[str]) -> str | None:
        """The whole path of a file that was touched so: as seen from here, or by how it ends."""
        wanted, among = name.replace("\\", "/").removeprefix("./"), ",".join("?" * len(actions))
        rows = self.db.rows(
            "SELECT place, max(entry) FROM touches WHERE name = ? AND kind = 'file' AND action"
            f" IN ({among}) GROUP BY place",
            *(identifier(last_name(name)), *actions),
        )
        fitting = {
            place: entry
            for place, entry in rows
            if f"/{place}".replace("\\", "/").endswith("/" + wanted)
        }
        here = self.cwd and os.path.normpath(os.path.join(self.cwd, os.path.expanduser(name)))
        exact = {
            place: entry
            for place, entry in rows
            if place in (name, here, here and os.path.realpath(here))
        }
        places = [
            place
            for place in exact or fitting
            if self.viewer.agents is None
            or self.touches("file", last_name(place), place, actions, 50)
        ]
        if len(places) > 1:
            raise ambiguous(name, places)
        return places[0] if places else None

    def touches(
        self, kind: str, name: str, place: str | None, actions: Sequence[str], most: int
    ) -> list[tuple[Touch, Entry]]:
        """The latest first."""
        rows = self.db.rows(
            f"SELECT {', '.join(Touch._fields)} FROM touches WHERE name = ? AND kind ="
            f" ?{' AND place = ?' if place else ''}"
            f" AND action IN ({','.join('?' * len(actions))}) ORDER BY entry DESC LIMIT ?",
            *(name, kind, *filter(None, [place]), *actions, most),
        )
        entries = self.by_ids([row[3] for row in rows])
        found = [(Touch(*row), entries[row[3]]) for row in rows if row[3] in entries]
        # A file tool that failed touched nothing, and a fork did not do what it copied.
        real = [
            (t, e)
            for t, e in found
            if e.origin is None and (e.status != "failed" or basis_of(e) == "inferred")
        ]
        return sorted(real, key=lambda pair: pair[1].at, reverse=True)

    def fact(self, entry: Entry, text: str, basis: Basis | None = None, **about: Any) -> Fact:
        own = (
            {"step": entry.ref}
            if entry.kind == "step"
            else {"trace": entry.ref}
            if entry.kind == "trace"
            else {}
        )
        own |= {"decision": entry.facts["decision"]} if entry.kind == "decision" else {}
        named = {"session": self.name_of(entry), "node": entry.id} | own | about
        return Fact(
            text,
            basis or basis_of(entry),
            format_time(entry.at),
            about={k: v for k, v in named.items() if v},
        )

    def unknown(self, name: str, what: str, more: Iterable[str] = ()) -> NotFoundError:
        recent = self.entries("e.id > (SELECT max(id) FROM entries) - 3000 ORDER BY e.id DESC")
        names = {*more}
        for entry in recent:
            facts = entry.facts
            files = facts.get("files") or {"read": [], "wrote": []}
            names.update(
                map(last_name, files["read"] + files["wrote"]),
                facts.get("units", ()),
                [facts.get("decision") or ""],
            )
        near = difflib.get_close_matches(last_name(name)[:100], names, 5, 0.5)
        return NotFoundError(
            "explain.not-found",
            f"no {what} is called {identifier(name)!r}",
            f"Did you mean {', '.join(near)}?" if near else "",
        )

    def _sees(self, entry: Entry, agent: str | None) -> bool:
        if entry.kind in _PERSONAL or (entry.facts.get("manifest") or "").startswith(VAULT):
            return self.viewer.sees(agent) and self.session(entry.session) is not None
        return self.session(entry.session) is not None


def ambiguous(name: str, candidates: Iterable[str]) -> InputError:
    return InputError(
        "explain.ambiguous",
        f"{name!r} could be {', '.join(sorted(candidates)[:8])}",
        "Give more of it.",
    )
