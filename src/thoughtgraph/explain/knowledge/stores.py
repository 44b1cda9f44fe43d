"""Agents and their stores, as far as an operator may see them."""

from collections.abc import Callable
from typing import TypeVar

from thoughtgraph.access import Caller
from thoughtgraph.errors import ForbiddenError, InputError, ThoughtgraphError
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.vault.access import Vaults, Visit
from thoughtgraph.vault.frontmatter import Json
from thoughtgraph.vault.maintenance import schedule_state
from thoughtgraph.vault.membership import Change
from thoughtgraph.vault.registry import StoreEntry
from thoughtgraph.vault.store import PRIVATE

T = TypeVar("T")


def look(vaults: Vaults, store: StoreEntry, agent: str, work: Callable[[Visit], T]) -> T:
    return vaults.enter(store, PRIVATE, Caller(agent, "inspector"), work, "person")


def agents_of(vaults: Vaults, viewer: Viewer) -> list[str]:
    """Those with a store come first, then those that have only worked in a session."""
    with vaults.ledger.read() as db:
        worked = db.rows("SELECT DISTINCT agent FROM sessions WHERE agent IS NOT NULL ORDER BY 1")
    named = [*vaults.agents(), *(agent for (agent,) in worked), *(viewer.agents or ())]
    return [agent for agent in dict.fromkeys(named) if viewer.sees(agent)]


def label_of(store: StoreEntry) -> str:
    return store.label or f"{store.owner}'s own store"


def users_of(vaults: Vaults, viewer: Viewer) -> dict[str, list[str]]:
    """Each store that the viewer may see, with its agents that the viewer may see."""
    stores = vaults.registry().stores.values()
    users: dict[str, list[str]] = {each.id: [] for each in stores if viewer.sees(each.owner)}
    for agent in filter(viewer.sees, vaults.agents()):
        if store := _store_of(vaults, agent):
            users.setdefault(store.id, []).append(agent)
    return users


def current_count(visit: Visit) -> int:
    names = visit.catalog.keys("id")
    return len(names) - sum(name in names for name in visit.catalog.hidden())


def sharing(vaults: Vaults, viewer: Viewer) -> Json:
    registry, users = vaults.registry(), users_of(vaults, viewer)
    configured = vaults.config().vault.stores
    agents = []
    for agent in agents_of(vaults, viewer):
        store = _store_of(vaults, agent)
        grants = [(key, access) for (to, key), access in registry.grants.items() if to == agent]
        agents.append(
            {
                "agent": agent,
                "store": store and label_of(store),
                "shared": bool(store and store.key) or agent in registry.members,
                "key": store and store.key,
                "others": [other for other in users[store.id] if other != agent] if store else [],
                "configured": any(agent in each.agents for each in configured.values()),
                "grants": [{"conversation": key, "access": access} for key, access in grants],
            }
        )
    stores = [
        {"id": name, "key": store.key, "label": label_of(store), "agents": members}
        | _state(vaults, store)
        for name, members in users.items()
        for store in [registry.stores[name]]
    ]
    return {"revision": registry.revision, "agents": agents, "stores": stores}


def maintenance(vaults: Vaults, viewer: Viewer) -> Json:
    state, seen, stores = schedule_state(vaults), users_of(vaults, viewer), vaults.registry().stores
    if last := state["last"]:
        last["stores"] = [
            {"label": label_of(stores[name]), **counts}
            for name, counts in last["stores"].items()
            if name in seen
        ]
    return state


def require_may_change(vaults: Vaults, viewer: Viewer, change: Change) -> None:
    """A role cannot widen itself by moving one of its agents into a store that it cannot see."""
    stores = vaults.registry().stores
    keys = {stores[name].key for name in users_of(vaults, viewer)}
    joins_another = change.change == "use_named" and change.store not in keys
    if viewer.agents is not None and (
        joins_another or not all(map(viewer.sees, [change.agent, *change.agents]))
    ):
        raise ForbiddenError("access.role", "your role does not cover that agent or store")


def _store_of(vaults: Vaults, agent: str) -> StoreEntry | None:
    try:
        return vaults.entry_of(agent)
    except InputError:  # It is listed in two stores, which its own page explains.
        return None


def _state(vaults: Vaults, store: StoreEntry) -> Json:
    try:
        return {"state": "ready", "records": look(vaults, store, "operator", current_count)}
    except ThoughtgraphError as error:
        return {"state": "unavailable", "message": error.message}
