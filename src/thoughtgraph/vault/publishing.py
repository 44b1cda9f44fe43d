"""A publication: the records that one request changes, checked together and saved all or none."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Annotated

import msgspec

from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Event
from thoughtgraph.times import format_time
from thoughtgraph.vault import budget, history, paths
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.evidence import canonical
from thoughtgraph.vault.frontmatter import Json, RecordError, compose, edited, split
from thoughtgraph.vault.history import Published, Revised
from thoughtgraph.vault.journal import Plan, PlannedFile
from thoughtgraph.vault.partition import StaleError
from thoughtgraph.vault.records import (
    MAX_BYTES,
    Record,
    file_stem,
    hash_of,
    instant,
    normal,
    text_of,
)
from thoughtgraph.vault.schema import FORMAT
from thoughtgraph.vault.store import refusal
from thoughtgraph.vault.validity import WARNINGS

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
Reason = Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]


class Arguments(
    msgspec.Struct, rename="camel", kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    pass


class Write(Arguments, kw_only=True):
    request_id: str | None = None
    expected_vault_id: str | None = None
    expected_ontology_fingerprint: str | None = None


class Targeted(Write, kw_only=True):
    id: str
    expected_revision: int
    expected_hash: str


@dataclass
class Change:
    old: Record | None
    front: Json
    body: str
    label: str
    old_text: str = ""
    # One that is on its way out need not be valid.
    checked: bool = True
    revives: bool = False
    path: str | None = None


@dataclass
class Draft:
    """What a request wants. Nothing is written until it has all been checked."""

    visit: Visit
    request: str
    now: str
    changes: dict[str, Change] = field(default_factory=dict)
    originals: dict[str, bytes] = field(default_factory=dict)
    # What the receipt gains, and the key of the source that a batch came from.
    extra: Json = field(default_factory=dict)
    source: str | None = None

    def target(self, name: str | None, revision: int | None, digest: str | None) -> Record:
        """The record, if it is still as the caller last saw it."""
        if not name or revision is None or not digest:
            raise refusal("invalid", "a change needs id, expectedRevision and expectedHash")
        record = require(self.visit, name)
        if record.revision != revision or len(digest) < 16 or not record.hash.startswith(digest):
            message = f"{name} is now at revision {record.revision}, with the hash {record.hash}"
            raise refusal("stale", message, "Read it again, and make the change to that.")
        return record

    def create(self, kind: str, front: Json, body: str, name: str | None = None) -> Change:
        name = name or str(uuid.uuid4())
        own = {
            "format": FORMAT, "id": name, "revision": 1, "kind": kind, "title": front.get("title"),
            "scope": msgspec.to_builtins(self.visit.partition.scope),
            "recorded_at": self.now, "updated_at": self.now, "lifecycle": "active",
        }  # fmt: skip
        rest = {key: value for key, value in front.items() if key not in own}
        self.changes[name] = Change(None, own | rest, body, "new")
        return self.changes[name]

    def edit(self, record: Record, label: str = "updated") -> Change:
        if record.id not in self.changes:
            text = self.visit.partition.text(record)
            front, body = split(text)
            recorded = record.front.recorded_at
            now = recorded if (instant(recorded) or 0) > (instant(self.now) or 0) else self.now
            own = {
                "revision": record.revision + 1,
                "updated_at": now,
                "lifecycle": record.lifecycle,
            }
            self.changes[record.id] = Change(
                record, msgspec.to_builtins(front) | own, body, label, text
            )
        return self.changes[record.id]

    def stamp(self, reason: str) -> Json:
        return {
            "reason": reason,
            "at": self.now,
            "actor": self.visit.caller.agent,
            "request_id": self.request,
        }

    def retain(self, path: str, content: bytes, attribution: str) -> Json:
        """Keeps a text as an original, and gives the citation of all of it."""
        self.originals[path] = content
        return {"path": path, "sha256": sha256(content).hexdigest(), "attribution": attribution}


def require(visit: Visit, name: str) -> Record:
    if name in visit.catalog.blocked:
        raise refusal(
            "conflict",
            f"{name} is part of a publication in conflict",
            "A person ends it with: thoughtgraph vault resolve",
        )
    record = visit.catalog.find(name)
    if record is None:
        raise NotFoundError("vault.not-found", f"no one record has the id {name[:100]!r}")
    return record


def publish(
    visit: Visit,
    operation: str,
    given: Write,
    build: Callable[[Draft], Json | None],
    *,
    needs: tuple[str, ...] = (),
    dry_run: bool = False,
) -> Json:
    """`build` fills the draft, or returns the answer itself.

    `needs` are the fences that must be given.
    """
    visit.require_writable()
    partition, store = visit.partition, visit.store
    intent = sha256(
        canonical([operation, msgspec.to_builtins(given)]).encode(errors="replace")
    ).hexdigest()
    request = request_id_of(visit, given, intent)
    with partition.ledger.read() as db:
        earlier = history.publication(db, partition.id, "request", request)
    waiting = next(
        (
            plan
            for plan in store.journal.plans()
            if plan.published.partition == partition.id and plan.request == request
        ),
        None,
    )
    if earlier := earlier or (waiting.published if waiting else None):
        if earlier.intent != intent:
            raise refusal(
                "request-reused",
                f"the requestId {request} was used for another request",
                "Use a new one.",
            )
        return waiting.receipt() if waiting else earlier.receipt | {"git": store.git.state()}

    _check_fences(visit, given, () if dry_run else needs)
    draft = Draft(visit, request, format_time(partition.ledger.rules.clock()))
    if (answer := build(draft)) is not None:
        return answer
    files, records = _files(draft)
    if rejected := _check(draft, records, files):
        return {
            "requestId": request,
            "state": "rejected",
            "operation": operation,
            "indexed": False,
            **rejected,
        }
    items = [
        {
            "id": r.id,
            "path": r.path,
            "revision": r.revision,
            "hash": r.hash,
            "link": visit.link(r.id, r.front.title),
        }
        for r in records.values()
    ]
    for item, key in zip(items, draft.extra.pop("keys", ()), strict=False):
        item["key"] = key
    receipt = {
        "requestId": request,
        "state": "published",
        "operation": operation,
        **items[0],
        "at": draft.now,
    }
    receipt |= {"message": "Saved.", "indexed": True, "items": items} | draft.extra
    if dry_run:
        return {
            "state": "dry-run",
            "operation": operation,
            "message": "Nothing was changed.",
        } | draft.extra
    published = Published(
        partition=partition.id, request=request, intent=intent, receipt=receipt, source=draft.source
    )
    plan = Plan(
        partition.root.name,
        operation,
        partition.ledger.rules.clock(),
        visit.caller,
        published,
        files,
    )
    store.journal.accept(plan)
    return receipt | {"git": store.git.state()} if _finish(visit, plan) else plan.receipt()


def resolve(visit: Visit, request: str, *, keep_ours: bool) -> Json:
    """Ends a conflict, with the publication's files or with what was found in their place."""
    partition, journal = visit.partition, visit.store.journal
    plans = [
        plan
        for plan in journal.plans()
        if plan.conflicts and plan.published.partition == partition.id
    ]
    plans = [plan for plan in plans if plan.request.startswith(request) or request in plan.records]
    if len(plans) != 1:
        raise NotFoundError(
            "vault.not-found",
            f"no one conflict has the id {request!r}",
            "Run: thoughtgraph vault check",
        )
    (plan,) = plans
    for path, content in journal.settle(plan, partition, keep_ours=keep_ours):
        _keep_displaced(visit, plan, path, content)
    partition.catalog.blocked -= plan.records
    partition.look_again(plan.records)
    if keep_ours:
        plan.conflicts = []
        journal.accept(plan)
        return plan.published.receipt if _finish(visit, plan) else plan.receipt()
    plan.published.receipt |= {
        "state": "rejected",
        "message": "Given up for a change that was made meanwhile.",
    }
    partition.ledger.append(
        [
            Event(
                plan.published,
                plan.at,
                "vault",
                f"{partition.id} {plan.request}",
                plan.caller.agent,
            )
        ]
    )
    journal.discard(plan, partition)
    partition.refresh(thorough=True)
    return plan.published.receipt


