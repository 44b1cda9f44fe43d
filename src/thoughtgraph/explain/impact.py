"""`impact`: who was given or read something, and what they did afterwards."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from thoughtgraph.decisions import tables
from thoughtgraph.explain.answers import Answer, Fact, Section
from thoughtgraph.explain.query_context import (
    RECEIVED,
    UNLIMITED,
    QueryContext,
    RecordNow,
    Use,
    ambiguous,
    one_record,
)
from thoughtgraph.explain.reliance import Version, reliances
from thoughtgraph.explain.timeline import WROTE_A_FILE, touches_by
from thoughtgraph.explain.wording import describe, review_notes, session_use_fact
from thoughtgraph.text.plural import pluralize
from thoughtgraph.text.redact import storable
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.rows import Entry


class _Reach(NamedTuple):
    uses: int
    sessions: int
    # In each session.
    entries: int
    # In each section.
    listed: int


_USUAL = _Reach(uses=1000, sessions=100, entries=200, listed=100)
_EVERYTHING = _Reach(UNLIMITED, UNLIMITED, UNLIMITED, UNLIMITED)


class _Subject(NamedTuple):
    label: str
    uses: list[Use]
    record: RecordNow | None = None


@dataclass
class _Sequel:
    """What the sessions did once they had it."""

    relied: list[Fact] = field(default_factory=list)
    other_decisions: list[Fact] = field(default_factory=list)
    written: list[Use] = field(default_factory=list)
    is_cut: bool = False


def impact(
    context: QueryContext,
    thing: str,
    *,
    manifest: str | None = None,
    vault: str = "",
    everything: bool = False,
) -> Answer:
    """`manifest` or `vault` tells a unit or record from others that have the same id."""
    reach = _EVERYTHING if everything else _USUAL
    name, version = _name_and_version(storable(thing))
    if vault and (copies := [each for each in context.records(name) if each.vault == vault]):
        subject = _record(context, name, copies, reach.uses)
    else:
        subject = _subject(context, name, manifest, reach.uses)
    by_session: dict[int, list[Use]] = defaultdict(list)
    for use in subject.uses:
        if _may_be_of(version, use):
            by_session[use.entry.session].append(use)
    manifests = {use.touch.place for use in subject.uses if use.touch.kind == "unit"}

    sessions, sequel = [], _Sequel()
    for uses in list(by_session.values())[: reach.sessions]:
        first = min(uses, key=lambda use: use.entry.rank)
        sessions.append(fact := session_use_fact(context, first))
        if version and not first.touch.version:
            fact.notes.append("Which revision that was is not known.")
        if len(manifests) > 1 and first.touch.kind == "unit":
            fact.notes.append(f"That is the unit in {first.touch.place or 'an unnamed manifest'}.")
        _follow(context, first.entry, uses, reach.entries, sequel)

    changes = [session_use_fact(context, use) for use in sequel.written[: reach.listed]]
    dependents = _dependents(subject.record)
    decisions = len(sequel.relied) + len(sequel.other_decisions)
    summary = (
        f"{pluralize(len(by_session), 'session')} received or read it. Afterwards they made"
        f" {pluralize(decisions, 'decision')} and {pluralize(len(sequel.written), 'change')}."
    )
    if len(manifests) > 1:
        summary += f" {len(manifests):,} manifests have a unit of that id: its file names just one."
    if sequel.is_cut or len(subject.uses) >= reach.uses or len(by_session) > len(sessions):
        summary += " There may be more; --all finds every one."
    return Answer(
        f"Impact of {subject.label}@{version}" if version else f"Impact of {subject.label}",
        summary,
        [
            Section("Sessions", sessions, len(by_session) - len(sessions)),
            Section.of("Decisions that had it in their deliberation", sequel.relied, reach.listed),
            Section.of(
                "Other decisions made afterwards in those sessions",
                sequel.other_decisions,
                reach.listed,
            ),
            Section(
                "Written afterwards in those sessions", changes, len(sequel.written) - len(changes)
            ),
            Section.of("Records that depend on it", dependents, reach.listed),
        ],
        figures={
            "sessions": len(by_session),
            "decisions": decisions,
            "written": len(sequel.written),
            "dependents": len(dependents),
        },
    )


def _name_and_version(thing: str) -> tuple[str, str]:
    pinned = re.fullmatch(r"(.+)@([0-9a-fA-F]{1,64})", thing)
    return (pinned[1], pinned[2].lower()) if pinned else (thing, "")


def _may_be_of(version: str, use: Use) -> bool:
    """A direct read has no version, and so may have been of this one."""
    had = use.touch.version
    if not version or not had:
        return True
    return had == version if use.touch.kind == "record" else had.startswith(version)


def _subject(context: QueryContext, name: str, manifest: str | None, reach: int) -> _Subject:
    """A unit, else a record by its id, else a file, else a record by another name."""
    if given := context.uses("unit", name, manifest, RECEIVED, reach):
        files = {path for use in given if (path := _file_of(name, use.entry))}
        reads = [use for path in files for use in context.file_uses(path, ["read"], reach)]
        return _Subject(f"unit {name}", given + reads)
    records = context.records(name)
    if exact := [record for record in records if record.id == name]:
        return _record(context, name, exact, reach)
    path = context.file_named(name, (*RECEIVED, "wrote"))
    if path and all(record.path != path for record in records):
        return _Subject(path, context.file_uses(path, RECEIVED, reach))
    if records:
        return _record(context, name, records, reach)
    return _unit_never_given(context, name, reach)


def _file_of(unit: str, trace: Entry) -> str | None:
    files = dict(
        zip(trace.facts_as(TraceFacts).units, trace.facts_as(TraceFacts).paths, strict=True)
    )
    return files.get(unit)


def _record(context: QueryContext, name: str, copies: list[RecordNow], reach: int) -> _Subject:
    record, uses = one_record(name, copies), []
    for copy in copies:
        uses += context.uses("record", copy.id, copy.vault, RECEIVED, reach)
        uses += context.file_uses(copy.path, ["read"], reach)
    return _Subject(f"record {record.id}", uses, record)


def _unit_never_given(context: QueryContext, name: str, reach: int) -> _Subject:
    """A unit that every trace withheld can still have been read. Its id may be shortened."""
    files: dict[str, str | None] = {}
    for trace in context.latest_traces():
        files = context.traces.unit_paths(context.db, trace) | files
        if name in files:
            break
    fitting = [name] if name in files else [unit for unit in files if unit.startswith(name)]
    if len(fitting) > 1:
        raise ambiguous(name, fitting)
    if not fitting:
        return _record_of_an_export(context, name, files, reach)
    (unit,) = fitting
    uses = context.uses("unit", unit, None, RECEIVED, reach)
    if path := files[unit]:
        uses += context.file_uses(path, ["read"], reach)
    return _Subject(f"unit {unit}", uses)


def _record_of_an_export(
    context: QueryContext, name: str, units: dict[str, str | None], reach: int
) -> _Subject:
    """An export has the uses of a record, and not its vault."""
    if uses := context.uses("record", name, None, RECEIVED, reach):
        return _Subject(f"record {name}", uses)
    raise context.unknown(name, "unit, record or file", units)


def _follow(
    context: QueryContext, first: Entry, uses: list[Use], most: int, sequel: _Sequel
) -> None:
    """Adds what one session did from that entry on."""

    def afterwards(which: str) -> list[Entry]:
        return context.entries(
            f"e.session = ? AND e.rank >= ? AND e.origin IS NULL AND ({which})"
            " ORDER BY e.rank, e.id LIMIT ?",
            *(first.session, first.rank, most),
        )

    entries = afterwards(f"e.kind IN ('decision', 'write') OR ({WROTE_A_FILE})")
    decisions = [each for each in entries if each.kind == "decision"]
    if len(entries) == most:
        # A long run of edits must not hide a decision.
        decisions = afterwards("e.kind = 'decision'")
        sequel.is_cut = True
    _add_decisions(context, decisions, uses, sequel)
    first_changes: dict[tuple[str, str], Use] = {}
    for entry in entries:
        for touch in touches_by(entry):
            if touch.action == "wrote":
                first_changes.setdefault((touch.name, touch.place), Use(touch, entry))
    sequel.written += first_changes.values()


def _add_decisions(
    context: QueryContext, decisions: list[Entry], uses: list[Use], sequel: _Sequel
) -> None:
    received = {Version.of(touch) for touch, _ in uses}
    traces = {entry.ref for _, entry in uses if entry.kind == "trace"}
    stored = tables.by_seq(context.db, [entry.id for entry in decisions])
    for entry in decisions:
        made = stored[entry.id]
        links = [link for version, link in reliances(made) if version in received]
        links += [each["link"] for each in made.tracked_inputs if each.get("trace") in traces]
        # A session named for a day is only a place for what had none, and joins nothing.
        if not links and entry.facts.joined_by == "unattributed":
            continue
        notes = review_notes(context, made)
        fact = context.fact(
            entry,
            describe(entry),
            "observed" if "observed" in links else "inferred",
            tone="warn" if notes else None,
            notes=notes,
        )
        (sequel.relied if links else sequel.other_decisions).append(fact)


def _dependents(record: RecordNow | None) -> list[Fact]:
    if record is None:
        return []
    return [
        Fact(f"{title} ({name})", "observed", about={"record": name, "vault": record.vault})
        for name, title in record.dependents
    ]
