"""`import`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.cli.send import configured_outbox, finish_delivery
from thoughtgraph.errors import InputError
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.app.services import Services
    from thoughtgraph.capture.transcripts import ImportReport
    from thoughtgraph.recorder.outbox import Outbox

_MOST_LISTED = 20
# With no terminal to draw a bar on, a line is printed after each of these many bytes.
_BYTES_PER_LINE = 50 * 1000 * 1000


@click.command("import")
@click.argument(
    "paths", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[PATH]..."
)
@click.option("--local", is_flag=True, help="Record here, though a team's server is set.")
@json_option
def import_(paths: tuple[Path, ...], local: bool, as_json: bool) -> None:
    """Import Claude Code and Codex transcripts, exports, and KCP and CSTP data.

    PATH is a file or a folder. Without one, your own history is found. Importing again reads only
    what is new.
    """
    from thoughtgraph.admin.remote import deliver
    from thoughtgraph.capture.transcripts import history_folders

    outbox = None if local else configured_outbox()
    report = import_with_progress(open_services(), paths, outbox)
    delivery = outbox and deliver(outbox)
    found = report.files or report.unchanged_files or report.skipped
    if as_json:
        print_json(report)
    elif found:
        say(*describe_import(report, counts=not outbox))
    if delivery:
        finish_delivery(delivery, quiet=as_json)
    if not found:
        note("No transcripts were found in:", *(f"  {at}" for at in paths or history_folders()))
    elif paths and not report.files and not report.unchanged_files:
        first = report.skipped[0]
        raise InputError(
            "import.unrecognised", f"nothing was imported: {first.path}: {first.reason}"
        )


def import_with_progress(
    services: "Services", paths: Sequence[Path], outbox: "Outbox | None" = None
) -> "ImportReport":
    from thoughtgraph.admin.import_files import find_files, import_files
    from thoughtgraph.admin.remote import import_to

    read = import_files if outbox is None else partial(import_to, outbox)
    files = find_files(paths)
    total, done = sum(file.size for file in files), 0
    if total and sys.stderr.isatty():
        with click.progressbar(length=total, label="Importing", file=sys.stderr) as bar:
            return read(services, files, bar.update)

    def log(count: int) -> None:
        nonlocal done
        if (done + count) // _BYTES_PER_LINE > done // _BYTES_PER_LINE:
            note(f"Importing: {(done + count) / 1e6:,.0f} of {total / 1e6:,.0f} MB")
        done += count

    return read(services, files, log)


def describe_import(report: "ImportReport", *, counts: bool = True) -> list[str]:
    """Of what is sent to a server, only the server knows how much is new."""
    unchanged = f" ({report.unchanged_files:,} more unchanged)" if report.unchanged_files else ""
    new = f"{pluralize(report.sessions, 'new session')}, {pluralize(report.steps, 'new step')}"
    for count, noun in ((report.traces, "new trace"), (report.decisions, "new decision")):
        new += f", {pluralize(count, noun)}" if count else ""
    lines = [
        f"Read {pluralize(report.files, 'file')}{unchanged}" + (f": {new}." if counts else ".")
    ]
    if report.unfinished_lines:
        lines.append(
            f"Left {pluralize(report.unfinished_lines, 'unfinished last line')} for later."
        )
    if report.unreadable_lines:
        lines.append(f"Skipped {pluralize(report.unreadable_lines, 'unreadable line')}.")
    for skipped in report.skipped[:_MOST_LISTED]:
        where = f"{skipped.path}:{skipped.line}" if skipped.line else skipped.path
        lines.append(f"  skipped {where}: {skipped.reason}")
    if len(report.skipped) > _MOST_LISTED:
        lines.append("  … and more, which --json lists.")
    return lines


COMMANDS = (import_,)
