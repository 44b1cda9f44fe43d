"""`decisions` and `guardrails`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines, say
from thoughtgraph.plural import counted
from thoughtgraph.terminal.text import fields, plain


def _caller_options(command: Callable[..., None]) -> Callable[..., None]:
    agent = click.option(
        "--agent", default="cli", metavar="NAME", help="Whose deliberation this is part of."
    )
    session = click.option("--session", metavar="ID", help="The session that it belongs to.")
    return agent(session(json_option(command)))


def _call(
    method: str, given: dict[str, Any], agent: str = "cli", session: str | None = None
) -> dict[str, Any]:
    from thoughtgraph.access import Caller
    from thoughtgraph.access.tokens import check_agent_name
    from thoughtgraph.decisions import methods
    from thoughtgraph.explain.sessions import session_to_write

    services = open_services()
    with services.ledger.read() as db:
        session = session and session_to_write(db, session)[0]
    caller = Caller(
        check_agent_name(agent),
        "cli",
        session,
        "named" if session else "unattributed",
        cwd=os.getcwd(),
    )
    return methods.call(services.decisions(caller), method, given)


def _list(result: dict[str, Any], as_json: bool) -> None:
    from thoughtgraph.terminal.decisions import decision_line

    if as_json:
        print_json(result["decisions"])
    else:
        print_lines(
            [decision_line(made) for made in result["decisions"]] or [plain("No decisions match.")]
        )


@click.group()
def decisions() -> None:
    """List, search, record and review decisions."""


@decisions.command("list")
@click.option("--agent", metavar="NAME")
@click.option("--category")
@click.option("--stakes")
@click.option("--status", type=click.Choice(["pending", "reviewed"]))
@click.option("--project")
@click.option("--tag", "tags", multiple=True)
@click.option("--since", metavar="DATE")
@click.option("--until", metavar="DATE")
@click.option("--blocked", is_flag=True, default=None, help="Only those recorded against a block.")
@click.option("--limit", default=20, metavar="N")
@click.option("--offset", default=0, metavar="N")
@json_option
def list_(as_json: bool, tags: tuple[str, ...], **given: Any) -> None:
    """List decisions, newest first."""
    _list(_call("listDecisions", given | {"tags": list(tags)}), as_json)


@decisions.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--limit", default=10, metavar="N")
@_caller_options
def search(words: tuple[str, ...], limit: int, as_json: bool, **caller: Any) -> None:
    """Find decisions. The query joins the agent's next decision."""
    _list(_call("queryDecisions", {"query": " ".join(words), "limit": limit}, **caller), as_json)


@decisions.command()
@click.argument("name", metavar="ID")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a decision and its deliberation."""
    from thoughtgraph.decisions import tables
    from thoughtgraph.explain.decisions import decision_view
    from thoughtgraph.terminal.decisions import decision_detail

    with open_services().ledger.read() as db:
        made = decision_view(db, tables.seq_of(db, tables.find(db, name).id) or 0)
    if as_json:
        print_json(made)
    else:
        print_lines(decision_detail(made))


@decisions.command()
@click.argument("description")
@click.option("--category")
@click.option("--stakes")
@click.option("--confidence", type=float)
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
        say(
            *(
                f"  {r['severity']} {r['guardrailId']}: {r['message']}"
                for r in result["violations"] + result["warnings"]
            )
        )
        say(*(f"  not evaluated {r['guardrailId']}: {r['reason']}" for r in result["notEvaluated"]))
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
    else:
        say(
            f"Added to decision {result['decision_id']}."
            if decision
            else "Noted for the next decision."
        )


@decisions.command()
@click.argument("decision")
@click.option("--confidence", type=float, help="From 0 to 1.")
@click.option("--category")
@click.option("--stakes")
@click.option("--context")
@click.option("--project")
@click.option("--tag", "tags", multiple=True)
@click.option("--reason", "reasons", multiple=True, metavar="[TYPE:]TEXT")
@click.option("--review-in", metavar="2w")
@_caller_options
def record(
    tags: tuple[str, ...],
    reasons: tuple[str, ...],
    agent: str,
    session: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Record a decision, with what the agent has asked and thought since its last."""
    from thoughtgraph.decisions.records import REASON_TYPES

    typed = [
        {"type": kind, "text": text.strip()} if kind in REASON_TYPES else {"text": whole}
        for whole in reasons
        for kind, _, text in [whole.partition(":")]
    ]
    result = _call("recordDecision", given | {"tags": list(tags), "reasons": typed}, agent, session)
    if as_json:
        print_json(result)
    else:
        say(
            f"Recorded {result['id']}, with"
            f" {counted(result.get('deliberation_inputs_count', 0), 'input')}."
        )
        note(
            *(
                f"{r.get('severity', 'warn')} {r['guardrail_id']}: {r['message']}"
                for r in result.get("guardrail_warnings", ())
            )
        )


@decisions.command()
@click.argument("id")
@click.argument("outcome", type=click.Choice(["success", "partial", "failure", "abandoned"]))
@click.option("--result", "actual_result", help="What happened.")
@click.option("--lessons")
@_caller_options
def review(agent: str, session: str | None, as_json: bool, **given: Any) -> None:
    """Record how a decision turned out."""
    result = _call("reviewDecision", given, agent, session)
    if as_json:
        print_json(result)
    else:
        say(f"Reviewed {result['id']}.")


@decisions.command()
@click.option("--agent", metavar="NAME")
@click.option("--category")
@click.option("--project")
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


@click.group()
def guardrails() -> None:
    """Test the rule files."""


@guardrails.command("check")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@json_option
def check_rules(paths: tuple[Path, ...], as_json: bool) -> None:
    """Load the rules in force, or those in PATH. Exits 1 if one cannot be loaded."""
    from thoughtgraph.decisions.guardrails import RuleFiles

    book = (RuleFiles(paths) if paths else open_services().guardrails).current()
    errors, warnings = (
        [f"{origin}: {text}" for origin, text in found] for found in (book.problems, book.notes)
    )
    if as_json:
        print_json(
            {
                "ok": not errors,
                "rules": [rule.id for rule in book.rules],
                "breakers": len(book.breakers),
                "errors": errors,
                "warnings": warnings,
            }
        )
    else:
        say(*(f"error: {each}" for each in errors), *(f"warning: {each}" for each in warnings))
        say(
            f"{counted(len(book.rules), 'rule')}, {counted(len(book.breakers), 'breaker')},"
            f" {counted(len(errors), 'error')}"
        )
    sys.exit(1 if errors else 0)


COMMANDS = (decisions, guardrails)
