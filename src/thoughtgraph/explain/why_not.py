"""`why-not`: each gate that keeps a unit out, and the smallest change that would let it in."""

from collections.abc import Iterable

from thoughtgraph.capture.entries import Entry
from thoughtgraph.capture.harness import ReceivedTrace
from thoughtgraph.context.traces import PROFILES, detail
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.inquiry import Inquiry, ambiguous
from thoughtgraph.gates import ENFORCE, Ask, Manifest, Profile
from thoughtgraph.gates.remedy import remedy


def why_not(inquiry: Inquiry, name: str, session: int | None = None) -> Answer:
    """In the latest trace that has the unit."""
    seen: dict[str, Entry] = {}
    for entry in inquiry.latest_traces(session):
        seen = dict.fromkeys(inquiry.traces.unit_ids(inquiry.db, entry.id), entry) | seen
        if name in seen:
            break
    if not seen:
        advice = "Ask about a task instead: thoughtgraph why-not UNIT --task TASK"
        raise NotFoundError("explain.not-found", "no trace is recorded to look in", advice)
    unit = unit_named(inquiry, name, seen, "unit in a recent trace")
    return why_not_in(inquiry, seen[unit], unit)


def why_not_in(inquiry: Inquiry, entry: Entry, name: str) -> Answer:
    stored = inquiry.traces.body(inquiry.db, entry.id)
    where = inquiry.fact(
        entry, f'Trace {entry.ref} of session {inquiry.name_of(entry)}, for "{short(entry.text)}"'
    )
    if isinstance(stored, ReceivedTrace):
        unit = next(
            each for each in inquiry.traces.view(inquiry.db, entry.id).units if each.id == name
        )
        outcome = f"skipped at {unit.gate}: {unit.detail}" if unit.gate else "selected"
        answer = Answer(
            f"Why not {name}",
            f"It was {outcome}. Another planner made this trace, so no change can be tried.",
        )
    elif late := next((each for each in stored.selected if each.id == name and each.gate), None):
        answer = Answer(
            f"Why not {name}",
            f"The gates selected it, and it was then withheld at {late.gate}: {late.reason}.",
        )
    else:
        answer = why_not_for(
            inquiry.traces.manifest(inquiry.db, stored), stored.ask, name, PROFILES[stored.profile]
        )
    answer.sections.append(Section("Where", [where]))
    return answer


def why_not_for(manifest: Manifest, ask: Ask, name: str, profile: Profile = ENFORCE) -> Answer:
    found, title = remedy(manifest, ask, name, profile), f"Why not {name}"
    if not found.obstacles:
        return Answer(
            title,
            f"It was selected: {detail(found.trace, manifest.by_id[name])}.",
            figures={"gates": []},
        )
    stops = [
        Fact(
            f"{each.gate}: {detail(each.trace, each.trace.run.manifest.by_id[name])}",
            "observed",
            tone="bad",
            about={"unit": name, "gate": each.gate},
        )
        for each in found.obstacles
    ]
    changes = [
        Fact(each.change[0].upper() + each.change[1:], about={"gate": each.gate})
        for each in found.obstacles
    ]
    works = name in found.trace.selected
    lost = [
        other for other in found.obstacles[0].trace.selected if other not in found.trace.selected
    ]
    result = Fact(
        f"Planned again with {'that' if len(changes) == 1 else 'those'}, it is"
        f" {'' if works else 'still not '}selected.",
        "observed",
    )
    result.tone, result.notes = (
        "good" if works else "bad",
        [f"No longer selected then: {', '.join(lost[:10])}."] * bool(lost),
    )
    return Answer(
        title,
        f'For "{short(ask.task)}", it was skipped at {found.obstacles[0].gate}.',
        [
            Section("What stopped it", stops[:1]),
            Section("What would also stop it", stops[1:]),
            Section("The smallest change", [*changes, result]),
        ],
        figures={
            "gates": [each.gate for each in found.obstacles],
            "confirmed": works,
            "ask": found.ask,
        },
    )


def unit_named(inquiry: Inquiry, name: str, known: Iterable[str], what: str) -> str:
    """By its id or the start of it, or a record's title."""
    names = set(known)
    found = {name} & names or {
        each for each in names if each.casefold().startswith(name.casefold())
    }
    found = found or {record.id for record in inquiry.records(name)} & names
    if len(found) > 1:
        raise ambiguous(name, found)
    if not found:
        raise inquiry.unknown(name, what, names)
    return found.pop()
