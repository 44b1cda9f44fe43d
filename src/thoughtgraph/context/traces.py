"""A trace of our own planner, as it is stored.

Only the inputs and the outcomes are kept. The gates are deterministic, so the values that they
compared are found by running them again.
"""

import zlib
from dataclasses import dataclass, replace
from hashlib import sha256

import msgspec

from thoughtgraph.capture.entries import Entry
from thoughtgraph.capture.timeline import Moment
from thoughtgraph.gates import ENFORCE, ENGINE_VERSION, Ask, Profile, Trace, plan, scan
from thoughtgraph.ledger import Event
from thoughtgraph.manifest import ManifestFile
from thoughtgraph.redact import Redactor

PROFILES = {ENFORCE.name: ENFORCE}


class PlannedTrace(Moment, kw_only=True):
    KIND = "trace"
    IDS = (*Moment.IDS, "profile", "gates")
    BLOBS = ("source", "rules")

    manifest: str
    # The manifest's own bytes, and what the reader of that release made of them.
    source: str
    rules: str
    ask: Ask
    profile: str
    engine: int
    # The profile's gates, with commas between them.
    gates: str
    # Deflated, a byte for each unit: 0 if it was selected, else its gate's number, from 1.
    outcomes: bytes
    # Each selected unit's place in the manifest and its score, best first.
    selected: list[tuple[int, float]]

    def entry(self, event: Event) -> Entry:
        selected = len(self.selected)
        skipped = len(self.stopped_at()) - selected
        return self.entry_for(event, "trace", self.ask.task, selected=selected, skipped=skipped)

    def stopped_at(self) -> list[str | None]:
        """Each unit's gate, in manifest order. None for a selected unit."""
        names = [None, *self.gates.split(",")]
        return [names[number] for number in zlib.decompress(self.outcomes)]


@dataclass(frozen=True)
class Planned:
    file: ManifestFile
    trace: Trace

    @property
    def id(self) -> str:
        """The same for the same manifest and ask."""
        run = self.trace.run
        inputs = (self.file.sha256, run.profile.name, ENGINE_VERSION, run.ask)
        return sha256(msgspec.json.encode(inputs)).hexdigest()[:16]

    def event(
        self, trace_id: str, at: int, source: str, session: str | None, cwd: str | None = None
    ) -> Event:
        run, file = self.trace.run, self.file
        numbers = {name: number for number, name in enumerate(run.profile.gate_names, start=1)}
        outcomes = bytes(
            [0 if skip is None else numbers[skip.gate] for skip in self.trace.verdicts]
        )
        places = {run.manifest.units[at].id: at for at, gate in enumerate(outcomes) if not gate}
        body = PlannedTrace(
            ref=trace_id,
            cwd=cwd,
            manifest=str(file.path),
            source=file.sha256,
            rules=file.rules_sha256,
            ask=run.ask,
            profile=run.profile.name,
            engine=ENGINE_VERSION,
            gates=",".join(numbers),
            outcomes=zlib.compress(outcomes),
            selected=[(places[u.id], run.matcher.score(run.points_of(u))) for u in run.selected],
        )
        blobs = {file.sha256: file.source, file.rules_sha256: file.rules}
        return Event(body, at, source, trace_id, session=session, blobs=blobs)


def make_plan(
    file: ManifestFile, ask: Ask, redactor: Redactor, profile: Profile = ENFORCE, *, once: bool
) -> Planned:
    """`once` skips the index, which pays for itself only from the second plan."""
    # Redacted first, so that the task that is stored gives this very trace again.
    ask = replace(ask, task=redactor.text(ask.task))
    return Planned(file, (scan if once else plan)(file.manifest, ask, profile))
