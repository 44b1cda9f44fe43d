"""What agents do, as transcripts, hooks and the client report it."""

from collections.abc import Sequence
from typing import Literal

from thoughtgraph.capture.kcp import link_traces
from thoughtgraph.capture.shell import files_of
from thoughtgraph.ledger import Erase, Event
from thoughtgraph.timeline.facts import CompactionFacts, ContextFileFacts, Files, StepFacts
from thoughtgraph.timeline.projection import UNATTRIBUTED, TimelineEvent
from thoughtgraph.timeline.rows import Entry
from thoughtgraph.timeline.timeline import Timeline

Status = Literal["ok", "failed", "unknown"]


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

    def record(self, event: Event, timeline: Timeline) -> None:
        if self.amends:
            session = timeline.find_session(event.session or UNATTRIBUTED)
            if not (
                session
                and session.admits(self.owner)
                and timeline.entry(session, event.call_id or "")
            ):
                return
        super().record(event, timeline)
        if self.tool and self.tool.endswith(link_traces.TOOL):
            link_traces.link_near(timeline, event.at, self.owner)

    def entry(self, event: Event) -> Entry:
        read, wrote = files_of(self.command, self.cwd) if self.shell else (self.read, self.wrote)
        facts = StepFacts(exit_code=self.exit_code, duration_ms=self.duration_ms)
        facts.files = Files(list(read), list(wrote), self.shell) if read or wrote else None
        entry = self.entry_for(event, "step", self.command, facts)
        entry.tool, entry.status = self.tool, self.status
        entry.spawned, entry.guide = self.spawned, self.guide
        return entry


class Prompt(TimelineEvent, kw_only=True):
    KIND = "prompt"
    ERASE = Erase.AND_BLOCK

    title: str

    def record(self, event: Event, timeline: Timeline) -> None:
        super().record(event, timeline)
        self.session_in(timeline, event).set_title(self.title, rank=1)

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

    def entry(self, event: Event) -> Entry:
        facts = CompactionFacts(trigger=self.trigger, tokens_before=self.tokens_before)
        entry = self.entry_for(event, "compaction", "", facts)
        entry.status = "ok" if self.finished else "unknown"
        return entry


class Subagent(TimelineEvent, kw_only=True):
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
    """Something about the session itself."""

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


class Probe(TimelineEvent, kw_only=True):
    """A test of the way from the hook to the ledger. It shows in no session."""

    KIND = "probe"
    ERASE = Erase.NEVER

    def record(self, event: Event, timeline: Timeline) -> None:
        pass


AGENT_EVENTS = (Step, Prompt, ContextFile, Compaction, Subagent, SessionInfo)
