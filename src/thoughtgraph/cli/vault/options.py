"""The options that the vault's commands share, and the opening of the vault that they name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from thoughtgraph.cli.options import combined
from thoughtgraph.cli.output import json_option, note, open_services
from thoughtgraph.errors import NotFoundError

if TYPE_CHECKING:
    from thoughtgraph.vault.access import VaultContext

T = TypeVar("T")


vault_options = combined(
    click.option(
        "--agent", metavar="NAME", help="Whose vault. Default: the only or connected one."
    ),
    json_option,
)


def in_any_vault(
    agent: str | None, work: Callable[["VaultContext"], T], provenance: str = "person"
) -> T:
    """Runs `work` in the agent's vault, which is created if the agent has none."""
    from thoughtgraph.access import Caller

    vaults = open_services().vaults
    return vaults.visit(Caller(vaults.default_agent(agent), "cli"), work, provenance)


def in_vault(
    agent: str | None, work: Callable[["VaultContext"], T], otherwise: T | None = None
) -> T:
    """Runs `work` in the agent's vault. With no vault, returns `otherwise` or else fails.

    No vault is created, so that a mistyped name leaves nothing behind.
    """
    vaults = open_services().vaults
    if vaults.entry_of(vaults.default_agent(agent)) is not None:
        return in_any_vault(agent, work)
    message = f"{agent} has no vault" if agent else "there is no vault yet"
    if otherwise is None:
        remedy = "An agent's first use makes one, and so does: thoughtgraph vault import"
        raise NotFoundError("vault.not-found", message, remedy)
    note(message)
    return otherwise
