"""Ends a conflict: a file was changed by someone else while a publication was being written."""

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.errors import NotFoundError
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.write.publication import carry_out


def resolve(context: VaultContext, name: str, *, keep_ours: bool) -> Json:
    """`name` is the start of the request's id, or the id of one of its records."""
    partition, journal = context.partition, context.store.journal
    plans = [
        plan
        for request, plan in journal.waiting(partition).items()
        if plan.conflicts and (request.startswith(name) or name in plan.records)
    ]
    if len(plans) != 1:
        message = f"no one conflict has the id {name!r}"
        raise NotFoundError("vault.not-found", message, "Run: thoughtgraph vault check")
    (plan,) = plans
    receipt = plan.published.receipt
    partition.catalog.blocked -= plan.records
    partition.look_again(plan.records)
    if not keep_ours:
        receipt.update(state="rejected", message="Given up for a change that was made meanwhile.")
        journal.give_up(plan, partition)
        partition.refresh(thorough=True)
        return receipt
    for path, content in journal.overrule(plan, partition).items():
        kept = f"{paths.HISTORY}/displaced/{plan.request}/{path}"
        write_whole(paths.make_folders(partition.root, kept), content)
        receipt.setdefault("displaced", []).append(kept)
    return carry_out(context, plan)
