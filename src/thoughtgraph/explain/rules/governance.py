"""The rules about withdrawn knowledge, guardrails and the required workflow."""

from collections.abc import Iterable, Iterator, Sequence

from thoughtgraph.core.settings import Requirement
from thoughtgraph.decisions import tables
from thoughtgraph.explain.answers import Fact, short
from thoughtgraph.explain.query_context import RECEIVED, UNLIMITED, QueryContext, Use, of_kind
from thoughtgraph.explain.reliance import last_write, private
from thoughtgraph.explain.timeline import WROTE_A_FILE
from thoughtgraph.explain.wording import describe, review_notes, session_use_fact
from thoughtgraph.timeline.facts import ProhibitedFacts
from thoughtgraph.timeline.rows import Entry

_NEEDS = {
    "query": "a query",
    "guardrail": "a guardrail check",
    "context": "any context",
    "reasoning": "a thought",
}


def stale_uses(context: QueryContext, session: int | None) -> Iterator[Fact]:
    """Each session that had a record that has since ended, and each decision that needs review."""
    sessions: set[int] = set()
    for partition, name, revision in context.db.rows(
        "SELECT partition, record, revision FROM records"
        " WHERE tombstone IS NOT NULL ORDER BY seq DESC"
    ):
        vault = partition.partition("/")[0]
        if partition != private(vault):
            continue
        # The latest come first, so each session is left with its first use.
        first_uses = {
            use.entry.session: use
            for use in context.uses("record", name, vault, RECEIVED, UNLIMITED)
            if int(use.touch.version or 0) < revision and session in (None, use.entry.session)
        }
        sessions.update(first_uses)
        for use in first_uses.values():
            if not _only_to_end_it(context, use):
                yield session_use_fact(context, use)
    for number in sorted(sessions, reverse=True):
        decisions = context.entries(f"{of_kind('decision', number)} ORDER BY e.rank")
        stored = tables.by_seq(context.db, [entry.id for entry in decisions])
        for entry in decisions:
            if notes := review_notes(context, stored[entry.id]):
                yield _decision(context, entry, notes)


def _only_to_end_it(context: QueryContext, use: Use) -> bool:
    """Whether the session withdrew or corrected it, with no decision or edit in between."""
    touch, reading = use
    ending = context.entry(last_write(context.db, touch.place, touch.name) or 0)
    if ending is None or ending.session != reading.session:
        return False
    return not context.entries(
        "e.session = ? AND e.rank BETWEEN ? AND ?"
        f" AND (e.kind = 'decision' OR ({WROTE_A_FILE})) LIMIT 1",
        *(reading.session, reading.rank, ending.rank),
    )


def blocked_decisions(context: QueryContext, session: int | None) -> Iterator[Fact]:
    blocked = "e.id IN (SELECT seq FROM decisions WHERE blocked = 1)"
    decisions = context.entries(f"{blocked} AND {of_kind('decision', session)} ORDER BY e.at DESC")
    stored = tables.by_seq(context.db, [entry.id for entry in decisions])
    for entry in decisions:
        blocks = stored[entry.id].blocks
        rules = dict.fromkeys(f"{each['guardrailId']}: {each['message']}" for each in blocks)
        finding = _decision(context, entry, rules)
        if all(each["basis"] != "observed" for each in blocks):
            finding.basis = "inferred"
        yield finding


def prohibited_attempts(context: QueryContext, session: int | None) -> Iterator[Fact]:
    for entry in context.entries(f"{of_kind('prohibited', session)} ORDER BY e.at DESC"):
        text = f"Session {context.name_of(entry)} attempted {short(entry.text)}"
        yield context.fact(entry, text, unit=entry.facts_as(ProhibitedFacts).unit)


def skipped_workflow(
    context: QueryContext, workflow: Sequence[Requirement], session: int | None
) -> Iterator[Fact]:
    if not workflow:
        return
    notes = {}
    for seq, stakes, category, done in context.db.rows(
        "SELECT d.seq, d.stakes, d.category, d.workflow FROM decisions d"
        f" JOIN entries e ON e.id = d.seq WHERE {of_kind('decision', session)} ORDER BY d.seq DESC"
    ):
        if missing := _needed(workflow, stakes, category) - set(done.split(",")):
            without = " or ".join(_NEEDS[need] for need in sorted(missing))
            notes[seq] = f"With {stakes} stakes, it was made without {without}."
    for entry in context.by_ids(list(notes)).values():
        yield _decision(context, entry, [notes[entry.id]])


def _needed(workflow: Sequence[Requirement], stakes: str, category: str) -> set[str]:
    """A rule that names no stakes, or no categories, is for all of them."""
    needs: set[str] = set()
    for rule in workflow:
        fits_stakes = not rule.stakes or stakes in rule.stakes
        if fits_stakes and (not rule.categories or category in rule.categories):
            needs.update(rule.needs)
    return needs


def _decision(context: QueryContext, entry: Entry, notes: Iterable[str]) -> Fact:
    text = f"Session {context.name_of(entry)}. {describe(entry)}"
    return context.fact(entry, text, "observed", notes=notes, step=entry.asked_by)
