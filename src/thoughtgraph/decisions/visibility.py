"""Removes from a decision what its reader has no right to see.

All agents share the decision log. But a deliberation also quotes the decider's loads and vault
searches, which are private. They are stored whole, and removed here each time that a decision is
read, so the rule covers every decision whenever it was stored.
"""

from collections.abc import Callable

from thoughtgraph.decisions.records import Decision, Deliberation, Json
from thoughtgraph.ledger import Database
from thoughtgraph.timeline.access_index import VAULT

# What is shown in place of an input's own text.
LOOKUP = "Retrieved a decision"
_PRIVATE = {
    "trace": "Loaded documents (private)",
    "read": "Read the vault (private)",
    "query": "Searched (private)",
}
_ALWAYS_SHOWN = ("id", "type", "source", "timestamp", "basis", "link")

# Says whether the reader may see an agent's work.
Sees = Callable[[str | None], bool]


def hide_private_inputs(
    db: Database, made: Decision, sees: Sees, conversation: str | None = None
) -> None:
    """Keep a load or a vault read only for a reader who may see the agent that made it.

    A reader in a group conversation keeps only those of that conversation's own decisions.
    """
    if made.deliberation is None:
        return
    is_own = sees(made.recorded_by) and conversation in (None, made.conversation)
    hidden = set()
    for each in made.tracked_inputs:
        is_private = each["type"] in ("trace", "read") or each.get("personal")
        if is_private and not (is_own and sees(_loader_of(db, each, made))):
            kept = {name: each[name] for name in _ALWAYS_SHOWN}
            each.clear()
            each.update(kept, found=[], private=True)
            _reword(made.deliberation, each, _PRIVATE[each["type"]])
            hidden.add(each["id"])
    convergence = made.deliberation.convergence
    convergence["on"] = [each for each in convergence["on"] if hidden.isdisjoint(each["inputs"])]


def hide_other_decisions(db: Database, made: Decision, sees: Sees) -> None:
    """A query finds every agent's decisions, and a role must not read them through it."""

    def is_seen(hit: Json) -> bool:
        return sees(db.value("SELECT agent FROM decisions WHERE id = ?", hit["id"]))

    made.related_to = list(filter(is_seen, made.related_to))
    if made.deliberation is None:
        return
    hidden = set()
    for each in made.tracked_inputs:
        if each["type"] not in ("query", "lookup"):
            continue
        hits = each.get("found", [])
        hidden |= {hit["id"] for hit in hits if not is_seen(hit)}
        each["found"] = [hit for hit in hits if hit["id"] not in hidden]
        if each["type"] == "lookup" and not each["found"]:
            _reword(made.deliberation, each, LOOKUP)
    convergence = made.deliberation.convergence
    convergence["on"] = [each for each in convergence["on"] if each["id"] not in hidden]


def _loader_of(db: Database, given: Json, made: Decision) -> str:
    """A hook's load joins the session's next decision, which another agent may record."""
    if given["type"] != "trace" or not (given.get("manifest") or "").startswith(VAULT):
        return made.recorded_by
    # Decisions of release 0.1.0 do not name the agent.
    agent = given.get("agent") or db.value(
        "SELECT v.agent FROM entries e JOIN events v ON v.seq = e.id"
        " WHERE e.ref = ? AND e.kind = 'trace'",
        given["trace"],
    )
    return str(agent or made.recorded_by)


def _reword(deliberation: Deliberation, given: Json, text: str) -> None:
    given["text"] = text
    for step in deliberation.steps:
        if step.get("inputs_used") == [given["id"]]:
            step["thought"] = text
