"""`insights`: how outcomes differ when a part of the workflow was skipped."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from thoughtgraph.core.times import SECOND
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.query_context import QueryContext, of_kind
from thoughtgraph.text.plural import pluralize

# On each side, before a comparison is made.
ENOUGH = 10
_PARTS = {
    "query": "a query",
    "guardrail": "a guardrail check",
    "context": "context",
    "convergence": "convergence",
}
_Z_95 = 1.96
_RECENT_TASKS = 5000
_MOST_TASKS = 30
_EMPTY = """'%"selected":0,"skipped":%'"""
_ONE_LOAD = 2 * SECOND


@dataclass
class Rate:
    successes: int = 0
    reviewed: int = 0

    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.reviewed:
            return 0, 1
        n = self.reviewed
        share = self.successes / n
        scale = 1 + _Z_95**2 / n
        centre = (share + _Z_95**2 / (2 * n)) / scale
        margin = _Z_95 * math.sqrt(share * (1 - share) / n + _Z_95**2 / (4 * n**2)) / scale
        return round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)

    def is_clearly_above(self, other: "Rate") -> bool:
        return self.interval()[0] > other.interval()[1]

    def as_json(self) -> dict[str, Any]:
        return {"successes": self.successes, "reviewed": self.reviewed, "interval": self.interval()}

    def __str__(self) -> str:
        if not self.reviewed:
            return "none reviewed"
        low, high = self.interval()
        interval = f"95% interval {low:.0%} to {high:.0%}"
        return f"{self.successes:,} of {self.reviewed:,} succeeded ({interval})"


def insights(context: QueryContext) -> Answer:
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
            rate.reviewed += count
            if outcome == "success":
                rate.successes += count
        facts.append(_comparison(words, done, skipped))
        figures[part] = {"with": done.as_json(), "without": skipped.as_json()}
    reviewed = sum(count for _, _, count in groups)
    return Answer(
        "Insights",
        f"Over {pluralize(reviewed, 'reviewed decision')}."
        " A difference shows what went together, not what caused what.",
        [Section("Outcomes", facts), _fruitless_tasks(context)],
        figures=figures,
    )


def _comparison(words: str, done: Rate, skipped: Rate) -> Fact:
    tone = None
    if min(done.reviewed, skipped.reviewed) < ENOUGH:
        verdict = f"too little data to compare (it takes {ENOUGH} reviewed decisions on each side)"
    elif done.is_clearly_above(skipped):
        verdict, tone = "decisions went worse", "warn"
    elif skipped.is_clearly_above(done):
        verdict, tone = "decisions went better", "warn"
    else:
        verdict = "no clear difference"
    notes = [f"With it: {done}", f"Without it: {skipped}"]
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
