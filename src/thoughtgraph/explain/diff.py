"""`diff`: how two requests and their verdicts differ."""

from typing import Any

from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.traces import TraceView, UnitView
from thoughtgraph.explain.wording import verdict
from thoughtgraph.text.plural import pluralize


def diff(context: QueryContext, first: str, second: str) -> Answer:
    entries = [context.trace_named(first), context.trace_named(second)]
    old, new = (context.traces.view(context.db, entry.id) for entry in entries)
    traces = [context.fact(entry, f'{entry.ref}, for "{short(entry.text)}"') for entry in entries]
    units = _units(old, new)
    return Answer(
        "Two traces",
        f"{pluralize(len(units), 'unit')} fared differently.",
        [
            Section("Traces", traces),
            Section("The request", _requests(_request_of(old), _request_of(new))),
            Section("Units", units),
        ],
        ok=not units,
    )


def _request_of(trace: TraceView) -> dict[str, Any]:
    manifest = trace.manifest_sha256[:12] if trace.manifest_sha256 else trace.manifest
    return (trace.ask or {"task": trace.task}) | {"manifest": manifest, "profile": trace.profile}


def _requests(old: dict[str, Any], new: dict[str, Any]) -> list[Fact]:
    return [
        Fact(f"{key}: {_plain(old.get(key))}, then {_plain(new.get(key))}")
        for key in old | new
        if old.get(key) != new.get(key)
    ]


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return " and ".join(value) or "none"
    return "none" if value is None else str(value)


def _units(old: TraceView, new: TraceView) -> list[Fact]:
    """A fact for each unit that differs. The units that were gained or lost come first."""
    before = {unit.id: unit for unit in old.units}
    after = {unit.id: unit for unit in new.units}
    changes = (_change(name, before.get(name), after.get(name)) for name in before | after)
    return sorted(filter(None, changes), key=lambda fact: fact.tone is None)


def _change(name: str, was: UnitView | None, now: UnitView | None) -> Fact | None:
    if was and now and was.gate == now.gate:
        how = None if was.gate else _selected_otherwise(was, now)
        return Fact(f"{name}: selected in both, with {how}", about={"unit": name}) if how else None
    fact = Fact(f"{name}: {_state(was)}, then {_state(now)}", about={"unit": name})
    if now and now.detail:
        fact.notes.append(now.detail)
    if now and not now.gate:
        fact.tone = "good"
    elif was and not was.gate:
        fact.tone = "bad"
    return fact


def _selected_otherwise(was: UnitView, now: UnitView) -> str | None:
    if was.score != now.score:
        return f"the score {was.score or 0:.2f}, then {now.score or 0:.2f}"
    if was.sha256 and now.sha256 and was.sha256 != now.sha256:
        return "another text"
    return None


def _state(unit: UnitView | None) -> str:
    return "not in the manifest" if unit is None else verdict(unit.gate)
