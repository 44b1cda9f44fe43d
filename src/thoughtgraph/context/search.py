"""Searches the documents for a request, so that the gates can judge units by their text."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from thoughtgraph.gates import ENFORCE, Ask, Manifest, Profile, Unit, governing
from thoughtgraph.gates.cascade import withheld_by_rule
from thoughtgraph.gates.ranking import rank
from thoughtgraph.gates.reading import FULL, Match, Passage, Reading
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.documents import UnavailableError
from thoughtgraph.text.outline import sections_of

# The most bytes that one request gets of a unit that it names, or that governs its file.
_MOST_NAMED = 12_000


def readings_of(files: Sequence[ManifestFile], ask: Ask) -> list[Reading | None]:
    """One for each manifest, on one scale. None for a manifest that is matched by description."""
    files = list(map(_without_unsearchable, files))
    if ask.unit is not None or ask.changing is not None:
        return [_named(file, ask) for file in files]
    searched = [file for file in files if file.manifest.relevance == "sections"]
    corpora = [file.corpus(ask.task, withheld_by_rule(file.manifest, ask)) for file in searched]
    found = iter(rank(ask.task, corpora, ask.max_units) if corpora else ())
    return [next(found) if file.manifest.relevance == "sections" else None for file in files]


def reading_of(file: ManifestFile, ask: Ask, profile: Profile = ENFORCE) -> Reading | None:
    """Searches the manifest's documents.

    None in KCP's profile, which plans without reading them.
    """
    return readings_of([file], ask)[0] if profile.name == ENFORCE.name else None


def search_in(file: ManifestFile) -> Callable[[Manifest, Ask], Reading | None]:
    """Searches the file's documents under rules that may be other than its own."""
    return lambda manifest, ask: reading_of(replace(file, manifest=manifest), ask)


def _without_unsearchable(file: ManifestFile) -> ManifestFile:
    paths, units = file.searchable, file.manifest.units
    if paths is None or all(unit.path in paths for unit in units):
        return file
    kept = tuple(unit if unit.path in paths else replace(unit, path="") for unit in units)
    return replace(file, manifest=replace(file.manifest, units=kept))


def _named(file: ManifestFile, ask: Ask) -> Reading:
    """The units that the request names, or that govern its file, each from `ask.section` on."""
    manifest = file.manifest
    units = [] if ask.changing is None else governing(manifest, ask.changing)
    units += filter(None, [manifest.by_id.get(ask.unit or "")])
    withheld = withheld_by_rule(manifest, ask) if units else ()
    return Reading(
        {u.id: Match(FULL, (), () if u.id in withheld else _opening(file, u, ask)) for u in units}
    )


def _opening(file: ManifestFile, unit: Unit, ask: Ask) -> tuple[Passage, ...]:
    try:
        document = file.fetch(unit)
    except UnavailableError:
        return ()
    room = _MOST_NAMED if ask.context_budget is None else min(_MOST_NAMED, 4 * ask.context_budget)
    passages: list[Passage] = []
    sections = sections_of(document.text, document.first_line)
    for number, section in enumerate(sections[ask.section - 1 :], start=ask.section):
        room -= (size := len(section.text.encode()))
        if room < 0 and passages:
            break
        passages.append(Passage(number, section.first_line, section.last_line, size))
    return tuple(passages)
