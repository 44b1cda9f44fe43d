"""A trace of our own planner, as it is stored.

Only the inputs and the outcomes are kept. The gates are deterministic, so the values that they
compared are found by running them again.
"""

import os
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache, partial
from hashlib import sha256
from typing import NamedTuple

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.context.excerpts import Excerpt, GivenSection
from thoughtgraph.gates import ENFORCE, ENGINE_VERSION, Ask, Profile, Trace, Unit, plan, scan
from thoughtgraph.gates import wording as enforce_wording
from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.gates.reading import Reading
from thoughtgraph.ledger import Erase, Event
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.manifest.signatures import Signature
from thoughtgraph.recorder.tool_calls import resolve_document_path
from thoughtgraph.text.redact import Redactor
from thoughtgraph.timeline.facts import TraceFacts
from thoughtgraph.timeline.projection import AgentRequest
from thoughtgraph.timeline.rows import ANYONE, Entry

# Not one of the gates: where a selected unit stops if its file cannot be handed over.
DELIVERY = "delivery"


def profile_named(name: str) -> Profile:
    """KCP's profile is imported only when it is used, which the context hook never does."""
    if name == ENFORCE.name:
        return ENFORCE
    from thoughtgraph.kcp import KCP

    return KCP


@cache
def _first_enforce() -> Profile:
    """The default profile as it was in version 1 of the gates, which had another stemmer."""
    from thoughtgraph.text.first_stemmer import stem

    return replace(ENFORCE, matcher=partial(WordMatcher, stemmer=stem))


def detail(trace: Trace, unit: Unit) -> str:
    if trace.run.profile.name != ENFORCE.name:
        from thoughtgraph.kcp import wording as kcp_wording

        return kcp_wording.detail(trace, unit)
    return enforce_wording.detail(trace, unit)


def caveats(trace: Trace, unit: Unit) -> list[str]:
    if trace.run.profile.name != ENFORCE.name:
        from thoughtgraph.kcp import wording as kcp_wording

        return kcp_wording.caveats(trace, unit)
    return enforce_wording.caveats(trace, unit)


class Withheld(NamedTuple):
    """Why a unit that the gates selected did not reach the agent."""

    gate: str
    reason: str


class Choice(msgspec.Struct, omit_defaults=True):
    """A unit that the gates selected."""

    IDS = ("sha256", "gate")

    id: str
    path: str
    score: float
    # The hash of the document that was handed over.
    sha256: str | None = None
    revision: int | None = None
    # Set if it was withheld after all.
    gate: str | None = None
    reason: str | None = None
    # The sections that were given, if the documents were searched, and how many it has besides.
    sections: tuple[GivenSection, ...] = ()
    out_of: int | None = None
    # Whether it was not sent, because the session still had it from an earlier load.
    repeated: bool = False


class PlannedTrace(AgentRequest, kw_only=True):
    """The event that records one request for knowledge, and its outcomes."""

    KIND = "trace"
    ERASE = Erase.BY_FORGET_OR_PRUNE
    IDS = (*AgentRequest.IDS, "profile", "gates")
    BLOBS = ("source", "rules")

    manifest: str
    # The manifest's own bytes, and what the reader of that release made of them.
    source: str | None = None
    rules: str | None = None
    # A vault has neither. It is rebuilt as of this event, the last that had changed it.
    position: int | None = None
    barred: dict[str, str] = {}
    signature: str | None = None
    ask: Ask
    profile: str
    engine: int
    # The profile's gates, with commas between them.
    gates: str
    # Deflated, a byte for each unit: 0 if it was selected, else its gate's number, from 1.
    outcomes: bytes
    # Best first.
    selected: list[Choice]
    # False for a plan that handed nothing over.
    loaded: bool = False
    tokens_withheld: int = 0
    reading: Reading | None = None

    def entry(self, event: Event) -> Entry:
        outcomes = zlib.decompress(self.outcomes)
        stopped = Counter({g: outcomes.count(n) for n, g in enumerate(self.gates.split(","), 1)})
        stopped.update(choice.gate for choice in self.selected if choice.gate)
        kept = [choice for choice in self.selected if not choice.gate]
        facts = TraceFacts(
            selected=len(kept),
            skipped=len(outcomes) - len(kept),
            manifest=self.manifest,
            units=[choice.id for choice in kept],
            paths=[resolve_document_path(self.manifest, choice.path) for choice in kept],
            versions=[choice.revision or choice.sha256 for choice in kept],
            stopped=+stopped,
            loaded=self.loaded,
            tokens_withheld=self.tokens_withheld,
        )
        entry = self.entry_for(event, "trace", self.ask.task, facts)
        # A person's plan, or a hook's, is the session's. What an agent asked for is its own.
        asked = event.source in ("mcp", "client")
        entry.pending = event.agent if asked else ANYONE
        return entry

    def planner(self) -> Profile:
        """The profile that gives this trace again."""
        profile = profile_named(self.profile)
        return _first_enforce() if profile is ENFORCE and self.engine == 1 else profile

    def stopped_at(self) -> list[str | None]:
        """Each unit's gate, in manifest order. None for a selected unit."""
        names = [None, *self.gates.split(",")]
        return [names[number] for number in zlib.decompress(self.outcomes)]


