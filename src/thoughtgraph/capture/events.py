"""What agents do, as transcripts, hooks and the client report it."""

from collections.abc import Sequence
from typing import Literal

from thoughtgraph.capture.kcp import link_traces
from thoughtgraph.capture.shell import files_of
from thoughtgraph.ledger import Erase, Event
from thoughtgraph.timeline.facts import (
    Check,
    CompactionFacts,
    ContextFileFacts,
    Facts,
    Files,
    RewindFacts,
    StepFacts,
)
from thoughtgraph.timeline.projection import UNATTRIBUTED, TimelineEvent
from thoughtgraph.timeline.rows import Entry
from thoughtgraph.timeline.timeline import Timeline

Status = Literal["ok", "failed", "rejected", "unknown"]


class Step(TimelineEvent, kw_only=True):
    """A tool call, its result, or both. The event carries the call id."""

    KIND = "step"
    ERASE = Erase.AND_BLOCK
    IDS = (*TimelineEvent.IDS, "status", "spawned")

    tool: str | None = None
    command: str = ""
    status: Status = "unknown"
    exit_code: int | None = None
    duration_ms: float | None = None
    read: Sequence[str] = ()
    wrote: Sequence[str] = ()
    shell: bool = False
    spawned: str | None = None
    guide: str | None = None
    # Only adds to a step that is already there. Codex also reports the end of what is no call.
    amends: bool = False
    # Our enforcing hook stopped the call, so it touched no file.
    refused: bool = False

    def record(self, event: Event, timeline: Timeline) -> None:
        name = event.session or UNATTRIBUTED
        if self.amends and not timeline.existing(name, event.call_id, self.owner):
            return
        super().record(event, timeline)
        if self.tool and self.tool.endswith(link_traces.TOOL):
            link_traces.link_near(timeline, event.at, self.owner)

    def searchable(self) -> str:
        return self.command

    def entry(self, event: Event) -> Entry:
        read, wrote = files_of(self.command, self.cwd) if self.shell else (self.read, self.wrote)
        facts = StepFacts(exit_code=self.exit_code, duration_ms=self.duration_ms)
        facts.refused = self.refused
        facts.files = Files(list(read), list(wrote), self.shell) if read or wrote else None
        entry = self.entry_for(event, "step", self.command, facts)
        entry.tool, entry.status = self.tool, self.status
        entry.spawned, entry.guide = self.spawned, self.guide
        return entry


class Prompt(TimelineEvent, kw_only=True):
    """A message from the person, which begins a turn. `title` is its first 200 characters."""

    KIND = "prompt"
    ERASE = Erase.AND_BLOCK

    title: str

    def record(self, event: Event, timeline: Timeline) -> None:
        super().record(event, timeline)
        self.session_in(timeline, event).set_title(self.title, rank=1)

    def searchable(self) -> str:
        return self.title

    def entry(self, event: Event) -> Entry:
        return self.entry_for(event, "prompt", self.title)


class ContextFile(TimelineEvent, kw_only=True):
    """A file that the host put into the agent's context, through no gate."""

    KIND = "given"
    ERASE = Erase.AND_BLOCK
    IDS = (*TimelineEvent.IDS, "sha256")

    path: str
    reason: str | None = None
    sha256: str | None = None

    def entry(self, event: Event) -> Entry:
        facts = ContextFileFacts(reason=self.reason, sha256=self.sha256)
        return self.entry_for(event, "given", self.path, facts)


class Compaction(TimelineEvent, kw_only=True):
    """What came before may be gone from the agent's context."""

    KIND = "compaction"
    ERASE = Erase.AND_BLOCK

    trigger: str | None = None
    tokens_before: int | None = None
    finished: bool = True

    def record(self, event: Event, timeline: Timeline) -> None:
        # Release 0.1.0 stored these, which Gemini CLI sends before every request to its model.
        if (event.agent, event.source, self.trigger) != ("gemini", "hook", "auto"):
            super().record(event, timeline)

    def entry(self, event: Event) -> Entry:
        facts = CompactionFacts(trigger=self.trigger, tokens_before=self.tokens_before)
        entry = self.entry_for(event, "compaction", "", facts)
        entry.status = "ok" if self.finished else "unknown"
        return entry


