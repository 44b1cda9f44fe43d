"""The events for a conversation: its texts, edits, choices, links and tokens."""

from hashlib import sha256
from typing import Annotated, ClassVar, Literal

import msgspec

from thoughtgraph.ledger import Body, Erase, Event
from thoughtgraph.timeline.facts import ChoiceFacts
from thoughtgraph.timeline.projection import AgentRequest
from thoughtgraph.timeline.rows import Entry

# prompt and reply: what the person typed, and what the agent showed.
# feedback: the person's words when they rejected a step. error: the lines that say why one failed.
# plan: a plan that the agent proposed.
Role = Literal["prompt", "reply", "feedback", "error", "plan"]

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class SessionEvent(Body, kw_only=True):
    """The body of an event that belongs to a session, and makes no entry on its timeline."""

    ERASE = Erase.AND_BLOCK
    IDS: ClassVar[tuple[str, ...]] = ("owner",)

    # The agent, if it showed a token.
    owner: str | None = None


class Content(SessionEvent, kw_only=True):
    """One text of a conversation."""

    KIND = "content"
    IDS = (*SessionEvent.IDS, "role", "ref")

    role: Role
    # The entry that the text belongs to: a step's call id, or a prompt's ref.
    # A reply belongs to the prompt of its turn.
    ref: str
    text: str
    truncated: bool = False

    def searchable(self) -> str:
        return self.text


class Hunk(msgspec.Struct, omit_defaults=True):
    """Adjacent lines that one edit removed, and the lines that it put in their place."""

    removed: list[str] = []
    added: list[str] = []
    # The number of the first added line in the file after the edit, if the host said.
    line: int | None = None


class Edit(SessionEvent, kw_only=True):
    """The lines that one step changed in one file. The event carries the step's call id.

    Unchanged lines are left out. The step's status says whether the edit took effect.
    """

    KIND = "edit"
    IDS = (*SessionEvent.IDS, "method")

    # Absolute where the working folder is known, and spelt as on the machine that ran the step.
    path: str
    hunks: list[Hunk]
    # "edit" replaced a passage, "write" a whole file; "patch" and "shell" came from a command.
    method: Literal["edit", "write", "patch", "shell"] = "edit"
    # True if a whole file was written over content that the transcript does not show.
    # Some of the added lines may then have been there already.
    blind: bool = False
    truncated: bool = False

    def searchable(self) -> str:
        return "\n".join(line for hunk in self.hunks for line in (*hunk.added, *hunk.removed))


class Choice(AgentRequest, kw_only=True):
    """A decision by the person: an answered question, an approved plan or a worded rejection."""

    KIND = "choice"
    ERASE = Erase.AND_BLOCK
    IDS = (*AgentRequest.IDS, "type", "plan")

    type: Literal["question", "plan", "rejection"]
    # The question, the plan's heading, or the step that was rejected.
    question: str
    options: list[str] = []
    # The person's words, or "approved".
    answer: str
    # The plan's `plan_digest`, which joins it to the session that proposed it.
    plan: str | None = None

    def entry(self, event: Event) -> Entry:
        text = {
            "question": f"{self.question} → {self.answer}",
            "plan": f"Approved the plan: {self.question}",
            "rejection": f"Rejected {self.question}: {self.answer}",
        }[self.type]
        facts = ChoiceFacts(
            type=self.type,
            question=self.question,
            options=self.options,
            answer=self.answer,
            plan=self.plan,
        )
        return self.entry_for(event, "choice", text[:2000], facts)


class Link(msgspec.Struct, omit_defaults=True):
    """A relation from a step to something earlier."""

    IDS = ("kind", "to", "method")

    kind: Literal["drew_on", "after_failure", "retries"]
    # The ref of an entry: a step, a prompt, a given file, or `subagent:ID` for a sub-agent's task.
    to: str
    method: str
    # The line that shows the relation, and the names that the two ends share.
    # Both are empty where conversation is not kept.
    evidence: str = ""
    names: list[str] = []
    # The file, page, unit or record in which the evidence stands.
    source: str | None = None


class Links(SessionEvent, kw_only=True):
    """The links of one step, whose call id the event carries. A later event replaces them."""

    KIND = "links"

    version: int
    links: list[Link]


class ReplyTokens(msgspec.Struct, array_like=True):
    """The tokens that one reply of a model used."""

    IDS = ("id",)

    # Made from the host's id for the reply, and so the same in a fork's copy.
    id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{15}\Z")]
    model: str | None
    at: _Count
    # Input that was not cached, output, input read from the cache, and input written to it.
    counts: tuple[_Count, _Count, _Count, _Count]
    # In USD, if the host recorded it.
    cost: float | None = None


class TokenUse(SessionEvent, kw_only=True):
    """The tokens of several replies. A reply may be reported again, with higher counts."""

    KIND = "tokens"

    replies: list[ReplyTokens]


def is_conversation(body: Body) -> bool:
    """Whether an event holds text that `capture.keep = "steps"` leaves out."""
    if isinstance(body, Links):
        return any(link.evidence or link.names for link in body.links)
    return isinstance(body, Content | Edit | Choice)


def plan_digest(plan: str) -> str:
    """The same for a plan as it was proposed and as it was handed to a new session."""
    return sha256("".join(plan.split()).encode()).hexdigest()[:32]


CONVERSATION_EVENTS = (Content, Edit, Choice, Links, TokenUse)
