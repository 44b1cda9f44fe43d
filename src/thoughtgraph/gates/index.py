"""Finds the units that share a word with a task, without reading the others."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from thoughtgraph.gates.matching import WEIGHTS, fields_of
from thoughtgraph.gates.model import Manifest, Unit
from thoughtgraph.text.words import Term, keys_of

_Postings = dict[str, list[int]]


@dataclass(frozen=True)
class WordIndex:
    """For each key, the positions in the manifest of the units that hold it."""

    fields: list[_Postings]
    not_for: _Postings

    def points(self, terms: tuple[Term, ...]) -> dict[int, int]:
        points: dict[int, int] = {}
        for term in terms:
            for weight, postings in zip(WEIGHTS, self.fields, strict=True):
                earned = weight * term.count
                for position in _holding(term, postings):
                    points[position] = points.get(position, 0) + earned
        return points

    def excluding(self, terms: tuple[Term, ...]) -> set[int]:
        """The units that have one of the terms in `not_for`."""
        return {position for term in terms for position in _holding(term, self.not_for)}


def index_of(manifest: Manifest) -> WordIndex:
    """Built once. A cache may have put it in `manifest.derived` already."""
    index: WordIndex | None = manifest.derived.get("index")
    if index is None:
        parts: list[_Postings] = [defaultdict(list) for _ in range(len(WEIGHTS) + 1)]
        for position, unit in enumerate(manifest.units):
            for postings, keys in zip(parts, _keys_of(unit), strict=True):
                for key in keys:
                    postings[key].append(position)
        index = manifest.derived["index"] = WordIndex(parts[:-1], parts[-1])
    return index


def carry_over(old: Manifest, new: Manifest) -> None:
    """Gives `new` the index of `old`, indexing afresh only the units that they do not share."""
    if "index" not in old.derived:
        return
    places = {id(unit): at for at, unit in enumerate(new.units)}
    moved = [places.pop(id(unit), -1) for unit in old.units]
    index = index_of(old)
    parts = [
        {key: [now for at in held if (now := moved[at]) >= 0] for key, held in postings.items()}
        for postings in (*index.fields, index.not_for)
    ]
    for at in places.values():
        for postings, keys in zip(parts, _keys_of(new.units[at]), strict=True):
            for key in keys:
                postings.setdefault(key, []).append(at)
    new.derived["index"] = WordIndex(parts[:-1], parts[-1])


def _keys_of(unit: Unit) -> list[frozenset[str]]:
    """The unit's keys: a set for each weighted field, and then a set for `not_for`."""
    return [*fields_of(unit), frozenset().union(*map(keys_of, unit.not_for))]


def _holding(term: Term, postings: _Postings) -> Iterable[int]:
    if len(term.forms) == 1:
        return postings.get(min(term.forms), ())
    return set().union(*(postings.get(form, ()) for form in term.forms))
