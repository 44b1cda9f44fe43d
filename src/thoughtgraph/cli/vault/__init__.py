"""`vault`."""

import click

from thoughtgraph.cli.vault import changing, looking


@click.group(commands=[*looking.COMMANDS, *changing.COMMANDS])
def vault() -> None:
    """Look into an agent's vault, and look after it."""


COMMANDS = (vault,)
