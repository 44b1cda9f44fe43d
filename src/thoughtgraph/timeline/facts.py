"""What the timeline knows about each kind of entry, beyond the columns that all entries have."""

from typing import Any, Literal, Self

import msgspec


class Facts(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    """The facts that any entry may have. A prompt and a sub-agent have no others."""

    # The agent whose token sent the entry.
    owner: str | None = None
    # How a request was joined to its session, such as "call_id".
    joined_by: str | None = None
    # The call that probably asked for the entry, where no call id says so.
    inferred_call: str | None = None
    # The source's own id for the entry, where the source used that id twice.
    call_id: str | None = None
    # The id that a hook gave a step, where the transcript has another.
    hook_id: str | None = None
    # True for telemetry that named no session, until a host reports the same call.
    stray: bool = False

    def filled_from(self, other: "Facts") -> Self:
        """A copy in which each missing fact is taken from another report of the same thing."""
        missing = {
            name: theirs
            for name in self.__struct_fields__
            if _is_missing(getattr(self, name))
            and not _is_missing(theirs := getattr(other, name, None))
        }
        return msgspec.structs.replace(self, **missing)


class SpanFacts(Facts, kw_only=True):
    """What telemetry adds to a step or a retrieval."""

    duration_ms: float | None = None
    dropped_attributes: int | None = None


class Files(msgspec.Struct, gc=False):
    """The files that a step read and wrote. `inferred` if they were guessed from a command."""

    read: list[str]
    wrote: list[str]
    inferred: bool


class Check(msgspec.Struct, omit_defaults=True, gc=False):
    """A run of tests, a linter or a build. `passed` is None where the result is not known."""

    kind: Literal["test", "lint", "build"]
    passed: bool | None
    # The files, folders or packages that the command names. Empty for the whole project.
    scope: list[str] = []
    # The folder that `scope` starts from. None if that is not known, or does not limit the run.
    folder: str | None = None
    # The last name of each Go package that the output lists. Empty unless all output was seen.
    packages: list[str] = []


class StepFacts(SpanFacts, kw_only=True):
    """A tool call."""

    files: Files | None = None
    exit_code: int | None = None
    refused: bool = False
    # These come from the transcript. `capture.events.StepEvidence` describes them.
    checks: list[Check] | None = None
    blobs: dict[str, str] | None = None
    made_commits: list[str] | None = None


class RetrievalFacts(SpanFacts, kw_only=True):
    """A search that telemetry reported."""

    source: str | None = None
    documents: list[dict[str, Any]]


class ContextFileFacts(Facts, kw_only=True):
    """A file that the host put into the agent's context."""

    reason: str | None = None
    sha256: str | None = None


class CompactionFacts(Facts, kw_only=True):
    """A point at which the host shortened the agent's context."""

    trigger: str | None = None
    tokens_before: int | None = None


class TraceFacts(Facts, kw_only=True):
    """A knowledge request. `units`, `paths` and `versions` describe the selected units."""

    selected: int
    skipped: int
    manifest: str | None = None
    units: list[str]
    paths: list[str | None]
    versions: list[str | int | None]
    # How many units each gate stopped.
    stopped: dict[str, int]
    loaded: bool | None = None
    tokens_withheld: int | None = None
    # The project and the session id that came with the trace, if kcp-harness sent it.
    sent_from: tuple[str, str] | None = None


class ProhibitedFacts(Facts, kw_only=True):
    """An action that a deny rule stopped."""

    dimension: str | None = None
    pattern: str | None = None
    playbook: str | None = None
    step: str | None = None
    unit: str | None = None
    binding_source: str | None = None
    acknowledged_by: str | None = None


class InputFacts(Facts, kw_only=True):
    """A query, check, lookup or thought that came before a decision."""

    type: str
    agent_label: str | None = None
    decision_label: str | None = None


class DecisionFacts(Facts, kw_only=True):
    """A decision that an agent recorded."""

    decision: str
    blocked: bool


class ChoiceFacts(Facts, kw_only=True):
    """A decision by the person. `conversation.events.Choice` describes the fields."""

    type: str
    question: str
    options: list[str]
    answer: str
    plan: str | None = None


class RewindFacts(Facts, kw_only=True):
    """A rewind by the person, which took a prompt and all that followed out of the context."""

    first_removed: str


class SeenRecord(msgspec.Struct):
    """One revision of a vault record, as an agent read or wrote it."""

    IDS = ("id", "hash")

    id: str
    revision: int
    hash: str
    title: str


class VaultFacts(Facts, kw_only=True):
    """A read of a vault, or a write to it."""

    label: str
    operation: str
    vault: str
    agent: str | None = None
    query: str | None = None
    records: list[SeenRecord]


FACTS_BY_KIND: dict[str, type[Facts]] = {
    "step": StepFacts,
    "retrieval": RetrievalFacts,
    "given": ContextFileFacts,
    "compaction": CompactionFacts,
    "trace": TraceFacts,
    "prohibited": ProhibitedFacts,
    "input": InputFacts,
    "decision": DecisionFacts,
    "choice": ChoiceFacts,
    "rewind": RewindFacts,
    "read": VaultFacts,
    "write": VaultFacts,
}


def _is_missing(fact: object) -> bool:
    return fact is None or fact is False
