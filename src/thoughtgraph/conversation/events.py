"""The events that hold a conversation's text. They are stored only if `capture.keep` allows."""

from typing import ClassVar, Literal

import msgspec

from thoughtgraph.ledger import Body, Erase

# prompt and reply: what the person typed, and what the agent showed.
# feedback: the person's words when they rejected a step. error: the lines that say why one failed.
# plan: a plan that the agent proposed. task and report: what a sub-agent was asked, and answered.
Role = Literal["prompt", "reply", "feedback", "error", "plan", "task", "report"]


class ConversationEvent(Body, kw_only=True):
    """The body of an event that holds text which `capture.keep = "steps"` leaves out."""

    ERASE = Erase.AND_BLOCK
    IDS: ClassVar[tuple[str, ...]] = ("owner",)

    # The agent, if it showed a token.
    owner: str | None = None


class Content(ConversationEvent, kw_only=True):
    """One text of a conversation."""

    KIND = "content"
    IDS = (*ConversationEvent.IDS, "role", "ref")

    role: Role
    # The entry that the text belongs to: a step's call id, or a prompt's ref.
    # A reply belongs to the prompt of its turn.
    ref: str
    text: str
    truncated: bool = False


class Hunk(msgspec.Struct, omit_defaults=True):
    """Adjacent lines that one edit removed, and the lines that it put in their place."""

    removed: list[str] = []
    added: list[str] = []
    # The number of the first added line in the file after the edit, if the host said.
    line: int | None = None


class Edit(ConversationEvent, kw_only=True):
    """The lines that one step changed in one file. The event carries the step's call id.

    Unchanged lines are left out. The step's status says whether the edit took effect.
    """

    KIND = "edit"
    IDS = (*ConversationEvent.IDS, "method")

    # Absolute where the working folder is known, and spelt as on the machine that ran the step.
    path: str
    hunks: list[Hunk]
    # "edit" replaced a passage, "write" a whole file; "patch" and "shell" came from a command.
    method: Literal["edit", "write", "patch", "shell"] = "edit"
    # True if a whole file was written over content that the transcript does not show.
    # Some of the added lines may then have been there already.
    blind: bool = False
    truncated: bool = False
