"""A manifest's bytes as text, however an editor saved them."""

import codecs
import re

from thoughtgraph.manifest.problems import refusal

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(raw: bytes, name: str) -> str:
    encoding = _encoding_of(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw[: error.start].decode(encoding, "replace").count("\n") + 1
    if encoding == "utf-8" and _looks_western(raw):
        return raw.decode("cp1252")
    message = f"the text is not valid {encoding.upper()}"
    raise refusal(name, "manifest.bad-encoding", line, message, "Save the file as UTF-8.")


def _encoding_of(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    # Without a mark, an ASCII first character shows the byte order.
    if raw[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if raw[:1] == b"\0" else "utf-8"


def _looks_western(raw: bytes) -> bool:
    """Windows-1252 text has lone accented letters, where other legacy encodings have runs."""
    has_runs = re.search(rb"[\x80-\xff]{3}|[\x81\x8d\x8f\x90\x9d]", raw)
    return not has_runs and raw.decode("utf-8", "ignore").isascii()