def _finish(visit: Visit, plan: Plan) -> bool:
    if not visit.store.journal.finish(plan, visit.partition):
        return False
    visit.partition.look_again(plan.records)
    visit.partition.take_in(file.path for file in plan.files)
    visit.store.checkpoint(visit.partition)
    return True


def _keep_displaced(visit: Visit, plan: Plan, path: str, content: bytes) -> None:
    """What loses a conflict is kept beside the vault."""
    paths.make_folders(
        visit.partition.root, kept := f"{paths.HISTORY}/displaced/{plan.request}/{path}"
    )
    (visit.partition.root / kept).write_bytes(content)
    plan.published.receipt.setdefault("displaced", []).append(kept)


def request_id_of(visit: Visit, given: Write, intent: str) -> str:
    if given.request_id is None:
        caller = visit.caller
        retry = f"{caller.agent} {caller.session} {caller.call_id} {intent}"
        return str(uuid.uuid5(uuid.NAMESPACE_OID, retry) if caller.call_id else uuid.uuid4())
    if not _UUID.fullmatch(given.request_id):
        raise refusal("invalid", "requestId must be a UUID in lower case")
    return given.request_id


def _check_fences(visit: Visit, given: Write, needs: tuple[str, ...]) -> None:
    for need, key, stated, actual in (
        ("vault", "expectedVaultId", given.expected_vault_id, visit.store.id),
        (
            "vocabulary",
            "expectedOntologyFingerprint",
            given.expected_ontology_fingerprint,
            visit.catalog.vocabulary.fingerprint,
        ),
    ):
        if stated is None and need in needs and visit.provenance == "agent":
            raise refusal("invalid", f"this write needs {key}", "vault_status gives it.")
        if stated is not None and (len(stated) < 16 or not (actual or "").startswith(stated)):
            raise refusal("stale", f"{key} does not match: the {need} is now {actual}")


