"""Decisions as they are shown: one, a list, and the figures over all of them."""

from collections import Counter, defaultdict
from statistics import fmean

from thoughtgraph.decisions import summaries, tables
from thoughtgraph.decisions.calibration import Sample, overall
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import WORTH, Decision, Json
from thoughtgraph.decisions.search import EVERY, Where, where_of
from thoughtgraph.decisions.visibility import hide_other_decisions, hide_private_inputs
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.reliance import records_relied_on, review_flags, title_of
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Database

_MOST_TITLES = 40


def decision_at(db: Database, seq: int, viewer: Viewer) -> Decision:
    """The decision, without what it quotes of work that the viewer may not see."""
    made = tables.by_seq(db, [seq])[seq]
    if viewer.is_limited:
        hide_private_inputs(db, made, viewer.sees)
        hide_other_decisions(db, made, viewer.sees)
    return made


def decision_view(db: Database, seq: int, viewer: Viewer = EVERYONE) -> Json:
    """CSTP's record, with where it stands in its session."""
    ((session, call_id),) = db.rows(
        "SELECT s.name, e.asked_by FROM entries e JOIN sessions s ON s.id = e.session"
        " WHERE e.id = ?",
        seq,
    )
    made = decision_at(db, seq, viewer)
    titles = {
        name: title_of(db, vault, name, revision)
        for _, name, vault, revision in records_relied_on(made)[:_MOST_TITLES]
    }
    return made.as_json() | {
        "session": session,
        "call_id": call_id,
        "node": seq,
        "titles": titles,
        "needs_review": review_flags(db, made),
        "changes": [_change(each) for each in made.history],
    }


def decision_named(db: Database, name: str, viewer: Viewer) -> Json:
    seq = db.value("SELECT seq FROM decisions WHERE id = ?", name) or tables.seq_of(db, name)
    if seq is None or not viewer.sees(db.value("SELECT agent FROM decisions WHERE seq = ?", seq)):
        raise NotFoundError("decision.not-found", f"no decision has the id {name!r}")
    return decision_view(db, seq, viewer)


def list_decisions(db: Database, given: params.Listing, outcome: str, viewer: Viewer) -> Json:
    where = _within(viewer, where_of(given))
    if outcome:
        where = where.also("coalesce(outcome, 'pending') = ?", outcome)
    found = summaries.listing(db, given, where)
    listed = {each["id"]: each for each in found["decisions"]}
    rows = db.rows_in("SELECT seq FROM decisions WHERE id IN (...)", among=listed)
    for (seq,) in rows:
        made = decision_at(db, seq, viewer)
        listed[made.id]["needs_review"] = review_flags(db, made)
    return found


def decision_figures(db: Database, viewer: Viewer) -> Json:
    """The outcomes, and for each tenth of confidence how often it was borne out."""
    where = _within(viewer, EVERY)
    rows = db.rows(
        f"SELECT agent, category, outcome, confidence, count(*) FROM decisions WHERE {where.sql}"
        " GROUP BY 1, 2, 3, 4",
        *where.values,
    )
    outcomes: Counter[str] = Counter()
    tenths: dict[int, list[Sample]] = defaultdict(list)
    for _, _, outcome, confidence, count in rows:
        outcomes[outcome or "pending"] += count
        if outcome in WORTH and 0 <= confidence <= 1:
            tenth = min(int(confidence * 10 + 1e-9), 9)
            tenths[tenth] += [Sample(confidence, WORTH[outcome])] * count
    return {
        "agents": sorted({row[0] for row in rows}),
        "categories": sorted({row[1] for row in rows}),
        "outcomes": outcomes,
        "calibration": overall([each for group in tenths.values() for each in group], 3),
        "points": [
            {
                "confidence": fmean(each.confidence for each in group),
                "successRate": fmean(each.worth or 0 for each in group),
                "decisions": len(group),
            }
            for _, group in sorted(tenths.items())
        ],
    }


def _change(amendment: Json) -> Json:
    """An update or a review, with each value that it changed as text."""
    before, after = amendment["before"], amendment["after"]
    fields = [
        {"name": name.replace("_", " "), "from": _as_text(before[name]), "to": _as_text(value)}
        for name, value in after.items()
        if before[name] != value
    ]
    return {name: amendment[name] for name in ("change", "at", "by")} | {"fields": fields}


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_as_text, value))
    if isinstance(value, dict) and "text" in value:  # A reason.
        return f"{value['type']}: {value['text']}"
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_as_text(each)}" for name, each in value.items() if each)
    return "" if value is None else str(value)


def _within(viewer: Viewer, where: Where) -> Where:
    seen, agents = viewer.condition("agent")
    return where.also(seen, *agents)
