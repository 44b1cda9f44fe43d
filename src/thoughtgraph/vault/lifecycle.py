"""Correcting, withdrawing, superseding, merging and restoring. Nothing is ever erased."""

from typing import Annotated, Literal

import msgspec

from thoughtgraph.vault import history
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.frontmatter import Json, split
from thoughtgraph.vault.publishing import Arguments, Draft, Reason, Write, publish, require
from thoughtgraph.vault.records import Record
from thoughtgraph.vault.store import refusal
from thoughtgraph.vault.writing import add, assign, cite

_MOST_LISTED = 100
_CITATION_KEYS = ("path", "sha256", "start_line", "end_line")
# What a restored record keeps from today, and not from its past.
_OF_TODAY = ("revision", "updated_at", "scope", "lifecycle", "supersedes", "merged_from")


class Target(Arguments, kw_only=True):
    id: str
    expected_revision: int
    expected_hash: str


class Transition(Write, kw_only=True):
    op: Literal["correct", "withdraw", "supersede", "merge", "unmerge", "restore"]
    reason: Reason
    id: str | None = None
    expected_revision: int | None = None
    expected_hash: str | None = None
    replacement: Json | None = None
    # For supersede: the claims to retire, if there are several, and the claim that stands.
    targets: Annotated[list[Target], msgspec.Meta(max_length=25)] = []
    by: str | None = None
    undo: bool = False
    # For merge and unmerge: the page that stays.
    into: Target | None = None
    revision: int | None = None
    dry_run: bool = False


def transition(visit: Visit, given: Transition) -> Json:
    def build(draft: Draft) -> None:
        draft.extra["reason"] = given.reason
        if given.op == "supersede":
            targets: list[Target | Transition] = [*given.targets] or [given]
            for each in targets:
                _supersede(
                    draft, draft.target(each.id, each.expected_revision, each.expected_hash), given
                )
        elif given.op == "restore":
            _restore(draft, given)
        else:
            record = draft.target(given.id, given.expected_revision, given.expected_hash)
            draft.extra["targetId"] = record.id
            {"correct": _correct, "withdraw": _withdraw, "merge": _merge, "unmerge": _unmerge}[
                given.op
            ](draft, record, given)

    needs = ("vocabulary",) if given.op == "correct" else ()
    return publish(visit, given.op, given, build, needs=needs, dry_run=given.dry_run)


def _end(
    draft: Draft, record: Record, given: Transition, state: str, label: str, **more: object
) -> None:
    change = draft.edit(record, label)
    change.front |= {"lifecycle": state, "lifecycle_change": draft.stamp(given.reason), **more}
    change.checked = state == "merged"


def _note_impact(draft: Draft, record: Record) -> dict[Record, bool]:
    hidden = draft.visit.catalog.dependents(record.id)
    items = [
        {"id": each.id, "title": each.front.title, "kind": each.front.kind, "direct": direct}
        for each, direct in sorted(hidden.items(), key=lambda pair: (not pair[1], pair[0].id))
    ]
    message = f"{len(items)} other records depend on it, and are hidden with it. None is repaired."
    draft.extra["impact"] = {"items": items[:_MOST_LISTED], "total": len(items), "message": message}
    return hidden


def _withdraw(draft: Draft, record: Record, given: Transition) -> None:
    if record.lifecycle == "withdrawn":
        raise refusal("invalid", f"{record.id} is already withdrawn")
    _note_impact(draft, record)
    _end(draft, record, given, "withdrawn", "withdrawn")


def _correct(draft: Draft, record: Record, given: Transition) -> None:
    kind, replacement = record.front.kind, dict(given.replacement or {})
    if kind == "page" or record.lifecycle != "active" or not draft.visit.catalog.is_valid(record):
        raise refusal(
            "invalid",
            "only a valid, active claim or relationship is corrected",
            "Edit a page with vault_write.",
        )
    _note_impact(draft, record)
    if replacement or not given.dry_run:
        if replacement.pop("kind", kind) != kind or not replacement:
            raise refusal("invalid", f"replacement must be a {kind}")
        inner = replacement.pop("input", {})
        new = add(draft, kind, replacement | (inner if isinstance(inner, dict) else {}))
        new.front["supersedes"] = record.id
        draft.extra["replacementId"] = new.front["id"]
    _end(
        draft,
        record,
        given,
        "superseded",
        "corrected",
        superseded_by=draft.extra.get("replacementId"),
    )


def _supersede(draft: Draft, claim: Record, given: Transition) -> None:
    catalog = draft.visit.catalog
    if given.undo:
        successor = catalog.find(claim.successor or "")
        if claim.lifecycle != "superseded" or (
            successor and successor.front.supersedes == claim.id
        ):
            raise refusal(
                "invalid", f"{claim.id} was not retired by supersede, so that cannot be undone"
            )
        change = draft.edit(claim)
        assign(
            change,
            {
                "lifecycle": "active",
                "superseded_by": None,
                "lifecycle_change": draft.stamp(given.reason),
            },
        )
        change.revives = True
        return
    standing = catalog.current(given.by or "")
    if (
        standing is None
        or standing is claim
        or {claim.front.kind, standing.front.kind} != {"claim"}
        or claim.lifecycle != "active"
    ):
        raise refusal(
            "invalid", "supersede retires active claims, and `by` is another, current claim"
        )
    ours, theirs = ({catalog.survivor(name) for name in each.pages} for each in (claim, standing))
    if not (ours & theirs) - {None} or standing in _note_impact(draft, claim):
        raise refusal(
            "invalid",
            f"{claim.id} must share a linked page with {standing.id}, which may not depend on it",
        )
    draft.extra["replacementId"] = standing.id
    _end(draft, claim, given, "superseded", "corrected", superseded_by=standing.id)


