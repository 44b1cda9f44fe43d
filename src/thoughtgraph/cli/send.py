"""The `send` command, which delivers recorded events to a team's server."""

import sys
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.output import json_option, note, print_json, say
from thoughtgraph.errors import InputError
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.admin.remote import Delivery
    from thoughtgraph.recorder.outbox import Outbox


@click.command()
@json_option
def send(as_json: bool) -> None:
    """Send the events that are waiting to the team's server."""
    from thoughtgraph.admin.remote import deliver

    if (outbox := configured_outbox()) is None:
        remedy = "Run: thoughtgraph connect AGENT --server URL --token TOKEN"
        raise InputError("remote.none", "no server is set", remedy)
    delivery = deliver(outbox)
    if as_json:
        print_json(delivery)
    finish_delivery(delivery, quiet=as_json)


def configured_outbox() -> "Outbox | None":
    from thoughtgraph.core.data_folder import data_folder
    from thoughtgraph.recorder.outbox import Outbox, configured

    if (remote := configured(data_folder())) is None:
        return None
    remote.check()
    return Outbox(data_folder(), remote)


def finish_delivery(delivery: "Delivery", *, quiet: bool) -> None:
    if not quiet:
        say(f"Sent {pluralize(delivery.sent, 'event')} to {delivery.server}.")
    if delivery.refused:
        note(
            f"Refused: {pluralize(delivery.refused, 'event')}, now in {delivery.set_aside}",
            f"  {delivery.last_refusal}",
        )
        sys.exit(1)


COMMANDS = (send,)
