"""The `open` command, which shows the inspector in a browser."""

import os

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.core.platform import STOP_COMMAND

_USUAL_PORT = 7734
_SCREENS = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
browser_option = click.option(
    "--no-browser", is_flag=True, help="Only print the link. It signs in once, within five minutes."
)


@click.command("open")
@click.argument("session", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"For a server that has to be started. Default: {_USUAL_PORT}, or else a free one.",
)
@browser_option
@json_option
def open_(session: str | None, port: int | None, no_browser: bool, as_json: bool) -> None:
    """Open the inspector, the web interface, in your browser and signed in.

    Starts the server if need be. With SESSION, opens that session's graph.
    """
    from urllib.parse import quote

    from thoughtgraph.app.launch_server import open_inspector
    from thoughtgraph.explain.sessions import find_session

    services = open_services()
    page = "/"
    if session:
        with services.ledger.read() as db:
            page = f"/sessions/-?id={quote(find_session(db, session).name, safe='')}"
    opened = open_inspector(services, page, _free_port() if port is None else port)
    if as_json:
        print_json(opened._asdict())
    else:
        if opened.pid:
            note(f"Started a server, which stays up. To stop it: {STOP_COMMAND} {opened.pid}")
        say(opened.url)
    if not (no_browser or as_json):
        browse(opened.url)


def browse(url: str) -> None:
    import sys
    import webbrowser

    # With no display, Python would pick a text browser, which would use up the link.
    has_screen = sys.platform != "linux" or any(name in os.environ for name in _SCREENS)
    if not (has_screen and webbrowser.open(url)):
        note("No browser could be opened. The link above signs in once, within five minutes.")


def _free_port() -> int:
    import socket

    try:
        socket.create_server(("127.0.0.1", _USUAL_PORT)).close()
    except OSError:
        return 0
    return _USUAL_PORT


COMMANDS = (open_,)
