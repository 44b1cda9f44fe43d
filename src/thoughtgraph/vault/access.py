"""Opens the partition that a caller may use. The host or the token says who is calling."""

import json
import os
import platform
import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, urlencode

from thoughtgraph.access import Caller
from thoughtgraph.access.tokens import check_agent_name
from thoughtgraph.core.settings import Config
from thoughtgraph.errors import ForbiddenError, InputError, StorageError
from thoughtgraph.ledger import Event, Ledger, Transaction
from thoughtgraph.timeline.facts import SeenRecord
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.history import Activity
from thoughtgraph.vault.storage.partition import Partition
from thoughtgraph.vault.storage.registry import Registry, RegistryChanged, StoreEntry, read_registry
from thoughtgraph.vault.storage.store import PRIVATE, STORES, Store, create_store

T = TypeVar("T")
_MARKDOWN_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in "\\[]<>`*"})
_CONVERSATIONS = uuid.UUID("5d0c6f0e-6f55-4b0b-9c53-1b8f0f6a7c11")


@dataclass
class VaultContext:
    """A locked, up-to-date partition, together with the caller who is using it."""

    vaults: "Vaults"
    caller: Caller
    store: Store
    partition: Partition
    writable: bool
    # "agent", "person", "import" or "maintenance". Only an agent's reads are recorded.
    provenance: str

    @property
    def catalog(self) -> Catalog:
        return self.partition.catalog

    @property
    def is_private(self) -> bool:
        return self.partition.scope.visibility != "conversation"

    @property
    def snapshot(self) -> str:
        catalog = self.catalog
        faults = len(catalog.faults) + len(catalog.unreadable)
        return f"{self.partition.position}-{len(catalog.hidden())}-{faults}"

    def summary(self, record: Record) -> Json:
        front, state = record.front, self.catalog.hidden().get(record.id, "current")
        return {
            "id": record.id,
            "title": front.title,
            "kind": front.kind,
            "type": record.type,
            "path": record.path,
            "lifecycle": record.lifecycle,
            "state": state,
            "revision": record.revision,
            "hash": record.hash,
            "valid": self.catalog.is_valid(record),
            "link": self.link(record.id, front.title),
        }

    def link(self, name: str, title: str) -> str:
        """Ready to cite. Without a known address it is the title and the id."""
        if self._page is None:
            return f"{title} ({name})"
        text = " ".join(title.split()).translate(_MARKDOWN_ESCAPES)
        return f"[{text}]({self._page}&p.record={quote(name, safe='')})"

    @cached_property
    def _page(self) -> str | None:
        """This vault's address in the inspector."""
        address = self.vaults.address()
        if address is None or not self.is_private:
            return None
        place = urlencode({"p.agent": self.caller.agent, "p.vault": self.store.id}, quote_via=quote)
        return f"{address}/plugin?plugin=knowledge&id=overview&{place}"

    def note(self, operation: str, records: Iterable[Record], query: str | None = None) -> None:
        """Records what an agent was returned. A failure to do so fails no read."""
        seen = [SeenRecord(r.id, r.revision, r.hash, r.front.title) for r in dict.fromkeys(records)]
        if self.provenance != "agent" or not self.is_private or not (seen or query):
            return
        caller = self.caller
        key = ref = os.urandom(8).hex()
        if caller.call_id:  # A host's retry of the call is stored once.
            key = f"{caller.call_id} {operation} {[(each.id, each.revision) for each in seen]}"
        body = Activity(
            ref=ref,
            action="read",
            operation=operation,
            vault=self.store.id,
            records=seen,
            query=query,
            **caller.event_fields(),
        )
        self.vaults.record(caller.event(body, self.partition.checked, key))

    def require_writable(self) -> None:
        if not self.writable:
            raise ForbiddenError(
                "vault.read-only", "this caller may read the vault, but not write to it"
            )


