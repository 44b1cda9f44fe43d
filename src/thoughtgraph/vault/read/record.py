"""Reads one record: its text, now or at an earlier time, and its evidence."""

import base64
import os
from typing import Annotated, Literal

import msgspec

from thoughtgraph.errors import NotFoundError
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Count
from thoughtgraph.vault.format.evidence import EvidenceError
from thoughtgraph.vault.format.frontmatter import Json, split
from thoughtgraph.vault.format.records import Record, length, sliced
from thoughtgraph.vault.format.schema import SOURCE_HASH, Citation
from thoughtgraph.vault.read import date_ranges
from thoughtgraph.vault.read.status import findings_of
from thoughtgraph.vault.storage import history, paths
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.drafts import require

_PER_PAGE = 20
_DOWNLOAD = 32 * 1024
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


def read(context: VaultContext, given: Reading, most: int = 20_000) -> Json:
    if given.at or given.revision is not None:
        return _as_it_was(context, given, most)
    catalog = context.catalog
    record = catalog.find(given.id)
    if record is None or given.id in catalog.blocked:
        return {"record": None, "findings": findings_of(context, catalog.having("id", given.id))}
    result = _content(context.partition.text(record), given, most)
    result["record"] |= context.summary(record)
    if record.writer:
        result["record"]["writtenByAgentId"] = record.writer
    result["findings"] = findings_of(context, [record])
    if given.include_evidence:
        cited = record.citations[given.evidence_offset :]
        shown = cited[:_PER_PAGE] if context.provenance == "agent" else cited
        result["evidence"] = [verified(context, record, citation) for citation in shown]
        result["omitted"] = {"evidence": len(cited) - len(shown)}
    if given.include_references:
        others = dict.fromkeys(map(catalog.survivor, record.references[:_PER_PAGE]))
        result["references"] = [
            {key: summary[key] for key in ("id", "title", "kind", "state")}
            for summary in map(context.summary, filter(None, others))
        ]
    context.note("record", [record])
    return result


def verified(context: VaultContext, record: Record, citation: Citation) -> Json:
    """An excerpt is shown only once it has been checked, and not for a withdrawn record."""
    shown: Json = msgspec.to_builtins(citation)
    try:
        excerpt = context.catalog.originals.verify(citation)
    except EvidenceError as error:
        shown.pop("quote", None)
        return shown | {"verified": False, "problem": str(error)}
    if excerpt and record.lifecycle != "withdrawn":
        shown["excerpt"] = excerpt[:1000]
    return shown | {"verified": True}


def original_of(context: VaultContext, name: str, path: str, digest: str) -> Citation:
    """A file is served only through a record that cites it. Knowing its hash grants nothing."""
    record = require(context, name)
    cited = [each for each in record.citations if (each.path, each.sha256) == (path, digest)]
    if not cited or record.lifecycle == "withdrawn":
        raise NotFoundError("vault.not-found", f"{name} does not cite that file, or is withdrawn")
    whole = msgspec.structs.replace(cited[0], start_line=None, end_line=None, quote=None)
    try:
        context.catalog.originals.verify(whole)
    except EvidenceError as error:
        raise refusal("invalid-evidence", str(error)) from None
    return whole


def passage(context: VaultContext, given: Passage) -> Json:
    citation = original_of(context, given.id, given.path, given.sha256)
    about = {"path": given.path, "sha256": given.sha256, "verified": True}
    if given.op == "bytes":
        with paths.open_inside(context.partition.root, given.path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(min(given.cursor, size))
            data, end = base64.b64encode(file.read(_DOWNLOAD)).decode(), file.tell()
        return about | {"data": data, "size": size, "nextCursor": end if end < size else None}
    try:
        lines = context.catalog.originals.lines(citation)
    except EvidenceError as error:
        raise refusal("invalid-evidence", str(error)) from None
    first, last = 1 if given.start_line is None else given.start_line, given.end_line or len(lines)
    if not 1 <= first <= last <= len(lines):
        raise refusal("invalid", f"startLine and endLine must be in order, from 1 to {len(lines)}")
    size = min(max(given.max_chars, 256), 3000)
    text, following = window("\n".join(lines[first - 1 : last]), given.cursor, size)
    return about | {"text": text, "startLine": first, "endLine": last, "nextCursor": following}


def _as_it_was(context: VaultContext, given: Reading, most: int) -> Json:
    partition, name = context.partition, storable(given.id)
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
    result["record"] |= found.as_json() | {"link": context.link(name, found.body.title)}
    return result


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
    shown["body"], following = window(whole, given.offset, min(given.max_chars, most))
    return {
        "record": shown,
        "content": {"offset": given.offset, "total": length(whole), "nextOffset": following},
    }


def window(text: str, offset: int, size: int) -> tuple[str, int | None]:
    """One part of a long text, and the offset of the next part if there is more."""
    part = sliced(text, offset, offset + max(size, 2))
    end = offset + length(part)
    return part, end if part and end < length(text) else None
