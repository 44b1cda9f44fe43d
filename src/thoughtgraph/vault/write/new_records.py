"""Creating records: pages, claims and relationships, one at a time or together."""

import re
import uuid
from hashlib import sha256
from typing import Annotated, Any

import msgspec

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Write
from thoughtgraph.vault.format.evidence import canonical
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import length, source_date
from thoughtgraph.vault.format.schema import ANNOTATIONS, Inference, Kind
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.drafts import Change, Draft, as_list
from thoughtgraph.vault.write.publication import Fences, publish

MOST_BODY, MOST_ITEMS = 48_000, 25
_TARGET = ("id", "expectedRevision", "expectedHash")
_SHARED = ("title", "body", "aliases", "tags", "dependencies", "entities", *ANNOTATIONS)
_STATED = (*_SHARED, "attribution", "evidence", "valid_from", "valid_until", "expires_at")
_DATES = ("occurred_at", "occurred_until", "due_at")
_OF_CLAIMS = ("claim_kind", "assertion_origin", "owner", "subject_hint", "takeaway", "inferred_by")
_KEYS = {
    "page": (*_SHARED, "type", "fields", "attachments", "source", *_TARGET),
    "claim": (*_STATED, *_OF_CLAIMS, *_DATES),
    "relationship": (*_STATED, "from", "to", "label", "fields"),
}
_ID_SLOTS = ("dependencies", "entities", "owner", "from", "to", "source_page", "id")
_LINK_TO_SIBLING = re.compile(r"(?<=\[\[)@[a-z0-9_-]+(?=[\]|#])")
_Takeaway = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
_OPERATIONS = {"page": "save_page", "claim": "create_claim", "relationship": "create_relationship"}


class Item(Arguments, kw_only=True):
    """One new record in a batch."""

    kind: Kind
    input: Json
    key: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9_-]{1,40}$")] | None = None


class BatchSource(Arguments, kw_only=True):
    """What a batch came from."""

    provider: str
    key: str
    sha256: str

    @property
    def name(self) -> str:
        return sha256(canonical([self.provider, self.key]).encode()).hexdigest()


class Batch(Write, kw_only=True):
    """The arguments of `vault_write`."""

    items: Annotated[list[Item], msgspec.Meta(min_length=1, max_length=MOST_ITEMS)]
    source: BatchSource | None = None
    expected_previous_request_id: str | None = None


def write(context: VaultContext, given: Batch) -> Json:
    if len(msgspec.json.encode(given.items)) > 1024 * 1024:
        raise refusal("too-large", "the items are larger than the limit of 1 MiB")
    keys = [item.key or f"item-{number}" for number, item in enumerate(given.items, start=1)]
    if len(set(keys)) < len(keys):
        raise refusal("invalid", "two items have the same key")

    def build(draft: Draft) -> Json | None:
        if given.source and (earlier := _from_same_source(draft, given, given.source)):
            return earlier
        names = {
            f"@{key}": str(item.input.get("id") or uuid.uuid4())
            for key, item in zip(keys, given.items, strict=True)
        }
        if len(set(names.values())) < len(names):
            raise refusal("invalid", "two items change the same record")
        for key, item in zip(keys, given.items, strict=True):
            add(draft, item.kind, _with_ids(item.input, names), names[f"@{key}"]).key = key
        return None

    if len(given.items) > 1 or given.source:
        return publish(context, "publish_batch", given, build, needs=("vault", "vocabulary"))
    kind = given.items[0].kind
    needs: Fences = () if kind == "page" else ("vocabulary",)
    return publish(context, _OPERATIONS[kind], given, build, needs=needs)


def add(draft: Draft, kind: str, given: Json, name: str | None = None) -> Change:
    """One record, from a caller's input."""
    if unknown := given.keys() - set(_KEYS[kind]):
        remedy = f"It takes: {', '.join(_KEYS[kind])}."
        raise refusal("invalid", f"a {kind} takes no {min(unknown)}", remedy)
    front = {key: value for key, value in given.items() if value is not None}
    target = {key: front.pop(key) for key in _TARGET if key in front}
    body = front.pop("body", None)
    if not isinstance(body, str | None) or length(body or "") > MOST_BODY:
        raise refusal("invalid", f"body must be text of at most {MOST_BODY:,} characters")
    cited = as_list(front.pop("attachments", None), "attachments")
    if source := front.pop("source", None):
        cited.append(_retain(draft, source))
    _check_extras(front, draft.now)
    if target:
        change = _edit_page(draft, target, front, body)
    else:
        change = _create(draft, kind, front, body or "", name)
    change.cite(cited + citations_in(front))
    return change


