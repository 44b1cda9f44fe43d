"""`unread-guide`: a file was changed before the guide that governs it had been read."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.core.paths import last_name, relative_to
from thoughtgraph.explain.conversation import position
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.rules.session import AuditedSession, Checked, Finding
from thoughtgraph.explain.timeline import took_effect
from thoughtgraph.gates import Unit
from thoughtgraph.gates.paths import governed_by
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.repositories.git import usable_clone
from thoughtgraph.repositories.revisions import changes
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.rows import Entry

# Hosts put these into the context by themselves, and not every transcript says so.
_GIVEN_BY_HOSTS = ("CLAUDE.md", "AGENTS.md", "GEMINI.md", "copilot-instructions.md")


class Guide(NamedTuple):
    """A unit of a manifest that governs some files."""

    unit: Unit
    # The id of the manifest's repository, and the top of its clone or else the manifest's folder.
    repository: str | None
    root: str
    # The time of the guide's first commit. None if it has none.
    since: int | None


def guides_of(context: QueryContext, manifests: Sequence[ManifestFile]) -> tuple[Guide, ...]:
    guides = []
    for file in manifests:
        units = [unit for unit in file.manifest.units if unit.governs and unit.path]
        clone = usable_clone(str(file.path.parent)) if units else None
        repository = context.repositories.of_clone(clone) if clone else None
        for unit in units:
            path = clone.relative(Path(file.path.parent, unit.path or "")) if clone else None
            history = changes(clone, path=path) if clone and path else []
            since = min((change.at for change in history), default=None)
            root = str(clone.root if clone else file.path.parent)
            if last_name(unit.path or "") not in _GIVEN_BY_HOSTS:
                guides.append(Guide(unit, repository.id if repository else None, root, since))
    return tuple(guides)


def unread_guides(audited: AuditedSession, guides: Sequence[Guide]) -> Checked:
    checked = Checked([], [])
    if not guides or not audited.has_transcript:
        return checked
    edits = [
        step
        for step in audited.steps
        if step.status == "ok" and step.files and step.files.wrote and audited.is_answerable(step)
    ]
    for guide in guides:
        governed = [(step, *found) for step in edits if (found := _governed(audited, guide, step))]
        checked.times.extend(step.at for step, _, _ in governed)
        if governed and not _had(audited, guide.unit, governed[0][0]):
            step, path, pattern = governed[0]
            text = f"changed {path} without having read {guide.unit.path}"
            notes = [f"The manifest's unit {guide.unit.id} governs {pattern}"]
            checked.findings.append(
                Finding(step, text, notes, {"unit": guide.unit.id, "file": path})
            )
    return checked


def _governed(audited: AuditedSession, guide: Guide, step: Entry) -> tuple[str, str] | None:
    """The first file of the step that the guide governs, and the pattern that covers it."""
    if guide.since is not None and step.at < guide.since:
        return None
    for written in step.files.wrote if step.files else ():
        found = audited.context.repositories.locate(written, audited.session.name)
        same = found and found.repository == guide.repository
        path = found.path if found and same else relative_to(guide.root, written)
        if path and (pattern := governed_by(guide.unit, path)):
            return path, pattern
    return None


def _had(audited: AuditedSession, unit: Unit, edit: Entry) -> bool:
    """Any mention of the guide's name counts: a read, a command, a prompt, or a file given."""
    name = last_name(unit.path or "").lower()
    others = audited.conversation.entries("e.kind IN ('given', 'trace', 'prompt')")
    for entry in (*others, *audited.steps):
        # A hook hands a guide over just before the edit, and its trace follows the step.
        if position(entry) > position(edit) and entry.asked_by != edit.ref:
            continue
        if isinstance(entry.facts, TraceFacts):
            if entry.facts.loaded and unit.id in entry.facts.units:
                return True
        elif name in entry.text.lower() and took_effect(entry):
            return True
    start = min((*others, edit), key=position)
    return any(name in words.lower() for words in audited.words_between(start, edit))
