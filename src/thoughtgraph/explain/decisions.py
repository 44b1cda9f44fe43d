"""A decision as it is shown."""

from thoughtgraph.decisions import tables
from thoughtgraph.decisions.records import Json
from thoughtgraph.ledger import Database


def decision_view(db: Database, seq: int) -> Json:
    """CSTP's record, with where it stands in its session."""
    ((session, call_id),) = db.rows(
        "SELECT s.name, e.asked_by FROM entries e JOIN sessions s ON s.id = e.session WHERE e.id"
        " = ?",
        seq,
    )
    return tables.by_seq(db, [seq])[seq].as_json() | {"session": session, "call_id": call_id}
