"""A unit's document. Its path cannot leave the manifest's folder, by `..` or by a link."""

import contextlib
import os
import re
import stat
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.errors import InputError
from thoughtgraph.gates import Unit
from thoughtgraph.manifest.encoding import decode

# These two are in KCP's words, since its tool replies with them.
UNSAFE = "unsafe path (absolute, traversing, or a URL)"
MISSING = "file not found on disk"
MAX_DOCUMENT = 16 * 1024 * 1024


class UnavailableError(Exception):
    """A unit's document cannot be handed over. The message says why."""


class Document(NamedTuple):
    """The text of a unit's file, or of a vault's record."""

    text: str
    # The hash of the file's bytes.
    sha256: str
    revision: int | None = None
    # The line of the file on which `text` starts.
    first_line: int = 1


def path_of(unit: Unit, folder: Path) -> Path:
    written = unit.path.replace("\\", "/")
    if not written:
        raise UnavailableError("it has no path")
    if re.match(r"/|[A-Za-z][\w+.-]*:/", written) or "\0" in written:
        raise UnavailableError(UNSAFE)
    path = Path(os.path.realpath(folder / written))
    if not path.is_relative_to(os.path.realpath(folder)):
        raise UnavailableError(UNSAFE)
    if not os.path.exists(path):
        raise UnavailableError(MISSING)
    return path


def read_document(unit: Unit, folder: Path) -> Document:
    path = path_of(unit, folder)
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise UnavailableError("it is not a regular file")
        # The flags hold if the file is swapped for a link or a pipe after that check.
        flags = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
        with open(os.open(path, os.O_RDONLY | flags), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_DOCUMENT:
                raise UnavailableError(f"it is larger than the limit of {MAX_DOCUMENT >> 20} MB")
            raw = file.read(size)
        text = _text_of(raw, unit.path)
    except OSError as error:
        raise UnavailableError(f"the file cannot be read: {error.strerror}") from None
    except InputError:
        text = "\0"
    if "\0" in text:
        raise UnavailableError("the file is not text")
    return Document(text, sha256(raw).hexdigest())


def _text_of(raw: bytes, name: str) -> str:
    # Nearly every document is UTF-8, and the general decoder takes the hook 20 ms to import.
    with contextlib.suppress(UnicodeError):
        if b"\0" not in raw[:4]:
            return raw.decode("utf-8-sig")
    return decode(raw, name)
