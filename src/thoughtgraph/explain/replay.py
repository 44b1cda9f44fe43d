"""`replay`, `whatif` and `diff`: recorded requests, put through the gates again."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from thoughtgraph.capture.entries import Entry
from thoughtgraph.context.traces import PROFILES, PlannedTrace
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.inquiry import Inquiry, ambiguous
from thoughtgraph.explain.traces import reproduces
from thoughtgraph.gates import Ask, Manifest, plan
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.plural import counted

# Told how many traces are done, and how many there are.
Progress = Callable[[int, int], None]


def replay(
    inquiry: Inquiry, session: int | None = None, progress: Progress | None = None
) -> Answer:
    counts: Counter[str] = Counter(identical=0, different=0, not_replayable=0)
    facts = []
    for entry, stored in _recorded(inquiry, session, counts, progress):
        again = inquiry.traces.run_again(inquiry.db, stored)
        if reproduces(again, stored):
            counts["identical"] += 1
            continue
        counts["different"] += 1
        facts.append(fact := inquiry.fact(entry, f'Trace {entry.ref}, for "{short(entry.text)}"'))
        now = (skip.gate if skip else None for skip in again.verdicts)
        moves = [
            f"{unit.id}: {_at(old)}, now {_at(new)}"
            for unit, old, new in zip(
                again.run.manifest.units, stored.stopped_at(), now, strict=False
            )
            if old != new
        ]
        fact.tone, fact.notes = "bad", moves[:10] or ["The scores differ."]
    summary = (
        f"{counts['identical']:,} gave the same verdicts again, and {counts['different']:,} did"
        f" not.{_outside(counts)}"
    )
    return Answer(
        "Replay", summary, [Section("Traces that differ", facts)], not facts, dict(counts)
    )


def whatif(
    inquiry: Inquiry,
    file: ManifestFile,
    session: int | None = None,
    progress: Progress | None = None,
) -> Answer:
    """Only the traces of earlier versions of that manifest are run."""
    counts: Counter[str] = Counter(replayed=0, changed=0, not_replayable=0, other_manifests=0)
    related: dict[object, bool] = {}
    known: dict[object, list[tuple[str, str, str | None]]] = {}
    by_task: dict[str, Counter[tuple[str, str, str | None]]] = defaultdict(Counter)
    for _, stored in _recorded(inquiry, session, counts, progress):
        version = stored.manifest, stored.rules
        if version not in related:
            related[version] = stored.rules is not None and _is_version_of(
                file, stored.manifest, inquiry.traces.manifest(inquiry.db, stored)
            )
        if not related[version]:
            counts["other_manifests"] += 1
            continue
        key = stored.rules, stored.profile, stored.ask
        if key not in known:
            known[key] = _moves(inquiry, stored, file.manifest, stored.ask)
        counts.update(replayed=1, changed=bool(known[key]))
        if known[key]:
            by_task[stored.ask.task].update(known[key])
    sections = [
        Section(
            short(task),
            [_move_fact(*move, times) for move, times in sorted(moves.items(), key=str)],
        )
        for task, moves in by_task.items()
    ]
    others = (
        f" Left out: {counts['other_manifests']:,} of other manifests."
        if counts["other_manifests"]
        else ""
    )
    summary = (
        f"{counts['changed']:,} of {counted(counts['replayed'], 'trace')} would"
        f" change.{others}{_outside(counts)}"
    )
    return Answer(
        f"What if the manifest were {file.path.name}", summary, sections, not sections, dict(counts)
    )


def diff(inquiry: Inquiry, first: str, second: str) -> Answer:
    entries = [trace_named(inquiry, name) for name in (first, second)]
    old, new = (inquiry.traces.view(inquiry.db, entry.id) for entry in entries)
    asks = [
        (view.ask or {"task": view.task})
        | {"manifest": view.manifest_sha256 and view.manifest_sha256[:12]}
        for view in (old, new)
    ]
    request = [
        Fact(f"{key}: {asks[0].get(key)}, then {asks[1].get(key)}")
        for key in asks[0] | asks[1]
        if asks[0].get(key) != asks[1].get(key)
    ]
    before, after = ({unit.id: unit for unit in view.units} for view in (old, new))
    units = []
    for name in before | after:
        was, now = before.get(name), after.get(name)
        if was is None or now is None or was.gate != now.gate:
            states = [
                "not in the manifest" if unit is None else _at(unit.gate) for unit in (was, now)
            ]
            tone = "good" if now and not now.gate else "bad" if was and not was.gate else None
            units.append(
                Fact(
                    f"{name}: {states[0]}, then {states[1]}",
                    tone=tone,
                    notes=[now.detail] if now else [],
                    about={"unit": name},
                )
            )
        elif not was.gate and (
            was.score != now.score or (was.sha256 and now.sha256 and was.sha256 != now.sha256)
        ):
            change = (
                "another text"
                if was.score == now.score
                else f"the score {was.score or 0:.2f}, then {now.score or 0:.2f}"
            )
            units.append(Fact(f"{name}: selected in both, with {change}", about={"unit": name}))
    units.sort(key=lambda fact: fact.tone is None)
    traces = [inquiry.fact(entry, f'{entry.ref}, for "{short(entry.text)}"') for entry in entries]
    sections = [Section("Traces", traces), Section("The request", request), Section("Units", units)]
    return Answer(
        "Two traces", f"{counted(len(units), 'unit')} fared differently.", sections, not units
    )


def trace_named(inquiry: Inquiry, name: str) -> Entry:
    found = inquiry.by_ref(name, "trace")
    if len(found) != 1:
        recent = inquiry.entries(
            "e.kind = 'trace' AND e.kind <> 'step' ORDER BY e.at DESC LIMIT 200"
        )
        raise (
            ambiguous(name, [each.ref or "" for each in found])
            if found
            else inquiry.unknown(name, "trace", [each.ref or "" for each in recent])
        )
    return found[0]


def _recorded(
    inquiry: Inquiry, session: int | None, counts: Counter[str], progress: Progress | None
) -> Iterator[tuple[Entry, PlannedTrace]]:
    scope = "kind <> 'step'" if session is None else f"session = {session:d}"
    numbers = [
        number
        for (number,) in inquiry.db.rows(
            f"SELECT id FROM entries WHERE kind = 'trace' AND {scope} ORDER BY at"
        )
    ]
    for start in range(0, len(numbers), 500):
        for entry in inquiry.by_ids(numbers[start : start + 500]).values():
            stored = inquiry.traces.body(inquiry.db, entry.id)
            if isinstance(stored, PlannedTrace):
                yield entry, stored
            else:
                counts["not_replayable"] += 1
        if progress:
            progress(min(start + 500, len(numbers)), len(numbers))


def _is_version_of(file: ManifestFile, path: str, old: Manifest) -> bool:
    """By its path, else by its project's name, else by having most of the same units."""
    new = file.manifest
    if os.path.realpath(path) == os.path.realpath(file.path):
        return True
    if old.project and new.project:
        return old.project == new.project
    return 2 * len(old.by_id.keys() & new.by_id.keys()) >= max(
        min(len(old.units), len(new.units)), 1
    )


