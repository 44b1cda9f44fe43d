"""What deserves a look, for the overview and its pages: audit findings and lessons."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from thoughtgraph.app.audit import run_audit
from thoughtgraph.app.lessons import list_lessons
from thoughtgraph.app.search import search_filters
from thoughtgraph.app.services import Services
from thoughtgraph.core.times import DAY, SECOND
from thoughtgraph.explain.answers import Answer, Fact
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.scope import Scope
from thoughtgraph.ledger.transaction import head_of

T = TypeVar("T")
# Answers also rest on files outside the ledger, such as CLAUDE.md, so none is kept for longer.
_LIFETIME = 300 * SECOND


class Attention(NamedTuple):
    """The findings of a period, and the lessons of the whole history."""

    audit: Answer
    lessons: Answer

    @property
    def findings(self) -> list[Fact]:
        """The latest of each rule first, so that one common rule does not hide the others."""
        ranked = [pair for each in self.audit.sections for pair in enumerate(each.facts)]
        return [fact for _, fact in sorted(ranked, key=lambda pair: pair[0])]

    @property
    def repeated(self) -> list[Fact]:
        return [fact for section in self.lessons.sections for fact in section.facts]


def remembered(
    services: Services, context: QueryContext, key: Hashable, compute: Callable[[], T]
) -> T:
    """The result for this viewer, computed again once the ledger or the settings change."""
    return services.results.get(_state(services, context), (context.viewer, key), compute)


def is_remembered(services: Services, context: QueryContext, key: Hashable) -> bool:
    return services.results.has(_state(services, context), (context.viewer, key))


def attention(
    services: Services, context: QueryContext, days: int, project: str | None
) -> Attention:
    return Attention(
        run_audit(services, context, scope_for(services, context, project, days)),
        lessons_of(services, context, project),
    )


def lessons_of(
    services: Services, context: QueryContext, project: str | None, *, everything: bool = False
) -> Answer:
    def compute() -> Answer:
        scope = scope_for(services, context, project)
        return list_lessons(services, context, scope, everything=everything)

    return remembered(services, context, lessons_key(project, everything=everything), compute)


def lessons_key(project: str | None, *, everything: bool) -> Hashable:
    return "lessons", project, everything


def scope_for(
    services: Services, context: QueryContext, project: str | None, days: int = 0
) -> Scope:
    """A repository or folder, or all of them, in the last `days` or else at any time."""
    sessions = search_filters(context, repository=project).sessions
    since = services.clock() - days * DAY if days else None
    return Scope(sessions, since, repository=project)


def _state(services: Services, context: QueryContext) -> object:
    return head_of(context.db), services.config(), context.keep, services.clock() // _LIFETIME
