"""A tool call as the link methods see it."""

from dataclasses import dataclass, field

from thoughtgraph.conversation.events import Edit
from thoughtgraph.timeline.facts import Check


@dataclass
class Action:
    """One call, whole and not redacted. The fields after `paths` are set as the call goes on."""

    call_id: str
    tool: str
    # One of the kinds in `recorder/tool_calls.py`.
    kind: str
    # The sub-agent, or None for the main thread.
    thread: str | None
    command: str
    # The files that a file tool names.
    paths: list[str]
    # How many calls had begun, and how many sources its thread had, when the call was made.
    number: int = 0
    sources_before: int = 0
    status: str = "unknown"
    checks: list[Check] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    # The whole file that it read, or the file before its edit.
    file_text: str | None = None
    # The lines that say why it failed.
    error: str = ""

    @property
    def has_failed(self) -> bool:
        return self.status == "failed" or any(check.passed is False for check in self.checks)

    @property
    def added(self) -> str:
        return "\n".join(line for edit in self.edits for hunk in edit.hunks for line in hunk.added)

    @property
    def removed(self) -> str:
        return "\n".join(
            line for each in self.edits for hunk in each.hunks for line in hunk.removed
        )
