"""CSTP's methods for circuit breakers: list them, read one, and reset one."""

import os

from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.guardrails.breakers import BreakerChanged, State, state_of
from thoughtgraph.decisions.log import DecisionLog
from thoughtgraph.decisions.records import Json
from thoughtgraph.ledger import Event


def list_breakers(log: DecisionLog, given: object) -> Json:
    return {"breakers": [state.as_listed(log.now()) for state in _states(log)]}


def get_circuit_state(log: DecisionLog, given: params.Circuit) -> Json:
    return _state_named(log, given.scope).as_json(log.now())


def reset_circuit(log: DecisionLog, given: params.Circuit) -> Json:
    """The event is in no session, so that forgetting one cannot hide who reset a breaker."""
    state = _state_named(log, given.scope)
    if state.name == "closed":
        raise params.invalid("Can only reset OPEN breakers, current state: closed")
    scope, caller = state.breaker.scope, log.caller
    body = BreakerChanged(scope=scope, change="half_open" if given.probe_first else "closed")
    log.track(Event(body, log.now(), caller.source, os.urandom(12).hex(), caller.agent))
    return {
        "scope": scope,
        "previousState": state.name,
        "newState": body.change,
        "message": f"Circuit breaker {scope} reset: {state.name} -> {body.change}",
        # CSTP's dashboard reads these spellings.
        "previous_state": state.name,
        "new_state": body.change,
    }


def _states(log: DecisionLog) -> list[State]:
    with log.ledger.read() as db:
        return [state_of(db, each, log.now()) for each in log.rules.current().breakers]


def _state_named(log: DecisionLog, scope: str) -> State:
    """The state of the breaker with that scope. If there are several, one that blocks is chosen."""
    found = [state for state in _states(log) if state.breaker.scope == scope]
    if not found:
        raise params.invalid(f"No circuit breaker found for scope: {scope}")
    return min(found, key=lambda state: state.name == "closed")
