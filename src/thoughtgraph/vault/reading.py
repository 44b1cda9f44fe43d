"""One record: its text, its evidence, its connections, its dates and its past."""

import base64
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec

from thoughtgraph.errors import NotFoundError
from thoughtgraph.times import DAY
from thoughtgraph.vault import history, paths
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.evidence import EvidenceError
from thoughtgraph.vault.finding import Count, TimeField, card, date_range, paged
from thoughtgraph.vault.frontmatter import Json, split
from thoughtgraph.vault.publishing import Arguments, require
from thoughtgraph.vault.records import Record, length, moment, sliced
from thoughtgraph.vault.schema import Citation, Front
from thoughtgraph.vault.status import findings_of
from thoughtgraph.vault.store import refusal
from thoughtgraph.vault.writing import BatchSource

Direction = Literal["incoming", "outgoing", "claims", "dependents", "links", "backlinks"]
_PER_PAGE = 20
_DOWNLOAD = 32 * 1024
_BULKY = ("evidence", "format", "scope", "merged_from", "annotation_change", "body_change")


class Reading(Arguments, kw_only=True):
    id: str
    view: Literal["content", "summary", "raw"] = "content"
    metadata_view: Literal["compact", "full", "none"] = "compact"
    offset: Count = 0
    max_chars: Count = 12_000
    include_evidence: bool = True
    include_references: bool = True
    evidence_offset: Count = 0
    at: Annotated[str, msgspec.Meta(description="Read it as it was at this time")] | None = None


class Connections(Arguments, kw_only=True):
    id: str
    direction: Direction | None = None
    historical: bool = False
    view: Literal["summary", "cards"] = "summary"
    limit: Count | None = None
    offset: Count = 0


class Timeline(Arguments, kw_only=True):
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
    id: str
    path: str
    sha256: str
    op: Literal["text", "bytes"] = "text"
    start_line: int | None = None
    end_line: int | None = None
    max_chars: Count = 3000
    cursor: Count = 0


class Past(Arguments, kw_only=True):
    op: Literal["list", "revision", "request", "source"] = "list"
    id: str | None = None
    sequence: int | None = None
    before: int | None = None
    request_id: str | None = None
    source: BatchSource | None = None
    offset: Count = 0


def read(visit: Visit, given: Reading, most: int = 20_000) -> Json:
    if given.at is not None:
        return _as_it_was(visit, given, most)
    record = visit.catalog.find(given.id)
    if record is None or given.id in visit.catalog.blocked:
        return {
            "record": None,
            "findings": findings_of(visit, visit.catalog.having("id", given.id)),
        }
    result = _content(visit.partition.text(record), given, most)
    result["record"] |= visit.summary(record) | (
        {"writtenByAgentId": record.writer} if record.writer else {}
    )
    result["findings"] = findings_of(visit, [record])
    cited = record.citations[given.evidence_offset :]
    if given.include_evidence:
        shown = cited[:_PER_PAGE] if visit.provenance == "agent" else cited
        result["evidence"] = [verified(visit, record, citation) for citation in shown]
        result["omitted"] = {"evidence": len(cited) - len(shown)}
    if given.include_references:
        others = filter(
            None, map(visit.catalog.survivor, dict.fromkeys(record.references[:_PER_PAGE]))
        )
        result["references"] = [
            {key: visit.summary(each)[key] for key in ("id", "title", "kind", "state")}
            for each in others
        ]
    visit.note("record", [record])
    return result


def verified(visit: Visit, record: Record, citation: Citation) -> Json:
    """An excerpt is shown only once it has been checked, and not for a withdrawn record."""
    shown: Json = msgspec.to_builtins(citation)
    try:
        excerpt = visit.catalog.originals.verify(citation)
    except EvidenceError as error:
        return {key: value for key, value in shown.items() if key != "quote"} | {
            "verified": False,
            "problem": str(error),
        }
    return (
        shown
        | {"verified": True}
        | ({"excerpt": excerpt[:1000]} if excerpt and record.lifecycle != "withdrawn" else {})
    )


