"""The options that several commands share."""

from collections.abc import Callable
from datetime import date

import click

Command = Callable[..., None]


def combined(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator that adds all these options. `--help` lists them in this order."""

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def repository_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "--repository", "--repo", "--project", "repository", metavar="NAME", help=help
    )


period_options = combined(
    click.option("--since", metavar="DATE", help="From this day or time on, in UTC."),
    click.option("--until", metavar="DATE", help="Up to the end of this day, in UTC."),
)
all_option = click.option("--all", "everything", is_flag=True, help="Show everything in full.")
follow_option = click.option(
    "--follow", is_flag=True, help="Import your agents' transcripts as they grow."
)


def _day(context: click.Context, option: click.Parameter, written: str | None) -> date | None:
    if written is None:
        return None
    from thoughtgraph.manifest import values

    try:
        return values.day(written)
    except values.UnreadableError as error:
        raise click.BadParameter(f"{written!r}. {error.remedy}") from None


def _size(context: click.Context, option: click.Parameter, written: str | None) -> float | None:
    if written is None:
        return None
    from thoughtgraph.manifest import values

    try:
        return values.size(written)
    except values.UnreadableError as error:
        raise click.BadParameter(f"{written!r}. {error.remedy}") from None


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    return ",".join(given) if given else None


# Each option is named as its field in `gates.Ask`, and is None if it was not given.
ask_options = combined(
    click.option(
        "--as-of", metavar="DATE", callback=_day, help="The day to plan for. Default: today in UTC."
    ),
    click.option(
        "--role", help="The agent's role, which a unit's audience must name. Default: agent."
    ),
    click.option(
        "--credentials",
        metavar="A,B",
        multiple=True,
        callback=_names,
        help="The names of the credentials that the agent holds.",
    ),
    click.option(
        "--methods",
        "payment_methods",
        metavar="A,B",
        multiple=True,
        callback=_names,
        help="The ways that the agent can pay. Default: free.",
    ),
    click.option("--attest", "attestation", metavar="PROVIDER", help="Who attests to the agent."),
    click.option(
        "--strict", is_flag=True, default=None, help="Skip units that are not fully eligible."
    ),
    click.option(
        "--max-units",
        type=click.IntRange(0),
        metavar="N",
        help="The most units to select. Default: 5.",
    ),
    click.option("--budget", metavar="AMOUNT", help="The most money to spend."),
    click.option("--currency", help="The budget's currency. Default: USDC."),
    click.option(
        "--context-budget", metavar="TOKENS", callback=_size, help="The most tokens to load."
    ),
    click.option("--env", help="The environment, which selects among other manifests."),
)


signature_options = combined(
    click.option(
        "--require-signature",
        is_flag=True,
        default=None,
        help="Refuse a manifest without a sound signature.",
    ),
    click.option(
        "--trust-key", metavar="KEY", help="The public key, or its file, that must have signed it."
    ),
)
