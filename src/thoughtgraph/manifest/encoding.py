"""Reads the bytes of a manifest, or of a file like it, and refuses them by name if need be."""

from thoughtgraph.manifest.problems import refusal
from thoughtgraph.text.encoding import decode_text


def decode(raw: bytes, name: str) -> str:
    try:
        return decode_text(raw)
    except UnicodeError as error:
        remedy = "Save the file as UTF-8."
        raise refusal(name, "manifest.bad-encoding", 0, str(error), remedy) from None
