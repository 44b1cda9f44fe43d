"""Reports a partition's counts, findings and vocabulary."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Annotated, Literal

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import MAX_BYTES, Finding, Record, normal
from thoughtgraph.vault.format.validity import WARNINGS
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.partition import Partition
from thoughtgraph.vault.write import page_size
from thoughtgraph.vault.write.new_records import MOST_BODY, MOST_ITEMS

MOST_FINDINGS = 1000
# An alias such as email:alex@example.com.
_IDENTITY_KEY = re.compile(r"[a-z][\w-]*:\S+")
LIMITS = {
    "recordBytes": MAX_BYTES,
    "bodyPerCall": MOST_BODY,
    "batchItems": MOST_ITEMS,
    "pageBody": page_size.PAGE,
    "hubBody": page_size.HUB,
}


class Expectation(Arguments, kw_only=True):
    """What a record should be like."""

    id: str
    revision: int | None = None
    hash: str | None = None
    links: list[str] = []
    references: list[str] = []
    occurred_at: str | None = None


class Status(Arguments, kw_only=True):
    """The arguments of `vault_status`."""

    op: Literal["status", "findings", "verify"] = "status"
    records: Annotated[list[Expectation], msgspec.Meta(max_length=100)] = []


class VocabularyView(Arguments, kw_only=True):
    """The arguments of `vault_vocabulary`."""

    view: Literal["catalog", "definitions", "sources", "diagnostics"] = "catalog"
    names: list[str] = []


def status(context: VaultContext, given: Status | None = None) -> Json:
    catalog, partition = context.catalog, context.partition
    if given and given.op == "findings":
        found = all_findings(context)
        return {
            "findings": found[:MOST_FINDINGS],
            "total": len(found),
            "mergeCandidates": merge_candidates(catalog),
        }
    if given and given.op == "verify":
        results = [
            {"id": each.id, "problems": list(_unmet(context, each))} for each in given.records
        ]
        return {"ok": not any(each["problems"] for each in results), "records": results}
    entry = context.vaults.registry().stores[context.store.id]
    git = {"state": "read-only", "waiting": 0, "message": "Writes are off."}
    if context.vaults.config().vault.writes_enabled:
        git = context.store.git.state()
    ids, faults = catalog.keys("id"), sum(map(len, catalog.faults.values()))
    return {
        "agent": context.caller.agent,
        "vault": context.store.id,
        "scope": msgspec.to_builtins(partition.scope),
        "store": {
            "key": entry.key,
            "label": entry.label or f"{entry.owner}'s own",
            "shared": entry.key is not None,
        },
        "writesEnabled": context.writable,
        "live": "watching" if partition.watcher else "scanning",
        "records": len(ids) - sum(name in ids for name in catalog.hidden()),
        "issues": len(_problems(context)) + faults + len(_link_faults(partition)),
        "definitions": len(catalog.vocabulary.definitions),
        "ontologyAvailable": catalog.vocabulary.fingerprint is not None,
        "ontologyFingerprint": catalog.vocabulary.fingerprint,
        "snapshot": context.snapshot,
        "checkedAt": format_time(partition.checked),
        "git": git,
        "limits": LIMITS,
    }


def vocabulary(context: VaultContext, given: VocabularyView) -> Json:
    known = context.catalog.vocabulary
    about = {"name": known.name, "version": known.version, "fingerprint": known.fingerprint}
    chosen = [
        each for each in known.definitions.values() if not given.names or each.name in given.names
    ]
    if given.view == "sources":
        return about | {"sources": known.sources}
    if given.view == "diagnostics":
        return about | {"findings": [_shown(finding) for finding in known.findings]}
    if given.view == "definitions":
        return about | {"definitions": [each.resolved() for each in chosen]}
    brief = [
        {"name": each.name, "kind": each.kind, "description": each.description} for each in chosen
    ]
    return about | {"definitions": brief}


def all_findings(context: VaultContext, most: int = 2**62) -> list[Json]:
    """Everything that is wrong with the partition's files, errors first."""
    catalog = context.catalog
    faulty = [catalog.files[path] for path in sorted(catalog.faults)]
    found = [_shown(finding) for finding in _problems(context)]
    for record in sorted(faulty, key=catalog.is_valid)[:most]:
        found += _located(context, record)
    found += map(_shown, _link_faults(context.partition)[:most])
    return sorted(found, key=lambda each: each["severity"])


def findings_of(context: VaultContext, records: Iterable[Record]) -> list[Json]:
    found = []
    for record in records:
        found += _located(context, record)
        if context.catalog.is_current(record):
            found += map(_shown, _unresolved(context.catalog, record))
    return found


