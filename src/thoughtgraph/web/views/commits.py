"""The commit pages: a repository's latest commits, and the reasons behind a commit or a range."""

from thoughtgraph.app.attention import remembered
from thoughtgraph.app.questions import query_context
from thoughtgraph.core.times import format_time
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain import code_files
from thoughtgraph.explain.code_diff import diff_of
from thoughtgraph.explain.code_runs import contributions
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.explain.why_commit import why_change
from thoughtgraph.repositories.git import Clone
from thoughtgraph.repositories.revisions import Commit, commits
from thoughtgraph.web.highlight import highlighted
from thoughtgraph.web.request import Call, Json, paging
from thoughtgraph.web.views.code import no_commit


def view(call: Call) -> Json:
    with query_context(call.services, call.viewer) as context:
        repository, named = code_files.split_place(context, call.exact("place"))
        clone, named = repository.clone(), named or call.text("rev")
        if clone is None:
            message = f"the server has no clone of {repository.name}, so it cannot read commits"
            raise NotFoundError("git.no-repository", message, "Code shows the recorded edits.")
        shown: Json = {"repository": repository.name, "revision": named, "hasClone": True}
        if not named:
            return shown | _latest(call, clone)
        if (hashes := code_files.history_range(clone, named)) is None:
            raise no_commit(repository, named)
        inside, everything = code_files.in_clone(context, clone), bool(call.text("all"))
        key = "change", clone.root, named, hashes, everything
        shown |= remembered(
            call.services, context, key, lambda: _change(inside, named, hashes, everything)
        )
    return shown if call.for_page else {k: v for k, v in shown.items() if k != "html"}


def _latest(call: Call, clone: Clone) -> Json:
    offset, limit = call.page()
    if clone.head is None:
        return {"commits": [], **paging(offset, limit, 0)}
    total = int(clone.text("rev-list", "--count", clone.head))
    found = commits(clone, f"--skip={min(offset, total)}", f"-{limit}", clone.head)
    return {"commits": [_commit(each) for each in found], **paging(offset, limit, total)}


def _change(context: QueryContext, named: str, hashes: str, everything: bool) -> Json:
    assert context.clone is not None
    change = context.blame.added(hashes)
    files = diff_of(context, change)
    return {
        "tip": _commit(commits(context.clone, "-1", change.tip)[0]),
        "answer": why_change(context, named, change, everything=everything),
        "sessions": contributions(context, change.lines),
        "files": files,
        "html": [
            [highlighted([line.text for line in hunk], file.path) for hunk in file.hunks]
            for file in files
        ],
    }


def _commit(commit: Commit) -> Json:
    return {
        "hash": commit.hash,
        "subject": commit.subject,
        "author": commit.author,
        "at": format_time(commit.authored),
        "isMerge": len(commit.parents) > 1,
    }
