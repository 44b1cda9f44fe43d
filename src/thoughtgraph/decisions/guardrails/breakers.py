"""Circuit breakers: after enough failures of a kind, checks of that kind block for a while.

A breaker's state follows from the reviews and resets in the ledger, so a restart changes nothing.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from thoughtgraph.decisions.guardrails.check import Verdict
from thoughtgraph.decisions.guardrails.rules import Breaker
from thoughtgraph.decisions.records import Json, stamp
from thoughtgraph.ledger import Body, Database, Erase, Event, Ledger, Projection

_FAILED = ("failure", "abandoned")


class BreakerChanged(Body, kw_only=True):
    """The event that closes a breaker, half opens it, or lets its one trial check through."""

    KIND = "breaker_changed"
    ERASE = Erase.NEVER
    IDS = ("scope", "change")

    scope: str
    change: Literal["closed", "half_open", "trial"]


class State(NamedTuple):
    """The present state of one circuit breaker."""

    breaker: Breaker
    name: Literal["closed", "open", "half_open"]
    failures: int
    # When it opened, or was half opened.
    since: int | None = None

    def remaining_ms(self, now: int) -> int | None:
        if self.since is None:
            return None
        return -(-(self.since + self.breaker.cooldown_ms * 1000 - now) // 1000)

    def as_json(self, now: int) -> Json:
        breaker, remaining = self.breaker, self.remaining_ms(now)
        return {
            "scope": breaker.scope,
            "state": self.name,
            "failureCount": self.failures,
            "failureThreshold": breaker.failure_threshold,
            "windowMs": breaker.window_ms,
            "cooldownMs": breaker.cooldown_ms,
            "cooldownRemainingMs": remaining,
            "openedAt": self.since and stamp(self.since),
        }

    def as_listed(self, now: int) -> Json:
        """CSTP's dashboard reads a list of breakers in snake_case."""
        return self.as_json(now) | {
            **self.breaker._asdict(),
            "failure_count": self.failures,
            "cooldown_remaining_ms": self.remaining_ms(now),
            "from_config": True,
        }


def state_of(db: Database, breaker: Breaker, now: int) -> State:
    window, cooldown = breaker.window_ms * 1000, breaker.cooldown_ms * 1000
    last = "SELECT at, change FROM breaker_resets WHERE scope = ? ORDER BY seq DESC LIMIT 1"
    reset, change = next(iter(db.rows(last, breaker.scope)), (0, "closed"))
    reviews = _reviews(db, breaker, max(reset, now - window - 2 * cooldown))
    failures = [at for at, outcome in reviews if outcome in _FAILED]
    runs = zip(failures, failures[breaker.failure_threshold - 1 :], strict=False)
    openings = [end for start, end in runs if end - start < window]
    if change == "half_open" and not reviews and now < reset + cooldown:
        return State(breaker, "half_open", 0, reset)
    # The first review after a half opening is the trial's, and one failure opens it again.
    if change == "half_open" and failures and reviews[0][0] == failures[0] < reset + cooldown:
        openings.append(failures[0])
    opened, count = max(openings, default=None), sum(at > now - window for at in failures)
    if opened is not None and now < opened + cooldown:
        return State(breaker, "open", count, opened)
    return State(breaker, "closed", count)


def apply(
    verdict: Verdict, ledger: Ledger, breakers: list[Breaker], facts: Mapping[str, Any], now: int
) -> None:
    """Add a block to the verdict for each breaker that matches the facts and is not closed."""
    with ledger.read() as db:
        states = [state_of(db, each, now) for each in breakers if _matches(each, facts)]
    # Open breakers come first, so that a check which is blocked anyway uses up no trial.
    for state in sorted(states, key=lambda state: state.name != "open"):
        breaker = state.breaker
        if state.name == "open":
            message = (
                f"{breaker.failure_threshold} or more decisions of {breaker.scope} failed."
                f" Checks block for another {(state.remaining_ms(now) or 0) // 1000} s."
            )
        elif state.name == "half_open" and verdict.allowed and not _take_trial(ledger, state, now):
            message = f"{breaker.scope} has had its one trial. Checks block until the next review."
        else:
            continue
        verdict.add(f"circuit_breaker:{breaker.scope}", "Circuit breaker", message, "block")


def _take_trial(ledger: Ledger, state: State, now: int) -> bool:
    """True for the first caller only, since the ledger stores one event for a key."""
    body = BreakerChanged(scope=state.breaker.scope, change="trial")
    return bool(ledger.append([Event(body, now, "guardrails", f"{body.scope} {state.since}")]))


def _matches(breaker: Breaker, facts: Mapping[str, Any]) -> bool:
    kind, _, value = breaker.scope.partition(":")
    given = facts.get("tags" if kind == "tag" else kind)
    names = [str(each).casefold() for each in (given if isinstance(given, list) else [given])]
    return kind == "global" or value.casefold() in names


def _reviews(db: Database, breaker: Breaker, after: int) -> list[tuple[int, str]]:
    """The time and outcome of each review in the breaker's scope, oldest first."""
    kind, _, value = breaker.scope.partition(":")
    tagged = "EXISTS (SELECT 1 FROM decision_tags t WHERE t.seq = decisions.seq AND tag = ?)"
    condition = {"global": "'' = ?", "tag": tagged}.get(kind, f"{kind} = ?")
    sql = f"SELECT reviewed, outcome FROM decisions WHERE reviewed > ? AND {condition} ORDER BY 1"
    return [(at, outcome) for at, outcome in db.rows(sql, after, value)]


def _note_resets(db: Database, events: Sequence[Event]) -> None:
    rows = [
        (event.seq, event.body.scope, event.at, event.body.change)
        for event in events
        if isinstance(event.body, BreakerChanged) and event.body.change != "trial"
    ]
    db.insert("breaker_resets", ("seq", "scope", "at", "change"), rows)


PROJECTION = Projection("breakers", (BreakerChanged,), ("breaker_resets",), _note_resets)