def merge_candidates(catalog: Catalog, page: Record | None = None) -> list[Json]:
    """Current pages of one type that share an identity key, or a title and a day."""
    names = map(normal, (page.front.title, *page.front.aliases)) if page else catalog.keys("name")
    found: dict[tuple[str, str], str] = {}
    for name in names:
        if len(named := catalog.having("name", name)) < 2:
            continue
        pages = [each for each in named if each.front.kind == "page" and catalog.is_current(each)]
        for one, other in combinations(sorted(pages, key=lambda each: each.id)[:20], 2):
            if one.type != other.type or page not in (None, one, other):
                continue
            if _IDENTITY_KEY.fullmatch(name):
                found[one.id, other.id] = "strong"
            elif _title_and_day(one) == _title_and_day(other):
                found.setdefault((one.id, other.id), "weak")
    return [{"ids": list(pair), "strength": strength} for pair, strength in found.items()][:100]


def _title_and_day(page: Record) -> tuple[str, str]:
    return normal(page.front.title), (page.date("occurred_at") or "")[:10]


def _problems(context: VaultContext) -> list[Finding]:
    """The findings that concern no single record, such as unreadable files and conflicts."""
    found = [*context.catalog.vocabulary.findings, *sorted(context.catalog.unreadable.values())]
    for plan in context.store.journal.waiting(context.partition).values():
        found += [Finding(path, "conflict", plan.receipt()["message"]) for path in plan.conflicts]
    for path in sorted(context.partition.root.glob("schemas/*.y*ml")):
        message = "schemas are not read; use ontology.yaml"
        found.append(Finding(f"schemas/{path.name}", "unsupported-schema", message))
    return found


def _link_faults(partition: Partition) -> list[Finding]:
    catalog = partition.catalog

    def with_loose_links() -> list[str]:
        links = catalog.keys("links")
        doubtful = {record for name in _doubtful_links(catalog) for record in links[name]}
        return sorted(
            record.path
            for record in filter(catalog.is_current, doubtful)
            if any(len(catalog.resolve(link, record.path)) != 1 for link in record.links)
        )

    def work() -> list[Finding]:
        loose = partition.saved_paths("links", with_loose_links)
        return [finding for path in loose for finding in _unresolved(catalog, catalog.files[path])]

    return catalog.memo("link faults", work)


def _doubtful_links(catalog: Catalog) -> Iterator[str]:
    """Most links name one current record whose name nothing else has, and need no resolving."""
    names, stems = catalog.keys("name"), catalog.keys("stem")
    hidden = {record for name in catalog.hidden() for record in catalog.having("id", name)}
    for link in catalog.keys("links"):
        by_name, by_stem = names.get(link), stems.get(link)
        named = by_name or by_stem
        agree = not by_stem or by_stem == named
        if link == "/" or not (named and agree and len(named) == 1) or named[0] in hidden:
            yield link


def _unresolved(catalog: Catalog, record: Record) -> Iterator[Finding]:
    for link in record.links:
        found = catalog.resolve(link, record.path)
        if len(found) > 1:
            message = f"the link to {link.target} fits {len(found)} records"
            yield Finding(record.path, "ambiguous-link", message, link.line)
        elif not found and not catalog.has_attachment(link, record.path):
            message = f"the link to {link.target} fits no current record or file"
            yield Finding(record.path, "missing-link", message, link.line)


def _located(context: VaultContext, record: Record) -> list[Json]:
    """The record's faults, each at the line of the key that it is about."""
    faults, text = context.catalog.faults.get(record.path, []), b""
    if any(key for _, key, _ in faults):
        with contextlib.suppress(OSError):
            text = paths.read_inside(context.partition.root, record.path, 100_000)
    found = []
    for code, key, message in faults:
        before, there, _ = text.partition(f"\n{key}:".encode())
        line = before.count(b"\n") + 2 if key and there else 1
        found.append(_shown(Finding(record.path, code, message, line)) | {"id": record.id})
    return found


def _shown(finding: Finding) -> Json:
    return finding._asdict() | {"severity": "warning" if finding.code in WARNINGS else "error"}


def _unmet(context: VaultContext, expected: Expectation) -> Iterator[str]:
    catalog = context.catalog
    record = catalog.find(expected.id)
    if record is None or not catalog.is_current(record):
        yield f"it is {catalog.hidden().get(expected.id, 'missing')}"
        return
    same_hash = record.hash.startswith(expected.hash or "")
    if expected.revision not in (None, record.revision) or not same_hash:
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
    yield from (finding["message"] for finding in findings_of(context, [record]))
