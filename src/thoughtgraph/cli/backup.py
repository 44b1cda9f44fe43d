"""The commands `backup`, `restore` and `migrate`."""

from pathlib import Path

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.text.plural import pluralize


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@json_option
def backup(folder: Path, as_json: bool) -> None:
    """Copy the ledger, the vaults and the settings to a new folder.

    The server and the agents can go on meanwhile.
    """
    from thoughtgraph.admin.backup import back_up

    copy = back_up(open_services(), folder)
    if as_json:
        print_json(copy)
    else:
        say(f"Backed up {pluralize(copy.events, 'event')} to {copy.place}", f"head {copy.head}")
    for host in copy.vaults_elsewhere:
        note(f"warning: a vault's files are not in this data folder. Back up on {host} too.")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Move aside what the data folder has now.")
@json_option
def restore(folder: Path, replace: bool, as_json: bool) -> None:
    """Check a backup, and bring it back into the data folder."""
    from thoughtgraph.admin import backup as backups
    from thoughtgraph.core.settings import bare_settings

    copy = backups.restore(bare_settings(), folder, replace=replace)
    if as_json:
        print_json(copy)
        return
    say(f"Restored {pluralize(copy.events, 'event')} to {copy.place}", f"head {copy.head}")
    if copy.replaced:
        say(f"What was there before is in {copy.replaced}")


@click.command()
@click.option("--to", "url", required=True, metavar="URL", help="An empty PostgreSQL database.")
@json_option
def migrate(url: str, as_json: bool) -> None:
    """Copy the ledger of recorded events to PostgreSQL, unchanged."""
    from thoughtgraph.admin import backup as backups

    copy = backups.migrate(open_services(), url)
    if as_json:
        print_json(copy)
    else:
        say(
            f"Copied {pluralize(copy.events, 'event')} to {copy.place}",
            f"head {copy.head}",
            "Now set THOUGHTGRAPH_DATABASE_URL to that URL. The old ledger takes no more events.",
        )


COMMANDS = (backup, restore, migrate)
