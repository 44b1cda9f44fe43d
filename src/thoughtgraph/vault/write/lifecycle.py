"""Correcting, withdrawing, superseding, merging and restoring. Nothing is ever erased."""

from typing import Annotated, Literal

import msgspec

from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Count, Reason, Write
from thoughtgraph.vault.format.frontmatter import Json, split
from thoughtgraph.vault.format.records import Record, normal
from thoughtgraph.vault.format.schema import Citation, Sentence
from thoughtgraph.vault.storage import history, paths
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.claims import MOST_EXCERPT
from thoughtgraph.vault.write.drafts import Draft, require
from thoughtgraph.vault.write.new_records import MOST_BODY, add
from thoughtgraph.vault.write.publication import Fences, publish
from thoughtgraph.vault.write.rewording import reword_page, reworded_claim

_MOST_LISTED = 100
_LOCATOR_KEYS = ("path", "sha256", "start_line", "end_line")
# What a restored record keeps from today, and not from its past.
_OF_TODAY = ("revision", "updated_at", "scope", "lifecycle", "supersedes", "merged_from")


class Target(Arguments, kw_only=True):
    """Names a record, with the revision and the hash that the caller last saw."""

    id: str
    expected_revision: int
    expected_hash: str


class Transition(Write, kw_only=True):
    """The arguments of `vault_lifecycle`."""

    op: Literal["correct", "withdraw", "supersede", "merge", "unmerge", "restore"]
    reason: Reason
    id: str | None = None
    expected_revision: int | None = None
    expected_hash: str | None = None
    replacement: Json | None = None
    # For correct, instead of `replacement`: the new words, the old ones that they replace if that
    # is not all of them, and who said so in which words.
    text: Annotated[str, msgspec.Meta(max_length=MOST_BODY)] | None = None
    passage: str | None = None
    attribution: Sentence | None = None
    excerpt: Annotated[str, msgspec.Meta(max_length=MOST_EXCERPT)] | None = None
    # For supersede: the claims to retire, if there are several, and the claim that stands.
    targets: Annotated[list[Target], msgspec.Meta(max_length=25)] = []
    by: str | None = None
    undo: bool = False
    # For merge and unmerge: the page that stays.
    into: Target | None = None
    revision: Count | None = None
    dry_run: bool = False


def transition(context: VaultContext, given: Transition) -> Json:
    rewords = given.op == "correct" and given.text is not None

    def build(draft: Draft) -> None:
        draft.extra["reason"] = given.reason
        if given.op == "restore":
            _restore(draft, given)
        elif given.op == "supersede":
            retire = _revive if given.undo else _supersede
            targets: list[Target | Transition] = [*given.targets] or [given]
            for target in targets:
                retire(draft, _record_of(draft, target), given)
        else:
            in_one_call = given.op == "withdraw" or rewords
            record = _named(draft, given) if in_one_call else _record_of(draft, given)
            draft.extra["targetId"] = record.id
            _OF_ONE_RECORD[given.op](draft, record, given)

    needs: Fences = ("vocabulary",) if given.op == "correct" and not rewords else ()
    return publish(context, given.op, given, build, needs=needs, dry_run=given.dry_run)


def _record_of(draft: Draft, target: Target | Transition) -> Record:
    return draft.target(target.id, target.expected_revision, target.expected_hash)


def _named(draft: Draft, given: Transition) -> Record:
    """Finds the record by id or title, and checks its revision and hash if they are given."""
    catalog, name = draft.context.catalog, given.id or ""
    titled = [each.id for each in catalog.having("name", normal(name)) if catalog.is_current(each)]
    if titled and not catalog.having("id", name):
        if len(titled) > 1:
            raise refusal("ambiguous", f"{name!r} could be {', '.join(titled[:5])}", "Give its id.")
        name = titled[0]
    record = require(draft.context, name)
    revision = record.revision if given.expected_revision is None else given.expected_revision
    return draft.target(name, revision, given.expected_hash or record.hash)


def _move(draft: Draft, record: Record, given: Transition, state: str, **more: object) -> None:
    """Puts the record into another state of its lifecycle."""
    label = {"active": "updated", "superseded": "corrected"}.get(state, state)
    change = draft.edit(record, label)
    change.assign(lifecycle=state, lifecycle_change=draft.stamp(given.reason), **more)
    change.checked = state in ("active", "merged")


