"""`debugTracker`: what is waiting for a caller's next decision, and what its last ones took."""

from collections import defaultdict

from thoughtgraph.core.times import SECOND
from thoughtgraph.decisions import tables, tracker
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.log import DecisionLog
from thoughtgraph.decisions.records import Decision, Json
from thoughtgraph.ledger import Database


def debug_tracker(log: DecisionLog, given: params.Peek) -> Json:
    """Lists the caller's inputs that await a decision; with X-Session-Id, only that session's."""
    log.drain()
    agent, now = log.caller.agent, log.now()
    waiting = defaultdict(list)
    with log.ledger.read() as db:
        session = db.value("SELECT id FROM sessions WHERE name = ?", log.caller.session)
        for entry in tracker.pending_of(db, log.caller):
            key = tracker.labels_of(entry).key(agent)
            in_session = log.caller.session is None or entry.session == session
            if given.key in (None, key) and in_session:
                shown = tracker.describe(db, entry)
                age = {"ageSeconds": max(now - entry.at, 0) // SECOND}
                waiting[key].append(
                    {name: shown[name] for name in ("id", "type", "text", "source")} | age
                )
        consumed = {"consumed": _consumed(db, log)} if given.include_consumed else {}
    detail = {
        key: {"key": key, "inputCount": len(inputs), "inputs": inputs}
        for key, inputs in waiting.items()
    }
    return {"sessions": list(detail), "sessionCount": len(detail), "detail": detail} | consumed


def _consumed(db: Database, log: DecisionLog) -> list[Json]:
    agent, now = log.caller.agent, log.now()
    rows = db.rows("SELECT seq FROM decisions WHERE agent = ? ORDER BY seq DESC LIMIT 200", agent)
    stored = tables.by_seq(db, [number for (number,) in rows]).values()
    decisions = [log.visible(db, made) for made in stored]
    return [taken for made in decisions if (taken := _taken_by(made, now))][:20]


def _taken_by(made: Decision, now: int) -> Json | None:
    if not (inputs := made.tracked_inputs):
        return None
    labels = tracker.Labels(made.details.get("agent_label"), made.details.get("decision_label"))
    return {
        "key": labels.key(made.recorded_by),
        "consumedAt": max(now - made.created, 0) // SECOND,
        "inputCount": len(inputs),
        "agentId": labels.agent,
        "decisionId": made.id,
        "status": "consumed",
        "inputsSummary": [
            {"id": each["id"], "type": each["type"], "text": each["text"][:80]}
            for each in inputs[:10]
        ],
    }
