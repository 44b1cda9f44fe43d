"""Reads an existing CSTP store: its decision files, its database and its file of links."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.decisions import drafts, params, tables
from thoughtgraph.decisions.guardrails.rules import number
from thoughtgraph.decisions.records import (
    WORTH,
    Amended,
    Decided,
    Decision,
    Json,
    Linked,
    Reason,
    day_of,
)
from thoughtgraph.ledger import Database, Event
from thoughtgraph.ledger.foreign import ForeignDatabase
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.times import parse_time

SOURCE = "cstp-store"
_FILE_NAME = re.compile(r".*-decision-(.+)\.ya?ml", re.IGNORECASE)
_REVIEW = ("outcome", "actual_result", "lessons", "review_notes", "affected_kpis")
_LIMIT = 16 * 1024 * 1024


def kind_of(path: Path) -> str | None:
    """Either `decision` or `links`, from the name or the start of the file."""
    with contextlib.suppress(OSError):
        if _FILE_NAME.fullmatch(path.name):
            return "decision"
        with path.open("rb") as file:
            start = file.read(4096)
        if path.suffix.lower() in (".yaml", ".yml"):
            keys = set(re.findall(rb"(?m)^(\w+):", start))
            return (
                "decision"
                if {b"id", b"confidence"} <= keys and keys & {b"decision", b"summary"}
                else None
            )
        first = start.partition(b"\n")[0]
        return (
            "links"
            if b'"source_id"' in first and b'"edge_type"' in first and len(first) < 4096
            else None
        )
    return None


def in_file(path: Path) -> Json:
    from thoughtgraph.manifest.tree import read_values

    if path.stat().st_size > _LIMIT:
        raise ValueError(f"larger than the limit of {_LIMIT >> 20} MB")
    tree = read_values(decode(path.read_bytes(), str(path)), str(path))
    if not isinstance(tree, dict):
        raise ValueError("not a mapping")
    named = _FILE_NAME.fullmatch(path.name)
    # An id such as 12e34567 reads as a number, which is one reason to trust the name.
    return (
        dict(tree)
        | {"date": tree.get("date") or path.name[:10]}
        | ({"id": named[1]} if named else {})
    )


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
    made = _decision(stored)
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
    if not made.reviewed or (
        known.reviewed and (not fuller or known.reviewed >= made.reviewed - 10**6)
    ):
        return []
    review = Amended(
        decision=made.id, change="review", fields={name: getattr(made, name) for name in _REVIEW}
    )
    return [
        Event(
            review,
            made.reviewed,
            SOURCE,
            f"{made.id} {made.reviewed}",
            made.reviewed_by,
            basis="reported",
        )
    ]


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
    return Event(
        body,
        at,
        SOURCE,
        f"{body.source} {body.target} {body.type} {at}",
        str(written.get("created_by") or ""),
    )


def _decision(stored: Json) -> Decision:
    """Lenient: the store holds what its server never checked."""

    def first(*names: str) -> Any:
        return next((stored[name] for name in names if stored.get(name) not in (None, "")), None)

    def text(*names: str) -> str | None:
        return None if (found := first(*names)) is None else str(found)

    if isinstance(project := stored.get("project"), dict):
        stored = {**project, **stored, "project": project.get("name")}
    name, wording, created = (
        text("id"),
        text("decision", "summary"),
        parse_time(text("created_at", "date")),
    )
    if not name or not wording or created is None:
        raise ValueError("it needs an id, a decision and a date")
    outcome = (text("outcome") or "").lower()
    confidence, pr = number(first("confidence")), number(first("pr"))
    made = Decision(
        id=name,
        decision=wording,
        recorded_by=text("recorded_by", "agent_id") or "unknown",
        created=created,
        confidence=0.5 if confidence is None else confidence,
        category=text("category") or "process",
        stakes=text("stakes") or "medium",
        context=text("context"),
        pattern=text("pattern"),
        project=text("project"),
        feature=text("feature"),
        pr=int(pr) if pr is not None and abs(pr) < 2**53 else None,
        tags=[str(tag) for tag in _list(first("tags"))],
        reasons=[_reason(each) for each in _list(first("reasons"))],
        bridge=drafts.bridge_of(params.parse(first("bridge") or {}, params.GivenBridge)),
        related_to=[
            {
                "id": str(hit["id"]),
                "summary": str(hit.get("summary", "")),
                "distance": number(hit.get("distance")) or 0,
            }
            for hit in _list(first("related_to"))
            if isinstance(hit, dict) and "id" in hit
        ],
        review_by=text("review_by"),
        details={
            key: msgspec.to_builtins(stored[key]) for key in drafts.DETAILS if stored.get(key)
        },
    )
    if found := first("deliberation"):
        made.deliberation = drafts.sent_deliberation(params.parse(found, params.GivenDeliberation))
    if made.deliberation:
        made.deliberation.timing_ms = made.deliberation.total_duration_ms
        for each in made.deliberation.inputs + made.deliberation.steps:
            each["basis"] = "reported"
    if outcome in WORTH:
        made.outcome, made.reviewed = outcome, parse_time(text("reviewed_at")) or created
        made.reviewed_by, made.actual_result = (
            text("reviewed_by"),
            text("actual_result", "outcome_result"),
        )
        made.lessons, made.review_notes = (
            text("lessons", "outcome_lessons"),
            text("review_notes", "outcome_notes"),
        )
        made.affected_kpis = msgspec.convert(
            first("affected_kpis"), dict[str, float] | None, strict=False
        )
    return made


def _reason(given: object) -> Reason:
    if not isinstance(given, dict):
        return Reason(text=str(given))
    strength = number(given.get("strength"))
    return Reason(
        str(given.get("type") or "analysis"),
        str(given.get("text") or ""),
        0.8 if strength is None else strength,
    )


def _list(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given] if given else []


def _json(written: object) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        return json.loads(written)  # type: ignore[arg-type]
    return None
