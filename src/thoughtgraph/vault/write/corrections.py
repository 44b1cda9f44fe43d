"""Corrects or withdraws a note in one call, with no revision, hash or fingerprint to look up."""

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.write.lifecycle import Transition, transition


def withdraw_note(context: VaultContext, name: str, reason: str) -> Json:
    """Retracts the record with that id or title. Returns the receipt."""
    return transition(context, Transition(op="withdraw", id=name, reason=reason))


def correct_note(
    context: VaultContext,
    name: str,
    text: str,
    reason: str,
    *,
    passage: str | None = None,
    attribution: str | None = None,
    excerpt: str | None = None,
    expected_revision: int | None = None,
) -> Json:
    """Gives the record with that id or title a new text, or puts the text in place of `passage`.

    A claim is superseded by a new claim, and a page gains a revision. Without `attribution`, the
    new claim is marked as the agent's own inference. Returns the receipt.
    """
    given = Transition(
        op="correct",
        id=name,
        text=text,
        reason=reason,
        passage=passage,
        attribution=attribution,
        excerpt=excerpt,
        expected_revision=expected_revision,
    )
    return transition(context, given)
