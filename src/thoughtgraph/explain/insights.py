"""`insights`: how outcomes differ when a part of the workflow was skipped."""

import math
from collections import Counter
from typing import NamedTuple

from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.inquiry import Inquiry
from thoughtgraph.plural import counted

# On each side, before a comparison is made.
ENOUGH = 10
_PARTS = {
    "query": "a query",
    "guardrail": "a guardrail check",
    "context": "context",
    "convergence": "convergence",
}


class Rate(NamedTuple):
    successes: int
    reviewed: int

    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.reviewed:
            return 0, 1
        z, n, share = 1.96, self.reviewed, self.successes / self.reviewed
        margin = z * math.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
        low, high = ((share + z**2 / (2 * n) + side * margin) / (1 + z**2 / n) for side in (-1, 1))
        return round(max(low, 0), 4), round(min(high, 1), 4)

    def __str__(self) -> str:
        low, high = self.interval()
        return (
            f"{self.successes:,} of {self.reviewed:,} succeeded (95% interval {low:.0%} to"
            f" {high:.0%})"
            if self.reviewed
            else "none reviewed"
        )


def insights(inquiry: Inquiry) -> Answer:
    seen, agents = inquiry.viewer.condition("agent")
    groups = inquiry.db.rows(
        f"SELECT workflow, outcome, count(*) FROM decisions WHERE outcome IS NOT NULL AND {seen}"
        " GROUP BY 1, 2",
        *agents,
    )
    facts, figures = [], {}
    for part, words in _PARTS.items():
        sides = [
            [(outcome, n) for done, outcome, n in groups if (part in done.split(",")) == side]
            for side in (True, False)
        ]
        done, skipped = (
            Rate(sum(n for outcome, n in side if outcome == "success"), sum(n for _, n in side))
            for side in sides
        )
        if min(done.reviewed, skipped.reviewed) < ENOUGH:
            verdict, tone = (
                f"too little data to compare (it takes {ENOUGH} reviewed decisions on each side)",
                None,
            )
        elif (
            done.interval()[0] > skipped.interval()[1] or skipped.interval()[0] > done.interval()[1]
        ):
            verdict, tone = (
                f"decisions went {'worse' if done.interval() > skipped.interval() else 'better'}",
                "warn",
            )
        else:
            verdict, tone = "no clear difference", None
        facts.append(
            Fact(
                f"Without {words}: {verdict}",
                tone=tone,
                notes=[f"With it: {done}", f"Without it: {skipped}"],
            )
        )
        figures[part] = {
            name: rate._asdict() | {"interval": rate.interval()}
            for name, rate in (("with", done), ("without", skipped))
        }
    empty = inquiry.entries(
        "e.kind = 'trace' AND e.kind <> 'step' AND e.facts LIKE ? ORDER BY e.at DESC LIMIT 5000",
        '{"selected":0,%',
    )
    times, latest = (
        Counter(each.text for each in empty),
        {each.text: each for each in reversed(empty)},
    )
    tasks = [
        inquiry.fact(latest[task], short(task) + (f" ({count:,} times)" if count > 1 else ""))
        for task, count in times.most_common()
    ]
    summary = (
        f"Over {counted(sum(row[2] for row in groups), 'reviewed decision')}. A difference shows"
        " what went together, not what caused what."
    )
    return Answer(
        "Insights",
        summary,
        [Section("Outcomes", facts), Section.of("Tasks that found nothing", tasks, 30)],
        figures=figures,
    )
