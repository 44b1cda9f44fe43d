"""Checks that no stored event was changed, removed or reordered."""

import contextlib
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import accumulate

import msgspec

from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import chain
from thoughtgraph.ledger.database import Database, Row
from thoughtgraph.ledger.erasure import Erased, Run
from thoughtgraph.ledger.ledger import Ledger
from thoughtgraph.ledger.transaction import read_blob
from thoughtgraph.ledger.verify_tables import NoRoomError, disagreements

_MOST_PROBLEMS = 20


@dataclass
class Verification:
    """What `verify` found."""

    ok: bool = True
    events: int = 0
    # How many of the events have lost their body in a recorded erasure.
    erased: int = 0
    head: str = chain.GENESIS.hex()
    problems: list[str] = field(default_factory=list)
    # What could not be checked, and why.
    unchecked: str | None = None


def verify(ledger: Ledger, head: str | None = None) -> Verification:
    """Checks the hash chain, the stored files and the derived tables.

    `head` is a hash that an earlier check printed. Without it, a chain that was cut short or wholly
    rewritten cannot be detected.
    """
    head = head and head.strip().lower()
    if head is not None and not re.fullmatch("[0-9a-f]{64}", head):
        message = f"{head!r} is not a head, which has 64 hexadecimal digits"
        raise InputError("verify.bad-head", message, "Pass one that an earlier verify printed.")
    result = Verification()
    try:
        with ledger.read() as db:
            for problem in _problems(db, ledger, head, result):
                if len(result.problems) < _MOST_PROBLEMS:
                    result.problems.append(problem)
            if not result.problems:
                result.problems += disagreements(db, ledger.config)
    except NoRoomError as error:
        result.unchecked = f"the derived tables were not compared with the events: {error}"
    except StorageError as error:
        result.problems.append(error.message)
    result.ok = not result.problems
    return result


def _problems(db: Database, ledger: Ledger, head: str | None, seen: Verification) -> Iterator[str]:
    last, previous = 0, chain.GENESIS
    found = head in (None, previous.hex())
    blobs: set[str] = set()
    was_erased = _erasures(db)
    columns = ", ".join(chain.HEADER)
    for row in db.stream(
        f"SELECT {columns}, key, digest, salt, body, hash FROM events ORDER BY seq"
    ):
        seq, kind, body, stored = row[0], row[1], row[-2], row[-1]
        if seq > last + 1:
            yield f"events are missing between {last} and {seq}"
        elif _link(previous, row) != stored:
            yield f"event {seq} was changed after it was recorded"
        elif body is None and not was_erased(seq):
            yield f"the body of event {seq} is missing, and no erasure is recorded for it"
        elif body is None:
            seen.erased += 1
        elif names := getattr(ledger.config.bodies.get(kind), "BLOBS", ()):
            blobs.update(filter(None, map(msgspec.json.decode(body).get, names)))
        last, previous = seq, stored if isinstance(stored, bytes) else chain.GENESIS
        seen.events, seen.head = seen.events + 1, previous.hex()
        found = found or seen.head == head
    if not found:
        yield f"no event has the hash {head}: the ledger was cut short or rewritten since"
    for digest in sorted(blobs):
        if sha256(read_blob(db, digest)).hexdigest() != digest:
            yield f"the stored file {digest} was changed"
    if db.value("SELECT 1 FROM entries WHERE id > ? LIMIT 1", last):
        yield f"sessions refer to events after the last one, {last}: the ledger was cut short"


def _erasures(db: Database) -> Callable[[int], bool]:
    """Says whether an erasure lists an event. A forged one fails the chain in its own place."""
    runs: list[Run] = []
    for (body,) in db.stream("SELECT body FROM events WHERE kind = ?", Erased.KIND):
        with contextlib.suppress(ValueError, TypeError):
            runs += msgspec.json.decode(body, type=Erased).runs
    runs.sort()
    firsts = [first for first, _ in runs]
    reached = [0, *accumulate((last for _, last in runs), max)]
    return lambda seq: seq <= reached[bisect(firsts, seq)]


def _link(previous: bytes, row: Row) -> bytes | None:
    key, digest, salt, body = row[-5:-1]
    try:
        digest = digest if body is None else chain.digest_of(salt, body)
        return chain.link(previous, row[:-5], key, digest)
    except (TypeError, AttributeError):
        return None  # A column holds another type than we wrote.
