"""Creating records: pages, claims and relationships, one at a time or together."""

import re
import uuid
from hashlib import sha256
from typing import Annotated, Any, Literal

import msgspec

from thoughtgraph.vault import history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.catalog import Catalog
from thoughtgraph.vault.evidence import canonical
from thoughtgraph.vault.frontmatter import Json
from thoughtgraph.vault.publishing import Arguments, Change, Draft, Write, publish
from thoughtgraph.vault.records import Record, length, normal, source_date
from thoughtgraph.vault.schema import ANNOTATIONS, ClaimKind, Inference, Kind
from thoughtgraph.vault.store import refusal

MOST_BODY = 48_000
ENTITY_TYPES = ("person", "company", "concept", "project", "deal")
_SHARED = ("title", "body", "aliases", "tags", "dependencies", "entities", *ANNOTATIONS)
_STATED = (*_SHARED, "attribution", "evidence", "valid_from", "valid_until", "expires_at")
_KEYS = {
    "page": (*_SHARED, "type", "fields", "attachments", "source", "id", "expectedRevision",
        "expectedHash"),
    "claim": (
        *_STATED, "claim_kind", "assertion_origin", "occurred_at", "occurred_until", "owner",
        "due_at",
        "subject_hint", "takeaway", "inferred_by",
    ),
    "relationship": (*_STATED, "from", "to", "label", "fields"),
}  # fmt: skip
_ID_SLOTS = ("dependencies", "entities", "owner", "from", "to", "source_page", "id")
_OPERATIONS = {"page": "save_page", "claim": "create_claim", "relationship": "create_relationship"}


class Item(Arguments, kw_only=True):
    kind: Kind
    input: Json
    key: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9_-]{1,40}$")] | None = None


class BatchSource(Arguments, kw_only=True):
    provider: str
    key: str
    sha256: str

    @property
    def name(self) -> str:
        return sha256(canonical([self.provider, self.key]).encode()).hexdigest()


class Batch(Write, kw_only=True):
    items: Annotated[list[Item], msgspec.Meta(min_length=1, max_length=25)]
    source: BatchSource | None = None
    expected_previous_request_id: str | None = None


class Memory(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=500)]
    kind: ClaimKind = "fact"
    subject: (
        Annotated[str, msgspec.Meta(max_length=200, description="A page's title or id")] | None
    ) = None
    about: list[str] | str | None = None
    infer_subject: bool = True
    origin: Literal["source", "user_belief"] = "source"
    occurred_at: str | None = None
    due_at: str | None = None
    valid_from: str | None = None
    expires_at: str | None = None


class Remembering(Write, kw_only=True):
    attribution: Annotated[
        str, msgspec.Meta(min_length=1, max_length=1000, description="Who said it")
    ]
    excerpt: Annotated[
        str, msgspec.Meta(min_length=1, description="Their exact words, kept as evidence")
    ]
    items: Annotated[list[Memory], msgspec.Meta(min_length=1, max_length=20)]


def write(visit: Visit, given: Batch) -> Json:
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
        for item, name in zip(given.items, names.values(), strict=True):
            add(draft, item.kind, _with_ids(item.input, names), name)
        draft.extra["keys"] = keys
        return None

    if len(given.items) > 1 or given.source:
        return publish(visit, "publish_batch", given, build, needs=("vault", "vocabulary"))
    kind = given.items[0].kind
    return publish(
        visit, _OPERATIONS[kind], given, build, needs=() if kind == "page" else ("vocabulary",)
    )


