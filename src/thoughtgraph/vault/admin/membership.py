"""Changes who uses which store. None of them copies, merges or deletes a record."""

import re
import uuid
from typing import Annotated, Literal

import msgspec

from thoughtgraph.access.tokens import check_agent_name
from thoughtgraph.core.settings import SharedStore
from thoughtgraph.ledger import Event, Transaction
from thoughtgraph.vault.access import Vaults
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.storage.registry import Access, Registry, RegistryChanged, read_registry


class Change(msgspec.Struct, rename="camel", kw_only=True, forbid_unknown_fields=True):
    agent: str
    change: Literal["share_existing", "use_named", "use_own", "grant", "revoke"]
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
        return _result("applied", "Done.", transaction.append([event])[0].seq)

    return vaults.ledger.write(store)


def _result(outcome: str, message: str, revision: int) -> Json:
    return {"outcome": outcome, "message": message, "revision": revision}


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
    keys = {each.key for each in registry.stores.values() if each.key} | set(configured)
    current = registry.members.get(agent)
    if given.change == "use_own":
        return body if current else ("not-applied", f"{agent} already uses its own store.")
    if given.change == "use_named":
        # A person may know it only by its label.
        labelled = [each.key for each in registry.stores.values() if each.label == given.store]
        body.key = labelled[0] if len(labelled) == 1 and given.store not in keys else given.store
        if body.key not in keys:
            known = ", ".join(sorted(keys)) or "none"
            return "invalid", f"No shared store is called {given.store!r}. There is: {known}."
        return ("not-applied", f"{agent} already uses that store.") if current == body.key else body
    own, label = registry.store_of(agent, configured), given.label.strip()
    if current or own is None or not label:
        message = "Only an agent's own store can be shared, once it exists, and it needs a label."
        return "invalid", message
    body.store, body.key, body.label, body.agents = own.id, _key(label, keys), label, given.agents
    return body


def _key(label: str, taken: set[str]) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", label.lower()).lstrip("0123456789-")[:40].rstrip("-")
    stem = slug or "shared"
    key, number = stem, 1
    while key in taken:
        number += 1
        key = f"{stem}-{number}"
    return key