def _survivor(draft: Draft, given: Transition, name: str | None = None) -> Record:
    if given.into is not None:
        return draft.target(given.into.id, given.into.expected_revision, given.into.expected_hash)
    if name is None:
        raise refusal(
            "invalid", "merge needs `into`: the id, revision and hash of the page that stays"
        )
    return require(draft.visit, name)


def _merge(draft: Draft, absorbed: Record, given: Transition) -> None:
    kept, catalog = _survivor(draft, given), draft.visit.catalog
    pair = (kept, absorbed)
    if (
        kept is absorbed
        or kept.type != absorbed.type
        or not all(p.front.kind == "page" and catalog.is_current(p) for p in pair)
    ):
        raise refusal("invalid", "merge takes two different current pages of one type")
    change, ours, theirs = draft.edit(kept), kept.front, absorbed.front
    citations = [each for each in absorbed.citations if each not in kept.citations]
    added: Json = {
        "aliases": [
            name
            for name in dict.fromkeys([theirs.title, *theirs.aliases])
            if name not in (ours.title, *ours.aliases)
        ],
        "tags": [tag for tag in theirs.tags if tag not in ours.tags],
        "fields": [name for name in theirs.fields if name not in ours.fields],
        "evidence": [_locator(msgspec.to_builtins(each)) for each in citations],
    }
    note = {"id": absorbed.id, "request_id": draft.request, "at": draft.now, "added": added}
    assign(change, {
        "aliases": ours.aliases + added["aliases"], "tags": ours.tags + added["tags"],
        "fields": msgspec.to_builtins(theirs.fields | ours.fields),
        "merged_from": [*change.front.get("merged_from", ()), note][-100:],
    })  # fmt: skip
    cite(change, [msgspec.to_builtins(each) for each in citations])
    _end(draft, absorbed, given, "merged", "merged", merged_into=kept.id)
    draft.extra["merge"] = {"survivorId": kept.id, "absorbedId": absorbed.id, "added": added}


def _unmerge(draft: Draft, absorbed: Record, given: Transition) -> None:
    if absorbed.lifecycle != "merged":
        raise refusal("invalid", f"{absorbed.id} is not merged")
    kept = _survivor(draft, given, absorbed.front.merged_into)
    if kept.id != absorbed.front.merged_into:
        raise refusal("invalid", f"{absorbed.id} was merged into {absorbed.front.merged_into}")
    assign(
        draft.edit(absorbed),
        {"lifecycle": "active", "merged_into": None, "lifecycle_change": draft.stamp(given.reason)},
    )
    change, ours = draft.edit(kept), kept.front
    notes = [note for note in change.front.get("merged_from") or () if isinstance(note, dict)]
    added: Json = next(
        (note.get("added", {}) for note in notes if note.get("id") == absorbed.id), {}
    )
    # A field that has been edited since is the survivor's own now.
    fields = {
        k: v
        for k, v in ours.fields.items()
        if k not in added.get("fields", ()) or v != absorbed.front.fields.get(k)
    }
    pairs = zip(change.front.get("evidence") or (), kept.citations, strict=True)
    assign(change, {
        "aliases": [name for name in ours.aliases if name not in added.get("aliases", ())],
        "tags": [tag for tag in ours.tags if tag not in added.get("tags", ())],
        "fields": msgspec.to_builtins(fields),
        "evidence": [each for each,
            full in pairs if _locator(msgspec.to_builtins(full)) not in added.get("evidence", ())],
        "merged_from": [note for note in notes if note.get("id") != absorbed.id],
    })  # fmt: skip


def _restore(draft: Draft, given: Transition) -> None:
    """A past revision as a new one. It also brings back a record whose file is gone."""
    partition, name = draft.visit.partition, given.id or ""
    with partition.ledger.read() as db:
        past = history.revisions(
            db,
            "partition = ? AND record = ? AND revision = ?",
            partition.id,
            name,
            given.revision,
            order="ASC",
            limit=1,
        )
        text, last = (
            past[0].text(db) if past else None,
            history.known(db, partition.id, [name]).get(name),
        )
    if text is None or last is None:
        raise refusal("invalid", f"{name} has no revision {given.revision}")
    front, body = split(text)
    if last.tombstone or front["lifecycle"] != "active":
        raise refusal(
            "invalid",
            f"{name} is or was {last.tombstone or front['lifecycle']}, and restoring does not"
            " undo that",
        )
    if last.hash is None and not draft.visit.catalog.having("id", name):
        change = draft.create(front["kind"], front, body, name)
        change.front |= {"revision": last.revision + 1, "recorded_at": front["recorded_at"]}
        change.path = None if (partition.root / last.path).exists() else last.path
    else:
        change = draft.edit(draft.target(name, given.expected_revision, given.expected_hash))
        today = {key: change.front[key] for key in _OF_TODAY if key in change.front}
        change.front, change.body = msgspec.to_builtins(front) | today, body
    change.label = "restored"


def _locator(citation: Json) -> Json:
    return {key: citation[key] for key in _CITATION_KEYS if key in citation}