def _files(draft: Draft) -> tuple[list[PlannedFile], dict[str, Record]]:
    visit, partition = draft.visit, draft.visit.partition
    files = [PlannedFile(path, None, content) for path, content in draft.originals.items()]
    records: dict[str, Record] = {}
    partition.catalog.originals.proposed = draft.originals
    try:
        for name, change in draft.changes.items():
            front = (
                change.front
                if change.old
                else {k: v for k, v in change.front.items() if v is not None}
            )
            path = (
                change.old.path if change.old else change.path or _new_path(visit, front, records)
            )
            try:
                text = (
                    edited(change.old_text, front, change.body)
                    if change.old
                    else compose(front, change.body)
                )
                record = records[path] = partition.parse(path, text_of(text.encode()))
            except (RecordError, UnicodeError) as error:
                raise refusal("invalid", f"{front.get('title') or name}: {error}") from None
            old = paths.read_inside(partition.root, path, MAX_BYTES) if change.old else None
            if change.old and hash_of(text_of(old or b"")) != change.old.hash:
                raise StaleError(path)
            revised = Revised.of(partition.id, record, text, visit.provenance, change.label)
            revised.request, revised.revives = draft.request, change.revives
            files.append(PlannedFile(path, old, text.encode(), revised))
    finally:
        partition.catalog.originals.proposed = {}
    for file in files:
        try:
            paths.inside(partition.root, file.path)
        except paths.UnsafePathError as error:
            raise refusal("invalid", str(error)) from None
    return files, records


def _check(draft: Draft, records: dict[str, Record], files: list[PlannedFile]) -> Json | None:
    """Tries the records in the catalog, as it would be afterwards. Returns a rejection by size."""
    catalog = draft.visit.catalog
    before = {path: catalog.content_at(path) for path in records}
    catalog.originals.proposed = draft.originals
    try:
        catalog.apply(records)
        for record, change in zip(records.values(), draft.changes.values(), strict=True):
            if not change.checked:
                continue
            for code, _, message in catalog.faults.get(record.path, ()):
                if code not in WARNINGS or code == "invalid-recall":
                    raise refusal(code, f"{record.front.title}: {message}")
            for name in set(record.references) - set(change.old.references if change.old else ()):
                if state := catalog.hidden().get(name):
                    raise refusal(
                        "broken-reference",
                        f"{record.front.title} refers to {name}, which is {state}",
                    )
            if rejection := budget.rejection(draft.visit, record, change.body, change.old_text):
                return rejection
    finally:
        catalog.originals.proposed = {}
        catalog.apply(before)
    return None


def _new_path(visit: Visit, front: Json, taken: dict[str, Record]) -> str:
    definition = visit.catalog.vocabulary.definitions.get(
        str(front.get("type") or front.get("label"))
    )
    folder = "claims/" if front["kind"] == "claim" or definition is None else definition.directory
    stem, name = file_stem(str(front.get("title") or "")), front["id"]
    for path in (
        f"{folder}{stem}{f'-{name[:n]}' if n else ''}.md" for n in (0, *range(8, len(name) + 4, 4))
    ):
        free = paths.signature_of(visit.partition.root, path) is None and not visit.catalog.having(
            "path", normal(path)[:-3]
        )
        if free and path not in taken:
            return path
    raise refusal("invalid", f"no file name is free for {stem}")