def connected(
    visit: Visit, record: Record, direction: str, *, historical: bool = False
) -> list[Record]:
    catalog = visit.catalog
    if direction in ("links", "backlinks"):
        return catalog.linked(record) if direction == "links" else catalog.backlinks(record)
    selves = [record.id]
    near: dict[Record, None] = {}
    for name in selves:
        for other in catalog.having("refers", name):
            if other.front.merged_into == name and other.id not in selves:
                selves.append(other.id)
            else:
                near[other] = None
    tests: dict[str, Callable[[Front], bool]] = {
        "incoming": lambda front: front.target in selves,
        "outgoing": lambda front: front.origin in selves,
        "claims": lambda front: (
            front.kind == "claim" and not {*front.entities, front.owner}.isdisjoint(selves)
        ),
        "dependents": lambda front: True,
    }
    fits = tests[direction]
    hidden = catalog.hidden(historical=historical)
    return sorted(
        (r for r in near if r.id not in hidden and fits(r.front)),
        key=lambda r: (r.front.recorded_at, r.id),
        reverse=True,
    )


def connections(visit: Visit, given: Connections) -> Json:
    record = visit.catalog.survivor(given.id) or require(visit, given.id)
    directions = [given.direction] if given.direction else ["outgoing", "incoming", "claims"]
    ways = {
        r: way
        for way in directions
        for r in connected(visit, record, way, historical=given.historical)
    }
    page, paging = paged(list(ways), given.offset, given.limit, 20, 100)
    visit.note("connections", page)
    shown = [
        {
            "direction": ways[r],
            "record": visit.summary(r) | (card(r) if given.view == "cards" else {}),
        }
        | {key: value for key, value in card(r).items() if key in ("from", "to", "label")}
        for r in page
    ]
    return {"connections": shown, **paging, "snapshot": visit.snapshot}


def timeline(visit: Visit, given: Timeline) -> Json:
    """Oldest first. A record without that date is left out."""
    catalog = visit.catalog
    start, end = _day(given) if given.op == "day" else date_range(given.since, given.until)
    if given.entity:
        records = connected(
            visit, catalog.survivor(given.entity) or require(visit, given.entity), "dependents"
        )
    else:
        records = [record for record in catalog.files.values() if catalog.is_current(record)]
    if given.group:
        sources = (
            catalog.current(str(r.annotations.get("source_page")))
            or (r if r.front.kind == "page" else None)
            for r in records
        )
        records = list(dict.fromkeys(filter(None, sources)))
    times = {r: _when(r.date(given.time_field), given) for r in records}
    dated = sorted(
        (r for r, at in times.items() if at is not None and start <= at <= end),
        key=lambda r: (times[r], r.id),
    )
    page, paging = paged(
        dated[-1:] if given.op == "last" else dated, given.offset, given.limit, 20, 100
    )
    visit.note("timeline", page)
    return {
        "records": [visit.summary(r) | card(r) | {"date": r.date(given.time_field)} for r in page],
        **paging,
    }


def original_of(visit: Visit, name: str, path: str, digest: str) -> Citation:
    """A file is served only through a record that cites it. Knowing its hash grants nothing."""
    record = require(visit, name)
    citation = next(
        (each for each in record.citations if (each.path, each.sha256) == (path, digest)), None
    )
    if citation is None or record.lifecycle == "withdrawn":
        raise NotFoundError("vault.not-found", f"{name} does not cite that file, or is withdrawn")
    whole = msgspec.structs.replace(citation, start_line=None, end_line=None, quote=None)
    try:
        visit.catalog.originals.verify(whole)
    except EvidenceError as error:
        raise refusal("invalid-evidence", str(error)) from None
    return whole


def passage(visit: Visit, given: Passage) -> Json:
    citation = original_of(visit, given.id, given.path, given.sha256)
    about = {"path": given.path, "sha256": given.sha256, "verified": True}
    if given.op == "bytes":
        with paths.open_inside(visit.partition.root, given.path) as file:
            size = file.seek(0, 2)
            file.seek(min(given.cursor, size))
            data, end = file.read(_DOWNLOAD), given.cursor + _DOWNLOAD
        return about | {
            "data": base64.b64encode(data).decode(),
            "size": size,
            "nextCursor": end if end < size else None,
        }
    try:
        lines = visit.catalog.originals.lines(citation)
    except EvidenceError as error:
        raise refusal("invalid-evidence", str(error)) from None
    first, last = 1 if given.start_line is None else given.start_line, given.end_line or len(lines)
    if not 1 <= first <= last <= len(lines):
        raise refusal("invalid", f"startLine and endLine must be in order, from 1 to {len(lines)}")
    text, following = _window(
        "\n".join(lines[first - 1 : last]), given.cursor, min(max(given.max_chars, 256), 3000)
    )
    return about | {"text": text, "startLine": first, "endLine": last, "nextCursor": following}


