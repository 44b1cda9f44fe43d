"""The entry point. Commands import what they need when they run, so that each starts quickly."""

import io
import sys

import click

from thoughtgraph.cli import connecting, importing, planning, serving, upkeep, viewing
from thoughtgraph.cli.output import note
from thoughtgraph.errors import ThoughtgraphError


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="thoughtgraph", message="thoughtgraph %(version)s")
@serving.follow_option
@click.pass_context
def thoughtgraph(context: click.Context, follow: bool) -> None:
    """See what your agent did, what it was given to read, and why.

    With no command, opens the terminal UI.
    """
    if context.invoked_subcommand is None:
        viewing.open_ui(follow=follow)


for _module in (connecting, importing, planning, serving, upkeep, viewing):
    for _command in _module.COMMANDS:
        thoughtgraph.add_command(_command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        thoughtgraph(prog_name="thoughtgraph")
    except ThoughtgraphError as error:
        note(*error.report().split("\n"))
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        note(f"error[system]: {where}{error.strerror or error}")
        sys.exit(2)
