"""Changes who uses which store. None of them copies, merges or deletes a record."""

import re
import uuid
from typing import Annotated, Literal

import msgspec

from thoughtgraph.access.tokens import check_agent_name
from thoughtgraph.ledger import Event, Transaction
from thoughtgraph.settings import SharedStore
from thoughtgraph.vault.access import Vaults
from thoughtgraph.vault.frontmatter import Json
from thoughtgraph.vault.registry import Access, Registry, RegistryChanged, read_registry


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
        outcome, message, revision = "applied", "Done.", registry.revision
        if request in registry.requests:
            pass
        elif given.expected_revision not in (None, revision):
            outcome, message = "conflict", "Someone else has changed the stores. Look again."
        elif isinstance(body := _event_for(given, registry, configured), RegistryChanged):
            body.request = request
            revision = transaction.append(
                [Event(body, vaults.ledger.rules.clock(), "vault", request, by)]
            )[0].seq
        else:
            outcome, message = body
        return {"outcome": outcome, "message": message, "revision": revision}

    return vaults.ledger.write(store)


def _event_for(
    given: Change, registry: Registry, configured: dict[str, SharedStore]
) -> RegistryChanged | tuple[str, str]:
    agent, body = given.agent, RegistryChanged(change=given.change, agent=given.agent)
    if given.change in ("grant", "revoke"):
        body.conversation, body.access = given.conversation.strip(), given.access
        return body if body.conversation else ("invalid", "Name the conversation.")
    if fixed := [
        each
        for each in (agent, *given.agents)
        if any(each in s.agents for s in configured.values())
    ]:
        return "invalid", f"The store of {fixed[0]} is set in config.toml, and is changed there."
    keys, current = (
        {each.key for each in registry.stores.values()} | set(configured),
        registry.members.get(agent),
    )
    if given.change == "use_own":
        return body if current else ("not-applied", f"{agent} already uses its own store.")
    if given.change == "use_named":
        body.key = given.store
        if given.store not in keys:
            return "invalid", f"No shared store is called {given.store!r}."
        return (
            body if current != given.store else ("not-applied", f"{agent} already uses that store.")
        )
    own = registry.store_of(agent, configured)
    if current or own is None or not given.label.strip():
        return (
            "invalid",
            "Only an agent's own store can be shared, once it exists, and it needs a label.",
        )
    stem = (
        re.sub(r"^[^a-z]+|-$", "", re.sub(r"[^a-z0-9]+", "-", given.label.lower()))[:40] or "shared"
    )
    body.key = next(
        key
        for n in range(1, len(keys) + 2)
        if (key := stem if n == 1 else f"{stem}-{n}") not in keys
    )
    body.store, body.label, body.agents = own.id, given.label.strip(), given.agents
    return body
