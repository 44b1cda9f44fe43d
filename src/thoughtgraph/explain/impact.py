"""`impact`: who was given or read something, and what they did afterwards."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from thoughtgraph.core.times import format_time
from thoughtgraph.decisions import tables
from thoughtgraph.explain.answers import Answer, Fact, Section
from thoughtgraph.explain.file_revisions import FileRevisions, is_instruction_file
from thoughtgraph.explain.impact_lines import edits_drawing_on, standing_lines
from thoughtgraph.explain.impact_revision import WantedRevision, name_and_revision
from thoughtgraph.explain.impact_subject import Subject, find_subject
from thoughtgraph.explain.query_context import (
    RECEIVED,
    UNLIMITED,
    QueryContext,
    RecordNow,
    Use,
)
from thoughtgraph.explain.reliance import Version, reliances
from thoughtgraph.explain.timeline import WROTE_A_FILE, touches_by
from thoughtgraph.explain.wording import describe, review_notes, session_use_fact
from thoughtgraph.text.plural import pluralize
from thoughtgraph.text.redact import storable
from thoughtgraph.timeline.rows import Entry


class _Reach(NamedTuple):
    uses: int
    sessions: int
    # The most entries to look at in each session.
    entries: int
    # The most facts to list in each section.
    listed: int
    in_brief: int
    # The files that are blamed.
    files: int


_USUAL = _Reach(uses=1000, sessions=100, entries=200, listed=100, in_brief=10, files=20)
_EVERYTHING = _Reach(*[UNLIMITED] * len(_Reach._fields))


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
    name, version = name_and_revision(context, storable(thing))
    subject = find_subject(context, name, manifest, vault, reach.uses)
    wanted = WantedRevision(context, version, subject.uses, subject.path)
    received = [use for use in subject.uses if wanted.may_be_had_by(use)]
    if subject.record:
        for dependent, _ in subject.record.dependents:
            received += context.uses(
                "record", dependent, subject.record.vault, RECEIVED, reach.uses
            )
    by_session: dict[int, list[Use]] = defaultdict(list)
    for use in received:
        by_session[use.entry.session].append(use)
    manifests = {use.touch.place for use in subject.uses if use.touch.kind == "unit"}

    sessions, sequel = [], _Sequel()
    for uses in list(by_session.values())[: reach.sessions]:
        first = min(uses, key=lambda use: use.entry.rank)
        sessions.append(fact := _session_fact(context, subject, uses, wanted if version else None))
        if len(manifests) > 1 and first.touch.kind == "unit":
            fact.notes.append(f"That is the unit in {first.touch.place or 'an unnamed manifest'}.")
        _follow(context, first.entry, uses, reach.entries, sequel)
    probable = _probably_given(context, subject, by_session, wanted)
    standing = standing_lines(context, edits_drawing_on(context, received), reach.files)

    changes = [session_use_fact(context, use) for use in sequel.written[: reach.listed]]
    dependents = _dependents(subject.record)
    decisions = len(sequel.relied) + len(sequel.other_decisions)
    summary = (
        f"{pluralize(len(by_session), 'session')} received or read it. Afterwards they made"
        f" {pluralize(decisions, 'decision')} and {pluralize(len(sequel.written), 'change')}."
    )
    if standing.lines:
        places = pluralize(len(standing.lines), "place")
        summary += f" Lines that drew on it still stand at HEAD, in {places}."
    if probable:
        summary += f" {pluralize(len(probable), 'more session')} probably had it from the start."
    if len(manifests) > 1:
        summary += f" {len(manifests):,} manifests have a unit of that id: its file names just one."
    if (
        sequel.is_cut
        or standing.is_cut
        or len(subject.uses) >= reach.uses
        or len(by_session) > len(sessions)
    ):
        summary += " There may be more; --all finds every one."
    return Answer(
        f"Impact of {subject.label}@{version}" if version else f"Impact of {subject.label}",
        summary,
        [
            Section.of("Lines that drew on it and still stand", standing.lines, reach.listed),
            Section.of("Other edits that drew on it", standing.gone, reach.in_brief),
            Section("Sessions", sessions, len(by_session) - len(sessions)),
            Section.of("Sessions that probably had it", probable, reach.in_brief),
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
            "lines": len(standing.lines),
            "dependents": len(dependents),
        },
    )


def _session_fact(
    context: QueryContext, subject: Subject, uses: list[Use], wanted: WantedRevision | None
) -> Fact:
    first = min(uses, key=lambda use: use.entry.rank)
    fact = session_use_fact(context, first)
    if subject.record and first.touch.kind == "record" and first.touch.name != subject.record.id:
        fact.notes.append(f"That record depends on {subject.record.id}.")
    elif wanted and not wanted.is_known_for(first):
        fact.notes.append("Which revision that was is not known.")
    return fact


def _probably_given(
    context: QueryContext, subject: Subject, known: Container[int], wanted: WantedRevision
) -> list[Fact]:
    """Sessions whose host loads this file at the start, and does not record that."""
    location = context.locate(subject.path) if subject.path else None
    if location is None or not is_instruction_file(location.path):
        return []
    names, revisions, facts = (
        context.repositories.sessions_in(location.repository),
        FileRevisions(context),
        [],
    )
    rows = context.db.rows_in("SELECT started, id FROM sessions WHERE name IN (...)", among=names)
    for _, number in sorted(rows, reverse=True):
        session = None if number in known else context.session(number)
        found = revisions.unrecorded_instructions(session) if session else None
        if session and found and found.path == location.path and wanted.may_be(found.blob):
            text = f"Session {session.name} was probably given {found.path}"
            at, about = format_time(session.started), {"session": session.name}
            facts.append(Fact(text, "inferred", at, notes=[found.note()], about=about))
    return facts


def _follow(
    context: QueryContext, first: Entry, uses: list[Use], most: int, sequel: _Sequel
) -> None:
    """Adds what one session did from that entry on."""

    # What one sub-agent read reaches the main thread in its report, and no other sub-agent.
    threads = {use.entry.subagent for use in uses}

    def afterwards(which: str) -> list[Entry]:
        found = context.entries(
            f"e.session = ? AND e.rank >= ? AND e.origin IS NULL AND ({which})"
            " ORDER BY e.rank, e.id LIMIT ?",
            *(first.session, first.rank, most),
        )
        sequel.is_cut |= len(found) == most
        return [each for each in found if None in threads or each.subagent in (None, *threads)]

    entries = afterwards(f"e.kind IN ('decision', 'write') OR ({WROTE_A_FILE})")
    decisions = [each for each in entries if each.kind == "decision"]
    if sequel.is_cut:
        # A long run of edits must not hide a decision.
        decisions = afterwards("e.kind = 'decision'")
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
