"""Circuit breakers: after enough failures of a kind, checks of that kind block for a while."""

from collections.abc import Mapping
from typing import Any

from thoughtgraph.decisions.guardrails.check import Verdict
from thoughtgraph.decisions.guardrails.rules import Breaker
from thoughtgraph.decisions.records import Json, stamp
from thoughtgraph.ledger import Database


def state_of(db: Database, breaker: Breaker, now: int) -> Json:
    """It follows from the reviews alone, so a restart changes nothing."""
    window, cooldown = breaker.window_ms * 1000, breaker.cooldown_ms * 1000
    kind, _, value = breaker.scope.partition(":")
    tagged = "EXISTS (SELECT 1 FROM decision_tags t WHERE t.seq = decisions.seq AND tag = ?)"
    condition = {"global": "'' = ?", "tag": tagged}.get(kind, f"{kind} = ?")
    rows = db.rows(
        "SELECT reviewed FROM decisions WHERE reviewed > ? AND outcome IN ('failure', 'abandoned')"
        f" AND {condition} ORDER BY reviewed",
        *(now - window - cooldown, value),
    )
    failures = [at for (at,) in rows]
    runs = zip(failures, failures[breaker.failure_threshold - 1 :], strict=False)
    opened = max((last for first, last in runs if last - first < window), default=None)
    remaining = 0 if opened is None else max(opened + cooldown - now, 0)
    return {
        "scope": breaker.scope,
        "state": "open" if remaining else "closed",
        "failureCount": sum(at > now - window for at in failures),
        "failureThreshold": breaker.failure_threshold,
        "windowMs": breaker.window_ms,
        "cooldownMs": breaker.cooldown_ms,
        "cooldownRemainingMs": -(-remaining // 1000) if remaining else None,
        "openedAt": stamp(opened) if opened and remaining else None,
    }


def add_open(
    verdict: Verdict, db: Database, breakers: list[Breaker], facts: Mapping[str, Any], now: int
) -> None:
    for breaker in breakers:
        kind, _, value = breaker.scope.partition(":")
        given = facts.get("tags" if kind == "tag" else kind)
        names = [str(each).casefold() for each in (given if isinstance(given, list) else [given])]
        if kind == "global" or value.casefold() in names:
            state = state_of(db, breaker, now)
            if state["state"] == "open":
                message = (
                    f"{breaker.failure_threshold} or more decisions of {breaker.scope} failed."
                    f" Checks block for another {state['cooldownRemainingMs'] // 1000} s."
                )
                verdict.add(f"circuit_breaker:{breaker.scope}", "Circuit breaker", message, "block")