def _moves(
    inquiry: Inquiry, stored: PlannedTrace, manifest: Manifest, ask: Ask
) -> list[tuple[str, str, str | None]]:
    """Each unit that is gained or lost, with the gate that did or would stop it."""
    trace = plan(manifest, ask, PROFILES[stored.profile])
    before, after = {each.id for each in stored.selected}, set(trace.selected)
    if before == after:
        return []
    stopped = dict(
        zip(inquiry.traces.manifest(inquiry.db, stored).by_id, stored.stopped_at(), strict=True)
    )
    lost = [
        ("lose", name, trace.skipped[name].gate if name in manifest.by_id else None)
        for name in before - after
    ]
    return lost + [("gain", name, stopped.get(name)) for name in after - before]


def _move_fact(move: str, name: str, gate: str | None, times: int) -> Fact:
    if move == "lose":
        text = (
            f"Loses {name}, which would be skipped at {gate}"
            if gate
            else f"Loses {name}, which is gone from the manifest"
        )
    else:
        text = (
            f"Gains {name}, which was skipped at {gate}" if gate else f"Gains {name}, which is new"
        )
    about = {
        "unit": name,
        "gate": gate,
        "change": "lost" if move == "lose" else "gained",
        "traces": times,
    }
    return Fact(
        text + (f" ({times:,} traces)" if times > 1 else ""),
        tone="bad" if move == "lose" else "good",
        about=about,
    )


def _at(gate: str | None) -> str:
    return f"skipped at {gate}" if gate else "selected"


def _outside(counts: Counter[str]) -> str:
    count = counts["not_replayable"]
    return f" {count:,} came from another planner, with no manifest to replay." if count else ""
