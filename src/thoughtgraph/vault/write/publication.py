"""Publishes the records that one request changes: checked together, and saved all or none."""

import re
import uuid
from collections.abc import Callable
from hashlib import sha256
from typing import Literal

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Write
from thoughtgraph.vault.format.evidence import canonical
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.storage.history import Published
from thoughtgraph.vault.storage.journal import Plan
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.drafts import Draft, stands_for
from thoughtgraph.vault.write.stage import Staged, stage

Fences = tuple[Literal["vault", "vocabulary"], ...]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def publish(
    context: VaultContext,
    operation: str,
    given: Write,
    build: Callable[[Draft], Json | None],
    *,
    needs: Fences = (),
    dry_run: bool = False,
) -> Json:
    """Returns the receipt.

    `build` fills the draft, or returns the answer itself. `needs` are the preconditions that an
    agent must give.
    """
    context.require_writable()
    partition, clock = context.partition, context.partition.ledger.config.clock
    asked = canonical([operation, msgspec.to_builtins(given)])
    intent = sha256(asked.encode(errors="replace")).hexdigest()
    request = request_id_of(context, given, intent)
    if earlier := _earlier_receipt(context, request, intent):
        return earlier

    check_fences(context, given, () if dry_run else needs)
    draft = Draft(context, request, format_time(clock()))
    if (answer := build(draft)) is not None:
        return answer
    staged = stage(draft)
    about = {"requestId": request, "operation": operation}
    if staged.rejection:
        return {"state": "rejected", **about, "indexed": False, **staged.rejection}
    if dry_run:
        message = "Nothing was changed."
        return {"state": "dry-run", "operation": operation, "message": message, **draft.extra}

    receipt = {"state": "published", **about, **_saved(draft, staged), **draft.extra}
    published = Published(
        partition=partition.id, request=request, intent=intent, receipt=receipt, source=draft.source
    )
    plan = Plan(partition.root.name, operation, clock(), context.caller, published, staged.files)
    return carry_out(context, plan)


def carry_out(context: VaultContext, plan: Plan) -> Json:
    """Writes a plan's files. After a crash, the next process finishes it from the journal."""
    partition, store = context.partition, context.store
    store.journal.accept(plan)
    if not store.journal.finish(plan, partition):
        return plan.receipt()
    partition.look_again(plan.records)
    partition.take_in(file.path for file in plan.files)
    store.checkpoint(partition)
    return plan.published.receipt | {"git": store.git.state()}


def request_id_of(context: VaultContext, given: Write, intent: str) -> str:
    """The write's request id. If none is given, a host's retry of a call gets the same id."""
    if given.request_id is None:
        caller = context.caller
        retry = f"{caller.agent} {caller.session} {caller.call_id} {intent}"
        return str(uuid.uuid5(uuid.NAMESPACE_OID, retry) if caller.call_id else uuid.uuid4())
    if not _UUID.fullmatch(given.request_id):
        raise refusal("invalid", "requestId must be a UUID in lower case")
    return given.request_id


def check_fences(context: VaultContext, given: Write, needs: Fences = ()) -> None:
    fingerprint = context.catalog.vocabulary.fingerprint
    for fence, key, stated, actual in (
        ("vault", "expectedVaultId", given.expected_vault_id, context.store.id),
        (
            "vocabulary",
            "expectedOntologyFingerprint",
            given.expected_ontology_fingerprint,
            fingerprint,
        ),
    ):
        if stated is None and fence in needs and context.provenance == "agent":
            raise refusal("invalid", f"this write needs {key}", "vault_status gives it.")
        if stated is not None and not stands_for(stated, actual):
            raise refusal("stale", f"{key} does not match: the {fence} is now {actual}")


def _earlier_receipt(context: VaultContext, request: str, intent: str) -> Json | None:
    partition = context.partition
    with partition.ledger.read() as db:
        done = history.publication(db, partition.id, "request", request)
    waiting = context.store.journal.waiting(partition).get(request)
    earlier = waiting.published if waiting else done
    if earlier is None:
        return None
    if earlier.intent != intent:
        message = f"the requestId {request} was used for another request"
        raise refusal("request-reused", message, "Use a new one.")
    return waiting.receipt() if waiting else earlier.receipt | {"git": context.store.git.state()}


def _saved(draft: Draft, staged: Staged) -> Json:
    items = []
    for record, change in zip(staged.records.values(), draft.changes.values(), strict=True):
        link = draft.context.link(record.id, record.front.title)
        items.append(record.citation() | {"link": link})
        if change.key:
            items[-1]["key"] = change.key
    return {**items[0], "at": draft.now, "message": "Saved.", "indexed": True, "items": items}
