"""Reads a request's body within a limit, which also holds after decompression."""

import zlib
from collections.abc import Callable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from thoughtgraph.errors import InputError, TooLargeError

T = TypeVar("T")

MAX_BODY = 64 * 1024 * 1024
# Up to this size, parsing costs less than handing it to a thread.
_SMALL = 128 * 1024


async def read_body(request: Request, limit: int = MAX_BODY) -> bytes:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
    raw = b"".join(chunks)
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding in ("gzip", "x-gzip", "deflate"):
        return await run_in_threadpool(_inflate, raw, limit, request.scope["hold"])
    if encoding not in ("identity", "none", ""):
        raise InputError("http.unsupported", "Content-Encoding must be gzip, deflate or none")
    return raw


async def parsed(parse: Callable[[bytes], T], raw: bytes) -> T:
    """A large body is parsed aside, so that it holds up no other request."""
    return parse(raw) if len(raw) <= _SMALL else await run_in_threadpool(parse, raw)


def _inflate(raw: bytes, limit: int, hold: Callable[[int], None]) -> bytes:
    parts: list[bytes] = []
    room = limit
    while raw:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        while not inflater.eof:
            try:
                part = inflater.decompress(raw, 1024 * 1024)
            except zlib.error as error:
                raise InputError("http.bad-encoding", f"invalid gzip: {error}") from None
            raw = inflater.unconsumed_tail
            if not part and not raw and not inflater.eof:
                raise InputError("http.bad-encoding", "invalid gzip: it ends too soon")
            # Each part counts for something, or a body of empty members would take for ever.
            if (room := room - (len(part) or 64 * 1024)) < 0:
                raise _too_large(limit)
            hold(len(part))
            parts.append(part)
        raw = inflater.unused_data
    return b"".join(parts)


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError("http.too-large", f"the body is larger than the limit of {limit >> 20} MB")
