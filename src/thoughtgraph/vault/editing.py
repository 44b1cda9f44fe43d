"""Changes to part of a record: its body, a section, its annotations, its citations, its recall."""

from typing import Annotated, Literal

import msgspec

from thoughtgraph.vault import budget, paths
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.evidence import descriptor_of, descriptor_path
from thoughtgraph.vault.frontmatter import Json
from thoughtgraph.vault.publishing import Arguments, Change, Draft, Reason, Targeted, publish
from thoughtgraph.vault.records import Record, length, normal, sliced
from thoughtgraph.vault.schema import ANNOTATIONS, Citation
from thoughtgraph.vault.store import refusal
from thoughtgraph.vault.writing import MOST_BODY, add, assign, citations_in, cite


class Destination(Arguments, kw_only=True):
    """A new page's title and type, or a connected page as it was last read."""

    title: str | None = None
    type: str | None = None
    id: str | None = None
    expected_revision: int | None = None
    expected_hash: str | None = None


class Edit(Targeted, kw_only=True):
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


def edit(visit: Visit, given: Edit) -> Json:
    operation, apply, fenced = _OPERATIONS[given.op]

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

    return publish(
        visit,
        operation,
        given,
        build,
        needs=("vault", "vocabulary") if fenced else (),
        dry_run=given.dry_run,
    )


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
    body, place, catalog = change.body, given.destination or Destination(), draft.visit.catalog
    found = [
        each
        for each in budget.sections(body)
        if normal(each[0]) == normal((given.heading or "").lstrip("#"))
    ]
    if len(found) != 1 or not given.summary.strip():
        raise refusal(
            "invalid", f"heading must name one section ({len(found)} match), and summary is needed"
        )
    ((heading, start, line_end, end),) = found
    if place.id is None:
        front = {
            "title": place.title or heading,
            "type": place.type or page.type,
            "body": body[start:end],
        }
        other = add(draft, "page", front)
    else:
        target = draft.target(place.id, place.expected_revision, place.expected_hash)
        connected = catalog.linked(page) + catalog.backlinks(page)
        edges = [
            edge.pages
            for edge in catalog.having("refers", page.id)
            if edge.front.kind == "relationship"
        ]
        if (
            target.front.kind != "page"
            or target is page
            or not (target in connected or any(target.id in e for e in edges))
        ):
            raise refusal(
                "invalid", "the destination must be a new page, or one that is connected to this"
            )
        other = draft.edit(target)
        other.body = f"{other.body.rstrip()}\n\n{body[start:end]}"
    cite(other, change.front.get("evidence") or [])
    label = "".join(c for c in str(other.front["title"]) if c not in "[]|\n")
    change.body = (
        f"{body[:line_end]}\n\n{given.summary.strip()}"
        f" [[{other.front['id']}|{label}]]\n\n{body[end:]}"
    )


def _annotate(draft: Draft, record: Record, change: Change, given: Edit) -> None:
    if unknown := given.annotations.keys() - set(ANNOTATIONS):
        raise refusal(
            "invalid",
            f"{min(unknown)} is not an annotation",
            f"They are: {', '.join(ANNOTATIONS)}.",
        )
    if given.entities is not None and record.front.kind != "claim":
        raise refusal("invalid", "only a claim's entities are replaced here")
    assign(
        change, given.annotations | ({} if given.entities is None else {"entities": given.entities})
    )
    cite(change, (given.evidence or []) + citations_in(given.annotations))
    change.front["annotation_change"] = draft.stamp(given.reason or "")


def _evidence(draft: Draft, record: Record, change: Change, given: Edit) -> None:
    if given.evidence is not None and record.front.kind != "page":
        raise refusal("invalid", "only a page's citations are replaced", "Correct a claim instead.")
    try:
        originals = draft.visit.catalog.originals
        citations = (
            record.citations
            if given.evidence is None
            else [originals.expanded(c) for c in msgspec.convert(given.evidence, list[Citation])]
        )
    except ValueError as error:
        raise refusal("invalid-evidence", f"evidence: {error}") from None
    written = [msgspec.to_builtins(each) for each in citations]
    for citation, shown in zip(citations, written, strict=True) if given.form == "compact" else ():
        source, content = descriptor_of(citation)
        if paths.signature_of(draft.visit.partition.root, descriptor_path(source)) is None:
            draft.originals[descriptor_path(source)] = content
        passage = {key: shown[key] for key in ("start_line", "end_line", "quote") if key in shown}
        shown.clear()
        shown |= {"source": source, **passage}
    assign(change, {"evidence": written})
    draft.extra["evidence"] = written


def _recall(draft: Draft, record: Record, change: Change, given: Edit) -> None:
    if not draft.visit.is_private or record.front.assertion_origin in ("source", "agent_inference"):
        raise refusal(
            "invalid",
            "recall is for private records, and not for claims from a source or an inference",
        )
    assign(
        change,
        {
            "recall": given.recall
            and given.recall | {"approved_by": "owner-private", "approved_at": draft.now}
        },
    )


_OPERATIONS = {
    "body": ("edit_body", _body, True),
    "extract": ("extract_section", _extract, True),
    "annotate": ("annotate", _annotate, False),
    "evidence": ("reconcile_evidence", _evidence, True),
    "recall": ("recall", _recall, False),
}
