"""The `guardrails` commands, which test the files of rules that decisions are checked against."""

import sys
from pathlib import Path

import click

from thoughtgraph.cli.output import json_option, open_services, print_json, say
from thoughtgraph.text.plural import pluralize


@click.group()
def guardrails() -> None:
    """Test the guardrails: the rule files that can warn of an action, or block it."""


@guardrails.command("check")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@json_option
def check_rules(paths: tuple[Path, ...], as_json: bool) -> None:
    """Load the rules in force, or those in PATH. Exits 1 if one cannot be loaded."""
    from thoughtgraph.decisions.guardrails import RuleFiles

    book = (RuleFiles(paths) if paths else open_services().guardrails).current()
    errors = [f"{origin}: {text}" for origin, text in book.problems]
    warnings = [f"{origin}: {text}" for origin, text in book.doubts + book.notes]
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
            f"{pluralize(len(book.rules), 'rule')}, {pluralize(len(book.breakers), 'breaker')},"
            f" {pluralize(len(errors), 'error')}"
        )
    sys.exit(1 if errors else 0)


COMMANDS = (guardrails,)