def _note_impact(draft: Draft, record: Record) -> None:
    """Adds its dependents to those that the receipt lists, the direct ones first."""
    draft.hidden |= draft.context.catalog.dependents(record.id)
    items = [
        {"id": each.id, "title": each.front.title, "kind": each.front.kind, "direct": direct}
        for each, direct in sorted(draft.hidden.items(), key=lambda pair: (not pair[1], pair[0].id))
    ]
    message = f"Records that depend on it, and are hidden with it: {len(items)}. None is repaired."
    draft.extra["impact"] = {"items": items[:_MOST_LISTED], "total": len(items), "message": message}


def _withdraw(draft: Draft, record: Record, given: Transition) -> None:
    if record.lifecycle == "withdrawn":
        raise refusal("invalid", f"{record.id} is already withdrawn")
    _note_impact(draft, record)
    _move(draft, record, given, "withdrawn")


def _correct(draft: Draft, record: Record, given: Transition) -> None:
    kind, replacement = record.front.kind, dict(given.replacement or {})
    if given.text is not None:
        _reword(draft, record, given)
        return
    if kind == "page" or record.lifecycle != "active" or not draft.context.catalog.is_valid(record):
        message = "only a valid, active claim or relationship is corrected"
        raise refusal("invalid", message, "Correct a page with `text`.")
    _note_impact(draft, record)
    if replacement or not given.dry_run:
        if replacement.pop("kind", kind) != kind or not replacement:
            raise refusal("invalid", f"replacement must be a {kind}")
        # The replacement may be shaped like an item of vault_write, or be only that item's input.
        if isinstance(replacement.get("input"), dict):
            replacement |= replacement.pop("input")
        new = add(draft, kind, replacement)
        new.assign(supersedes=record.id)
        draft.extra["replacementId"] = new.front["id"]
    _move(draft, record, given, "superseded", superseded_by=draft.extra.get("replacementId"))


def _reword(draft: Draft, record: Record, given: Transition) -> None:
    text = given.text or ""
    if given.replacement:
        raise refusal("invalid", "give text or replacement, and not both")
    if record.lifecycle != "active":
        remedy = f"Correct {record.successor} instead." if record.successor else ""
        raise refusal("invalid", f"{record.id} is {record.lifecycle}", remedy)
    if record.front.kind == "page":
        seen = given.expected_revision is not None or given.expected_hash is not None
        reword_page(draft, record, text, given.passage, given.reason, seen=seen)
        return
    _note_impact(draft, record)
    new = reworded_claim(draft, record, text, given.passage, given.attribution, given.excerpt)
    new.assign(supersedes=record.id)
    draft.extra["replacementId"] = new.front["id"]
    _move(draft, record, given, "superseded", superseded_by=new.front["id"])


def _supersede(draft: Draft, claim: Record, given: Transition) -> None:
    catalog = draft.context.catalog
    standing = catalog.current(given.by or "")
    if claim.front.kind != "claim" or claim.lifecycle != "active":
        raise refusal("invalid", f"supersede retires active claims, and {claim.id} is none")
    if standing is None or standing is claim or standing.front.kind != "claim":
        raise refusal("invalid", "`by` must be the id of another, current claim")
    ours, theirs = (set(map(catalog.survivor, each.pages)) for each in (claim, standing))
    if not any(ours & theirs):
        raise refusal("invalid", f"{claim.id} must share a linked page with {standing.id}")
    _note_impact(draft, claim)
    if standing in draft.hidden:
        raise refusal("invalid", f"{standing.id} depends on {claim.id}, and so cannot replace it")
    draft.extra["replacementId"] = standing.id
    _move(draft, claim, given, "superseded", superseded_by=standing.id)


def _revive(draft: Draft, claim: Record, given: Transition) -> None:
    successor = draft.context.catalog.find(claim.successor or "")
    was_corrected = successor is not None and successor.front.supersedes == claim.id
    if claim.lifecycle != "superseded" or was_corrected:
        message = f"{claim.id} was not retired by supersede, so that cannot be undone"
        raise refusal("invalid", message)
    _move(draft, claim, given, "active", superseded_by=None)
    draft.edit(claim).revives = True


