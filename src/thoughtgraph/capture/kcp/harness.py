"""Reads what kcp-harness posts to `/trace`: its own planner's traces, and denied actions."""

import json
from collections import Counter
from hashlib import sha256
from typing import Annotated, Any, Literal

import msgspec

from thoughtgraph.capture.kcp import link_traces
from thoughtgraph.core.times import parse_time
from thoughtgraph.errors import InputError
from thoughtgraph.ledger import Erase, Event
from thoughtgraph.recorder.tool_calls import resolve_document_path
from thoughtgraph.text import json_input
from thoughtgraph.timeline.facts import ProhibitedFacts, TraceFacts
from thoughtgraph.timeline.projection import TimelineEvent
from thoughtgraph.timeline.rows import ANYONE, Entry
from thoughtgraph.timeline.timeline import Timeline

AGENT = "kcp-harness"

# The only sign, in a gate's detail, that a selected unit may not be loaded.
_HELD = "(loadEligible=false)"

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
_Name = Annotated[str, msgspec.Meta(min_length=1)]


class GateCount(msgspec.Struct):
    """How many units passed and failed one gate."""

    gate: str
    passed: _Count = 0
    failed: _Count = 0


class Signature(msgspec.Struct, rename="camel", omit_defaults=True):
    """The signature that came with a trace, and whether it matched."""

    IDS = ("algorithm", "value", "public_key", "status")

    algorithm: str = ""
    value: str = ""
    public_key: str = ""
    key_id: str | None = None
    # The result of checking it on arrival. The stored trace is redacted, so no later check works.
    status: str = ""


class Check(msgspec.Struct, frozen=True, array_like=True):
    """One gate's verdict on a unit."""

    gate: str
    passed: bool
    detail: str


class ReceivedUnit(msgspec.Struct, array_like=True):
    """One unit of a received trace, with the gate that stopped it."""

    id: str
    path: str | None
    # Null for a selected unit.
    gate: str | None
    score: float | None
    # Places in the trace's list of checks, most of which are the same for many units.
    checks: list[int]
    deny: dict[str, list[str]] | None = None


class ReceivedTrace(TimelineEvent, kw_only=True):
    """A trace that kcp-harness made, as it is stored."""

    KIND = "received_trace"
    ERASE = Erase.AND_BLOCK

    task: str
    manifest: str | None = None
    as_of: str | None = None
    gates: list[GateCount]
    checks: list[Check]
    units: list[ReceivedUnit]
    signature: Signature | None = None

    def record(self, event: Event, timeline: Timeline) -> None:
        session, entry = self.session_in(timeline, event), self.entry(event)
        if self.cwd:
            entry.facts_as(TraceFacts).sent_from = self.cwd, session.name
        timeline.put(session, entry)
        if self.cwd:
            link_traces.link(timeline, event.seq)

    def entry(self, event: Event) -> Entry:
        gates = [held.gate if (held := self.held_by(unit)) else unit.gate for unit in self.units]
        chosen = [unit for unit, gate in zip(self.units, gates, strict=True) if gate is None]
        facts = TraceFacts(
            selected=len(chosen),
            skipped=len(gates) - len(chosen),
            manifest=self.manifest,
            units=[unit.id for unit in chosen],
            paths=[resolve_document_path(self.manifest, unit.path, self.cwd) for unit in chosen],
            versions=[None] * len(chosen),
            stopped=Counter(filter(None, gates)),
        )
        entry = self.entry_for(event, "trace", self.task, facts)
        entry.pending = ANYONE
        return entry

    def held_by(self, unit: ReceivedUnit) -> Check | None:
        """The gate that let a selected unit into the plan, but not into the agent's hands."""
        checks = (self.checks[number] for number in unit.checks if unit.gate is None)
        return next((check for check in checks if check.detail.endswith(_HELD)), None)


class ProhibitedAttempt(TimelineEvent, kw_only=True):
    """An action that a deny rule stopped."""

    KIND = "prohibited_attempt"
    ERASE = Erase.AND_BLOCK

    # The tool, path or capability.
    attempted: str
    dimension: str | None = None
    pattern: str | None = None
    playbook: str | None = None
    step: str | None = None
    unit: str | None = None
    binding_source: str | None = None
    acknowledged_by: str | None = None
    correlation_id: str | None = None
    manifest: str | None = None

    def entry(self, event: Event) -> Entry:
        names = ("dimension", "pattern", "playbook", "step", "unit", "binding_source")
        facts = {name: getattr(self, name) for name in (*names, "acknowledged_by")}
        return self.entry_for(event, "prohibited", self.attempted, ProhibitedFacts(**facts))


class _Kind(msgspec.Struct):
    kind: str | None = None


class _WireCheck(msgspec.Struct, frozen=True, gc=False):
    gate: str
    verdict: str = "pass"
    detail: str | None = None


