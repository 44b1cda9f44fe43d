"""The commands `sessions`, `show`, `example` and `start`, and the launch of the terminal UI."""

import os
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.import_files import describe_import, import_with_progress
from thoughtgraph.cli.options import all_option
from thoughtgraph.cli.output import (
    json_option,
    note,
    open_services,
    print_json,
    print_lines,
    say,
    terminal_width,
)

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services


@click.command()
@click.option("--limit", type=click.IntRange(0, 2**62), metavar="N", help="List only the newest N.")
@click.option(
    "--project",
    "--repository",
    "--repo",
    "project",
    metavar="NAME",
    help="List only those in this repository or folder.",
)
@json_option
def sessions(limit: int | None, project: str | None, as_json: bool) -> None:
    """List the sessions, newest first."""
    from thoughtgraph.app.live_import import import_live
    from thoughtgraph.explain.sessions import list_sessions
    from thoughtgraph.terminal.sessions import NOTHING_YET, session_table

    import_live(services := open_services())
    services.update_repositories(os.getcwd())
    with services.ledger.read() as db:
        found = list_sessions(db, limit, project=project, prices=services.settings.config.prices)
    if as_json:
        print_json(found)
    elif found or limit == 0 or project:
        print_lines(session_table(found, terminal_width()))
    else:
        say(*NOTHING_YET)


@click.command()
@click.argument("session", required=False)
@all_option
@json_option
def show(session: str | None, everything: bool, as_json: bool) -> None:
    """Show a session's steps and decisions.

    SESSION is an id or the start of one. Without it, the newest session is shown.
    """
    _show(open_services(), session, everything=everything, as_json=as_json)


@click.command()
def start() -> None:
    """Open the terminal UI, and import your history while it shows.

    With no history, loads the example. With no terminal, prints the newest session.
    """
    from thoughtgraph.demo.example import NOTICE, load_example_if_alone

    services = open_services()
    if not _has_terminal():
        report = import_with_progress(services, [])
        if report.files or report.skipped:
            note(*describe_import(report))
        if load_example_if_alone(services):
            say(NOTICE, "")
    open_ui(services, follow=True, imports=True)


@click.command()
@json_option
def example(as_json: bool) -> None:
    """Load the bundled incident example, and show it."""
    from thoughtgraph.demo.example import SESSION, load_example

    services = open_services()
    load_example(services)
    _show(services, SESSION, as_json=as_json)


def open_ui(
    services: "Services | None" = None,
    *,
    follow: bool,
    notice: str = "",
    imports: bool = False,
    days: int | None = None,
    project: str | None = None,
) -> None:
    from thoughtgraph.app.watch import watching
    from thoughtgraph.explain.sessions import list_sessions
    from thoughtgraph.terminal.sessions import NOTHING_YET

    services = services or open_services()
    services.update_repositories(os.getcwd())
    with services.ledger.read() as db:
        newest = list_sessions(db, limit=1, project=project)
    if _has_terminal():
        from thoughtgraph.tui.app import ThoughtgraphApp
        from thoughtgraph.tui.first_import import import_history

        app = ThoughtgraphApp(services, notice, days, project)
        tell = partial(setattr, app, "notice")
        first = partial(import_history, services, tell) if imports else None
        with watching(services, follow=follow, first_import=first, report=tell):
            app.run()
        sys.exit(app.return_code)
    elif newest:
        _show(services, newest[0].id)
    else:
        say(*NOTHING_YET)


def _has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _show(
    services: "Services", session: str | None, *, everything: bool = False, as_json: bool = False
) -> None:
    from thoughtgraph.app.live_import import import_live
    from thoughtgraph.explain.show import show_session
    from thoughtgraph.terminal.session import session_lines

    import_live(services)
    services.update_repositories(os.getcwd())
    with services.ledger.read() as db:
        view = show_session(db, session, services.settings.config.prices)
    if as_json:
        print_json(view.as_json())
    else:
        print_lines(session_lines(view, everything=everything))


COMMANDS = (sessions, show, start, example)
