"""One session in full, for someone with no access to the ledger."""

from collections.abc import Iterator

from thoughtgraph.core.settings import Config
from thoughtgraph.core.times import format_time
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.audit import RULES, AuditOptions, audit
from thoughtgraph.explain.query_context import QueryContext, Use
from thoughtgraph.explain.timeline import touches_by
from thoughtgraph.explain.traces import by_interest
from thoughtgraph.explain.why import account_of
from thoughtgraph.explain.wording import describe, entry_fact, use_fact, verdict
from thoughtgraph.ledger.transaction import head_of
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.rows import Entry, Session

_UNITS = 50
_LEGEND = (
    "Observed facts were seen by the host or by thoughtgraph, inferred ones are a guess, and"
    " reported ones are the agent's word."
)


def session_report(context: QueryContext, session: Session, config: Config) -> Answer:
    entries = context.entries("e.session = ? ORDER BY e.rank, e.id", session.id)
    options = AuditOptions(rules=[rule for rule in RULES if rule not in config.audit.off])
    findings = audit(context, config.decisions.workflow, session.id, None, options).sections
    sections = [Section(f"Finding: {each.title}", each.facts) for each in findings]
    sections.append(Section("Timeline", list(_timeline(context, entries))))
    for entry in entries:
        if entry.kind == "trace":
            sections.append(_verdicts(context, entry))
        elif entry.kind == "decision":
            account = account_of(context, entry)
            sections.append(Section(describe(entry), account.reported + account.checks))
    length, digest = head_of(context.db)
    head = digest.hex()
    how = (
        f"It covers {pluralize(length, 'event')}."
        f" Whoever has the ledger can run: thoughtgraph verify --head {head}"
    )
    checking = [Fact(f"Ledger head: {head}", notes=[how]), Fact(_LEGEND)]
    return Answer(
        session.title or f"Session {session.name}",
        f"Session {session.name} of {session.agent or 'an unnamed agent'},"
        f" begun {format_time(session.started)}: {pluralize(session.steps, 'step')},"
        f" {pluralize(session.traces, 'trace')} and {pluralize(session.decisions, 'decision')}.",
        [*sections, Section("Checking this report", checking)],
        figures={"head": head},
    )


def _timeline(context: QueryContext, entries: list[Entry]) -> Iterator[Fact]:
    for entry in entries:
        lead = "↳ " if entry.subagent else ""
        if entry.kind in ("read", "write", "given"):
            for touch in touches_by(entry):
                yield use_fact(context, Use(touch, entry), f"{lead}It")
        elif entry.kind in ("step", "decision") or not entry.text:
            yield entry_fact(context, entry, lead)
        else:
            yield entry_fact(context, entry, f"{lead}{entry.kind.capitalize()}: ")


def _verdicts(context: QueryContext, trace: Entry) -> Section:
    units = by_interest(context.traces.view(context.db, trace.id).units)
    facts = [
        Fact(
            f"{unit.id} was {verdict(unit.gate)}" + (f": {unit.detail}" if unit.detail else ""),
            tone="bad" if unit.gate else "good",
            notes=[f"SHA-256 {unit.sha256}"] if unit.sha256 else [],
        )
        for unit in units[:_UNITS]
    ]
    return Section(f"Trace {trace.ref}: {short(trace.text)}", facts, len(units) - len(facts))
