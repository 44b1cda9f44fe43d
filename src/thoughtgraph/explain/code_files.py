"""Finds the repositories, revisions and files that a viewer may see, and reads nothing else."""

import os
from collections import defaultdict
from dataclasses import replace

from thoughtgraph.conversation.edit_index import RecordedEdit, edits_in_sessions
from thoughtgraph.core.paths import is_absolute, normal_path
from thoughtgraph.errors import NotFoundError
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.repositories.git import Clone
from thoughtgraph.repositories.index import Repository
from thoughtgraph.text.redact import storable


def visible_sessions(context: QueryContext, repository: Repository) -> set[str]:
    seen, agents = context.viewer.condition("agent")
    rows = context.db.rows(f"SELECT name FROM sessions WHERE {seen}", *agents)
    return context.repositories.sessions_in(repository.id) & {name for (name,) in rows}


def visible_repositories(context: QueryContext) -> list[Repository]:
    """The repositories in which the viewer may see at least one session, sorted by name."""
    every = sorted(context.repositories.by_id.values(), key=lambda each: each.name)
    if not context.viewer.is_limited:
        return every
    return [each for each in every if visible_sessions(context, each)]


def split_place(context: QueryContext, place: str) -> tuple[Repository, str]:
    """The repository that `NAME/REST` begins with, and the rest. A name may hold a slash."""
    fitting = [r for r in visible_repositories(context) if f"{place}/".startswith(f"{r.name}/")]
    if not fitting:
        message = f"no repository is called {storable(place).partition('/')[0]!r}"
        raise NotFoundError("explain.not-found", message)
    repository = max(fitting, key=lambda each: len(each.name))
    return repository, place[len(repository.name) :].strip("/")


def in_clone(context: QueryContext, clone: Clone) -> QueryContext:
    """The same snapshot and viewer, for questions asked at the top of the clone."""
    return replace(context, cwd=str(clone.root), clone=clone)


def history_commit(clone: Clone, revision: str) -> str | None:
    """The hash of a commit on a branch or under a tag. A stash may hold untracked files."""
    commit = clone.find_commit(revision)
    kept = ("--branches", "--remotes", "--tags", *filter(None, [clone.head]))
    return commit if commit and not clone.text("rev-list", "-1", commit, "--not", *kept) else None


def history_range(clone: Clone, revisions: str) -> str | None:
    """A commit or `A..B` as whole hashes, or None unless `history_commit` finds each."""
    start, dots, end = revisions.replace("...", "..").partition("..")
    names = [start or "HEAD", end or "HEAD"] if dots else [start]
    found = [commit for name in names if (commit := history_commit(clone, name))]
    return "..".join(found) if len(found) == len(names) else None


def tracked_files(clone: Clone, commit: str | None) -> dict[str, str]:
    """The blob of each file, by its path. A name that is not Unicode has no address."""
    files = clone.files(commit) if commit else {}
    return {path: blob for path, blob in files.items() if storable(path) == path}


def tracked_as(context: QueryContext, name: str) -> list[tuple[Repository, Clone, str]]:
    """The tracked files that a whole path, or the end of `REPOSITORY/PATH`, can mean."""
    name = normal_path(name).removeprefix("./")
    located = context.repositories.locations(name) if is_absolute(name) else []
    exact, partial = [], []
    for repository in visible_repositories(context):
        clone = repository.clone()
        wanted = {each.path for each in located if each.repository == repository.id}
        for path in tracked_files(clone, clone.head) if clone else ():
            assert clone
            if path in wanted or name in (path, f"{repository.name}/{path}"):
                exact.append((repository, clone, path))
            elif not os.path.isabs(name) and path.endswith(f"/{name}"):
                partial.append((repository, clone, path))
    return exact or partial


def recorded_edits(context: QueryContext, repository: Repository) -> dict[str, list[RecordedEdit]]:
    """The edits that the viewer may see, the latest first, by their path in the repository."""
    edits = edits_in_sessions(context.db, visible_sessions(context, repository))
    if context.viewer.is_limited:
        seen = context.by_ids([edit.entry for edit in edits])
        edits = [edit for edit in edits if edit.entry in seen]
    found = defaultdict(list)
    for edit in sorted(edits, key=lambda edit: (edit.at, edit.seq), reverse=True):
        location = context.repositories.locate(edit.path, edit.session)
        if location and location.path and location.repository == repository.id:
            found[location.path].append(edit)
    return dict(found)
