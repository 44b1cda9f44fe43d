"""`why-not`: each gate that keeps a unit out, and the smallest change that would let it in."""

from collections.abc import Iterable
from dataclasses import replace

from thoughtgraph.context.search import search_in
from thoughtgraph.context.traces import PlannedTrace, detail
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.query_context import QueryContext, ambiguous
from thoughtgraph.gates import ENFORCE, Ask, Manifest
from thoughtgraph.gates.cascade import withheld_by_rule
from thoughtgraph.gates.reading import FULL, Match, Reading
from thoughtgraph.gates.remedy import Obstacle, Remedy, remedy
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.text.redact import storable
from thoughtgraph.timeline.rows import Entry


def why_not(context: QueryContext, name: str, session: int | None = None) -> Answer:
    """Explains why a unit was left out of the latest trace that has the unit."""
    latest: dict[str, Entry] = {}
    for trace in context.latest_traces(session):
        latest = dict.fromkeys(context.traces.unit_ids(context.db, trace.id), trace) | latest
        if name in latest:
            break
    if not latest:
        advice = "Ask about a task instead: thoughtgraph why-not UNIT --task TASK"
        raise NotFoundError("explain.not-found", "no trace is recorded to look in", advice)
    unit = unit_named(context, name, latest, "unit in a recent trace")
    return _in_trace(context, latest[unit], unit)


def why_not_in(context: QueryContext, trace: Entry, name: str) -> Answer:
    units = context.traces.unit_ids(context.db, trace.id)
    return _in_trace(context, trace, unit_named(context, name, units, "unit in that trace"))


def why_not_planned_in(file: ManifestFile, ask: Ask, name: str) -> Answer:
    """Explains why a unit would be left out, with the manifest and documents as they are now."""
    return _answer(name, ask, remedy(file.manifest, ask, name, ENFORCE, search_in(file)))


def _answer(name: str, ask: Ask, found: Remedy) -> Answer:
    if not found.obstacles:
        summary = f"It was selected: {detail(found.trace, found.manifest.by_id[name])}."
        return Answer(f"Why not {name}", summary, figures={"gates": []})
    first, *later = (_stop(name, each) for each in found.obstacles)
    changes = [
        Fact(each.change[0].upper() + each.change[1:], about={"gate": each.gate})
        for each in found.obstacles
    ]
    return Answer(
        f"Why not {name}",
        f'For "{short(ask.task)}", it was skipped at {found.obstacles[0].gate}.',
        [
            Section("What stopped it", [first]),
            Section("What would also stop it", later),
            Section("The smallest change", [*changes, _confirmation(name, found)]),
        ],
        figures={
            "gates": [each.gate for each in found.obstacles],
            "confirmed": name in found.trace.selected,
            "ask": found.ask,
        },
    )


def unit_named(context: QueryContext, name: str, known: Iterable[str], what: str) -> str:
    """Finds a unit's id from that id, its start, or a record's title."""
    name, names = storable(name), set(known)
    if name in names:
        return name
    found = {each for each in names if each.casefold().startswith(name.casefold())}
    found = found or {record.id for record in context.records(name)} & names
    if len(found) > 1:
        raise ambiguous(name, found)
    if not found:
        raise context.unknown(name, what, names)
    return found.pop()


def _in_trace(context: QueryContext, trace: Entry, name: str) -> Answer:
    stored = context.traces.replayable(context.db, trace.id)
    if stored is None:
        answer = Answer(f"Why not {name}", _as_recorded(context, trace, name))
    elif late := next((each for each in stored.selected if each.id == name and each.gate), None):
        summary = f"The gates selected it, and it was then withheld at {late.gate}: {late.reason}."
        answer = Answer(f"Why not {name}", summary)
    else:
        answer = _as_replayed(context.traces.manifest(context.db, stored), stored, name)
    where = f'Trace {trace.ref} of session {context.name_of(trace)}, for "{short(trace.text)}"'
    answer.sections.append(Section("Where", [context.fact(trace, where)]))
    return answer


def _as_replayed(manifest: Manifest, stored: PlannedTrace, name: str) -> Answer:
    """The documents may have changed, so what the search found then is used again."""
    recorded, ask = stored.reading, stored.ask
    if recorded is None:
        return _answer(name, ask, remedy(manifest, ask, name, stored.planner()))
    unsearched = name in withheld_by_rule(manifest, ask)

    def search(manifest: Manifest, ask: Ask) -> Reading:
        match = recorded.matches.get(name, Match(0))
        if ask.unit != stored.ask.unit:
            return Reading({name: replace(match, points=FULL)})
        if unsearched:
            match = replace(match, points=max(match.points, recorded.needed))
            return replace(recorded, matches=recorded.matches | {name: match})
        return recorded

    found = remedy(manifest, ask, name, stored.planner(), search, searches_anew=False)
    answer = _answer(name, ask, found)
    if found.obstacles:
        assumed = "A rule kept its text from being searched, so this supposes that it is relevant. "
        advice = "To search the documents as they are now, ask again with --task."
        answer.sections[-1].facts[-1].notes.append((assumed if unsearched else "") + advice)
    return answer


def _as_recorded(context: QueryContext, trace: Entry, name: str) -> str:
    unit = next(each for each in context.traces.view(context.db, trace.id).units if each.id == name)
    if unit.gate is None:
        return "It was selected."
    return (
        f"It was skipped at {unit.gate}: {unit.detail}."
        " This trace came from elsewhere, without its manifest, so no change can be tried."
    )


def _stop(name: str, obstacle: Obstacle) -> Fact:
    reason = detail(obstacle.trace, obstacle.trace.run.manifest.by_id[name])
    about = {"unit": name, "gate": obstacle.gate}
    return Fact(f"{obstacle.gate}: {reason}", "observed", tone="bad", about=about)


def _confirmation(name: str, found: Remedy) -> Fact:
    again = "Planned again with " + ("that" if len(found.obstacles) == 1 else "those")
    if name in found.trace.selected:
        fact = Fact(f"{again}, it is selected.", "observed", tone="good")
    else:
        fact = Fact(f"{again}, it is still not selected.", "observed", tone="bad")
    lost = [each for each in found.obstacles[0].trace.selected if each not in found.trace.selected]
    if lost:
        fact.notes.append(f"No longer selected then: {', '.join(lost[:10])}.")
    return fact
