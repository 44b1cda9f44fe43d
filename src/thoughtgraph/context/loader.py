"""Plans for a caller within its policy, hands over the documents, and records the traces."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from thoughtgraph.access import Caller
from thoughtgraph.context import delivery
from thoughtgraph.context.changed_files import repository_path
from thoughtgraph.context.delivery import Held, Loaded, Measure
from thoughtgraph.context.policy import LoadWishes, Policy
from thoughtgraph.context.search import reading_of, readings_of
from thoughtgraph.context.traces import Planned, make_plan, redacted
from thoughtgraph.core.times import Clock, to_datetime
from thoughtgraph.errors import InputError, ThoughtgraphError
from thoughtgraph.gates import ENFORCE, Ask, Profile, governing
from thoughtgraph.ledger import Event
from thoughtgraph.manifest import ManifestFile, ManifestFiles
from thoughtgraph.manifest.signatures import Signature, require_sound
from thoughtgraph.text.redact import Redactor

VAULT = "vault"
# The bytes of a reply that are kept for the notes and the account of what was withheld.
_RESERVED = 2500


@dataclass(frozen=True)
class Loader:
    """Loads documents for one caller."""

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

    def load(self, wishes: LoadWishes) -> Loaded:
        plans, notes, room = self.gather(wishes, reply_room(self.policy), delivery.json_size)
        notes += self.keep(plans)
        documents = [delivery.given_document(*each) for each in delivery.given_in(plans)]
        account = delivery.account_of(plans, room + _RESERVED // 2)
        if any(unit.reason.startswith("takes ") for unit in account.units):
            notes.append("To read a long document in parts, call load_context with its id as unit")
        return Loaded(documents, account, [planned.id for planned in plans], notes)

    def gather(
        self, wishes: LoadWishes, room: int, measure: Measure, held: Held | None = None
    ) -> tuple[list[Planned], list[str], int]:
        """A plan for each manifest with its documents read, notes, and the room that is left."""
        ask, notes = self.policy.narrowed(wishes, self.today)
        files = self._sources(wishes.manifest, ask.as_of, notes)
        ask = redacted(self._naming(ask, wishes, files), self.redactor)
        files = [file for file in files if _may_answer(file, ask)]
        if ask.unit is not None and not files:
            notes.append(f"there is no unit with the id {ask.unit[:200]}")
        signatures = [self._signature(file) for file in files]
        plans = self._plans(files, ask)
        for planned, signature in zip(plans, signatures, strict=True):
            planned.signature, planned.loaded = signature, True
            name = planned.file.name[:80]
            notes += [f"{name}: {warning[:200]}" for warning in planned.file.manifest.warnings[:2]]
            if signature and signature.status == "unverifiable":
                notes.append(f"{name}: its signature could not be checked")
        return plans, notes, delivery.deliver(plans, room, measure, held)

    def plan(self, file: ManifestFile, ask: Ask, profile: Profile = ENFORCE) -> Planned:
        signature, ask = self._signature(file), redacted(ask, self.redactor)
        planned = make_plan(file, ask, profile, reading_of(file, ask, profile), once=self.once)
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

    def _plans(self, files: list[ManifestFile], ask: Ask) -> list[Planned]:
        """The cap and the budgets are shared in order, but a searched unit keeps its rank."""
        readings = readings_of(files, ask)

        def planned(at: int, ask: Ask) -> Planned:
            return make_plan(files[at], ask, ENFORCE, readings[at], once=self.once)

        earned = [0] * len(files)
        if len(files) > 1 and any(reading and reading.matches for reading in readings):
            alone = [planned(at, ask) for at in range(len(files))]
            best = delivery.best_first(alone)[: ask.max_units]
            earned = [sum(e is p for e, _ in best) if p.trace.run.reading else 0 for p in alone]
        plans = []
        for at in range(len(files)):
            kept = sum(earned[at + 1 :])
            plans.append(planned(at, replace(ask, max_units=ask.max_units - kept)))
            left = delivery.what_is_left(plans[-1])
            ask = replace(left, max_units=left.max_units + kept)
        return plans

    def _signature(self, file: ManifestFile) -> Signature | None:
        """Raises if the manifest must not be used. A vault has none."""
        limits = self.policy.limits
        if file.position is None:
            return require_sound(file, limits.trust_key, bool(limits.require_signature))
        return None

    def _naming(self, ask: Ask, wishes: LoadWishes, files: list[ManifestFile]) -> Ask:
        """The ask with the unit or the file that the request names, if any."""
        changing = wishes.changing or None
        if changing:
            folders = [file.path.parent for file in files if file.position is None]
            changing = repository_path(
                changing, Path(self.caller.cwd or self.policy.folder), folders
            )
        return replace(
            ask, unit=wishes.unit or None, changing=changing, section=wishes.section or 1
        )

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


def reply_room(policy: Policy) -> int:
    """The bytes of a reply that its documents may take."""
    return policy.reply_bytes - _RESERVED


def _may_answer(file: ManifestFile, ask: Ask) -> bool:
    """A request for one unit, or about one file, leaves no trace on manifests without them."""
    if ask.unit is None and ask.changing is None:
        return True
    named = ask.unit in file.manifest.by_id
    return named or bool(ask.changing and governing(file.manifest, ask.changing))


def _nothing_to_load() -> InputError:
    remedy = "The operator names one with --manifest, or drafts one with: thoughtgraph init"
    return InputError("context.no-manifest", "there is no manifest to load from", remedy)
