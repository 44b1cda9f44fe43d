"""Blames the lines that a user named, and says who wrote them and what limits the answer."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from thoughtgraph.blame.lines import BlamedChange, BlamedLine
from thoughtgraph.core.times import format_time
from thoughtgraph.errors import InputError
from thoughtgraph.explain.conversation import Conversation
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.repositories.git import Clone


class Writer(NamedTuple):
    """The step behind some lines: its agent, and the turn that it was in."""

    agent: str | None
    at: str
    turn: int | None
    prompt: str | None
    subagent: str | None


def blame_file(
    context: QueryContext,
    path: str,
    revision: str | None = None,
    first: int = 1,
    last: int | None = None,
) -> list[BlamedLine]:
    """`path` is absolute, or relative to the asker's folder."""
    if not context.is_local:
        message = "a caller with a token cannot ask about the lines of the server's files"
        raise InputError("blame.no-file", message, "Name the file without a line.")
    path = os.path.normpath(os.path.join(context.cwd or "", path))
    if revision:
        _require_clone(context)
    if context.clone is None:
        return context.blame.file(path, None, first, last)
    return context.blame.file(_within(context.clone, path), revision, first, last)


def added_by(context: QueryContext, revisions: str, paths: Sequence[str] = ()) -> BlamedChange:
    """The lines that a commit or `A..B` added, in these files and folders or in all."""
    clone = _require_clone(context)
    limits = [Path(_within(clone, os.path.join(context.cwd or "", path))) for path in paths]
    return context.blame.added(
        revisions, lambda path: not limits or any(map(Path(path).is_relative_to, limits))
    )


def folder_to_ask_in(path: str) -> str:
    """The nearest folder that exists: a file's clone need not be the one that the asker is in."""
    return str(next(filter(os.path.isdir, Path(os.path.abspath(path)).parents), os.getcwd()))


def writers_of(context: QueryContext, lines: Sequence[BlamedLine]) -> dict[int, Writer]:
    """The agent and the turn behind each step that wrote one of the lines, by the step's entry."""
    conversations: dict[int, Conversation] = {}
    found = {}
    for number, step in context.by_ids(list({line.entry for line in lines if line.entry})).items():
        if step.session not in conversations:
            conversations[step.session] = Conversation.of(context.db, step.session, context.viewer)
        conversation = conversations[step.session]
        turn = conversation.turn_of(step)
        prompt = conversation.prompts[turn - 1].text if turn else None
        agent = conversation.session.agent
        found[number] = Writer(agent, format_time(step.at), turn, prompt, step.subagent)
    return found


def agent_trace(context: QueryContext, change: BlamedChange) -> dict[str, Any]:
    from thoughtgraph.blame.agent_trace import trace_record

    names = {line.session for line in change.lines if line.session}
    models = context.db.rows_in("SELECT name, model FROM sessions WHERE name IN (...)", among=names)
    return trace_record(change, dict(models))


def caveats(context: QueryContext, lines: Sequence[BlamedLine], keep: str) -> list[str]:
    """What the asker should know in order not to be misled. `keep` is `capture.keep` in force."""
    found = []
    clone = context.clone
    if clone is None:
        cause = "This is in no Git repository" if shutil.which("git") else "Git is not installed"
        found.append(
            f"{cause}, so the lines have no commits, and older lines cannot be told apart."
        )
    elif clone.is_shallow:
        found.append(
            "This clone is shallow: lines older than its first commit are given that commit."
            " Run: git fetch --unshallow"
        )
    if any(line.session for line in lines):
        return found
    if keep == "steps":
        found.append(
            "The lines of edits are not kept. Run: thoughtgraph import --keep conversation"
        )
    elif clone and not context.repositories.sharing_history_with(clone):
        found.append(
            "No recorded session is known to have worked in this repository. Run: thoughtgraph"
            " import, or see: thoughtgraph repositories"
        )
    return found


def _require_clone(context: QueryContext) -> Clone:
    if context.clone:
        return context.clone
    if not shutil.which("git"):
        raise InputError(
            "git.missing", "commits cannot be read: Git is not installed", "Install it."
        )
    message = f"{context.cwd or 'this'} is in no Git repository, so it has no commits"
    raise InputError("git.no-repository", message, "Run the command inside a clone.")


def _within(clone: Clone, path: str) -> str:
    if os.path.realpath(path) == os.path.realpath(clone.root):
        return "."
    if (relative := clone.relative(path)) is None:
        message = f"{path} is outside the repository {clone.root}"
        raise InputError("blame.no-file", message, "Ask about one repository at a time.")
    return relative
