"""Finds the vault records that a name in a question can mean."""

import contextlib
from collections.abc import Sequence
from functools import partial

from thoughtgraph.app.services import Services
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.explain.knowledge.stores import look, store_of
from thoughtgraph.explain.query_context import RecordNow
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.records import Record, bare_path, normal
from thoughtgraph.vault.read.record import verified
from thoughtgraph.vault.storage import history


def records_named(services: Services, viewer: Viewer, name: str) -> list[RecordNow]:
    """The records that the name may mean, in every store that the viewer may see."""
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


def _named(name: str, context: VaultContext) -> list[RecordNow]:
    if not name:
        return []
    root = context.partition.root
    found = []
    for record in _matching(name, context):
        dependents = [(each.id, each.front.title) for each in context.catalog.resting_on(record.id)]
        path = f"{root}/{record.path}"
        found.append(
            RecordNow(
                record.id,
                context.store.id,
                record.front.title,
                path,
                dependents,
                _excerpt(context, record),
            )
        )
    if found:
        return found
    # One whose file is gone.
    with context.partition.ledger.read() as db:
        gone = history.known(db, context.partition.id, [name]).get(name)
    return [RecordNow(name, context.store.id, name, f"{root}/{gone.path}", [])] if gone else []


def _excerpt(context: VaultContext, record: Record) -> str:
    if record.front.kind != "claim" or not record.citations:
        return ""
    return str(verified(context, record, record.citations[0]).get("excerpt", ""))


def _matching(name: str, context: VaultContext) -> Sequence[Record]:
    """Finds records by id, title or alias, path, or else the start of an id."""
    catalog = context.catalog
    path = bare_path(name.removeprefix(f"{context.partition.root}/"))
    for index, key in (("id", name), ("name", normal(name)), ("path", path)):
        if found := catalog.having(index, key):
            return found
    if len(name) < 4:
        return []
    return [same[0] for known, same in catalog.keys("id").items() if known.startswith(name)][:10]
