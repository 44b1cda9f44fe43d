"""Why a gate stopped a unit: the values that it compared, beyond those in the ask."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import ClassVar


class Skip:
    """The reason why one gate stopped one unit."""

    __slots__ = ()
    gate: ClassVar[str]

    # Written once here: generating these two for each reason would slow the context hook.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._facts() == other._facts()

    def __repr__(self) -> str:
        facts = ", ".join(f"{name}={value!r}" for name, value in self._facts().items())
        return f"{type(self).__name__}({facts})"

    def _facts(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in getattr(self, "__match_args__", ())}


@dataclass(slots=True, eq=False, repr=False)
class WrongAudience(Skip):
    """The unit is written for other roles."""

    gate = "audience"
    audience: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class NotFor(Skip):
    """A word of the task is in the unit's `not_for`."""

    gate = "not_for"
    entry: str
    term: str


@dataclass(slots=True, eq=False, repr=False)
class NotYetValid(Skip):
    """The unit's window has not begun."""

    gate = "temporal"
    starts: date


@dataclass(slots=True, eq=False, repr=False)
class Expired(Skip):
    """The unit's window has ended."""

    gate = "temporal"
    ended: date


@dataclass(slots=True, eq=False, repr=False)
class Deprecated(Skip):
    """The unit is marked deprecated."""

    gate = "deprecated"


@dataclass(slots=True, eq=False, repr=False)
class Superseded(Skip):
    """Another unit is given in this one's place."""

    gate = "supersession"
    by: str


@dataclass(slots=True, eq=False, repr=False)
class Irrelevant(Skip):
    """The unit does not match the task."""

    gate = "relevance"


@dataclass(slots=True, eq=False, repr=False)
class Weak(Skip):
    """The unit's text matches the task, but too little."""

    gate = "relevance"
    points: int
    needed: int


@dataclass(slots=True, eq=False, repr=False)
class Unattested(Skip):
    """No trusted provider vouches for the agent."""

    gate = "attestation"
    trusted: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class Unpaid(Skip):
    """The agent has none of the unit's ways to pay."""

    gate = "payment"
    accepted: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class NoCredentials(Skip):
    """The unit is restricted, and the agent has no credential."""

    gate = "access"


@dataclass(slots=True, eq=False, repr=False)
class MissingScope(Skip):
    """The agent lacks a credential that the unit names."""

    gate = "access"
    missing: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class Ineligible(Skip):
    """Stops a unit only in strict mode. Otherwise it is a caveat on the loaded unit."""

    gate = "strict"


@dataclass(slots=True, eq=False, repr=False)
class Ungranted(Ineligible):
    """The unit is a skill or playbook without `load_eligible`."""

    kind: str


@dataclass(slots=True, eq=False, repr=False)
class UngrantedPart(Ineligible):
    """A step of the playbook uses a unit without `load_eligible`."""

    step: str
    uses: str


@dataclass(slots=True, eq=False, repr=False)
class Unauthenticated(Ineligible):
    """The unit is for authenticated agents, and the agent has no credential."""


@dataclass(slots=True, eq=False, repr=False)
class OverCap(Skip):
    """Better units have taken every place."""

    gate = "max_units"
    rank: int


@dataclass(slots=True, eq=False, repr=False)
class OverBudget(Skip):
    """The unit costs more than is left."""

    gate = "money_budget"
    price: Decimal
    remaining: Decimal


@dataclass(slots=True, eq=False, repr=False)
class OtherCurrency(Skip):
    """The unit's price is not in the budget's currency."""

    gate = "money_budget"
    price: Decimal
    currency: str | None


@dataclass(slots=True, eq=False, repr=False)
class Unpriced(Skip):
    """The unit is paid by the request, and states no price."""

    gate = "money_budget"
    method: str


@dataclass(slots=True, eq=False, repr=False)
class OverContext(Skip):
    """The unit has more tokens than are left."""

    gate = "context_budget"
    tokens: float
    remaining: float


@dataclass(slots=True, eq=False, repr=False)
class Unmeasured(Skip):
    """The unit states no size, and strict mode is on."""

    gate = "context_budget"
