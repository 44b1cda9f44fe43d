"""The Code pages: the repositories, a folder, and a file's blame or recorded edits."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from thoughtgraph.app.attention import remembered
from thoughtgraph.app.questions import query_context
from thoughtgraph.blame.lines import BlamedLine
from thoughtgraph.conversation.edit_index import RecordedEdit, read_edits
from thoughtgraph.core.times import format_time
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain import code_files
from thoughtgraph.explain.blame import caveats
from thoughtgraph.explain.code_runs import (
    Contribution,
    Run,
    contributions,
    requests_of,
    runs_of,
    sources_of,
)
from thoughtgraph.explain.code_shares import LARGEST_FILE, list_folder, shares_of
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.why import why_lines
from thoughtgraph.explain.why_line import writer_of
from thoughtgraph.repositories.git import is_binary
from thoughtgraph.repositories.index import Repository
from thoughtgraph.web.highlight import highlighted
from thoughtgraph.web.request import Call, Json, paging

# How long one request for a folder spends on blaming files. The page asks again for the rest.
_SECONDS_OF_BLAME = 1.5
_EDITS_A_PAGE = 20
_LINES = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


class _File(NamedTuple):
    lines: list[BlamedLine]
    html: list[Markup]
    runs: list[Run]
    sessions: list[Contribution]
    caveats: list[str]


def repositories(call: Call) -> Json:
    with query_context(call.services, call.viewer) as context:
        found = [
            {
                "name": each.name,
                "remote": each.remote,
                "sessions": len(code_files.visible_sessions(context, each)),
                "hasClone": each.clone() is not None,
            }
            for each in code_files.visible_repositories(context)
        ]
    return {"repositories": found}


def place(call: Call) -> Json:
    """A path is looked up among the tracked files and the recorded edits, and never on disk."""
    with query_context(call.services, call.viewer) as context:
        repository, path = code_files.split_place(context, call.exact("place"))
        shown: Json = {"repository": repository.name, "path": path, "hasClone": False}
        files: dict[str, str] = {}
        if clone := repository.clone():
            context = code_files.in_clone(context, clone)
            revision = call.text("rev")
            commit = code_files.history_commit(clone, revision) if revision else clone.head
            if revision and not commit:
                raise no_commit(repository, revision)
            files = code_files.tracked_files(clone, commit)
            shown["hasClone"] = True
            if path in files and not call.text("edits"):
                return shown | _file(call, context, path, commit if revision else None)
            files = code_files.tracked_files(clone, clone.head) if revision else files
        edits = remembered(
            call.services,
            context,
            ("edits", repository.id),
            lambda: code_files.recorded_edits(context, repository),
        )
        shown["keep"] = context.keep
        if path in edits or path in files:
            return shown | {"isTracked": path in files} | _edits(call, context, edits.get(path, []))
        return shown | _folder(call, context, path, files, edits)


def no_commit(repository: Repository, revision: str) -> NotFoundError:
    message = f"no branch or tag of {repository.name} has a commit {revision[:100]!r}"
    return NotFoundError("git.no-revision", message)


def _folder(
    call: Call,
    context: QueryContext,
    folder: str,
    files: Mapping[str, str],
    edits: Mapping[str, list[RecordedEdit]],
) -> Json:
    prefix = f"{folder}/" if folder else ""
    tracked = [path for path in files if path.startswith(prefix)]
    below = tracked or [path for path in edits if path.startswith(prefix)]
    if folder and not below:
        message = (
            f"{folder[:200]!r} is not a tracked file or folder, and no recorded edit changed it"
        )
        raise NotFoundError("blame.no-file", message)
    shares = None
    if tracked:
        nearest = {path: files[path] for path in sorted(tracked, key=lambda path: path.count("/"))}
        seconds = 0 if call.is_navigation else _SECONDS_OF_BLAME
        shares = shares_of(context, nearest, call.services.share_cache, seconds)
    total, items = list_folder(folder, below, shares, edits)
    if wanted := call.text("q", 200).casefold():
        matching = [path for path in below if wanted in path.casefold()]
        items = [list_folder(p.rpartition("/")[0], [p], shares, edits)[1][0] for p in matching]
    offset, limit = call.number("offset"), call.number("limit", most=500) or 500
    shown = {"folder": total, "isTracked": bool(tracked), "items": items[offset : offset + limit]}
    return shown | paging(offset, limit, len(items))


def _file(call: Call, context: QueryContext, path: str, commit: str | None) -> Json:
    """A file as it is in the working tree, unless a commit was named or the file was deleted."""
    clone = context.clone
    assert clone is not None
    content = None if commit else clone.read(path)
    if content is None:
        commit = commit or clone.head
        content = clone.read(path, commit) or b""
    shown: Json = {"commit": commit}
    if len(content) > LARGEST_FILE or is_binary(content):
        return shown | {"unshown": "binary" if is_binary(content) else "too large"}

    def blame() -> _File:
        lines = context.blame.file(path, commit)
        return _File(
            lines,
            highlighted([line.text for line in lines], path),
            runs_of(dict(enumerate(sources_of(context, lines), 1))),
            contributions(context, lines),
            caveats(context, lines, context.keep),
        )

    version = sha256(content).hexdigest()[:16]
    key = "file", clone.root, commit or clone.head, path, version
    file = remembered(call.services, context, key, blame)
    shown |= {"runs": file.runs, "sessions": file.sessions, "caveats": file.caveats}
    if call.for_page:
        blame_version = hash(tuple((run.first, run.source) for run in file.runs))
        shown |= {"html": file.html, "version": f"{version}-{blame_version:x}"}
    else:
        shown["lines"] = file.lines
    with call.showing_problems(shown):
        if written := call.text("line"):
            shown |= _why(call, context, file.lines, written)
    return shown


def _why(call: Call, context: QueryContext, lines: list[BlamedLine], written: str) -> Json:
    named = _LINES.fullmatch(written)
    first, last = (int(named[1]), int(named[2] or named[1])) if named else (0, 0)
    if not 1 <= first <= min(last, len(lines)):
        raise NotFoundError("blame.no-line", f"this file has no line {written[:30]}")
    chosen = writer_of(context, lines[first - 1 : last])
    line = (chosen.own or chosen.lines)[0]
    return {
        "answer": why_lines(context, chosen, everything=bool(call.text("all"))),
        "chosen": {
            "first": first,
            "last": min(last, len(lines)),
            "commit": line.commit,
            "session": line.session,
            "node": line.entry,
        },
    }


def _edits(call: Call, context: QueryContext, edits: list[RecordedEdit]) -> Json:
    offset, limit = call.number("offset"), call.number("limit", most=500) or _EDITS_A_PAGE
    page = edits[offset : offset + limit]
    bodies = read_edits(context.db, page)
    requests = requests_of(context, {edit.entry for edit in page})
    listed = [
        {
            "session": edit.session,
            "node": edit.entry,
            "at": format_time(edit.at),
            "confirmed": edit.confirmed,
            "request": requests.get(edit.entry),
            "hunks": bodies[edit.seq].hunks,
            "truncated": bodies[edit.seq].truncated,
        }
        for edit in page
    ]
    return {"edits": listed, **paging(offset, limit, len(edits))}
