"""What a question is put to: a snapshot of the ledger, as far as the one who asks may see it."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from thoughtgraph.core.paths import last_name
from thoughtgraph.core.times import format_time
from thoughtgraph.decisions.wording import use_current_wording
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.explain.answers import Fact
from thoughtgraph.explain.file_names import FileNames, indexed_names
from thoughtgraph.explain.timeline import basis_of, is_of_a_vault, took_effect
from thoughtgraph.explain.viewer import LOOKUP, Viewer
from thoughtgraph.ledger import Basis, Database, placeholders
from thoughtgraph.repositories.git import Clone, GitError
from thoughtgraph.repositories.index import Location, Repositories, Repository
from thoughtgraph.repositories.roots import Root
from thoughtgraph.text.redact import identifier
from thoughtgraph.timeline.access_index import Touch
from thoughtgraph.timeline.facts import DecisionFacts, TraceFacts
from thoughtgraph.timeline.rows import ENTRY_COLUMNS, SELECT_SESSIONS, Entry, Session

if TYPE_CHECKING:
    from thoughtgraph.blame.lines import Blame
    from thoughtgraph.explain.traces import StoredTraces

UNLIMITED = 2**31
# The actions by which an agent comes to have something.
RECEIVED = ("given", "planned", "read", "found")

_ENTRY = ", ".join(f"e.{column}" for column in ENTRY_COLUMNS)
_RECENT_TRACES = 3000
_RECENT_ENTRIES = 3000
_BATCH = 500
_SHORTEST_START = 4
_MOST_NAMED = 8
MOST_CANDIDATES = 200


class RecordNow(NamedTuple):
    """A vault record as it now stands."""

    id: str
    vault: str
    title: str
    path: str
    # The id and title of each record that rests on it.
    dependents: list[tuple[str, str]]
    # For a claim: the verified passage that it was made from.
    excerpt: str = ""


class Use(NamedTuple):
    """A touch, with the entry that made it."""

    touch: Touch
    entry: Entry


@dataclass
class QueryContext:
    """Finds entries, files and their uses for one question, as far as the asker may see them."""

    db: Database
    viewer: Viewer
    # Called when first needed, since traces load all the gates.
    load_traces: Callable[[], "StoredTraces"]
    # The records that a name can mean, in the vaults that the viewer may see.
    records: Callable[[str], list[RecordNow]]
    cwd: str | None = None
    # The clone that the question is asked in.
    clone: Clone | None = None
    # By session, the roots that were just worked out and could not be stored.
    unsaved_roots: Mapping[str, list[Root]] | None = None
    # What the data folder keeps: "conversation" or "steps".
    keep: str = "conversation"
    # False for a caller with a token, who must learn nothing of this machine's files.
    is_local: bool = True
    _sessions: dict[int, Session | None] = field(default_factory=dict)

    @cached_property
    def traces(self) -> "StoredTraces":
        return self.load_traces()

    @cached_property
    def repositories(self) -> Repositories:
        return Repositories(self.db, self.unsaved_roots)

    @cached_property
    def repository(self) -> Repository | None:
        """The clone's. None too if Git refuses the clone, which `blame` then reports."""
        with suppress(GitError):
            return self.repositories.of_clone(self.clone) if self.clone else None
        return None

    @cached_property
    def _files(self) -> FileNames:
        return FileNames(self.repositories, self.cwd, self.clone, self.repository)

    @cached_property
    def blame(self) -> "Blame":
        """Blames lines in the clone that the question is asked in."""
        return self.blame_in(self.clone)

    def blame_in(self, clone: Clone | None) -> "Blame":
        """Lines of sessions that the viewer may not see have no session."""
        from thoughtgraph.blame.lines import Blame

        def sees(name: str) -> bool:
            return bool(self.session(self.db.value("SELECT id FROM sessions WHERE name = ?", name)))

        return Blame(self.repositories, clone, cache(sees))

    def session(self, number: int) -> Session | None:
        """The session with this number, or None if the viewer may not see it."""
        if number not in self._sessions:
            session = Session(*self.db.rows(f"{SELECT_SESSIONS} WHERE id = ?", number)[0])
            self._sessions[number] = session if self.viewer.sees_session(self.db, session) else None
        return self._sessions[number]

    def name_of(self, entry: Entry) -> str:
        """The name of the entry's session."""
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
        """The entries with these ids, in the order asked for."""
        found: dict[int, Entry] = {}
        for start in range(0, len(numbers), _BATCH):
            part = numbers[start : start + _BATCH]
            entries = self.entries(f"e.id IN {placeholders(len(part))}", *part)
            found |= {each.id: each for each in entries}
        return {number: found[number] for number in numbers if number in found}

    def newest_traces(self, most: int, session: int | None = None, offset: int = 0) -> list[Entry]:
        newest = f"{of_kind('trace', session)} ORDER BY e.at DESC, e.id DESC LIMIT ? OFFSET ?"
        return self.entries(newest, most, offset)

    def latest_traces(self, session: int | None = None) -> Iterator[Entry]:
        """Recent traces, newest first: one for each manifest and each size that it has had."""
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
        """The entries with that ref, or else with a ref that starts so.

        A fork's copies are given only if no original is found.
        """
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

    def locate(self, path: str, session: str | None = None) -> Location | None:
        """The repository and relative path of an absolute path, recorded or on this machine."""
        return self._files.locate(path, session)

    def shown_path(self, path: str, entry: Entry | None = None) -> str:
        """A path as an answer writes it. `entry` is the step that recorded the path, if any.

        A file of the repository that the question is asked in is named from that repository's
        top, in whichever clone the agent worked. Any other file keeps its whole path.
        """
        found = self.repository and self.locate(path, self.name_of(entry) if entry else None)
        is_here = found and self.repository and found.repository == self.repository.id
        return found.path if found and is_here and found.path else path

    def file_named(self, name: str, actions: Sequence[str]) -> str | None:
        """A whole path of the file that was touched so: as seen from here, or by how it ends."""
        recorded = self._files.recorded(name, actions)

        def is_visible(path: str) -> bool:
            return not self.viewer.is_limited or bool(self.file_uses(path, actions, 200))

        for path in self._files.whole_paths(name):
            if self._files.same_file(path, recorded) and is_visible(path):
                return path
        files = list(
            islice(filter(is_visible, self._files.ending_in(name, recorded)), MOST_CANDIDATES)
        )
        if len(files) > 1:
            raise ambiguous(name, files)
        return files[0] if files else None

    def uses(
        self, kind: str, name: str, place: str | None, actions: Sequence[str], most: int
    ) -> list[Use]:
        """The latest first. With no place, in any."""
        return self._uses(kind, [name], [place] if place else None, actions, most)

    def file_uses(self, path: str, actions: Sequence[str], most: int) -> list[Use]:
        """The latest first, in every clone and worktree of the file's repository."""
        places = self._files.same_file(path, self._files.recorded(path, actions))
        found = self._uses("file", indexed_names(path), places, actions, most)
        wanted = self.locate(path)
        shared = {place for place in places if len(self.repositories.locations(place)) > 1}

        def is_wanted(use: Use) -> bool:
            own = self.repositories.locate(use.touch.place, self.name_of(use.entry))
            return not (own and wanted) or own.repository == wanted.repository

        return [use for use in found if use.touch.place not in shared or is_wanted(use)]

    def _uses(
        self,
        kind: str,
        names: list[str],
        places: list[str] | None,
        actions: Sequence[str],
        most: int,
    ) -> list[Use]:
        """A fork did not do what it copied, so its copies are left out."""
        sql = (
            f"SELECT {', '.join(f't.{name}' for name in Touch._fields)}"
            " FROM touches t JOIN entries e ON e.id = t.entry WHERE e.origin IS NULL"
            f" AND t.kind = ? AND t.name IN {placeholders(len(names))}"
            f" AND t.action IN {placeholders(len(actions))}"
        )
        latest = f"ORDER BY e.at DESC, e.id DESC LIMIT {most:d}"
        values = (kind, *names, *actions)
        if places is None:
            rows = self.db.rows(f"{sql} {latest}", *values)
        else:
            rows = self.db.rows_in(f"{sql} AND t.place IN (...) {latest}", *values, among=places)
        touches = [Touch(*row) for row in rows]
        entries = self.by_ids([touch.entry for touch in touches])
        found = [Use(touch, entries[touch.entry]) for touch in touches if touch.entry in entries]
        real = [use for use in found if took_effect(use.entry)]
        return sorted(real, key=lambda use: use.entry.at, reverse=True)[:most]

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
        """The error for a name that is not found. It suggests near names, also from `more`."""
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


class AmbiguousError(InputError):
    """A name fits several things. The message lists a few, and `candidates` holds them all."""

    candidates: Sequence[str] = ()


def ambiguous(name: str, candidates: Iterable[str]) -> AmbiguousError:
    every = sorted(candidates)
    more = f" and {len(every) - _MOST_NAMED:,} more" if len(every) > _MOST_NAMED else ""
    message = f"{name!r} could be {', '.join(every[:_MOST_NAMED])}{more}"
    error = AmbiguousError("explain.ambiguous", message, "Give more of it.")
    error.candidates = every
    return error


def one_record(name: str, records: list[RecordNow]) -> RecordNow:
    """A record that was imported into several stores is still one."""
    if len({record.id for record in records}) > 1:
        raise ambiguous(name, {f"{record.id} ({record.title})" for record in records})
    return records[0]
