"""Writes events as JSON Lines, and reads them back.

The first line names the format, and the last line counts the events.
"""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec

from thoughtgraph.access import tokens
from thoughtgraph.admin.erase import events_of
from thoughtgraph.app.keep import HOW_TO_KEEP
from thoughtgraph.capture.transcripts.lines import MAX_LINE, Lines
from thoughtgraph.conversation.events import Links, is_conversation
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import Body, Database, Event, Ledger, Transaction, read_blob
from thoughtgraph.ledger.drain import SerializedEvent
from thoughtgraph.ledger.transaction import ERASURES, LedgerConfig, head_of
from thoughtgraph.vault.storage import history, registry

# Reports why a line cannot be used. Without a line number, the reason is about the whole file.
Skip = Callable[[str, int | None], None]

_VERSION = 1
_BATCH = 500
# In UTF-8, the characters that JSON leaves as they are, and that a terminal would obey.
_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
# These projections' events describe one installation, and are not exported. Elsewhere they would
# grant access, or name files that are absent.
_LOCAL = (tokens.PROJECTION, history.PROJECTION, registry.PROJECTION, ERASURES)


class _Header(msgspec.Struct):
    thoughtgraph_export: int
    head: str


class _End(msgspec.Struct):
    exported: int


class _Line(SerializedEvent, omit_defaults=True):
    seq: int = 0
    # Blobs in base64, by their hash. Each comes with the first event that names it.
    blobs: dict[Annotated[str, msgspec.Meta(max_length=64)], str] = {}


def portable(config: LedgerConfig) -> dict[str, type[Body]]:
    local = {body for projection in _LOCAL for body in projection.bodies}
    return {kind: body for kind, body in config.bodies.items() if body not in local}


def write_lines(
    db: Database, config: LedgerConfig, session: str | None, write: Callable[[bytes], object]
) -> int:
    def put(line: object) -> None:
        write(_CONTROL.sub(_escaped, msgspec.json.encode(line)) + b"\n")

    bodies, chosen = portable(config), events_of(db, session) if session else None
    put(_Header(_VERSION, head_of(db)[1].hex()))
    count, sent = 0, set[str]()
    for seq, kind, at, source, key, body, agent, named, call_id, basis in db.stream(
        "SELECT seq, kind, at, source, key, body, agent, session, call_id, basis FROM events"
        " WHERE body IS NOT NULL ORDER BY seq"
    ):
        if kind not in bodies or (chosen is not None and seq not in chosen):
            continue
        line = _Line(
            kind, at, source, key.hex(), msgspec.Raw(body), agent, named, call_id, basis, seq
        )
        if fields := bodies[kind].BLOBS:
            new = set(filter(None, map(msgspec.json.decode(body).get, fields))) - sent
            line.blobs = {n: base64.b64encode(read_blob(db, n)).decode() for n in sorted(new)}
            sent |= new
        put(line)
        count += 1
    put(_End(count))
    return count


def _escaped(character: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(character[0].decode())


def import_lines(
    path: Path,
    ledger: Ledger,
    append: Callable[[list[Event], Transaction], None],
    skip: Skip,
    *,
    keep: str,
) -> int:
    """Returns the number of events read. A line that cannot be stored holds up no other.

    `keep` is the data folder's `capture.keep`.
    """

    def store(events: list[Event], transaction: Transaction) -> None:
        _require_blobs(transaction.db, events)
        if keep != "conversation":
            events = _without_conversation(transaction.db, events)
        append(events, transaction)

    def attempt(batch: dict[int, Event]) -> None:
        try:
            ledger.write(partial(store, list(batch.values())))
        except StorageError:
            raise
        except Exception as error:  # A body can have the right types, and still make no sense.
            if len(batch) == 1:
                return skip(f"cannot be stored: {error}", min(batch))
            for number, event in batch.items():
                attempt({number: event})

    lines, count = _read_lines(path, portable(ledger.config), skip), 0
    has_conversation = False
    while batch := dict(islice(lines, _BATCH)):
        attempt(batch)
        count += len(batch)
        has_conversation |= any(is_conversation(event.body) for event in batch.values())
    if has_conversation and keep != "conversation":
        skip(f"its conversation, as this data folder keeps only steps. {HOW_TO_KEEP} FILE", None)
    return count


def _without_conversation(db: Database, events: list[Event]) -> list[Event]:
    """What a data folder that keeps only steps may store. Links stay, without their evidence."""
    kept = []
    for event in events:
        if not is_conversation(body := event.body):
            kept.append(event)
        elif isinstance(body, Links) and (key := event.hashed_key):
            if db.value("SELECT 1 FROM events WHERE key = ?", key):
                continue
            bare = [msgspec.structs.replace(link, evidence="", names=[]) for link in body.links]
            # The bare links get another key, so that a later import with `--keep conversation` adds
            # the rest.
            other_key = sha256(key).digest()[: len(key)]
            bare_links = msgspec.structs.replace(body, links=bare)
            kept.append(msgspec.structs.replace(event, body=bare_links, hashed_key=other_key))
    return kept


def _require_blobs(db: Database, events: list[Event]) -> None:
    named = {getattr(event.body, field) for event in events for field in event.body.BLOBS}
    named -= {None, *(digest for event in events for digest in event.blobs or ())}
    stored = db.rows_in("SELECT hash FROM blobs WHERE hash IN (...)", among=named)
    if len(stored) < len(named):
        raise ValueError("the manifest that it names is neither in the export nor in the ledger")


def _read_lines(
    path: Path, bodies: Mapping[str, type[Body]], skip: Skip
) -> Iterator[tuple[int, Event]]:
    ended = False
    with path.open("rb") as file:
        for number, (raw, _) in enumerate(Lines(file), start=1):
            try:
                if raw is None:
                    raise ValueError(f"longer than the limit of {MAX_LINE >> 20} MB")
                if not (raw := raw.removeprefix(b"\xef\xbb\xbf").strip()):
                    continue
                fields = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
                ended = "exported" in fields
                if "thoughtgraph_export" in fields:
                    if msgspec.json.decode(raw, type=_Header).thoughtgraph_export > _VERSION:
                        return skip("written by a newer thoughtgraph", number)
                elif not ended:
                    yield number, _event(msgspec.json.decode(raw, type=_Line), bodies)
            except (ValueError, RecursionError) as error:
                skip(str(error), number)
    if not ended:
        skip("the export was cut short: its last line is missing", None)


def _event(line: _Line, bodies: Mapping[str, type[Body]]) -> Event:
    event = line.to_event(bodies)
    event.hashed_key = bytes.fromhex(line.key)
    event.blobs = {name: base64.b64decode(content) for name, content in line.blobs.items()}
    if len(event.hashed_key) != 16:
        raise ValueError("`key` must have 32 hexadecimal digits")
    if any(sha256(content).hexdigest() != name for name, content in event.blobs.items()):
        raise ValueError("a blob does not match its hash")
    return event
