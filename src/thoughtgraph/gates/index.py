"""Finds the units that share a word with a task, without reading the others."""

from collections import defaultdict

from thoughtgraph.gates.matching import WEIGHTS, fields_of
from thoughtgraph.gates.model import Manifest
from thoughtgraph.gates.words import Term, keys_of

_Postings = dict[str, list[int]]


class WordIndex:
    """Units are named by their position in the manifest."""

    def __init__(self, manifest: Manifest) -> None:
        self._fields: list[_Postings] = [defaultdict(list) for _ in WEIGHTS]
        self._not_for: _Postings = defaultdict(list)
        for position, unit in enumerate(manifest.units):
            for postings, keys in zip(self._fields, fields_of(unit), strict=True):
                for key in keys:
                    postings[key].append(position)
            for entry in unit.not_for:
                for key in keys_of(entry):
                    self._not_for[key].append(position)

    def points(self, terms: tuple[Term, ...]) -> dict[int, int]:
        points: dict[int, int] = {}
        for term in terms:
            for weight, postings in zip(WEIGHTS, self._fields, strict=True):
                earned = weight * term.count
                for position in _holding(term, postings):
                    points[position] = points.get(position, 0) + earned
        return points

    def excluding(self, terms: tuple[Term, ...]) -> set[int]:
        """The units that have one of the terms in `not_for`."""
        return {position for term in terms for position in _holding(term, self._not_for)}


def _holding(term: Term, postings: _Postings) -> set[int]:
    return set().union(*(postings.get(form, ()) for form in term.forms))
