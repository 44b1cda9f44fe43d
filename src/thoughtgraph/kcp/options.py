"""Converts KCP's planner options to an ask, and back."""

from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

import msgspec

from thoughtgraph.errors import InputError
from thoughtgraph.gates import Ask
from thoughtgraph.gates.kcp_fields import KcpOptions
from thoughtgraph.kcp.formats import Json, present


class _Part(msgspec.Struct, rename="camel", frozen=True):
    pass


class _Capabilities(_Part, frozen=True):
    role: str = "agent"
    payment_methods: tuple[str, ...] = ("free",)
    credentials: tuple[str, ...] = ()
    attestation_provider: str | None = None


class _Money(_Part, frozen=True):
    amount: float | None = None
    currency: str | None = None
    spent: float = 0
    vendor: str | None = None


class _Action(_Part, frozen=True):
    tool: str | None = None
    path: str | None = None
    capability: str | None = None


class _Options(_Part, frozen=True):
    as_of: str | None = None
    env: str | None = None
    max_units: int = 5
    strict: bool = False
    capabilities: _Capabilities = _Capabilities()
    budget: _Money = _Money()
    context_budget: float | None = None
    grant_ceiling: str | None = None
    spend: _Money = _Money()
    action: _Action = _Action()


def ask_of(task: str, options: Mapping[str, Any]) -> Ask:
    try:
        given = msgspec.convert(present(**options), _Options)
        day = date.fromisoformat(given.as_of[:10]) if given.as_of else datetime.now(UTC).date()
    except ValueError as error:
        raise InputError("ask.invalid", f"options: {error}") from None
    agent, spend, action = given.capabilities, given.spend, given.action
    extra = KcpOptions(
        (given.as_of or "")[10:], given.budget.spent, given.grant_ceiling,
        spend.amount, spend.vendor, spend.currency, action.tool, action.path, action.capability,
    )  # fmt: skip
    amount: Any = given.budget.amount
    return Ask(
        task, day, agent.role, agent.credentials, agent.payment_methods, agent.attestation_provider,
        given.strict, given.max_units, amount, given.budget.currency or "USDC",
        given.context_budget, given.env, None if extra == KcpOptions() else extra,
    )  # fmt: skip


def budgets_of(ask: Ask, *, currency_named: bool = False) -> Json:
    """The budgets as KCP's options. KCP leaves the default currency out unless it was named."""
    currency = ask.currency if currency_named or ask.currency != "USDC" else None
    budget = None if ask.budget is None else present(amount=float(ask.budget), currency=currency)
    return {"budget": budget, "contextBudget": ask.context_budget}


def echo(ask: Ask, given: Mapping[str, Any] | None) -> Json:
    """The plan's `options`. Those that a program gave are repeated as it gave them."""
    if given is None:
        given = budgets_of(ask)
    return present(
        capabilities=present(
            role=ask.role,
            paymentMethods=list(ask.payment_methods),
            credentials=list(ask.credentials),
            attestationProvider=ask.attestation,
        ),
        maxUnits=ask.max_units,
        strict=ask.strict,
        **{k: given.get(k) for k in ("budget", "contextBudget", "grantCeiling", "spend", "action")},
    )
