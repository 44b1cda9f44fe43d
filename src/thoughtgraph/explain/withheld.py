"""What the gates kept from an agent: the units that matched its task, and were stopped."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from thoughtgraph.explain.answers import Section
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.rows import Entry


class _Stop(NamedTuple):
    trace: Entry
    unit: str
    gate: str
    # A function, so that only the reasons that are shown are put into words.
    reason: Callable[[], str]


def withheld_in(context: QueryContext, traces: list[Entry], most: int | None) -> Section:
    """`traces` are newest first. What a later one handed over after all is left out."""
    stops = []
    settled: set[tuple[str | None, str]] = set()
    for trace in traces:
        manifest = trace.facts_as(TraceFacts).manifest
        settled.update((manifest, unit) for unit in trace.facts_as(TraceFacts).units)
        for stop in _stops(context, trace):
            if (manifest, stop.unit) not in settled:
                settled.add((manifest, stop.unit))
                stops.append(stop)
    stops.sort(key=lambda stop: stop.gate == "max_units")
    facts = [
        context.fact(
            trace, f"{unit} was skipped at {gate}: {reason()}", tone="bad", unit=unit, gate=gate
        )
        for trace, unit, gate, reason in stops[:most]
    ]
    return Section("Withheld", facts, len(stops) - len(facts))


def _stops(context: QueryContext, trace: Entry) -> Iterator[_Stop]:
    """The units that gates stopped in a trace, the best match first."""
    # Loads all the gates, which a session without traces does not need.
    from thoughtgraph.context.traces import detail

    stored = context.traces.replayable(context.db, trace.id)
    if stored is None:
        for view in context.traces.view(context.db, trace.id).units:
            if view.gate and view.gate != "relevance":
                yield _Stop(trace, view.id, view.gate, partial(str, view.detail))
        return
    for late in stored.selected:
        if late.gate:
            yield _Stop(trace, late.id, late.gate, partial(str, late.reason or ""))
    again = context.traces.run_again(context.db, stored)
    points_of = again.run.points_of
    matching = [
        (unit, skip.gate)
        for unit, skip in zip(again.run.manifest.units, again.verdicts, strict=True)
        if skip and skip.gate != "relevance" and points_of(unit)
    ]
    for unit, gate in sorted(matching, key=lambda pair: -points_of(pair[0])):
        yield _Stop(trace, unit.id, gate, partial(detail, again, unit))
