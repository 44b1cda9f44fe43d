"""Changes who uses which store. None of them copies, merges or deletes a record."""

import uuid
from typing import Annotated, Literal

import msgspec

from thoughtgraph.access.tokens import check_agent_name
from thoughtgraph.core.settings import SharedStore
from thoughtgraph.ledger import Database, Event, Transaction
from thoughtgraph.vault.access import Vaults
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import normal
from thoughtgraph.vault.storage.registry import (
    Access,
    Registry,
    RegistryChanged,
    StoreEntry,
    read_registry,
)

_LEAVING = ("use_own", "use_named")


class Change(msgspec.Struct, rename="camel", kw_only=True, forbid_unknown_fields=True):
    """A request to change which store an agent uses, or what a conversation may reach."""

    agent: str
    change: Literal["share_existing", "use_named", "use_own", "take_back", "grant", "revoke"]
    request_id: Annotated[str, msgspec.Meta(max_length=100)] | None = None
    expected_revision: int | None = None
    label: Annotated[str, msgspec.Meta(max_length=80)] = ""
    agents: Annotated[list[str], msgspec.Meta(max_length=100)] = []
    store: str = ""
    conversation: Annotated[str, msgspec.Meta(max_length=200)] = ""
    access: Access = "read"


def change_membership(vaults: Vaults, given: Change, by: str) -> Json:
    """The outcome is `applied`, `not-applied`, `conflict` or `invalid`."""
    configured, request = vaults.config().vault.stores, given.request_id or str(uuid.uuid4())
    for agent in (given.agent, *given.agents):
        check_agent_name(agent)

    def store(transaction: Transaction) -> Json:
        registry = read_registry(transaction.db)
        if request in registry.requests:
            return _result("applied", "Done.", registry.revision)
        if given.expected_revision not in (None, registry.revision):
            message = "Someone else has changed the stores. Look again."
            return _result("conflict", message, registry.revision)
        body = _event_for(given, registry, configured)
        if not isinstance(body, RegistryChanged):
            return _result(*body, registry.revision)
        body.request = request
        event = Event(body, vaults.ledger.config.clock(), "vault", request, by)
        transaction.append([event])
        notes = _give_back(transaction, event, configured) if given.change in _LEAVING else []
        return _result(
            "applied", " ".join(["Done.", *notes]), read_registry(transaction.db).revision
        )

    return vaults.ledger.write(store)


def _result(outcome: str, message: str, revision: int) -> Json:
    return {"outcome": outcome, "message": message, "revision": revision}


def _give_back(
    transaction: Transaction, left: Event, configured: dict[str, SharedStore]
) -> list[str]:
    """Returns each store that has no member now to the agent that shared it. Says what it did."""
    registry, notes = read_registry(transaction.db), []
    for store in registry.stores.values():
        if not (agent := store.shared_by) or agent in registry.members:
            continue
        own = registry.own_store(agent)
        is_free = own is None or _is_unused(transaction.db, own)
        if is_free and registry.abandoned_by(agent, configured) is store:
            body = _taking_back(registry, store, configured)
            transaction.append(
                [Event(body, left.at, "vault", f"{left.key} {store.id}", left.agent)]
            )
            notes.append(f"{store.label} has no member now, and is the own store of {agent} again.")
        else:
            command = f"thoughtgraph vault members take-back {store.key} --agent {agent}"
            notes.append(f"{agent} shared {store.label}, and can have it back with: {command}")
    return notes


def _is_unused(db: Database, store: StoreEntry) -> bool:
    used = "SELECT 1 FROM records WHERE substr(partition, 1, 36) = ? LIMIT 1"
    return not db.value(used, store.id)


def _taking_back(
    registry: Registry, store: StoreEntry, configured: dict[str, SharedStore]
) -> RegistryChanged:
    """An own store that the agent has had meanwhile gets a name, so that it can still be joined."""
    agent = store.shared_by or ""
    body = RegistryChanged(change="take_back", agent=agent, store=store.id)
    if registry.own_store(agent):
        body.label = f"Interim store of {agent}"
        body.key = registry.free_name(body.label, configured)
    return body


def _event_for(
    given: Change, registry: Registry, configured: dict[str, SharedStore]
) -> RegistryChanged | tuple[str, str]:
    """The event, or else the outcome and why."""
    agent, body = given.agent, RegistryChanged(change=given.change, agent=given.agent)
    if given.change in ("grant", "revoke"):
        body.conversation, body.access = given.conversation.strip(), given.access
        return body if body.conversation else ("invalid", "Name the conversation.")
    for each in (agent, *given.agents):
        if any(each in store.agents for store in configured.values()):
            return "invalid", f"The store of {each} is set in config.toml, and is changed there."
    labels = {key: store.label for key, store in configured.items()}
    labels |= {each.key: each.label or each.key for each in registry.stores.values() if each.key}
    current = registry.members.get(agent)
    if given.change == "use_own":
        if current or registry.abandoned_by(agent, configured):
            return body
        return "not-applied", f"{agent} already uses its own store."
    if given.change == "take_back":
        shared = {s.key: s for s in registry.stores.values() if s.shared_by == agent}
        key = _key_of(given.store, labels) if given.store else next(iter(shared), None)
        if key not in shared or key in configured:
            return (
                "invalid",
                f"{agent} did not share that store, or config.toml now sets its members.",
            )
        return _taking_back(registry, shared[key], configured)
    if given.change == "use_named":
        if (key := _key_of(given.store, labels)) is None:
            known = ", ".join(sorted(labels)) or "none"
            return "invalid", f"No one shared store is called {given.store!r}. There is: {known}."
        body.key = key
        return ("not-applied", f"{agent} already uses that store.") if current == key else body
    own, label = registry.store_of(agent, configured), given.label.strip()
    if current or own is None or not label:
        message = "Only an agent's own store can be shared, once it exists, and it needs a label."
        return "invalid", message
    if normal(label) in {normal(name) for pair in labels.items() for name in pair}:
        return (
            "invalid",
            f"A shared store is already called {label!r}. Join it, or use another name.",
        )
    body.store, body.label, body.agents = own.id, label, given.agents
    body.key = registry.free_name(label, configured)
    return body


def _key_of(name: str, labels: dict[str, str]) -> str | None:
    """A person may know a store only by its label."""
    labelled = [key for key, label in labels.items() if normal(label) == normal(name)]
    return name if name in labels else labelled[0] if len(labelled) == 1 else None
