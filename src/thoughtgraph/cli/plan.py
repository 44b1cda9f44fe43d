"""The `plan` command, which shows what the gates give for a task."""

import gc
from pathlib import Path
from typing import Any

import click

from thoughtgraph.cli.options import all_option, ask_options, signature_options
from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines
from thoughtgraph.errors import InputError


@click.command()
@click.argument("words", nargs=-1, metavar="TASK")
@click.option("--task", hidden=True)
@click.option(
    "--manifest", default=".", metavar="PATH", help="A manifest or its folder. Default: here."
)
@click.option(
    "--vault",
    "--agent",
    "vault_agent",
    metavar="AGENT",
    help="Plan over this agent's vault instead.",
)
@click.option("--session", metavar="ID", help="Record the trace in this session.")
@click.option(
    "--profile",
    type=click.Choice(["enforce", "kcp"]),
    default="enforce",
    help="thoughtgraph's 13 gates, or the 14 of the Knowledge Context Protocol (KCP).",
)
@click.option(
    "--kcp",
    "shape",
    type=click.Choice(["plan", "trace"]),
    help="Print KCP's own JSON. Implies --profile kcp.",
)
@click.option("--trace", is_flag=True, hidden=True)
@click.option("--follow", is_flag=True, hidden=True)
@click.option("--max-depth", hidden=True)
@click.option("--changing", metavar="FILE", help="Also give the documents that govern this file.")
@ask_options
@signature_options
@all_option
@json_option
def plan(
    words: tuple[str, ...],
    task: str | None,
    manifest: str,
    vault_agent: str | None,
    session: str | None,
    profile: str,
    shape: str | None,
    trace: bool,
    follow: bool,
    max_depth: str | None,
    require_signature: bool | None,
    trust_key: str | None,
    everything: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Show which documents the gates give for a task, and why not the others.

    A manifest (knowledge.yaml) lists documents, called units. Gates are the checks that each unit
    must pass, such as its audience, its dates and its relevance to the task.
    """
    from thoughtgraph.app.plans import plan_task, source_of, view_of
    from thoughtgraph.context.changed_files import repository_path
    from thoughtgraph.core.times import to_datetime
    from thoughtgraph.gates import Ask
    from thoughtgraph.manifest.files import not_followed

    if task is None and not words and not options["changing"]:
        raise InputError("ask.invalid", "no task was given", 'For example: plan "refund an order"')
    if follow or max_depth:
        raise not_followed()
    # Planning makes several objects for each unit and keeps them all, so collecting gains nothing.
    gc.set_threshold(1_000_000)
    shape = shape or ("trace" if trace and as_json and profile == "kcp" else None)
    services = open_services()
    given = {name: value for name, value in options.items() if value is not None}
    given.setdefault("as_of", to_datetime(services.clock()).date())
    file = source_of(services, manifest, vault_agent, given["as_of"])
    if "changing" in given:
        given["changing"] = repository_path(given["changing"], Path.cwd(), [file.path.parent])
    outcome = plan_task(
        services,
        file,
        Ask(task or " ".join(words), **given),
        "kcp" if shape else profile,
        session,
        trust_key=trust_key,
        require_signature=bool(require_signature),
    )
    if shape:
        from thoughtgraph.context.kcp_tools import sourced_plan, sourced_trace
        from thoughtgraph.kcp.options import budgets_of

        budgets = budgets_of(outcome.planned.trace.run.ask, currency_named="currency" in given)
        made = (sourced_plan if shape == "plan" else sourced_trace)(outcome.planned, budgets)
        print_json(made | {"schemaVersion": 1, "kind": shape})
    elif as_json:
        print_json(view_of(services, outcome))
    else:
        from thoughtgraph.terminal.traces import trace_lines

        print_lines(trace_lines(view_of(services, outcome), everything=everything))
        note(*outcome.warnings)
        if outcome.session is not None:
            note(
                f"Recorded in {'the new ' if outcome.new_session else ''}session {outcome.session}."
            )


COMMANDS = (plan,)
