"""What a visitor may change in an ask or a unit, and how each is read from text and shown as it."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from thoughtgraph.gates import Manifest, Unit
from thoughtgraph.gates.model import Payment, PaymentMethod, Temporal

_WINDOW = ("valid_from", "valid_until", "superseded_by")
_LONGEST = 2000

Reader = Callable[[str], Any]


class FieldError(ValueError):
    """A field of the playground has a value that cannot be used. The message is shown beside it."""


def as_text(value: object) -> str:
    """A value as a form and an address hold it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def read(reader: Reader, value: object) -> Any:
    if isinstance(value, dict):
        raise FieldError("Give text, a number or a list.")
    text = as_text(value).strip()
    if len(text) > _LONGEST:
        raise FieldError(f"Use at most {_LONGEST:,} characters.")
    return reader(text)


def _refusal(text: str, wanted: str) -> FieldError:
    shown = text if len(text) <= 30 else f"{text[:30]}…"
    return FieldError(f"“{shown}” is not {wanted}." if text else f"Enter {wanted}.")


def _words(text: str) -> str:
    if not text:
        raise _refusal(text, "at least one word")
    return text


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _day(text: str) -> date:
    with suppress(ValueError):
        return date.fromisoformat(text)
    raise _refusal(text, "a date, such as 2026-03-16")


def _flag(text: str) -> bool:
    if text not in ("true", "false"):
        raise _refusal(text, "true or false")
    return text == "true"


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}|[0-9]{1,3}(,[0-9]{3}){1,4}", text):
        raise _refusal(text, "a whole number, 0 or more")
    return int(text.replace(",", ""))


def _money(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,15}\.?|[0-9]{0,15}\.[0-9]{1,18}", text):
        raise _refusal(text, "an amount, such as 0.25")
    return Decimal(text)


def _access(text: str) -> str:
    if text not in ("public", "authenticated", "restricted"):
        raise _refusal(text, "public, authenticated or restricted")
    return text


def _optional(reader: Reader) -> Reader:
    return lambda text: reader(text) if text else None


ASK_FIELDS: dict[str, Reader] = {
    "task": _words,
    "as_of": _day,
    "role": _words,
    "credentials": _names,
    "payment_methods": _names,
    "attestation": _optional(str),
    "strict": _flag,
    "max_units": _count,
    "budget": _optional(_money),
    "context_budget": _optional(_count),
}
UNIT_FIELDS: dict[str, Reader] = {
    "triggers": _names,
    "audience": _names,
    "not_for": _names,
    "valid_from": _optional(_day),
    "valid_until": _optional(_day),
    "superseded_by": _optional(str),
    "deprecated": _flag,
    "access": _access,
    "auth_scope": _names,
    "price": _optional(_money),
    "size_tokens": _optional(_count),
    "load_eligible": _flag,
}


def priced_method(payment: Payment | None) -> PaymentMethod | None:
    methods = payment.methods if payment else ()
    return next((method for method in methods if method.price is not None), None)


def rule_of(unit: Unit, name: str, manifest: Manifest) -> object:
    """The value in force, which may be the manifest's price, or a size worked out from bytes."""
    if name in _WINDOW:
        return getattr(unit.temporal, name, None)
    if name == "price":
        return getattr(priced_method(unit.payment or manifest.payment), "price", None)
    if name == "size_tokens":
        return unit.tokens
    return (unit.access or "public") if name == "access" else getattr(unit, name)


def with_rule(unit: Unit, name: str, value: Any, manifest: Manifest, currency: str) -> Unit:
    """A price replaces the unit's payment methods with one that is paid by the request."""
    if name in _WINDOW:
        return replace(unit, temporal=replace(unit.temporal or Temporal(), **{name: value}))
    if name == "price":
        method = priced_method(unit.payment or manifest.payment)
        method = method or PaymentMethod("x402", currency=currency)
        methods = (replace(method, price=value, quoted=None),) if value else ()
        return replace(unit, payment=Payment(methods))
    if name == "size_tokens":
        return replace(unit, size_tokens=value, bytes=None)
    return replace(unit, **{name: value})


def as_yaml(unit: Unit, names: Collection[str]) -> str:
    """The unit's entry in a manifest, with just these rules. JSON is YAML too."""
    entry: dict[str, object] = {}
    for name in names:
        if name in _WINDOW:
            window = {key: as_text(getattr(unit.temporal, key)) for key in _WINDOW}
            entry["temporal"] = {key: value for key, value in window.items() if value}
        elif name == "price":
            paid = priced_method(unit.payment)
            offer = paid and {
                "type": paid.type,
                "currency": paid.currency,
                "price_per_request": as_text(paid.price),
            }
            entry["payment"] = {"methods": [offer]} if offer else "free"
        else:
            entry[name] = getattr(unit, name)
    lines = (
        f"{key}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in ({"id": unit.id} | entry).items()
    )
    return "  - " + "\n    ".join(lines)
