"""The rows of the timeline: sessions, and the entries in them."""

from typing import TypeVar

import msgspec

from thoughtgraph.ledger.database import Row
from thoughtgraph.timeline.facts import FACTS_BY_KIND, Facts, Files, InputFacts, StepFacts

F = TypeVar("F", bound=Facts)

ANYONE = ""
# The `joined_by` of a request whose host named no call. Such a request is joined to the call that
# was waiting for that tool.
WAITING_CALL = "tool_and_arguments"
# A call may be reported more than once. The status that comes later in this list wins.
_STATUSES = (None, "unknown", "ok", "failed", "rejected")


class Session(msgspec.Struct, gc=False):
    """One agent on one job: a row of `sessions`."""

    id: int
    name: str
    agent: str | None = None
    project: str | None = None
    model: str | None = None
    title: str | None = None
    title_rank: int = 0
    sources: str = ""
    # When a source first spoke of the session itself.
    announced: int | None = None
    started: int = 0
    latest: int = 0
    steps: int = 0
    failed: int = 0
    traces: int = 0
    # 1 if some of its entries are in another session too, as after a fork.
    shares: int = 0
    decisions: int = 0
    prompts: int = 0
    # What KCP's index says of a session whose transcript we may never see.
    stated_turns: int | None = None
    stated_calls: int | None = None
    # The agent whose token began the session. No other token can add to the session.
    owner: str | None = None

    def admits(self, sender: str | None) -> bool:
        """Whether the sender may add to this session.

        `sender` is a token's agent, or None for a local source, which may add to any session.
        """
        return sender is None or self.owner in (None, sender)

    def count(self, entry: "Entry", sign: int = 1) -> None:
        if entry.kind == "step":
            self.steps += sign
            self.failed += sign * (entry.status == "failed")
        else:
            self.traces += sign * (entry.kind == "trace")
            self.decisions += sign * (entry.kind in ("decision", "choice"))
            self.prompts += sign * (entry.kind == "prompt")

    def note_start(self, at: int) -> None:
        if self.announced is None or at < self.announced:
            self.announced = at
        self.extend_time_range(at)

    def extend_time_range(self, at: int) -> None:
        if at < self.started:
            self.started = at
        if at > self.latest:
            self.latest = at

    def set_title(self, title: str, rank: int) -> None:
        """The first prompt (1) gives way to the host's title (2), and that to the user's (3)."""
        if rank > self.title_rank or rank == self.title_rank > 1:
            self.title, self.title_rank = title, rank


class Entry(msgspec.Struct, gc=False):
    """One thing that happened in a session, such as a step or a prompt: a row of `entries`."""

    id: int
    session: int
    kind: str
    # The entry's id within its session. For a step, this is the tool-call id.
    ref: str | None
    # The entry's place in the session, in nanoseconds. Set once, so that entries never swap.
    rank: int
    at: int
    sources: str
    text: str
    subagent: str | None = None
    tool: str | None = None
    status: str | None = None
    guide: str | None = None
    # The sub-agent that this step started.
    spawned: str | None = None
    # The id of the tool call that asked for this entry.
    asked_by: str | None = None
    # The agent whose next decision may use this entry, or ANYONE. None once a decision has used it.
    pending: str | None = None
    facts: Facts = msgspec.field(default_factory=Facts)
    shared: int = 0
    # The session that a fork copied this entry from.
    origin: int | None = None

    def facts_as(self, kind: type[F]) -> F:
        """The facts of an entry whose kind the caller knows."""
        assert isinstance(self.facts, kind), f"a {self.kind} has no {kind.__name__}"
        return self.facts

    @property
    def files(self) -> Files | None:
        """What a step read and wrote. None for any other entry."""
        return self.facts.files if isinstance(self.facts, StepFacts) else None

    @property
    def input_type(self) -> str | None:
        """Which kind of input to a decision this is. None for any other entry."""
        return self.facts.type if isinstance(self.facts, InputFacts) else None

    def merge(self, other: "Entry") -> None:
        """Take in another report of the same thing. The host's transcript has the last word."""
        first, second = (other, self) if other.sources == "transcript" else (self, other)
        self.text = first.text or second.text
        self.tool = first.tool or second.tool
        one_sender = self.facts.owner == other.facts.owner
        if other.kind == self.kind:
            self.facts = first.facts.filled_from(second.facts)
        if not one_sender:
            self.facts.owner = None
        self.ref = self.ref or other.ref
        self.subagent = self.subagent or other.subagent
        self.guide = self.guide or other.guide
        self.spawned = self.spawned or other.spawned
        self.status = max(self.status, other.status, key=_STATUSES.index)
        self.at = min(self.at, other.at)
        self.sources = joined(self.sources, other.sources)

    def follow(self, step: "Entry", method: str) -> None:
        """Take the place right after the step that asked for it."""
        self.rank, self.subagent, self.asked_by = step.rank + 1, step.subagent, step.ref
        self.facts.joined_by = method

    def row(self) -> Row:
        encoded = msgspec.json.encode(self.facts)
        facts = None if encoded == b"{}" else encoded.decode()
        return msgspec.structs.astuple(msgspec.structs.replace(self, facts=facts))

    @classmethod
    def from_row(cls, row: Row) -> "Entry":
        fields = list(row)
        fields[-3] = msgspec.json.decode(row[-3] or "{}", type=FACTS_BY_KIND.get(row[2], Facts))
        return cls(*fields)


SESSION_COLUMNS = Session.__struct_fields__
ENTRY_COLUMNS = Entry.__struct_fields__
SELECT_SESSIONS = f"SELECT {', '.join(SESSION_COLUMNS)} FROM sessions"
SELECT_ENTRIES = f"SELECT {', '.join(ENTRY_COLUMNS)} FROM entries"


def joined(sources: str, more: str) -> str:
    if sources == more or not sources:
        return more
    return ",".join(sorted({*sources.split(","), *more.split(",")}))


def from_host(sources: str) -> bool:
    """Whether a hook or a transcript is among the sources.

    Their call ids are unique everywhere, while a home-made agent's may be `call_1` each time.
    """
    return "transcript" in sources or "hook" in sources
