"""`why`: what an agent had been asked, given and refused before it did something."""

import heapq
from typing import Any

from thoughtgraph.capture.entries import Entry
from thoughtgraph.capture.harness import ReceivedTrace
from thoughtgraph.capture.touches import Touch, last_name, touches_of
from thoughtgraph.context.traces import detail
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.records import Decision
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.decisions import fate_of, review_flags, title_of
from thoughtgraph.explain.inquiry import Inquiry, ambiguous
from thoughtgraph.plural import counted

_VERBS = {
    "given": "was given",
    "planned": "had in its plan",
    "read": "read",
    "found": "was shown",
    "listed": "was listed",
}
_LOOK_BACK, _TRACES, _MOST = 400, 5, 25


def why(inquiry: Inquiry, name: str, *, everything: bool = False) -> Answer:
    entry, subject, others = _subject(inquiry, name)
    answer = why_entry(inquiry, entry, subject, everything=everything)
    changes = [
        inquiry.fact(each, f"{describe(each)} in session {inquiry.name_of(each)}")
        for each in others
    ]
    answer.sections += [Section.of("Earlier changes", changes, 5)] if changes else []
    return answer


def why_entry(
    inquiry: Inquiry, entry: Entry, subject: str = "", *, everything: bool = False
) -> Answer:
    session, most = inquiry.session(entry.session), None if everything else _MOST
    before = "e.session = ? AND (e.rank < ? OR (e.rank = ? AND e.id < ?))"
    place = (entry.session, entry.rank, entry.rank, entry.id, 2**31 if everything else _LOOK_BACK)
    # Apart, so that a long run of steps cannot crowd out what was given at the start.
    earlier = [
        each
        for kinds in (
            "e.kind = 'step' AND e.facts LIKE '%files%'",
            "e.kind IN ('trace', 'read', 'given')",
            "e.kind IN ('prompt', 'compaction', 'input', 'decision')",
        )
        for each in inquiry.entries(
            f"{before} AND {kinds} ORDER BY e.rank DESC, e.id DESC LIMIT ?", *place
        )
    ]
    earlier.sort(key=lambda each: (each.rank, each.id), reverse=True)
    # The decision itself, or the last one before this step.
    deciding = next((each for each in [entry, *earlier] if each.kind == "decision"), None)
    made = tables.by_seq(inquiry.db, [deciding.id])[deciding.id] if deciding else None
    loose = (
        []
        if deciding is entry
        else [
            e for e in earlier if e.kind == "input" and e.rank > (deciding.rank if deciding else 0)
        ]
    )

    what = [inquiry.fact(entry, describe(entry), "observed" if entry.kind == "step" else None)]
    what += [
        inquiry.fact(each, f"The prompt was: {each.text}")
        for each in earlier
        if each.kind == "prompt"
    ][:1]
    known = _known(inquiry, entry, earlier)
    traces = [each for each in earlier if each.kind == "trace"][: None if everything else _TRACES]
    withheld = list(
        {
            (f.about["unit"], f.about["gate"]): f
            for each in reversed(traces)
            for f in _withheld(inquiry, each)
        }.values()
    )
    checks = [inquiry.fact(each, each.text) for each in loose if each.facts["type"] != "reasoning"]
    reported = [
        inquiry.fact(each, f"Thought: {short(each.text, 400)}")
        for each in loose
        if each.facts["type"] == "reasoning"
    ]
    if made and deciding:
        checks, reported = (
            checks + _checks(inquiry, deciding, made),
            _reported(inquiry, deciding, made) + reported,
        )
    project = f", in {session.project}" if session and session.project else ""
    return Answer(
        f"Why {subject or short(describe(entry), 70)}",
        f"{session and session.agent}, in session {inquiry.name_of(entry)}{project}. Before it,"
        f" {counted(len(known), 'document')}"
        f" had been given or read, and {len(withheld)} withheld. That is what it had, not proof"
        " of what it used.",
        [
            Section("What happened", what),
            Section.of("Given or read before it", known, most),
            Section.of("Withheld", withheld, most),
            Section.of("Queries and checks", checks, most),
            Section.of("What the agent reported", reported, most),
        ],
    )


def describe(entry: Entry) -> str:
    if entry.kind == "decision":
        return f"Decision {entry.facts['decision']}: {short(entry.text, 200)}"
    return (
        f"{entry.tool} {short(entry.text, 200)} ({entry.status})"
        if entry.kind == "step"
        else short(entry.text, 200)
    )


def touch_fact(inquiry: Inquiry, touch: Touch, entry: Entry, lead: str = "It") -> Fact:
    name = touch.place if touch.kind == "file" else touch.name
    about: dict[str, Any]
    if touch.kind == "record":
        title = title_of(inquiry.db, touch.place, touch.name, touch.version)
        shown = f"record {name}@{touch.version}" + (f' "{short(title, 60)}"' if title else "")
        about = {"revision": int(touch.version), "vault": touch.place}
    else:
        shown = (
            ("unit " if touch.kind == "unit" else "")
            + name
            + (f"@{touch.version[:12]}" if touch.version else "")
        )
        about = {"sha256": touch.version}
    how = (
        " without a gate"
        if entry.kind == "given"
        else f", by {short(entry.text, 60)}"
        if entry.tool and entry.facts["files"]["inferred"]
        else ""
    )
    fact = inquiry.fact(
        entry,
        f"{lead} {_VERBS.get(touch.action, touch.action)} {shown}{how}",
        None,
        **{touch.kind: name},
        **about,
    )
    if touch.kind == "record" and (
        fate := fate_of(inquiry.db, touch.place, touch.name, touch.version)
    ):
        fact.notes, fact.tone = [f"It has since been {fate}."], None if fate == "edited" else "warn"
    return fact


