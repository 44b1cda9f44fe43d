"""Turns a run of the KCP profile into KCP's JSON for a plan and a trace."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from thoughtgraph.gates import Manifest, Trace, Unit, scan
from thoughtgraph.gates.kcp_fields import Actions
from thoughtgraph.gates.profile import Run
from thoughtgraph.kcp import summaries, wording
from thoughtgraph.kcp.eligibility import assess
from thoughtgraph.kcp.formats import Json, number, present
from thoughtgraph.kcp.options import ask_of, echo
from thoughtgraph.kcp.profile import KCP, as_of


def trace(manifest: Manifest, task: str, options: Mapping[str, Any] | None = None) -> Json:
    """KCP's trace, for KCP's options."""
    return trace_json(scan(manifest, ask_of(task, options or {}), KCP), options or {})


def plan(manifest: Manifest, task: str, options: Mapping[str, Any] | None = None) -> Json:
    """KCP's plan, for KCP's options."""
    return plan_json(scan(manifest, ask_of(task, options or {}), KCP), options or {})


def plan_json(result: Trace, given: Mapping[str, Any] | None = None) -> Json:
    run, manifest = result.run, result.run.manifest
    loadable = [unit for unit in run.selected if assess(unit, run).eligible]
    context = summaries.context(loadable, run)
    over_cap = sum(skip.gate == "max_units" for skip in result.skipped.values())
    warnings = [
        not run.matcher.terms and "task produced no search terms after stopword removal",
        over_cap
        and f"{over_cap} relevant unit(s) beyond maxUnits={number(run.ask.max_units)} not selected",
        "ceiling" in context
        and context["unmeasured"]
        and f"{context['unmeasured']} selected unit(s) declare no size — the context projection is"
        " a lower bound (unmeasured)",
    ]
    return present(
        task=run.ask.task,
        manifest=present(
            project=manifest.project or "(unnamed)",
            version=manifest.version or "0.0.0",
            kcpVersion=manifest.kcp_version,
        ),
        trust=summaries.trust(run),
        environment=run.ask.env,
        asOf=as_of(run),
        options=echo(run.ask, given),
        selected=[_selected(unit, run) for unit in run.selected],
        skipped=_skipped(result),
        federation=[summaries.reference(each, run.ask) for each in manifest.references],
        budget=summaries.budget(loadable, run),
        context=context,
        warnings=list(filter(None, warnings)),
        serving=manifest.serving and summaries.serving(manifest.serving),
    )


def trace_json(result: Trace, given: Mapping[str, Any] | None = None) -> Json:
    planned = plan_json(result, given)
    return {
        "task": planned["task"],
        "taskTerms": list(result.run.matcher.terms),
        "asOf": planned["asOf"],
        "capabilities": planned["options"]["capabilities"],
        "plan": planned,
        "units": [_traced(unit, result) for unit in result.run.manifest.units],
        "gateSummary": [
            {"gate": row.gate, "passed": row.passed, "failed": row.reached - row.passed}
            for row in result.funnel
        ],
    }


def _selected(unit: Unit, run: Run) -> Json:
    found = assess(unit, run)
    return present(
        id=unit.id,
        path=unit.path,
        intent=unit.intent,
        score=run.points_of(unit),
        reasons=wording.matches(unit, run) + found.reasons,
        payment=found.payment,
        requiresAttestation=found.needs_attestation,
        loadEligible=found.eligible,
        action_scope=_scope(unit),
        **found.extras,
    )


def _skipped(result: Trace) -> list[Json]:
    run, early, late = result.run, [], []
    for name, skip in result.skipped.items():
        unit = run.manifest.by_id[name]
        entry: Json = {"id": name, "reason": wording.skip_reason(skip, unit, run)}
        if skip.gate in ("money_budget", "context_budget"):
            late.append(entry)
        elif skip.gate in ("skill_eligibility", "strict"):
            early.append(entry | assess(unit, run).extras)
        elif skip.gate != "max_units":
            early.append(entry)
    late.sort(key=lambda entry: (-run.points[entry["id"]], KCP.tie_break(entry["id"])))
    return early + late


def _traced(unit: Unit, result: Trace) -> Json:
    run, skip, gates = result.run, result.skipped.get(unit.id), []
    for gate in KCP.gate_names:
        if skip is not None and gate == skip.gate:
            gates.append({"gate": gate, "passed": False, "detail": wording.failed(skip, unit, run)})
            break
        gates.append({"gate": gate, "passed": True, "detail": wording.passed(gate, unit, run)})
    entry = present(
        id=unit.id,
        path=unit.path,
        intent=unit.intent,
        outcome="selected" if skip is None else "skipped",
        gates=gates,
        rejectedBy=skip and skip.gate,
        score=result.score(unit) or None,
    )
    if skip is not None:
        return entry
    payment = assess(unit, run).payment
    source = "declared" if unit.size_tokens is not None else "estimated"
    cost = present(
        amount=payment.get("pricePerRequest"), currency=payment.get("currency"), method="x402"
    )
    return entry | present(
        tokens=present(value=unit.tokens, source="unmeasured" if unit.tokens is None else source),
        cost=cost if "amount" in cost else None,
        action_scope=_scope(unit),
    )


def _scope(unit: Unit) -> Json | None:
    def lists(actions: Actions) -> Json:
        return {name: list(tokens) for name, tokens in asdict(actions).items()}

    if (scope := unit.action_scope) is None:
        return None
    spend = scope.spend and present(
        max_spend=scope.spend.max_spend,
        allowed_vendors=list(scope.spend.allowed_vendors),
        currency=scope.spend.currency,
    )
    return lists(scope.allow) | present(spend=spend, deny=scope.deny and lists(scope.deny))
