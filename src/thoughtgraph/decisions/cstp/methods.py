"""CSTP's methods: parameters in, result out. JSON-RPC, MCP and the command line all call these."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from thoughtgraph.decisions import calibration, drafts, graph, reasons, summaries
from thoughtgraph.decisions.cstp import circuits, params
from thoughtgraph.decisions.cstp.debug_tracker import debug_tracker
from thoughtgraph.decisions.guardrail_facts import facts_of
from thoughtgraph.decisions.guardrails.rules import Rule, Rulebook
from thoughtgraph.decisions.log import DecisionLog
from thoughtgraph.decisions.records import CATEGORIES, Decision, Json, present, stamp
from thoughtgraph.decisions.search import EVERY, Hit, compaction_level
from thoughtgraph.ledger import Database

SERVER = "thoughtgraph"
_SECTIONS = ["decisions", "guardrails", "calibration", "ready", "patterns"]


def call(log: DecisionLog, method: str, given: Json) -> Json:
    shape, run = METHODS[method]
    return run(log, params.parse(given, shape))


def query_decisions(log: DecisionLog, query: params.Query) -> Json:
    started = time.perf_counter()
    mode, hits = log.search(query)
    choices = []
    if query.include_choices:
        choices = log.find_choices(query.query, query.filters, params.clamped(query.limit, 1, 50))
    log.track(log.query_input(query, mode, hits, choices))
    scores = {
        hit.decision.id: {
            name: round(getattr(hit, name), 4) for name in ("semantic", "keyword", "combined")
        }
        for hit in hits
    }
    return {
        "decisions": [hit.as_json(query, mode, log.now()) for hit in hits],
        "total": len(hits),
        "query": query.query,
        "queryTimeMs": _since(started),
        "agent": SERVER,
        "retrievalMode": mode,
        **present(choices=choices),
    } | ({"scores": scores} if scores and mode in ("keyword", "hybrid") else {})


def check_guardrails(log: DecisionLog, given: params.Check) -> Json:
    verdict, event = log.check(given)
    log.track(event)
    return {
        "allowed": verdict.allowed,
        "violations": verdict.violations,
        "warnings": verdict.warnings,
        "notEvaluated": verdict.not_evaluated,
        "evaluated": verdict.rules,
        "evaluatedAt": stamp(event.at),
        "agent": SERVER,
    }


def list_guardrails(log: DecisionLog, given: params.Scoped) -> Json:
    book = log.rules.current()
    rules = [
        _listed_rule(rule)
        for rule in book.rules
        if not given.scope or not rule.scope or given.scope in rule.scope
    ]
    return {"guardrails": rules, "count": len(rules), "agent": SERVER} | _faults_in(book)


def record_thought(log: DecisionLog, given: params.Thought) -> Json:
    if not given.text.strip():
        raise params.invalid("Missing required parameter: text")
    stored = log.get(given.id) if given.id else log.find(given.decision_id or "", exact=True)
    if stored is None:
        log.track(log.input("reasoning", "recordThought", given.text, given.labels))
        key, agent = given.labels.key(log.caller.agent), given.agent_id or log.caller.agent
        return {"success": True, "mode": "pre-decision", "tracker_key": key, "agent_id": agent}
    found = log.amend(stored.id, "thought", {"text": given.text}).deliberation
    number = found.steps[-1]["step"] if found else None
    return {
        "success": True,
        "mode": "post-decision",
        "decision_id": stored.id,
        "step_number": number,
    }


def record_decision(log: DecisionLog, draft: params.FullDraft) -> Json:
    recorded = log.record(draft)
    made, found = recorded.decision, recorded.decision.deliberation
    result = _stored(made.id)
    result.update(indexed=True, timestamp=stamp(made.created), quality=drafts.quality_of(made))
    if found and made.tracked_inputs:
        result.update(deliberation_auto=True, deliberation_inputs_count=len(found.inputs))
    if recorded.bridge_derived:
        result.update(bridge_auto=True, bridge_method="rule")
    return result | present(
        expired_inputs=found and found.expired_inputs,
        related_count=len(made.related_to),
        graph_edges_created=len(made.related_to),
        blocked=bool(made.blocks),
        guardrail_warnings=_fired_on(made),
    )


def get_decision(log: DecisionLog, given: params.Named) -> Json:
    if log.find(given.name) is None:
        with log.ledger.read() as db:
            if choice := log.choices.named(db, given.name):
                return {"found": True, "decision": choice}
    made = log.get(given.name)
    text = f"Retrieved decision {made.id}: {made.decision[:50]}"
    log.track(log.input("lookup", "getDecision", text, given.labels, found=[{"id": made.id}]))
    return {"found": True, "decision": made.as_json()}


def list_decisions(log: DecisionLog, given: params.Listing) -> Json:
    with log.ledger.read() as db:
        page = summaries.listing(db, given)
    if given.include_choices:
        found = log.find_choices(given.search or "", given, page["offset"] + page["limit"])
        page |= present(choices=found[page["offset"] :])
    return page


def update_decision(log: DecisionLog, given: params.Update) -> Json:
    if not given.updates:
        raise params.invalid("Missing required parameter: updates")
    if (made := log.find(given.name)) is None:
        return {"success": False, "error": f"Decision {given.name} not found"}
    if not (changed := log.update(made.id, given.updates)):
        return {"success": False, "error": "updates has no field that can be changed"}
    return {"success": True, "id": made.id, "updated_fields": changed, "indexed": True}


def review_decision(log: DecisionLog, given: params.Review) -> Json:
    fields = {
        name: getattr(given, name)
        for name in ("outcome", "actual_result", "lessons", "affected_kpis")
    }
    made = log.amend(given.name, "review", fields | {"review_notes": given.notes})
    return _stored(made.id) | {
        "status": "reviewed",
        "reviewedAt": stamp(made.reviewed or 0),
        "reindexed": True,
        "compactionLevel": compaction_level(made, log.now()),
    }


def get_reason_stats(log: DecisionLog, given: params.ReasonStats) -> Json:
    with log.ledger.read() as db:
        result = reasons.reason_stats(db, given, log.now())
    variety = result["diversity"]["avgTypesPerDecision"]
    types, count = len(result["byReasonType"]), result["totalDecisions"]
    text = f"Reviewed reason stats: {types} types, {count} decisions"
    if variety:
        text += f", diversity={variety:.2f}"
    log.track(log.input("stats", "getReasonStats", text, given.labels))
    return result


def pre_action(log: DecisionLog, given: params.PreAction) -> Json:
    started, facts, options = time.perf_counter(), facts_of(given.action), given.options
    draft = _draft_of(given, facts) if options.auto_record else None
    category = str(facts["category"]) if "category" in facts else None
    query = params.Query(
        query=facts["description"],
        limit=options.query_limit,
        include_reasons=True,
        compacted=True,
        filters=params.Filters(category=category),
        agent_id=given.agent_id,
        decision_id=given.decision_id,
    )
    mode, hits = log.search(query)
    asked = log.query_input(query, mode, hits)
    verdict, checked = log.check(given)
    decision_id = summary = None
    if draft is not None and verdict.allowed:
        decision_id = log.record(draft, (asked, checked)).decision.id
    else:
        log.track(asked, checked)
    if category in CATEGORIES:
        with log.ledger.read() as db:
            samples = calibration.samples(db, EVERY.also("category = ?", category))
        summary = calibration.overall(samples, 5)
    return {
        "allowed": verdict.allowed,
        "decisionId": decision_id,
        "relevantDecisions": [hit.as_json(query, mode, log.now()) for hit in hits],
        "guardrailResults": verdict.violations + verdict.warnings,
        "notEvaluated": verdict.not_evaluated,
        "calibrationContext": summary or {"reviewedDecisions": 0},
        "patternsSummary": _patterns_among(hits) if options.include_patterns else [],
        "queryTimeMs": _since(started),
    } | present(blockReasons=[each["message"] for each in verdict.violations])


def get_session_context(log: DecisionLog, given: params.SessionContext) -> Json:
    started, now = time.perf_counter(), log.now()
    wanted = _SECTIONS if given.include is None else given.include
    query = params.Query(query=given.task_description, limit=given.decisions_limit, compacted=True)
    mode, hits = log.search(query) if "decisions" in wanted and query.query.strip() else ("", [])
    book = log.rules.current() if "guardrails" in wanted else Rulebook()
    most_ready = params.clamped(given.ready_limit, 1, 20)
    with log.ledger.read() as db:
        categories = summaries.by_category(db)
        context = {
            "agentProfile": summaries.profile(db, categories),
            "relevantDecisions": [hit.as_json(query, mode, now) for hit in hits],
            "activeGuardrails": [_listed_rule(rule) for rule in book.rules],
            "calibrationByCategory": categories if "calibration" in wanted else {},
            "readyQueue": summaries.ready_queue(db, most_ready, now) if "ready" in wanted else [],
            "confirmedPatterns": summaries.confirmed_patterns(db) if "patterns" in wanted else [],
        }
    context |= present(guardrailFaults=_faults_in(book))
    shown = {"markdown": summaries.as_markdown(context)} if given.format == "markdown" else context
    return shown | {"queryTimeMs": _since(started)}


def link_decisions(log: DecisionLog, given: params.Link) -> Json:
    link = log.link(given)
    with log.ledger.read() as db:
        edges = graph.edges_of(db, link.source, "outgoing", [link.type])
    return {
        "success": True,
        "edge": next(edge for edge in edges if edge["targetId"] == link.target),
    }


def _reading(read: Callable[[Database, Any, int], Json]) -> Callable[[DecisionLog, Any], Json]:
    def run(log: DecisionLog, given: object) -> Json:
        with log.ledger.read() as db:
            return read(db, given, log.now())

    return run


def _faults_in(book: Rulebook) -> Json:
    return present(
        errors=[f"{origin}: {message}" for origin, message in book.problems],
        warnings=[f"{origin}: {message}" for origin, message in book.doubts],
    )


def _listed_rule(rule: Rule) -> Json:
    tests = [] if rule.compound else rule.conditions
    return {
        "id": rule.id,
        "description": rule.description,
        "action": rule.action,
        "scope": rule.scope,
        "conditions": [{"field": t.field, "operator": t.operator, "value": t.value} for t in tests],
        "requirements": [{"field": t.field, "expected": t.written} for t in rule.requirements],
    }


def _fired_on(made: Decision) -> list[Json]:
    """Blocks come first. A rule that blocked both the check and the decision is listed once."""
    blocks: dict[str, Json] = {}
    for each in made.blocks:
        blocks.setdefault(each["guardrailId"], each)
    return [
        {"guardrail_id": each["guardrailId"], "message": each["message"]}
        | ({"severity": "block"} if each["severity"] == "block" else {})
        for each in [*blocks.values(), *made.warnings]
    ]


def _draft_of(given: params.PreAction, facts: Json) -> params.FullDraft:
    names = facts.keys() & {"category", "stakes", "confidence", "project"}
    stated = {name: facts[name] for name in names} | {"decision": facts["description"]}
    draft = params.parse(stated, params.FullDraft)
    draft.reasons, draft.tags, draft.pattern = given.reasons, given.tags, given.pattern
    draft.agent_id, draft.decision_id = given.labels
    return draft


def _patterns_among(hits: list[Hit]) -> list[Json]:
    found = defaultdict(list)
    for hit in hits:
        if hit.decision.pattern:
            found[hit.decision.pattern].append(hit.decision.id)
    return [
        {"pattern": name, "count": len(ids), "exampleIds": ids[:3]} for name, ids in found.items()
    ]


def _stored(name: str) -> Json:
    """There is no file, so `path` is the decision's page in the inspector."""
    return {"success": True, "id": name, "path": f"decisions/{name}"}


