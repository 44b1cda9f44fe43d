"""`why`, `why-not`, `impact`, `replay`, `whatif`, `diff`, `audit`, `insights` and `report`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thoughtgraph.cli.options import all_option, ask_options
from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines

if TYPE_CHECKING:
    from thoughtgraph.explain.answers import Answer
    from thoughtgraph.explain.inquiry import Inquiry

_session_option = click.option("--session", metavar="ID", help="Only this session.")


def _formats(command: Callable[..., None]) -> Callable[..., None]:
    return click.option("--markdown", is_flag=True, help="Print the result as Markdown.")(
        json_option(command)
    )


def _inquiry(session: str | None = None) -> tuple["Inquiry", int | None]:
    from thoughtgraph.app.questions import inquire, session_number

    inquiry = click.get_current_context().with_resource(inquire(open_services(), cwd=os.getcwd()))
    return inquiry, session_number(inquiry, session)


def _print(answer: "Answer", as_json: bool, markdown: bool) -> None:
    from thoughtgraph.app.reporting import as_markdown
    from thoughtgraph.terminal.answers import answer_lines

    if as_json:
        print_json(answer)
    elif markdown:
        click.echo(as_markdown(answer), nl=False)
    else:
        print_lines(answer_lines(answer))
    sys.exit(0 if answer.ok else 1)


def _progress(done: int, total: int) -> None:
    if total > 500 and sys.stderr.isatty():
        click.echo(f"\rReplaying: {done:,} of {total:,}", nl=done == total, err=True)
    elif total > 500 and (done % 2500 == 0 or done == total):
        note(f"Replaying: {done:,} of {total:,}")


@click.command()
@click.argument("thing")
@all_option
@_formats
def why(thing: str, everything: bool, **how: bool) -> None:
    """What the agent had been given before a decision, a step or a change to a file.

    THING is a decision's id, a call id, the start of either, or a file that an agent changed.
    """
    from thoughtgraph.explain.why import why

    _print(why(_inquiry()[0], thing, everything=everything), **how)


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
@_formats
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
    """Which gates kept a unit out, and the smallest change that would let it in."""
    from thoughtgraph.app.planning import source_of
    from thoughtgraph.app.questions import why_not_planned
    from thoughtgraph.explain import why_not as questions
    from thoughtgraph.explain.replay import trace_named
    from thoughtgraph.gates import Ask
    from thoughtgraph.times import now, to_datetime

    given, (inquiry, number) = (
        {name: value for name, value in options.items() if value is not None},
        _inquiry(session),
    )
    if task is not None:
        services = open_services()
        ask = Ask(
            services.redactor.text(task), given.pop("as_of", to_datetime(now()).date()), **given
        )
        answer = why_not_planned(
            inquiry, [source_of(services, manifest, agent, ask.as_of)], ask, unit
        )
    elif given or manifest != ".":
        raise click.UsageError("Those options describe a new request, and so need --task.")
    elif trace:
        entry = trace_named(inquiry, trace)
        answer = questions.why_not_in(
            inquiry,
            entry,
            questions.unit_named(
                inquiry, unit, inquiry.traces.unit_ids(inquiry.db, entry.id), "unit"
            ),
        )
    else:
        answer = questions.why_not(inquiry, unit, number)
    _print(answer, as_json, markdown)


@click.command()
@click.argument("thing", metavar="THING[@REVISION]")
@all_option
@_formats
def impact(thing: str, everything: bool, **how: bool) -> None:
    """Who received or read a unit, a record or a file, and what they did next.

    REVISION is a record's number, or the start of a document's hash.
    """
    from thoughtgraph.explain.impact import impact

    _print(impact(_inquiry()[0], thing, everything=everything), **how)


@click.command()
@_session_option
@_formats
def replay(session: str | None, **how: bool) -> None:
    """Run the recorded traces again. Exits 1 if any differs."""
    from thoughtgraph.explain.replay import replay

    _print(replay(*_inquiry(session), _progress), **how)


@click.command()
@click.argument("manifest")
@_session_option
@_formats
def whatif(manifest: str, session: str | None, **how: bool) -> None:
    """What a changed manifest would gain and lose. Exits 1 on a change."""
    from thoughtgraph.explain.replay import whatif

    inquiry, number = _inquiry(session)
    _print(whatif(inquiry, open_services().manifests.load(manifest), number, _progress), **how)


@click.command()
@click.argument("first", metavar="TRACE")
@click.argument("second", metavar="TRACE")
@_formats
def diff(first: str, second: str, **how: bool) -> None:
    """Compare two traces. Exits 1 if a unit fared differently."""
    from thoughtgraph.explain.replay import diff

    _print(diff(_inquiry()[0], first, second), **how)


@click.command()
@_session_option
@all_option
@_formats
def audit(session: str | None, everything: bool, **how: bool) -> None:
    """Find what went round a gate, a guardrail or the workflow. Exits 1 on a finding."""
    from thoughtgraph.explain.audit import audit

    inquiry, number = _inquiry(session)
    most = None if everything or how["as_json"] else 50
    _print(audit(inquiry, open_services().settings.config.decisions.workflow, number, most), **how)


@click.command()
@_formats
def insights(**how: bool) -> None:
    """How outcomes differ when a query, a check or context was skipped."""
    from thoughtgraph.explain.insights import insights

    _print(insights(_inquiry()[0]), **how)


@click.command()
@click.argument("session")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write it here. A name that ends in .md gives Markdown.",
)
@_formats
def report(session: str, output: Path | None, as_json: bool, markdown: bool) -> None:
    """Write a session as one HTML or Markdown file, for someone with no access."""
    from thoughtgraph.app.reporting import as_html, as_markdown
    from thoughtgraph.explain.report import session_report
    from thoughtgraph.explain.sessions import find_session

    inquiry, _ = _inquiry()
    answer = session_report(
        inquiry,
        find_session(inquiry.db, session),
        open_services().settings.config.decisions.workflow,
    )
    text = (
        as_markdown
        if markdown or (output and output.suffix.lower() in (".md", ".markdown"))
        else as_html
    )(answer)
    if output:
        output.write_text(text, encoding="utf-8")
        note(f"Wrote {output}.")
    if as_json:
        print_json(answer)
    elif not output:
        click.echo(text, nl=False)


COMMANDS = (why, why_not, impact, replay, whatif, diff, audit, insights, report)
