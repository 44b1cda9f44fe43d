"""A partition's records in memory, and which of them are current.

A change costs time for the records that it touches, and not for the whole partition.
"""

import posixpath
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from thoughtgraph.vault.evidence import Originals, files_of
from thoughtgraph.vault.links import Link
from thoughtgraph.vault.records import Finding, Record, instant, normal
from thoughtgraph.vault.validity import WARNINGS, Fault, faults_of, survivor
from thoughtgraph.vault.vocabulary import Vocabulary

T = TypeVar("T")
# What is at a path: a record, the reason why it is none, or nothing.
Content = Record | Finding | None


class Catalog:
    def __init__(self, vocabulary: Vocabulary, originals: Originals) -> None:
        self.vocabulary, self.originals = vocabulary, originals
        self.files: dict[str, Record] = {}
        self.unreadable: dict[str, Finding] = {}
        self.faults: dict[str, list[Fault]] = {}
        self.by_row: dict[int, Record] = {}
        # Ids that a publication in conflict holds back.
        self.blocked: set[str] = set()
        # By a key of any of these kinds: "id", "name", "stem", "path", "refers", "mentions",
        # "links", "cites", "cites under" and "says".
        self._index: dict[str, dict[str, list[Record]]] = defaultdict(dict)
        self._unusual: set[Record] = set()
        self._order: list[Record] | None = None
        self._memo: dict[object, Any] = {}
        self._now, self._steady_until = 0, float("inf")

    def having(self, kind: str, key: str) -> list[Record]:
        return self._index[kind].get(key, [])

    def keys(self, kind: str) -> Mapping[str, list[Record]]:
        return self._index[kind]

    def find(self, name: str) -> Record | None:
        """None also for an id that several files have."""
        found = self.having("id", name)
        return found[0] if len(found) == 1 else None

    def survivor(self, name: str) -> Record | None:
        return survivor(name, self.find)

    def content_at(self, path: str) -> Content:
        return self.files.get(path) or self.unreadable.get(path)

    def apply(self, changes: Mapping[str, Content]) -> set[str]:
        """Returns the ids that were or are now at these paths."""
        names: set[str] = set()
        self._order = self._order if len(changes) < 100 else None
        for path, content in changes.items():
            self.unreadable.pop(path, None)
            self.faults.pop(path, None)
            if old := self.files.pop(path, None):
                names.add(old.id)
                self._unusual.discard(old)
                if self._order is not None:
                    self._order.remove(old)
                if self.by_row.get(old.row) is old:
                    del self.by_row[old.row]
                for kind, key in _keys(old):
                    self._index[kind][key].remove(old)
                    if not self._index[kind][key]:
                        del self._index[kind][key]
            if isinstance(content, Finding):
                self.unreadable[path] = content
            elif content is not None:
                names.add(content.id)
                self.files[path] = content
                if self._order is not None:
                    insort(self._order, content, key=_age)
                if content.row:
                    self.by_row[content.row] = content
                for kind, key in _keys(content):
                    self._index[kind].setdefault(key, []).append(content)
        near = {
            r
            for name in names
            for kind in ("id", "refers", "mentions")
            for r in self.having(kind, name)
        }
        merged = [record for record in near if record.front.merged_into]
        self.check(near | {r for each in merged for r in self.having("refers", each.id)})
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
        if plain and self.is_valid(record) and record.annotations.get("record_class") != "fixture":
            self._unusual.discard(record)
        else:
            self._unusual.add(record)

    def is_valid(self, record: Record) -> bool:
        return all(code in WARNINGS for code, _, _ in self.faults.get(record.path, ()))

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
        reached, hidden = self._reach([name]), self.hidden()
        direct = set(self.having("refers", name))
        return {
            r: r in direct
            for other in reached
            if other not in hidden
            for r in self.having("id", other)
        }

    def resting_on(self, name: str) -> list[Record]:
        """Whether or not they are current."""
        return [
            record for other in sorted(self._reach([name])) for record in self.having("id", other)
        ]

    def resolve(self, link: Link, origin: str) -> list[Record]:
        """The current records that a link from that path could mean. One is an answer."""
        target = link.target
        if "\\" in target or target.startswith("/") or "://" in target:
            return []
        bare, folder = _bare(target), posixpath.dirname(origin)
        places = [posixpath.normpath(posixpath.join(normal(folder), bare))]
        places += [posixpath.normpath(bare)] if link.wiki and not target.startswith(".") else []
        steps = [
            [record for place in places for record in self.having("path", place)],
            self.having("id", target.rpartition("/")[2].removesuffix(".md")),
            self.having("name", bare) + self.having("stem", bare)
            if link.wiki and "/" not in target
            else [],
        ]
        for step in steps:
            found = {kept for r in step if (kept := self.survivor(r.id)) and self.is_current(kept)}
            if found:
                return list(found)
        return []

    def linked(self, record: Record) -> list[Record]:
        found = (self.resolve(link, record.path) for link in record.links)
        return list(
            dict.fromkeys(each[0] for each in found if len(each) == 1 and each[0] is not record)
        )

    def backlinks(self, record: Record) -> list[Record]:
        selves = [
            record,
            *(r for r in self.having("refers", record.id) if r.front.merged_into == record.id),
        ]
        names = {key for each in selves for kind, key in _keys(each) if kind in ("name", "stem")}
        names |= {each.id.lower() for each in selves}
        near = {other for name in names for other in self.having("links", name.rpartition("/")[2])}
        return sorted(
            (r for r in near if self.is_current(r) and record in self.linked(r)),
            key=lambda r: r.path,
        )

    def _hidden(self, historical: bool) -> dict[str, str]:
        why = dict.fromkeys(self.blocked, "conflict")
        edges = [
            edge for record in self._unusual for edge in record.window if edge and edge > self._now
        ]
        self._steady_until = min(edges, default=float("inf"))
        for record in self._unusual:
            start, end = record.window
            if record.lifecycle == "withdrawn":
                why[record.id] = "withdrawn"
            elif not self.is_valid(record):
                why[record.id] = "invalid"
            elif record.annotations.get("record_class") == "fixture":
                why[record.id] = "fixture"
            elif historical:
                continue
            elif record.lifecycle != "active":
                why[record.id] = record.lifecycle
            elif (start is not None and self._now < start) or (
                end is not None and self._now >= end
            ):
                why[record.id] = (
                    "expired" if end is not None and self._now >= end else "not yet valid"
                )
        # What refers to a merged page now refers to its survivor.
        causes = [name for name, reason in why.items() if reason != "merged"]
        return dict.fromkeys(self._reach(causes), "dependency-hidden") | why

    def _reach(self, names: list[str]) -> set[str]:
        reached, waiting = set(names), list(names)
        while waiting:
            for record in self.having("refers", waiting.pop()):
                if record.id not in reached:
                    reached.add(record.id)
                    waiting.append(record.id)
        return reached - set(names)


