"""`blame`: the session and the edit behind each line."""

import os
import re
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.output import (
    json_option,
    note,
    open_services,
    print_json,
    print_lines,
    terminal_width,
)

if TYPE_CHECKING:
    from thoughtgraph.blame.lines import BlamedLine
    from thoughtgraph.explain.query_context import QueryContext


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--rev", metavar="REV", help="As of this commit. Default: the working tree.")
@click.option(
    "--commit",
    "commits",
    multiple=True,
    metavar="REV",
    help="The lines that this commit, or A..B, added. Can be repeated.",
)
@click.option(
    "--agent-trace", is_flag=True, help="With --commit: print a line of Agent Trace JSON for each."
)
@json_option
def blame(
    paths: tuple[str, ...],
    rev: str | None,
    commits: tuple[str, ...],
    agent_trace: bool,
    as_json: bool,
) -> None:
    """Which session and edit wrote each line of a file or a commit.

    PATH may end in :LINE or :FIRST-LAST. With --commit, PATH limits the lines to a file or folder.
    """
    if not paths and not commits:
        raise click.UsageError("Name a file, or give --commit.")
    if (commits and rev) or (agent_trace and not commits):
        raise click.UsageError("--agent-trace needs --commit, and --rev cannot go with it.")
    from thoughtgraph.app.questions import query_context
    from thoughtgraph.explain import blame as views

    services = open_services()
    folder = os.getcwd() if commits else views.folder_to_ask_in(paths[0])
    with query_context(services, cwd=folder) as context:
        changes = [views.added_by(context, each, paths) for each in commits]
        lines = [line for change in changes for line in change.lines]
        lines += [line for path in paths if not commits for line in _file(context, path, rev)]
        records = [views.agent_trace(context, change) for change in changes if agent_trace]
        writers = views.writers_of(context, lines) if not as_json else {}
        caveats = views.caveats(context, lines, services.keep())
    if agent_trace:
        for record in records:
            print_json(record)
    elif as_json:
        print_json(lines)
    else:
        from thoughtgraph.terminal.blame import blame_lines

        print_lines(blame_lines(lines, writers, terminal_width()))
    note(*caveats)


def _file(context: "QueryContext", name: str, revision: str | None) -> list["BlamedLine"]:
    from thoughtgraph.explain.blame import blame_file

    ranged = None if os.path.lexists(name) else re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", name)
    if not ranged:
        return blame_file(context, os.path.abspath(name), revision)
    first, last = int(ranged[2]), int(ranged[3] or ranged[2])
    return blame_file(context, os.path.abspath(ranged[1]), revision, first, last)


COMMANDS = (blame,)
