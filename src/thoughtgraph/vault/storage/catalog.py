"""Holds a partition's records in memory, and works out which of them are current.

A change costs time for the records that it touches, and not for the whole partition.
"""

import posixpath
from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from thoughtgraph.vault.format.evidence import Originals
from thoughtgraph.vault.format.links import Link
from thoughtgraph.vault.format.records import Finding, Record, bare_path
from thoughtgraph.vault.format.validity import WARNINGS, Fault, faults_of, survivor
from thoughtgraph.vault.format.vocabulary import Vocabulary
from thoughtgraph.vault.storage.index_keys import KEYS, as_spelled, endings_of, places_of

T = TypeVar("T")
# What is at a path: a record, the reason why it is none, or nothing.
Content = Record | Finding | None
_Index = dict[str, list[Record]]
# With more changes than this at once, sorting again is quicker than keeping the order.
_MOST_INSERTED = 100


class Catalog:
    """The records of one partition, with indexes to look them up by."""

    def __init__(self, vocabulary: Vocabulary, originals: Originals) -> None:
        self.vocabulary, self.originals = vocabulary, originals
        self.files: dict[str, Record] = {}
        self.unreadable: dict[str, Finding] = {}
        self.faults: dict[str, list[Fault]] = {}
        self.by_row: dict[int, Record] = {}
        # Ids that a publication in conflict holds back.
        self.blocked: set[str] = set()
        # The files that are not records, such as images, outside `artifacts/`.
        self.attachments: set[str] = set()
        self._indexes: dict[str, _Index] = {}
        # The few that may not be current. No other has to be looked at to find the hidden ones.
        self._unusual: set[Record] = set()
        self._order: list[Record] | None = None
        self._memo: dict[object, Any] = {}
        self._now, self._steady_until = 0, float("inf")

    def having(self, kind: str, key: str) -> list[Record]:
        """The records that have this key. `KEYS` lists the kinds of key."""
        return self.keys(kind).get(key, [])

    def keys(self, kind: str) -> Mapping[str, list[Record]]:
        """The records by one kind of key. Each such index is built when it is first needed."""
        index = self._indexes.get(kind)
        if index is None:
            index = self._indexes[kind] = {}
            _enter(index, kind, self.files.values())
        return index

    def find(self, name: str) -> Record | None:
        """The record with this id. None if no file has the id, or if several do."""
        found = self.having("id", name)
        return found[0] if len(found) == 1 else None

    def survivor(self, name: str) -> Record | None:
        return survivor(name, self.find)

    def content_at(self, path: str) -> Content:
        return self.files.get(path) or self.unreadable.get(path)

    def restore(self, records: list[Record]) -> None:
        """Fills an empty catalog with records that were checked when they were saved."""
        self.files = {record.path: record for record in records}
        self.by_row = {record.row: record for record in records}
        self.by_row.pop(0, None)
        self._indexes, self._order = {}, None
        self.forget()

    def unusual_paths(self) -> list[str]:
        """The paths of the records that have a finding, or may not be current."""
        return list({record.path for record in self._unusual} | self.faults.keys())

    def apply(self, changes: Mapping[str, Content]) -> set[str]:
        """Returns the ids that were or are now at these paths."""
        names: set[str] = set()
        if len(changes) >= _MOST_INSERTED:
            self._order = None
        for path, content in changes.items():
            self.unreadable.pop(path, None)
            self.faults.pop(path, None)
            if old := self.files.get(path):
                names.add(old.id)
                self._remove(old)
            if isinstance(content, Finding):
                self.unreadable[path] = content
            elif content is not None:
                names.add(content.id)
                self._add(content)
        self.check(self._affected_by(names))
        return names

    def check(self, records: Iterable[Record]) -> None:
        records = list(records)
        for record in records:
            if record.front.kind == "page":
                record.type = record.front.type or self.vocabulary.type_at(record.path)
        for record in records:
            faults = list(faults_of(record, self.find, self.vocabulary, self.originals))
            if self.find(record.id) is None:
                faults.append(("duplicate-id", "id", f"another file also has the id {record.id}"))
            if faults:
                self.faults[record.path] = faults
            else:
                self.faults.pop(record.path, None)
            self.classify(record)
        self.forget()

    def classify(self, record: Record) -> None:
        plain = record.lifecycle == "active" and record.window == (None, None)
        if plain and not self._unusable(record):
            self._unusual.discard(record)
        else:
            self._unusual.add(record)

    def set_updated(self, record: Record, at: int) -> None:
        if at > record.updated:
            record.updated, self._order = at, None

    def is_valid(self, record: Record) -> bool:
        faults = self.faults.get(record.path)
        return not faults or all(code in WARNINGS for code, _, _ in faults)

    def set_time(self, now: int) -> None:
        if not self._now <= now < self._steady_until:
            self.forget()
        self._now = now

    def forget(self) -> None:
        self._memo.clear()

    def memo(self, key: object, work: Callable[[], T]) -> T:
        """Kept until anything changes."""
        if key not in self._memo:
            if len(self._memo) > 200:
                self._memo.clear()
            self._memo[key] = work()
        result: T = self._memo[key]
        return result

    def newest_first(self) -> list[Record]:
        if self._order is None:
            self._order = sorted(self.files.values(), key=_age)
        return self._order

    def hidden(self, *, historical: bool = False) -> dict[str, str]:
        """Each id that is not current, and why. The historical set admits what is only past."""
        return self.memo(("hidden", historical), lambda: self._hidden(historical))

    def is_current(self, record: Record) -> bool:
        return record.id not in self.hidden()

    def current(self, name: str) -> Record | None:
        return None if name in self.hidden() else self.find(name)

    def dependents(self, name: str) -> dict[Record, bool]:
        """The current records that would be hidden with it, and whether each names it itself."""
        direct = set(self.having("refers", name))
        current = filter(self.is_current, self.resting_on(name))
        return {record: record in direct for record in current}

    def resting_on(self, name: str) -> list[Record]:
        """Whether or not they are current."""
        return [
            record for other in sorted(self._reach([name])) for record in self.having("id", other)
        ]

    def resolve(self, link: Link, origin: str) -> list[Record]:
        """The current records that a link from that path could mean. One is an answer."""
        for candidates in self._readings_of(link, origin):
            kept = {self.survivor(record.id) for record in candidates}
            if found := [record for record in kept if record and self.is_current(record)]:
                return found
        return []

    def set_attachments(self, found: set[str]) -> None:
        if found != self.attachments:
            self.attachments = found
            self.forget()

    def has_attachment(self, link: Link, origin: str) -> bool:
        """Whether a link from that path leads to a file that is no record."""

        def endings() -> set[str]:
            return {end for path in self.attachments for end in endings_of(path)}

        places = places_of(link, origin)
        is_there = any(place in self.memo("attachments", endings) for place in places)
        original = posixpath.normpath(posixpath.join(posixpath.dirname(origin), link.target))
        return is_there or any(map(self.originals.exists, (original, link.target.lstrip("/"))))

    def linked(self, record: Record) -> list[Record]:
        found = (self.resolve(link, record.path) for link in record.links)
        targets = dict.fromkeys(each[0] for each in found if len(each) == 1)
        return [target for target in targets if target is not record]

    def backlinks(self, record: Record) -> list[Record]:
        absorbed = [r for r in self.having("refers", record.id) if r.front.merged_into == record.id]
        names = {
            name.rpartition("/")[2]
            for each in (record, *absorbed)
            for name in (each.id.lower(), bare_path(each.path), *each.names)
        }
        near = {other for name in names for other in self.having("links", name)}
        found = [other for other in near if self.is_current(other) and record in self.linked(other)]
        return sorted(found, key=lambda other: other.path)

    def _add(self, record: Record) -> None:
        self.files[record.path] = record
        if self._order is not None:
            insort(self._order, record, key=_age)
        if record.row:
            self.by_row[record.row] = record
        for kind, index in self._indexes.items():
            _enter(index, kind, [record])

    def _remove(self, record: Record) -> None:
        del self.files[record.path]
        self._unusual.discard(record)
        if self._order is not None:
            self._order.remove(record)
        if self.by_row.get(record.row) is record:
            del self.by_row[record.row]
        for kind, index in self._indexes.items():
            for key in KEYS[kind](record):
                index[key].remove(record)
                if not index[key]:
                    del index[key]

    def _affected_by(self, names: set[str]) -> set[Record]:
        """The records whose validity may depend on those with these ids."""
        near: set[Record] = set()
        for index in map(self.keys, ("id", "refers", "mentions")):
            near.update(*(index[name] for name in names & index.keys()))
        merged = [record for record in near if record.front.merged_into]
        return near.union(*(self.having("refers", record.id) for record in merged))

    def _readings_of(self, link: Link, origin: str) -> Iterator[list[Record]]:
        """The records that a link may mean, read as a path, an id, the end of a path, and a title.

        The first reading that fits decides.
        """
        target, bare, places = link.target, bare_path(link.target), places_of(link, origin)
        if not places:
            return
        for place in places:
            yield as_spelled(self.having("path", place), target) or self.having("path", place)
        yield self.having("id", target.rpartition("/")[2].removesuffix(".md"))
        named = self.having("stem", bare.rpartition("/")[2])
        ending = [record for record in named if bare in endings_of(record.path)]
        yield as_spelled(ending, target)
        yield ending + self.having("name", bare) if link.wiki else ending

    def _hidden(self, historical: bool) -> dict[str, str]:
        edges = (edge for record in self._unusual for edge in record.window if edge is not None)
        self._steady_until = min((edge for edge in edges if edge > self._now), default=float("inf"))
        why = dict.fromkeys(self.blocked, "conflict")
        for record in self._unusual:
            if reason := self._unusable(record) or (None if historical else self._past(record)):
                why[record.id] = reason
        # What refers to a merged page now refers to its survivor.
        causes = [name for name, reason in why.items() if reason != "merged"]
        return dict.fromkeys(self._reach(causes), "dependency-hidden") | why

    def _unusable(self, record: Record) -> str | None:
        if record.lifecycle == "withdrawn":
            return "withdrawn"
        if not self.is_valid(record):
            return "invalid"
        return "fixture" if record.annotations.get("record_class") == "fixture" else None

    def _past(self, record: Record) -> str | None:
        start, end = record.window
        if record.lifecycle != "active":
            return record.lifecycle
        if end is not None and self._now >= end:
            return "expired"
        return "not yet valid" if start is not None and self._now < start else None

    def _reach(self, names: list[str]) -> set[str]:
        reached, waiting = set(names), list(names)
        while waiting:
            for record in self.having("refers", waiting.pop()):
                if record.id not in reached:
                    reached.add(record.id)
                    waiting.append(record.id)
        return reached - set(names)


def _age(record: Record) -> tuple[int, str]:
    return -record.updated, record.id


def _enter(index: _Index, kind: str, records: Iterable[Record]) -> None:
    keys_of = KEYS[kind]
    for record in records:
        for key in keys_of(record):
            index.setdefault(key, []).append(record)
