"""`insights`: what became of edits, commands and documents, and how decisions turned out."""

from collections import Counter
from typing import Any

from thoughtgraph.core.times import SECOND
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.document_use import document_use
from thoughtgraph.explain.edit_outcomes import edit_outcomes, outcome_sections
from thoughtgraph.explain.failing_commands import failing_commands
from thoughtgraph.explain.query_context import QueryContext, of_kind
from thoughtgraph.explain.rates import Rate
from thoughtgraph.explain.rules.session import AuditedSession
from thoughtgraph.explain.scope import WHOLE_HISTORY, Scope
from thoughtgraph.text.plural import pluralize

# The cases needed on each side before a comparison is made.
ENOUGH = 10
_PARTS = {
    "query": "a query",
    "guardrail": "a guardrail check",
    "context": "context",
    "convergence": "convergence",
}
_RECENT_TASKS = 5000
_MOST_TASKS = 30
_EMPTY = """'%"selected":0,"skipped":%'"""
_ONE_LOAD = 2 * SECOND


def insights(context: QueryContext, scope: Scope = WHOLE_HISTORY) -> Answer:
    """`scope` narrows what is counted from sessions. Reviewed decisions always count whole."""
    sessions = [AuditedSession(context, each) for each in scope.sessions_of(context)]
    history = [
        *outcome_sections(edit_outcomes(context, sessions, scope)),
        failing_commands(context, sessions, scope),
        *document_use(context, sessions, scope),
    ]
    has_history = any(section.facts for section in history)
    facts, figures, reviewed = _decision_outcomes(context)
    over = []
    if has_history:
        where = f" of {scope.repository}" if scope.repository else ""
        over.append(pluralize(len(sessions), "session") + where)
    if reviewed or not has_history:
        over.append(pluralize(reviewed, "reviewed decision"))
        history.insert(0, Section("Outcomes", facts))
    return Answer(
        "Insights",
        f"Over {' and '.join(over)}. A difference shows what went together, not what caused what.",
        [*history, _fruitless_tasks(context)],
        figures=figures,
    )


def _decision_outcomes(context: QueryContext) -> tuple[list[Fact], dict[str, Any], int]:
    """Compares the outcomes of decisions made with and without each part of the workflow.

    Also returns the figures, and how many decisions have been reviewed.
    """
    seen, agents = context.viewer.condition("agent")
    groups = context.db.rows(
        f"SELECT workflow, outcome, count(*) FROM decisions WHERE outcome IS NOT NULL AND {seen}"
        " GROUP BY 1, 2",
        *agents,
    )
    facts, figures = [], {}
    for part, words in _PARTS.items():
        done, skipped = Rate(), Rate()
        for workflow, outcome, count in groups:
            rate = done if part in workflow.split(",") else skipped
            rate.total += count
            if outcome == "success":
                rate.count += count
        facts.append(_comparison(words, done, skipped))
        figures[part] = {"with": _as_figures(done), "without": _as_figures(skipped)}
    return facts, figures, sum(count for _, _, count in groups)


def _as_figures(rate: Rate) -> dict[str, Any]:
    return {"successes": rate.count, "reviewed": rate.total, "interval": rate.interval()}


def _as_words(rate: Rate) -> str:
    if not rate.total:
        return "none reviewed"
    low, high = rate.interval()
    return f"{rate.count:,} of {rate.total:,} succeeded (95% interval {low:.0%} to {high:.0%})"


def _comparison(words: str, done: Rate, skipped: Rate) -> Fact:
    tone = None
    if min(done.total, skipped.total) < ENOUGH:
        verdict = f"too little data to compare (it takes {ENOUGH} reviewed decisions on each side)"
    elif done.is_clearly_above(skipped):
        verdict, tone = "decisions went worse", "warn"
    elif skipped.is_clearly_above(done):
        verdict, tone = "decisions went better", "warn"
    else:
        verdict = "no clear difference"
    notes = [f"With it: {_as_words(done)}", f"Without it: {_as_words(skipped)}"]
    return Fact(f"Without {words}: {verdict}", tone=tone, notes=notes)


def _fruitless_tasks(context: QueryContext) -> Section:
    # A load asks each manifest and the vault in turn, and another of them may have answered.
    answered = (
        "SELECT 1 FROM entries o WHERE o.kind = 'trace' AND o.kind <> 'step'"
        f" AND o.at BETWEEN e.at - {_ONE_LOAD} AND e.at + {_ONE_LOAD}"
        f" AND o.session = e.session AND o.text = e.text AND o.facts NOT LIKE {_EMPTY}"
    )
    empty = context.entries(
        f"{of_kind('trace', None)} AND e.facts LIKE {_EMPTY} AND NOT EXISTS ({answered})"
        " ORDER BY e.at DESC LIMIT ?",
        _RECENT_TASKS,
    )
    requests = {(trace.text, trace.session, trace.asked_by or trace.id) for trace in empty}
    times = Counter(task for task, _, _ in requests)
    latest = {trace.text: trace for trace in reversed(empty)}
    tasks = sorted(latest, key=lambda task: (times[task], latest[task].at), reverse=True)
    facts = []
    for task in tasks[:_MOST_TASKS]:
        repeats = f" ({times[task]:,} times)" if times[task] > 1 else ""
        facts.append(context.fact(latest[task], short(task) + repeats))
    return Section("Tasks that found nothing", facts, len(tasks) - len(facts))
