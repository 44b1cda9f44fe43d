"""Follows a source forward: to the edits that drew on it, and to their lines that still stand."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from thoughtgraph.blame.lines import BlamedLine
from thoughtgraph.errors import InputError
from thoughtgraph.explain.answers import Fact, short
from thoughtgraph.explain.conversation import Conversation, StepLink
from thoughtgraph.explain.file_revisions import clone_of
from thoughtgraph.explain.query_context import QueryContext, Use
from thoughtgraph.explain.timeline import WROTE_A_FILE
from thoughtgraph.explain.why_line import span_of
from thoughtgraph.repositories.git import Clone
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.facts import TraceFacts, VaultFacts
from thoughtgraph.timeline.rows import Entry

# How many other files are tried for code that has moved.
_MOST_MOVES = 3


class Drawing(NamedTuple):
    """An edit, and its link to the source."""

    edit: Entry
    link: StepLink


class Standing(NamedTuple):
    """A fact for each run of lines that still stands, and one for each edit without any."""

    lines: list[Fact]
    gone: list[Fact]
    # Whether some files were not looked at.
    is_cut: bool


def edits_drawing_on(context: QueryContext, uses: Sequence[Use]) -> list[Drawing]:
    """The edits that took effect and drew on one of these uses, the latest first."""
    by_session: dict[int, list[Use]] = defaultdict(list)
    for use in uses:
        by_session[use.entry.session].append(use)
    found = []
    for session, own in by_session.items():
        conversation = Conversation.of(context.db, session, context.viewer)
        later = f"{WROTE_A_FILE} AND e.status = 'ok' AND e.origin IS NULL AND e.rank > ?"
        edits = conversation.entries(later, min(use.entry.rank for use in own))
        links = conversation.stored_links(edits)
        found += [
            Drawing(edit, link)
            for edit in edits
            for link in links[edit.id]
            if link.kind == "drew_on" and any(_leads_to(link, use) for use in own)
        ]
    return sorted(found, key=lambda each: each.edit.at, reverse=True)


def standing_lines(context: QueryContext, drawings: Sequence[Drawing], most_files: int) -> Standing:
    finder = _LineFinder(context, most_files)
    lines, gone = [], []
    for edit, link in drawings:
        written = finder.lines_of(edit, link.names)
        using = [line for line in written or () if any(name in line.text for name in link.names)]
        taken = f", for {short(', '.join(link.names[:3]), 80)}" if link.names else ""
        for run in _runs(using):
            text = f"{span_of(run)}  {short(run[0].text, 90)}"
            fact = context.fact(edit, text, "inferred", file=run[0].path, line=run[0].line)
            fact.notes.append(f"Written in session {context.name_of(edit)}{taken}.")
            lines.append(fact)
        if using and (more := len(written or ()) - len(using)):
            lines[-1].notes.append(f"The same edit wrote {pluralize(more, 'more standing line')}.")
        if not using:
            files = ", ".join(edit.files.wrote[:3]) if edit.files else ""
            fate = (
                "Its lines were not looked for."
                if written is None
                else "Those lines are not at HEAD."
            )
            text = f"Session {context.name_of(edit)} edited {files}{taken}"
            gone.append(context.fact(edit, text, "inferred", notes=[fate]))
    return Standing(lines, gone, finder.is_cut)


def _leads_to(link: StepLink, use: Use) -> bool:
    touch, entry = use
    if entry.kind in ("step", "given"):
        is_one_file = not entry.files or len(entry.files.read) <= 1
        return link.target.id == entry.id and (is_one_file or link.source == touch.place)
    # A load or a read of the vault, which the link reaches through the call that asked for it.
    asked_by = entry.facts.inferred_call or entry.asked_by
    if link.target.ref != asked_by and (asked_by or link.target.kind != "prompt"):
        return False
    documents = documents_in(entry)
    own = [name for name, path in documents if touch.name == name or touch.place == path]
    return link.source in own or (
        link.source is None and asked_by is not None and len(documents) == 1
    )


def documents_in(request: Entry) -> list[tuple[str, str | None]]:
    """The id and the file of each unit or record that a request returned."""
    if isinstance(facts := request.facts, TraceFacts):
        return list(zip(facts.units, facts.paths, strict=True))
    return [(each.id, None) for each in facts.records] if isinstance(facts, VaultFacts) else []


def _runs(lines: list[BlamedLine]) -> Iterator[list[BlamedLine]]:
    run: list[BlamedLine] = []
    for line in lines:
        if run and (line.path, line.line) != (run[-1].path, run[-1].line + 1):
            yield run
            run = []
        run.append(line)
    yield from [run] if run else []


class _LineFinder:
    """Blames each file at HEAD once, and at most `most_files` of them."""

    def __init__(self, context: QueryContext, most_files: int) -> None:
        self._context, self._most_files = context, most_files
        self._blamed: dict[tuple[Clone, str], list[BlamedLine]] = {}
        self.is_cut = False

    def lines_of(self, edit: Entry, names: list[str]) -> list[BlamedLine] | None:
        """The edit's lines at HEAD, also in a renamed file. None if they cannot be looked for."""
        context, found = self._context, None
        for path in edit.files.wrote if edit.files else ():
            location = context.repositories.locate(path, context.name_of(edit))
            clone = location and clone_of(context, location.repository)
            if (
                not location
                or not clone
                or not clone.head
                or not self._has_room(clone, location.path)
            ):
                continue
            own = self._own_lines(clone, location.path, edit)
            for other in [] if own else _files_with(clone, names):
                own += self._own_lines(clone, other, edit) if self._has_room(clone, other) else []
            found = [*(found or ()), *(line for line in own if line not in (found or ()))]
        return found

    def _has_room(self, clone: Clone, path: str) -> bool:
        has_room = (clone, path) in self._blamed or len(self._blamed) < self._most_files
        self.is_cut |= not has_room
        return has_room

    def _own_lines(self, clone: Clone, path: str, edit: Entry) -> list[BlamedLine]:
        if (clone, path) not in self._blamed:
            self._blamed[clone, path] = []
            with suppress(InputError):  # The file is gone, or is binary now.
                self._blamed[clone, path] = self._context.blame_in(clone).file(path, "HEAD")
        return [line for line in self._blamed[clone, path] if line.entry == edit.id]


def _files_with(clone: Clone, names: list[str]) -> list[str]:
    """The files at HEAD that have all the names, if there are few."""
    patterns = [part for name in names for part in ("-e", name)]
    try:
        listed = (
            clone.text("grep", "--no-textconv", "-IlzF", "--all-match", *patterns, "HEAD")
            if names
            else ""
        )
    except InputError:  # Git reports "no match" as a failure.
        return []
    paths = [path.removeprefix("HEAD:") for path in listed.split("\0") if path]
    return paths if len(paths) <= _MOST_MOVES else []
