"""The `decisions` commands, which list, search, record and review decisions."""

import os
import sys
from typing import Any

import click

from thoughtgraph.cli.options import combined
from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines, say
from thoughtgraph.terminal.text import fields, plain
from thoughtgraph.text.plural import pluralize

_stakes_option = click.option(
    "--stakes",
    type=click.Choice(["low", "medium", "high", "critical"], case_sensitive=False),
    help="How much rides on it.",
)
_category_option = click.option(
    "--category", metavar="NAME", help="architecture, process, integration, tooling or security."
)
_project_option = click.option("--project", metavar="NAME", help="The project that it is for.")
_filter_options = combined(
    click.option(
        "--by",
        "made_by",
        type=click.Choice(["agent", "person"]),
        help="Only what agents recorded, or only what the person chose.",
    ),
    _category_option,
    _stakes_option,
    click.option(
        "--status", type=click.Choice(["pending", "reviewed"]), help="Whether it has an outcome."
    ),
    _project_option,
    click.option("--tag", "tags", multiple=True, metavar="NAME", help="Any one of these."),
    click.option("--since", metavar="DATE", help="From this day on."),
    click.option("--until", metavar="DATE", help="Up to and including this day."),
    click.option(
        "--blocked", is_flag=True, default=None, help="Only those recorded against a block."
    ),
)


_caller_options = combined(
    click.option(
        "--agent", default="cli", metavar="NAME", help="Whose deliberation this is part of."
    ),
    click.option("--session", metavar="ID", help="The session that it belongs to."),
    json_option,
)


def _call(
    method: str, given: dict[str, Any], agent: str = "cli", session: str | None = None
) -> dict[str, Any]:
    from thoughtgraph.access import Caller
    from thoughtgraph.access.tokens import check_agent_name
    from thoughtgraph.decisions.cstp import methods
    from thoughtgraph.explain.sessions import session_to_write

    services = open_services()
    with services.ledger.read() as db:
        session = session and session_to_write(db, session)[0]
    joined_by = "named" if session else "unattributed"
    caller = Caller(check_agent_name(agent), "cli", session, joined_by, cwd=os.getcwd())
    return methods.call(services.decisions(caller), method, given)


def _list(found: list[dict[str, Any]], as_json: bool) -> None:
    from thoughtgraph.terminal.decisions import decision_line

    if as_json:
        print_json(found)
    else:
        print_lines([decision_line(made) for made in found] or [plain("No decisions match.")])


@click.group()
def decisions() -> None:
    """List, search, record and review decisions."""


@decisions.command("list")
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@_filter_options
@click.option(
    "--limit",
    type=click.IntRange(1, 500),
    default=20,
    metavar="N",
    show_default=True,
    help="The most to list.",
)
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip the first N.")
@json_option
def list_(as_json: bool, made_by: str | None, **given: Any) -> None:
    """List the decisions of agents and of the person, newest first."""
    from thoughtgraph.decisions.cstp import params
    from thoughtgraph.explain.decisions import list_decisions
    from thoughtgraph.explain.viewer import EVERYONE

    wanted = params.parse(given, params.Listing)
    with open_services().ledger.read() as db:
        found, total = list_decisions(db, wanted, EVERYONE, made_by=made_by or "")
    _list(found, as_json)
    if (end := wanted.offset + wanted.limit) < total and not as_json:
        note(f"{total:,} match. For more: --offset {end}")


@decisions.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@_filter_options
@click.option(
    "--limit",
    type=click.IntRange(1, 50),
    default=10,
    metavar="N",
    show_default=True,
    help="The most to list.",
)
@_caller_options
def search(
    words: tuple[str, ...],
    limit: int,
    agent: str,
    session: str | None,
    as_json: bool,
    made_by: str | None,
    **filters: Any,
) -> None:
    """Find decisions. The query is noted as an input to the agent's next decision."""
    query = {"query": " ".join(words), "limit": limit, "filters": filters}
    result = _call(
        "queryDecisions", query | {"include_choices": made_by != "agent"}, agent, session
    )
    found = result.get("choices", []) + ([] if made_by == "person" else result["decisions"])
    _list(sorted(found, key=lambda hit: hit["distance"])[:limit], as_json)


