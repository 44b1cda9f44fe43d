"""Reads an existing CSTP store: its decision files, its database and its file of links."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.core.times import SECOND, parse_time
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.cstp.store_files import FILE_NAME
from thoughtgraph.decisions.cstp.stored_records import decision_of
from thoughtgraph.decisions.records import Amended, Decided, Json, Linked, day_of
from thoughtgraph.ledger import Database, Event
from thoughtgraph.ledger.external_sqlite import ForeignDatabase
from thoughtgraph.manifest.encoding import decode

SOURCE = "cstp-store"
_REVIEW = ("outcome", "actual_result", "lessons", "review_notes", "affected_kpis")
_LIMIT = 16 * 1024 * 1024


def in_file(path: Path) -> Json:
    """Every value is text, since an id or a commit such as 12e34567 would read as a number."""
    from thoughtgraph.manifest.tree import read_tree

    if path.stat().st_size > _LIMIT:
        raise ValueError(f"larger than the limit of {_LIMIT >> 20} MB")
    tree = read_tree(decode(path.read_bytes(), path.name), path.name)
    if not isinstance(tree, dict):
        raise ValueError("it holds no decision")
    stored = msgspec.to_builtins(tree, enc_hook=str)
    stored["date"] = tree.get("date") or path.name[:10]
    if named := FILE_NAME.fullmatch(path.name):
        stored["id"] = named[1]
    return dict(stored)


def recognises(db: ForeignDatabase) -> bool:
    return {"decision", "confidence"} <= db.columns("decisions")


def in_database(db: ForeignDatabase) -> Iterator[Json]:
    parts: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for name in ("tags", "reasons", "bridge", "deliberation"):
        for row in db.rows(f"decision_{name}"):
            parts[row["decision_id"]][name].append(row)
    for row in db.rows("decisions"):
        own = parts[row["id"]]
        row |= {"tags": [each["tag"] for each in own["tags"]], "reasons": own["reasons"]}
        for bridge in own["bridge"]:
            row["bridge"] = bridge | {
                key: _json(bridge.get(key)) for key in ("tolerance", "enforcement", "prevention")
            }
        for found in own["deliberation"]:
            row["deliberation"] = found | {
                key: _json(found.get(f"{key}_json")) for key in ("inputs", "steps")
            }
        yield row


def events_for(db: Database, stored: Json, *, fuller: bool) -> list[Event]:
    """A decision that is here already gains only a review that it lacks. Raises ValueError."""
    made = decision_of(stored)
    session = f"{made.recorded_by}-{day_of(made.created)}"
    if (seq := tables.seq_of(db, made.id, exact=True)) is None:
        body = Decided(ref=f"decision:{made.id}", decision=made, joined_by="unattributed")
        return [
            Event(body, made.created, SOURCE, made.id, made.recorded_by, session, basis="reported")
        ]
    known = tables.by_seq(db, [seq])[seq]
    if (
        db.value("SELECT source FROM events WHERE seq = ?", seq) != SOURCE
        and known.created != made.created
    ):
        raise ValueError(f"another decision here has the id {made.id}")
    if not made.reviewed:
        return []
    # A store's file and its row stamp one review a moment apart.
    if known.reviewed and not (fuller and made.reviewed > known.reviewed + SECOND):
        return []
    fields = {name: getattr(made, name) for name in _REVIEW}
    review = Amended(decision=made.id, change="review", fields=fields)
    key = f"{made.id} {made.reviewed}"
    return [Event(review, made.reviewed, SOURCE, key, made.reviewed_by, basis="reported")]


def link_event(line: bytes) -> Event:
    written = json.loads(line)
    given = params.parse(written, params.Link)
    body = Linked(
        source=given.source_id,
        target=given.target_id,
        type=given.edge_type,
        weight=given.weight,
        context=given.context,
    )
    at = parse_time(written.get("created_at")) or 0
    key = f"{body.source} {body.target} {body.type} {at}"
    return Event(body, at, SOURCE, key, str(written.get("created_by") or ""))


def _json(written: Any) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        return json.loads(written)
    return None
