"""Finds what makes a readable record invalid. It repairs nothing."""

import re
from collections.abc import Callable, Iterator

import msgspec

from thoughtgraph.vault.format.evidence import EvidenceError, Originals
from thoughtgraph.vault.format.records import Record, instant, source_date
from thoughtgraph.vault.format.schema import Annotations, Recall
from thoughtgraph.vault.format.vocabulary import Definition, Vocabulary

# A code, the key that it is about, and the message.
Fault = tuple[str, str, str]
WARNINGS = ("filing", "missing-link", "ambiguous-link", "invalid-recall", "unsupported-schema")
MOST_HOPS = 8
Find = Callable[[str], Record | None]


def faults_of(
    record: Record, find: Find, vocabulary: Vocabulary, originals: Originals
) -> Iterator[Fault]:
    """`find` gives the one record that has an id."""
    yield from _dates(record)
    yield from _parts(record)
    yield from _references(record, find)
    yield from _against_definition(record, vocabulary, find)
    if record.annotations:
        yield from _annotations(record, find)
    for citation in record.citations:
        try:
            originals.verify(citation)
        except EvidenceError as error:
            yield "invalid-evidence", "evidence", str(error)


def survivor(name: str, find: Find) -> Record | None:
    """The record itself, or the page that it was merged into."""
    record = find(name)
    for _ in range(MOST_HOPS):
        if record is None or record.front.lifecycle != "merged":
            break
        record = find(record.front.merged_into or "")
    return None if record is None or record.front.lifecycle == "merged" else record


def _dates(record: Record) -> Iterator[Fault]:
    front = record.front
    recorded, updated = instant(front.recorded_at), instant(front.updated_at)
    if recorded is None or updated is None or updated < recorded:
        message = "recorded_at and updated_at must be instants in UTC, in that order"
        yield "invalid-date", "updated_at", message
    if front.occurred_at is not None:
        yield from _date(record, "occurred_at", source_date, applies=front.kind == "claim")
    if front.due_at is not None:
        yield from _date(record, "due_at", source_date, applies=front.claim_kind == "commitment")
    for key in ("valid_from", "valid_until", "expires_at"):
        if getattr(front, key) is not None:
            yield from _date(record, key, instant, applies=front.kind != "page")
    occurred = record.date("occurred_at") if front.kind == "page" else None
    if occurred and source_date(occurred) is None:
        yield "invalid-temporal", "fields", "fields.occurred_at is not a date such as 2026-03-04"
    start, end = instant(front.valid_from), instant(front.valid_until)
    if start is not None and end is not None and start >= end:
        yield "invalid-temporal", "valid_from", "valid_from is not before valid_until"
    if front.owner and front.claim_kind != "commitment":
        yield "invalid-temporal", "owner", "only a commitment has an owner"


def _date(
    record: Record, key: str, read: Callable[[str], int | None], *, applies: bool
) -> Iterator[Fault]:
    written = getattr(record.front, key)
    if not applies:
        what = record.type or record.front.kind
        yield "invalid-temporal", key, f"{key} does not apply to a {what}"
    elif read(written) is None:
        example = "2026-03-04T09:00:00Z" if read is instant else "2026-03-04"
        yield "invalid-temporal", key, f"{key} is {written[:40]!r}; write it as {example}"


def _parts(record: Record) -> Iterator[Fault]:
    front = record.front
    if front.kind == "page":
        return
    needed: dict[str, object] = {
        "evidence": front.evidence,
        "attribution": (front.attribution or "").strip(),
    }
    if front.kind == "claim":
        needed |= {
            "claim_kind": front.claim_kind,
            "assertion_origin": front.assertion_origin,
            "body": record.text,
        }
    else:
        needed |= {"from": front.origin, "to": front.target, "label": front.label}
    for key in (key for key, value in needed.items() if not value):
        yield f"invalid-{front.kind}", key, f"a {front.kind} needs {key}"