@decisions.command()
@click.argument("name", metavar="ID")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a decision and its deliberation."""
    from thoughtgraph.explain.decisions import decision_named
    from thoughtgraph.explain.viewer import EVERYONE
    from thoughtgraph.terminal.decisions import decision_detail

    with open_services().ledger.read() as db:
        made = decision_named(db, name, EVERYONE)
    if as_json:
        print_json(made)
    else:
        print_lines(decision_detail(made))


@decisions.command()
@click.argument("description")
@_category_option
@_stakes_option
@click.option("--confidence", type=float, help="From 0 to 1.")
@click.option(
    "--fact", "facts", multiple=True, metavar="NAME=VALUE", help="A fact that a rule asks for."
)
@_caller_options
def check(
    facts: tuple[str, ...], agent: str, session: str | None, as_json: bool, **action: Any
) -> None:
    """Check an action against the guardrails. Exits 1 if it is blocked."""
    import json

    context = {}
    for name, _, written in (fact.partition("=") for fact in facts):
        try:
            context[name] = json.loads(written or "true")
        except ValueError:
            context[name] = written
    result = _call("checkGuardrails", {"action": action | {"context": context}}, agent, session)
    if as_json:
        print_json(result)
    else:
        say("allowed" if result["allowed"] else "blocked")
        for rule in result["violations"] + result["warnings"]:
            say(f"  {rule['severity']} {rule['guardrailId']}: {rule['message']}")
        for rule in result["notEvaluated"]:
            say(f"  not evaluated {rule['guardrailId']}: {rule['reason']}")
    sys.exit(0 if result["allowed"] else 1)


@decisions.command()
@click.argument("text")
@click.option("--decision", metavar="ID", help="Add it to this stored decision.")
@_caller_options
def think(text: str, decision: str | None, as_json: bool, **caller: Any) -> None:
    """Note a thought for the agent's next decision."""
    result = _call("recordThought", {"text": text, "id": decision}, **caller)
    if as_json:
        print_json(result)
    elif decision:
        say(f"Added to decision {result['decision_id']}.")
    else:
        say("Noted for the next decision.")


@decisions.command()
@click.argument("decision")
@click.option("--confidence", type=float, help="From 0 to 1.")
@_category_option
@_stakes_option
@click.option("--context", help="The situation that it was made in.")
@_project_option
@click.option("--tag", "tags", multiple=True, help="Repeatable.")
@click.option("--reason", "reasons", multiple=True, metavar="[TYPE:]TEXT", help="Repeatable.")
@click.option("--review-in", metavar="PERIOD", help="Such as 10d, 2w or 3m.")
@_caller_options
def record(
    reasons: tuple[str, ...], agent: str, session: str | None, as_json: bool, **given: Any
) -> None:
    """Record a decision, with what the agent has asked and thought since its last."""
    given["reasons"] = [_reason(written) for written in reasons]
    result = _call("recordDecision", given, agent, session)
    if as_json:
        print_json(result)
        return
    inputs = pluralize(result.get("deliberation_inputs_count", 0), "input")
    say(f"Recorded {result['id']}, with {inputs}.")
    if expired := result.get("expired_inputs"):
        note(f"{pluralize(expired, 'input')} had expired")
    for rule in result.get("guardrail_warnings", ()):
        note(f"{rule.get('severity', 'warn')} {rule['guardrail_id']}: {rule['message']}")


def _reason(written: str) -> dict[str, str]:
    from thoughtgraph.decisions.records import REASON_TYPES

    kind, colon, text = written.partition(":")
    if colon and kind.strip().lower() in REASON_TYPES:
        return {"type": kind, "text": text.strip()}
    return {"text": written}


@decisions.command()
@click.argument("id")
@click.argument("outcome", type=click.Choice(["success", "partial", "failure", "abandoned"]))
@click.option("--result", "actual_result", help="What happened.")
@click.option("--lessons", help="What to do differently.")
@_caller_options
def review(agent: str, session: str | None, as_json: bool, **given: Any) -> None:
    """Record how a decision turned out."""
    result = _call("reviewDecision", given, agent, session)
    if as_json:
        print_json(result)
    else:
        say(f"Reviewed {result['id']}.")


@decisions.command()
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@_category_option
@_project_option
@json_option
def calibration(as_json: bool, **filters: Any) -> None:
    """How well confidence has matched outcomes."""
    result = _call("getCalibration", {"filters": filters})
    if as_json:
        print_json(result)
        return
    summary = result["overall"] or {}
    labels = {
        "reviewed": "reviewedDecisions",
        "succeeded": "accuracy",
        "Brier score": "brierScore",
        "reading": "interpretation",
    }
    print_lines(fields(*((label, summary.get(key)) for label, key in labels.items())))
    say(*(each["message"] for each in result["recommendations"]))


COMMANDS = (decisions,)
