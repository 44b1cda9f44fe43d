"""`plan`."""

from collections.abc import Callable
from datetime import date
from typing import Any

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines
from thoughtgraph.cli.viewing import all_option
from thoughtgraph.errors import InputError


def _day(context: click.Context, option: click.Parameter, written: str | None) -> date | None:
    from thoughtgraph.manifest import values

    try:
        return None if written is None else values.day(written)
    except values.UnreadableError as error:
        raise click.BadParameter(f"{written!r}. {error.remedy}") from None


def _size(context: click.Context, option: click.Parameter, written: str | None) -> float | None:
    from thoughtgraph.manifest import values

    try:
        return None if written is None else values.size(written)
    except values.UnreadableError as error:
        raise click.BadParameter(f"{written!r}. {error.remedy}") from None


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    return ",".join(given) if given else None


_ASK_OPTIONS = (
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


def ask_options(command: Callable[..., None]) -> Callable[..., None]:
    """Each is passed under the name of its field in Ask, as None if it was not given."""
    for option in reversed(_ASK_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("words", nargs=-1, metavar="TASK")
@click.option("--task", hidden=True)
@click.option(
    "--manifest", default=".", metavar="PATH", help="A manifest or its folder. Default: here."
)
@click.option("--session", metavar="ID", help="Record the trace in this session.")
@click.option("--profile", type=click.Choice(["enforce"]), default="enforce")
@ask_options
@all_option
@json_option
def plan(
    words: tuple[str, ...],
    task: str | None,
    manifest: str,
    session: str | None,
    profile: str,
    everything: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Show which documents the gates give for a task, and why not the others."""
    from thoughtgraph.app.planning import plan_task
    from thoughtgraph.gates import Ask
    from thoughtgraph.terminal.traces import trace_lines
    from thoughtgraph.times import to_datetime

    if task is None and not words:
        raise InputError("ask.invalid", "no task was given", 'For example: plan "refund an order"')
    services = open_services()
    given = {name: value for name, value in options.items() if value is not None}
    given.setdefault("as_of", to_datetime(services.clock()).date())
    outcome = plan_task(services, manifest, Ask(task or " ".join(words), **given), profile, session)
    if as_json:
        print_json(outcome.trace)
    else:
        print_lines(trace_lines(outcome.trace, everything=everything))
    if outcome.session is not None and not as_json:
        note(f"Recorded in {'the new ' if outcome.new_session else ''}session {outcome.session}.")


COMMANDS = (plan,)
