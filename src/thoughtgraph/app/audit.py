"""Runs `audit` with the data folder's settings, and records dismissals, for any surface."""

import os
import uuid
from collections.abc import Sequence

from thoughtgraph.app.search import search_filters
from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError, NotFoundError, ThoughtgraphError
from thoughtgraph.explain.answers import Answer, Fact
from thoughtgraph.explain.audit import RULES, AuditOptions, audit
from thoughtgraph.explain.query_context import QueryContext, ambiguous
from thoughtgraph.explain.rules.dismissals import Dismissal
from thoughtgraph.explain.rules.unread_guide import guides_of
from thoughtgraph.explain.scope import WHOLE_HISTORY, Scope, periods_of_commits
from thoughtgraph.ledger import Event
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.files import locate

_LONGEST_REASON = 1000
_SHORTEST_ID = 4


def scope_of(
    context: QueryContext,
    *,
    repository: str | None = None,
    session: str | None = None,
    since: str | None = None,
    until: str | None = None,
    revisions: str | None = None,
    everywhere: bool = False,
) -> Scope:
    """Inside a clone, and with nothing else named, the scope is the clone's repository."""
    filters = search_filters(
        context, repository=repository, session=session, since=since, until=until
    )
    if repository and not session and not filters.sessions:
        known = [each.name for each in context.repositories.by_id.values()]
        raise context.unknown(repository, "repository", [] if context.viewer.is_limited else known)
    periods = periods_of_commits(context, revisions) if revisions else None
    own = None if repository or session or revisions or everywhere else context.repository
    if own is None:
        return Scope(filters.sessions, filters.since, filters.until, periods, repository)
    sessions = frozenset(context.repositories.sessions_in(own.id))
    return Scope(sessions, filters.since, filters.until, None, own.name, is_implied=True)


def run_audit(
    services: Services,
    context: QueryContext,
    scope: Scope = WHOLE_HISTORY,
    *,
    most: int | None = None,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    manifests: Sequence[str] = (),
    strict: bool = False,
    with_dismissed: bool = False,
) -> Answer:
    """`only` runs those rules, even if the settings switch them off.

    A process that stays up reads again only the sessions that changed since its last audit.
    """
    config = services.config()
    off = config.audit.off
    if unknown := [rule for rule in (*only, *skip, *off) if rule not in RULES]:
        message = f"audit has no rule {unknown[0][:50]!r}"
        raise InputError("audit.no-rule", message, f"The rules are {', '.join(RULES)}.")
    rules = [rule for rule in only or RULES if rule not in skip and (only or rule not in off)]
    files, unreadable = (
        _manifests(services, context, manifests) if "unread-guide" in rules else ([], [])
    )
    options = AuditOptions(scope, rules, guides_of(context, files), strict, with_dismissed)
    named = list(scope.sessions or ())
    by_name = "SELECT id FROM sessions WHERE name = ?"
    one = context.db.value(by_name, *named) if len(named) == 1 and not scope.is_implied else None
    answer = audit(context, config.decisions.workflow, one, most, options, services.audit_cache)
    for path in unreadable:
        answer.summary += f" The guides of {path} were not checked: `validate` says what is wrong."
        answer.ok = answer.ok and not strict
    return answer


def finding_named(
    services: Services, context: QueryContext, name: str, manifests: Sequence[str] = ()
) -> Fact:
    """Finds a finding, dismissed or not, by its id or the start of its id."""
    answer = run_audit(services, context, only=RULES, manifests=manifests, with_dismissed=True)
    found = {
        fact.about["finding"]: fact
        for section in answer.sections
        for fact in section.facts
        if len(name) >= _SHORTEST_ID and fact.about["finding"].startswith(name)
    }
    if len(found) > 1:
        raise ambiguous(name, found)
    if not found:
        message = f"no finding has the id {name[:50]!r}"
        raise NotFoundError("explain.not-found", message, "`thoughtgraph audit` lists the ids.")
    return next(iter(found.values()))


def dismiss(services: Services, finding: Fact, reason: str | None) -> None:
    """Dismisses a finding, or restores it if `reason` is None. Call outside a `query_context`."""
    if reason is not None and not 0 < len(reason.strip()) <= _LONGEST_REASON:
        message = f"a dismissal needs a reason of 1 to {_LONGEST_REASON:,} characters"
        raise InputError("audit.no-reason", message, "Say why the finding does not matter.")
    body = Dismissal(finding=finding.about["finding"], reason=reason and reason.strip())
    session = finding.about.get("session")
    services.ledger.append(
        [Event(body, services.clock(), "audit", uuid.uuid4().hex, None, session)]
    )


def _manifests(
    services: Services, context: QueryContext, named: Sequence[str]
) -> tuple[list[ManifestFile], list[str]]:
    """Loads the named manifests, or else those of the settings and at the top of the clone.

    A manifest that was not named and cannot be read must not stop the other rules, so the paths of
    such manifests are returned too.
    """
    if named:
        return [services.manifests.load(path) for path in named], []
    home = services.settings.home
    paths = [locate(path, home) for path in services.config().context.manifests or ()]
    if folder := context.clone.root if context.clone else context.cwd:
        paths.append(locate(folder))
    files, unreadable = [], []
    for path in filter(os.path.isfile, dict.fromkeys(paths)):
        try:
            files.append(services.manifests.load(path))
        except ThoughtgraphError:
            unreadable.append(str(path))
    return files, unreadable
