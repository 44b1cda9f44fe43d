"""Imports the user's history behind the terminal UI, and says how far it has come."""

import os
from collections.abc import Callable

from thoughtgraph.app.services import Services
from thoughtgraph.terminal.text import bar

_BAR_WIDTH = 20


class StoppedError(Exception):
    """The user quit. What was read so far is stored, and the next import goes on from there."""


def import_history(
    services: Services, tell: Callable[[str], None], stopped: Callable[[], bool]
) -> None:
    """Imports the user's history, or loads the example if there is none.

    `tell` is called with the progress text for the header.
    """
    from thoughtgraph.admin.find_files import find_files
    from thoughtgraph.admin.import_files import import_files
    from thoughtgraph.demo.example import NOTICE, load_example_if_alone

    files = find_files([])
    total, done = sum(file.size for file in files), 0

    def progress(count: int) -> None:
        nonlocal done
        if stopped():
            raise StoppedError
        done += count
        drawn = "".join(text for text, _ in bar(done, total, _BAR_WIDTH))
        tell(f"Importing your history {drawn} {done / max(total, 1):.0%}")

    try:
        report = import_files(services, files, progress)
    except StoppedError:
        return
    services.update_repositories(os.getcwd())
    if load_example_if_alone(services):
        tell(NOTICE)
    elif report.warnings or report.skipped:
        tell("Some history could not be read. For the causes: thoughtgraph doctor, or import")
    elif report.events and report.keep == "conversation" and not services.config().capture.keep:
        tell("Prompts, replies and edits are kept. To keep only steps: import --keep steps")
    else:
        tell("")
