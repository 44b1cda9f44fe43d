"""Tells from a file's content which host wrote it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import IO, Any

import msgspec

from thoughtgraph.capture.transcripts.lines import MAX_LINE, Lines, salvage
from thoughtgraph.hosts.base import Host

_LINES_TO_TELL = 200

decode_record = msgspec.json.Decoder(dict[str, Any]).decode


def host_of_lines(file: IO[bytes], hosts: Iterable[Host]) -> Host | None:
    """The host that knows one of the first lines."""
    file.seek(0)
    candidates, held = [host for host in hosts if "lines" in host.history_formats], 0
    for line, length in islice(Lines(file), _LINES_TO_TELL):
        for record in records_in(line or b"")[0]:
            if host := next((host for host in candidates if host.recognises(record)), None):
                return host
        if (held := held + length) > 2 * MAX_LINE:
            break
    return None


def document_in(file: IO[bytes], hosts: Iterable[Host]) -> tuple[Host, dict[str, Any]] | None:
    """The file as one JSON object, and the host that knows it."""
    file.seek(0)
    content = Lines(file).read(MAX_LINE + 1)
    if len(content) > MAX_LINE:
        return None
    records, whole = records_in(content)
    for host in hosts if whole and len(records) == 1 else ():
        if "document" in host.history_formats and host.recognises(records[0]):
            return host, records[0]
    return None


def records_in(line: bytes) -> tuple[Sequence[dict[str, Any]], bool]:
    """The JSON objects in a line, and whether they were all that it held."""
    try:
        return (decode_record(line),), True
    except (ValueError, RecursionError):
        return salvage(line)


def is_blank(file: IO[bytes]) -> bool:
    file.seek(0)
    return not Lines(file).read(65536).strip()


def starts_like_json(file: IO[bytes]) -> bool:
    start = file.read(64)
    file.seek(0)
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"\x28\xb5\x2f\xfd"))
