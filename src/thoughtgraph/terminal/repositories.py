"""The list of repositories and their folders."""

from collections.abc import Iterator

from thoughtgraph.explain.repositories import RepositoryView
from thoughtgraph.terminal.text import Line, plain
from thoughtgraph.text.plural import pluralize

_EVIDENCE = {
    "stated": "as you stated",
    "disk": "seen on disk",
    "remote": "by its remote",
    "worktree": "by where worktrees are kept",
    "commits": "by commits in Git's output",
    "files": "by the content of files read",
    "lines": "by the lines of its edits",
    "branch": "by the names of folder and branch",
    "path": "by a path that ends in the remote's owner and name",
    "folder": "nothing joins it to another folder",
}


def repository_lines(repositories: list[RepositoryView]) -> Iterator[Line]:
    for each in repositories:
        about = [pluralize(each.sessions, "session"), each.remote, each.clone]
        name = each.name or "In no known repository"
        yield [(name, "bold"), ("  " + " · ".join(filter(None, about)), "dim")]
        for folder in each.folders:
            evidence = f"  {_EVIDENCE[folder.method]}" if folder.method else ""
            thin = " (thin evidence)" if folder.thin else ""
            yield [
                (f"{folder.sessions:6,}  {folder.folder}", ""),
                (evidence, "dim"),
                (thin, "yellow"),
            ]
        yield []
    yield plain("To correct one: thoughtgraph repositories map FOLDER CLONE_OR_NAME", "dim")
