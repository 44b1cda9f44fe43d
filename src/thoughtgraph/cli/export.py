"""The `export` command."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from thoughtgraph.cli.output import json_option, open_services, print_json, say
from thoughtgraph.errors import NotFoundError
from thoughtgraph.text.plural import pluralize

_NOUNS = {"jsonl": "event", "csv": "row", "otlp": "span"}


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_NOUNS)),
    help="Default: as --output or --to implies.",
)
@click.option("--session", metavar="ID", help="Only this session.")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new file. Default: standard output.",
)
@click.option("--to", "url", metavar="URL", help="An OTLP collector's HTTP address.")
@click.option("--traces-url", metavar="URL", help="Like --to, but /v1/traces is not added.")
@click.option(
    "--conversation", is_flag=True, help="Send a collector whole prompts, replies and edits."
)
@json_option
def export(
    form: str | None,
    session: str | None,
    output: Path | None,
    url: str | None,
    traces_url: str | None,
    conversation: bool,
    as_json: bool,
) -> None:
    """Write what is recorded as JSON Lines or CSV, or send it to an OTLP collector.

    `import` reads the JSON Lines back.
    """
    from thoughtgraph.admin.export.csv import write_table
    from thoughtgraph.admin.export.jsonl import write_lines
    from thoughtgraph.text.redact import identifier

    if url and traces_url:
        raise click.UsageError("Give --to or --traces-url, not both.")
    if form == "otlp" and not (url or traces_url):
        traces_url = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        url = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    url = traces_url or url
    form = form or ("otlp" if url else "csv" if str(output).lower().endswith(".csv") else "jsonl")
    if (form == "otlp") != bool(url) or (url and output):
        raise click.UsageError("OTLP goes --to a collector, and the other formats to --output.")
    if as_json and form == "csv" and not output:
        raise click.UsageError("With --json, CSV needs --output.")
    ledger, session = open_services().ledger, None if session is None else identifier(session)
    with ledger.read() as db:
        if session is not None and not db.value("SELECT 1 FROM sessions WHERE name = ?", session):
            raise NotFoundError("session.not-found", f"no session has the id {session}")
        if url:
            from thoughtgraph.admin.export.collector import Collector
            from thoughtgraph.admin.export.otlp import send_spans

            collector = Collector(url, whole=bool(traces_url))
            count = send_spans(db, session, collector, conversation=conversation)
        else:
            with _opened(output) as file:
                if form == "csv":
                    count = write_table(db, session, file.write)
                else:
                    count = write_lines(db, ledger.config, session, file.write)
    if as_json and (url or output):
        print_json({"format": form, "exported": count})
    elif url or output:
        say(f"Exported {pluralize(count, _NOUNS[form])}.")


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    """Opens the output. A new file is private, overwrites none, and is removed on failure."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            yield file
            file.flush()
        except BaseException:
            path.unlink()
            raise


COMMANDS = (export,)
