"""Reads one record: its text, its evidence, its connections, its dates and its past."""

import base64
import os
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec

from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Database
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Count
from thoughtgraph.vault.format.evidence import EvidenceError
from thoughtgraph.vault.format.frontmatter import Json, split
from thoughtgraph.vault.format.records import Record, length, sliced
from thoughtgraph.vault.format.schema import SOURCE_HASH, Citation, Frontmatter
from thoughtgraph.vault.read import date_ranges
from thoughtgraph.vault.read.search import TimeField, card, paged
from thoughtgraph.vault.read.status import findings_of
from thoughtgraph.vault.storage import history, paths
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.drafts import require
from thoughtgraph.vault.write.new_records import BatchSource

Direction = Literal["incoming", "outgoing", "claims", "dependents", "links", "backlinks"]
_PER_PAGE = 20
_DOWNLOAD = 32 * 1024
_REVISIONS_PER_PAGE = 50
_MOST_SHOWN = 40_000
_BULKY = (
    "evidence",
    "format",
    "scope",
    "merged_from",
    "annotation_change",
    "body_change",
    SOURCE_HASH,
)


class Reading(Arguments, kw_only=True):
    """The arguments of `vault_read`."""

    id: str
    view: Literal["content", "summary", "raw"] = "content"
    metadata_view: Literal["compact", "full", "none"] = "compact"
    offset: Count = 0
    max_chars: Count = 12_000
    include_evidence: bool = True
    include_references: bool = True
    evidence_offset: Count = 0
    at: Annotated[str, msgspec.Meta(description="Read it as it was at this time")] | None = None
    revision: Count | None = None


class Connections(Arguments, kw_only=True):
    """The arguments of `vault_connections`."""

    id: str
    direction: Direction | None = None
    historical: bool = False
    view: Literal["summary", "cards"] = "summary"
    limit: Count | None = None
    offset: Count = 0


class Timeline(Arguments, kw_only=True):
    """The arguments of `vault_timeline`."""

    op: Literal["range", "day", "last"] = "range"
    entity: str | None = None
    time_field: TimeField = "occurred_at"
    since: str | None = None
    until: str | None = None
    date: str | None = None
    week: bool = False
    timezone: str = "UTC"
    group: Literal["source"] | None = None
    limit: Count | None = None
    offset: Count = 0


class Passage(Arguments, kw_only=True):
    """The arguments of `vault_evidence`."""

    id: str
    path: str
    sha256: str
    op: Literal["text", "bytes"] = "text"
    start_line: int | None = None
    end_line: int | None = None
    max_chars: Count = 3000
    cursor: Count = 0


class Past(Arguments, kw_only=True):
    """The arguments of `vault_history`."""

    op: Literal["list", "revision", "request", "source"] = "list"
    id: str | None = None
    sequence: Count | None = None
    before: Count | None = None
    request_id: str | None = None
    source: BatchSource | None = None
    offset: Count = 0


def read(visit: VaultContext, given: Reading, most: int = 20_000) -> Json:
    if given.at or given.revision is not None:
        return _as_it_was(visit, given, most)
    catalog = visit.catalog
    record = catalog.find(given.id)
    if record is None or given.id in catalog.blocked:
        return {"record": None, "findings": findings_of(visit, catalog.having("id", given.id))}
    result = _content(visit.partition.text(record), given, most)
    result["record"] |= visit.summary(record)
    if record.writer:
        result["record"]["writtenByAgentId"] = record.writer
    result["findings"] = findings_of(visit, [record])
    if given.include_evidence:
        cited = record.citations[given.evidence_offset :]
        shown = cited[:_PER_PAGE] if visit.provenance == "agent" else cited
        result["evidence"] = [verified(visit, record, citation) for citation in shown]
        result["omitted"] = {"evidence": len(cited) - len(shown)}
    if given.include_references:
        others = dict.fromkeys(map(catalog.survivor, record.references[:_PER_PAGE]))
        result["references"] = [
            {key: summary[key] for key in ("id", "title", "kind", "state")}
            for summary in map(visit.summary, filter(None, others))
        ]
    visit.note("record", [record])
    return result


def verified(visit: VaultContext, record: Record, citation: Citation) -> Json:
    """An excerpt is shown only once it has been checked, and not for a withdrawn record."""
    shown: Json = msgspec.to_builtins(citation)
    try:
        excerpt = visit.catalog.originals.verify(citation)
    except EvidenceError as error:
        shown.pop("quote", None)
        return shown | {"verified": False, "problem": str(error)}
    if excerpt and record.lifecycle != "withdrawn":
        shown["excerpt"] = excerpt[:1000]
    return shown | {"verified": True}


