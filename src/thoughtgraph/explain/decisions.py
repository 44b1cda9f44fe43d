"""Decisions as they are shown: one, a list, and the figures over all of them."""

from collections import Counter, defaultdict
from statistics import fmean

from thoughtgraph.decisions import tables
from thoughtgraph.decisions.calibration import Sample, overall
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import WORTH, Decision, Json
from thoughtgraph.decisions.search import EVERY, Where, containing_all, where_of
from thoughtgraph.decisions.visibility import hide_other_decisions, hide_private_inputs
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.choice_log import ChoiceLog
from thoughtgraph.explain.reliance import records_relied_on, review_flags, title_of
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Database
from thoughtgraph.text.redact import identifier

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
        "made_by": "agent",
        "session": session,
        "call_id": call_id,
        "node": seq,
        "titles": titles,
        "needs_review": review_flags(db, made),
        "changes": [_change(each) for each in made.history],
    }


def decision_named(db: Database, name: str, viewer: Viewer) -> Json:
    """An agent's decision or a person's choice, by its id or the start of it."""
    seq = db.value("SELECT seq FROM decisions WHERE id = ?", name) or tables.seq_of(db, name)
    if seq is not None and viewer.sees(db.value("SELECT agent FROM decisions WHERE seq = ?", seq)):
        return decision_view(db, seq, viewer)
    if choice := ChoiceLog(viewer).named(db, name):
        return choice
    raise NotFoundError("decision.not-found", f"no decision has the id {identifier(name)!r}")


def list_decisions(
    db: Database, given: params.Listing, viewer: Viewer, outcome: str = "", made_by: str = ""
) -> tuple[list[Json], int]:
    """A page of agents' decisions and a person's choices, newest first, and the total.

    `made_by` is "agent" or "person" for only one of the two.
    """
    where = containing_all(db, _within(viewer, where_of(given)), given.search or "")
    if outcome:
        where = where.also("coalesce(outcome, 'pending') = ?", outcome)
    if made_by == "person":
        where = where.also("1 = 0")
    log, end = ChoiceLog(viewer), given.offset + given.limit
    choices = [] if outcome or made_by == "agent" else log.matching(db, given, given.search or "")
    rows = db.rows(
        f"SELECT at, seq FROM decisions WHERE {where.sql} ORDER BY at DESC, seq DESC LIMIT ?",
        *(*where.values, min(end, 2**53)),
    )
    newest = sorted([*rows, *((each.at, each.entry) for each in choices)], reverse=True)
    page = [number for _, number in newest[given.offset : end]]
    shown = {}
    for seq in {seq for _, seq in rows}.intersection(page):
        made = decision_at(db, seq, viewer)
        more = {"made_by": "agent", "needs_review": review_flags(db, made)}
        shown[seq] = made.as_json(deliberation=False) | more
    shown |= {each["node"]: each for each in log.views(db, [n for n in page if n not in shown])}
    total = db.value(f"SELECT count(*) FROM decisions WHERE {where.sql}", *where.values)
    return [shown[number] for number in page], total + len(choices)


def decision_figures(db: Database, viewer: Viewer) -> Json:
    """The outcomes, and for each tenth of confidence how often it was borne out."""
    where = _within(viewer, EVERY)
    rows = db.rows(
        f"SELECT agent, category, outcome, forecast, count(*) FROM decisions WHERE {where.sql}"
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
