"""The `token` commands, which make, list and revoke tokens."""

from typing import Any

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, say


@click.group()
def token() -> None:
    """Make, list and revoke bearer tokens."""


@token.command()
@click.option("--agent", metavar="NAME", help="For this agent: MCP, CSTP and remote recording.")
@click.option(
    "--conversation", metavar="KEY", help="Keep the agent to this conversation's vault partition."
)
@click.option(
    "--scope",
    type=click.Choice(["operator.read", "operator.admin"]),
    help="For a person: the inspector and its API.",
)
@click.option("--role", metavar="NAME", help="Limit the person to the agents of this role.")
@json_option
def create(
    agent: str | None, conversation: str | None, scope: Any, role: str | None, as_json: bool
) -> None:
    """Make a token. It is shown only once."""
    from thoughtgraph.access.tokens import Holder, check_agent_name

    if (agent is None) == (scope is None) or (role and agent) or (conversation and scope):
        raise click.UsageError(
            "Give --agent (and perhaps --conversation), or --scope (and perhaps --role)."
        )
    holder = Holder(None if agent is None else check_agent_name(agent), conversation, scope, role)
    name, secret = open_services().tokens.create(holder)
    if as_json:
        print_json({"token": secret, "id": name})
    else:
        say(secret)
        note(f"Keep it now: it is not stored. To end it: thoughtgraph token revoke {name}")


@token.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens."""
    tokens = open_services().tokens.all()
    if as_json:
        print_json(tokens)
        return
    for each in tokens:
        about = [each.agent and f"agent {each.agent}", each.conversation, each.scope, each.role]
        about += [] if each.use == "bearer" else [f"(a sign-in {each.use})"]
        state = "revoked" if each.revoked else "active "
        say(f"{each.id}  {each.created[:10]}  {state}  {' '.join(filter(None, about))}")
    if not tokens:
        say("There are no tokens. Make one with: thoughtgraph token create --agent NAME")


@token.command()
@click.argument("name", metavar="ID")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token at once, also on running servers."""
    revoked = open_services().tokens.revoke(name)
    if as_json:
        print_json({"revoked": revoked})
    else:
        say(f"Revoked {revoked}.")


COMMANDS = (token,)