def connected(
    visit: VaultContext, record: Record, direction: str, *, historical: bool = False
) -> list[Record]:
    catalog = visit.catalog
    if direction in ("links", "backlinks"):
        return catalog.linked(record) if direction == "links" else catalog.backlinks(record)
    # The record, and the pages that were merged into it. The list grows as they are found.
    selves = [record.id]
    near: dict[Record, None] = {}
    for name in selves:
        for other in catalog.having("refers", name):
            if other.front.merged_into == name and other.id not in selves:
                selves.append(other.id)
            else:
                near[other] = None
    tests: dict[str, Callable[[Frontmatter], bool]] = {
        "incoming": lambda front: front.target in selves,
        "outgoing": lambda front: front.origin in selves,
        "claims": lambda front: (
            front.kind == "claim" and not {*front.entities, front.owner}.isdisjoint(selves)
        ),
        "dependents": lambda front: True,
    }
    hidden = catalog.hidden(historical=historical)
    found = [each for each in near if each.id not in hidden and tests[direction](each.front)]
    return sorted(found, key=lambda each: (each.front.recorded_at, each.id), reverse=True)


def connections(visit: VaultContext, given: Connections) -> Json:
    record = visit.catalog.survivor(given.id) or require(visit, given.id)
    directions = [given.direction] if given.direction else ["outgoing", "incoming", "claims"]
    ways = {
        r: way
        for way in directions
        for r in connected(visit, record, way, historical=given.historical)
    }
    page, paging = paged(list(ways), given.offset, given.limit, 20, 100)
    visit.note("connections", page)
    shown = []
    for other in page:
        details = card(other)
        summary = visit.summary(other) | (details if given.view == "cards" else {})
        edge: Json = {key: details[key] for key in ("from", "to", "label") if key in details}
        shown.append({"direction": ways[other], "record": summary, **edge})
    return {"connections": shown, **paging, "snapshot": visit.snapshot}


def timeline(visit: VaultContext, given: Timeline) -> Json:
    """Lists records by one of their dates, oldest first. Records without that date are left out."""
    catalog, field = visit.catalog, given.time_field
    zone = date_ranges.zone_named(given.timezone) if given.op == "day" else None
    if zone:
        start, end = date_ranges.span_of(given.date, zone, week=given.week)
    else:
        start, end = date_ranges.date_range(given.since, given.until)
    if given.entity:
        entity = catalog.survivor(given.entity) or require(visit, given.entity)
        records = connected(visit, entity, "dependents")
    else:
        records = list(filter(catalog.is_current, catalog.files.values()))
    if given.group:
        records = list(filter(None, (_source_of(visit, record) for record in records)))
    times = {record: date_ranges.moment_in(record.date(field), zone) for record in records}
    within = {record: at for record, at in times.items() if at is not None and start <= at <= end}
    dated = sorted(within, key=lambda record: (within[record], record.id))
    wanted = dated[-1:] if given.op == "last" else dated
    page, paging = paged(wanted, given.offset, given.limit, 20, 100)
    visit.note("timeline", page)
    shown = [visit.summary(each) | card(each) | {"date": each.date(field)} for each in page]
    return {"records": shown, **paging}


def original_of(visit: VaultContext, name: str, path: str, digest: str) -> Citation:
    """A file is served only through a record that cites it. Knowing its hash grants nothing."""
    record = require(visit, name)
    cited = [each for each in record.citations if (each.path, each.sha256) == (path, digest)]
    if not cited or record.lifecycle == "withdrawn":
        raise NotFoundError("vault.not-found", f"{name} does not cite that file, or is withdrawn")
    whole = msgspec.structs.replace(cited[0], start_line=None, end_line=None, quote=None)
    try:
        visit.catalog.originals.verify(whole)
    except EvidenceError as error:
        raise refusal("invalid-evidence", str(error)) from None
    return whole


