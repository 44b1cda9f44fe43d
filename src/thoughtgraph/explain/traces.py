"""One view of a trace, whether it was just planned, stored, or sent by another planner."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from thoughtgraph.capture.kcp.harness import ReceivedTrace, ReceivedUnit
from thoughtgraph.context.excerpts import GivenSection
from thoughtgraph.context.traces import (
    DELIVERY,
    Choice,
    Planned,
    PlannedTrace,
    caveats,
    detail,
)
from thoughtgraph.core.times import format_time
from thoughtgraph.explain.timeline import is_of_a_vault
from thoughtgraph.gates import Manifest, Trace, plan, scan
from thoughtgraph.gates.trace import funnel_of
from thoughtgraph.kcp.summaries import reference
from thoughtgraph.ledger import Basis, Database, read_blob
from thoughtgraph.manifest import from_rules
from thoughtgraph.recorder.tool_calls import resolve_document_path
from thoughtgraph.timeline.access_index import VAULT
from thoughtgraph.timeline.rows import SELECT_ENTRIES, WAITING_CALL, Entry

_MANIFESTS_KEPT = 16


class GateView(msgspec.Struct):
    """One row of a trace's funnel."""

    gate: str
    reached: int
    passed: int


class UnitView(msgspec.Struct, omit_defaults=True, gc=False):
    """The verdict on one unit, in words."""

    id: str
    outcome: Literal["selected", "skipped"]
    gate: str | None
    score: float | None
    detail: str
    path: str | None
    caveats: list[str] = []
    deny: dict[str, list[str]] | None = None
    # The document's hash, if the document was handed over.
    sha256: str | None = None
    revision: int | None = None
    title: str | None = None
    # The sections that were handed over, if the documents were searched.
    sections: tuple[GivenSection, ...] = ()


class TraceView(msgspec.Struct, kw_only=True):
    """A trace as the terminal, the pages and `--json` show it."""

    id: str
    task: str
    at: str | None = None
    call_id: str | None = None
    subagent: str | None = None
    # How it was put in its session, and how sure that is.
    joined_by: str | None = None
    basis: Basis = "observed"
    source: str | None = None
    # False for a plan that handed nothing over.
    loaded: bool = False
    signature: str | None = None
    manifest: str | None
    manifest_sha256: str | None = None
    profile: str | None = None
    as_of: str | None
    ask: dict[str, Any] | None = None
    selected: int = 0
    skipped: int = 0
    warnings: list[str] = []
    references: list[dict[str, Any]] = []
    funnel: list[GateView]
    units: list[UnitView]

    def __post_init__(self) -> None:
        self.selected = sum(unit.gate is None for unit in self.units)
        self.skipped = len(self.units) - self.selected


def planned_view(planned: Planned) -> TraceView:
    trace, run = planned.trace, planned.trace.run
    units = _units(trace, planned.choices())
    return TraceView(
        id=planned.inputs_id,
        task=run.ask.task,
        signature=planned.signature_note(),
        manifest=planned.file.label,
        manifest_sha256=planned.file.sha256 or None,
        profile=run.profile.name,
        as_of=run.ask.as_of.isoformat(),
        ask=msgspec.to_builtins(run.ask),
        warnings=list(run.manifest.warnings),
        references=[reference(other, run.ask) for other in run.manifest.references],
        funnel=_funnel(run.profile.gate_names, units),
        units=units,
    )


