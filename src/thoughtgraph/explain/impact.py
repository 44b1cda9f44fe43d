"""`impact`: who was given or read something, and what they did afterwards."""

import re

from thoughtgraph.capture.entries import Entry
from thoughtgraph.capture.touches import Touch, last_name, touches_of
from thoughtgraph.decisions import tables
from thoughtgraph.explain.answers import Answer, Fact, Section
from thoughtgraph.explain.decisions import reliances, review_flags
from thoughtgraph.explain.inquiry import Inquiry, RecordNow, ambiguous
from thoughtgraph.explain.why import describe, touch_fact
from thoughtgraph.plural import counted

_RECEIVED = ("given", "planned", "read", "found")
_TOUCHES, _SESSIONS, _MOST = 1000, 100, 100
_Found = list[tuple[Touch, Entry]]


def impact(inquiry: Inquiry, thing: str, *, everything: bool = False) -> Answer:
    pinned = re.fullmatch(r"(.+)@([0-9a-fA-F]{1,64})", thing)
    name, version = (pinned[1], pinned[2].lower()) if pinned else (thing, "")
    reach, most = (2**31, None) if everything else (_TOUCHES, _MOST)
    label, found, record = _received(inquiry, name, reach)
    partial = len(found) >= reach
    if version:
        found = [
            (t, e)
            for t, e in found
            if (t.version == version if t.kind == "record" else t.version.startswith(version))
        ]
    by_session: dict[int, _Found] = {}
    for touch, entry in found:
        by_session.setdefault(entry.session, []).append((touch, entry))
    sessions, written = [], []
    relied: list[Fact] = []
    later: list[Fact] = []
    for pairs in list(by_session.values())[: None if everything else _SESSIONS]:
        touch, first = min(pairs, key=lambda pair: pair[1].rank)
        sessions.append(_session_fact(inquiry, touch, first))
        after = inquiry.entries(
            "e.session = ? AND e.rank >= ? AND e.origin IS NULL AND (e.kind IN ('decision',"
            " 'write')"
            " OR (e.kind = 'step' AND e.facts LIKE ?)) ORDER BY e.rank, e.id LIMIT ?",
            *(first.session, first.rank, '%"wrote":["%', reach if everything else 200),
        )
        for fact, linked in _decisions(
            inquiry, [each for each in after if each.kind == "decision"], pairs
        ):
            (relied if linked else later).append(fact)
        written += _written([each for each in after if each.kind != "decision"])
    dependents = (
        [
            Fact(f"{title} ({other})", "observed", about={"record": other, "vault": record.vault})
            for other, title in record.dependents
        ]
        if record
        else []
    )
    changes = [_session_fact(inquiry, *each) for each in written[:most]]
    figures = {
        "sessions": len(by_session),
        "decisions": len(relied) + len(later),
        "written": len(written),
        "dependents": len(dependents),
    }
    limited = (
        " These are the latest; --all finds every one."
        if partial or len(by_session) > len(sessions)
        else ""
    )
    return Answer(
        f"Impact of {label}{f'@{version}' if version else ''}",
        f"{counted(len(by_session), 'session')} received or read it. Afterwards they made"
        f" {counted(figures['decisions'], 'decision')} and"
        f" {counted(len(written), 'change')}.{limited}",
        [
            Section("Sessions", sessions, len(by_session) - len(sessions)),
            Section.of("Decisions that had it in their deliberation", relied, most),
            Section.of("Other decisions made afterwards in those sessions", later, most),
            Section("Written afterwards in those sessions", changes, len(written) - len(changes)),
            Section.of("Records that depend on it", dependents, most),
        ],
        figures=figures,
    )


def _received(inquiry: Inquiry, name: str, reach: int) -> tuple[str, _Found, RecordNow | None]:
    """With the direct reads of a unit's or a record's file."""
    if found := inquiry.touches("unit", name, None, _RECEIVED, reach):
        paths = {
            path
            for _, e in found
            for unit, path in zip(e.facts["units"], e.facts["paths"], strict=True)
            if unit == name and path
        }
        direct = [
            pair
            for path in paths
            for pair in inquiry.touches("file", last_name(path), path, ["read"], reach)
        ]
        return f"unit {name}", found + direct, None
    records = inquiry.records(name)
    exact = [record for record in records if record.id == name]
    if not exact and (path := inquiry.file_named(name, (*_RECEIVED, "wrote"))):
        return path, inquiry.touches("file", last_name(path), path, _RECEIVED, reach), None
    if len({record.id for record in exact or records}) > 1:
        raise ambiguous(name, [f"{record.id} ({record.title})" for record in records])
    for record in exact or records:
        found += inquiry.touches("record", record.id, record.vault, _RECEIVED, reach)
        found += inquiry.touches("file", last_name(record.path), record.path, ["read"], reach)
    if records:
        return f"record {(exact or records)[0].id}", found, (exact or records)[0]
    return _never_given(inquiry, name, reach)


def _never_given(inquiry: Inquiry, name: str, reach: int) -> tuple[str, _Found, None]:
    """A unit that every trace withheld can still have been read."""
    known: dict[str, tuple[str, str | None]] = {}
    for entry in inquiry.latest_traces():
        known |= {
            unit: (unit, path)
            for unit, path in inquiry.traces.unit_paths(inquiry.db, entry).items()
        }
        if name in known:
            break
    fitting = (
        [known[name]]
        if name in known
        else [pair for unit, pair in known.items() if unit.startswith(name)]
    )
    if len(fitting) != 1:
        raise (
            ambiguous(name, [unit for unit, _ in fitting])
            if fitting
            else inquiry.unknown(name, "unit, record or file", known)
        )
    ((unit, path),) = fitting
    direct = inquiry.touches("file", last_name(path), path, ["read"], reach) if path else []
    return f"unit {unit}", inquiry.touches("unit", unit, None, _RECEIVED, reach) + direct, None


def _decisions(inquiry: Inquiry, entries: list[Entry], pairs: _Found) -> list[tuple[Fact, bool]]:
    received = {(touch.kind, touch.name, touch.place, touch.version) for touch, _ in pairs}
    traces = {entry.ref for _, entry in pairs if entry.kind == "trace"}
    facts = []
    for entry, made in zip(
        entries, tables.by_seq(inquiry.db, [each.id for each in entries]).values(), strict=True
    ):
        links = [each.link for each in reliances(made) if each[:4] in received]
        links += [
            each["link"]
            for each in (made.deliberation.inputs if made.deliberation else ())
            if each.get("trace") in traces
        ]
        # A session named for a day is only a place for what had none, and joins nothing.
        if links or entry.facts.get("joined_by") != "unattributed":
            fact = inquiry.fact(
                entry, describe(entry), "observed" if "observed" in links else "inferred"
            )
            fact.notes = [f"Needs review: {flag}." for flag in review_flags(inquiry.db, made)]
            fact.tone = "warn" if fact.notes else None
            facts.append((fact, bool(links)))
    return facts


def _written(entries: list[Entry]) -> _Found:
    """The first change to each thing."""
    first: dict[tuple[str, str], tuple[Touch, Entry]] = {}
    for entry in entries:
        for touch in touches_of(entry, entry.id) if entry.status != "failed" else ():
            if touch.action == "wrote":
                first.setdefault((touch.name, touch.place), (touch, entry))
    return list(first.values())


def _session_fact(inquiry: Inquiry, touch: Touch, entry: Entry) -> Fact:
    return touch_fact(inquiry, touch, entry, f"Session {inquiry.name_of(entry)}")
