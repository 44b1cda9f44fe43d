"""Finds the units that share a word with a task, without reading the others."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from thoughtgraph.gates.matching import WEIGHTS, fields_of
from thoughtgraph.gates.model import Manifest
from thoughtgraph.gates.words import Term, keys_of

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
        index = WordIndex([defaultdict(list) for _ in WEIGHTS], defaultdict(list))
        for position, unit in enumerate(manifest.units):
            for postings, keys in zip(index.fields, fields_of(unit), strict=True):
                for key in keys:
                    postings[key].append(position)
            for key in {key for entry in unit.not_for for key in keys_of(entry)}:
                index.not_for[key].append(position)
        manifest.derived["index"] = index
    return index


def _holding(term: Term, postings: _Postings) -> Iterable[int]:
    if len(term.forms) == 1:
        return postings.get(min(term.forms), ())
    return set().union(*(postings.get(form, ()) for form in term.forms))