class StoredTraces:
    """Keeps the last few manifests, since a session's traces mostly share one."""

    def __init__(self) -> None:
        self._manifests: dict[object, Manifest] = {}
        self._lock = threading.Lock()

    def body(self, db: Database, entry_id: int) -> PlannedTrace | ReceivedTrace:
        ((kind, body),) = db.rows("SELECT kind, body FROM events WHERE seq = ?", entry_id)
        if kind == ReceivedTrace.KIND:
            return msgspec.json.decode(body, type=ReceivedTrace)
        return msgspec.json.decode(body, type=PlannedTrace)

    def replayable(self, db: Database, entry_id: int) -> PlannedTrace | None:
        """The stored trace, if it can be run again.

        None for another planner's trace, and for the trace of a vault whose history is elsewhere.
        """
        body = self.body(db, entry_id)
        return body if isinstance(body, PlannedTrace) and _has_manifest(db, body) else None

    def view(self, db: Database, entry_id: int) -> TraceView:
        body = self.body(db, entry_id)
        if isinstance(body, ReceivedTrace):
            view = _received_view(body)
        elif _has_manifest(db, body):
            view = self._planned_view(db, body)
        else:
            view = _exported_view(body)
        (entry,) = map(Entry.from_row, db.rows(f"{SELECT_ENTRIES} WHERE id = ?", entry_id))
        view.at = format_time(entry.at)
        view.source = entry.sources
        view.subagent = entry.subagent
        view.call_id = entry.facts.inferred_call or entry.asked_by
        view.joined_by = entry.facts.joined_by
        is_guess = entry.facts.inferred_call or view.joined_by == WAITING_CALL
        view.basis = "inferred" if is_guess else "observed"
        return view

    def unit_ids(self, db: Database, entry_id: int) -> list[str]:
        body = self.body(db, entry_id)
        if isinstance(body, ReceivedTrace):
            return [unit.id for unit in body.units]
        if not _has_manifest(db, body):
            return [choice.id for choice in body.selected]
        return list(self.manifest(db, body).by_id)

    def unit_paths(self, db: Database, entry: Entry) -> dict[str, str | None]:
        """Each unit's file beside its manifest. A vault's records have none."""
        if is_of_a_vault(entry):
            return {}
        body = self.body(db, entry.id)
        if isinstance(body, ReceivedTrace):
            return {
                unit.id: resolve_document_path(body.manifest, unit.path, body.cwd)
                for unit in body.units
            }
        manifest = self.manifest(db, body)
        if (key := f"paths beside {body.manifest}") not in manifest.derived:
            manifest.derived[key] = {
                unit.id: resolve_document_path(body.manifest, unit.path) for unit in manifest.units
            }
        paths: dict[str, str | None] = manifest.derived[key]
        return paths

    def manifest(self, db: Database, stored: PlannedTrace) -> Manifest:
        key = _key(stored)
        with self._lock:
            # Taken out and put back, so that the first is always the one longest unused.
            manifest = self._manifests.pop(key, None) or _manifest_of(db, stored)
            self._manifests[key] = manifest
            if len(self._manifests) > _MANIFESTS_KEPT:
                del self._manifests[next(iter(self._manifests))]
            return manifest

    def run_again(self, db: Database, stored: PlannedTrace) -> Trace:
        planner = plan if _key(stored) in self._manifests else scan
        return planner(self.manifest(db, stored), stored.ask, stored.planner(), stored.reading)

    def _planned_view(self, db: Database, stored: PlannedTrace) -> TraceView:
        again = self.run_again(db, stored)
        manifest = again.run.manifest
        warnings = list(manifest.warnings)
        if reproduces(again, stored):
            units = _units(again, stored.selected)
        else:
            units = _recorded_units(stored, manifest)
            warnings.append("The gates now decide otherwise. These are the recorded outcomes.")
        view = _stored_view(stored, units, warnings)
        view.references = [reference(other, stored.ask) for other in manifest.references]
        return view


def reproduces(again: Trace, stored: PlannedTrace) -> bool:
    run = again.run
    scores = [run.score_of(unit) for unit in run.selected]
    gates = [skip.gate if skip else None for skip in again.verdicts]
    return scores == [choice.score for choice in stored.selected] and gates == stored.stopped_at()


def by_interest(units: list[UnitView]) -> list[UnitView]:
    """The selected, then those that a rule stopped, and last those that were beside the point."""
    return sorted(units, key=lambda unit: (unit.gate is not None, unit.gate == "relevance"))


