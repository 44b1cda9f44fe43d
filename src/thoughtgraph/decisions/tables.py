"""Each decision as it now stands, derived from its events, and the indexes to find it by."""

from collections.abc import Sequence
from functools import partial

import msgspec

from thoughtgraph.decisions.forget import forget
from thoughtgraph.decisions.records import (
    Amended,
    Decided,
    Decision,
    Deliberation,
    Json,
    Linked,
    stamp,
)
from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Database, Event, Projection
from thoughtgraph.text.redact import identifier
from thoughtgraph.text.words import index_words

TEXT = "decision_text"
_COLUMNS = (
    "seq", "id", "request", "changed", "at", "agent", "category", "stakes", "confidence", "status",
    "outcome", "reviewed", "review_by", "project", "feature", "pr", "pattern", "blocked",
    "reasons", "workflow", "forecast",
)  # fmt: skip
decode = msgspec.json.Decoder(Decision).decode


def by_seq(db: Database, numbers: Sequence[int]) -> dict[int, Decision]:
    """The decisions with these numbers, in the order asked for."""
    rows: dict[int, str] = dict(
        db.rows_in("SELECT seq, record FROM decision_records WHERE seq IN (...)", among=numbers)
    )
    return {number: decode(rows[number]) for number in numbers if number in rows}


def seq_of(db: Database, name: str, *, exact: bool = False) -> int | None:
    """Finds a decision's `seq` by its id, or by a start that no other id has.

    The id may have the prefix `dec_`, as in CSTP's guides.
    """
    name = identifier(name.strip())
    short = name.removeprefix("dec_")
    rows = db.rows(
        "SELECT seq FROM decisions WHERE id IN (?, ?) ORDER BY length(id) DESC", name, short
    )
    if not rows and not exact and short:
        rows = db.rows(
            "SELECT seq FROM decisions WHERE id > ? AND id < ? LIMIT 2", short, short + "~"
        )
        rows = rows if len(rows) == 1 else []
    return rows[0][0] if rows else None


def find(db: Database, name: str) -> Decision:
    number = seq_of(db, name)
    if number is None:
        raise NotFoundError("decision.not-found", f"Decision not found: {identifier(name)}")
    return by_seq(db, [number])[number]


def _apply(db: Database, events: Sequence[Event]) -> None:
    for event in events:
        body = event.body
        if isinstance(body, Decided):
            _save(db, event.seq, body.decision, event.seq, body.request)
            for hit in body.decision.related_to:
                _link(db, _link_to(hit, body.decision), event, "auto-link")
        elif isinstance(body, Linked):
            _link(db, body, event, event.agent or "")
        elif isinstance(body, Amended):
            for number, request in db.rows(
                "SELECT seq, request FROM decisions WHERE id = ?", body.decision
            ):
                made = _amended(by_seq(db, [number])[number], body, event)
                _save(db, number, made, event.seq, request)


def _link_to(hit: Json, made: Decision) -> Linked:
    return Linked(
        source=made.id,
        target=hit["id"],
        type="relates_to",
        weight=round(max(0.01, 1 - hit["distance"]), 3),
        context=f"Found by a query before this decision: {hit['summary']}",
    )


def _amended(decision: Decision, amendment: Amended, event: Event) -> Decision:
    decision.updated = event.at
    if amendment.change == "thought":
        found = decision.deliberation = decision.deliberation or Deliberation()
        step = {
            "step": max((step.get("step", 0) for step in found.steps), default=0) + 1,
            "thought": amendment.fields["text"],
            "type": "reasoning",
            "action": "thought_recorded",
            "source": "cstp:recordThought",
            "timestamp": stamp(event.at),
            "conclusion": False,
            "basis": "reported",
            "after_decision": True,
            "by": event.agent,
        }
        found.steps.append(step)
        return decision
    fields = amendment.fields
    if amendment.change == "review":
        fields = fields | {"reviewed": event.at, "reviewed_by": event.agent}
    whole = msgspec.to_builtins(decision)
    before = {name: msgspec.to_builtins(getattr(decision, name)) for name in amendment.fields}
    change = {"change": amendment.change, "at": stamp(event.at), "by": event.agent}
    history = [*decision.history, change | {"before": before, "after": amendment.fields}]
    return msgspec.convert(whole | fields | {"history": history}, Decision)


def _save(db: Database, seq: int, made: Decision, changed: int, request: str | None) -> None:
    row = (
        seq, made.id, request, changed, made.created, made.recorded_by, made.category, made.stakes,
        made.confidence, made.status, made.outcome, made.reviewed, made.review_by, made.project,
        made.feature, made.pr, made.pattern, int(bool(made.blocks)),
        msgspec.json.encode([(each.type, each.strength) for each in made.reasons]).decode(),
        ",".join(sorted(made.workflow())), made.confidence_before_outcome,
    )  # fmt: skip
    db.insert("decisions", _COLUMNS, [row], replace=True)
    db.insert(
        "decision_records",
        ("seq", "record"),
        [(seq, msgspec.json.encode(made).decode())],
        replace=True,
    )
    db.execute("DELETE FROM decision_tags WHERE seq = ?", seq)
    db.insert("decision_tags", ("seq", "tag"), [(seq, tag) for tag in dict.fromkeys(made.tags)])
    body = [
        made.context,
        made.category,
        made.lessons,
        *(f"{r.text} {r.type}" for r in made.reasons),
    ]
    parts = ([made.decision], [*made.tags, made.pattern], body)
    title, labels, rest = (index_words("\n".join(filter(None, part))) for part in parts)
    db.index_text(TEXT, {seq: (title, labels, rest)})


def _link(db: Database, link: Linked, event: Event, agent: str) -> None:
    ends = "SELECT count(*) FROM decisions WHERE id IN (?, ?) AND seq <= ?"
    if db.value(ends, link.source, link.target, event.seq) == 2:
        db.execute(
            "INSERT INTO decision_links (source, target, type, weight, at, agent, context)"
            " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (source, target, type) DO UPDATE SET"
            " weight = excluded.weight, at = excluded.at, agent = excluded.agent, context ="
            " excluded.context",
            *(link.source, link.target, link.type, link.weight, event.at, agent, link.context),
        )


PROJECTION = Projection(
    "decisions",
    (Decided, Amended, Linked),
    ("decisions", "decision_records", "decision_tags", "decision_links", TEXT, "embeddings"),
    _apply,
    partial(forget, _apply, TEXT),
)
