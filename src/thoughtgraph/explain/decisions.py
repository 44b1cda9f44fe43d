"""A decision as it is shown, and whether what it relied on still stands."""

from collections.abc import Iterator
from typing import NamedTuple

from thoughtgraph.capture.touches import VAULT
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.records import Decision, Json
from thoughtgraph.ledger import Database
from thoughtgraph.vault import history


class Reliance(NamedTuple):
    """A unit or a record that is in a decision's deliberation."""

    kind: str
    name: str
    place: str
    version: str
    link: str


def decision_view(db: Database, seq: int) -> Json:
    """CSTP's record, with where it stands in its session."""
    ((session, call_id),) = db.rows(
        "SELECT s.name, e.asked_by FROM entries e JOIN sessions s ON s.id = e.session WHERE e.id"
        " = ?",
        seq,
    )
    made = tables.by_seq(db, [seq])[seq]
    return made.as_json() | {
        "session": session,
        "call_id": call_id,
        "node": seq,
        "needs_review": review_flags(db, made),
    }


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