def _since(started: float) -> int:
    return int(1000 * (time.perf_counter() - started))


METHODS: dict[str, tuple[type, Callable[[DecisionLog, Any], Json]]] = {
    "queryDecisions": (params.Query, query_decisions),
    "checkGuardrails": (params.Check, check_guardrails),
    "listGuardrails": (params.Scoped, list_guardrails),
    "recordThought": (params.Thought, record_thought),
    "recordDecision": (params.FullDraft, record_decision),
    "getDecision": (params.Named, get_decision),
    "listDecisions": (params.Listing, list_decisions),
    "updateDecision": (params.Update, update_decision),
    "reviewDecision": (params.Review, review_decision),
    "getCalibration": (params.Calibration, _reading(calibration.calibration)),
    "getReasonStats": (params.ReasonStats, get_reason_stats),
    "preAction": (params.PreAction, pre_action),
    "getSessionContext": (params.SessionContext, get_session_context),
    "debugTracker": (params.Peek, debug_tracker),
    "linkDecisions": (params.Link, link_decisions),
    "getGraph": (params.Graph, _reading(lambda db, given, now: graph.graph(db, given))),
    "getNeighbors": (params.Graph, _reading(lambda db, given, now: graph.neighbors(db, given))),
    "getStats": (params.Filters, _reading(summaries.stats)),
    "listBreakers": (params.Scoped, circuits.list_breakers),
    "getCircuitState": (params.Circuit, circuits.get_circuit_state),
    "resetCircuit": (params.Circuit, circuits.reset_circuit),
    "checkDrift": (params.Drift, _reading(calibration.drift)),
}