def add(draft: Draft, kind: str, given: Json, name: str | None = None) -> Change:
    """One record, from a caller's input."""
    if unknown := given.keys() - set(_KEYS[kind]):
        raise refusal(
            "invalid", f"a {kind} takes no {min(unknown)}", f"It takes: {', '.join(_KEYS[kind])}."
        )
    front = {key: value for key, value in given.items() if value is not None}
    body, target = (
        front.pop("body", None),
        [front.pop(key, None) for key in ("id", "expectedRevision", "expectedHash")],
    )
    if not isinstance(body, str | None) or length(body or "") > MOST_BODY:
        raise refusal("invalid", f"body must be text of at most {MOST_BODY:,} characters")
    cited = _list(front.pop("attachments", []), "attachments")
    if source := front.pop("source", None):
        if not isinstance(source, dict) or set(source) != {"text", "attribution"}:
            raise refusal("invalid", "source must have text and attribution")
        path = (
            f"artifacts/{draft.request}{f'-{len(draft.originals)}' if draft.originals else ''}.txt"
        )
        cited.append(
            draft.retain(path, str(source["text"]).encode(errors="replace"), source["attribution"])
        )
    _check_extras(front, draft.now)
    if any(each is not None for each in target):
        change = _edit_page(draft, target, front, body)
    else:
        change = draft.create(
            kind,
            {key: value for key, value in front.items() if value not in ([], {})},
            body or "",
            name,
        )
        if change.body and not change.body.endswith("\n") and kind != "page":
            change.body += "\n"
    cite(change, cited + citations_in(front))
    return change


def cite(change: Change, citations: list[Json]) -> None:
    listed = _list(change.front.get("evidence") or [], "evidence")
    for citation in citations:
        listed += [citation] if citation not in listed else []
    if listed:
        change.front["evidence"] = listed


def citations_in(front: Json) -> list[Json]:
    """Those of its annotations, which are also listed with the record's own."""
    identity = front.get("identity")
    holders = [
        front.get("attribution_confidence"),
        *_list(front.get("continuity") or [], "continuity"),
    ]
    holders += (
        _list(identity.get("candidates") or [], "candidates") if isinstance(identity, dict) else []
    )
    return [
        c
        for each in holders
        if isinstance(each, dict)
        for c in _list(each.get("evidence") or [], "evidence")
    ]


def remember(visit: Visit, given: Remembering) -> Json:
    """Claims with their excerpt, in one call. It creates no page, and stores no claim twice."""
    if len(excerpt := given.excerpt.encode(errors="replace")) > 16 * 1024:
        raise refusal("too-large", "excerpt is larger than the limit of 16 KiB")
    catalog = visit.catalog

    def build(draft: Draft) -> Json | None:
        citation = draft.retain(
            f"artifacts/{draft.request}/excerpt.txt", excerpt, given.attribution
        )
        citation |= {"start_line": 1, "end_line": given.excerpt.rstrip("\r\n").count("\n") + 1}
        results = []
        new: dict[object, str] = {}
        for item in given.items:
            subject, entities = _subject(catalog, item)
            sameness = (
                normal(item.text),
                item.kind,
                frozenset(entities),
                None if entities else normal(item.subject or ""),
            )
            twin = new.get(sameness) or next(
                (
                    r.id
                    for r in catalog.having("says", sameness[0])
                    if catalog.is_current(r) and _sameness(r) == sameness
                ),
                None,
            )
            if twin is None:
                dates = {
                    key: getattr(item, key)
                    for key in ("occurred_at", "due_at", "valid_from", "expires_at")
                }
                front = {
                    "title": " ".join(item.text.split())[:200], "claim_kind": item.kind,
                    "assertion_origin": item.origin,
                    "attribution": given.attribution, "entities": entities or None,
                    "subject_hint": item.subject,
                    **dates, "evidence": [citation], "remembered": True,
                }  # fmt: skip
                new[sameness] = draft.create("claim", front, item.text.strip() + "\n").front["id"]
            name = twin or new[sameness]
            link = visit.link(name, " ".join(item.text.split())[:200])
            results.append(
                {"status": "duplicate" if twin else "inserted", "id": name, "link": link, **subject}
            )
        draft.extra["results"] = results
        return None if new else {"results": results}

    receipt = dict(publish(visit, "remember", given, build))
    results = receipt.pop("results", [])
    for result in results:
        if record := catalog.find(result["id"]):
            result |= {"revision": record.revision, "hash": record.hash}
    return {"items": results, "receipt": receipt or None}


def pages_named(catalog: Catalog, name: str) -> list[Record]:
    found = {
        catalog.survivor(each.id)
        for each in catalog.having("id", name) or catalog.having("name", normal(name))
    }
    return sorted(
        (r for r in found if r and r.front.kind == "page" and catalog.is_current(r)),
        key=lambda r: r.id,
    )


