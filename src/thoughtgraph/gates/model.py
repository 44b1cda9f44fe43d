"""What the gates read: a manifest, its units, and the ask.

The ledger keeps these as JSON, so a new field needs a default and no field may be renamed.
"""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, Literal

from thoughtgraph.errors import InputError
from thoughtgraph.gates.kcp_fields import ActionScope, KcpOptions, Reference, Serving, Signing

Access = Literal["public", "authenticated", "restricted"]
# What a task is compared with: each unit's intent, triggers and name, or its text as well.
Relevance = Literal["description", "sections"]


@dataclass(frozen=True, slots=True)
class Temporal:
    """When a unit is valid, and which unit replaces it."""

    valid_from: date | None = None
    valid_until: date | None = None
    superseded_by: str | None = None
    # What followed each date, such as "T12:00:00Z". Only the KCP profile compares it.
    from_time: str = ""
    until_time: str = ""
    # For a vault's record: once replaced it is never given, whatever becomes of its successor.
    final: bool = False


@dataclass(frozen=True, slots=True)
class PaymentMethod:
    """One way to pay for a unit."""

    type: str
    price: Decimal | None = None
    currency: str | None = None
    # The price as it was written, if in quotes. KCP repeats that in its messages.
    quoted: str | None = None


@dataclass(frozen=True, slots=True)
class Payment:
    """The ways to pay for a unit, or for every unit of a manifest."""

    methods: tuple[PaymentMethod, ...] = ()
    # What a block without methods says of itself, such as `default_tier: subscription`.
    tier: str | None = None


@dataclass(frozen=True, slots=True)
class PlaybookStep:
    """One step of a playbook, which may use another unit."""

    id: str
    uses: str | None = None
    authority_level: str | None = None
    escalation: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Unit:
    """One document of a manifest, with its rules."""

    id: str
    path: str = ""
    intent: str = ""
    triggers: tuple[str, ...] = ()
    audience: tuple[str, ...] = ()
    not_for: tuple[str, ...] = ()
    temporal: Temporal | None = None
    deprecated: bool = False
    payment: Payment | None = None
    access: Access | None = None
    auth_scope: tuple[str, ...] = ()
    kind: str | None = None
    load_eligible: bool = False
    steps: tuple[PlaybookStep, ...] | None = None
    size_tokens: float | None = None
    bytes: float | None = None
    line: int = 0
    authority_level: str | None = None
    action_scope: ActionScope | None = None
    # For a vault's record: why it counts as deprecated, such as "withdrawn".
    deprecated_as: str | None = None
    # Patterns for the files that an agent should not change without this unit.
    governs: tuple[str, ...] = ()
    # The title of a vault's record, whose id tells a reader nothing.
    title: str | None = None

    @property
    def tokens(self) -> float | None:
        """The declared size, or else one token for every four bytes."""
        if self.size_tokens is None and self.bytes is not None:
            return -(-self.bytes // 4)
        return self.size_tokens

    @property
    def superseded_by(self) -> str | None:
        return self.temporal.superseded_by if self.temporal else None


@dataclass(frozen=True)
class Manifest:
    """A catalogue of documents, and the rules that hold for all of them."""

    units: tuple[Unit, ...] = ()
    project: str | None = None
    version: str | None = None
    kcp_version: str | None = None
    payment: Payment | None = None
    require_attestation: bool = False
    trusted_providers: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    authority_scale: tuple[str, ...] | None = None
    references: tuple[Reference, ...] = ()
    # Each declared tier, with its requests per minute.
    rate_limits: tuple[tuple[str, float | str | None], ...] = ()
    signing: Signing | None = None
    serving: Serving | None = None
    relevance: Relevance = "description"

    @cached_property
    def tokens(self) -> float:
        """The total size of the units that declare one."""
        return sum(unit.tokens or 0 for unit in self.units)

    @cached_property
    def by_id(self) -> dict[str, Unit]:
        return {unit.id: unit for unit in self.units}

    @cached_property
    def successors(self) -> dict[str, Unit]:
        """What replaces each unit. No unit in a cycle is the newer, so those links are left out."""
        links = {
            unit.id: self.by_id[unit.temporal.superseded_by]
            for unit in self.units
            if unit.temporal and unit.temporal.superseded_by in self.by_id
        }
        reached_from: dict[str, str] = {}
        for start in list(links):
            at = start
            while at in links and at not in reached_from:
                reached_from[at] = start
                at = links[at].id
            if reached_from.get(at) == start:
                while at in links:
                    at = links.pop(at).id
        return links

    @cached_property
    def derived(self) -> dict[str, Any]:
        """A cache for what the planner works out once for each manifest."""
        return {}


@dataclass(frozen=True, slots=True)
class Ask:
    """One request for knowledge: the task, the day, who is asking, and how much may be loaded."""

    task: str
    as_of: date
    role: str = "agent"
    credentials: tuple[str, ...] = ()
    payment_methods: tuple[str, ...] = ("free",)
    attestation: str | None = None
    strict: bool = False
    max_units: int = 5
    budget: Decimal | None = None
    currency: str = "USDC"
    context_budget: float | None = None
    env: str | None = None
    kcp: KcpOptions | None = None
    # With `unit` or `changing`, only that unit, or those that govern that file, are relevant.
    unit: str | None = None
    changing: str | None = None
    # The number of the section from which those units are given.
    section: int = 1

    def __post_init__(self) -> None:
        # Callers pass lists, floats and datetimes as readily as the declared types.
        put = object.__setattr__
        if isinstance(self.as_of, datetime):
            put(self, "as_of", self.as_of.date())
        if not isinstance(self.as_of, date):
            raise InputError("ask.invalid", f"as_of must be a date, not {self.as_of!r}")
        for name in ("credentials", "payment_methods"):
            given = getattr(self, name)
            names = given.split(",") if isinstance(given, str) else given
            put(self, name, tuple(filter(None, map(str.strip, names))))
        for name in ("max_units", "context_budget"):
            if getattr(self, name) is not None:
                _amount(name, getattr(self, name))
        if self.budget is not None:
            put(self, "budget", _amount("budget", self.budget))


def _amount(name: str, given: object) -> Decimal:
    try:
        amount = Decimal(str(given))
    except InvalidOperation:
        amount = Decimal("NaN")
    if not is_amount(amount):
        remedy = "Write digits with a decimal point if need be, such as 5 or 0.25."
        message = f"{name} is {str(given)!r}, which is not a number from 0 to 10^18"
        raise InputError("ask.invalid", message, remedy)
    return amount


def is_amount(amount: Decimal) -> bool:
    """Within the range in which sums of money stay exact."""
    exponent = amount.as_tuple().exponent
    return isinstance(exponent, int) and exponent >= -30 and 0 <= amount <= 10**18
