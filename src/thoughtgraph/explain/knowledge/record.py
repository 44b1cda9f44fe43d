"""One record, with all that is said of it and all that leads to and from it."""

from collections.abc import Iterable
from typing import Any

import msgspec

from thoughtgraph.vault import history, reading, status
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.finding import card
from thoughtgraph.vault.frontmatter import Json, split
from thoughtgraph.vault.records import Record

# Of each list, unless all are asked for. A claim's evidence is checked each time that it is shown.
MOST = 50
_REVISIONS = 10


def record_view(visit: Visit, name: str, most: int | None = MOST) -> Json | None:
    """None for an id that no file has, or that several have."""
    catalog = visit.catalog
    record = catalog.find(name)
    if record is None or name in catalog.blocked:
        return None
    text = visit.partition.text(record)
    written, body = split(text)
    change = record.front.lifecycle_change
    return (
        _brief(visit, record)
        | {
            "body": body,
            "raw": text,
            "metadata": msgspec.to_builtins(dict(written)),
            "aliases": record.front.aliases,
            "tags": record.front.tags,
            "fields": _fields(visit, record),
            "writtenByAgentId": record.writer,
            "confidence": record.annotations.get("attribution_confidence"),
            "ended": change and record.lifecycle != "active" and msgspec.to_builtins(change),
            "successor": _named(visit, record.successor or record.front.merged_into),
            "findings": status.findings_of(visit, [record]),
            "evidence": _evidence(visit, record),
            "originals": _originals(record),
            "revisions": _revisions(visit, record),
            "versions": _versions(visit, record),
            "statements": _statements(visit, record),
            "matches": _matches(visit, record),
        }
        | _surroundings(visit, record, most)
    )


def _surroundings(visit: Visit, record: Record, most: int | None) -> Json:
    catalog = visit.catalog

    def near(direction: str) -> list[Record]:
        return reading.connected(visit, record, direction)

    def part(records: Iterable[Record | None], *, cited: bool = False) -> Json:
        listed = list(dict.fromkeys(filter(None, records)))
        shown = [
            _brief(visit, each) | ({"evidence": _evidence(visit, each)} if cited else {})
            for each in listed[:most]
        ]
        return {"shown": shown, "total": len(listed)}

    claims, incoming, outgoing = near("claims"), near("incoming"), near("outgoing")
    owned = {c for c in claims if c.type == "commitment" and c.front.owner == record.id}
    backlinks = near("backlinks")
    drawn = [
        each
        for each in catalog.having("mentions", record.id)
        if each.annotations.get("source_page") == record.id and catalog.is_current(each)
    ]
    sources = [catalog.current(str(each.annotations.get("source_page"))) for each in claims]
    dated = [s for s in (*sources, *backlinks) if s and s is not record and s.date("occurred_at")]
    attending = [each.front.origin for each in incoming if (each.type or "").startswith("attend")]
    return {
        "claims": part((each for each in (*claims, *drawn) if _is_claim(each, owned)), cited=True),
        "commitments": part((each for each in claims if each in owned), cited=True),
        "connections": part([*outgoing, *incoming]),
        "references": part([*near("links"), *map(catalog.survivor, record.front.dependencies)]),
        "backlinks": part(backlinks),
        "timeline": part(sorted(dated, key=lambda s: s.date("occurred_at") or "", reverse=True)),
        "attendees": part(catalog.survivor(name or "") for name in attending),
    }


def _is_claim(record: Record, apart: set[Record]) -> bool:
    return record.front.kind == "claim" and record not in apart


def _brief(visit: Visit, record: Record) -> Json:
    front, known = record.front, visit.catalog.vocabulary.definitions.get(record.type or "")
    return (
        visit.summary(record)
        | card(record)
        | {
            "typeLabel": known.label if known and front.kind != "claim" else record.type,
            "entities": [_named(visit, name) for name in front.entities],
            "owner": _named(visit, front.owner),
            "from": _named(visit, front.origin),
            "to": _named(visit, front.target),
        }
    )


def _named(visit: Visit, name: str | None) -> Json | None:
    found = name and visit.catalog.find(name)
    if found and found.front.merged_into:
        found = visit.catalog.survivor(found.id) or found
    if not found:
        return {"id": name, "title": name} if name else None
    return {"id": found.id, "title": found.front.title}


def _fields(visit: Visit, record: Record) -> list[Json]:
    known = visit.catalog.vocabulary.definitions.get(record.type or "")
    labels = {field.name: field.label for field in known.fields} if known else {}
    return [
        {"name": name, "label": labels.get(name, name), "value": msgspec.to_builtins(value)}
        for name, value in record.front.fields.items()
        if value not in (None, "", [])
    ]


def _evidence(visit: Visit, record: Record) -> list[Json]:
    return [reading.verified(visit, record, citation) for citation in record.citations]


def _originals(record: Record) -> list[Json]:
    files = {
        each.path: {"path": each.path, "sha256": each.sha256, "filename": each.filename}
        for each in record.citations
    }
    return [] if record.lifecycle == "withdrawn" else list(files.values())


def _revisions(visit: Visit, record: Record) -> list[Json]:
    own = ("record = ? AND partition = ?", record.id, visit.partition.id)
    with visit.partition.ledger.read() as db:
        found = history.revisions(db, *own, limit=_REVISIONS)
    commits = visit.store.git.commits_of([each.sequence for each in found])
    return [each.as_json() | {"commit": commits.get(each.sequence)} for each in found]


def _versions(visit: Visit, record: Record) -> list[Json]:
    """What it replaced and what replaced it, oldest first."""
    chain, find = [record], visit.catalog.find
    while (earlier := find(chain[0].front.supersedes or "")) and earlier not in chain:
        chain.insert(0, earlier)
    while (later := find(chain[-1].successor or "")) and later not in chain:
        chain.append(later)
    return [visit.summary(each) for each in chain] if len(chain) > 1 else []


def _statements(visit: Visit, record: Record) -> list[Json]:
    """Those that it reaffirms, updates or contradicts, and those that do so to it."""
    own = [
        {"relation": each.get("relation"), "basis": each.get("basis"), "incoming": False} | other
        for each in _mappings(record.annotations.get("continuity"))
        if (other := _named(visit, str(each.get("id"))))
    ]
    return own + [
        {"relation": each.get("relation"), "basis": each.get("basis"), "incoming": True}
        | {"id": other.id, "title": other.front.title}
        for other in filter(visit.catalog.is_current, visit.catalog.having("mentions", record.id))
        for each in _mappings(other.annotations.get("continuity"))
        if each.get("id") == record.id
    ]


def _matches(visit: Visit, record: Record) -> list[Json]:
    if record.front.kind != "page":
        return []
    identity = record.annotations.get("identity")
    stated = _mappings(identity.get("candidates")) if isinstance(identity, dict) else []
    reasons = {"strong": "They share an identity key.", "weak": "They have the same name."}
    bases = {
        name: reasons[pair["strength"]]
        for pair in status.merge_candidates(visit.catalog, record)
        for name in pair["ids"]
    } | {str(each.get("id")): str(each.get("basis")) for each in stated}
    return [
        {"id": name, "title": other.front.title, "basis": basis}
        for name, basis in bases.items()
        if name != record.id and (other := visit.catalog.current(name))
    ]


def _mappings(value: Any) -> list[Json]:
    """An invalid record is shown too, so an annotation may have any shape."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
