"""Drafts a correction that gives only the new words: the rest comes from the record itself."""

from thoughtgraph.vault.format.frontmatter import split
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.claims import source_keys, title_of
from thoughtgraph.vault.write.drafts import Change, Draft

# What a corrected claim is still about. Its dates are part of what was said, and so do not carry.
_INHERITED = ("claim_kind", "entities", "subject_hint", "owner", "tags", "aliases", "remembered")


def reword_page(
    draft: Draft, page: Record, text: str, passage: str | None, reason: str, *, seen: bool
) -> None:
    """`seen` says that the caller named the page's revision."""
    is_own = page.revision == 1 or page.writer == draft.context.caller.agent
    if passage is None and not (seen or is_own):
        message = f"{page.id} has been edited by someone else, and is at revision {page.revision}"
        remedy = "Name the `passage` to replace, or read the page and give its expectedRevision."
        raise refusal("stale", message, remedy)
    change = draft.edit(page, "corrected")
    change.body = _replaced(change.body.replace("\r\n", "\n"), passage, text)
    change.assign(body_change=draft.stamp(reason))
    change.reason = reason


def reworded_claim(
    draft: Draft,
    claim: Record,
    text: str,
    passage: str | None,
    attribution: str | None,
    excerpt: str | None,
) -> Change:
    """The claim that replaces this one. It never borrows the old words' evidence or speaker."""
    if claim.front.kind != "claim":
        raise refusal("invalid", "a relationship is corrected with `replacement`, not with `text`")
    body = _replaced(claim.text, passage, text).strip()
    old = split(draft.context.partition.text(claim))[0]
    front = {"title": title_of(body)} | {key: old.get(key) for key in _INHERITED}
    origin = "source" if attribution else "agent_inference"
    front |= source_keys(draft, origin, attribution, excerpt or body)
    return draft.create("claim", front, body + "\n")


def _replaced(body: str, passage: str | None, text: str) -> str:
    if passage is None:
        if not text.strip():
            raise refusal("invalid", "text is blank", "To take a note back, withdraw it.")
        return text
    passage = passage.replace("\r\n", "\n")
    if (count := body.count(passage)) != 1 or not passage:
        message = f"the passage must be in the note exactly once, and is there {count} times"
        raise refusal("invalid", message, "Read the note, and quote its words exactly.")
    return body.replace(passage, text)
