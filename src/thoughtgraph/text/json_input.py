"""JSON from outside, checked against a type."""

import json
from array import array
from itertools import accumulate
from typing import Any, TypeVar

import msgspec

from thoughtgraph.errors import InputError
from thoughtgraph.text.redact import storable

T = TypeVar("T")

MOST_NESTED = 100
_STRUCTURE = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_THE_REST = bytes(set(range(256)) - set(b'"[]{}'))


def decode(raw: bytes, shape: type[T], what: str) -> T:
    """Raises InputError, naming the field. `what` starts the error's code."""
    if _depth(raw) > MOST_NESTED:
        message = f"invalid JSON: it is nested more than {MOST_NESTED} deep"
        raise InputError(f"{what}.bad-json", message)
    try:
        try:
            return msgspec.json.decode(raw, type=shape)
        except msgspec.ValidationError:
            raise
        except ValueError:
            # JavaScript writes half an emoji where it cuts a string, and Windows adds a BOM.
            loose: Any = json.loads(raw.decode(json.detect_encoding(raw), "replace"))
            return msgspec.json.decode(storable(json.dumps(loose, ensure_ascii=False)), type=shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{what}.bad-field", str(error)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what}.bad-json", f"invalid JSON: {error}") from None


def _depth(raw: bytes) -> int:
    """How deeply the JSON is nested, found by counting the brackets outside strings."""
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_STRUCTURE, _THE_REST).replace(b'""', b"")
    # In slices, so that a body of very many strings takes little memory.
    outside, within = bytearray(), 0
    for start in range(0, len(marks), 65536):
        parts = marks[start : start + 65536].split(b'"')
        outside += b"".join(parts[within::2])
        within = (within + len(parts) - 1) % 2
    return max(accumulate(array("b", outside)), default=0)
