"""Puts the questions to the ledger and the vaults, for whichever surface asks."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from thoughtgraph.access import Caller
from thoughtgraph.app.live_import import import_live
from thoughtgraph.app.services import Services
from thoughtgraph.errors import ForbiddenError, NotFoundError, ThoughtgraphError
from thoughtgraph.explain.answers import Answer
from thoughtgraph.explain.impact import impact
from thoughtgraph.explain.knowledge.stores import look, store_of
from thoughtgraph.explain.query_context import QueryContext, RecordNow
from thoughtgraph.explain.sessions import find_session
from thoughtgraph.explain.timeline import is_of_a_vault
from thoughtgraph.explain.viewer import EVERYONE, Viewer
from thoughtgraph.explain.why import why_entry
from thoughtgraph.explain.why_not import unit_named, why_not_in, why_not_planned_in
from thoughtgraph.gates import Ask
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.repositories.git import usable_clone
from thoughtgraph.repositories.update import update_repositories
from thoughtgraph.timeline.facts import TraceFacts, VaultFacts
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.records import Record, bare_path, normal
from thoughtgraph.vault.storage import history

Question = Callable[[QueryContext], Answer]


@contextlib.contextmanager
def query_context(
    services: Services, viewer: Viewer = EVERYONE, cwd: str | None = None, *, is_local: bool = True
) -> Iterator[QueryContext]:
    with contextlib.suppress(ThoughtgraphError):
        services.drain(timeout=0.5)
        import_live(services)
    # Before the snapshot, so that a record withdrawn in an editor counts as withdrawn.
    records = partial(_records, services, viewer)
    records("")
    # A folder that came with a token is on the caller's machine, and not this one.
    clone = usable_clone(cwd) if cwd and is_local else None
    unsaved = update_repositories(services.ledger, clone)
    keep = services.keep()
    with services.ledger.read() as db:
        yield QueryContext(db, viewer, services.traces, records, cwd, clone, unsaved, keep)


def as_agent(services: Services, caller: Caller) -> contextlib.AbstractContextManager[QueryContext]:
    if caller.conversation is not None:
        message = "an agent in a group conversation cannot look into other sessions"
        raise ForbiddenError("access.conversation", message)
    return query_context(
        services, Viewer((caller.agent,), is_agent=True), caller.cwd, is_local=not caller.has_token
    )


def session_number(context: QueryContext, name: str | None) -> int | None:
    return None if name is None else find_session(context.db, name, context.viewer).id


def about_entry(number: int, unit: str | None, context: QueryContext) -> Answer:
    """The question that suits an entry, or a unit of a trace."""
    entry = context.entry(number)
    if entry is None:
        raise NotFoundError("explain.not-found", "that is not in this session")
    if entry.kind == "trace" and unit is not None:
        if unit not in entry.facts_as(TraceFacts).units:
            return why_not_in(context, entry, unit)
        manifest = None if is_of_a_vault(entry) else entry.facts_as(TraceFacts).manifest
        return impact(context, unit, manifest=manifest)
    if entry.kind == "given":
        return impact(context, entry.text)
    if entry.kind == "read" and len(entry.facts_as(VaultFacts).records) == 1:
        return impact(context, entry.facts_as(VaultFacts).records[0].id)
    return why_entry(context, entry)


def why_not_planned(
    context: QueryContext, files: list[ManifestFile], ask: Ask, name: str
) -> Answer:
    """For a task that need never have been asked."""
    manifests = {unit: file for file in reversed(files) for unit in file.manifest.by_id}
    unit = unit_named(context, name, manifests, "unit")
    return why_not_planned_in(manifests[unit], ask, unit)


def _records(services: Services, viewer: Viewer, name: str) -> list[RecordNow]:
    if not (services.settings.home / "knowledge").is_dir():
        return []
    vaults = services.vaults
    if viewer.agents is None:
        stores = vaults.registry().stores
    else:
        stores = {store.id: store for agent in viewer.agents if (store := store_of(vaults, agent))}
    found = []
    for store in stores.values():
        # One store that cannot be opened must not stop an answer about the others.
        with contextlib.suppress(ThoughtgraphError):
            found += look(vaults, store, "operator", partial(_named, name))
    return found


def _named(name: str, visit: VaultContext) -> list[RecordNow]:
    if not name:
        return []
    root = visit.partition.root
    found = []
    for record in _matching(name, visit):
        dependents = [(each.id, each.front.title) for each in visit.catalog.resting_on(record.id)]
        path = f"{root}/{record.path}"
        found.append(RecordNow(record.id, visit.store.id, record.front.title, path, dependents))
    if found:
        return found
    # One whose file is gone.
    with visit.partition.ledger.read() as db:
        gone = history.known(db, visit.partition.id, [name]).get(name)
    return [RecordNow(name, visit.store.id, name, f"{root}/{gone.path}", [])] if gone else []


def _matching(name: str, visit: VaultContext) -> Sequence[Record]:
    """By id, title or alias, path, or else the start of an id."""
    catalog = visit.catalog
    path = bare_path(name.removeprefix(f"{visit.partition.root}/"))
    for index, key in (("id", name), ("name", normal(name)), ("path", path)):
        if found := catalog.having(index, key):
            return found
    if len(name) < 4:
        return []
    return [same[0] for known, same in catalog.keys("id").items() if known.startswith(name)][:10]
