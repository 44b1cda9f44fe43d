"""One session in full, for someone with no access to the ledger."""

from thoughtgraph.capture.entries import Session
from thoughtgraph.capture.touches import touches_of
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.audit import audit
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.explain.why import describe, touch_fact, why_entry
from thoughtgraph.ledger.transaction import head_of
from thoughtgraph.plural import counted
from thoughtgraph.settings import Requirement
from thoughtgraph.times import format_time

_UNITS = 50


def session_report(inquiry: Inquiry, session: Session, workflow: tuple[Requirement, ...]) -> Answer:
    entries, (length, head) = (
        inquiry.entries("e.session = ? ORDER BY e.rank, e.id", session.id),
        head_of(inquiry.db),
    )
    sections = [
        Section(f"Finding: {each.title}", each.facts)
        for each in audit(inquiry, workflow, session.id).sections
    ]
    timeline = []
    for entry in entries:
        if entry.kind in ("read", "write", "given"):
            timeline += [touch_fact(inquiry, touch, entry) for touch in touches_of(entry, entry.id)]
        else:
            lead = "" if entry.kind in ("step", "decision") else f"{entry.kind.capitalize()}: "
            timeline.append(
                inquiry.fact(
                    entry,
                    "↳ " * bool(entry.subagent) + lead + describe(entry),
                    "observed" if entry.kind == "step" else None,
                )
            )
    sections.append(Section("Timeline", timeline))
    for entry in entries:
        if entry.kind == "trace":
            units = sorted(
                inquiry.traces.view(inquiry.db, entry.id).units,
                key=lambda unit: (unit.gate is not None, unit.gate == "relevance"),
            )
            verdicts = [
                Fact(
                    f"{u.id} was {f'skipped at {u.gate}' if u.gate else 'selected'}: {u.detail}",
                    tone="bad" if u.gate else "good",
                    notes=[f"SHA-256 {u.sha256}"] * bool(u.sha256),
                )
                for u in units
            ]
            sections.append(Section.of(f"Trace {entry.ref}: {short(entry.text)}", verdicts, _UNITS))
        elif entry.kind == "decision":
            parts = {each.title: each.facts for each in why_entry(inquiry, entry).sections}
            sections.append(
                Section(
                    describe(entry),
                    parts.get("What the agent reported", []) + parts.get("Queries and checks", []),
                )
            )
    check = Fact(
        f"Ledger head: {head.hex()}",
        notes=[
            f"It covers {counted(length, 'event')}. Whoever has the ledger can run: thoughtgraph"
            f" verify --head {head.hex()}"
        ],
    )
    legend = Fact(
        "Observed facts were seen by the host or by thoughtgraph, inferred ones are a guess, and"
        " reported ones are the agent's word."
    )
    return Answer(
        session.title or f"Session {session.name}",
        f"Session {session.name} of {session.agent}, begun {format_time(session.started)}:"
        f" {counted(session.steps, 'step')},"
        f" {counted(session.traces, 'trace')} and {counted(session.decisions, 'decision')}.",
        [*sections, Section("Checking this report", [check, legend])],
        figures={"head": head.hex()},
    )
