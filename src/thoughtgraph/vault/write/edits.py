"""Changes to part of a record: its body, a section, its annotations, its citations, its recall."""

from typing import Annotated, Literal

import msgspec

from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Reason, Write
from thoughtgraph.vault.format.evidence import descriptor_of, descriptor_path
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.records import Record, length, normal, sliced
from thoughtgraph.vault.format.schema import ANNOTATIONS, Citation
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.catalog import Catalog
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write import page_size
from thoughtgraph.vault.write.drafts import Change, Draft
from thoughtgraph.vault.write.new_records import MOST_BODY, add, citations_in
from thoughtgraph.vault.write.publication import Fences, publish


class Destination(Arguments, kw_only=True):
    """A new page's title and type, or a connected page as it was last read."""

    title: str | None = None
    type: str | None = None
    id: str | None = None
    expected_revision: int | None = None
    expected_hash: str | None = None


class Edit(Write, kw_only=True):
    """The arguments of `vault_edit`."""

    id: str
    expected_revision: int
    expected_hash: str
    op: Literal["body", "extract", "annotate", "evidence", "recall"]
    reason: Reason | None = None
    start: int | None = None
    end: int | None = None
    text: Annotated[str, msgspec.Meta(max_length=MOST_BODY)] = ""
    heading: str | None = None
    summary: str = ""
    destination: Destination | None = None
    annotations: Json = {}
    entities: list[str] | None = None
    evidence: list[Json] | None = None
    form: Literal["compact", "expanded"] | None = None
    recall: Json | None = None
    dry_run: bool = False


def edit(context: VaultContext, given: Edit) -> Json:
    operation, apply = _OPERATIONS[given.op]
    needs: Fences = () if given.op in ("annotate", "recall") else ("vault", "vocabulary")

    def build(draft: Draft) -> None:
        record = draft.target(given.id, given.expected_revision, given.expected_hash)
        if record.lifecycle != "active":
            raise refusal("invalid", f"{record.id} is {record.lifecycle}")
        if given.op in ("body", "extract") and record.front.kind != "page":
            raise refusal(
                "invalid", "only a page's body is edited", "Correct a claim with vault_lifecycle."
            )
        if given.op in ("body", "annotate") and not given.reason:
            raise refusal("invalid", "this edit needs a reason")
        apply(draft, record, draft.edit(record), given)

    return publish(context, operation, given, build, needs=needs, dry_run=given.dry_run)


def _body(draft: Draft, page: Record, change: Change, given: Edit) -> None:
    body, start, end = change.body, given.start, given.end
    if start is None or end is None or not 0 <= start <= end <= length(body):
        raise refusal("invalid", f"start and end must be in order, from 0 to {length(body)}")
    before, after = sliced(body, 0, start), sliced(body, end)
    if length(before) != start or length(after) != length(body) - end:
        raise refusal("invalid", "start or end is in the middle of a character")
    change.body = before + given.text + after
    change.front["body_change"] = {
        "reason": given.reason,
        "request_id": draft.request,
        "at": draft.now,
    }


def _extract(draft: Draft, page: Record, change: Change, given: Edit) -> None:
    body, wanted = change.body, normal((given.heading or "").lstrip("#"))
    found = [section for section in page_size.sections(body) if normal(section.heading) == wanted]
    if len(found) != 1 or not given.summary.strip():
        message = f"heading must name one section ({len(found)} match), and summary is needed"
        raise refusal("invalid", message)
    (section,) = found
    moved, place = body[section.start : section.end], given.destination or Destination()
    if place.id is None:
        title, page_type = place.title or section.heading, place.type or page.type
        other = add(draft, "page", {"title": title, "type": page_type, "body": moved})
    else:
        target = draft.target(place.id, place.expected_revision, place.expected_hash)
        if target.front.kind != "page" or not _are_connected(draft.context.catalog, page, target):
            message = "the destination must be a new page, or one that is connected to this"
            raise refusal("invalid", message)
        other = draft.edit(target)
        other.body = f"{other.body.rstrip()}\n\n{moved}"
    other.cite(change.front.get("evidence") or [])
    label = "".join(letter for letter in str(other.front["title"]) if letter not in "[]|\n")
    summary = f"{given.summary.strip()} [[{other.front['id']}|{label}]]"
    change.body = f"{body[: section.heading_end]}\n\n{summary}\n\n{body[section.end :]}"


def _are_connected(catalog: Catalog, page: Record, other: Record) -> bool:
    edges = [r for r in catalog.having("refers", page.id) if r.front.kind == "relationship"]
    related = other is not page and any(other.id in edge.pages for edge in edges)
    return related or other in catalog.linked(page) + catalog.backlinks(page)


def _annotate(draft: Draft, record: Record, change: Change, given: Edit) -> None:
    if unknown := given.annotations.keys() - set(ANNOTATIONS):
        remedy = f"They are: {', '.join(ANNOTATIONS)}."
        raise refusal("invalid", f"{min(unknown)} is not an annotation", remedy)
    change.assign(**given.annotations)
    if given.entities is not None:
        if record.front.kind != "claim":
            raise refusal("invalid", "only a claim's entities are replaced here")
        change.assign(entities=given.entities)
    change.cite((given.evidence or []) + citations_in(given.annotations))
    change.assign(annotation_change=draft.stamp(given.reason or ""))


def _evidence(draft: Draft, record: Record, change: Change, given: Edit) -> None:
    citations = record.citations
    if given.evidence is not None:
        if record.front.kind != "page":
            message = "only a page's citations are replaced"
            raise refusal("invalid", message, "Correct a claim instead.")
        try:
            stated = msgspec.convert(given.evidence, list[Citation])
            citations = [draft.context.catalog.originals.expanded(each) for each in stated]
        except ValueError as error:
            raise refusal("invalid-evidence", f"evidence: {error}") from None
    if given.form == "compact":
        citations = [_compact(draft, citation) for citation in citations]
    draft.extra["evidence"] = msgspec.to_builtins(citations)
    change.assign(evidence=draft.extra["evidence"])


def _compact(draft: Draft, citation: Citation) -> Citation:
    """What it says of the file moves to a descriptor, which is published with it."""
    source, content = descriptor_of(citation)
    if paths.signature_of(draft.context.partition.root, descriptor_path(source)) is None:
        draft.originals[descriptor_path(source)] = content
    start, end = citation.start_line, citation.end_line
    return Citation(source=source, start_line=start, end_line=end, quote=citation.quote)


def _recall(draft: Draft, record: Record, change: Change, given: Edit) -> None:
    if not draft.context.is_private or record.front.assertion_origin in (
        "source",
        "agent_inference",
    ):
        message = "recall is for private records, and not for claims from a source or an inference"
        raise refusal("invalid", message)
    approval = {"approved_by": "owner-private", "approved_at": draft.now}
    change.assign(recall=given.recall | approval if given.recall else None)


_OPERATIONS = {
    "body": ("edit_body", _body),
    "extract": ("extract_section", _extract),
    "annotate": ("annotate", _annotate),
    "evidence": ("reconcile_evidence", _evidence),
    "recall": ("recall", _recall),
}
