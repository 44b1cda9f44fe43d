"""The commands `verify` and `rebuild`."""

import sys

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.text.plural import pluralize


@click.command()
@click.option(
    "--head", metavar="HASH", help="A head hash from an earlier run. It must still be in the chain."
)
@json_option
def verify(head: str | None, as_json: bool) -> None:
    """Check that no recorded event was changed or removed."""
    from thoughtgraph.ledger.verify import verify as verify_ledger

    result = verify_ledger(open_services().ledger, head)
    if as_json:
        print_json(result)
    elif result.ok:
        erased = f", {result.erased:,} of them erased" if result.erased else ""
        say(f"ok: {pluralize(result.events, 'event')}{erased}", f"head {result.head}")
    else:
        say("The ledger does not verify:", *(f"  {problem}" for problem in result.problems))
    if result.unchecked:
        note(f"warning: {result.unchecked}. Set TMPDIR to a folder with room for the ledger.")
    sys.exit(0 if result.ok else 1)


@click.command()
@json_option
def rebuild(as_json: bool) -> None:
    """Build sessions, steps and indexes again from the recorded events."""
    events = open_services().ledger.rebuild()
    if as_json:
        print_json({"events": events})
    else:
        say(f"Rebuilt from {pluralize(events, 'event')}.")


COMMANDS = (verify, rebuild)
