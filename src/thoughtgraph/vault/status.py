"""The state of a partition: its counts, its findings and its vocabulary."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Annotated, Literal

import msgspec

from thoughtgraph.times import format_time
from thoughtgraph.vault import budget, paths
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.catalog import Catalog
from thoughtgraph.vault.frontmatter import Json
from thoughtgraph.vault.publishing import Arguments
from thoughtgraph.vault.records import MAX_BYTES, Finding, Record, normal
from thoughtgraph.vault.validity import WARNINGS, Fault

MOST_FINDINGS = 1000
LIMITS = {
    "recordBytes": MAX_BYTES,
    "bodyPerCall": 48_000,
    "batchItems": 25,
    "pageBody": budget.PAGE,
    "hubBody": budget.HUB,
}


class Expectation(Arguments, kw_only=True):
    id: str
    revision: int | None = None
    hash: str | None = None
    links: list[str] = []
    references: list[str] = []
    occurred_at: str | None = None


class Status(Arguments, kw_only=True):
    op: Literal["status", "findings", "verify"] = "status"
    records: Annotated[list[Expectation], msgspec.Meta(max_length=100)] = []


class VocabularyView(Arguments, kw_only=True):
    view: Literal["catalog", "definitions", "sources", "diagnostics"] = "catalog"
    names: list[str] = []


def status(visit: Visit, given: Status | None = None) -> Json:
    catalog, partition = visit.catalog, visit.partition
    if given and given.op == "findings":
        found = all_findings(visit)
        return {
            "findings": found[:MOST_FINDINGS],
            "total": len(found),
            "mergeCandidates": merge_candidates(catalog),
        }
    if given and given.op == "verify":
        results = [{"id": each.id, "problems": list(_unmet(visit, each))} for each in given.records]
        return {"ok": not any(each["problems"] for each in results), "records": results}
    entry = visit.vaults.registry().stores[visit.store.id]
    return {
        "agent": visit.caller.agent,
        "vault": visit.store.id,
        "scope": msgspec.to_builtins(partition.scope),
        "store": {
            "key": entry.key,
            "label": entry.label or f"{entry.owner}'s own",
            "shared": entry.key is not None,
        },
        "writesEnabled": visit.writable,
        "live": "watching" if partition.watcher else "scanning",
        "records": len(catalog.keys("id").keys())
        - sum(name in catalog.keys("id") for name in catalog.hidden()),
        "issues": len(_problems(visit)) + len(catalog.faults) + len(_link_faults(catalog)),
        "definitions": len(catalog.vocabulary.definitions),
        "ontologyAvailable": catalog.vocabulary.fingerprint is not None,
        "ontologyFingerprint": catalog.vocabulary.fingerprint,
        "snapshot": visit.snapshot,
        "checkedAt": format_time(partition.checked),
        "git": visit.store.git.state()
        if visit.vaults.config().vault.writes_enabled
        else {"state": "read-only", "waiting": 0, "message": "Writes are off."},
        "limits": LIMITS,
    }


def vocabulary(visit: Visit, given: VocabularyView) -> Json:
    known = visit.catalog.vocabulary
    about = {"name": known.name, "version": known.version, "fingerprint": known.fingerprint}
    chosen = [
        each for each in known.definitions.values() if not given.names or each.name in given.names
    ]
    if given.view == "catalog":
        return about | {
            "definitions": [
                {"name": d.name, "kind": d.kind, "description": d.description} for d in chosen
            ]
        }
    if given.view == "definitions":
        return about | {"definitions": [each.resolved() for each in chosen]}
    return about | (
        {"sources": known.sources}
        if given.view == "sources"
        else {"findings": [_shown(f) for f in known.findings]}
    )


def all_findings(visit: Visit, most: int = 2**62) -> list[Json]:
    """Errors first."""
    catalog, links = visit.catalog, _link_faults(visit.catalog)
    problems = [_shown(finding) for finding in _problems(visit)]
    faulty = sorted(catalog.faults, key=lambda path: (catalog.is_valid(catalog.files[path]), path))[
        :most
    ]
    found = problems + [
        each
        for path in faulty
        for each in _located(visit, catalog.files[path], catalog.faults[path])
    ]
    return sorted(
        found + [_shown(finding) for finding in links[:most]], key=lambda each: each["severity"]
    )


def findings_of(visit: Visit, records: Iterable[Record]) -> list[Json]:
    catalog, found = visit.catalog, []
    for record in records:
        found += _located(visit, record, catalog.faults.get(record.path, []))
        found += (
            [_shown(finding) for finding in _unresolved(catalog, record)]
            if catalog.is_current(record)
            else []
        )
    return found


def merge_candidates(catalog: Catalog, page: Record | None = None) -> list[Json]:
    """Current pages of one type that share an identity key, or a title and a day."""
    names = (
        [normal(name) for name in (page.front.title, *page.front.aliases)]
        if page
        else catalog.keys("name")
    )
    found: dict[tuple[str, str], str] = {}
    for name in names:
        pages = (
            sorted(
                (
                    r
                    for r in catalog.having("name", name)
                    if r.front.kind == "page" and catalog.is_current(r)
                ),
                key=lambda r: r.id,
            )
            if len(catalog.having("name", name)) > 1
            else []
        )
        for one, other in combinations(pages[:20], 2):
            if one.type != other.type or (page and page not in (one, other)):
                continue
            if re.fullmatch(r"[a-z][\w-]*:\S+", name):
                found[one.id, other.id] = "strong"
            elif (
                len(
                    {
                        (normal(r.front.title), (r.date("occurred_at") or "")[:10])
                        for r in (one, other)
                    }
                )
                == 1
            ):
                found.setdefault((one.id, other.id), "weak")
    return [{"ids": list(pair), "strength": strength} for pair, strength in found.items()][:100]


def _problems(visit: Visit) -> list[Finding]:
    """Those that are not of a record."""
    found = [*visit.catalog.vocabulary.findings, *sorted(visit.catalog.unreadable.values())]
    for plan in visit.store.journal.plans() if visit.catalog.blocked else ():
        if plan.published.partition == visit.partition.id:
            found += [
                Finding(path, "conflict", plan.receipt()["message"]) for path in plan.conflicts
            ]
    for path in sorted(visit.partition.root.glob("schemas/*.y*ml")):
        found.append(
            Finding(
                f"schemas/{path.name}",
                "unsupported-schema",
                "schemas are not read; use ontology.yaml",
            )
        )
    return found


def _link_faults(catalog: Catalog) -> list[Finding]:
    def work() -> list[Finding]:
        # Most names belong to one record whose name nothing else has, and need no resolving.
        hidden, named = catalog.hidden(), catalog.keys("name")
        doubtful = {
            record
            for name, linking in catalog.keys("links").items()
            if len(found := named.get(name, [])) != 1
            or found[0].front.id in hidden
            or catalog.having("stem", name) not in ([], found)
            for record in linking
        }
        doubtful.update(catalog.having("links", "/"))
        current = sorted(
            (record for record in doubtful if record.id not in hidden),
            key=lambda record: record.path,
        )
        return [finding for record in current for finding in _unresolved(catalog, record)]

    return catalog.memo("link faults", work)


def _unresolved(catalog: Catalog, record: Record) -> Iterator[Finding]:
    for link in record.links:
        if len(found := catalog.resolve(link, record.path)) != 1:
            code, what = (
                ("ambiguous-link", f"{len(found)} records")
                if found
                else ("missing-link", "no current record")
            )
            yield Finding(record.path, code, f"the link to {link.target} fits {what}", link.line)


def _located(visit: Visit, record: Record, faults: list[Fault]) -> list[Json]:
    text = b""
    if any(key for _, key, _ in faults):
        try:
            text = paths.read_inside(visit.partition.root, record.path, 100_000)
        except OSError:
            text = b""
    return [
        _shown(
            Finding(
                record.path,
                code,
                message,
                text.count(b"\n", 0, at + 1) + 1
                if key and (at := text.find(f"\n{key}:".encode())) >= 0
                else 1,
            )
        )
        | {"id": record.id}
        for code, key, message in faults
    ]


def _shown(finding: Finding) -> Json:
    return finding._asdict() | {"severity": "warning" if finding.code in WARNINGS else "error"}


def _unmet(visit: Visit, expected: Expectation) -> Iterator[str]:
    catalog = visit.catalog
    record = catalog.find(expected.id)
    if record is None or not catalog.is_current(record):
        yield f"it is {catalog.hidden().get(expected.id, 'missing')}"
        return
    if expected.revision not in (None, record.revision) or not record.hash.startswith(
        expected.hash or ""
    ):
        yield f"it is at revision {record.revision}, with the hash {record.hash}"
    if expected.occurred_at not in (None, record.date("occurred_at")):
        yield f"it occurred at {record.date('occurred_at')}"
    linked = {other.id for other in catalog.linked(record)}
    yield from (f"it does not link to {name}" for name in expected.links if name not in linked)
    yield from (
        f"it does not refer to {name}"
        for name in expected.references
        if name not in record.references
    )
    yield from (finding["message"] for finding in findings_of(visit, [record]))
