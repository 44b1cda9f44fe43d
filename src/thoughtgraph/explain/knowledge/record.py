"""Builds the page of one record: its text, evidence, history, claims and links."""

from collections.abc import Sequence
from typing import Any

import msgspec

from thoughtgraph.errors import NotFoundError
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json, body_of, split
from thoughtgraph.vault.format.records import Record, length, sliced
from thoughtgraph.vault.format.schema import SOURCE
from thoughtgraph.vault.read import status
from thoughtgraph.vault.read.connections import connected
from thoughtgraph.vault.read.record import verified
from thoughtgraph.vault.read.search import card
from thoughtgraph.vault.storage import history

# The most items in each list, unless all are asked for. A claim's evidence is checked each time
# that it is shown.
MOST = 50
_REVISIONS = 10
_PREVIEW = 5000


def record_view(context: VaultContext, name: str, most: int | None = MOST) -> Json | None:
    """All that a record's page shows. None if no file has the id, or if several do."""
    catalog = context.catalog
    record = catalog.find(name)
    if record is None or name in catalog.blocked:
        return None
    text = context.partition.text(record)
    written, body = split(text)
    ending = record.front.lifecycle_change if record.lifecycle != "active" else None
    own = {
        "body": body,
        "raw": text,
        "links": links_of(context, record),
        "metadata": msgspec.to_builtins(dict(written)),
        "aliases": record.front.aliases,
        "tags": record.tags,
        "fields": _fields(context, record),
        "writtenByAgentId": record.writer,
        "confidence": record.annotations.get("attribution_confidence"),
        "ended": msgspec.to_builtins(ending),
        "successor": _named(context, record.successor or record.front.merged_into),
        "findings": status.findings_of(context, [record]),
        "evidence": _evidence(context, record),
        "originals": _originals(record),
        **_history(context, record, None if most is None else _REVISIONS),
        "importedFrom": written.get(SOURCE),
        "versions": _versions(context, record),
        "statements": _statements(context, record),
        "matches": _matches(context, record),
    }
    lists = {
        title: _listed(context, records, most, with_evidence=title in ("claims", "commitments"))
        for title, records in _surroundings(context, record).items()
    }
    return _brief(context, record) | own | lists


def unreadable(context: VaultContext, name: str) -> Json | None:
    """What is wrong with the file that last had that id, if it is no longer a record."""
    with context.partition.ledger.read() as db:
        last = history.known(db, context.partition.id, [name]).get(name)
    finding = context.catalog.unreadable.get(last.path) if last else None
    return finding._asdict() if finding else None


def past_revision(context: VaultContext, name: str, number: int) -> Json | None:
    """That revision with its text, if the record had one of that number."""
    with context.partition.ledger.read() as db:
        found = history.numbered(db, context.partition.id, name, number)
        text = found.text(db) if found else None
    return found.as_json() | {"body": body_of(text), "raw": text} if found and text else None


def preview(context: VaultContext, name: str) -> Json:
    """The start of a current record, as it is today."""
    record = context.catalog.current(name)
    if record is None:
        raise NotFoundError("vault.not-found", "that record is no longer available")
    body = body_of(context.partition.text(record))
    return context.summary(record) | {
        "body": sliced(body, 0, _PREVIEW),
        "cut": length(body) > _PREVIEW,
        "links": links_of(context, record),
        "agent": context.caller.agent,
        "vault": context.store.id,
    }


def links_of(context: VaultContext, record: Record) -> dict[str, str]:
    """The id that each of its links leads to, or "" for a link to an attached file."""
    found = {}
    for link in record.links:
        targets = context.catalog.resolve(link, record.path)
        if len(targets) == 1:
            found[link.key] = targets[0].id
        elif not targets and context.catalog.has_attachment(link, record.path):
            found[link.key] = ""
    return found


def _surroundings(context: VaultContext, record: Record) -> dict[str, Sequence[Record | None]]:
    catalog = context.catalog

    def near(direction: str) -> list[Record]:
        return connected(context, record, direction)

    def is_owned(claim: Record) -> bool:
        # A commitment of a page that was merged into this one counts too.
        return claim.type == "commitment" and catalog.survivor(claim.front.owner or "") is record

    claims, incoming, backlinks = near("claims"), near("incoming"), near("backlinks")
    drawn_from_it = [
        each
        for each in filter(catalog.is_current, catalog.having("mentions", record.id))
        if each.front.kind == "claim" and each.annotations.get("source_page") == record.id
    ]
    sources = [catalog.current(str(each.annotations.get("source_page"))) for each in claims]
    dated = [s for s in (*sources, *backlinks) if s and s is not record and s.date("occurred_at")]
    attending = [each.front.origin or "" for each in incoming if each.type == "attended"]
    return {
        "claims": [each for each in (*claims, *drawn_from_it) if not is_owned(each)],
        "commitments": [each for each in claims if is_owned(each)],
        "connections": [*near("outgoing"), *incoming],
        "references": [*near("links"), *map(catalog.survivor, record.front.dependencies)],
        "backlinks": backlinks,
        "timeline": sorted(dated, key=lambda each: each.date("occurred_at") or "", reverse=True),
        "attendees": list(map(catalog.survivor, attending)),
    }