def citations_in(front: Json) -> list[Json]:
    """The citations within a record's annotations, which are listed with the record's own."""
    holders = [front.get("attribution_confidence"), *as_list(front.get("continuity"), "continuity")]
    if isinstance(identity := front.get("identity"), dict):
        holders += as_list(identity.get("candidates"), "candidates")
    citations = []
    for holder in holders:
        if isinstance(holder, dict):
            citations += as_list(holder.get("evidence"), "evidence")
    return citations


def _retain(draft: Draft, source: object) -> Json:
    if not isinstance(source, dict) or set(source) != {"text", "attribution"}:
        raise refusal("invalid", "source must have text and attribution")
    number = f"-{len(draft.originals)}" if draft.originals else ""
    content = str(source["text"]).encode(errors="replace")
    return draft.retain(f"artifacts/{draft.request}{number}.txt", content, source["attribution"])


def _create(draft: Draft, kind: str, front: Json, body: str, name: str | None) -> Change:
    if kind == "page" and "type" not in front:
        remedy = "vault_vocabulary lists them."
        raise refusal("invalid", "a new page needs a type, such as note or person", remedy)
    if kind != "page" and body and not body.endswith("\n"):
        body += "\n"
    stated = {key: value for key, value in front.items() if value not in ([], {})}
    return draft.create(kind, stated, body, name)


def _edit_page(draft: Draft, target: Json, front: Json, body: str | None) -> Change:
    name, revision, digest = map(target.get, _TARGET)
    if not isinstance(name, str | None) or not isinstance(digest, str | None):
        raise refusal("invalid", "id and expectedHash must be text")
    page = draft.target(name, revision, digest)
    same_type = front.pop("type", page.type) == page.type
    if page.front.kind != "page" or page.lifecycle != "active" or not same_type:
        raise refusal("invalid", f"{page.id} must be an active page, and its type cannot change")
    change = draft.edit(page)
    # The format has retired `acceptance`, and drops it at the next save.
    change.assign(**front, acceptance=None)
    if body is not None:
        change.body = body
    return change


def _check_extras(front: Json, now: str) -> None:
    """Checks `inferred_by` and `takeaway`, which are validated only when they are written."""
    try:
        inference = msgspec.convert(front.get("inferred_by"), Inference | None)
        msgspec.convert(front.get("takeaway"), _Takeaway | None)
    except msgspec.ValidationError as error:
        raise refusal("invalid", f"inferred_by or takeaway: {error}") from None
    if inference:
        at = source_date(inference.at)
        has_come = at is not None and at <= (source_date(now) or 0)
        if front.get("assertion_origin") != "agent_inference" or not has_come:
            message = "inferred_by is for an agent_inference, and its `at` is a date that has come"
            raise refusal("invalid", message)
    if "occurred_until" in front:
        start, end = source_date(front.get("occurred_at")), source_date(front["occurred_until"])
        if start is None or end is None or end < start:
            raise refusal("invalid", "occurred_until must be a date, not before occurred_at")


def _from_same_source(draft: Draft, given: Batch, source: BatchSource) -> Json | None:
    with draft.context.partition.ledger.read() as db:
        earlier = history.publication(db, draft.context.partition.id, "source", source.name)
    if earlier and earlier.receipt.get("sourceSha256") == source.sha256:
        return earlier.receipt
    if earlier and given.expected_previous_request_id != earlier.request:
        raise refusal(
            "stale",
            f"this source has changed since {earlier.request}",
            "Pass that as expectedPreviousRequestId.",
        )
    draft.source, draft.extra["sourceSha256"] = source.name, source.sha256
    return None


def _with_ids(value: Any, names: dict[str, str], key: str = "") -> Any:
    """The value with each `@key` replaced by the id of that item."""
    if isinstance(value, dict):
        return {
            name: item if name == "fields" else _with_ids(item, names, name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_with_ids(item, names, key) for item in value]
    if isinstance(value, str) and key == "body":
        return _LINK_TO_SIBLING.sub(lambda found: names.get(found[0], found[0]), value)
    return names.get(value, value) if isinstance(value, str) and key in _ID_SLOTS else value
