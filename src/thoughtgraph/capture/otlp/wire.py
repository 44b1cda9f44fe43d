"""Decodes an OTLP export request, from protobuf or JSON, into plain spans."""

import base64
import contextlib
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from thoughtgraph.errors import InputError
from thoughtgraph.text import json_input

Attributes = dict[str, Any]


class WireSpan(msgspec.Struct, gc=False):
    """A span as it arrived, in the same form for protobuf and JSON."""

    # The ids, in lower-case hex. An id that could not be read is empty.
    trace: str
    span: str
    parent: str
    name: str
    start_ns: int
    end_ns: int
    failed: bool
    dropped_attributes: int
    attributes: Attributes
    resource: Attributes


def from_protobuf(raw: bytes) -> Iterator[WireSpan]:
    try:
        request = ExportTraceServiceRequest.FromString(raw)
    except DecodeError as error:
        raise InputError("otlp.bad-protobuf", f"invalid protobuf: {error}") from None
    for group in request.resource_spans:
        resource = _attributes(group.resource.attributes)
        for scope in group.scope_spans:
            for span in scope.spans:
                yield WireSpan(
                    span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex(), span.name,
                    span.start_time_unix_nano, span.end_time_unix_nano, span.status.code == 2,
                    span.dropped_attributes_count, _attributes(span.attributes), resource,
                )  # fmt: skip


def _attributes(pairs: Iterable[Any]) -> Attributes:
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _attributes(value.kvlist_value.values)
    return None if kind in (None, "bytes_value") else getattr(value, kind)


# Protobuf's own JSON parser would read the hex ids as base64, so the JSON is described here.
class _Json(msgspec.Struct, rename="camel"):
    pass


class _Value(_Json):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | float | str | None = None
    double_value: float | str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Pair(_Json):
    key: str = ""
    value: _Value | None = None


class _Array(_Json):
    values: list[_Value] | None = None


class _Pairs(_Json):
    values: list[_Pair] | None = None


class _Status(_Json):
    code: int | str | None = None


class _Span(_Json):
    trace_id: str | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    name: str | None = None
    start_time_unix_nano: int | float | str | None = None
    end_time_unix_nano: int | float | str | None = None
    attributes: list[_Pair] | None = None
    dropped_attributes_count: int | float | str | None = None
    status: _Status | None = None


class _Resource(_Json):
    attributes: list[_Pair] | None = None


class _Scope(_Json):
    spans: list[_Span] | None = None


class _Group(_Json):
    resource: _Resource | None = None
    scope_spans: list[_Scope] | None = None


class _Request(_Json):
    resource_spans: list[_Group] | None = None


def from_json(raw: bytes) -> Iterator[WireSpan]:
    for group in json_input.decode(raw or b"{}", _Request, "otlp").resource_spans or ():
        resource = _json_attributes(group.resource.attributes if group.resource else None)
        for scope in group.scope_spans or ():
            for span in scope.spans or ():
                yield WireSpan(
                    _hex(span.trace_id),
                    _hex(span.span_id),
                    _hex(span.parent_span_id),
                    span.name or "",
                    _integer(span.start_time_unix_nano, "startTimeUnixNano"),
                    _integer(span.end_time_unix_nano, "endTimeUnixNano"),
                    span.status is not None and span.status.code in (2, "STATUS_CODE_ERROR"),
                    _integer(span.dropped_attributes_count, "droppedAttributesCount"),
                    _json_attributes(span.attributes),
                    resource,
                )


def _json_attributes(pairs: list[_Pair] | None) -> Attributes:
    return {pair.key: _json_value(pair.value) for pair in pairs or ()}


def _json_value(value: _Value | None) -> Any:
    if value is None or value.string_value is not None:
        return value and value.string_value
    if value.int_value is not None:
        # JavaScript's exporter sends any whole number as an integer, even 1e21.
        number = _number(value.int_value, "intValue")
        return int(number) if -(2**64) < number < 2**64 else float(number)
    if value.double_value is not None:
        try:
            return float(value.double_value)
        except ValueError:
            raise InputError("otlp.bad-field", "Expected a number in `doubleValue`") from None
    if value.array_value is not None:
        return [_json_value(item) for item in value.array_value.values or ()]
    if value.kvlist_value is not None:
        return _json_attributes(value.kvlist_value.values)
    return value.bool_value


def _integer(value: int | float | str | None, field: str) -> int:
    """A time or a count. One that is out of range counts as missing, and costs no other span."""
    number = _number(value or 0, field)
    return int(number) if 0 <= number < 2**64 else 0


def _number(value: int | float | str, field: str) -> Decimal:
    """Protobuf's JSON allows an integer as a string, also with an exponent."""
    with contextlib.suppress(InvalidOperation):
        if (number := Decimal(value)).is_finite():
            return number
    raise InputError("otlp.bad-field", f"Expected an integer in `{field}`")


def _hex(written: str | None) -> str:
    if written is None or re.fullmatch("[0-9a-fA-F]*", written):
        return (written or "").lower()
    # Against the specification, but protobuf's JSON printer writes it, and it is unmistakable.
    if re.fullmatch("[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=", written):
        return base64.b64decode(written).hex()
    return ""
