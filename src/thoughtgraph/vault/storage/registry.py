"""Records which stores exist, who uses each, and which conversations have been granted access."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal

import msgspec

from thoughtgraph.core.settings import SharedStore
from thoughtgraph.errors import InputError
from thoughtgraph.ledger import Body, Database, Erase, Event, Projection

Access = Literal["read", "read-write"]


class RegistryChanged(Body, kw_only=True):
    """A store was created, shared or moved, or an agent's membership or grants changed."""

    KIND = "vault_registry"
    ERASE = Erase.NEVER
    IDS = ("change", "store", "agent", "key", "conversation", "access", "request")

    change: Literal[
        "create", "move", "share_existing", "use_named", "use_own", "take_back", "grant", "revoke"
    ]
    agent: str | None = None
    store: str | None = None
    # A shared store's name. With take_back, the name for the own store that is displaced.
    key: str | None = None
    label: str | None = None
    agents: list[str] = []
    conversation: str | None = None
    access: Access | None = None
    request: str | None = None
    # Where the store's files are, for the other servers of a team.
    host: str | None = None


class Maintained(Body, kw_only=True):
    """A scheduled run has begun or, with each store's counts, has ended."""

    KIND = "vault_maintained"
    ERASE = Erase.NEVER

    catch_up: bool = False
    stores: dict[str, dict[str, int | str]] | None = None


@dataclass
class StoreEntry:
    """What the registry knows of one store."""

    id: str
    # The agent whose own it is, or else its name as a shared store.
    owner: str | None
    key: str | None
    label: str | None
    host: str | None
    # The agent whose own it was, which can take it back.
    shared_by: str | None = None


@dataclass
class Registry:
    """The stores, members and grants. It is small, so each change rebuilds it from its events."""

    revision: int = 0
    stores: dict[str, StoreEntry] = field(default_factory=dict)
    members: dict[str, str] = field(default_factory=dict)
    grants: dict[tuple[str, str], Access] = field(default_factory=dict)
    requests: set[str] = field(default_factory=set)

    def key_of(self, agent: str, configured: Mapping[str, SharedStore]) -> str | None:
        """The shared store that the agent uses. The settings come before the inspector."""
        listed = [key for key, store in configured.items() if agent in store.agents]
        if len(listed) > 1:
            message = (
                f"{agent} is listed in two stores, {listed[0]} and {listed[1]}, and so has none"
            )
            raise InputError("vault.two-stores", message, "Take it out of one in config.toml.")
        return listed[0] if listed else self.members.get(agent)

    def store_of(self, agent: str, configured: Mapping[str, SharedStore]) -> StoreEntry | None:
        key = self.key_of(agent, configured)
        wanted = (None, key) if key else (agent, None)
        return next(
            (each for each in self.stores.values() if (each.owner, each.key) == wanted), None
        )

    def grant_for(self, agent: str, conversation: str) -> Access | None:
        """A grant covers the keys that extend its own with a colon, and the longest stands."""
        parts = conversation.split(":")
        keys = (":".join(parts[:end]) for end in range(len(parts), 0, -1))
        return next((self.grants[agent, key] for key in keys if (agent, key) in self.grants), None)

    def own_store(self, agent: str) -> StoreEntry | None:
        return next((each for each in self.stores.values() if each.owner == agent), None)

    def abandoned_by(self, agent: str, configured: Mapping[str, SharedStore]) -> StoreEntry | None:
        """The store that the agent shared, if it and every other member have left."""
        if agent in self.members or any(agent in each.agents for each in configured.values()):
            return None
        used = {*self.members.values(), *configured}
        left = [s for s in self.stores.values() if s.shared_by == agent and s.key not in used]
        return left[0] if left else None

    def free_name(self, label: str, configured: Mapping[str, SharedStore]) -> str:
        """A key for a shared store with that label."""
        taken = {each.key for each in self.stores.values()} | set(configured)
        slug = re.sub(r"[^a-z0-9]+", "-", label.lower()).lstrip("0123456789-")[:40].rstrip("-")
        stem = slug or "shared"
        keys = chain([stem], (f"{stem}-{number}" for number in count(2)))
        return next(key for key in keys if key not in taken)

    def _take(self, change: RegistryChanged) -> None:
        agent = change.agent or ""
        self.requests.add(change.request or "")
        if change.change == "create" and change.store:
            owner = None if change.key else agent
            self.stores[change.store] = StoreEntry(
                change.store, owner, change.key, change.label, change.host
            )
        elif change.change == "move" and change.store:
            self.stores[change.store].host = change.host
        elif change.change == "share_existing" and change.store and change.key:
            shared = self.stores[change.store]
            shared.owner, shared.key, shared.label = None, change.key, change.label
            shared.shared_by = agent
            self.members |= dict.fromkeys([agent, *change.agents], change.key)
        elif change.change == "use_named" and change.key:
            self.members[agent] = change.key
        elif change.change == "use_own":
            self.members.pop(agent, None)
        elif change.change == "take_back" and change.store:
            if displaced := self.own_store(agent):
                displaced.owner, displaced.key, displaced.label = None, change.key, change.label
            own = self.stores[change.store]
            self.members = {a: k for a, k in self.members.items() if k != own.key and a != agent}
            own.owner, own.key, own.label, own.shared_by = agent, None, None, None
        elif change.change == "grant" and change.conversation and change.access:
            self.grants[agent, change.conversation] = change.access
        elif change.change == "revoke":
            self.grants.pop((agent, change.conversation or ""), None)


def read_registry(db: Database, known: Registry | None = None) -> Registry:
    revision = db.value("SELECT max(seq) FROM vault_registry") or 0
    if known is not None and known.revision == revision:
        return known
    registry = Registry(revision)
    for (body,) in db.rows(
        "SELECT body FROM events WHERE seq IN (SELECT seq FROM vault_registry) ORDER BY seq"
    ):
        registry._take(msgspec.json.decode(body, type=RegistryChanged))
    # Release 0.1.0 let several stores have one label.
    labels = Counter(each.label for each in registry.stores.values() if each.label)
    for each in registry.stores.values():
        if labels[each.label or ""] > 1:
            each.label = f"{each.label} ({each.key})"
    return registry


def _apply(db: Database, events: Sequence[Event]) -> None:
    for table, kind in (("vault_registry", RegistryChanged), ("vault_runs", Maintained)):
        db.insert(
            table, ("seq",), [(event.seq,) for event in events if isinstance(event.body, kind)]
        )


PROJECTION = Projection(
    "vault_registry", (RegistryChanged, Maintained), ("vault_registry", "vault_runs"), _apply
)
