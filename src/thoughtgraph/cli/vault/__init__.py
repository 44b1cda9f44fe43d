"""The `vault` group of commands."""

import click

from thoughtgraph.cli.vault import read, write


@click.group(commands=[*read.COMMANDS, *write.COMMANDS])
def vault() -> None:
    """Read and maintain an agent's vault: its knowledge, kept as Markdown files."""


COMMANDS = (vault,)
