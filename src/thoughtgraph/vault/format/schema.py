"""The keys of a record's frontmatter. Unknown keys are allowed at the top and in `fields`."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

FORMAT = "knowledge-record-v1"
# An imported page's keys for the note's file, and for the hash of the note's text.
SOURCE, SOURCE_HASH = "imported_from", "imported_hash"
Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{7,95}\Z")]
Name = Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_-]{0,63}\Z")]
Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Title = Annotated[str, Meta(min_length=1, max_length=200)]
Short = Annotated[str, Meta(max_length=200)]
Sentence = Annotated[str, Meta(max_length=1000)]
Strings = Annotated[list[Short], Meta(max_length=100)]
Ids = Annotated[list[Id], Meta(max_length=100)]
Kind = Literal["page", "claim", "relationship"]
ClaimKind = Literal["fact", "preference", "decision", "commitment", "event", "belief"]
Origin = Literal["source", "user_belief", "agent_inference"]
Lifecycle = Literal["active", "superseded", "withdrawn", "merged"]


class Closed(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A mapping that refuses an unknown key."""


class Citation(Closed):
    """Evidence: a file by `path` and `sha256`, or by a `source` whose descriptor has them."""

    path: Annotated[str, Meta(max_length=500)] | None = None
    sha256: Hash | None = None
    source: Hash | None = None
    filename: Short | None = None
    media_type: Short | None = field(default=None, name="mediaType")
    size: int | None = None
    attribution: Sentence | None = None
    start_line: int | None = None
    end_line: int | None = None
    quote: Annotated[str, Meta(max_length=4000)] | None = None


_Citations = Annotated[list[Citation], Meta(min_length=1, max_length=20)]


class Scope(Closed):
    """The partition that a record belongs to."""

    visibility: Literal["private", "conversation", "sample"]
    session_id: str | None = field(default=None, name="sessionId")


class Candidate(Closed):
    """A page that may be about the same thing as this one."""

    id: Id
    basis: Sentence
    evidence: _Citations


class Identity(Closed):
    """How sure it is who or what a page is about."""

    status: Literal["partial", "resolved"]
    context: Sentence
    candidates: Annotated[list[Candidate], Meta(max_length=10)] = []


class Confidence(Closed):
    """How sure it is who said a claim."""

    level: Literal["high", "medium", "low"]
    basis: Sentence
    evidence: _Citations


class Continuity(Closed):
    """How a claim stands to an earlier one."""

    id: Id
    relation: Literal["reaffirms", "updates", "contradicts"]
    basis: Sentence
    evidence: _Citations


class Annotations(Struct):
    """The optional keys that `vault_edit` sets with `annotate`."""

    record_class: Literal["production", "fixture"] | None = None
    source_page: Id | None = None
    source_event: bool = False
    identity: Identity | None = None
    attribution_confidence: Confidence | None = None
    continuity: Annotated[list[Continuity], Meta(max_length=50)] = []


class Recall(Closed):
    """A summary that the owner has approved for recall."""

    summary: Annotated[str, Meta(min_length=1, max_length=500)]
    approved_by: Literal["owner-private"]
    approved_at: str
    triggers: Annotated[
        list[Annotated[str, Meta(pattern=r"\A[^\n;|]{1,100}\Z")]], Meta(max_length=20)
    ] = []
    importance: Annotated[int, Meta(ge=1, le=10)] | None = None
    projects: Annotated[
        list[Annotated[str, Meta(pattern=r"\A[^\n<>]{1,500}\Z")]], Meta(max_length=20)
    ] = []


class Inference(Closed):
    """Which agent inferred a claim, and when."""

    agent: Annotated[str, Meta(min_length=1, max_length=100)]
    at: str
    confidence: Literal["high", "medium", "low"] | None = None


class LifecycleChange(Closed):
    """Who withdrew, superseded or merged a record, and why."""

    reason: Annotated[str, Meta(min_length=1, max_length=2000)]
    at: str
    actor: Annotated[str, Meta(max_length=100)]
    request_id: str


class Frontmatter(Struct, kw_only=True, omit_defaults=True, gc=False):
    """The keys of a record that the vault itself reads."""

    format: Literal["knowledge-record-v1"]
    id: Id
    revision: Annotated[int, Meta(ge=1, le=2**53)]
    kind: Kind
    title: Title
    scope: Scope
    recorded_at: str
    updated_at: str
    lifecycle: Lifecycle
    aliases: Strings = []
    tags: Strings = []
    dependencies: Ids = []
    entities: Ids = []
    evidence: list[Citation] = []
    attribution: Sentence | None = None
    type: Name | None = None
    fields: dict[str, Any] = {}
    claim_kind: ClaimKind | None = None
    assertion_origin: Origin | None = None
    occurred_at: str | None = None
    owner: Id | None = None
    due_at: str | None = None
    subject_hint: Short | None = None
    origin: Id | None = field(default=None, name="from")
    target: Id | None = field(default=None, name="to")
    label: Name | None = None
    valid_from: str | None = None
    valid_until: str | None = None
    expires_at: str | None = None
    supersedes: Id | None = None
    superseded_by: Id | None = None
    lifecycle_change: LifecycleChange | None = None
    merged_into: Id | None = None


ANNOTATIONS = Annotations.__struct_fields__
