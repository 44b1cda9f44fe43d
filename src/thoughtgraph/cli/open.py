"""`open` and `demo`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.core.platform import STOP_COMMAND

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services

_USUAL_PORT = 7734
# These would lead the demo to the user's own database, server, tokens or rules.
_OF_THE_USER = ("THOUGHTGRAPH_", "CSTP_", "GUARDRAILS_")
_SCREENS = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
_browser_option = click.option(
    "--no-browser", is_flag=True, help="Only print the link. It signs in once, within five minutes."
)


@click.command("open")
@click.argument("session", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"For a server that has to be started. Default: {_USUAL_PORT}, or else a free one.",
)
@_browser_option
@json_option
def open_(session: str | None, port: int | None, no_browser: bool, as_json: bool) -> None:
    """Open the inspector in the browser, signed in.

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
        _browse(opened.url)


@click.command()
@click.option("--web", is_flag=True, help="Open the inspector instead of the terminal UI.")
@click.option(
    "--export",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write the demo as a static site instead.",
)
@_browser_option
@json_option
def demo(web: bool, folder: Path | None, no_browser: bool, as_json: bool) -> None:
    """Play 15 fictional scenarios into a throwaway data folder, and look around.

    Your own data is not touched.
    """
    if folder is not None:
        _export(folder, as_json)
        return
    import tempfile

    from thoughtgraph.cli.sessions import open_ui
    from thoughtgraph.demo.player import play

    home = Path(tempfile.mkdtemp(prefix="thoughtgraph-demo-"))
    for name in [name for name in os.environ if name.startswith(_OF_THE_USER)]:
        del os.environ[name]
    os.environ["THOUGHTGRAPH_HOME"] = str(home)
    commands = [f"thoughtgraph {command}" for command in play(home)]
    if as_json:
        print_json({"home": home, "commands": commands})
        return
    advice = [
        "The demo's data stays in a temporary folder. To question it:",
        f"  export THOUGHTGRAPH_HOME={shlex.quote(str(home))}",
        *(f"  {command}" for command in commands),
    ]
    if web:
        say(*advice, "")
        _serve_demo(open_services(), no_browser)
        return
    try:
        open_ui(follow=False, notice="The demo. Press w on a step or a decision to ask why.")
    finally:
        say("", *advice)


def _export(folder: Path, as_json: bool) -> None:
    from thoughtgraph.demo.site import export_site

    site = export_site(folder)
    if as_json:
        print_json(site)
        return
    say(f"Wrote {site.scenarios} scenarios to {site.folder}.")
    say(f"To see them: python3 -m http.server --bind 127.0.0.1 -d {shlex.quote(str(folder))}")
    if not site.editable:
        note("Editing is off, since Pyodide was not found. `make site` fetches it.")


def _serve_demo(services: "Services", no_browser: bool) -> None:
    import signal
    import time

    from thoughtgraph.app.launch_server import open_inspector
    from thoughtgraph.demo.player import SHOWN_FIRST

    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    url, pid = open_inspector(services, f"/sessions/{SHOWN_FIRST}", 0)
    try:
        say(url)
        note("Press Ctrl-C to stop.")
        if not no_browser:
            _browse(url)
        while True:
            time.sleep(60)
    except KeyboardInterrupt:
        pass
    finally:
        if pid:
            os.kill(pid, signal.SIGTERM)


def _browse(url: str) -> None:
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


COMMANDS = (open_, demo)
