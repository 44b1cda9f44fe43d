"""Plans for a caller within its policy, hands over the documents, and records the traces."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from thoughtgraph.access import Caller
from thoughtgraph.context import delivery
from thoughtgraph.context.delivery import Loaded, Measure
from thoughtgraph.context.policy import Policy, Wishes
from thoughtgraph.context.traces import Planned, make_plan
from thoughtgraph.core.times import Clock, to_datetime
from thoughtgraph.errors import InputError, ThoughtgraphError
from thoughtgraph.gates import ENFORCE, Ask, Profile
from thoughtgraph.ledger import Event
from thoughtgraph.manifest import ManifestFile, ManifestFiles
from thoughtgraph.manifest.signatures import require_sound
from thoughtgraph.text.redact import Redactor

VAULT = "vault"
# Of a reply, for the notes and the account of what was withheld.
_RESERVED = 2500


@dataclass(frozen=True)
class Loader:
    caller: Caller
    policy: Policy
    files: ManifestFiles
    redactor: Redactor
    clock: Clock
    # Says whether the event was stored or spooled. It neither raises nor keeps the agent waiting.
    record: Callable[[Event], bool]
    # The caller's vault as a manifest, if it has one.
    vault: Callable[[date], ManifestFile | None] = lambda day: None
    once: bool = False

    @property
    def today(self) -> date:
        return to_datetime(self.clock()).date()

    def load(self, wishes: Wishes) -> Loaded:
        plans, notes, room = self.gather(
            wishes, self.policy.reply_bytes - _RESERVED, delivery.json_size
        )
        notes += self.keep(plans)
        documents = [
            delivery.given_document(planned, planned.trace.run.manifest.by_id[name], document)
            for planned in plans
            for name, document in planned.given.items()
        ]
        account = delivery.account_of(plans, room + _RESERVED // 2)
        return Loaded(documents, account, [planned.id for planned in plans], notes)

    def gather(
        self, wishes: Wishes, room: int, measure: Measure
    ) -> tuple[list[Planned], list[str], int]:
        """A plan for each manifest with its documents read, notes, and the room that is left."""
        ask, notes = self.policy.narrowed(wishes, self.today)
        plans = []
        for file in self._sources(wishes.manifest, ask.as_of, notes):
            planned = self.plan(file, ask)
            plans.append(planned)
            room = delivery.deliver(planned, room, measure)
            ask = delivery.what_is_left(planned)
            notes += [f"{file.name[:80]}: {w[:200]}" for w in file.manifest.warnings[:2]]
            if planned.signature and planned.signature.status == "unverifiable":
                notes.append(f"{file.name[:80]}: its signature could not be checked")
        return plans, notes, room

    def plan(self, file: ManifestFile, ask: Ask, profile: Profile = ENFORCE) -> Planned:
        limits, signature = self.policy.limits, None
        if file.position is None:
            signature = require_sound(file, limits.trust_key, bool(limits.require_signature))
        planned = make_plan(file, ask, self.redactor, profile, once=self.once)
        planned.signature = signature
        return planned

    def keep(self, plans: list[Planned]) -> list[str]:
        """Returns a note if a trace was lost."""
        kept = [self.record(planned.event(self.caller, self.clock())) for planned in plans]
        return [] if all(kept) else ["the trace of this load could not be recorded"]

    def one_manifest(self, wanted: str | None) -> Path:
        for path in self.policy.manifests(wanted):
            return path
        raise _nothing_to_load()

    def _sources(self, wanted: str | None, day: date, notes: list[str]) -> list[ManifestFile]:
        paths = [] if wanted == VAULT else self.policy.manifests(wanted)
        sources = [self.files.load(path) for path in paths]
        if wanted in (None, "", VAULT) and self.policy.limits.vault is not False:
            try:
                sources += filter(None, [self.vault(day)])
            except ThoughtgraphError as error:
                notes.append(f"the vault was left out: {error.message[:200]}")
        if not sources:
            notes.append(str(_nothing_to_load()).replace("\n ", "."))
        return sources


def _nothing_to_load() -> InputError:
    remedy = "The operator names one with --manifest, or drafts one with: thoughtgraph init"
    return InputError("context.no-manifest", "there is no manifest to load from", remedy)
