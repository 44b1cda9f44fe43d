"""Lists a repository's folder, with the share of each file's lines that agents wrote."""

import posixpath
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.conversation.edit_index import RecordedEdit
from thoughtgraph.core.times import SECOND, format_time
from thoughtgraph.errors import InputError
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.viewer import Viewer
from thoughtgraph.repositories.revisions import commits

# A file of more bytes than this is data rather than source, and is neither blamed nor shown.
LARGEST_FILE = 1_000_000


class Share(NamedTuple):
    """A file's lines, and what that count rests on."""

    lines: int
    by_agents: int
    blob: str
    # Only edits up to this time can have written the blob. `history` is their state then.
    until: int
    history: object


# Shares by the clone's folder, the viewer and the file's path. They hold no session's text.
ShareCache = dict[tuple[Path, Viewer, str], Share]


@dataclass
class Item:
    """A file, or a folder with the sums of all the files below it."""

    name: str
    path: str
    is_folder: bool
    files: int = 0
    # The files that have not been blamed yet. `lines` and `by_agents` leave them out.
    pending: int = 0
    lines: int = 0
    by_agents: int = 0
    edits: int = 0
    sessions: int = 0
    last_edit: str | None = None


def shares_of(
    context: QueryContext, files: Mapping[str, str], known: ShareCache, seconds: float
) -> dict[str, Share]:
    """How much of each file agents wrote. `files` gives the blob of each path at HEAD.

    The files that are not `known` are blamed in their order, until `seconds` have passed.
    """
    clone, db, deadline = context.clone, context.db, time.monotonic() + seconds
    assert clone is not None
    repositories = context.repositories.sharing_history_with(clone)

    @cache
    def history(until: int) -> object:
        sql = (
            "SELECT r.repository, count(*), max(d.seq) FROM edits d JOIN session_roots r"
            " ON r.session = d.session WHERE d.at <= ? AND r.repository IN (...) GROUP BY 1"
        )
        return sorted(db.rows_in(sql, until, among=repositories))

    @cache
    def head_time() -> int:
        return commits(clone, "-1", "HEAD", "--")[0].committed + SECOND

    found = {}
    for path, blob in files.items():
        key = clone.root, context.viewer, path
        share = known.get(key)
        if share and share.blob == blob and share.history == history(share.until):
            found[path] = share
        elif time.monotonic() < deadline:
            counts, until = _count(context, path, blob), head_time()
            found[path] = known[key] = Share(*counts, blob, until, history(until))
    return found


def _count(context: QueryContext, path: str, blob: str) -> tuple[int, int]:
    assert context.clone is not None
    try:
        if int(context.clone.text("cat-file", "-s", blob)) > LARGEST_FILE:
            return 0, 0
        lines = context.blame.file(path, "HEAD")
    except InputError:  # A binary file, or a blob that a partial clone lacks.
        return 0, 0
    return len(lines), sum(line.session is not None for line in lines)


def list_folder(
    folder: str,
    paths: Collection[str],
    shares: Mapping[str, Share] | None,
    edits: Mapping[str, list[RecordedEdit]],
) -> tuple[Item, list[Item]]:
    """The folder's sums and its items, folders first. `paths` are the files below it."""
    groups: dict[tuple[bool, str], list[str]] = defaultdict(list)
    prefix = f"{folder}/" if folder else ""
    for path in paths:
        name, slash, _ = path.removeprefix(prefix).partition("/")
        groups[bool(slash), name].append(path)

    def item(name: str, path: str, own: Collection[str], *, is_folder: bool) -> Item:
        counted = [shares[each] for each in own if each in shares] if shares else []
        made = [edit for each in own for edit in edits.get(each, ())]
        return Item(
            name,
            path,
            is_folder,
            files=len(own),
            pending=0 if shares is None else len(own) - len(counted),
            lines=sum(share.lines for share in counted),
            by_agents=sum(share.by_agents for share in counted),
            edits=len(made),
            sessions=len({edit.session for edit in made}),
            last_edit=format_time(max(edit.at for edit in made)) if made else None,
        )

    items = []
    for (is_folder, name), own in groups.items():
        # A folder that holds only one other folder is shown with it, as `src/app`.
        whole = _common_folder(own) if is_folder else prefix + name
        items.append(item(whole.removeprefix(prefix), whole, own, is_folder=is_folder))
    items.sort(key=lambda each: (not each.is_folder, each.name.casefold()))
    return item(folder, folder, paths, is_folder=True), items


def _common_folder(paths: list[str]) -> str:
    return posixpath.commonpath([posixpath.dirname(path) for path in paths])