def _merge(draft: Draft, absorbed: Record, given: Transition) -> None:
    if given.into is None:
        message = "merge needs `into`: the id, revision and hash of the page that stays"
        raise refusal("invalid", message)
    kept, catalog = _record_of(draft, given.into), draft.context.catalog
    pages = all(each.front.kind == "page" and catalog.is_current(each) for each in (kept, absorbed))
    if not pages or kept is absorbed or kept.type != absorbed.type:
        raise refusal("invalid", "merge takes two different current pages of one type")
    ours, theirs = kept.front, absorbed.front
    names = dict.fromkeys([theirs.title, *theirs.aliases])
    citations = [each for each in absorbed.citations if each not in kept.citations]
    added: Json = {
        "aliases": [name for name in names if name not in (ours.title, *ours.aliases)],
        "tags": [tag for tag in theirs.tags if tag not in ours.tags],
        "fields": [name for name in theirs.fields if name not in ours.fields],
        "evidence": [_locator(each) for each in citations],
    }
    note = {"id": absorbed.id, "request_id": draft.request, "at": draft.now, "added": added}
    change = draft.edit(kept)
    change.assign(
        aliases=ours.aliases + added["aliases"],
        tags=ours.tags + added["tags"],
        fields=msgspec.to_builtins(theirs.fields | ours.fields),
        merged_from=[*_merges(change.front), note][-100:],
    )
    change.cite(msgspec.to_builtins(citations))
    _move(draft, absorbed, given, "merged", merged_into=kept.id)
    draft.extra["merge"] = {"survivorId": kept.id, "absorbedId": absorbed.id, "added": added}


def _unmerge(draft: Draft, absorbed: Record, given: Transition) -> None:
    into = absorbed.front.merged_into
    if absorbed.lifecycle != "merged" or into is None:
        raise refusal("invalid", f"{absorbed.id} is not merged")
    kept = _record_of(draft, given.into) if given.into else require(draft.context, into)
    if kept.id != into:
        raise refusal("invalid", f"{absorbed.id} was merged into {into}")
    _move(draft, absorbed, given, "active", merged_into=None)
    change, ours = draft.edit(kept), kept.front
    notes = _merges(change.front)
    added: Json = next((n.get("added", {}) for n in notes if n.get("id") == absorbed.id), {})
    # A field that has been edited since is the survivor's own now.
    fields = {
        name: value
        for name, value in ours.fields.items()
        if name not in added.get("fields", ()) or value != absorbed.front.fields.get(name)
    }
    evidence = [
        written
        for written, citation in zip(ours.evidence, kept.citations, strict=True)
        if _locator(citation) not in added.get("evidence", ())
    ]
    change.assign(
        aliases=[name for name in ours.aliases if name not in added.get("aliases", ())],
        tags=[tag for tag in ours.tags if tag not in added.get("tags", ())],
        fields=msgspec.to_builtins(fields),
        evidence=msgspec.to_builtins(evidence),
        merged_from=[note for note in notes if note.get("id") != absorbed.id],
    )


def _restore(draft: Draft, given: Transition) -> None:
    """A past revision as a new one. It also brings back a record whose file is gone."""
    partition, name = draft.context.partition, storable(given.id or "")
    with partition.ledger.read() as db:
        past = history.numbered(db, partition.id, name, given.revision or 0)
        text = past.text(db) if past else None
        last = history.known(db, partition.id, [name]).get(name)
    if text is None or last is None:
        raise refusal("invalid", f"{name} has no revision {given.revision}")
    front, body = split(text)
    if (state := last.tombstone or front["lifecycle"]) != "active":
        raise refusal("invalid", f"{name} is or was {state}, and restoring does not undo that")
    if last.hash is None and not draft.context.catalog.having("id", name):
        change = draft.create(front["kind"], front, body, name)
        change.assign(revision=last.revision + 1, recorded_at=front["recorded_at"])
        if paths.is_candidate(last.path) and not paths.signature_of(partition.root, last.path):
            change.path = last.path
    else:
        change = draft.edit(_record_of(draft, given))
        today = {key: change.front[key] for key in _OF_TODAY if key in change.front}
        change.front, change.body = msgspec.to_builtins(front) | today, body
    change.label = "restored"


def _merges(front: Json) -> list[Json]:
    notes = front.get("merged_from")
    return [note for note in notes if isinstance(note, dict)] if isinstance(notes, list) else []


def _locator(citation: Citation) -> Json:
    written = msgspec.to_builtins(citation)
    return {key: written[key] for key in _LOCATOR_KEYS if key in written}


_OF_ONE_RECORD = {"correct": _correct, "withdraw": _withdraw, "merge": _merge, "unmerge": _unmerge}
