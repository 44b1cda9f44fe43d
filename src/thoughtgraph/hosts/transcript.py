"""`Transcript`: what a host's history reader can say about a session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

Status = Literal["ok", "failed", "rejected", "unknown"]


class Transcript(Protocol):
    """Takes a session as its host recorded it, in order, and makes the ledger's events.

    Pass all text whole. The implementation redacts and cuts it, keeps only what `capture.keep`
    allows, and works out edits, checks and links.

    A `ref` is an id for something that is no tool call. It must be the same at every reading and
    in a fork's copy, and must not be made from the person's words.
    """

    # The file that is being read.
    path: Path
    # The number of the current line, from 1.
    line: int
    # The current session and working folder, as last given to `enter`.
    session: str | None
    cwd: str | None

    def enter(
        self,
        session: str,
        *,
        at: object = None,
        cwd: str | None = None,
        subagent: str | None = None,
        branch: str | None = None,
        remote: str | None = None,
        commit: str | None = None,
    ) -> None:
        """Say where and when the following things happened.

        `at` is ISO 8601 text or milliseconds since 1970. `subagent` is None in the main thread.
        Any other value that is left out stays as it was.
        """

    def model(self, name: str) -> None:
        """The model that answers in the main thread."""

    def title(self, title: str, *, by_user: bool = False) -> None:
        """A name that the host, or the person, gave the session."""

    def prompt(self, ref: str, text: str, *, plan: str | None = None) -> bool:
        """A message to the agent. Returns whether it began a turn, which a host's notice does not.

        In a sub-agent's thread this is its task. `plan` is an approved plan that the message holds.
        """

    def reply(self, ref: str, text: str) -> None:
        """Text that the agent showed. Never pass hidden reasoning."""

    def call(self, call_id: str, tool: str, arguments: object) -> None:
        """The start of a tool call. Use the id that the host's hooks give the same call.

        Where the history has no id, make up one with a `#` in it. The call is then paired with the
        hooks' report by its command.
        """

    def diff(self, call_id: str, path: str, unified: str) -> None:
        """What a call changed in a file, where its arguments do not say. Comes before `result`."""

    def result(
        self,
        call_id: str,
        status: Status,
        output: str = "",
        *,
        exit_code: int | None = None,
        feedback: str | None = None,
        spawned: str | None = None,
        file_text: str | None = None,
    ) -> None:
        """The end of a call. A second result for one call corrects the first.

        `feedback` is the person's words on rejecting the call, and `spawned` the sub-agent that it
        started. `file_text` is the whole file that it read, or the whole file before its edit.
        """

    def answer(self, call_id: str, question: str, options: Sequence[str], answer: str) -> None:
        """The person's answer to a question that a call asked."""

    def plan(self, call_id: str, text: str, *, approved: bool) -> None:
        """A plan that a call proposed."""

    def context_file(self, ref: str, path: str, reason: str, text: str | None = None) -> None:
        """A file that the host put into the context: "instructions", "skill" or "memory", say."""

    def context_text(self, text: str) -> None:
        """Other text that entered the context, such as a summary. No link is made to it."""

    def tokens(
        self,
        reply_id: str,
        model: str | None,
        *,
        input: object = 0,
        output: object = 0,
        cache_read: object = 0,
        cache_write: object = 0,
        cost: object = None,
    ) -> None:
        """What one reply of the model used. `input` leaves out cached tokens. `cost` is in USD."""

    def compaction(
        self, ref: str, trigger: str | None = None, tokens_before: object = None
    ) -> None:
        """The host shortened the context."""

    def interruption(self, ref: str) -> None:
        """The person stopped the agent."""

    def rewind(self, ref: str, first_removed: str) -> None:
        """The person went back to before the prompt whose ref is `first_removed`."""

    def retract(self, ref: str, session: str | None = None) -> None:
        """An earlier version of the reader took this record for a prompt or a step, wrongly.

        `session` is where it put the record, if that is not the current session.
        """

    def unknown(self, kind: str) -> None:
        """A record of a kind that the reader does not know. `import` warns if there are many."""
