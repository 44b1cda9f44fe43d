"""Rebuilds the gates' dataclasses from JSON in the browser, where there is no msgspec."""

from dataclasses import is_dataclass
from datetime import date
from decimal import Decimal
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def rebuild(kind: type[T], data: object) -> T:
    """Makes dataclasses from JSON that we wrote, such as `ManifestFile.rules`. Checks nothing."""
    return cast(T, _value(kind, data))


def _value(kind: Any, data: Any) -> Any:
    if data is None:
        return None
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _value(next(part for part in parts if part is not NoneType), data)
    if origin is tuple:
        kinds = [parts[0]] * len(data) if parts[-1] is ... else parts
        return tuple(map(_value, kinds, data))
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _value(hints[name], value) for name, value in data.items()})
    if kind is date:
        return date.fromisoformat(data)
    return Decimal(data) if kind is Decimal else data
