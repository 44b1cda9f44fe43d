"""What a rule is, and how one of its tests is applied to a fact."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from thoughtgraph.manifest.values import keyword

_SIGNS = {"<=": "lte", ">=": "gte", "==": "eq", "!=": "ne", "<": "lt", ">": "gt"}
_COMPARISON = re.compile(r"([<>=≤≥≠]+|!=+)\s*(.*)")
ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
# Text such as 1,000 or 0,5, which could be one number or two.
_NUMBER_WITH_COMMA = re.compile(r"-?\d+(,\d+)+(\.\d+)?")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class AbsentError(Exception):
    """A condition needs a fact that was not given."""


class Test(NamedTuple):
    """A comparison of one fact with a value, or with a list of values."""

    field: str
    operator: str
    value: Any
    written: Any

    @classmethod
    def of(cls, field: str, written: object, operator: str = "eq") -> "Test":
        """Raises ValueError for a test that could never be applied."""
        value = written
        if isinstance(written, str) and (found := _COMPARISON.fullmatch(keyword(written))):
            if found[1] not in _SIGNS:
                raise ValueError(f"{field} has the sign {found[1]}; write {', '.join(_SIGNS)}")
            operator, value = _SIGNS[found[1]], found[2].strip("'\"")
            value = value if number(value) is None else number(value)
        if operator in ORDERINGS and number(value) is None:
            raise ValueError(f"{field} is compared with {value!r}, which is not a number")
        if value in (None, "", []) or isinstance(value, dict):
            raise ValueError(f"{field} needs a value, or a list of them")
        if isinstance(value, str) and _NUMBER_WITH_COMMA.fullmatch(value):
            raise ValueError(
                f"{field} is {value}, which could be one number or several; write a number"
                " without commas, or a list in [ ]"
            )
        for item in value if isinstance(value, list) else ():
            if item is None or isinstance(item, list | dict) or _COMPARISON.match(str(item)):
                raise ValueError(f"{field} lists {item!r}, but a list may hold only plain values")
        return cls(field, operator, value, written)

    @property
    def options(self) -> list[Any]:
        """The values that a fact may equal. Text with commas is a list, and also one value."""
        values = self.value if isinstance(self.value, list) else [self.value]
        return [*values, *(part for value in values for part in comma_parts(value))]

    def holds(self, fact: object) -> bool:
        """Raises ValueError for a fact that cannot be compared. A list equals each of its items."""
        if self.operator not in ORDERINGS:
            facts = fact if isinstance(fact, list) else [fact]
            equal = any(_same(each, option) for each in facts for option in self.options)
            return equal == (self.operator == "eq")
        if (amount := number(fact)) is None:
            raise ValueError(f"{self.field} is {str(fact)[:80]!r}, which is not a number")
        return bool(ORDERINGS[self.operator](amount, float(self.value)))


@dataclass(frozen=True)
class Rule:
    """One guardrail: when it applies, what it requires, and whether it blocks or warns."""

    id: str
    # The file and the line where the rule is written.
    origin: str
    description: str
    action: str
    message: str
    scope: list[str]
    conditions: list[Test]
    requirements: list[Test]
    # Whether it has a `condition`, in which case CSTP does not list its conditions.
    compound: bool
    expression: Callable[[dict[str, Any]], bool] | None


class Breaker(NamedTuple):
    """A circuit breaker, as a rule file sets it."""

    scope: str
    failure_threshold: int
    window_ms: int
    cooldown_ms: int


class Problem(NamedTuple):
    """What is wrong in a rule file, with the file and line."""

    origin: str
    message: str


@dataclass
class Rulebook:
    """All that the rule files hold, and all that is wrong in them."""

    rules: list[Rule] = field(default_factory=list)
    breakers: list[Breaker] = field(default_factory=list)
    # While there is one of these, every check blocks.
    problems: list[Problem] = field(default_factory=list)
    # Why a rule may not do what its author meant. Every check warns of these.
    doubts: list[Problem] = field(default_factory=list)
    # What changes no verdict. Only `guardrails check` shows these.
    notes: list[Problem] = field(default_factory=list)


def comma_parts(value: object) -> list[str]:
    """The items of text such as `prod, staging`. Empty for any other value."""
    parts = re.split("[,，、]", value) if isinstance(value, str) else []
    return [part.strip(" '\"") for part in parts if part.strip()] if len(parts) > 1 else []


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        amount = float(value)
    except (ValueError, OverflowError):
        return None
    return amount if math.isfinite(amount) else None


def truth(value: object) -> bool | None:
    if isinstance(value, str):
        return _TRUTH.get(value.strip().lower())
    return bool(value) if value in (0, 1) else None


def _same(fact: object, wanted: object) -> bool:
    """`High` is `high`, `"5"` is 5 and `"false"` is false: a spelling must not get past a rule."""
    if isinstance(wanted, bool) or isinstance(fact, bool):
        stated = truth(fact)
        return (bool(fact) if stated is None else stated) == truth(wanted)
    if number(wanted) is not None and not (isinstance(wanted, str) and isinstance(fact, str)):
        return number(fact) == number(wanted)
    return keyword(str(fact)) == keyword(str(wanted))
