"""Tells a file's format from its content."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

import msgspec

from thoughtgraph.capture.transcripts.claude import ClaudeReader
from thoughtgraph.capture.transcripts.codex import CodexReader
from thoughtgraph.capture.transcripts.lines import MAX_LINE, salvage

READERS = {reader.AGENT: reader for reader in (ClaudeReader, CodexReader)}

_LINES_TO_TELL = 200
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

_Line = tuple[bytes | None, int]


def recognise(lines: Iterator[_Line]) -> tuple[str | None, Iterator[_Line]]:
    """The format, and the lines again from the start."""
    seen: list[_Line] = []
    name, held = None, 0
    for line, length in islice(lines, _LINES_TO_TELL):
        seen.append((line, length))
        held += len(line or b"")
        if (name := _format_of(line or b"")) or held > MAX_LINE:
            break
    return name, _again(seen, lines)


def starts_like_json(file: IO[bytes]) -> bool:
    start = file.read(64)
    file.seek(0)
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"\x28\xb5\x2f\xfd"))


def _format_of(line: bytes) -> str | None:
    try:
        records = [_fields(line)]
    except (ValueError, RecursionError):
        records = [_fields(record) for record in salvage(line)[0]]
    for record in records:
        kind = bytes(record.get("type", b"")).decode(errors="replace").strip('"')
        for name, reader in READERS.items():
            if kind and reader.recognises(kind, record):
                return name
    return None


def _again(seen: list[_Line], rest: Iterator[_Line]) -> Iterator[_Line]:
    while seen:
        yield seen.pop(0)
    yield from rest