def _references(record: Record, find: Find) -> Iterator[Fault]:
    front = record.front
    if record.references:
        for key, names in (
            ("dependencies", front.dependencies),
            ("entities", front.entities),
            ("owner", [front.owner]),
            ("from", [front.origin]),
            ("to", [front.target]),
        ):
            for name in filter(None, names):
                if (other := find(name)) is None:
                    yield "broken-reference", key, f"no one record has the id {name}"
                elif key != "dependencies" and other.front.kind != "page":
                    yield "invalid-reference", key, f"{name} is not a page"
    if front.lifecycle == "active" and front.merged_into:
        yield "invalid-merge", "merged_into", "only a merged page has merged_into"
    if front.lifecycle == "merged":
        kept = survivor(record.id, find)
        if kept is None or (kept.front.kind, kept.type) != ("page", record.type):
            yield "invalid-merge", "merged_into", "merged_into must lead to a page of its type"


def _against_definition(record: Record, vocabulary: Vocabulary, find: Find) -> Iterator[Fault]:
    front = record.front
    definition = vocabulary.definitions.get(record.type or "")
    if front.kind == "claim":
        directories = ["claims/"]
    elif definition is None or definition.kind != front.kind:
        key, name = "type" if front.kind == "page" else "label", record.type or "for this folder"
        yield "ontology-unavailable", key, f"the vocabulary has no {front.kind} type {name}"
        return
    else:
        directories = [definition.directory, *(definition.path_prefixes or ())]
        yield from _fields(record, definition)
        if front.kind == "relationship":
            yield from _endpoint("from", front.origin, definition.from_types, find)
            yield from _endpoint("to", front.target, definition.to_types, find)
    # People keep notes in folders of their own choosing.
    if record.type != "note" and not record.path.startswith(tuple(directories)):
        yield "filing", "", f"a {record.type} is usually kept in {directories[0]}"


def _endpoint(key: str, name: str | None, types: list[str] | None, find: Find) -> Iterator[Fault]:
    if types and name and (page := survivor(name, find)) and page.type not in types:
        yield "endpoint-type", key, f"{key} must be a {' or '.join(types)}, not a {page.type}"


def _fields(record: Record, definition: Definition) -> Iterator[Fault]:
    for field in definition.fields:
        value = record.front.fields.get(field.name)
        if value is None and field.required:
            yield "required-field", "fields", f"fields.{field.name} is required"
        elif value is not None and not field.admits(value):
            wanted = " or ".join(field.values) if field.values else f"a {field.type}"
            yield "field-type", "fields", f"fields.{field.name} must be {wanted}"


def _annotations(record: Record, find: Find) -> Iterator[Fault]:
    try:
        msgspec.convert(record.annotations.get("recall"), Recall | None)
    except msgspec.ValidationError as error:
        yield "invalid-recall", "recall", f"recall: {error}"
    try:
        notes = msgspec.convert(record.annotations, Annotations)
    except msgspec.ValidationError as error:
        place = re.search(r"at `\$\.(\w+)", str(error))
        yield "invalid-annotation", place[1] if place else "", str(error)
        return
    for key, message in _misplaced(record, notes, find):
        yield "invalid-annotation", key, message


def _misplaced(record: Record, notes: Annotations, find: Find) -> Iterator[tuple[str, str]]:
    front = record.front
    candidates = notes.identity.candidates if notes.identity else []
    for key, kind, names in (
        ("source_page", "page", [notes.source_page]),
        ("identity", "page", [each.id for each in candidates]),
        ("continuity", "claim", [each.id for each in notes.continuity]),
    ):
        for name in filter(None, names):
            if name == record.id or not (other := find(name)) or other.front.kind != kind:
                yield key, f"{name} must be another {kind}"
    if notes.source_event and not (notes.source_page and front.claim_kind == "event"):
        yield "source_event", "source_event needs an event claim with a source_page"
    if notes.identity and front.kind != "page":
        yield "identity", "only a page has an identity"
    if notes.identity and notes.identity.status == "resolved" and candidates:
        yield "identity", "a resolved identity has no candidates"
    if notes.continuity and front.kind != "claim":
        yield "continuity", "only a claim has continuity"