def _stored_view(stored: PlannedTrace, units: list[UnitView], warnings: list[str]) -> TraceView:
    return TraceView(
        id=stored.ref or "",
        task=stored.ask.task,
        loaded=stored.loaded,
        signature=stored.signature,
        manifest=stored.manifest,
        manifest_sha256=stored.source,
        profile=stored.profile,
        as_of=stored.ask.as_of.isoformat(),
        ask=msgspec.to_builtins(stored.ask),
        warnings=warnings,
        funnel=_funnel(stored.gates.split(","), units),
        units=units,
    )


def _exported_view(stored: PlannedTrace) -> TraceView:
    """An export says how many records each gate stopped, and not which."""
    warning = "This vault's history is in another ledger, so the skipped records have no names."
    units = [_chosen(choice, "as recorded") for choice in stored.selected]
    for number, gate in enumerate(stored.stopped_at(), start=1):
        if gate:
            units.append(UnitView(f"record {number}", "skipped", gate, None, "as recorded", None))
    return _stored_view(stored, units, [warning])


def _has_manifest(db: Database, stored: PlannedTrace) -> bool:
    if stored.position is None:
        return True
    partition = f"{stored.manifest.removeprefix(VAULT)}/private"
    revision = "SELECT 1 FROM revisions WHERE seq = ? AND partition = ?"
    return bool(db.value(revision, stored.position, partition))


def _key(stored: PlannedTrace) -> object:
    if stored.rules:
        return stored.rules
    return stored.manifest, stored.position, stored.ask.as_of, *stored.barred.items()


def _manifest_of(db: Database, stored: PlannedTrace) -> Manifest:
    if stored.position is None:
        return from_rules(read_blob(db, stored.rules or ""))
    from thoughtgraph.vault.read.as_manifest import manifest_at

    return manifest_at(db, stored.manifest, stored.position, stored.barred, stored.ask.as_of)


def _funnel(gates: Sequence[str], units: list[UnitView]) -> list[GateView]:
    stopped = Counter(unit.gate for unit in units if unit.gate)
    names = [*gates, DELIVERY] if stopped[DELIVERY] else gates
    return [GateView(*row) for row in funnel_of(names, len(units), stopped)]


def _units(trace: Trace, choices: list[Choice]) -> list[UnitView]:
    chosen = []
    for unit, choice in zip(trace.run.selected, choices, strict=True):
        chosen.append(_chosen(choice, detail(trace, unit)))
        chosen[-1].caveats, chosen[-1].title = caveats(trace, unit), unit.title
    return sorted(chosen, key=lambda unit: unit.gate is not None) + [
        UnitView(
            unit.id,
            "skipped",
            skip.gate,
            trace.score(unit),
            detail(trace, unit),
            unit.path,
            title=unit.title,
        )
        for unit, skip in zip(trace.run.manifest.units, trace.verdicts, strict=True)
        if skip is not None
    ]


def _chosen(choice: Choice, matched: str) -> UnitView:
    outcome: Literal["selected", "skipped"] = "skipped" if choice.gate else "selected"
    view = UnitView(
        choice.id, outcome, choice.gate, choice.score, choice.reason or matched, choice.path
    )
    view.sha256, view.revision = choice.sha256, choice.revision
    view.sections = choice.sections
    if choice.repeated:
        view.detail += ". Not sent again: the session still had it"
    return view


def _recorded_units(stored: PlannedTrace, manifest: Manifest) -> list[UnitView]:
    note = f"as recorded by version {stored.engine} of the gates"
    return [_chosen(choice, note) for choice in stored.selected] + [
        UnitView(unit.id, "skipped", gate, None, note, unit.path)
        for unit, gate in zip(manifest.units, stored.stopped_at(), strict=False)
        if gate is not None
    ]


def _received_view(trace: ReceivedTrace) -> TraceView:
    units = [_received_unit(trace, unit) for unit in trace.units]
    selected = [unit for unit in units if unit.gate is None]
    selected.sort(key=lambda unit: unit.score or 0, reverse=True)
    return TraceView(
        id=trace.ref or "",
        task=trace.task,
        signature=trace.signature.status if trace.signature else None,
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