def passage(visit: VaultContext, given: Passage) -> Json:
    citation = original_of(visit, given.id, given.path, given.sha256)
    about = {"path": given.path, "sha256": given.sha256, "verified": True}
    if given.op == "bytes":
        with paths.open_inside(visit.partition.root, given.path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(min(given.cursor, size))
            data, end = base64.b64encode(file.read(_DOWNLOAD)).decode(), file.tell()
        return about | {"data": data, "size": size, "nextCursor": end if end < size else None}
    try:
        lines = visit.catalog.originals.lines(citation)
    except EvidenceError as error:
        raise refusal("invalid-evidence", str(error)) from None
    first, last = 1 if given.start_line is None else given.start_line, given.end_line or len(lines)
    if not 1 <= first <= last <= len(lines):
        raise refusal("invalid", f"startLine and endLine must be in order, from 1 to {len(lines)}")
    size = min(max(given.max_chars, 256), 3000)
    text, following = _window("\n".join(lines[first - 1 : last]), given.cursor, size)
    return about | {"text": text, "startLine": first, "endLine": last, "nextCursor": following}


def past(visit: VaultContext, given: Past) -> Json:
    look = {"list": _revisions, "revision": _revision, "request": _request, "source": _source}
    with visit.partition.ledger.read() as db:
        found = look[given.op](visit, db, given)
    if found is None:
        raise NotFoundError("vault.not-found", f"this vault has no such {given.op}")
    return found


def _revisions(visit: VaultContext, db: Database, given: Past) -> Json | None:
    condition, values = "partition = ? AND seq < ?", [visit.partition.id, given.before or 2**62]
    if given.id:
        condition, values = f"{condition} AND record = ?", [*values, storable(given.id)]
    found = history.revisions(db, condition, *values, limit=_REVISIONS_PER_PAGE + 1)
    page = found[:_REVISIONS_PER_PAGE]
    commits = visit.store.git.commits_of([each.sequence for each in page])
    return {
        "revisions": [each.as_json() | {"commit": commits.get(each.sequence)} for each in page],
        "nextBefore": page[-1].sequence if len(found) > len(page) else None,
        "git": visit.store.git.state(),
    }


def _revision(visit: VaultContext, db: Database, given: Past) -> Json | None:
    condition = "partition = ? AND seq = ?"
    for each in history.revisions(db, condition, visit.partition.id, given.sequence or 0):
        text, following = _window(each.text(db) or "", given.offset, 20_000)
        return each.as_json() | {"text": text, "nextOffset": following}
    return None


def _source(visit: VaultContext, db: Database, given: Past) -> Json | None:
    if given.source is None:
        return None
    earlier = history.publication(db, visit.partition.id, "source", given.source.name)
    if earlier is None:
        return {"state": "missing", "requestId": None}
    same = earlier.receipt.get("sourceSha256") == given.source.sha256
    return {"state": "unchanged" if same else "changed", "requestId": earlier.request}


def _request(visit: VaultContext, db: Database, given: Past) -> Json | None:
    request = storable(given.request_id or "")
    if published := history.publication(db, visit.partition.id, "request", request):
        return {"receipt": published.receipt}
    if (plan := visit.store.journal.waiting(visit.partition).get(request)) is None:
        return None
    files = []
    for file in plan.files:
        theirs = _found(visit, file.path) if file.path in plan.conflicts else None
        texts = {"old": file.old, "proposed": file.new, "displaced": theirs}
        files.append({"path": file.path} | {key: _shown(each) for key, each in texts.items()})
    return {"receipt": plan.receipt(), "files": files}


def _as_it_was(visit: VaultContext, given: Reading, most: int) -> Json:
    partition, name = visit.partition, storable(given.id)
    with partition.ledger.read() as db:
        if given.revision is not None:
            found = history.numbered(db, partition.id, name, given.revision)
        else:
            until = date_ranges.moment_of("at", given.at or "", end_of_day=True)
            condition = "partition = ? AND record = ? AND at <= ?"
            latest = history.revisions(db, condition, partition.id, name, until, limit=1)
            found = latest[0] if latest else None
        if found is None or (text := found.text(db)) is None:
            return {"record": None, "findings": []}
    result = _content(text, given, most)
    result["record"] |= found.as_json() | {"link": visit.link(name, found.body.title)}
    return result


def _source_of(visit: VaultContext, record: Record) -> Record | None:
    """The page that it came from. A page that names none is its own."""
    source = visit.catalog.current(str(record.annotations.get("source_page")))
    return source or (record if record.front.kind == "page" else None)


def _content(text: str, given: Reading, most: int) -> Json:
    front, body = split(text)
    shown: Json = {}
    if given.metadata_view != "none":
        left_out = () if given.metadata_view == "full" else _BULKY
        shown["metadata"] = msgspec.to_builtins(
            {key: v for key, v in front.items() if key not in left_out}
        )
    if given.view == "summary":
        return {"record": shown}
    whole = text if given.view == "raw" else body
    shown["body"], following = _window(whole, given.offset, min(given.max_chars, most))
    return {
        "record": shown,
        "content": {"offset": given.offset, "total": length(whole), "nextOffset": following},
    }


def _window(text: str, offset: int, size: int) -> tuple[str, int | None]:
    part = sliced(text, offset, offset + max(size, 2))
    end = offset + length(part)
    return part, end if part and end < length(text) else None


def _found(visit: VaultContext, path: str) -> bytes | None:
    try:
        return paths.read_inside(visit.partition.root, path, _MOST_SHOWN)
    except OSError:
        return None


def _shown(content: bytes | None) -> str | None:
    return None if content is None else content[:_MOST_SHOWN].decode(errors="replace")