def _age(record: Record) -> tuple[int, str]:
    return -(instant(record.front.updated_at) or 0), record.id


def _bare(path: str) -> str:
    return normal(path).removesuffix(".md")


def _keys(record: Record) -> set[tuple[str, str]]:
    front, path = record.front, _bare(record.path)
    keys = {("id", front.id), ("path", path), ("stem", path.rpartition("/")[2])}
    keys.update(("name", normal(name)) for name in (front.title, *front.aliases))
    keys.update(("refers", name) for name in (*record.references, front.merged_into) if name)
    keys.update(("links", _bare(link.target).rpartition("/")[2]) for link in record.links)
    if any("/" in link.target or not link.wiki for link in record.links):
        keys.add(("links", "/"))
    for name in files_of(record.citations):
        keys.add(("cites", name))
        keys.update(("cites under", name[:end]) for end in range(10, len(name)) if name[end] == "/")
    keys.update(("mentions", name) for name in _mentioned(record.annotations))
    if front.kind == "claim":
        keys.add(("says", normal(record.text)))
    return keys


def _mentioned(value: object) -> Iterable[str]:
    """The ids in a record's annotations."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (
                [item]
                if key in ("id", "source_page") and isinstance(item, str)
                else _mentioned(item)
            )
    elif isinstance(value, list):
        yield from (name for item in value for name in _mentioned(item))