def entities_in(catalog: Catalog, text: str) -> list[Record]:
    """The entity pages whose title or alias is in the text, as whole words."""
    words = list(re.finditer(r"\w+", plain := normal(text)))
    spans = {plain[a.start() : b.end()] for at, a in enumerate(words) for b in words[at : at + 6]}
    found = {
        page for span in spans for page in pages_named(catalog, span) if page.type in ENTITY_TYPES
    }
    return sorted(found, key=lambda page: page.id)


def _subject(catalog: Catalog, item: Memory) -> tuple[Json, list[str]]:
    about = []
    for name in [item.about] if isinstance(item.about, str) else item.about or []:
        if len(pages := pages_named(catalog, name)) != 1:
            raise refusal("broken-reference", f"about: no one current page is called {name!r}")
        about.append(pages[0].id)
    if item.subject:
        found, state = pages_named(catalog, item.subject), "attached"
    elif about:
        return {"subject": "attached", "subjectId": about[0]}, list(dict.fromkeys(about))
    else:
        found, state = entities_in(catalog, item.text) if item.infer_subject else [], "inferred"
    if len(found) == 1:
        return {"subject": state, "subjectId": found[0].id}, list(
            dict.fromkeys([found[0].id, *about])
        )
    if found:
        return {
            "subject": "ambiguous",
            "candidates": [{"id": p.id, "title": p.front.title} for p in found[:10]],
        }, about
    return {"subject": "missing" if item.subject else "none"}, about


def _sameness(claim: Record) -> tuple[str, str | None, frozenset[str], str | None]:
    front = claim.front
    return (
        normal(claim.text),
        front.claim_kind,
        frozenset(front.entities),
        None if front.entities else normal(front.subject_hint or ""),
    )


def _edit_page(draft: Draft, target: list[Any], front: Json, body: str | None) -> Change:
    name, revision, digest = target
    if not isinstance(name, str | None) or not isinstance(digest, str | None):
        raise refusal("invalid", "id and expectedHash must be text")
    page = draft.target(name, revision, digest)
    if (
        page.front.kind != "page"
        or page.lifecycle != "active"
        or front.pop("type", page.type) != page.type
    ):
        raise refusal("invalid", f"{page.id} must be an active page, and its type cannot change")
    change = draft.edit(page)
    change.front.pop("acceptance", None)
    assign(change, front)
    change.body = change.body if body is None else body
    return change


def assign(change: Change, values: Json) -> None:
    """An empty collection, or null, takes the key out."""
    for key, value in values.items():
        if value is None or value in ([], {}):
            change.front.pop(key, None)
        else:
            change.front[key] = value


def _check_extras(front: Json, now: str) -> None:
    """These are checked only as they are written."""
    try:
        inference = msgspec.convert(front.get("inferred_by"), Inference | None)
        msgspec.convert(
            front.get("takeaway"),
            Annotated[str, msgspec.Meta(min_length=1, max_length=1000)] | None,
        )
    except msgspec.ValidationError as error:
        raise refusal("invalid", f"inferred_by or takeaway: {error}") from None
    if inference:
        at = source_date(inference.at)
        if (
            front.get("assertion_origin") != "agent_inference"
            or at is None
            or at > (source_date(now) or 0)
        ):
            raise refusal(
                "invalid",
                "inferred_by is for an agent_inference, and its `at` is a date that has come",
            )
    if "occurred_until" in front:
        start, end = source_date(front.get("occurred_at")), source_date(front["occurred_until"])
        if start is None or end is None or end < start:
            raise refusal("invalid", "occurred_until must be a date, not before occurred_at")


def _from_same_source(draft: Draft, given: Batch, source: BatchSource) -> Json | None:
    with draft.visit.partition.ledger.read() as db:
        earlier = history.publication(db, draft.visit.partition.id, "source", source.name)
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
    """With each `@key` replaced by the id of that item."""
    if isinstance(value, dict):
        return {
            name: item if name == "fields" else _with_ids(item, names, name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_with_ids(item, names, key) for item in value]
    if isinstance(value, str) and key == "body":
        return re.sub(
            r"(?<=\[\[)@[a-z0-9_-]+(?=[\]|#])", lambda found: names.get(found[0], found[0]), value
        )
    return names.get(value, value) if isinstance(value, str) and key in _ID_SLOTS else value


def _list(value: object, key: str) -> list[Any]:
    if not isinstance(value, list):
        raise refusal("invalid", f"{key} must be a list")
    return list(value)
