"""A transcript's bytes as lines of UTF-8, and what can be saved of a line that is not clean."""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any, cast

from thoughtgraph.text.redact import storable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LINE = 64 * 1024 * 1024
READ_ERRORS = (OSError, EOFError, zlib.error, zstd.ZstdError)

_CHUNK = 1024 * 1024
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_PADDING = re.compile("[\\s\0\ufeff]*")
# How Claude Code starts a record. After a crash, one can follow half of another.
_RECORD_START = '{"parentUuid"'


class Lines:
    """Reads a transcript file line by line, with a limit on the length of a line."""

    def __init__(self, file: IO[bytes]) -> None:
        start = file.read(4)
        file.seek(0)
        self._stream = file
        if start[:2] == b"\x1f\x8b":
            self._stream = cast(IO[bytes], gzip.GzipFile(fileobj=file))
        elif start == b"\x28\xb5\x2f\xfd":
            self._stream = cast(IO[bytes], zstd.ZstdFile(file))
        elif not (encoding := json.detect_encoding(start)).startswith("utf-8"):
            self._stream = io.BufferedReader(_Recoded(file, encoding), _CHUNK)
        # Whether a position among the lines is also a position in the file.
        self.plain = self._stream is file

    def read(self, most: int) -> bytes:
        return self._stream.read(most)

    def __iter__(self) -> Iterator[tuple[bytes | None, int]]:
        """Yields each line and its length.

        A line over the limit is None, and is never held whole.
        """
        readline = self._stream.readline
        while line := readline(_CHUNK):
            if len(line) < _CHUNK or line.endswith(b"\n"):
                yield line, len(line)
                continue
            whole, length = io.BytesIO(), 0
            while line:
                length += len(line)
                if length <= MAX_LINE:
                    whole.write(line)
                line = b"" if line.endswith(b"\n") else readline(_CHUNK)
            yield whole.getvalue() if length <= MAX_LINE else None, length


def salvage(line: bytes) -> tuple[list[dict[str, Any]], bool]:
    """The records in a line that is not clean JSON, and whether they were all that it held."""
    text = line.decode("utf-8", "replace")
    records, position, whole = [], 0, True
    while (position := _after_padding(text, position)) < len(text):
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            value = None
            position = text.find(_RECORD_START, position + 1) % (len(text) + 1)
        if isinstance(value, dict):
            records.append(json.loads(storable(json.dumps(value, ensure_ascii=False))))
        else:
            whole = False
    return records, whole


def _after_padding(text: str, position: int) -> int:
    padding = _PADDING.match(text, position)
    return padding.end() if padding else position


class _Recoded(io.RawIOBase):
    """UTF-16, which PowerShell writes when output is redirected, read as UTF-8."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self._file = file
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        recoded = self._decoder.decode(self._file.read(len(buffer) // 4)).encode()
        buffer[: len(recoded)] = recoded
        return len(recoded)