@dataclass
class Planned:
    """A trace that has just been made, with what was handed over."""

    file: ManifestFile
    trace: Trace
    signature: Signature | None = None
    # These three are by unit id, and filled by a load.
    given: dict[str, Excerpt] = field(default_factory=dict)
    repeated: dict[str, Excerpt] = field(default_factory=dict)
    withheld: dict[str, Withheld] = field(default_factory=dict)
    loaded: bool = False
    # The same question asked twice is two traces.
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    @property
    def inputs_id(self) -> str:
        """An id for a trace that is not recorded. The same manifest and ask give the same id."""
        run = self.trace.run
        inputs = (self.file.sha256 or self.file.position, run.profile.name, ENGINE_VERSION, run.ask)
        return sha256(msgspec.json.encode((*inputs, run.reading))).hexdigest()[:16]

    def choices(self) -> list[Choice]:
        run, found = self.trace.run, []
        for unit in run.selected:
            choice = Choice(unit.id, unit.path, run.score_of(unit))
            found.append(choice)
            if excerpt := self.given.get(unit.id) or self.repeated.get(unit.id):
                choice.sha256, choice.revision = excerpt.document[1:3]
                choice.sections, choice.out_of = excerpt.sections, excerpt.out_of
                choice.repeated = unit.id in self.repeated
            elif self.file.position is not None:
                choice.sha256, choice.revision = self.file.fetch(unit)[1:3]
            choice.gate, choice.reason = self.withheld.get(unit.id, (None, None))
        return found

    def signature_note(self) -> str | None:
        found = self.signature
        return f"{found.status}: {found.detail}" if found and found.status != "unsigned" else None

    def event(self, caller: Caller, at: int) -> Event:
        run, file = self.trace.run, self.file
        numbers = {name: number for number, name in enumerate(run.profile.gate_names, start=1)}
        outcomes = [0 if skip is None else numbers[skip.gate] for skip in self.trace.verdicts]
        kept = sum(run.tokens_of(u) or 0 for u in run.selected if u.id not in self.withheld)
        body = PlannedTrace(
            ref=self.id,
            manifest=file.label,
            position=file.position,
            barred=file.barred,
            signature=self.signature_note(),
            ask=run.ask,
            profile=run.profile.name,
            engine=ENGINE_VERSION,
            gates=",".join(numbers),
            outcomes=zlib.compress(bytes(outcomes)),
            selected=self.choices(),
            loaded=self.loaded,
            tokens_withheld=min(max(round(run.manifest.tokens - kept), 0), 2**53),
            reading=run.reading,
            **caller.event_fields(),
        )
        event = caller.event(body, at, self.id)
        if file.position is None:
            body.source, body.rules = file.sha256, file.rules_sha256
            event.blobs = {file.sha256: file.source, file.rules_sha256: file.rules}
        return event


def make_plan(
    file: ManifestFile, ask: Ask, profile: Profile, reading: Reading | None, *, once: bool
) -> Planned:
    """`once` builds no index, which pays for itself only from the second plan."""
    indexed = not once or "index" in file.manifest.derived
    return Planned(file, (plan if indexed else scan)(file.manifest, ask, profile, reading))


def redacted(ask: Ask, redactor: Redactor) -> Ask:
    """Done before planning, so that the ask that is stored gives the very same trace again."""
    return replace(ask, task=redactor.text(ask.task))