def _listed(
    context: VaultContext,
    records: Sequence[Record | None],
    most: int | None,
    *,
    with_evidence: bool,
) -> Json:
    distinct = list(dict.fromkeys(filter(None, records)))
    shown = []
    for record in distinct[:most]:
        shown.append(_brief(context, record))
        if with_evidence:
            shown[-1]["evidence"] = _evidence(context, record)
    return {"shown": shown, "total": len(distinct)}


def _brief(context: VaultContext, record: Record) -> Json:
    front, known = record.front, context.catalog.vocabulary.definitions.get(record.type or "")
    return (
        context.summary(record)
        | card(record)
        | {
            "typeLabel": known.label if known and front.kind != "claim" else record.type,
            "entities": [_named(context, name) for name in front.entities],
            "owner": _named(context, front.owner),
            "from": _named(context, front.origin),
            "to": _named(context, front.target),
        }
    )


def _named(context: VaultContext, name: str | None) -> Json | None:
    if not name:
        return None
    found = context.catalog.find(name)
    if found is None:
        return {"id": name, "title": name}
    if found.front.merged_into:
        found = context.catalog.survivor(name) or found
    return {"id": found.id, "title": found.front.title}


def _fields(context: VaultContext, record: Record) -> list[Json]:
    known = context.catalog.vocabulary.definitions.get(record.type or "")
    labels = {field.name: field.label for field in known.fields} if known else {}
    return [
        {
            "name": name,
            "label": labels.get(name, name[:1].upper() + name[1:]),
            "value": msgspec.to_builtins(value),
        }
        for name, value in record.front.fields.items()
        if value not in (None, "", [])
    ]


def _evidence(context: VaultContext, record: Record) -> list[Json]:
    return [verified(context, record, citation) for citation in record.citations]


def _originals(record: Record) -> list[Json]:
    files = {
        each.path: {"path": each.path, "sha256": each.sha256, "filename": each.filename}
        for each in record.citations
        if each.path and each.sha256
    }
    return [] if record.lifecycle == "withdrawn" else list(files.values())


def _history(context: VaultContext, record: Record, most: int | None) -> Json:
    """The record's latest revisions, how many there are, and who or what made its present text."""
    own = ("record = ? AND partition = ?", record.id, context.partition.id)
    with context.partition.ledger.read() as db:
        found = history.revisions(db, *own)
    commits = context.store.git.commits_of([each.sequence for each in found[:most]])
    saves = (each for each in found if each.body.provenance in ("agent", "import"))
    save = next(saves, None)
    return {
        "revisions": [
            each.as_json() | {"commit": commits.get(each.sequence)} for each in found[:most]
        ],
        "revisionCount": len(found),
        "savedBy": save.agent if save and save.body.provenance == "agent" else None,
        "editedSince": save is not None and save.body.hash != record.hash,
    }


def _versions(context: VaultContext, record: Record) -> list[Json]:
    """What it replaced and what replaced it, oldest first."""
    chain, find = [record], context.catalog.find
    while (earlier := find(chain[0].front.supersedes or "")) and earlier not in chain:
        chain.insert(0, earlier)
    while (later := find(chain[-1].successor or "")) and later not in chain:
        chain.append(later)
    return [context.summary(each) for each in chain] if len(chain) > 1 else []


def _statements(context: VaultContext, record: Record) -> list[Json]:
    """The claims that this record reaffirms, updates or contradicts, and those that do so to it."""
    catalog, found = context.catalog, []

    def add(stated: Json, other: str, *, incoming: bool) -> None:
        relation = {"relation": stated.get("relation"), "basis": stated.get("basis")}
        found.append(relation | {"incoming": incoming} | (_named(context, other) or {}))

    for stated in _mappings(record.annotations.get("continuity")):
        if isinstance(stated.get("id"), str):
            add(stated, stated["id"], incoming=False)
    for other in filter(catalog.is_current, catalog.having("mentions", record.id)):
        for stated in _mappings(other.annotations.get("continuity")):
            if stated.get("id") == record.id:
                add(stated, other.id, incoming=True)
    return found


def _matches(context: VaultContext, record: Record) -> list[Json]:
    if record.front.kind != "page":
        return []
    identity = record.annotations.get("identity")
    stated = _mappings(identity.get("candidates")) if isinstance(identity, dict) else []
    reasons = {"strong": "They share an identity key.", "weak": "They have the same name."}
    bases = {
        name: reasons[pair["strength"]]
        for pair in status.merge_candidates(context.catalog, record)
        for name in pair["ids"]
    } | {str(each.get("id")): str(each.get("basis")) for each in stated}
    return [
        {"id": name, "title": other.front.title, "basis": basis}
        for name, basis in bases.items()
        if name != record.id and (other := context.catalog.current(name))
    ]


def _mappings(value: Any) -> list[Json]:
    """An invalid record is shown too, so an annotation may have any shape."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
