"""`audit`, `lessons` and `insights`."""

import os
from typing import Any

import click

from thoughtgraph.cli.options import all_option, combined, period_options, repository_option
from thoughtgraph.cli.output import (
    answer_formats,
    note,
    open_services,
    print_answer,
    print_json,
    print_lines,
)

_MOST_LISTED = 20

_scope_options = combined(
    repository_option("Only this repository, by name or folder. Default: the clone you are in."),
    click.option("--everywhere", is_flag=True, help="In every repository, also from a clone."),
    click.option("--session", metavar="ID", help="Only this session."),
    period_options,
)


@click.command()
@click.argument("revisions", metavar="[A..B]", required=False)
@_scope_options
@click.option("--strict", is_flag=True, help="Exit with 1 on a finding of any rule.")
@click.option("--rule", "only", multiple=True, metavar="RULE", help="Run only this rule.")
@click.option("--skip", multiple=True, metavar="RULE", help="Leave this rule out.")
@click.option(
    "--manifest", "manifests", multiple=True, metavar="PATH", help="Use this manifest's guides."
)
@click.option("--dismiss", metavar="ID", help="Set this finding aside. Needs --reason.")
@click.option("--reason", help="Why the finding does not matter.")
@click.option("--restore", metavar="ID", help="Bring back a dismissed finding.")
@click.option("--dismissed", is_flag=True, help="Also list the dismissed findings.")
@all_option
@answer_formats
def audit(
    strict: bool,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    manifests: tuple[str, ...],
    dismiss: str | None,
    reason: str | None,
    restore: str | None,
    dismissed: bool,
    everything: bool,
    as_json: bool,
    markdown: bool,
    **scope: Any,
) -> None:
    """Compare what agents said with what they did.

    Finds unsupported claims, untested commits, bypassed checks, weakened tests, reads of secrets
    and unread guides. These findings give exit code 1 only with --strict. Going round a gate, a
    guardrail or the required workflow always does. With A..B, only the work behind those commits is
    audited.
    """
    from thoughtgraph.app.audit import run_audit, scope_of
    from thoughtgraph.app.questions import query_context

    if (dismiss is None) != (reason is None) or (dismiss is not None and restore is not None):
        raise click.UsageError("Give --dismiss together with --reason, or --restore alone.")
    if (name := dismiss if restore is None else restore) is not None:
        return _dismiss(name, reason, manifests, as_json)
    services = open_services()
    with query_context(services, cwd=os.getcwd()) as context:
        answer = run_audit(
            services,
            context,
            scope_of(context, **scope),
            most=None if everything or as_json else _MOST_LISTED,
            only=only,
            skip=skip,
            manifests=manifests,
            strict=strict,
            with_dismissed=dismissed,
        )
    return print_answer(answer, as_json, markdown)


def _dismiss(name: str, reason: str | None, manifests: tuple[str, ...], as_json: bool) -> None:
    from thoughtgraph.app.audit import dismiss, finding_named
    from thoughtgraph.app.questions import query_context

    services = open_services()
    with query_context(services, cwd=os.getcwd()) as context:
        finding = finding_named(services, context, name, manifests)
    dismiss(services, finding, reason)
    if as_json:
        print_json({"finding": finding.about["finding"], "dismissed": reason is not None})
    else:
        note(f"{'Restored' if reason is None else 'Dismissed'}: {finding.text}")


@click.command()
@_scope_options
@click.option("--all", "everything", is_flag=True, help="Also the corrections made only once.")
@click.option("--accept", metavar="ID", help="Save this lesson as a claim in a vault.")
@click.option("--as", "wording", metavar="WORDING", help="With --accept: the rule in your words.")
@click.option(
    "--agent",
    metavar="NAME",
    help="With --accept: whose vault. Default: the only vault, or else the corrected host's.",
)
@click.option(
    "--print",
    "as_lines",
    is_flag=True,
    help="Save nothing: print lines for CLAUDE.md or AGENTS.md.",
)
@answer_formats
def lessons(
    everything: bool,
    accept: str | None,
    wording: str | None,
    agent: str | None,
    as_lines: bool,
    as_json: bool,
    markdown: bool,
    **narrowed: Any,
) -> None:
    """Find the corrections that people have made more than once, and turn them into rules."""
    from thoughtgraph.app import lessons as service
    from thoughtgraph.app.audit import scope_of
    from thoughtgraph.app.questions import query_context
    from thoughtgraph.explain.lessons import find_lessons

    if accept is None and (wording is not None or agent is not None):
        raise click.UsageError("--as and --agent need --accept.")
    services = open_services()
    with query_context(services, cwd=os.getcwd()) as context:
        scope = scope_of(context, **narrowed)
        if accept is not None:
            chosen = [service.lesson_named(context, accept, scope)]
        elif as_lines:
            chosen, _ = find_lessons(context, scope, everything=everything)
        else:
            answer = service.list_lessons(services, context, scope, everything=everything)
    if as_lines and accept is None:
        _print_rules(service.instruction_lines(chosen), as_json)
    elif as_lines:
        _print_rules([f"- {service.rule_of(chosen[0], wording)}"], as_json)
    elif accept is None:
        print_answer(answer, as_json, markdown)
    elif (saved := service.accept(services, chosen[0], wording, agent)) and as_json:
        print_json(saved)
    else:
        done = "Saved" if saved["status"] == "inserted" else "Already saved"
        note(
            f"{done} in the vault of {saved['agent']}, as record {saved['record']}: {saved['rule']}"
        )


def _print_rules(lines: list[str], as_json: bool) -> None:
    from thoughtgraph.terminal.text import plain

    if as_json:
        print_json(lines)
    elif lines:
        print_lines(map(plain, lines))
    else:
        note(
            "There is no lesson to print. --all adds the corrections that were made only once.",
            "Questions are never printed, nor rules that an instruction file already has.",
        )


@click.command()
@_scope_options
@answer_formats
def insights(as_json: bool, markdown: bool, **narrowed: Any) -> None:
    """What became of edits, which commands fail, and which documents get used."""
    from thoughtgraph.app.audit import scope_of
    from thoughtgraph.app.questions import query_context
    from thoughtgraph.explain.insights import insights

    with query_context(open_services(), cwd=os.getcwd()) as context:
        answer = insights(context, scope_of(context, **narrowed))
    print_answer(answer, as_json, markdown)


COMMANDS = (audit, lessons, insights)
