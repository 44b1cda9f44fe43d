"""What makes a record that can be read invalid. Nothing here repairs anything."""

from collections.abc import Callable, Iterator

import msgspec

from thoughtgraph.vault.evidence import EvidenceError, Originals
from thoughtgraph.vault.records import Record, instant, source_date
from thoughtgraph.vault.schema import Annotations, Recall
from thoughtgraph.vault.vocabulary import Definition, Vocabulary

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
        yield (
            "invalid-date",
            "updated_at",
            "recorded_at and updated_at must be instants in UTC, in that order",
        )
    for key, read, allowed in (
        ("occurred_at", source_date, front.kind == "claim"),
        ("due_at", source_date, front.claim_kind == "commitment"),
        *(
            (key, instant, front.kind != "page")
            for key in ("valid_from", "valid_until", "expires_at")
        ),
    ):
        if (written := getattr(front, key)) is not None and not allowed:
            yield "invalid-temporal", key, f"{key} does not apply to a {record.type or front.kind}"
        elif written is not None and read(written) is None:
            example = "2026-03-04T09:00:00Z" if read is instant else "2026-03-04"
            yield "invalid-temporal", key, f"{key} is {written[:40]!r}; write it as {example}"
    if (
        front.kind == "page"
        and record.date("occurred_at")
        and source_date(record.date("occurred_at")) is None
    ):
        yield "invalid-temporal", "fields", "fields.occurred_at is not a date such as 2026-03-04"
    start, end = instant(front.valid_from), instant(front.valid_until)
    if start is not None and end is not None and start >= end:
        yield "invalid-temporal", "valid_from", "valid_from is not before valid_until"
    if front.owner and front.claim_kind != "commitment":
        yield "invalid-temporal", "owner", "only a commitment has an owner"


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
    front, pages = record.front, record.pages
    for name in record.references:
        key = "dependencies" if name in front.dependencies else "entities"
        if (other := find(name)) is None:
            yield "broken-reference", key, f"no one record has the id {name}"
        elif name in pages and other.front.kind != "page":
            yield "invalid-reference", key, f"{name} is not a page"
    if front.lifecycle == "merged" or front.merged_into:
        kept = survivor(record.id, find)
        if front.lifecycle == "active" or (
            front.lifecycle == "merged"
            and (not kept or (kept.front.kind, kept.type) != ("page", record.type))
        ):
            yield (
                "invalid-merge",
                "merged_into",
                "only a merged page has merged_into, and it leads to a page of its type",
            )


def _against_definition(record: Record, vocabulary: Vocabulary, find: Find) -> Iterator[Fault]:
    front = record.front
    definition = vocabulary.definitions.get(record.type or "")
    if front.kind == "claim":
        directories = ["claims/"]
    elif definition is None or definition.kind != front.kind:
        yield (
            "ontology-unavailable",
            "type",
            f"the vocabulary has no {front.kind} type {record.type or 'for this folder'}",
        )
        return
    else:
        directories = [definition.directory, *(definition.path_prefixes or ())]
        yield from _fields(record, definition)
        for key, name, types in (
            ("from", front.origin, definition.from_types),
            ("to", front.target, definition.to_types),
        ):
            if types and name and (end := survivor(name, find)) and end.type not in types:
                yield (
                    "endpoint-type",
                    key,
                    f"{key} must be a {' or '.join(types)}, not a {end.type}",
                )
    if not record.path.startswith(tuple(directories)):
        yield "filing", "", f"a {record.type} is usually kept in {directories[0]}"


def _fields(record: Record, definition: Definition) -> Iterator[Fault]:
    for field in definition.fields:
        value = record.front.fields.get(field.name)
        fits = {
            "string": isinstance(value, str) and (not field.values or value in field.values),
            "number": type(value) in (int, float),
            "boolean": isinstance(value, bool),
            "string[]": isinstance(value, list) and all(isinstance(item, str) for item in value),
        }[field.type]
        if value is None and field.required:
            yield "required-field", "fields", f"fields.{field.name} is required"
        elif value is not None and not fits:
            yield (
                "field-type",
                "fields",
                f"fields.{field.name} must be {' or '.join(field.values or [f'a {field.type}'])}",
            )


def _annotations(record: Record, find: Find) -> Iterator[Fault]:
    try:
        msgspec.convert(record.annotations.get("recall"), Recall | None)
    except msgspec.ValidationError as error:
        yield "invalid-recall", "recall", f"recall: {error}"
    try:
        notes = msgspec.convert(record.annotations, Annotations)
    except msgspec.ValidationError as error:
        yield "invalid-annotation", "", str(error)
        return
    candidates = notes.identity.candidates if notes.identity else []
    named = [
        (name, "page")
        for name in filter(None, [notes.source_page, *(each.id for each in candidates)])
    ]
    for name, kind in named + [(each.id, "claim") for each in notes.continuity]:
        if name == record.id or not (other := find(name)) or other.front.kind != kind:
            yield "invalid-annotation", "", f"{name} must be another {kind}"
    for wrong, message in (
        (
            notes.source_event and not (notes.source_page and record.front.claim_kind == "event"),
            "source_event needs an event claim with a source_page",
        ),
        (notes.identity and record.front.kind != "page", "only a page has an identity"),
        (
            notes.identity and notes.identity.status == "resolved" and candidates,
            "a resolved identity has no candidates",
        ),
        (notes.continuity and record.front.kind != "claim", "only a claim has continuity"),
    ):
        if wrong:
            yield "invalid-annotation", "", message
