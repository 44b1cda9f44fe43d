"""`whatif`: what the recorded requests would gain and lose under a changed manifest."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from thoughtgraph.context.search import reading_of
from thoughtgraph.context.traces import PlannedTrace
from thoughtgraph.explain.answers import Answer, Fact, Section, short
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.replay import Progress, Recorded
from thoughtgraph.gates import Manifest, Trace, plan
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.section_index import SectionIndex
from thoughtgraph.text.plural import pluralize


class _Move(NamedTuple):
    change: Literal["gained", "lost"]
    unit: str
    # The one that did or would stop it. None if that manifest lacks the unit.
    gate: str | None


def whatif(
    context: QueryContext,
    file: ManifestFile,
    session: int | None = None,
    progress: Progress | None = None,
) -> Answer:
    """Runs the recorded traces of earlier versions of a manifest against its present version."""
    recorded = Recorded(context, session, progress)
    replayed = changed = left_out = 0
    by_task: dict[str, Counter[_Move]] = defaultdict(Counter)
    # Traces repeat their manifests and their requests, so each is worked out once.
    is_related: dict[object, bool] = {}
    moves: dict[object, list[_Move]] = {}
    folders = cache(partial(_with_documents, file))
    for _, stored in recorded:
        version = stored.manifest, stored.rules
        if version not in is_related:
            is_related[version] = _is_of(file, context, stored)
        if not is_related[version]:
            left_out += 1
            continue
        request = stored.manifest, stored.rules, stored.planner(), stored.ask
        if request not in moves:
            moves[request] = _moves(context, stored, file, folders)
        replayed += 1
        if moves[request]:
            changed += 1
            by_task[stored.ask.task].update(moves[request])
    summary = f"{changed:,} of {pluralize(replayed, 'trace')} would change."
    if left_out:
        summary += f" Skipped {pluralize(left_out, 'trace')} that used another manifest."
    return Answer(
        f"What if the manifest were {file.path.name}",
        summary + recorded.remark(),
        [_section(task, counts) for task, counts in by_task.items()],
        ok=not changed,
        figures={
            "replayed": replayed,
            "changed": changed,
            "not_replayable": recorded.not_replayable,
            "other_manifests": left_out,
        },
    )


def _is_of(file: ManifestFile, context: QueryContext, stored: PlannedTrace) -> bool:
    """Whether the trace was made from a version of this manifest.

    This goes by the path, else by the project's name, else by having most of the same units.
    """
    if stored.rules is None:  # A vault's.
        return False
    if os.path.realpath(stored.manifest) == os.path.realpath(file.path):
        return True
    old, new = context.traces.manifest(context.db, stored), file.manifest
    if old.project and new.project:
        return old.project == new.project
    shared = len(old.by_id.keys() & new.by_id.keys())
    return shared > 0 and 2 * shared >= min(len(old.units), len(new.units))


def _with_documents(file: ManifestFile, recorded: str) -> ManifestFile:
    """A trial manifest may be kept away from its documents, which are then where they were."""
    if any(os.path.isfile(file.path.parent / unit.path) for unit in file.manifest.units):
        return file
    return replace(file, path=Path(recorded), sections=SectionIndex(Path(recorded)))


def _moves(
    context: QueryContext,
    stored: PlannedTrace,
    file: ManifestFile,
    with_documents: Callable[[str], ManifestFile],
) -> list[_Move]:
    """The units that fare differently under the new manifest.

    Both manifests search the documents as they are now, so only the manifest's changes show.
    """
    old, profile = context.traces.manifest(context.db, stored), stored.planner()

    def planned(manifest: Manifest) -> Trace:
        source = replace(with_documents(stored.manifest), manifest=manifest)
        return plan(manifest, stored.ask, profile, reading_of(source, stored.ask, profile))

    before, gates = {each.id for each in stored.selected}, stored.stopped_at()
    if stored.reading is not None:
        then = planned(old)
        before, gates = set(then.selected), [skip.gate if skip else None for skip in then.verdicts]
    trace = planned(file.manifest)
    after = set(trace.selected)
    moves = []
    for name in before - after:
        skip = trace.skipped.get(name)
        moves.append(_Move("lost", name, skip.gate if skip else None))
    if after - before:
        stopped = {unit.id: gate for unit, gate in zip(old.units, gates, strict=True)}
        moves += [_Move("gained", name, stopped.get(name)) for name in after - before]
    return moves


def _section(task: str, counts: Counter[_Move]) -> Section:
    moves = sorted(counts, key=lambda move: (move.change, move.unit, move.gate or ""))
    return Section(short(task), [_fact(move, counts[move]) for move in moves])


def _fact(move: _Move, times: int) -> Fact:
    if move.change == "lost":
        fate = f"would be skipped at {move.gate}" if move.gate else "is gone from the manifest"
        text, tone = f"Loses {move.unit}, which {fate}", "bad"
    else:
        past = f"was skipped at {move.gate}" if move.gate else "is new"
        text, tone = f"Gains {move.unit}, which {past}", "good"
    if times > 1:
        text += f" ({times:,} traces)"
    about = {"unit": move.unit, "gate": move.gate, "change": move.change, "traces": times}
    return Fact(text, tone=tone, about=about)
