"""What the context hook has given each session, so that it need not give it again.

Each session has a file of lines: the sub-agent, a document's hash, and its section numbers.
"""

import contextlib
import json
import os
import time
from hashlib import sha256

_KEPT_SECONDS = 30 * 24 * 3600


def given_to(home: str, session: str, subagent: str) -> dict[str, set[int]]:
    """The section numbers of each document, by its hash. A sub-agent has a context of its own."""
    given: dict[str, set[int]] = {}
    with contextlib.suppress(OSError, ValueError), open(_path(home, session), "rb") as file:
        for reader, digest, numbers in map(json.loads, file):
            if reader == subagent:
                given.setdefault(digest, set()).update(numbers)
    return given


def note_given(home: str, session: str, subagent: str, given: dict[str, list[int]]) -> None:
    path = _path(home, session)
    folder = os.path.dirname(path)
    if not os.path.exists(path):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        for old in os.scandir(folder):
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(old.path)
    with open(path, "a", encoding="ascii") as file:
        file.write("".join(json.dumps([subagent, *each]) + "\n" for each in given.items()))


def forget_given(home: str, session: str) -> None:
    """Forgets what the session was given, since a compaction may have dropped any of it."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_path(home, session))


def _path(home: str, session: str) -> str:
    name = sha256(session.encode(errors="replace")).hexdigest()[:32]
    return os.path.join(home, "cache", "given", name)
