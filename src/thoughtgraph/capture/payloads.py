"""JSON from outside, checked against a type."""

import json
from typing import Any, TypeVar

import msgspec

from thoughtgraph.errors import InputError
from thoughtgraph.redact import storable

T = TypeVar("T")


def decode(raw: bytes, shape: type[T], what: str) -> T:
    """Raises InputError, naming the field. `what` starts the error's code."""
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