class Vaults:
    """The way into every store of a data folder."""

    def __init__(
        self,
        home: Path,
        ledger: Ledger,
        config: Callable[[], Config],
        record: Callable[[Event], object],
        address: Callable[[], str | None],
        *,
        running: bool,
    ) -> None:
        """`config` is asked each time, so that a change of membership needs no restart."""
        self.ledger, self.config, self.record, self.address = ledger, config, record, address
        self._home, self._folder, self._running = home, home / STORES, running
        self._stores: dict[str, Store] = {}
        self._registry: Registry | None = None
        self._lock = threading.Lock()

    def registry(self) -> Registry:
        with self.ledger.read() as db:
            self._registry = read_registry(db, self._registry)
        return self._registry

    def entry_of(self, agent: str) -> StoreEntry | None:
        """Looking never creates a store."""
        return self.registry().store_of(agent, self.config().vault.stores)

    def visit(
        self, caller: Caller, work: Callable[[VaultContext], T], provenance: str = "agent"
    ) -> T:
        """Creates the agent's store, if this is its first use."""
        entry = self.entry_of(caller.agent) or self._create(caller.agent)
        folder, writable = PRIVATE, self.config().vault.writes_enabled or provenance != "agent"
        if caller.conversation is not None:
            granted = self.registry().grant_for(caller.agent, caller.conversation)
            folder = PRIVATE if granted else str(uuid.uuid5(_CONVERSATIONS, caller.conversation))
            writable = writable and granted != "read"
        return self.enter(entry, folder, caller, work, provenance, writable=writable)

    def enter(
        self,
        entry: StoreEntry,
        folder: str,
        caller: Caller,
        work: Callable[[VaultContext], T],
        provenance: str,
        *,
        writable: bool = False,
    ) -> T:
        store = self.store(entry)

        def run(partition: Partition) -> T:
            if self.config().vault.writes_enabled:
                store.checkpoint(partition)
            return work(VaultContext(self, caller, store, partition, writable, provenance))

        return store.use(folder, run, thorough=provenance == "maintenance")

    def store(self, entry: StoreEntry) -> Store:
        with self._lock:
            if entry.id not in self._stores:
                self._stores[entry.id] = Store(
                    entry.id, self._home, self.ledger, running=self._running
                )
        if not self.is_here(entry):
            raise StorageError(
                "vault.elsewhere", f"the vault is served by {entry.host}", "Ask there."
            )
        return self._stores[entry.id]

    def is_here(self, entry: StoreEntry) -> bool:
        return not self.ledger.is_shared or (self._folder / entry.id).exists()

    def note_start(self) -> None:
        """Tells the other servers where the files are now, as after a restore or a migration."""
        host, now = self._host(), self.ledger.config.clock()
        moves = [
            Event(
                RegistryChanged(change="move", store=each.id, host=host),
                now,
                "vault",
                os.urandom(12).hex(),
            )
            for each in self.registry().stores.values()
            if self.ledger.is_shared and self.is_here(each) and each.host != host
        ]
        if moves:
            self.ledger.append(moves)

    def agents(self) -> list[str]:
        """The agents that have a store, or are listed as members of a store."""
        registry, configured = self.registry(), self.config().vault.stores.values()
        owners = {each.owner for each in registry.stores.values() if each.owner}
        return sorted(owners.union(registry.members, *(store.agents for store in configured)))

    def default_agent(self, named: str | None) -> str:
        """The named agent, else the only one with a vault, else the one that `connect` set up."""
        if named:
            return check_agent_name(named)
        agents, connected = self.agents(), self.connected_agents()
        if not agents:
            return connected[0] if connected else "default"
        agents = [agent for agent in agents if agent in connected] or agents
        if len(agents) > 1:
            raise InputError(
                "vault.which-agent",
                f"there are several vaults: {', '.join(agents)}",
                "Name one with --agent.",
            )
        return agents[0]

    def connected_agents(self) -> list[str]:
        """The agents that `connect` has set up, earliest first."""
        try:
            files = json.loads((self._home / "connections.json").read_bytes())
            return list(dict.fromkeys(str(each["agent"]) for each in files.values()))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return []

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def _host(self) -> str:
        """A team's servers share their public address, so that alone would tell nothing."""
        address = None if self.config().server.public_url else self.address()
        return address or f"the host {platform.node()}"

    def _create(self, agent: str) -> StoreEntry:
        configured = self.config().vault.stores

        def create(transaction: Transaction) -> StoreEntry:
            registry = read_registry(transaction.db)
            if found := registry.store_of(agent, configured):
                return found
            if left := registry.abandoned_by(agent, configured):
                body = RegistryChanged(change="take_back", agent=agent, store=left.id)
                now = self.ledger.config.clock()
                transaction.append([Event(body, now, "vault", os.urandom(12).hex(), agent)])
                return read_registry(transaction.db).stores[left.id]
            for other in registry.stores.values():
                self.store(other)  # One host has all the files.
            name, key = str(uuid.uuid4()), registry.key_of(agent, configured)
            label = configured[key].label if key in configured else None
            create_store(self._folder / name, name)
            host = self._host()
            body = RegistryChanged(
                change="create", agent=agent, store=name, key=key, label=label, host=host
            )
            transaction.append([Event(body, self.ledger.config.clock(), "vault", name, agent)])
            return StoreEntry(name, None if key else agent, key, label, host)

        return self.ledger.write(create)
