"""What became of agents' edits: how many were rejected, were tested, and still stand at HEAD."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from thoughtgraph.explain.answers import Fact, Section
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.rates import Rate
from thoughtgraph.explain.rules.session import AuditedSession
from thoughtgraph.explain.rules.steps import kind_of_tool
from thoughtgraph.explain.scope import Scope
from thoughtgraph.repositories.git import Clone
from thoughtgraph.repositories.revisions import commits
from thoughtgraph.text.code_lines import essences, split_lines
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.rows import Entry

_GROUPINGS = ("repository", "host", "model")
# A shorter line may be in the file by chance.
_SHORTEST_TELLING = 12


@dataclass
class EditOutcomes:
    """How often edits were rejected, were tested, and still stand at HEAD.

    Each rate counts only the edits for which that outcome can be known.
    """

    rejected: Rate = field(default_factory=Rate)
    tested: Rate = field(default_factory=Rate)
    standing: Rate = field(default_factory=Rate)


class _Head:
    """The lines of a clone's files at HEAD."""

    def __init__(self, clone: Clone, commit: str, paths: set[str]) -> None:
        self.at = commits(clone, "-1", commit)[0].committed
        blobs = clone.read_blobs(f"{commit}:{path}" for path in paths)
        self.lines = {
            path: set(essences(split_lines(blob or b"")))
            for path, blob in zip(paths, blobs, strict=True)
        }


def edit_outcomes(
    context: QueryContext, sessions: Sequence[AuditedSession], scope: Scope
) -> dict[str, dict[str, EditOutcomes]]:
    """The outcomes of edits, grouped by "repository", "host" and "model", and then by name."""
    found: dict[str, dict[str, EditOutcomes]] = {by: defaultdict(EditOutcomes) for by in _GROUPINGS}
    edits = {each: list(_edits(each, scope)) for each in sessions if each.has_transcript}
    stands = _standing(context, edits)
    for audited, steps in edits.items():
        session = audited.session
        repository = context.repositories.of_session(session.name)
        names = (repository.name if repository else session.project, session.agent, session.model)
        for step in steps:
            tested = _was_tested(audited, step)
            for by, name in zip(_GROUPINGS, names, strict=True):
                outcomes = found[by][name or "unknown"]
                outcomes.rejected.add(step.status == "rejected")
                outcomes.tested.add(tested)
                outcomes.standing.add(stands.get(step.id))
    return found


def _edits(audited: AuditedSession, scope: Scope) -> Iterator[Entry]:
    for step in audited.steps:
        if step.files and step.files.wrote and step.status in ("ok", "rejected"):
            is_edit = kind_of_tool(step.tool) != "shell" or not step.files.inferred
            if is_edit and step.origin is None and scope.includes(audited.session.name, step.at):
                yield step


def _was_tested(audited: AuditedSession, step: Entry) -> bool | None:
    """Whether a test covered the edit later.

    None if the file is not code, or the session was imported without its results.
    """
    paths = audited.edited_code(step)
    if not paths or not (audited.conversation.checks or audited.edits_of(step)):
        return None
    later = audited.conversation.checks_after(step, paths[0])
    return any(check.kind == "test" for _, check in later)


def _standing(context: QueryContext, edits: dict[AuditedSession, list[Entry]]) -> dict[int, bool]:
    """By a step's id, whether most of the lines that it added are in the same file at HEAD."""
    added: dict[str, list[tuple[Entry, str, list[str]]]] = defaultdict(list)
    for audited, steps in edits.items():
        bodies = audited.conversation.edits(steps)
        for step in (step for step in steps if step.status == "ok"):
            for edit in bodies.get(step.ref, [])[:1]:
                lines = essences([line for hunk in edit.hunks for line in hunk.added])
                telling = [line for line in lines if len(line) >= _SHORTEST_TELLING]
                place = context.repositories.locate(edit.path, audited.session.name)
                if place and telling and "\n" not in place.path:
                    added[place.repository].append((step, place.path, telling))
    stands = {}
    for name, own in added.items():
        repository = context.repositories.by_id[name]
        clone = context.clone if repository is context.repository else repository.clone()
        if clone and clone.head:
            head = _Head(clone, clone.head, {path for _, path, _ in own})
            for step, path, lines in own:
                # HEAD says nothing of an edit that was made after it.
                if step.at <= head.at:
                    stands[step.id] = 2 * sum(line in head.lines[path] for line in lines) > len(
                        lines
                    )
    return stands


def outcome_sections(found: dict[str, dict[str, EditOutcomes]]) -> list[Section]:
    return [
        Section(
            f"Edits, by {by}",
            [
                _fact(by, name, outcomes)
                for name, outcomes in sorted(groups.items(), key=lambda g: -g[1].rejected.total)
            ],
        )
        for by, groups in found.items()
    ]


def _fact(by: str, name: str, outcomes: EditOutcomes) -> Fact:
    rates = {
        "Rejected": outcomes.rejected,
        "Tested afterwards, of the edits of code": outcomes.tested,
        "Still at HEAD": outcomes.standing,
    }
    notes = [f"{what}: {rate.as_share()}" for what, rate in rates.items() if rate.total]
    about = {by: name} | {what: rate.as_counts() for what, rate in vars(outcomes).items()}
    text = f"{name}: {pluralize(outcomes.rejected.total, 'edit')}"
    return Fact(text, "inferred", notes=notes, about=about)
