"""`audit`: what went round a gate, a guardrail or the required workflow."""

from collections.abc import Iterator, Sequence

from thoughtgraph.capture.entries import Entry
from thoughtgraph.capture.touches import touches_of
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.decisions import tables
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.decisions import review_flags
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.explain.why import describe, touch_fact
from thoughtgraph.plural import counted
from thoughtgraph.settings import Requirement

_NEEDS = {
    "query": "a query",
    "guardrail": "a guardrail check",
    "context": "any context",
    "reasoning": "a thought",
}


def audit(
    inquiry: Inquiry,
    workflow: Sequence[Requirement],
    session: int | None = None,
    most: int | None = None,
) -> Answer:
    scope = "e.kind <> 'step'" if session is None else f"e.session = {session:d}"
    attempts = inquiry.entries(f"e.kind = 'prohibited' AND {scope} ORDER BY e.at DESC")
    found = {
        "Read although a gate withheld it": list(_direct_reads(inquiry, scope)),
        "Used knowledge that has since been withdrawn or corrected": list(
            _stale_uses(inquiry, session)
        ),
        "Decided against a block": list(_blocked(inquiry, scope)),
        "Prohibited attempts": [
            inquiry.fact(
                each,
                f"Session {inquiry.name_of(each)} attempted {short(each.text)}",
                unit=each.facts.get("unit"),
            )
            for each in attempts
        ],
        "Skipped the required workflow": list(_shortcuts(inquiry, workflow, scope)),
    }
    total = sum(map(len, found.values()))
    for fact in (fact for facts in found.values() for fact in facts):
        fact.tone = "bad"
    sections = [Section.of(title, facts, most) for title, facts in found.items()]
    return Answer(
        "Audit",
        f"{counted(total, 'finding')}." if total else "Nothing was found.",
        sections,
        not total,
        {"findings": total},
    )


def _direct_reads(inquiry: Inquiry, scope: str) -> Iterator[Fact]:
    sessions = (
        f"SELECT session FROM entries e WHERE e.kind = 'trace' AND {scope} GROUP BY session ORDER"
        " BY max(at) DESC"
    )
    for (number,) in inquiry.db.rows(sessions):
        reads: dict[str, list[Entry]] = {}
        for step in inquiry.entries(
            "e.session = ? AND e.kind = 'step' AND e.origin IS NULL AND e.facts LIKE ?",
            number,
            '%"read":["%',
        ):
            for touch in touches_of(step, step.id) if step.status != "failed" else ():
                if touch.action == "read":
                    reads.setdefault(touch.place, []).append(step)
        traces = (
            inquiry.entries("e.session = ? AND e.kind = 'trace' ORDER BY e.rank", number)
            if reads
            else []
        )
        # One that the gates did give in this session was not kept from it.
        given = {path for trace in traces for path in trace.facts["paths"]}
        for trace in traces:
            for unit, path in (
                inquiry.traces.unit_paths(inquiry.db, trace).items() if reads.keys() - given else ()
            ):
                if (
                    path in reads
                    and path not in given
                    and (gate := _rule_against(inquiry, trace, unit))
                ):
                    for step in reads.pop(path):
                        when = "had withheld" if trace.rank <= step.rank else "later withheld"
                        text = (
                            f"Session {inquiry.name_of(step)} read {unit} in step {step.ref}:"
                            f" {describe(step)}"
                        )
                        yield (fact := inquiry.fact(step, text, unit=unit, gate=gate, file=path))
                        fact.notes = [f"Trace {trace.ref} {when} it at {gate}."]


def _rule_against(inquiry: Inquiry, trace: Entry, name: str) -> str | None:
    """Being beside the point of a task is no rule, unless a later gate would have refused it
    too.
    """
    stored = inquiry.traces.body(inquiry.db, trace.id)
    if not isinstance(stored, PlannedTrace):
        gate = next(
            unit.gate for unit in inquiry.traces.view(inquiry.db, trace.id).units if unit.id == name
        )
        return None if gate == "relevance" else gate
    again = inquiry.traces.run_again(inquiry.db, stored)
    run, skip = again.run, again.skipped.get(name)
    if skip is None:
        return next(
            (each.gate for each in stored.selected if each.id == name and each.gate != "delivery"),
            None,
        )
    if skip.gate == "relevance":
        skip = run.first_skip(
            run.manifest.by_id[name],
            run.profile.unit_gates[run.profile.gate_names.index("relevance") + 1 :],
        )
    return skip.gate if skip else None


def _stale_uses(inquiry: Inquiry, session: int | None) -> Iterator[Fact]:
    flagged: set[int] = set()
    for partition, name, tombstone, revision in inquiry.db.rows(
        "SELECT partition, record, tombstone, revision FROM records WHERE tombstone IS NOT NULL"
    ):
        uses = inquiry.touches(
            "record",
            name,
            partition.partition("/")[0],
            ("given", "planned", "read", "found"),
            2**31,
        )
        for number, (touch, entry) in {
            e.session: (t, e)
            for t, e in uses
            if int(t.version) < revision and session in (None, e.session)
        }.items():
            if tombstone == "withdrawn":
                yield touch_fact(inquiry, touch, entry, f"Session {inquiry.name_of(entry)}")
            flagged.add(number)
    for number in flagged:
        decisions = inquiry.entries("e.session = ? AND e.kind = 'decision'", number)
        for entry, made in zip(
            decisions,
            tables.by_seq(inquiry.db, [each.id for each in decisions]).values(),
            strict=True,
        ):
            if flags := review_flags(inquiry.db, made):
                yield (fact := _decision(inquiry, entry))
                fact.notes = [f"Needs review: {flag}." for flag in flags]


def _blocked(inquiry: Inquiry, scope: str) -> Iterator[Fact]:
    for entry in inquiry.entries(
        f"e.id IN (SELECT seq FROM decisions WHERE blocked = 1) AND {scope} ORDER BY e.at DESC"
    ):
        blocks, fact = (
            tables.by_seq(inquiry.db, [entry.id])[entry.id].blocks,
            _decision(inquiry, entry),
        )
        fact.notes = list(
            dict.fromkeys(f"{each['guardrailId']}: {each['message']}" for each in blocks)
        )
        fact.basis = (
            "observed" if any(each["basis"] == "observed" for each in blocks) else "inferred"
        )
        yield fact


def _shortcuts(inquiry: Inquiry, workflow: Sequence[Requirement], scope: str) -> Iterator[Fact]:
    lacking = {}
    for seq, stakes, category, done in (
        inquiry.db.rows("SELECT seq, stakes, category, workflow FROM decisions") if workflow else ()
    ):
        rules = [
            rule
            for rule in workflow
            if stakes in (rule.stakes or [stakes]) and category in (rule.categories or [category])
        ]
        if missing := sorted(
            {need for rule in rules for need in rule.needs} - set(done.split(","))
        ):
            lacking[seq] = (
                f"With {stakes} stakes, it was made without"
                f" {' or '.join(_NEEDS[need] for need in missing)}."
            )
    within = (
        {
            number
            for (number,) in inquiry.db.rows(
                f"SELECT id FROM entries e WHERE e.kind = 'decision' AND {scope}"
            )
        }
        if lacking
        else set()
    )
    for entry in inquiry.by_ids(sorted(lacking.keys() & within, reverse=True)).values():
        yield (fact := _decision(inquiry, entry))
        fact.notes = [lacking[entry.id]]


def _decision(inquiry: Inquiry, entry: Entry) -> Fact:
    return inquiry.fact(
        entry,
        f"Session {inquiry.name_of(entry)}. {describe(entry)}",
        "observed",
        step=entry.asked_by,
    )
