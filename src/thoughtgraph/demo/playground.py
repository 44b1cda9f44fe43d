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
from thoughtgraph.gates import (
    ENFORCE,
    GATE_MEANINGS,
    Ask,
    Manifest,
    Trace,
    Unit,
    caveats,
    detail,
    scan,
)
from thoughtgraph.gates.model import Temporal
from thoughtgraph.gates.remedy import Search, remedy
from thoughtgraph.text.redact import Redactor

Json = dict[str, Any]


# Among the changes, it names the document whose smallest change is wanted.
EXPLAIN = "explain"


def evaluate(
    manifest: Manifest,
    base_ask: Ask,
    changes: Mapping[str, object],
    search: Search = lambda manifest, ask: None,
) -> Json:
    """`{task, funnel, units}`, or `{errors}` with a message for each change that is unusable.

    A change is named for a field of the ask, such as `budget`, or as `unit.ID.RULE`. Changed rules
    come back as `yaml`, and the smallest change for the document to `explain` as `remedy`.
    """
    asked: Json = {}
    units = dict(manifest.by_id)
    edited: dict[str, list[str]] = {}
    errors = {}
    for key, given in changes.items():
        try:
            if key in ASK_FIELDS:
                asked[key] = fields.read(ASK_FIELDS[key], given)
            elif key != EXPLAIN:
                unit = _edited(units, key, given, manifest, base_ask.currency)
                units[unit.id] = unit
                edited.setdefault(unit.id, []).append(key.rpartition(".")[2])
        except FieldError as error:
            errors[key] = str(error)
    errors |= _impossible_windows(units, edited)
    if errors:
        return {"errors": errors}
    if "task" in asked:
        asked |= {"unit": None, "changing": None, "section": 1}
    ask = replace(base_ask, **asked)
    # As in `plan`, a secret in the task is masked before any gate sees it.
    ask = replace(ask, task=Redactor().text(ask.task))
    manifest = replace(manifest, units=tuple(units.values())) if edited else manifest
    trace = scan(manifest, ask, reading=search(manifest, ask))
    result = _result(trace)
    if edited:
        entries = (fields.as_yaml(units[name], rules) for name, rules in edited.items())
        result["yaml"] = "\n".join(["units:", *entries, ""])
    if (name := str(changes.get(EXPLAIN))) in trace.skipped:
        result["remedy"] = _smallest_change(manifest, ask, name, search)
    return result


def evaluate_json(request: str) -> str:
    """`evaluate` for the browser, which sends `{manifest, ask, changes}`."""
    sent = json.loads(request)
    manifest, ask = rebuild(Manifest, sent["manifest"]), rebuild(Ask, sent["ask"])
    return json.dumps(evaluate(manifest, ask, sent["changes"]))


def describe(
    manifest: Manifest, base_ask: Ask, search: Search = lambda manifest, ask: None
) -> Json:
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
        "units": [_described(unit, manifest) for unit in units],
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
        "result": evaluate(manifest, base_ask, {}, search),
    }


def _edited(
    units: dict[str, Unit], key: str, given: object, manifest: Manifest, currency: str
) -> Unit:
    prefix, _, rest = key.partition(".")
    unit_id, _, rule = rest.rpartition(".")
    if prefix != "unit" or rule not in UNIT_FIELDS:
        raise FieldError("There is no such setting.")
    if unit_id not in units:
        raise FieldError("There is no such document in this manifest.")
    value = fields.read(UNIT_FIELDS[rule], given)
    if rule == "superseded_by" and value and (value == unit_id or value not in units):
        raise FieldError("Name another document in this manifest.")
    return fields.with_rule(units[unit_id], rule, value, manifest, currency)


def _impossible_windows(units: dict[str, Unit], edited: dict[str, list[str]]) -> dict[str, str]:
    errors = {}
    for name, rules in edited.items():
        window = units[name].temporal or Temporal()
        if window.valid_from and window.valid_until and window.valid_until < window.valid_from:
            for rule in {"valid_from", "valid_until"}.intersection(rules):
                errors[f"unit.{name}.{rule}"] = "It would end before it starts."
    return errors


def _smallest_change(manifest: Manifest, ask: Ask, name: str, search: Search) -> Json:
    """The smallest change that lets a unit in: in words, and as field values if those suffice."""
    found = remedy(manifest, ask, name, ENFORCE, search)
    before, after = (_rules(each.by_id[name], each) for each in (manifest, found.manifest))
    changes = {f"unit.{name}.{rule}": text for rule, text in after.items() if text != before[rule]}
    for field in ASK_FIELDS:
        if getattr(found.ask, field) != getattr(ask, field):
            changes[field] = as_text(getattr(found.ask, field))
    tried = evaluate(manifest, ask, changes, search).get("units", ())
    works = any(unit["id"] == name and not unit["gate"] for unit in tried)
    words = [obstacle.change for obstacle in found.obstacles]
    return {"id": name, "words": words, "changes": changes if works else None}


def _rules(unit: Unit, manifest: Manifest) -> dict[str, str]:
    return {name: as_text(fields.rule_of(unit, name, manifest)) for name in UNIT_FIELDS}


def _described(unit: Unit, manifest: Manifest) -> Json:
    rules = _rules(unit, manifest)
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
    hits: Iterable[tuple[str, ...]] = ()
    if skip is None and trace.run.reading:
        match = trace.run.reading.matches[unit.id]
        hits = [match.described, *(passage.words for passage in match.passages)]
    elif skip is None:
        hits = trace.run.matcher.hits(unit)
    return {
        "id": unit.id,
        "outcome": "skipped" if skip else "selected",
        "gate": skip.gate if skip else None,
        "score": trace.score(unit),
        "detail": detail(trace, unit),
        "matched": _distinct(word for part in hits for word in part),
        "caveats": [] if skip else caveats(trace, unit),
    }