def _subject(inquiry: Inquiry, name: str) -> tuple[Entry, str, list[Entry]]:
    """The entry to explain, what to call it, and any earlier changes to the same thing."""
    found = inquiry.by_ref(f"decision:{name.removeprefix('dec_')}", "decision") + inquiry.by_ref(
        name, "step"
    )
    exact = [each for each in found if each.ref in (name, f"decision:{name}")]
    path = None if exact else inquiry.file_named(name, ["wrote"])
    changes = inquiry.touches("file", last_name(path), path, ["wrote"], 200) if path else []
    if not (found or changes):
        for record in inquiry.records(name)[:1]:
            path, changes = (
                f"record {record.id}",
                inquiry.touches("record", record.id, record.vault, ["wrote"], 200),
            )
    if changes:
        return changes[0][1], f"{path} was changed", [entry for _, entry in changes[1:]]
    if len(exact or found) > 1:
        raise ambiguous(
            name, [f"{each.ref} (session {inquiry.name_of(each)})" for each in exact or found]
        )
    if not found:
        raise inquiry.unknown(name, "decision, step or changed file")
    return (exact or found)[0], "", []


def _known(inquiry: Inquiry, entry: Entry, earlier: list[Entry]) -> list[Fact]:
    """What came through the gates or the vault first, then files, each with the latest first."""
    facts: dict[object, Fact] = {}
    compacted = False
    for each in earlier:
        compacted = compacted or each.kind == "compaction"
        failed = each.status == "failed" and not each.facts.get("files", {}).get("inferred")
        for touch in () if failed else touches_of(each, each.id):
            key = touch.kind, touch.name, touch.place, touch.version
            if (
                key in facts
                or touch.action in ("wrote", "listed")
                or (touch.kind == "file" and each.kind == "trace")
            ):
                continue
            facts[key] = fact = touch_fact(inquiry, touch, each)
            fact.notes = fact.notes + ["That was before a compaction."] * compacted
            fact.notes += [
                "That was in"
                f" {f'the sub-agent {each.subagent}' if each.subagent else 'the main thread'}."
            ] * (each.subagent != entry.subagent)
    return sorted(facts.values(), key=lambda fact: "step" in fact.about)


def _withheld(inquiry: Inquiry, entry: Entry) -> list[Fact]:
    """The units that matched the task, and were stopped all the same."""
    stored = inquiry.traces.body(inquiry.db, entry.id)
    if isinstance(stored, ReceivedTrace):
        units = inquiry.traces.view(inquiry.db, entry.id).units
        stops = [
            (unit.id, unit.gate, unit.detail)
            for unit in units
            if unit.gate not in (None, "relevance")
        ][:10]
    else:
        trace = inquiry.traces.run_again(inquiry.db, stored)
        run = trace.run
        near = [
            run.manifest.by_id[name]
            for name, skip in trace.skipped.items()
            if skip.gate != "relevance"
        ]
        best = heapq.nlargest(
            10,
            filter(run.points_of, near),
            key=lambda unit: (trace.skipped[unit.id].gate != "max_units", run.points_of(unit)),
        )
        stops = [(each.id, each.gate, each.reason or "") for each in stored.selected if each.gate]
        stops += [(unit.id, trace.skipped[unit.id].gate, detail(trace, unit)) for unit in best]
    facts = [
        inquiry.fact(entry, f"{name} was skipped at {gate}: {reason}", unit=name, gate=gate)
        for name, gate, reason in stops
    ]
    for fact in facts:
        fact.tone = "bad"
    return facts


def _checks(inquiry: Inquiry, entry: Entry, made: Decision) -> list[Fact]:
    facts = []
    for each in made.deliberation.inputs if made.deliberation else ():
        if each.get("type") not in ("trace", "read", "reasoning"):
            facts.append(fact := inquiry.fact(entry, each["text"], each.get("basis")))
            fact.at = None
            fact.notes = [
                f"{rule['guardrailId']}: {rule['message']}" for rule in each.get("fired", ())
            ]
            fact.tone = "bad" if each.get("allowed") is False else None
    return facts


def _reported(inquiry: Inquiry, entry: Entry, made: Decision) -> list[Fact]:
    fact = inquiry.fact(
        entry,
        f"{describe(entry)} (confidence {made.confidence:g}, {made.outcome or 'not reviewed'})",
    )
    fact.notes = [f"Recorded against the block {each['guardrailId']}." for each in made.blocks]
    fact.notes += [f"Needs review: {flag}." for flag in review_flags(inquiry.db, made)]
    fact.tone = "warn" if fact.notes else None
    steps = made.deliberation.steps if made.deliberation else []
    said = [
        f"Thought{' afterwards' if s.get('after_decision') else ''}: {s['thought']}"
        for s in steps
        if s.get("basis") == "reported" and s["thought"]
    ]
    said += [f"Reason ({reason.type}): {reason.text}" for reason in made.reasons]
    return [fact, *(Fact(short(text, 400), "reported", about=fact.about) for text in said)]
