"""The `vault` group of commands."""

import click

from thoughtgraph.cli.vault import read, write


@click.group(commands=[*read.COMMANDS, *write.COMMANDS])
def vault() -> None:
    """Look into an agent's vault, and look after it."""


COMMANDS = (vault,)
