"""One session in full, for someone with no access to the ledger."""

import re
from collections.abc import Iterator

from thoughtgraph.core.settings import Config
from thoughtgraph.core.times import format_time
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.audit import RULES, AuditOptions, audit
from thoughtgraph.explain.chapters import Chapter, chapters_of
from thoughtgraph.explain.decisions import decision_at
from thoughtgraph.explain.graph import Node, graph_of_entries, with_singulars
from thoughtgraph.explain.graph_links import Link
from thoughtgraph.explain.query_context import QueryContext, Use
from thoughtgraph.explain.reliance import ENDED, fate_of, reason_of, title_of
from thoughtgraph.explain.session_reader import SessionReader
from thoughtgraph.explain.timeline import touches_by
from thoughtgraph.explain.traces import by_interest
from thoughtgraph.explain.why import account_of
from thoughtgraph.explain.wording import use_fact, verdict
from thoughtgraph.ledger.transaction import head_of
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.facts import DecisionFacts
from thoughtgraph.timeline.rows import Entry, Session

FINDING = "Finding: "
_TIMELINE = "Timeline"
_UNITS = 50
_LONGEST_TEXT = 2000
_RESULTS = {True: "passed", False: "failed", None: "has no known result"}
_LINKS = {"drew_on": "Drew on", "after_failure": "After the failure of", "retries": "Tries again"}
_RECORD = re.compile(r'record ([\w-]+)@(\d+)(?: "[^"]*")?')
_LEGEND = (
    "Observed facts were seen by the host or by thoughtgraph, inferred ones are a guess, and"
    " reported ones are the agent's word."
)


def session_report(context: QueryContext, session: Session, config: Config) -> Answer:
    reader = SessionReader(context, session)
    options = AuditOptions(rules=[rule for rule in RULES if rule not in config.audit.off])
    findings = audit(context, config.decisions.workflow, session.id, None, options).sections
    sections = [Section(FINDING + each.title, each.facts) for each in findings]
    sections += map(_turn, chapters_of(reader, set(reader.turns.values()) - {0}))
    sections.append(Section(_TIMELINE, list(_timeline(reader))))
    for entry in reader.entries:
        if entry.kind == "trace":
            sections.append(_verdicts(context, entry))
        elif entry.kind == "decision":
            sections.append(_decision(context, entry))
    sections.append(Section("Records that no longer stand", list(_ended_records(reader))))
    _name_records(reader, sections)
    length, digest = head_of(context.db)
    head = digest.hex()
    how = (
        f"It covers {pluralize(length, 'event')}."
        f" Whoever has the ledger can run: thoughtgraph verify --head {head}"
    )
    checking = [Fact(f"Ledger head: {head}", notes=[how]), Fact(_LEGEND)]
    place = reader.summary().repository or session.project
    return Answer(
        session.title or f"Session {session.name}",
        f"Session {session.name} of {session.agent or 'an unnamed agent'},"
        + (f" in {place}," if place else "")
        + f" begun {format_time(session.started)}: {pluralize(session.steps, 'step')},"
        f" {pluralize(session.traces, 'trace')} and {pluralize(session.decisions, 'decision')}.",
        [*sections, Section("Checking this report", checking)],
        figures={"head": head},
    )


def is_story(section: Section) -> bool:
    """Whether a section tells the turns and steps, which the HTML report draws in its own way."""
    return section.title == _TIMELINE or section.title.startswith("Turn ")


def _turn(chapter: Chapter) -> Section:
    turn, outcome = chapter.turn, chapter.outcome
    assert turn is not None
    facts = [Fact(f"Asked: {short(turn.prompt, _LONGEST_TEXT)}", "observed", turn.at)]
    for change in outcome.changes:
        lines = "" if change.added is None else f" (+{change.added:,} -{change.removed:,})"
        facts.append(
            Fact(f"Changed {change.path}{lines}", "inferred" if change.inferred else "observed")
        )
    for check in outcome.checks:
        since = ", and code was edited since" if check.edited_since else ""
        facts.append(Fact(f"The last {check.kind} {_RESULTS[check.passed]}{since}", "observed"))
    if turn.reply:
        facts.append(Fact(f"Replied: {short(turn.reply, _LONGEST_TEXT)}", "reported"))
    return Section(f"Turn {turn.number}" + (" (rewound)" if turn.rewound else ""), facts)


