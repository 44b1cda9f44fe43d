"""Documents that an agent read for itself, although a gate withheld them in that session."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from thoughtgraph.explain.answers import Fact
from thoughtgraph.explain.query_context import QueryContext, of_kind
from thoughtgraph.explain.timeline import READ_A_FILE, is_of_a_vault, touches_by
from thoughtgraph.explain.wording import describe
from thoughtgraph.timeline.access_index import VAULT
from thoughtgraph.timeline.facts import StepFacts, TraceFacts
from thoughtgraph.timeline.rows import Entry, from_host
from thoughtgraph.vault.storage.store import PRIVATE

# These gates limit the size of one request. They say nothing against an earlier read.
_RATIONS = ("max_units", "money_budget", "context_budget")


class _Verdict(NamedTuple):
    """What one trace made of one unit."""

    trace: Entry
    unit: str
    # None if the gates let it through.
    gate: str | None


def direct_reads(context: QueryContext, session: int | None) -> Iterator[Fact]:
    with_traces = (
        f"SELECT session FROM entries e WHERE {of_kind('trace', session)}"
        " GROUP BY session ORDER BY max(at) DESC"
    )
    for (number,) in context.db.rows(with_traces):
        reads = _reads(context, number)
        for path, verdicts in _verdicts(context, number, reads).items():
            for step in reads[path]:
                if against := _against(step, verdicts):
                    yield _finding(context, step, path, against)


def _reads(context: QueryContext, session: int) -> dict[str, list[Entry]]:
    """The steps that read each file."""
    reads = defaultdict(list)
    own = f"e.session = ? AND e.origin IS NULL AND {READ_A_FILE} ORDER BY e.rank"
    has_results = bool(context.entries("e.session = ? AND e.status = 'ok' LIMIT 1", session))
    for step in context.entries(own, session):
        for touch in [] if _may_be_refused(step, has_results) else touches_by(step):
            if touch.action == "read":
                reads[touch.place].append(step)
    return reads


def _may_be_refused(step: Entry, has_results: bool) -> bool:
    """A call that a hook or the host refused never ends, or fails without an exit code.

    Some hosts' transcripts hold no result at all. There, a missing result says nothing.
    """
    if not from_host(step.sources):
        return False
    if step.status == "failed":
        return step.facts_as(StepFacts).exit_code is None
    return step.status != "ok" and (has_results or "transcript" not in step.sources)


def _verdicts(
    context: QueryContext, session: int, reads: dict[str, list[Entry]]
) -> dict[str, list[_Verdict]]:
    """What the session's traces made of each file that was read, in order."""
    verdicts: dict[str, list[_Verdict]] = defaultdict(list)
    if not reads:
        return verdicts
    for trace in context.entries(f"{of_kind('trace', session)} ORDER BY e.rank"):
        if is_of_a_vault(trace):
            files = _record_files(context, trace, reads)
        else:
            files = context.traces.unit_paths(context.db, trace)
        for unit, path in files.items():
            if path is None or path not in reads:
                continue
            if unit in trace.facts_as(TraceFacts).units or path in trace.facts_as(TraceFacts).paths:
                verdicts[path].append(_Verdict(trace, unit, None))
            elif gate := _rule_against(context, trace, unit):
                verdicts[path].append(_Verdict(trace, unit, gate))
    return verdicts


def _record_files(
    context: QueryContext, trace: Entry, paths: Iterable[str]
) -> dict[str, str | None]:
    """Picks out the paths that were records of the trace's vault, wherever its data folder was."""
    folder = f"/{str(trace.facts_as(TraceFacts).manifest).removeprefix(VAULT)}/vault/{PRIVATE}/"
    within = {path.replace("\\", "/").partition(folder)[2]: path for path in paths}
    within.pop("", None)
    stored = context.traces.replayable(context.db, trace.id) if within else None
    units = context.traces.manifest(context.db, stored).units if stored else ()
    return {unit.id: within[unit.path] for unit in units if unit.path in within}


def _against(step: Entry, verdicts: list[_Verdict]) -> _Verdict | None:
    """The verdict that a read went round. A file that it had been given was not kept from it."""
    earlier = [each for each in verdicts if each.trace.rank <= step.rank]
    deciding = earlier or [each for each in verdicts if each.gate not in _RATIONS]
    if not deciding or any(each.gate is None for each in deciding):
        return None
    return deciding[0]


def _rule_against(context: QueryContext, trace: Entry, name: str) -> str | None:
    """Being beside the point is no rule, unless a later gate would have refused it too."""
    stored = context.traces.replayable(context.db, trace.id)
    if stored is None:
        units = context.traces.view(context.db, trace.id).units
        gate = next(unit.gate for unit in units if unit.id == name)
        return None if gate == "relevance" else gate
    for late in stored.selected:
        if late.id == name:
            return None if late.gate == "delivery" else late.gate
    again = context.traces.run_again(context.db, stored)
    skip = again.skipped.get(name)
    if skip and skip.gate == "relevance":
        run = again.run
        later_gates = run.profile.unit_gates[run.profile.gate_names.index("relevance") + 1 :]
        skip = run.first_skip(run.manifest.by_id[name], later_gates)
    return skip.gate if skip else None


def _finding(context: QueryContext, step: Entry, path: str, against: _Verdict) -> Fact:
    trace, unit, gate = against
    when = "had withheld" if trace.rank <= step.rank else "later withheld"
    notes = [f"Trace {trace.ref} {when} it at {gate}."]
    if step.status == "failed":
        notes.append("The command failed, perhaps before that.")
    which = f"step {step.ref}" if step.ref else "a step"
    text = f"Session {context.name_of(step)} read {unit} in {which}: {describe(step)}"
    return context.fact(step, text, notes=notes, unit=unit, gate=gate, file=path)
