"""Recognises the files of an existing CSTP store, without loading the code that reads them."""

import codecs
import re
from pathlib import Path

FILE_NAME = re.compile(r".*-decision-(.+)\.ya?ml", re.IGNORECASE)


def kind_of(path: Path) -> str | None:
    """Either `decision` or `links`, from the name or the start of the file."""
    if FILE_NAME.fullmatch(path.name):
        return "decision"
    try:
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return None
    if path.suffix.lower() in (".yaml", ".yml"):
        keys = set(re.findall(rb"(?m)^(\w+):", start))
        fits = keys >= {b"id", b"confidence"} and not keys.isdisjoint({b"decision", b"summary"})
        return "decision" if fits else None
    first = start.partition(b"\n")[0]
    fits = b'"source_id"' in first and b'"edge_type"' in first and len(first) < 4096
    return "links" if fits else None
