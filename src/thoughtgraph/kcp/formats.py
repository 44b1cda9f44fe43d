"""Prints numbers and lists as JavaScript does, to match KCP's own output."""

import json
import math
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

Json = dict[str, Any]
_EXACT = Context(prec=80, rounding=ROUND_HALF_UP)


def number(value: float | Decimal) -> str:
    value = float(value)
    if value == 0:
        return "0"
    if 1e-6 <= abs(value) < 1e21:
        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    digits, _, exponent = repr(value).partition("e")
    return f"{digits}e{int(exponent):+}"


def money(value: float) -> float:
    return float(Decimal(value).quantize(Decimal("1e-6"), context=_EXACT)) or 0.0


def tokens(value: float) -> str:
    return f"{math.floor(value + 0.5):,}"


def array(items: Sequence[str]) -> str:
    return json.dumps(list(items), ensure_ascii=False, separators=(",", ":"))


def present(**fields: object) -> Json:
    """A JSON object of the fields that have a value. Whole numbers lose their `.0`."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in fields.items()
        if value is not None
    }
