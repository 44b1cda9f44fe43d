"""Lists agents and their stores, as far as an operator's role may see them."""

from collections.abc import Callable
from typing import TypeVar

from thoughtgraph.access import Caller
from thoughtgraph.errors import ForbiddenError, InputError, ThoughtgraphError
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.vault.access import VaultContext, Vaults
from thoughtgraph.vault.admin.maintenance import schedule_state
from thoughtgraph.vault.admin.membership import Change
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.storage.registry import StoreEntry
from thoughtgraph.vault.storage.store import PRIVATE

T = TypeVar("T")


def look(vaults: Vaults, store: StoreEntry, agent: str, work: Callable[[VaultContext], T]) -> T:
    return vaults.enter(store, PRIVATE, Caller(agent, "inspector"), work, "person")


def agents_of(vaults: Vaults, viewer: Viewer) -> list[str]:
    """The agents that the viewer may see: those with a store, then those with only sessions."""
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
        if store := store_of(vaults, agent):
            users.setdefault(store.id, []).append(agent)
    return users


def current_count(context: VaultContext) -> int:
    names = context.catalog.keys("id")
    return len(names) - sum(name in names for name in context.catalog.hidden())


def sharing(vaults: Vaults, viewer: Viewer) -> Json:
    registry = vaults.registry()
    users = users_of(vaults, viewer)
    agents = [_membership(vaults, agent, users) for agent in agents_of(vaults, viewer)]
    stores = []
    for name, members in users.items():
        store = registry.stores[name]
        about = {"id": name, "key": store.key, "label": label_of(store), "agents": members}
        about["sharedBy"] = store.shared_by
        stores.append(about | _state(vaults, store))
    return {"revision": registry.revision, "agents": agents, "stores": stores}


def maintenance(vaults: Vaults, viewer: Viewer) -> Json:
    state = schedule_state(vaults)
    seen = users_of(vaults, viewer)
    stores = vaults.registry().stores
    if last := state["last"]:
        last["stores"] = [
            {"label": label_of(stores[name]), **counts}
            for name, counts in last["stores"].items()
            if name in seen
        ]
    return state


def require_may_change(vaults: Vaults, viewer: Viewer, change: Change) -> None:
    """A role cannot widen itself by moving one of its agents into a store that it cannot see."""
    if not viewer.is_limited:
        return
    for agent in (change.agent, *change.agents):
        viewer.require(agent)
    stores = vaults.registry().stores
    keys = {stores[name].key for name in users_of(vaults, viewer)}
    if change.change == "use_named" and change.store not in keys:
        raise ForbiddenError("access.role", "your role does not cover that store")
    if change.change == "take_back":  # It moves every member.
        shared = {each.key for each in stores.values() if each.shared_by == change.agent}
        for agent, key in vaults.registry().members.items():
            if key in shared:
                viewer.require(agent)


def _membership(vaults: Vaults, agent: str, users: dict[str, list[str]]) -> Json:
    registry = vaults.registry()
    store = store_of(vaults, agent)
    return {
        "agent": agent,
        "store": store and label_of(store),
        "shared": bool(store and store.key) or agent in registry.members,
        "key": store and store.key,
        "others": [other for other in users[store.id] if other != agent] if store else [],
        "configured": any(agent in each.agents for each in vaults.config().vault.stores.values()),
        "grants": [
            {"conversation": conversation, "access": access}
            for (to, conversation), access in registry.grants.items()
            if to == agent
        ],
    }


def store_of(vaults: Vaults, agent: str) -> StoreEntry | None:
    try:
        return vaults.entry_of(agent)
    except InputError:  # It is listed in two stores, which its own page explains.
        return None


def _state(vaults: Vaults, store: StoreEntry) -> Json:
    try:
        return {"state": "ready", "records": look(vaults, store, "operator", current_count)}
    except ThoughtgraphError as error:
        return {"state": "unavailable", "message": error.message}
