"""The commands `init` and `validate`, which draft and check a manifest."""

import shlex
import sys
from pathlib import Path

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines, say
from thoughtgraph.errors import InputError
from thoughtgraph.text.plural import pluralize


@click.command()
@click.argument("source", default=".", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--from-llms-txt",
    "llms",
    type=click.Path(exists=True, path_type=Path),
    help="Take the list from this file.",
)
@click.option("--dry-run", is_flag=True, help="Print the draft, and write nothing.")
@click.option("--force", is_flag=True, help="Replace a knowledge.yaml that is there.")
@json_option
def init(source: Path, llms: Path | None, dry_run: bool, force: bool, as_json: bool) -> None:
    """Draft a knowledge.yaml from a folder of documents, or from an llms.txt."""
    from thoughtgraph.manifest import draft as drafting

    folder, llms = (source, llms) if source.is_dir() else (source.parent, source)
    draft = (
        drafting.draft_from_llms_txt(llms, folder) if llms else drafting.draft_from_folder(folder)
    )
    note(*(f"left out {each}" for each in draft.skipped))
    if not draft.units:
        remedy = "It needs Markdown, reStructuredText, AsciiDoc or text files on this machine."
        raise InputError(
            "init.no-documents", f"no documents were found in {llms or folder}", remedy
        )
    path = folder / "knowledge.yaml"
    if not dry_run:
        drafting.write_draft(draft, path, force=force)
        # Indexed now, so that the first prompt does not wait for it.
        open_services().manifests.load(path).corpus("", ())
    if as_json:
        print_json(
            {
                "path": path,
                "written": not dry_run,
                "units": len(draft.units),
                "skipped": draft.skipped,
            }
        )
    elif dry_run:
        say(*draft.as_yaml().splitlines())
    else:
        place = shlex.quote(str(folder))
        here = folder.resolve() == Path.cwd().resolve()
        say(
            f"Wrote {path} with {pluralize(len(draft.units), 'unit')}. Read it over, then try:",
            f'  thoughtgraph plan "YOUR TASK"{"" if here else f" --manifest {place}"}',
            f"  thoughtgraph connect claude-code --context {place}",
        )


@click.command()
@click.argument("location", default=".", metavar="[MANIFEST]")
@click.option("--manifest", hidden=True)
@json_option
def validate(location: str, manifest: str | None, as_json: bool) -> None:
    """Check a manifest, such as knowledge.yaml. Exits 1 if it has an error."""
    from thoughtgraph.core.times import now, to_datetime
    from thoughtgraph.manifest import validation

    report = validation.validate(manifest or location, to_datetime(now()).date())
    if as_json:
        print_json(report)
    else:
        print_lines(
            [
                (f"{report.source}:{found.line}: ", "dim"),
                (found.level, "red" if found.level == "error" else "yellow"),
                (f": {found.where}: {found.message}", ""),
            ]
            for found in report.findings
        )
        errors = sum(found.level == "error" for found in report.findings)
        say(f"{pluralize(errors, 'error')}, {pluralize(len(report.findings) - errors, 'warning')}")
    sys.exit(0 if report.ok else 1)


COMMANDS = (init, validate)
