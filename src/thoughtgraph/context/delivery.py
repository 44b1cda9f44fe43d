"""Reads the selected documents, as far as they fit, and says what was withheld."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from thoughtgraph.context.traces import DELIVERY, Planned, Withheld, caveats, detail
from thoughtgraph.gates import Ask, Unit
from thoughtgraph.manifest.documents import Document, UnavailableError

# The bytes or characters that a document takes up in a reply.
Measure = Callable[[Planned, Unit, Document], int]
_MOST_LISTED = 20
_LONGEST_REASON = 200


class GivenDocument(msgspec.Struct, omit_defaults=True):
    id: str
    path: str
    manifest: str
    score: float
    sha256: str
    content: str
    revision: int | None = None
    caveats: list[str] = []


class WithheldUnit(msgspec.Struct):
    id: str
    gate: str
    reason: str


class Account(msgspec.Struct):
    """Every unit is counted. Those that match the task best are named."""

    total: int
    by_gate: dict[str, int]
    units: list[WithheldUnit]


class Loaded(msgspec.Struct):
    documents: list[GivenDocument]
    withheld: Account
    traces: list[str]
    notes: list[str]


def deliver(planned: Planned, room: int, measure: Measure) -> int:
    """Returns the room that is left. A document is handed over whole, or not at all."""
    planned.loaded = True
    for unit in planned.trace.run.selected:
        if unit.id in planned.withheld:
            continue
        try:
            document = planned.file.fetch(unit)
        except UnavailableError as error:
            planned.withheld[unit.id] = Withheld(DELIVERY, str(error))
            continue
        size = measure(planned, unit, document)
        if size > room:
            reason = f"takes {size:,} of the reply's size limit, with {max(room, 0):,} left"
            planned.withheld[unit.id] = Withheld("context_budget", reason)
        else:
            planned.given[unit.id] = document
            room -= size
    return room


def what_is_left(planned: Planned) -> Ask:
    """The ask for the next manifest: the cap and the budgets are for all of them together."""
    run = planned.trace.run
    ask = run.ask
    left = replace(ask, max_units=max(ask.max_units - len(planned.given), 0))
    if ask.budget is not None:
        left = replace(left, budget=ask.budget - min(run.spent, ask.budget))
    if ask.context_budget is not None:
        left = replace(left, context_budget=max(ask.context_budget - run.tokens, 0))
    return left


def given_document(planned: Planned, unit: Unit, document: Document) -> GivenDocument:
    score = round(planned.trace.score(unit) or 0, 3)
    found = GivenDocument(
        unit.id, unit.path, planned.file.name, score, document.sha256, document.text
    )
    found.revision, found.caveats = document.revision, caveats(planned.trace, unit)
    return found


def json_size(planned: Planned, unit: Unit, document: Document) -> int:
    return len(msgspec.json.encode(given_document(planned, unit, document))) + 1


def account_of(plans: Sequence[Planned], room: int) -> Account:
    by_gate: Counter[str] = Counter()
    nearest: list[tuple[float, Planned, Unit]] = []
    for planned in plans:
        run = planned.trace.run
        by_gate.update({row.gate: row.reached - row.passed for row in planned.trace.funnel})
        by_gate.update(each.gate for each in planned.withheld.values())
        nearest += [(float("inf"), planned, run.manifest.by_id[name]) for name in planned.withheld]
        for unit, skip in zip(run.manifest.units, planned.trace.verdicts, strict=True):
            if skip and skip.gate != "relevance" and (points := run.points_of(unit)):
                # A rule is more worth knowing of than a place past the cap.
                nearest.append((points / (1000 if skip.gate == "max_units" else 1), planned, unit))
    account = Account(by_gate.total(), +by_gate, [])
    for _, planned, unit in heapq.nlargest(_MOST_LISTED, nearest, key=lambda each: each[0]):
        gate, reason = planned.withheld.get(unit.id) or (
            planned.trace.skipped[unit.id].gate,
            detail(planned.trace, unit),
        )
        entry = WithheldUnit(unit.id[:_LONGEST_REASON], gate, reason[:_LONGEST_REASON])
        room -= len(msgspec.json.encode(entry)) + 1
        if room >= 0:
            account.units.append(entry)
    return account
