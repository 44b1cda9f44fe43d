"""The `import` command, with its progress bar and its summary."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say
from thoughtgraph.cli.send import configured_outbox, finish_delivery
from thoughtgraph.errors import InputError
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.admin.find_files import Found
    from thoughtgraph.app.services import Services
    from thoughtgraph.capture.transcripts import ImportReport
    from thoughtgraph.recorder.outbox import Outbox

_KEEPS_CONVERSATION = (
    "Prompts, replies and edits are kept in this data folder, with recognised secrets removed."
    " To keep only steps from now on: thoughtgraph import --keep steps"
)
_MOST_LISTED = 20
# With no terminal to draw a bar on, a line is printed after each of these many bytes.
_BYTES_PER_LINE = 50 * 1000 * 1000


@click.command("import")
@click.argument(
    "paths", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[PATH]..."
)
@click.option("--local", is_flag=True, help="Record here, though a team's server is set.")
@click.option(
    "--keep",
    type=click.Choice(["conversation", "steps"]),
    help="What this data folder keeps from now on: also prompts, replies and edits, or only steps.",
)
@json_option
def import_(paths: tuple[Path, ...], local: bool, keep: str | None, as_json: bool) -> None:
    """Import your agents' history, or an export.

    PATH is a file or a folder: transcripts, a file from `export`, or what the Knowledge Context
    Protocol (KCP) tools or a CSTP decision server stored. Without PATH, your own history is found.
    Importing again reads only what is new.
    """
    from thoughtgraph.capture.transcripts import history_folders

    if keep:
        from thoughtgraph.app.keep import choose_keep

        choose_keep(open_services().settings.home, keep)
    outbox = None if local else configured_outbox()
    report = import_with_progress(open_services(), paths, outbox)
    delivery = None
    if outbox:
        from thoughtgraph.admin.remote import deliver

        delivery = deliver(outbox)
    found = report.files or report.unchanged_files or report.skipped
    if as_json:
        print_json(report)
    elif found:
        say(*describe_import(report, counts=not outbox))
    note(*(f"warning: {warning}" for warning in report.warnings))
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
    from thoughtgraph.admin.find_files import find_files
    from thoughtgraph.admin.import_files import import_files
    from thoughtgraph.app.keep import HOW_TO_KEEP

    if outbox is not None:
        from thoughtgraph.admin.remote import import_to

        return _read_with_progress(partial(import_to, outbox, services), find_files(paths))
    before = _files_read(services)
    report = _read_with_progress(partial(import_files, services), find_files(paths))
    if report.events and _files_read(services) and not services.config().capture.keep:
        if report.keep == "steps":
            note(f"This data folder keeps steps, and not the conversation. {HOW_TO_KEEP}")
        elif not before:
            note(_KEEPS_CONVERSATION)
    return report


def _files_read(services: "Services") -> int:
    """The number of transcripts that this data folder has read."""
    with services.ledger.read() as db:
        return int(db.value("SELECT count(*) FROM bookmarks"))


def _read_with_progress(
    read: Callable[..., "ImportReport"], files: "list[Found]"
) -> "ImportReport":
    total, done = sum(file.size for file in files), 0
    if total and sys.stderr.isatty():
        with click.progressbar(length=total, label="Importing", file=sys.stderr) as bar:
            return read(files, bar.update)

    def log(count: int) -> None:
        nonlocal done
        if (done + count) // _BYTES_PER_LINE > done // _BYTES_PER_LINE:
            note(f"Importing: {(done + count) / 1e6:,.0f} of {total / 1e6:,.0f} MB")
        done += count

    return read(files, log)


def describe_import(report: "ImportReport", *, counts: bool = True) -> list[str]:
    """The summary of an import. `counts` is off for a server, which alone knows what is new."""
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
