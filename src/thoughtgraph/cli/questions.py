"""`why`, `why-not`, `impact`, `replay`, `whatif`, `diff` and `report`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thoughtgraph.cli.options import all_option, ask_options
from thoughtgraph.cli.output import (
    answer_formats,
    note,
    open_services,
    print_answer,
    print_json,
)

if TYPE_CHECKING:
    from thoughtgraph.explain.answers import Answer
    from thoughtgraph.explain.query_context import QueryContext

# Up to this many traces are replayed without showing progress.
_QUICK = 500
_session_option = click.option("--session", metavar="ID", help="Only this session.")


@contextlib.contextmanager
def _querying(
    session: str | None = None, folder: str | None = None
) -> Iterator[tuple["QueryContext", int | None]]:
    """Yields a query context, and the number of the named session.

    Print nothing inside the block: a failure to print would be reported as the ledger's.
    """
    from thoughtgraph.app.questions import query_context, session_number

    with query_context(open_services(), cwd=folder or os.getcwd()) as context:
        yield context, session_number(context, session)


def _progress(done: int, total: int) -> None:
    if total <= _QUICK:
        return
    said = f"Replaying: {done:,} of {total:,}"
    if sys.stderr.isatty():
        click.echo(f"\r{said}", nl=done == total, err=True)
    elif done % (5 * _QUICK) == 0 or done == total:
        note(said)


@click.command()
@click.argument("thing")
@all_option
@answer_formats
def why(thing: str, everything: bool, **how: bool) -> None:
    """Explain a line, a file, a commit, a step or a decision.

    THING is PATH:LINE or PATH:FIRST-LAST, a file that an agent changed, a commit, a range of
    commits such as main..HEAD, or the id of a step or a decision. The start of an id is enough.
    """
    from thoughtgraph.explain.blame import folder_to_ask_in
    from thoughtgraph.explain.why import why

    with _querying(folder=folder_to_ask_in(thing) if os.path.isabs(thing) else None) as (
        context,
        _,
    ):
        answer = why(context, thing, everything=everything)
    print_answer(answer, **how)


@click.command("why-not")
@click.argument("unit")
@_session_option
@click.option("--trace", metavar="ID", help="In this trace. Default: the latest that has the unit.")
@click.option("--task", help="For this task, whether or not it was ever asked.")
@click.option(
    "--manifest", default=".", metavar="PATH", help="With --task: a manifest or its folder."
)
@click.option(
    "--vault", "--agent", "agent", metavar="AGENT", help="With --task: this agent's vault instead."
)
@ask_options
@answer_formats
def why_not(
    unit: str,
    session: str | None,
    trace: str | None,
    task: str | None,
    manifest: str,
    agent: str | None,
    as_json: bool,
    markdown: bool,
    **options: Any,
) -> None:
    """Which gates kept a document out, and the smallest change that would let it in.

    UNIT is the document's id in the manifest.
    """
    from thoughtgraph.explain import why_not as questions

    given = {name: value for name, value in options.items() if value is not None}
    if sum(place is not None for place in (session, trace, task)) > 1:
        raise click.UsageError("Give only one of --session, --trace and --task.")
    if task is None and (given or agent or manifest != "."):
        raise click.UsageError("Those options describe a new request, and so need --task.")
    with _querying(session) as (context, number):
        if task is not None:
            answer = _why_not_for_task(context, unit, task, manifest, agent, given)
        elif trace is not None:
            answer = questions.why_not_in(context, context.trace_named(trace), unit)
        else:
            answer = questions.why_not(context, unit, number)
    print_answer(answer, as_json, markdown)


def _why_not_for_task(
    context: "QueryContext",
    unit: str,
    task: str,
    manifest: str,
    agent: str | None,
    given: dict[str, Any],
) -> "Answer":
    from thoughtgraph.app.plans import source_of
    from thoughtgraph.app.questions import why_not_planned
    from thoughtgraph.core.times import now, to_datetime
    from thoughtgraph.gates import Ask

    services = open_services()
    given.setdefault("as_of", to_datetime(now()).date())
    ask = Ask(services.redactor.text(task), **given)
    return why_not_planned(context, [source_of(services, manifest, agent, ask.as_of)], ask, unit)


@click.command()
@click.argument("thing", metavar="THING[@REVISION]")
@all_option
@answer_formats
def impact(thing: str, everything: bool, **how: bool) -> None:
    """Who was given or read a document, a vault record or a file, and what they did next.

    REVISION is a record's number, or the start of a document's hash.
    """
    from thoughtgraph.explain.impact import impact

    with _querying() as (context, _):
        answer = impact(context, thing, everything=everything)
    print_answer(answer, **how)


@click.command()
@_session_option
@answer_formats
def replay(session: str | None, **how: bool) -> None:
    """Check that recorded knowledge requests still give the same result. Exits 1 if not."""
    from thoughtgraph.explain.replay import replay

    with _querying(session) as (context, number):
        answer = replay(context, number, _progress)
    print_answer(answer, **how)


@click.command()
@click.argument("manifest")
@_session_option
@answer_formats
def whatif(manifest: str, session: str | None, **how: bool) -> None:
    """Try a changed manifest on the recorded knowledge requests. Exits 1 on a change."""
    from thoughtgraph.explain.whatif import whatif

    file = open_services().manifests.load(manifest)
    with _querying(session) as (context, number):
        answer = whatif(context, file, number, _progress)
    print_answer(answer, **how)


@click.command()
@click.argument("first", metavar="TRACE")
@click.argument("second", metavar="TRACE")
@answer_formats
def diff(first: str, second: str, **how: bool) -> None:
    """Compare two traces, the records of knowledge requests. Exits 1 if they differ in a unit."""
    from thoughtgraph.explain.diff import diff

    with _querying() as (context, _):
        answer = diff(context, first, second)
    print_answer(answer, **how)


@click.command()
@click.argument("session")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write it here. A name that ends in .md gives Markdown.",
)
@answer_formats
def report(session: str, output: Path | None, as_json: bool, markdown: bool) -> None:
    """Write a session as one HTML or Markdown file, for someone with no access."""
    from thoughtgraph.app.reports import as_markdown
    from thoughtgraph.explain.report import session_report
    from thoughtgraph.explain.sessions import find_session
    from thoughtgraph.web.report import as_html

    config = open_services().settings.config
    with _querying() as (context, _):
        found = find_session(context.db, session)
        answer = session_report(context, found, config)
        if markdown or (output and output.suffix.lower() in (".md", ".markdown")):
            text = as_markdown(answer)
        else:
            text = as_html(context, found, answer)
    if output:
        output.write_text(text, encoding="utf-8")
        note(f"Wrote {output}.")
    if as_json:
        print_json(answer)
    elif not output:
        click.echo(text, nl=False)


COMMANDS = (why, why_not, impact, replay, whatif, diff, report)
