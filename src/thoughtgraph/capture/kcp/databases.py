"""Reads KCP's `usage.db` and `memory.db`. Any table, and some columns, may be missing."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

import msgspec

from thoughtgraph.capture.events import SessionInfo, Step
from thoughtgraph.capture.kcp import harness
from thoughtgraph.capture.kcp.usage import Usage
from thoughtgraph.core.times import parse_time
from thoughtgraph.ledger import Event
from thoughtgraph.ledger.external_sqlite import ForeignDatabase
from thoughtgraph.recorder.tool_calls import ARGUMENTS_LIMIT, describe, title_of
from thoughtgraph.text.redact import Redactor

Row = dict[str, Any]
_AGENT = "claude-code"


def recognises(db: ForeignDatabase) -> bool:
    own = {"usage_events", "decision_traces", "prohibited_attempts", "tool_events"}
    return bool(own & db.tables) or "project_dir" in db.columns("sessions")


class KcpReader:
    """Turns the rows of KCP's databases into events, and reports each row that it cannot read."""

    def __init__(self, redactor: Redactor, skip: Callable[[str], None]) -> None:
        self._redactor = redactor
        self._skip = skip
        self._ranks: dict[str, int] = {}
        self._repeats: Counter[int] = Counter()
        self._commands: dict[tuple[str, int], dict[int, int]] = {}

    def events(self, db: ForeignDatabase) -> Iterator[Event]:
        tables: list[tuple[str, Iterator[Row], Callable[[Row], Event]]] = [
            ("sessions", db.rows("sessions"), self._session),
            ("tool_events", db.rows("tool_events"), self._step),
            ("usage_events", db.rows("usage_events"), self._usage),
            ("decision_traces", _with_units(db), _trace),
            ("prohibited_attempts", db.rows("prohibited_attempts"), _attempt),
        ]
        for table, rows, read in tables:
            for row in rows:
                try:
                    yield read(_filled(row))
                except (ValueError, KeyError, TypeError, AttributeError) as error:
                    self._skip(f"{table}, row {row['_row']}: {error}")

    def _session(self, row: Row) -> Event:
        fields = {
            "cwd": row.get("project_dir"),
            "model": row.get("model"),
            "title": title_of(str(row.get("first_message", "")), self._redactor) or None,
            "turns": row.get("turn_count"),
            "calls": row.get("tool_call_count"),
        }
        note = msgspec.convert(fields, SessionInfo, strict=False)
        at = _time(row.get("started_at") or row["scanned_at"])
        return Event(note, at, "kcp", f"{note.turns} {note.calls}", _AGENT, str(row["session_id"]))

    def _step(self, row: Row) -> Event:
        session, at = str(row["session_id"]), _time(row["event_ts"])
        tool, command = str(row.get("tool", "Bash")), str(row["command"])
        fields: Row = describe(tool, {"command": command}, row.get("project_dir"), self._redactor)
        step = Step(tool=tool, guide=str(row.get("manifest_key", "")) or None, **fields)
        step.cwd = row.get("project_dir") and str(row["project_dir"])
        # KCP shows them in the order of their rows.
        rank = self._ranks[session] = max(at * 1000, self._ranks.get(session, 0) + 2)
        step.rank = None if rank == at * 1000 else rank
        # A command is keyed by its place among those of its moment, since a key outlives erasure.
        former = f"{row['event_ts']} {step.command}"
        commands = self._commands.setdefault((session, at), {})
        key = f"{at}#{commands.setdefault(hash(former), len(commands))}"
        return Event(step, at, "kcp", key, _AGENT, session, former_key=former)

    def _usage(self, row: Row) -> Event:
        fields = {
            "type": row["event_type"],
            "project": row.get("project"),
            "unit": row.get("unit_id"),
            "query": self._redactor.preview(str(row.get("query", "")), ARGUMENTS_LIMIT) or None,
            "results": row.get("result_count"),
            "tokens": row.get("token_estimate"),
            "manifest_tokens": row.get("manifest_token_total"),
        }
        usage = msgspec.convert(fields, Usage, strict=False)
        session, at = str(row.get("session_id", "")) or None, _time(row["timestamp"])
        # Rows have no key of their own, and two can be alike to the second.
        key = self._numbered(f"{at} {session} {usage.type} {usage.results} {usage.tokens}")
        former = self._numbered(f"{row['timestamp']} {msgspec.json.encode(usage).decode()}")
        return Event(usage, at, "kcp", key, session=session, former_key=former)

    def _numbered(self, key: str) -> str:
        self._repeats[hash(key)] += 1
        return f"{key} {self._repeats[hash(key)]}"


def _with_units(db: ForeignDatabase) -> Iterator[Row]:
    groups = groupby(db.rows("trace_units", "trace_id, rowid"), key=lambda row: row["trace_id"])
    group = next(groups, None)
    for trace in db.rows("decision_traces"):
        while group and not (isinstance(group[0], int) and group[0] >= trace["_row"]):
            group = next(groups, None)
        yield trace | {"units": list(group[1]) if group and group[0] == trace["_row"] else []}


def _trace(row: Row) -> Event:
    units = [
        unit
        | {
            "id": unit["unit_id"],
            "gates": json.loads(unit.get("gates_json", "[]")),
            "deny": json.loads(unit.get("deny_json", "null")),
        }
        for unit in map(_filled, row["units"])
    ]
    wire = {
        "task": "",
        **row,
        "units": units,
        "selected": row.get("selected_count"),
        "skipped": row.get("skipped_count"),
        "gate_summary": json.loads(row.get("gate_summary_json", "[]")),
    }
    return harness.trace_event(msgspec.convert(wire, harness.WireTrace))


def _attempt(row: Row) -> Event:
    return harness.attempt_event(msgspec.convert(row, harness.WireAttempt))


def _filled(row: Row) -> Row:
    return {name: value for name, value in row.items() if value not in (None, "")}


def _time(written: object) -> int:
    if (at := parse_time(written)) is None:
        raise ValueError(f"{str(written)[:40]!r} is not a time")
    return at
