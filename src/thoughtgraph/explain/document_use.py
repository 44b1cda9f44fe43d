"""Which documents agents draw on most, and which they often read and never draw on."""

from collections import defaultdict
from collections.abc import Sequence

from thoughtgraph.explain.answers import Fact, Section
from thoughtgraph.explain.check_scope import is_prose
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.rates import Rate
from thoughtgraph.explain.rules.session import AuditedSession
from thoughtgraph.explain.scope import Scope
from thoughtgraph.explain.timeline import took_effect
from thoughtgraph.text.plural import pluralize
from thoughtgraph.timeline.rows import Entry

_MOST_LISTED = 10
# A document that was read in this many sessions counts as often read.
_OFTEN = 3

# A repository's name, or None outside any, and the path or address.
_Document = tuple[str | None, str]


def document_use(
    context: QueryContext, sessions: Sequence[AuditedSession], scope: Scope
) -> list[Section]:
    """Counts sessions. One that changed a document read it for that, and is left out."""
    rates: dict[_Document, Rate] = defaultdict(Rate)
    latest: dict[_Document, Entry] = {}
    for audited in reversed(sessions):
        steps = [
            step
            for step in audited.steps
            if step.origin is None
            and took_effect(step)
            and scope.includes(audited.session.name, step.at)
        ]
        for document, (step, is_drawn_on) in _documents(audited, steps).items():
            rates[document].add(is_drawn_on)
            latest[document] = (
                step if is_drawn_on or not rates[document].count else latest[document]
            )
    several = len({repository for repository, _ in rates if repository}) > 1

    def fact(document: _Document) -> Fact:
        (repository, path), rate = document, rates[document]
        name = f"{path} in {repository}" if several and repository else path
        text = f"{name}: read in {pluralize(rate.total, 'session')}"
        if rate.count:
            text = f"{name}: of the sessions that read it, {rate.as_share()}"
        step, counts = latest[document], rate.as_counts()
        return context.fact(
            step, text, "inferred", file=path, repository=repository, drawn_on=counts
        )

    ranked = sorted(rates, key=lambda each: (-rates[each].count, -rates[each].total, each[1]))
    used = [each for each in ranked if rates[each].count]
    unused = [each for each in ranked if not rates[each].count and rates[each].total >= _OFTEN]
    return [
        Section("Documents most drawn on", list(map(fact, used[:_MOST_LISTED]))),
        Section("Often read, and not seen to be drawn on", list(map(fact, unused[:_MOST_LISTED]))),
    ]


def _documents(audited: AuditedSession, steps: list[Entry]) -> dict[_Document, tuple[Entry, bool]]:
    """For each document, a step that drew on it or else read it, and which of the two it did."""
    links = audited.conversation.links(steps) if audited.has_transcript else {}
    # Without a single link, the session was probably imported before links were found.
    if not any(link.kind != "checked_by" for own in links.values() for link in own):
        return {}
    found: dict[str, tuple[Entry, bool]] = {}
    changed = {path for step in steps if step.files for path in step.files.wrote}
    for step in steps:
        if step.text.startswith(("http://", "https://")):
            found.setdefault(step.text.split()[0], (step, False))
        for path in step.files.read if step.files else ():
            found.setdefault(path, (step, False))
        for link in (link for link in links[step.id] if link.kind == "drew_on"):
            read = link.target.files.read if link.target.files else []
            if source := link.source or (read[0] if len(read) == 1 else None):
                found[source] = step, True
    return {
        _document(audited, path): use
        for path, use in sorted(found.items(), key=lambda pair: pair[1][1])
        if _is_document(audited, path) and path not in changed
    }


def _is_document(audited: AuditedSession, path: str) -> bool:
    """Hosts save long output in text files outside the project. Those are no documents."""
    is_output = path.endswith(".txt") and not audited.in_project(path)
    return "://" in path or (is_prose(path) and not is_output)


def _document(audited: AuditedSession, path: str) -> _Document:
    repositories = audited.context.repositories
    place = None if "://" in path else repositories.locate(path, audited.session.name)
    return (repositories.by_id[place.repository].name, place.path) if place else (None, path)
