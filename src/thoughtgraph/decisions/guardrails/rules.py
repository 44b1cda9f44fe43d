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
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class AbsentError(Exception):
    """A condition needs a fact that was not given."""


class Test(NamedTuple):
    field: str
    operator: str
    value: Any
    written: Any

    @classmethod
    def of(cls, field: str, written: object, operator: str = "eq") -> "Test":
        """Raises ValueError for one that could never be applied."""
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
        return cls(field, operator, value, written)

    @property
    def options(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]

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
    id: str
    # Its file and line.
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
    scope: str
    failure_threshold: int
    window_ms: int
    cooldown_ms: int


class Problem(NamedTuple):
    origin: str
    message: str


@dataclass
class Rulebook:
    rules: list[Rule] = field(default_factory=list)
    breakers: list[Breaker] = field(default_factory=list)
    # While there is one of these, every check blocks.
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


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
