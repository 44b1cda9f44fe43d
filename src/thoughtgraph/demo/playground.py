"""Runs the gates on a manifest and an ask that a visitor has changed.

Pure, and free of dependencies: the same code answers on the server and under Pyodide.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from thoughtgraph.demo import fields
from thoughtgraph.demo.fields import ASK_FIELDS, UNIT_FIELDS, FieldError, as_text
from thoughtgraph.demo.rebuild import rebuild
from thoughtgraph.gates import GATE_MEANINGS, Ask, Manifest, Trace, Unit, caveats, detail, scan
from thoughtgraph.text.redact import Redactor

Json = dict[str, Any]


def evaluate(manifest: Manifest, base_ask: Ask, changes: Mapping[str, object]) -> Json:
    """`{task, funnel, units}`, or `{errors}` with a message for each change that is unusable.

    A change is named for a field of the ask, such as `budget`, or as `unit.ID.RULE`.
    """
    asked: Json = {}
    units = dict(manifest.by_id)
    errors = {}
    for key, given in changes.items():
        try:
            if key in ASK_FIELDS:
                asked[key] = fields.read(ASK_FIELDS[key], given)
            else:
                unit = _edited(units, key, given, base_ask.currency)
                units[unit.id] = unit
        except FieldError as error:
            errors[key] = str(error)
    if errors:
        return {"errors": errors}
    ask = replace(base_ask, **asked)
    # As in `plan`, a secret in the task is masked before any gate sees it.
    ask = replace(ask, task=Redactor().text(ask.task))
    return _result(scan(replace(manifest, units=tuple(units.values())), ask))


def evaluate_json(request: str) -> str:
    """`evaluate` for the browser, which sends `{manifest, ask, changes}`."""
    sent = json.loads(request)
    manifest, ask = rebuild(Manifest, sent["manifest"]), rebuild(Ask, sent["ask"])
    return json.dumps(evaluate(manifest, ask, sent["changes"]))


def describe(manifest: Manifest, base_ask: Ask) -> Json:
    """The `model` that playground.js draws, with the result before any change."""
    units = manifest.units
    payments = [manifest.payment, *(unit.payment for unit in units)]
    methods = [
        name
        for block in filter(None, payments)
        for name in [method.type for method in block.methods] or [block.tier or "free"]
    ]
    priced = [fields.priced_method(unit.payment or manifest.payment) for unit in units]
    return {
        "ask": {name: as_text(getattr(base_ask, name)) for name in ASK_FIELDS},
        "currency": base_ask.currency,
        "gates": GATE_MEANINGS,
        "units": [_described(unit) for unit in units],
        "choices": {
            "role": _distinct(role for unit in units for role in unit.audience),
            "credentials": _distinct(scope for unit in units for scope in unit.auth_scope),
            "payment_methods": _distinct(name for name in methods if name != "free"),
            "attestation": _distinct(manifest.trusted_providers),
        },
        # What it would take to load everything, which is as far as a slider need go.
        "totals": {
            "max_units": len(units),
            "budget": float(sum(method.price or 0 for method in priced if method)),
            "context_budget": manifest.tokens,
        },
        "result": evaluate(manifest, base_ask, {}),
    }


def _edited(units: dict[str, Unit], key: str, given: object, currency: str) -> Unit:
    prefix, _, rest = key.partition(".")
    unit_id, _, rule = rest.rpartition(".")
    if prefix != "unit" or rule not in UNIT_FIELDS:
        raise FieldError("There is no such setting.")
    if unit_id not in units:
        raise FieldError("There is no such document in this manifest.")
    value = fields.read(UNIT_FIELDS[rule], given)
    if rule == "superseded_by" and value and (value == unit_id or value not in units):
        raise FieldError("Name another document in this manifest.")
    return fields.with_rule(units[unit_id], rule, value, currency)


def _described(unit: Unit) -> Json:
    rules = {name: as_text(fields.rule_of(unit, name)) for name in UNIT_FIELDS}
    return {"id": unit.id, "intent": unit.intent, "kind": unit.kind, "rules": rules}


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted(set(names))


def _result(trace: Trace) -> Json:
    by_id = trace.run.manifest.by_id
    return {
        "task": trace.run.ask.task,
        "funnel": [row._asdict() for row in trace.funnel],
        "units": [_verdict(trace, by_id[name]) for name in (*trace.selected, *trace.skipped)],
    }


def _verdict(trace: Trace, unit: Unit) -> Json:
    skip = trace.skipped.get(unit.id)
    hits = () if skip else trace.run.matcher.hits(unit)
    return {
        "id": unit.id,
        "outcome": "skipped" if skip else "selected",
        "gate": skip.gate if skip else None,
        "score": trace.score(unit),
        "detail": detail(trace, unit),
        "matched": _distinct(word for part in hits for word in part),
        "caveats": [] if skip else caveats(trace, unit),
    }