def past(visit: Visit, given: Past) -> Json:
    partition, store = visit.partition, visit.store
    with partition.ledger.read() as db:
        if given.op == "list":
            which = (
                "partition = ? AND seq < ?" + (" AND record = ?" if given.id else ""),
                partition.id,
                given.before or 2**62,
            )
            found = history.revisions(db, *which, *filter(None, [given.id]), limit=51)
            commits = store.git.commits_of([each.sequence for each in found])
            shown = [each.as_json() | {"commit": commits.get(each.sequence)} for each in found[:50]]
            return {
                "revisions": shown,
                "nextBefore": found[49].sequence if found[50:] else None,
                "git": store.git.state(),
            }
        if given.op == "revision":
            for each in history.revisions(
                db, "partition = ? AND seq = ?", partition.id, given.sequence or 0
            ):
                text, following = _window(each.text(db) or "", given.offset, 20_000)
                return each.as_json() | {"text": text, "nextOffset": following}
        elif given.op == "source" and given.source:
            earlier = history.publication(db, partition.id, "source", given.source.name)
            same = earlier and earlier.receipt.get("sourceSha256") == given.source.sha256
            return {
                "state": "unchanged" if same else "changed" if earlier else "missing",
                "requestId": earlier and earlier.request,
            }
        elif published := history.publication(db, partition.id, "request", given.request_id or ""):
            return {"receipt": published.receipt}
    for plan in store.journal.plans():
        if plan.published.partition == partition.id and plan.request == given.request_id:
            files = [
                {
                    "path": f.path,
                    "old": _shown(f.old),
                    "proposed": _shown(f.new),
                    "displaced": _shown(_found(visit, f.path))
                    if f.path in plan.conflicts
                    else None,
                }
                for f in plan.files
            ]
            return {"receipt": plan.receipt(), "files": files}
    raise NotFoundError("vault.not-found", f"this vault has no such {given.op}")


def _as_it_was(visit: Visit, given: Reading, most: int) -> Json:
    until, partition = min(date_range(None, given.at)[1], 2**62), visit.partition
    with partition.ledger.read() as db:
        for each in history.revisions(
            db, "partition = ? AND record = ? AND at <= ?", partition.id, given.id, until, limit=1
        ):
            if (text := each.text(db)) is not None:
                result = _content(text, given, most)
                result["record"] |= each.as_json()
                return result
    return {"record": None, "findings": []}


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


def _zone(given: Timeline) -> ZoneInfo:
    try:
        return ZoneInfo(given.timezone)
    except (ValueError, KeyError, OSError):
        raise refusal("invalid", f"{given.timezone!r} is not a time zone") from None


def _day(given: Timeline) -> tuple[float, float]:
    try:
        first = date.fromisoformat(given.date or "")
        first -= timedelta(first.weekday() if given.week else 0)
        days = (first, first + timedelta(7 if given.week else 1))
        start, end = (datetime.combine(day, time(), _zone(given)).timestamp() * 1e6 for day in days)
    except (OverflowError, ValueError) as error:
        raise refusal("invalid", f"date or timezone: {error}") from None
    return start, end - 1


def _when(written: str | None, given: Timeline) -> float | None:
    """A bare date is never shifted: it is that day in whichever zone is asked for."""
    at = moment(written or "")
    if at is None or given.op != "day" or len(written or "") > 10:
        return at
    offset = _zone(given).utcoffset(datetime.fromisoformat(f"{written}T12:00")) or timedelta()
    return at + DAY / 2 - offset.total_seconds() * 1e6


def _found(visit: Visit, path: str) -> bytes | None:
    try:
        return paths.read_inside(visit.partition.root, path, 40_000)
    except OSError:
        return None


def _shown(content: bytes | None) -> str | None:
    return None if content is None else content[:40_000].decode(errors="replace")
