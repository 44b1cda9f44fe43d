"""A decision as it is shown, and whether what it relied on still stands."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from thoughtgraph.capture.touches import VAULT
from thoughtgraph.decisions import params, summaries, tables
from thoughtgraph.decisions.calibration import Sample, overall
from thoughtgraph.decisions.records import WORTH, Decision, Json
from thoughtgraph.decisions.search import EVERY, Where, where_of
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.ledger import Database
from thoughtgraph.vault import history


class Reliance(NamedTuple):
    """A unit or a record that is in a decision's deliberation."""

    kind: str
    name: str
    place: str
    version: str
    link: str


def decision_view(db: Database, seq: int, viewer: Viewer = EVERYONE) -> Json:
    """CSTP's record, with where it stands in its session."""
    ((session, call_id),) = db.rows(
        "SELECT s.name, e.asked_by FROM entries e JOIN sessions s ON s.id = e.session WHERE e.id"
        " = ?",
        seq,
    )
    made = tables.by_seq(db, [seq])[seq]
    if viewer.agents is not None:
        _hide_others(db, made, viewer)
    return made.as_json() | {
        "session": session,
        "call_id": call_id,
        "node": seq,
        "titles": _titles(db, made),
        "needs_review": review_flags(db, made),
    }


def decision_named(db: Database, name: str, viewer: Viewer) -> Json:
    seq = tables.seq_of(db, name)
    if seq is None or not viewer.sees(db.value("SELECT agent FROM decisions WHERE seq = ?", seq)):
        raise NotFoundError("decision.not-found", f"no decision has the id {name!r}")
    return decision_view(db, seq, viewer)


def list_decisions(db: Database, given: params.Listing, outcome: str, viewer: Viewer) -> Json:
    where = _within(viewer, where_of(given))
    where = where.also("coalesce(outcome, 'pending') = ?", outcome) if outcome else where
    found = summaries.listing(db, given, where)
    numbers = [tables.seq_of(db, each["id"], exact=True) or 0 for each in found["decisions"]]
    for each, made in zip(found["decisions"], tables.by_seq(db, numbers).values(), strict=True):
        each["needs_review"] = review_flags(db, made)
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


def _titles(db: Database, made: Decision) -> dict[str, str]:
    """Of the first records in its deliberation, as they then were."""
    records = list(dict.fromkeys(each[1:4] for each in reliances(made) if each.kind == "record"))
    return {name: title_of(db, vault, name, revision) for name, vault, revision in records[:40]}


def _within(viewer: Viewer, where: Where) -> Where:
    seen, agents = viewer.condition("agent")
    return where.also(seen, *agents)


def _hide_others(db: Database, made: Decision, viewer: Viewer) -> None:
    """A query finds every agent's decisions, and a role must not read them through it."""

    def seen(hits: list[Json]) -> list[Json]:
        owner = "SELECT agent FROM decisions WHERE id = ?"
        return [hit for hit in hits if viewer.sees(db.value(owner, hit["id"]))]

    made.related_to = seen(made.related_to)
    for each in made.deliberation.inputs if made.deliberation else ():
        if each.get("type") in ("query", "lookup") and "link" in each and "found" in each:
            each["found"] = seen(each["found"])


def reliances(made: Decision) -> Iterator[Reliance]:
    """A bare list of records is no reliance on each."""
    for each in made.deliberation.inputs if made.deliberation else ():
        if (
            each.get("type") in ("trace", "read")
            and "link" in each
            and each["source"] not in ("vault:list", "vault:timeline")
        ):
            place = each.get("manifest") or ""
            for hit in each["found"]:
                kind, version = (
                    "record" if place.startswith(VAULT) else "unit",
                    hit.get("revision") or hit.get("sha256"),
                )
                yield Reliance(
                    kind, hit["id"], place.removeprefix(VAULT), str(version or ""), each["link"]
                )


def review_flags(db: Database, made: Decision) -> list[str]:
    used = dict.fromkeys(each[:4] for each in reliances(made) if each.kind == "record")
    fates = ((name, version, fate_of(db, place, name, version)) for _, name, place, version in used)
    return [
        f"record {name}@{version} has since been {fate}"
        for name, version, fate in fates
        if fate in ("withdrawn", "corrected")
    ]


def fate_of(db: Database, vault: str, name: str, revision: str) -> str | None:
    """What has happened to a record since that revision: withdrawn, corrected, removed or
    edited.
    """
    last = history.known(db, f"{vault}/private", [name]).get(name)
    if last is None or (last.hash and str(last.revision) == revision):
        return None
    return {"withdrawn": "withdrawn", "superseded": "corrected"}.get(
        last.tombstone or "", "edited" if last.hash else "removed"
    )


def title_of(db: Database, vault: str, name: str, revision: str) -> str:
    """At that revision. Empty if the ledger lacks it, as after importing an export."""
    at = (
        "record = ? AND partition = ? AND revision = ?",
        name,
        f"{vault}/private",
        int(revision or 0),
    )
    return "".join(each.body.title for each in history.revisions(db, *at, order="ASC", limit=1))
