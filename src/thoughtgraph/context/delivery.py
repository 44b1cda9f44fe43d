"""Reads the selected documents, as far as they fit, and says what was withheld."""

import contextlib
import heapq
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import msgspec

from thoughtgraph.context.excerpts import Excerpt, GivenSection, excerpt_of
from thoughtgraph.context.traces import DELIVERY, Planned, Withheld, caveats, detail
from thoughtgraph.gates import Ask, Unit
from thoughtgraph.gates.reading import Passage
from thoughtgraph.manifest.documents import Document, UnavailableError
from thoughtgraph.text.outline import sections_of

# The bytes or characters that an excerpt takes up in a reply.
Measure = Callable[[Planned, Unit, Excerpt], int]
# The section numbers that a session already has, by the document's hash.
Held = Mapping[str, Collection[int]]
# Among those numbers, it stands for the whole document.
WHOLE = 0
_MOST_LISTED = 20
# A search ranks many units close together, so only the next few past the cap are named.
_MOST_PAST_THE_CAP = 3
_LONGEST_REASON = 200


class GivenDocument(msgspec.Struct, omit_defaults=True):
    """A document in a reply. `sha256` is that of the whole file, also where `content` is a part."""

    id: str
    path: str
    manifest: str
    score: float
    sha256: str
    content: str
    revision: int | None = None
    caveats: list[str] = []
    title: str | None = None
    sections: list[GivenSection] = []
    # How to ask for the rest, if `content` is not all of it.
    more: str | None = None


class WithheldUnit(msgspec.Struct, omit_defaults=True):
    """A unit that matches the task and was not given."""

    id: str
    gate: str
    reason: str
    title: str | None = None


class Account(msgspec.Struct):
    """What was withheld. Every unit is counted, and those that match the task best are named."""

    total: int
    by_gate: dict[str, int]
    units: list[WithheldUnit]


class Loaded(msgspec.Struct):
    """The reply of `load_context`."""

    documents: list[GivenDocument]
    withheld: Account
    traces: list[str]
    notes: list[str]


def deliver(plans: Sequence[Planned], room: int, measure: Measure, held: Held | None = None) -> int:
    """Fills each plan's `given`, and returns the room that is left.

    Every unit gets its best section, or its whole document, before any gets a second section.
    """
    started = []
    for planned, unit in best_first(plans):
        if unit.id in planned.withheld:
            continue
        try:
            document = planned.file.fetch(unit)
            passages = _passages(planned, unit, document)
            has = (held or {}).get(document.sha256, ())
            new = [each for each in passages if each.number not in has]
            if WHOLE in has or (passages and not new):
                planned.repeated[unit.id] = excerpt_of(document, passages)
                continue
            excerpt = excerpt_of(document, new[:1])
        except UnavailableError as error:
            planned.withheld[unit.id] = Withheld(DELIVERY, str(error))
            continue
        if (size := measure(planned, unit, excerpt)) > room:
            reason = f"takes {size:,} of the reply's size limit, with {max(room, 0):,} left"
            planned.withheld[unit.id] = Withheld("context_budget", reason)
        else:
            planned.given[unit.id] = excerpt
            started.append((planned, unit, new, size))
            room -= size
    for planned, unit, new, size in started:
        for count in range(len(new), 1, -1):
            with contextlib.suppress(UnavailableError):
                excerpt = excerpt_of(planned.given[unit.id].document, new[:count])
                if (further := measure(planned, unit, excerpt) - size) <= room:
                    planned.given[unit.id] = excerpt
                    room -= further
                    break
    return room


def best_first(plans: Sequence[Planned]) -> list[tuple[Planned, Unit]]:
    """The selected units: by score if any were found by a search, else manifest by manifest."""
    chosen = [(planned, unit) for planned in plans for unit in planned.trace.run.selected]
    if any(planned.trace.run.reading for planned, _ in chosen):
        chosen.sort(key=lambda pair: -pair[0].trace.run.score_of(pair[1]))
    return chosen


