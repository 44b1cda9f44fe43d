"""`replay`: recorded requests, put through the gates again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.query_context import QueryContext, of_kind
from thoughtgraph.explain.traces import reproduces
from thoughtgraph.explain.wording import verdict
from thoughtgraph.gates import Trace
from thoughtgraph.timeline.rows import Entry

# Told how many traces are done, and how many there are.
Progress = Callable[[int, int], None]
BATCH = 500


@dataclass
class Recorded:
    """The traces that can be run again, oldest first. It counts the others as it goes."""

    context: QueryContext
    session: int | None
    progress: Progress | None
    not_replayable: int = 0

    def __iter__(self) -> Iterator[tuple[Entry, PlannedTrace]]:
        db = self.context.db
        traces = f"SELECT id FROM entries e WHERE {of_kind('trace', self.session)} ORDER BY at"
        numbers = [number for (number,) in db.rows(traces)]
        for start in range(0, len(numbers), BATCH):
            batch = numbers[start : start + BATCH]
            for entry in self.context.by_ids(batch).values():
                if stored := self.context.traces.replayable(db, entry.id):
                    yield entry, stored
                else:
                    self.not_replayable += 1
            if self.progress:
                self.progress(start + len(batch), len(numbers))

    def remark(self) -> str:
        """A sentence for the end of a summary, about the traces that cannot be replayed."""
        if not self.not_replayable:
            return ""
        return f" {self.not_replayable:,} came from elsewhere, with no manifest to replay."


def replay(
    context: QueryContext, session: int | None = None, progress: Progress | None = None
) -> Answer:
    recorded = Recorded(context, session, progress)
    identical, different = 0, []
    for entry, stored in recorded:
        again = context.traces.run_again(context.db, stored)
        if reproduces(again, stored):
            identical += 1
        else:
            different.append(_difference(context, entry, stored, again))
    return Answer(
        "Replay",
        f"{identical:,} gave the same verdicts again, and {len(different):,} did not."
        + recorded.remark(),
        [Section("Traces that differ", different)],
        ok=not different,
        figures={
            "identical": identical,
            "different": len(different),
            "not_replayable": recorded.not_replayable,
        },
    )


def _difference(context: QueryContext, entry: Entry, stored: PlannedTrace, again: Trace) -> Fact:
    gates_now = [skip.gate if skip else None for skip in again.verdicts]
    units = zip(again.run.manifest.units, stored.stopped_at(), gates_now, strict=False)
    moves = [
        f"{unit.id}: {verdict(then)}, now {verdict(now)}"
        for unit, then, now in units
        if then != now
    ]
    text = f'Trace {entry.ref}, for "{short(entry.text)}"'
    return context.fact(entry, text, tone="bad", notes=moves[:10] or ["The scores differ."])
