"""One view of a trace, whether it was just planned, stored, or sent by another planner."""

from collections import Counter
from typing import Any, Literal

import msgspec

from thoughtgraph.capture.harness import ReceivedTrace, ReceivedUnit
from thoughtgraph.context.traces import PROFILES, Planned, PlannedTrace
from thoughtgraph.gates import Manifest, Trace, Unit, caveats, detail, plan, scan
from thoughtgraph.gates.trace import funnel_of
from thoughtgraph.ledger import Database, read_blob
from thoughtgraph.manifest import from_rules
from thoughtgraph.times import format_time

_MANIFESTS_KEPT = 4


class GateView(msgspec.Struct):
    gate: str
    reached: int
    passed: int


class UnitView(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    outcome: Literal["selected", "skipped"]
    gate: str | None
    score: float | None
    detail: str
    path: str | None
    caveats: list[str] = []
    deny: dict[str, list[str]] | None = None


class TraceView(msgspec.Struct, kw_only=True):
    id: str
    task: str
    at: str | None = None
    call_id: str | None = None
    source: str | None = None
    manifest: str | None
    manifest_sha256: str | None = None
    profile: str | None = None
    as_of: str | None
    ask: dict[str, Any] | None = None
    selected: int = 0
    skipped: int = 0
    warnings: list[str] = []
    funnel: list[GateView]
    units: list[UnitView]

    def __post_init__(self) -> None:
        self.selected = sum(unit.gate is None for unit in self.units)
        self.skipped = len(self.units) - self.selected


def planned_view(planned: Planned) -> TraceView:
    trace, run = planned.trace, planned.trace.run
    return TraceView(
        id=planned.id,
        task=run.ask.task,
        manifest=str(planned.file.path),
        manifest_sha256=planned.file.sha256,
        profile=run.profile.name,
        as_of=run.ask.as_of.isoformat(),
        ask=msgspec.to_builtins(run.ask),
        warnings=list(run.manifest.warnings),
        funnel=[GateView(*row) for row in trace.funnel],
        units=_units(trace),
    )


class StoredTraces:
    """Keeps the last few manifests, since a session's traces mostly share one."""

    def __init__(self) -> None:
        self._manifests: dict[str, Manifest] = {}

    def view(self, db: Database, entry_id: int) -> TraceView:
        sql = "SELECT kind, body, at, source, call_id FROM events WHERE seq = ?"
        ((kind, body, at, source, call_id),) = db.rows(sql, entry_id)
        if kind == ReceivedTrace.KIND:
            view = _received_view(msgspec.json.decode(body, type=ReceivedTrace))
        else:
            view = self._planned_view(db, msgspec.json.decode(body, type=PlannedTrace))
        view.at, view.source, view.call_id = format_time(at), source, call_id
        return view

    def _planned_view(self, db: Database, stored: PlannedTrace) -> TraceView:
        known = self._manifests.pop(stored.rules, None)
        manifest = self._manifests[stored.rules] = known or from_rules(read_blob(db, stored.rules))
        if len(self._manifests) > _MANIFESTS_KEPT:
            del self._manifests[next(iter(self._manifests))]
        again = (plan if known else scan)(manifest, stored.ask, PROFILES[stored.profile])
        gates, warnings = stored.stopped_at(), list(manifest.warnings)
        if gates == [skip and skip.gate for skip in again.verdicts]:
            units = _units(again)
        else:
            units = _recorded_units(stored, manifest)
            warnings.append("The gates now decide otherwise. These are the recorded outcomes.")
        stopped = Counter(filter(None, gates))
        return TraceView(
            id=stored.ref or "",
            task=stored.ask.task,
            manifest=stored.manifest,
            manifest_sha256=stored.source,
            profile=stored.profile,
            as_of=stored.ask.as_of.isoformat(),
            ask=msgspec.to_builtins(stored.ask),
            warnings=warnings,
            funnel=[
                GateView(*row) for row in funnel_of(stored.gates.split(","), len(gates), stopped)
            ],
            units=units,
        )


def _units(trace: Trace) -> list[UnitView]:
    def view(unit: Unit, gate: str | None) -> UnitView:
        outcome: Literal["selected", "skipped"] = "skipped" if gate else "selected"
        found = UnitView(unit.id, outcome, gate, trace.score(unit), detail(trace, unit), unit.path)
        if gate is None:
            found.caveats = caveats(trace, unit)
        return found

    verdicts = zip(trace.run.manifest.units, trace.verdicts, strict=True)
    skipped = [view(unit, skip.gate) for unit, skip in verdicts if skip is not None]
    return [view(unit, None) for unit in trace.run.selected] + skipped


def _recorded_units(stored: PlannedTrace, manifest: Manifest) -> list[UnitView]:
    note = f"as recorded by version {stored.engine} of the gates"
    units = manifest.units
    selected = [
        UnitView(units[at].id, "selected", None, score, note, units[at].path)
        for at, score in stored.selected
    ]
    return selected + [
        UnitView(unit.id, "skipped", gate, None, note, unit.path)
        for unit, gate in zip(units, stored.stopped_at(), strict=True)
        if gate is not None
    ]


def _received_view(trace: ReceivedTrace) -> TraceView:
    units = [_received_unit(trace, unit) for unit in trace.units]
    selected = [unit for unit in units if unit.gate is None]
    selected.sort(key=lambda unit: unit.score or 0, reverse=True)
    return TraceView(
        id=trace.ref or "",
        task=trace.task,
        manifest=trace.manifest,
        as_of=trace.as_of,
        funnel=_received_funnel(trace, units),
        units=selected + [unit for unit in units if unit.gate is not None],
    )


def _received_unit(trace: ReceivedTrace, unit: ReceivedUnit) -> UnitView:
    held = trace.held_by(unit)
    gate = held.gate if held else unit.gate
    checks = (trace.checks[number] for number in unit.checks)
    deciding = held or next((c for c in checks if c.gate == (gate or "relevance")), None)
    reason = (deciding and deciding.detail) or ("the sender gave no reason" if gate else "")
    outcome: Literal["selected", "skipped"] = "selected" if gate is None else "skipped"
    return UnitView(unit.id, outcome, gate, unit.score, reason, unit.path, deny=unit.deny)


def _received_funnel(trace: ReceivedTrace, units: list[UnitView]) -> list[GateView]:
    if not trace.gates:
        stopped = Counter(unit.gate for unit in units if unit.gate)
        names = dict.fromkeys([*(check.gate for check in trace.checks), *stopped])
        return [GateView(*row) for row in funnel_of(list(names), len(units), stopped)]
    # The sender counts a held unit as passing every gate. Here it stops at the one that held it.
    held = Counter(check.gate for unit in trace.units if (check := trace.held_by(unit)))
    rows, gone = [], 0
    for row in trace.gates:
        reached = max(row.passed + row.failed - gone, 0)
        gone += held[row.gate]
        rows.append(GateView(row.gate, reached, max(row.passed - gone, 0)))
    return rows
