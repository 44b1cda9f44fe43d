"""Puts the questions to the ledger and the vaults, for whichever surface asks.

Each question imports its own modules, so that a command loads only what it answers with.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from thoughtgraph.access import Caller
from thoughtgraph.app.live_import import import_live
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ForbiddenError, NotFoundError, ThoughtgraphError
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.query_context import QueryContext, RecordNow
from thoughtgraph.explain.timeline import is_of_a_vault
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.repositories.git import usable_clone
from thoughtgraph.repositories.update import update_repositories
from thoughtgraph.timeline.facts import TraceFacts, VaultFacts

if TYPE_CHECKING:
    from thoughtgraph.gates import Ask
    from thoughtgraph.manifest import ManifestFile

Question = Callable[[QueryContext], Answer]


@contextlib.contextmanager
def query_context(
    services: Services, viewer: Viewer = EVERYONE, cwd: str | None = None, *, is_local: bool = True
) -> Iterator[QueryContext]:
    with contextlib.suppress(ThoughtgraphError):
        services.drain(timeout=0.5)
        import_live(services)
    # Read the vaults before the snapshot, so that a record withdrawn in an editor counts as such.
    records = partial(_records, services, viewer)
    records("")
    # A folder that came with a token is on the caller's machine, and not this one.
    clone = usable_clone(cwd) if cwd and is_local else None
    unsaved = update_repositories(services.ledger, clone)
    keep = services.keep()
    with services.ledger.read() as db:
        yield QueryContext(
            db, viewer, lambda: services.traces, records, cwd, clone, unsaved, keep, is_local
        )


def as_agent(services: Services, caller: Caller) -> contextlib.AbstractContextManager[QueryContext]:
    if caller.conversation is not None:
        message = "an agent in a group conversation cannot look into other sessions"
        raise ForbiddenError("access.conversation", message)
    return query_context(
        services, Viewer((caller.agent,), is_agent=True), caller.cwd, is_local=not caller.has_token
    )


def session_number(context: QueryContext, name: str | None) -> int | None:
    from thoughtgraph.explain.sessions import find_session

    return None if name is None else find_session(context.db, name, context.viewer).id


def about_entry(
    number: int, unit: str | None, context: QueryContext, *, everything: bool = False
) -> Answer:
    """The question that suits an entry, or a unit of a trace."""
    from thoughtgraph.explain.impact import impact
    from thoughtgraph.explain.why import why_entry
    from thoughtgraph.explain.why_not import why_not_in

    entry = context.entry(number)
    if entry is None:
        raise NotFoundError("explain.not-found", "that is not in this session")
    if entry.kind == "trace" and unit is not None:
        if unit not in entry.facts_as(TraceFacts).units:
            return why_not_in(context, entry, unit)
        manifest = None if is_of_a_vault(entry) else entry.facts_as(TraceFacts).manifest
        return impact(context, unit, manifest=manifest, everything=everything)
    if entry.kind == "given":
        return impact(context, entry.text, everything=everything)
    if entry.kind == "read" and len(entry.facts_as(VaultFacts).records) == 1:
        return impact(context, entry.facts_as(VaultFacts).records[0].id, everything=everything)
    return why_entry(context, entry, everything=everything)


def why_not_planned(
    context: QueryContext, files: list["ManifestFile"], ask: "Ask", name: str
) -> Answer:
    """Explains why a unit would be left out for a task that need never have been asked."""
    from thoughtgraph.explain.why_not import unit_named, why_not_planned_in

    manifests = {unit: file for file in reversed(files) for unit in file.manifest.by_id}
    unit = unit_named(context, name, manifests, "unit")
    return why_not_planned_in(manifests[unit], ask, unit)


def _records(services: Services, viewer: Viewer, name: str) -> list[RecordNow]:
    if not (services.settings.home / "knowledge").is_dir():
        return []
    from thoughtgraph.app.record_names import records_named

    return records_named(services, viewer, name)
