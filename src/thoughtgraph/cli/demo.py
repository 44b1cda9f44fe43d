"""The `demo` command, which plays fictional scenarios into a throwaway data folder."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.open import browse, browser_option
from thoughtgraph.cli.output import json_option, note, open_services, print_json, say

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services

# Variables that start so would lead the demo to the user's own database, server, tokens or rules.
_USER_VARIABLES = ("THOUGHTGRAPH_", "CSTP_", "GUARDRAILS_")


@click.command()
@click.option("--web", is_flag=True, help="Open the inspector instead of the terminal UI.")
@click.option(
    "--export",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write the demo as a static site instead.",
)
@browser_option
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
    for name in [name for name in os.environ if name.startswith(_USER_VARIABLES)]:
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
            browse(url)
        while True:
            time.sleep(60)
    except KeyboardInterrupt:
        pass
    finally:
        if pid:
            os.kill(pid, signal.SIGTERM)


COMMANDS = (demo,)