class Subagent(TimelineEvent, kw_only=True):
    """A sub-agent started or finished."""

    KIND = "subagent"
    ERASE = Erase.AND_BLOCK

    type: str = ""
    finished: bool = False

    def entry(self, event: Event) -> Entry:
        entry = self.entry_for(event, "subagent", self.type)
        entry.ref = f"subagent:{self.subagent}"
        entry.status = "ok" if self.finished else "unknown"
        return entry


class SessionInfo(TimelineEvent, kw_only=True):
    """A fact about the session itself: that it began, its model or its title."""

    KIND = "session"
    ERASE = Erase.AND_BLOCK

    model: str | None = None
    title: str | None = None
    titled_by_user: bool = False
    turns: int | None = None
    calls: int | None = None

    def record(self, event: Event, timeline: Timeline) -> None:
        session = self.session_in(timeline, event)
        session.model = session.model or self.model
        session.stated_turns = self.turns or session.stated_turns
        session.stated_calls = self.calls or session.stated_calls
        if self.title and event.source == "kcp":
            session.set_title(self.title, rank=1)
        elif self.title:
            session.set_title(self.title, rank=3 if self.titled_by_user else 2)
        session.note_start(event.at)


class StepEvidence(TimelineEvent, kw_only=True):
    """What a step's output showed, without the output itself. The event carries the call id."""

    KIND = "step_evidence"
    ERASE = Erase.AND_BLOCK

    checks: list[Check] = []
    # For each file whose whole text the transcript shows, the id that Git gives that text.
    # For an edit, this is the file before it.
    blobs: dict[str, str] = {}
    # Hashes, perhaps shortened: the commits that the step made, and some that it listed.
    made_commits: list[str] = []
    seen_commits: list[str] = []
    # The addresses that Git printed, without credentials.
    remotes: list[str] = []

    def record(self, event: Event, timeline: Timeline) -> None:
        step = timeline.existing(event.session or UNATTRIBUTED, event.call_id, self.owner)
        if step and isinstance(facts := step.facts, StepFacts):
            facts.checks = self.checks or facts.checks
            facts.blobs = self.blobs or facts.blobs
            facts.made_commits = self.made_commits or facts.made_commits
            timeline.note_change(step)


class Checkout(TimelineEvent, kw_only=True):
    """The folder and branch that a session works in from now on, as its host recorded them."""

    KIND = "checkout"
    ERASE = Erase.AND_BLOCK

    branch: str | None = None
    remote: str | None = None
    commit: str | None = None

    def record(self, event: Event, timeline: Timeline) -> None:
        self.session_in(timeline, event)


class Interruption(TimelineEvent, kw_only=True):
    """The person stopped the agent."""

    KIND = "interruption"
    ERASE = Erase.AND_BLOCK

    def entry(self, event: Event) -> Entry:
        return self.entry_for(event, "interruption", "")


class Rewind(TimelineEvent, kw_only=True):
    """The person went back to before a prompt. That turn and the later ones left the context."""

    KIND = "rewind"
    ERASE = Erase.AND_BLOCK
    IDS = (*TimelineEvent.IDS, "first_removed")

    # The ref of that prompt.
    first_removed: str

    def entry(self, event: Event) -> Entry:
        return self.entry_for(event, "rewind", "", RewindFacts(first_removed=self.first_removed))


class Retraction(TimelineEvent, kw_only=True):
    """An older reader took the entry with this `ref` for a prompt or a step, and it is neither."""

    KIND = "retraction"
    ERASE = Erase.AND_BLOCK

    def record(self, event: Event, timeline: Timeline) -> None:
        entry = timeline.existing(event.session or UNATTRIBUTED, self.ref, self.owner)
        if entry and entry.kind in ("prompt", "step"):
            session = timeline.session_by_id(entry.session)
            session.count(entry, -1)
            if entry.kind == "prompt" and (session.title, session.title_rank) == (entry.text, 1):
                session.title, session.title_rank = None, 0
            entry.kind, entry.facts = "notice", Facts(owner=entry.facts.owner)
            timeline.note_retraction(entry)


class Probe(TimelineEvent, kw_only=True):
    """A test of the way from the hook to the ledger. It shows in no session."""

    KIND = "probe"
    ERASE = Erase.NEVER

    def record(self, event: Event, timeline: Timeline) -> None:
        pass


AGENT_EVENTS = (
    Step,
    Prompt,
    ContextFile,
    Compaction,
    Subagent,
    SessionInfo,
    StepEvidence,
    Checkout,
    Interruption,
    Rewind,
    Retraction,
)