def given_in(plans: Sequence[Planned]) -> list[tuple[Planned, Unit, Excerpt]]:
    chosen = best_first(plans)
    return [(plan, unit, plan.given[unit.id]) for plan, unit in chosen if unit.id in plan.given]


def what_is_left(planned: Planned) -> Ask:
    """The ask for the next manifest: the cap and the budgets are for all of them together."""
    run = planned.trace.run
    ask = run.ask
    left = replace(ask, max_units=max(ask.max_units - len(run.selected), 0))
    if ask.budget is not None:
        left = replace(left, budget=ask.budget - min(run.spent, ask.budget))
    if ask.context_budget is not None:
        left = replace(left, context_budget=max(ask.context_budget - run.tokens, 0))
    return left


def given_document(planned: Planned, unit: Unit, excerpt: Excerpt) -> GivenDocument:
    document, score = excerpt.document, round(planned.trace.run.score_of(unit), 3)
    found = GivenDocument(
        unit.id, unit.path, planned.file.name, score, document.sha256, excerpt.text
    )
    found.revision, found.caveats = document.revision, caveats(planned.trace, unit)
    found.title, found.sections = unit.title, list(excerpt.sections)
    if excerpt.out_of:
        following = excerpt.sections[-1].number % excerpt.out_of + 1
        found.more = (
            f"It has {excerpt.out_of} sections. To read on, call load_context with"
            f' unit="{unit.id}" and section={following}.'
        )
    return found


def json_size(planned: Planned, unit: Unit, excerpt: Excerpt) -> int:
    return len(msgspec.json.encode(given_document(planned, unit, excerpt))) + 1


def account_of(plans: Sequence[Planned], room: int) -> Account:
    by_gate: Counter[str] = Counter()
    nearest: list[tuple[float, Planned, Unit]] = []
    for planned in plans:
        by_gate.update({row.gate: row.reached - row.passed for row in planned.trace.funnel})
        by_gate.update(each.gate for each in planned.withheld.values())
        by_id = planned.trace.run.manifest.by_id
        nearest += [(float("inf"), planned, by_id[name]) for name in planned.withheld]
        nearest += [(weight, planned, unit) for weight, unit in _near_misses(planned)]
    account = Account(by_gate.total(), +by_gate, [])
    for _, planned, unit in heapq.nlargest(_MOST_LISTED, nearest, key=lambda each: each[0]):
        gate, reason = planned.withheld.get(unit.id) or (
            planned.trace.skipped[unit.id].gate,
            detail(planned.trace, unit),
        )
        entry = WithheldUnit(unit.id[:_LONGEST_REASON], gate, reason[:_LONGEST_REASON], unit.title)
        room -= len(msgspec.json.encode(entry)) + 1
        if room >= 0:
            account.units.append(entry)
    return account


def _near_misses(planned: Planned) -> list[tuple[float, Unit]]:
    """The skipped units that match the task. A rule weighs more than a place past the cap."""
    run, ruled_out, capped = planned.trace.run, [], []
    for unit, skip in zip(run.manifest.units, planned.trace.verdicts, strict=True):
        if skip and skip.gate != "relevance" and (score := run.score_of(unit)):
            if skip.gate == "max_units":
                capped.append((score / 1000, unit))
            else:
                ruled_out.append((score, unit))
    if run.reading:
        capped = heapq.nlargest(_MOST_PAST_THE_CAP, capped, key=lambda each: each[0])
    return ruled_out + capped


def _passages(planned: Planned, unit: Unit, document: Document) -> Sequence[Passage]:
    """The passages that the search chose. A unit that was matched by description has none."""
    run = planned.trace.run
    if run.reading is None:
        return ()
    passages = run.reading.matches[unit.id].passages
    if not passages and (count := len(sections_of(document.text, document.first_line))):
        if run.ask.section > count:
            raise UnavailableError(f"its last section is number {count:,}")
        raise UnavailableError("the file changed while it was being read")
    return passages
