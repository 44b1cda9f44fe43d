"""Recognises what the author of a rule probably meant, where they wrote something else."""

import difflib
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from thoughtgraph.decisions.guardrails.rules import Rule, Test, comma_parts
from thoughtgraph.decisions.records import CATEGORIES, STAKES

# The keys of a rule that decide when it fires, and what it then does.
DECIDING_KEYS = ("action", "scope", "condition", "requires")
_OWN_FACTS = ("description", "category", "stakes", "confidence", "project")
_REFUSALS = ("deny", "forbid", "reject", "refuse", "error")
# Values are compared whole, so these would be taken for plain text.
_PATTERN = re.compile(r"[*|;]|^(?:!|\^|(?:not|in) )| or ", re.IGNORECASE)


def nearest(word: str, known: Sequence[str], cutoff: float = 0.8) -> str | None:
    return next(iter(difflib.get_close_matches(word, known, 1, cutoff)), None)


@lru_cache(maxsize=1024)
def misspelt_fact(name: str) -> str | None:
    """The built-in fact that this name is a letter or so away from."""
    return None if name in _OWN_FACTS else nearest(name.lower(), _OWN_FACTS, 0.88)


def meant_by(key: str, value: object, has_action: bool) -> str | None:
    """The key that an unknown key stands for, if to ignore it would change the rule."""
    word = str(value).strip().lower()
    if word == "block" or (word in _REFUSALS and not has_action):
        return "action"
    if key in ("when", "if", "unless") or key.startswith("condition"):
        return "condition, or condition_ and a fact"
    if key.startswith("require"):
        return "requires, or requires_ and a fact"
    return nearest(re.split("[-_ .]", key)[0], DECIDING_KEYS)


def doubts_about(rule: Rule) -> Iterator[str]:
    """The tests that are legal, but unlikely ever to match."""
    scope = [Test.of("scope", rule.scope)] if rule.scope else []
    for test in rule.conditions + scope:
        if meant := misspelt_fact(test.field):
            yield f"tests the fact {test.field}; did you mean {meant}?"
        for value in test.options:
            if not comma_parts(value) and (doubt := doubt_about(test.field, value)):
                yield doubt


def doubt_about(field: str, value: object) -> str | None:
    word = str(value).strip().lower()
    if field == "stakes" and not Test.of(field, list(STAKES)).holds(value):
        return f"tests for the stakes {value!r}, which is not one of {', '.join(STAKES)}"
    # A check may name a category of its own.
    if field == "category" and word not in CATEGORIES and (meant := nearest(word, CATEGORIES)):
        return f"tests for the category {value!r}; did you mean {meant}?"
    if _PATTERN.search(word):
        return (
            f"matches only if {field} is exactly {value!r}; write several values as [a, b], and"
            ' an exception as "!= a"'
        )
    return None