def _timeline(reader: SessionReader) -> Iterator[Fact]:
    context, graph = reader.context, graph_of_entries(reader, reader.entries)
    causes: dict[int, list[Link]] = {}
    for link in graph.links:
        if link.kind in _LINKS:
            causes.setdefault(link.target, []).append(link)
    for entry, node in zip(reader.entries, graph.nodes, strict=True):
        lead = "↳ " if entry.subagent else ""
        if entry.kind in ("read", "write", "given"):
            for touch in touches_by(entry):
                yield use_fact(context, Use(touch, entry), f"{lead}It")
        else:
            notes = [node.error] if node.error else []
            notes += [f"{_LINKS[k.kind]} {k.title} (inferred)" for k in causes.get(entry.id, ())]
            yield context.fact(entry, lead + _line(node), node.basis, tone=node.tone, notes=notes)


def _line(node: Node) -> str:
    if node.kind != "step":
        return ": ".join(filter(None, [node.label, node.text]))
    checks = [f"{check.kind} {_RESULTS[check.passed]}" for check in node.checks]
    state = ", ".join([node.status or "unknown", *checks])
    return " ".join(filter(None, [node.name, node.text, f"({state})"]))


def _verdicts(context: QueryContext, trace: Entry) -> Section:
    units = by_interest(context.traces.view(context.db, trace.id).units)
    facts = [
        Fact(
            f"{f'“{unit.title}”' if unit.revision and unit.title else unit.id}"
            f" was {verdict(unit.gate)}" + (f": {unit.detail}" if unit.detail else ""),
            tone="bad" if unit.gate else "good",
            notes=[f"SHA-256 {unit.sha256}"] if unit.sha256 else [],
        )
        for unit in units[:_UNITS]
    ]
    return Section(f"Trace {trace.ref}: {short(trace.text)}", facts, len(units) - len(facts))


def _decision(context: QueryContext, entry: Entry) -> Section:
    made, account = decision_at(context.db, entry.id, context.viewer), account_of(context, entry)
    itself, *reasons = account.reported
    name = f"Decision {entry.facts_as(DecisionFacts).decision}"
    itself.text = itself.text.removeprefix(f"{name}: ")
    for check in account.checks:
        check.text = with_singulars(check.text)
    told = {
        "Project": made.project,
        "Context": made.context,
        "Result": made.actual_result,
        "Lessons": made.lessons,
    }
    more = [
        Fact(f"{what}: {short(text, _LONGEST_TEXT)}", "reported")
        for what, text in told.items()
        if text
    ]
    return Section(name, [itself, *reasons, *account.checks, *more])


def _ended_records(reader: SessionReader) -> Iterator[Fact]:
    """The records that the session had, and that have since been withdrawn or corrected."""
    context = reader.context
    for vault, name, revision in _records(reader):
        if (fate := fate_of(context.db, vault, name, revision)) in ENDED:
            # The reason is part of the vault as it is today, which a role may no longer cover.
            reason = None if context.viewer.is_limited else reason_of(context.db, vault, name)
            text = f"The record {name}@{revision} has since been {fate}"
            yield Fact(text + (f": {reason}" if reason else ""), "observed", tone="warn")


def _name_records(reader: SessionReader, sections: list[Section]) -> None:
    """Leads with each record's title, and keeps enough of its id to look the record up."""
    db = reader.context.db
    titles = {(name, rev): title_of(db, vault, name, rev) for vault, name, rev in _records(reader)}

    def named(found: re.Match[str]) -> str:
        title = titles.get((found[1], found[2]))
        return f"record “{title}” ({found[1][:8]}@{found[2]})" if title else found[0]

    for fact in (fact for section in sections for fact in section.facts):
        fact.text = _RECORD.sub(named, fact.text)
        fact.notes = [_RECORD.sub(named, note) for note in fact.notes]


def _records(reader: SessionReader) -> list[tuple[str, str, str]]:
    """The vault, id and revision of each record that the session touched."""
    touches = (touch for entry in reader.entries for touch in touches_by(entry))
    return list(dict.fromkeys((t.place, t.name, t.version) for t in touches if t.kind == "record"))
