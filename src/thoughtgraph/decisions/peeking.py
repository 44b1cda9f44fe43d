"""`debugTracker`: what is waiting for a caller's next decision, and what its last ones took."""

from collections import defaultdict

from thoughtgraph.decisions import params, tables, tracker
from thoughtgraph.decisions.log import DecisionLog
from thoughtgraph.decisions.records import Json
from thoughtgraph.ledger import Database
from thoughtgraph.times import SECOND


def debug_tracker(log: DecisionLog, given: params.Peek) -> Json:
    """Only the caller's own inputs, and with X-Session-Id only that session's."""
    log.drain()
    agent, now = log.caller.agent, log.now()
    waiting = defaultdict(list)
    with log.ledger.read() as db:
        session = db.value("SELECT id FROM sessions WHERE name = ?", log.caller.session)
        for entry in tracker.pending_of(db, agent):
            key = tracker.labels_of(entry).key(agent)
            if given.key in (None, key) and (
                log.caller.session is None or entry.session == session
            ):
                shown = tracker.describe(db, entry)
                age = {"ageSeconds": max(now - entry.at, 0) // SECOND}
                waiting[key].append(
                    {name: shown[name] for name in ("id", "type", "text", "source")} | age
                )
        consumed = {"consumed": _consumed(db, agent, now)} if given.include_consumed else {}
    detail = {
        key: {"key": key, "inputCount": len(inputs), "inputs": inputs}
        for key, inputs in waiting.items()
    }
    return {"sessions": list(detail), "sessionCount": len(detail), "detail": detail} | consumed


def _consumed(db: Database, agent: str, now: int) -> list[Json]:
    rows = db.rows("SELECT seq FROM decisions WHERE agent = ? ORDER BY seq DESC LIMIT 200", agent)
    found = []
    for made in tables.by_seq(db, [number for (number,) in rows]).values():
        if (
            inputs := [each for each in made.deliberation.inputs if "link" in each]
            if made.deliberation
            else []
        ):
            labels = tracker.Labels(
                made.details.get("agent_label"), made.details.get("decision_label")
            )
            found.append({
                "key": labels.key(agent), "consumedAt": max(now - made.created, 0) // SECOND,
                "inputCount": len(inputs), "agentId": labels.agent, "decisionId": made.id,
                "status": "consumed",
                "inputsSummary": [{"id": e["id"], "type": e["type"],
                    "text": e["text"][:80]} for e in inputs[:10]],
            })  # fmt: skip
    return found[:20]