class _WireUnit(msgspec.Struct, gc=False):
    id: str
    outcome: Literal["selected", "skipped"]
    path: str | None = None
    rejected_by: str | None = None
    score: float | None = None
    gates: list[_WireCheck] | None = None
    deny: dict[str, list[str] | None] | None = None


class WireTrace(msgspec.Struct):
    """A trace as kcp-harness posts it."""

    session_id: _Name
    ts: str
    task: str
    units: list[_WireUnit]
    project: str | None = None
    manifest: str | None = None
    as_of: str | None = None
    selected: _Count | None = None
    skipped: _Count | None = None
    gate_summary: list[GateCount] | None = None
    signature: Signature | None = None


class WireAttempt(msgspec.Struct):
    """A denied action as kcp-harness posts it. Some fields have two spellings."""

    token: str
    timestamp: str | None = None
    ts: str | None = None
    playbook_id: str | None = None
    playbook: str | None = None
    step_id: str | None = None
    step: str | None = None
    unit_id: str | None = None
    dimension: str | None = None
    binding_source: str | None = None
    matched_pattern: str | None = None
    acknowledged_by: str | None = None
    correlation_id: str | None = None
    session_id: str | None = None
    project: str | None = None
    manifest: str | None = None


def event_of(raw: bytes) -> Event:
    """Raises InputError, naming the field. A body that is sent twice gets the same key."""
    if json_input.decode(raw, _Kind, "trace").kind == "prohibited_attempt":
        return attempt_event(json_input.decode(raw, WireAttempt, "trace"))
    wire = json_input.decode(raw, WireTrace, "trace")
    if wire.signature is not None:
        wire.signature.status = _check_signature(wire.signature, raw)
    return trace_event(wire)


def _check_signature(signature: Signature, raw: bytes) -> str:
    """The key comes with the event, so this shows that it is whole, and not who sent it."""
    from thoughtgraph.core import ed25519

    key = ed25519.public_key(signature.public_key.encode())
    if key is None or signature.algorithm.lower() != "ed25519":
        return "unverifiable"
    # Numbers stay as they were written, since JavaScript prints them otherwise.
    event = json.loads(raw.decode(errors="replace").lstrip("\ufeff"), parse_float=msgspec.Raw)
    del event["signature"]
    try:
        signed = msgspec.json.encode(event, order="sorted")
    except UnicodeEncodeError:
        return "unverifiable"
    value = ed25519.decoded(signature.value.encode()) or b""
    return "verified" if ed25519.verify_signature(key, value, signed) else "invalid"


def trace_event(wire: WireTrace) -> Event:
    at = _time(wire.ts, "ts")
    # KCP's database drops the signature. Leaving it out of the key makes both copies one event.
    key = _digest(msgspec.structs.replace(wire, signature=None))
    sound = wire.signature is None or wire.signature.status == "verified"
    numbers: dict[_WireCheck, int] = {}
    units = [_unit(unit, numbers) for unit in wire.units]
    body = ReceivedTrace(
        ref=key[:16] if sound else _digest(wire)[:16],
        cwd=wire.project,
        task=wire.task,
        manifest=wire.manifest,
        as_of=wire.as_of,
        gates=wire.gate_summary or [],
        checks=[
            Check(check.gate, check.verdict != "fail", check.detail or "") for check in numbers
        ],
        units=units,
        signature=wire.signature,
    )
    return Event(body, at, "harness", key if sound else _digest(wire), AGENT, wire.session_id)


def _unit(wire: _WireUnit, numbers: dict[_WireCheck, int]) -> ReceivedUnit:
    checks, gate = wire.gates or [], None
    if wire.outcome == "skipped":
        failed = (check.gate for check in checks if check.verdict == "fail")
        gate = wire.rejected_by or next(failed, None) or "unknown"
    deny = {name: listed for name, listed in (wire.deny or {}).items() if listed}
    places = [numbers.setdefault(check, len(numbers)) for check in checks]
    return ReceivedUnit(wire.id, wire.path, gate, wire.score, places, deny or None)


def attempt_event(wire: WireAttempt) -> Event:
    body = ProhibitedAttempt(
        cwd=wire.project,
        attempted=wire.token,
        dimension=wire.dimension,
        pattern=wire.matched_pattern,
        playbook=wire.playbook_id or wire.playbook,
        step=wire.step_id or wire.step,
        unit=wire.unit_id,
        binding_source=wire.binding_source,
        acknowledged_by=wire.acknowledged_by,
        correlation_id=wire.correlation_id,
        manifest=wire.manifest,
    )
    at = _time(wire.timestamp or wire.ts, "timestamp")
    return Event(body, at, "harness", _digest((at, body)), AGENT, wire.session_id)


def _time(text: str | None, field: str) -> int:
    at = parse_time(text)
    if at is None:
        message = f"Expected a time such as 2026-07-06T09:15:02.605Z - at `$.{field}`"
        raise InputError("trace.bad-field", message)
    return at


def _digest(content: Any) -> str:
    return sha256(msgspec.json.encode(content)).hexdigest()
