"""Why a gate stopped a unit: the values that it compared, beyond those in the ask."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import ClassVar


class Skip:
    __slots__ = ()
    gate: ClassVar[str]


@dataclass(slots=True)
class WrongAudience(Skip):
    gate = "audience"
    audience: tuple[str, ...]


@dataclass(slots=True)
class NotFor(Skip):
    gate = "not_for"
    entry: str
    term: str


@dataclass(slots=True)
class NotYetValid(Skip):
    gate = "temporal"
    starts: date


@dataclass(slots=True)
class Expired(Skip):
    gate = "temporal"
    ended: date


@dataclass(slots=True)
class Deprecated(Skip):
    gate = "deprecated"


@dataclass(slots=True)
class Superseded(Skip):
    gate = "supersession"
    by: str


@dataclass(slots=True)
class Irrelevant(Skip):
    gate = "relevance"


@dataclass(slots=True)
class Weak(Skip):
    """Its text matches the task, but too little."""

    gate = "relevance"
    points: int
    needed: int


@dataclass(slots=True)
class Unattested(Skip):
    gate = "attestation"
    trusted: tuple[str, ...]


@dataclass(slots=True)
class Unpaid(Skip):
    gate = "payment"
    accepted: tuple[str, ...]


@dataclass(slots=True)
class NoCredentials(Skip):
    gate = "access"


@dataclass(slots=True)
class MissingScope(Skip):
    gate = "access"
    missing: tuple[str, ...]


@dataclass(slots=True)
class Ineligible(Skip):
    """Stops a unit only in strict mode. Otherwise it is a caveat on the loaded unit."""

    gate = "strict"


@dataclass(slots=True)
class Ungranted(Ineligible):
    kind: str


@dataclass(slots=True)
class UngrantedPart(Ineligible):
    step: str
    uses: str


@dataclass(slots=True)
class Unauthenticated(Ineligible):
    pass


@dataclass(slots=True)
class OverCap(Skip):
    gate = "max_units"
    rank: int


@dataclass(slots=True)
class OverBudget(Skip):
    gate = "money_budget"
    price: Decimal
    remaining: Decimal


@dataclass(slots=True)
class OtherCurrency(Skip):
    gate = "money_budget"
    price: Decimal
    currency: str | None


@dataclass(slots=True)
class Unpriced(Skip):
    gate = "money_budget"
    method: str


@dataclass(slots=True)
class OverContext(Skip):
    gate = "context_budget"
    tokens: float
    remaining: float


@dataclass(slots=True)
class Unmeasured(Skip):
    gate = "context_budget"
