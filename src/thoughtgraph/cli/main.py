"""The entry point. Commands import what they need when they run, so that each starts quickly."""

import atexit
import gc
import io
import sys

import click

from thoughtgraph.cli.group import CommandGroup
from thoughtgraph.cli.options import follow_option
from thoughtgraph.cli.output import note
from thoughtgraph.errors import ThoughtgraphError


@click.group(
    cls=CommandGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="thoughtgraph", message="thoughtgraph %(version)s")
@click.option(
    "--days",
    "-days",
    type=click.IntRange(1, 36500),
    metavar="N",
    help="How many days the overview covers. Default: 30, or all if those are quiet.",
)
@click.option(
    "--project",
    "-project",
    "--repository",
    "project",
    metavar="NAME",
    help="Show only this repository or folder.",
)
@follow_option
@click.pass_context
def thoughtgraph(
    context: click.Context, days: int | None, project: str | None, follow: bool
) -> None:
    """See what your agent did, what it was given to read, and why.

    With no command, opens the terminal UI.
    """
    if context.invoked_subcommand is None:
        from thoughtgraph.cli.sessions import open_ui

        open_ui(follow=follow, days=days, project=project)


def main() -> None:
    # A command makes many objects and few cycles. Collecting as often as usual costs a fifth.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # ASCII is what an unset locale gives, and is hardly ever meant.
            unset = stream.encoding.lower() in ("ascii", "ansi_x3.4-1968", "us-ascii")
            stream.reconfigure(encoding="utf-8" if unset else None, errors="replace")
    try:
        thoughtgraph(prog_name="thoughtgraph")
    except ThoughtgraphError as error:
        note(*error.report().split("\n"))
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        note(f"error[system]: {where}{error.strerror or error}")
        sys.exit(2)
