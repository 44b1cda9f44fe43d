"""Reads a vault's history: its revisions, and what became of a write or an import."""

from typing import Literal

from thoughtgraph.errors import NotFoundError
from thoughtgraph.ledger import Database
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Arguments, Count
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.read.record import window
from thoughtgraph.vault.storage import history, paths
from thoughtgraph.vault.write.new_records import BatchSource

_REVISIONS_PER_PAGE = 50
_MOST_SHOWN = 40_000


class Past(Arguments, kw_only=True):
    """The arguments of `vault_history`."""

    op: Literal["list", "revision", "request", "source"] = "list"
    id: str | None = None
    sequence: Count | None = None
    before: Count | None = None
    request_id: str | None = None
    source: BatchSource | None = None
    offset: Count = 0


def past(context: VaultContext, given: Past) -> Json:
    look = {"list": _revisions, "revision": _revision, "request": _request, "source": _source}
    with context.partition.ledger.read() as db:
        found = look[given.op](context, db, given)
    if found is None:
        raise NotFoundError("vault.not-found", f"this vault has no such {given.op}")
    return found


def _revisions(context: VaultContext, db: Database, given: Past) -> Json | None:
    condition, values = "partition = ? AND seq < ?", [context.partition.id, given.before or 2**62]
    if given.id:
        condition, values = f"{condition} AND record = ?", [*values, storable(given.id)]
    found = history.revisions(db, condition, *values, limit=_REVISIONS_PER_PAGE + 1)
    page = found[:_REVISIONS_PER_PAGE]
    commits = context.store.git.commits_of([each.sequence for each in page])
    return {
        "revisions": [each.as_json() | {"commit": commits.get(each.sequence)} for each in page],
        "nextBefore": page[-1].sequence if len(found) > len(page) else None,
        "git": context.store.git.state(),
    }


def _revision(context: VaultContext, db: Database, given: Past) -> Json | None:
    condition = "partition = ? AND seq = ?"
    for each in history.revisions(db, condition, context.partition.id, given.sequence or 0):
        text, following = window(each.text(db) or "", given.offset, 20_000)
        return each.as_json() | {"text": text, "nextOffset": following}
    return None


def _source(context: VaultContext, db: Database, given: Past) -> Json | None:
    if given.source is None:
        return None
    earlier = history.publication(db, context.partition.id, "source", given.source.name)
    if earlier is None:
        return {"state": "missing", "requestId": None}
    same = earlier.receipt.get("sourceSha256") == given.source.sha256
    return {"state": "unchanged" if same else "changed", "requestId": earlier.request}


def _request(context: VaultContext, db: Database, given: Past) -> Json | None:
    request = storable(given.request_id or "")
    if published := history.publication(db, context.partition.id, "request", request):
        return {"receipt": published.receipt}
    if (plan := context.store.journal.waiting(context.partition).get(request)) is None:
        return None
    files = []
    for file in plan.files:
        theirs = _found(context, file.path) if file.path in plan.conflicts else None
        texts = {"old": file.old, "proposed": file.new, "displaced": theirs}
        files.append({"path": file.path} | {key: _shown(each) for key, each in texts.items()})
    return {"receipt": plan.receipt(), "files": files}


def _found(context: VaultContext, path: str) -> bytes | None:
    try:
        return paths.read_inside(context.partition.root, path, _MOST_SHOWN)
    except OSError:
        return None


def _shown(content: bytes | None) -> str | None:
    return None if content is None else content[:_MOST_SHOWN].decode(errors="replace")
