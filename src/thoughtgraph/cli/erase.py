"""The commands `forget` and `prune`."""

import sys
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.admin.erase import Erasure

_dry_run_option = click.option("--dry-run", is_flag=True, help="Count what would go, and stop.")


@click.command()
@click.argument("session")
@_dry_run_option
@json_option
def forget(session: str, dry_run: bool, as_json: bool) -> None:
    """Erase a session's steps, prompts, traces and decisions for good."""
    from thoughtgraph.admin import erase

    _report(erase.forget(open_services(), session, dry_run=dry_run), as_json)


@click.command()
@click.option("--before", required=True, metavar="DATE", help="A day or a time, by default in UTC.")
@_dry_run_option
@json_option
def prune(before: str, dry_run: bool, as_json: bool) -> None:
    """Erase old steps, prompts and traces for good. Decisions stay."""
    from thoughtgraph.admin import erase
    from thoughtgraph.core.times import parse_time

    services, at = open_services(), parse_time(before.strip())
    if at is None:
        raise click.BadParameter(f"{before!r}. Write it as YYYY-MM-DD.", param_hint="--before")
    if at > services.clock():
        raise click.BadParameter(f"{before} is still to come.", param_hint="--before")
    _report(erase.prune(services, at, dry_run=dry_run), as_json)


def _report(erasure: "Erasure", as_json: bool) -> None:
    if as_json:
        print_json(erasure)
    else:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in erasure.kinds.items())
        verb = "Erased" if erasure.applied else "Would erase"
        say(
            f"{verb} {pluralize(erasure.events, 'event')}{kinds and ': '}{kinds}.", "What survives:"
        )
        say(*(f"  {each}" for each in erasure.survives))
    if erasure.problem:
        note(f"warning: erased text may remain in the ledger's files: {erasure.problem}.")
        sys.exit(1)


COMMANDS = (forget, prune)
