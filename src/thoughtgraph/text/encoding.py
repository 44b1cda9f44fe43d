"""Turns a file's bytes into text, however an editor saved them."""

import math
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

# The encodings to try, in order. The last two are UTF-16 without a byte order mark.
_ENCODINGS = ["ascii", "utf_8", "utf_32", "utf_16", "cp1252", "utf_16_le", "utf_16_be"]
# Nearly any bytes are valid Windows-1252. Russian or Japanese read that way has runs like this.
_GARBLED = re.compile(r"([^\0-\x7f])(?!\1)[^\0-\x7f]{4}")


def decode_text(raw: bytes) -> str:
    """Reads UTF-8, UTF-16, UTF-32 or Windows-1252, and drops a byte order mark.

    Raises UnicodeError for anything else. To refuse a binary file, also look for a NUL in the text.
    """
    from charset_normalizer import from_bytes

    readings = from_bytes(
        raw,
        steps=1,
        chunk_size=256,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    # The library's own `best()` can misread valid UTF-8 that is short or full of symbols.
    if likely := [each for each in readings if _is_likely(each)]:
        return str(min(likely, key=lambda each: _ENCODINGS.index(each.encoding)))
    raise UnicodeError("the text is not in UTF-8, UTF-16 or Windows-1252")


def _is_likely(reading: "CharsetMatch") -> bool:
    text = str(reading)
    if reading.encoding in ("utf_16_le", "utf_16_be"):
        return text[:1].isascii()
    return "\0" not in text[:2] and not (reading.encoding == "cp1252" and _GARBLED.search(text))
