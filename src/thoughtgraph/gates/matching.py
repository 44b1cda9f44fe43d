"""Scores a unit by the words that its description shares with a task."""

import re
from typing import NamedTuple, Protocol

from thoughtgraph.gates.model import Unit
from thoughtgraph.text.stemmer import stem
from thoughtgraph.text.words import Stemmer, keys_of, terms_of

# What a term earns in the intent, in the triggers, and in the id or path.
WEIGHTS = (3, 4, 2)

_EXTENSION = re.compile(r"\.(?:mdx?|markdown|txt|rst|adoc|html?)$", re.IGNORECASE)


class Hits(NamedTuple):
    """The task's terms that were found in each part of a unit."""

    intent: tuple[str, ...]
    triggers: tuple[str, ...]
    name: tuple[str, ...]


class Matcher(Protocol):
    """One task, ready to be compared with units."""

    @property
    def terms(self) -> tuple[str, ...]: ...

    def hits(self, unit: Unit) -> Hits: ...

    def points(self, unit: Unit) -> int: ...

    def score(self, points: int) -> float: ...

    def term_in(self, text: str) -> str | None: ...


def fields_of(unit: Unit, stemmer: Stemmer = stem) -> tuple[frozenset[str], ...]:
    """A unit's keys, in the order of the weights."""
    name = f"{unit.id}\n{_EXTENSION.sub('', unit.path)}"
    triggers = "\n".join(unit.triggers)
    return keys_of(unit.intent, stemmer), keys_of(triggers, stemmer), keys_of(name, stemmer)


class WordMatcher:
    """Matches by word. The score is the share of the points that the task could earn."""

    def __init__(self, task: str, stemmer: Stemmer = stem) -> None:
        self.stemmer = stemmer
        self.parsed = terms_of(task, stemmer)
        self.terms = tuple(term.text for term in self.parsed)
        self._forms = frozenset(form for term in self.parsed for form in term.forms)
        self._possible = sum(WEIGHTS) * sum(term.count for term in self.parsed)

    def hits(self, unit: Unit) -> Hits:
        return Hits(*map(self._found, fields_of(unit, self.stemmer)))

    def points(self, unit: Unit) -> int:
        if not self.parsed:
            return 0
        return sum(
            weight * term.count
            for weight, keys in zip(WEIGHTS, fields_of(unit, self.stemmer), strict=True)
            if not keys.isdisjoint(self._forms)
            for term in self.parsed
            if not keys.isdisjoint(term.forms)
        )

    def score(self, points: int) -> float:
        return points / self._possible if points else 0.0

    def term_in(self, text: str) -> str | None:
        keys = keys_of(text, self.stemmer)
        return None if keys.isdisjoint(self._forms) else self._found(keys)[0]

    def _found(self, keys: frozenset[str]) -> tuple[str, ...]:
        return tuple(term.text for term in self.parsed if not keys.isdisjoint(term.forms))
