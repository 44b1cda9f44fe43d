"""Lists the records that agents found, read and changed in one session."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

from thoughtgraph.core.times import format_time
from thoughtgraph.errors import StorageError
from thoughtgraph.explain.knowledge.stores import label_of, look, store_of, users_of
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.timeline.facts import VaultFacts
from thoughtgraph.timeline.rows import SELECT_ENTRIES, Entry
from thoughtgraph.vault.access import VaultContext, Vaults
from thoughtgraph.vault.format.frontmatter import Json

USUAL = 40
MOST = 50
_KINDS = {"reads": "read", "writes": "write"}
# An event names at most a hundred records. Each gets a number of its own, for paging.
_PER_EVENT = 1000


class SessionActivity:
    """One session's use of vaults, in whichever stores its agents were using at the time."""

    def __init__(self, vaults: Vaults, viewer: Viewer, session: int | None, agent: str) -> None:
        """Loads a session's vault reads and writes. With an `agent`, only that agent's count."""
        self._vaults = vaults
        with vaults.ledger.read() as db:
            rows = db.rows(
                f"{SELECT_ENTRIES} WHERE session = ? AND kind IN ('read', 'write')"
                " ORDER BY id DESC",
                session or 0,
            )
        uses = ((entry, entry.facts_as(VaultFacts)) for entry in map(Entry.from_row, rows))
        self._uses = [u for u in uses if viewer.sees(u[1].agent) and agent in ("", u[1].agent)]
        self._seen: dict[str, set[str]] = defaultdict(set)
        for _, facts in self._uses:
            self._seen[facts.vault].update(each.id for each in facts.records)
        # The current records by store and id. A store that cannot be shown has a notice instead.
        self._current: dict[str, dict[str, Json]] = {}
        self.notices: list[str] = []
        visible, stores = users_of(vaults, viewer), vaults.registry().stores
        for name, seen in self._seen.items():
            if name not in visible:
                self.notices.append("Some records are in a store that you cannot open.")
                continue
            try:
                self._current[name] = look(vaults, stores[name], "operator", partial(_now, seen))
            except StorageError as error:
                self.notices.append(f"{label_of(stores[name])} cannot be opened: {error.message}.")

    def page(self, show: str, upper: int | None, before: int | None, limit: int) -> Json:
        """One page of cards, newest first. Records that are no longer current are left out."""
        end = before or (upper + 1 if upper else 2**62)
        older = (card for card in self._cards(_KINDS.get(show)) if card["sequence"] < end)
        cards = list(islice(older, limit))
        has_more = next(older, None) is not None
        return {
            "upper": upper or (cards[0]["sequence"] if cards else None),
            "nextBefore": cards[-1]["sequence"] if has_more else None,
            "items": cards,
            "agents": sorted({facts.agent or "" for _, facts in self._uses}),
            "notices": list(dict.fromkeys(self.notices)),
        }

    def ended(self) -> list[Json]:
        """The records that the session used, and that are no longer shown."""
        return [
            {"vault": vault, "recordId": name}
            for vault, seen in self._seen.items()
            for name in sorted(seen - self._current.get(vault, {}).keys())
        ]

    def _cards(self, kind: str | None) -> Iterator[Json]:
        agents = {facts.agent or "" for _, facts in self._uses}
        present = {agent: store_of(self._vaults, agent) for agent in agents}
        for entry, facts in self._uses:
            current, store = self._current.get(facts.vault, {}), present[facts.agent or ""]
            for place, seen in enumerate(facts.records, start=1):
                if seen.id in current and kind in (None, entry.kind):
                    yield current[seen.id] | {
                        "sequence": (entry.id + 1) * _PER_EVENT - place,
                        "toolCallId": entry.asked_by,
                        "operation": facts.operation,
                        "action": entry.kind,
                        "label": facts.label,
                        "at": format_time(entry.at),
                        "recordId": seen.id,
                        "revision": seen.revision,
                        "agent": facts.agent,
                        "vault": facts.vault,
                        "inEarlierStore": store is None or store.id != facts.vault,
                    }


def _now(names: set[str], context: VaultContext) -> dict[str, Json]:
    return {
        record.id: {"title": record.front.title, "kind": record.front.kind, "type": record.type}
        for record in filter(None, map(context.catalog.current, names))
    }
