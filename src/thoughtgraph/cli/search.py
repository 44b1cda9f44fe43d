"""The commands that look across all sessions: `search` for words, `tokens` for models' usage."""

import os
from typing import Any

import click

from thoughtgraph.cli.options import period_options, repository_option
from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines

_repository_option = repository_option("Only in this repository: its name, or a folder of it.")


@click.command()
@click.argument("query", nargs=-1, required=True)
@_repository_option
@click.option("--session", metavar="ID", help="Only in this session.")
@click.option("--file", metavar="PATH", help="Only in turns and steps that touched this file.")
@click.option("--host", "--agent", "host", metavar="NAME", help="Only this agent's, such as codex.")
@click.option(
    "--kind",
    type=click.Choice(["prompt", "reply", "plan", "feedback", "command", "error", "edit"]),
    help="Only in this kind of text.",
)
@period_options
@click.option(
    "--limit", type=click.IntRange(1, 100_000), default=20, metavar="N", help="Default: 20."
)
@json_option
def search(query: tuple[str, ...], limit: int, as_json: bool, **filters: Any) -> None:
    """Find words in prompts, replies, commands, errors and edits.

    All the words must occur. Put double quotes around a phrase.
    """
    from thoughtgraph.app.keep import HOW_TO_KEEP
    from thoughtgraph.app.questions import query_context
    from thoughtgraph.app.search import search_filters
    from thoughtgraph.explain.search import search
    from thoughtgraph.terminal.search import hit_lines

    services = open_services()
    with query_context(services, cwd=os.getcwd()) as context:
        narrowed = search_filters(context, **filters)
        hits = search(context, " ".join(query), narrowed, limit)
    if as_json:
        print_json(hits)
    elif hits:
        print_lines(hit_lines(hits))
    elif narrowed.sessions is not None and not narrowed.sessions:
        note("No session is in that repository. `thoughtgraph repositories` lists the names.")
    else:
        note("No single message or step has all of those words.")
    if services.keep() == "steps":
        note(
            "Only commands and the start of prompts were searched: the conversation is not kept.",
            HOW_TO_KEEP,
        )


@click.command()
@click.option(
    "--by",
    type=click.Choice(["repository", "model", "host", "session"]),
    default="repository",
    help="What to add up by. Default: repository.",
)
@_repository_option
@period_options
@json_option
def tokens(by: str, as_json: bool, **filters: Any) -> None:
    """Add up the tokens that models used. The dates are those on which sessions began."""
    from thoughtgraph.app.questions import query_context
    from thoughtgraph.app.search import search_filters
    from thoughtgraph.explain.token_totals import token_totals
    from thoughtgraph.terminal.tokens import token_table

    services = open_services()
    with query_context(services, cwd=os.getcwd()) as context:
        totals = token_totals(
            context, by, search_filters(context, **filters), services.settings.config.prices
        )
    if as_json:
        print_json(totals)
    elif totals:
        print_lines(token_table(totals, by))
    else:
        note("No imported transcript reports its tokens.")


COMMANDS = (search, tokens)
