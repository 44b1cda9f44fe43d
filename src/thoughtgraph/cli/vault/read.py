"""The commands of `vault` that only read."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from thoughtgraph.cli.options import combined
from thoughtgraph.cli.output import note, print_json, print_lines, say
from thoughtgraph.cli.vault.options import in_any_vault, in_vault, vault_options
from thoughtgraph.errors import NotFoundError
from thoughtgraph.terminal.text import fields, local, padded, plain
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.vault.access import VaultContext

Json = dict[str, Any]
_NO_LIMIT = 10**9
_filter_options = combined(
    click.option(
        "--kind", type=click.Choice(["page", "claim", "relationship"]), help="Only these."
    ),
    click.option("--type", metavar="NAME", help="A page type, a kind of claim, or a label."),
    click.option("--tag", metavar="NAME", help="Only those with this tag."),
)


@click.command()
@vault_options
def status(agent: str | None, as_json: bool) -> None:
    """Show the vault's folder, its size and its state.

    With --agent it makes that agent's vault if need be, so that there is a folder to open.
    """
    from thoughtgraph.vault.read.status import all_findings, status

    def look(context: "VaultContext") -> Json:
        return status(context) | {
            "path": str(context.partition.root),
            "findings": all_findings(context),
        }

    absent: Json = {"vault": None, "path": None, "records": 0, "findings": []}
    state = in_any_vault(agent, look) if agent else in_vault(None, look, absent)
    if as_json:
        print_json(state)
    elif state is not absent:
        print_lines(
            fields(
                *((name, state[name]) for name in ("agent", "vault", "path", "records")),
                ("store", state["store"]["label"]),
                ("findings", len(state["findings"])),
                ("git", f"{state['git']['state']}: {state['git']['message']}"),
            )
        )


@click.command("list")
@_filter_options
@click.option("--all", "everything", is_flag=True, help="Also those that are not current.")
@click.option(
    "--limit", type=click.IntRange(1), default=_NO_LIMIT, metavar="N", help="The most to list."
)
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip the first N.")
@vault_options
def list_(everything: bool, agent: str | None, as_json: bool, **given: Any) -> None:
    """List the records, the latest changed first."""
    from thoughtgraph.vault.read.search import Query, listing

    query = Query(lifecycle="all" if everything else "active", **given)
    result: Json = in_vault(
        agent, lambda context: listing(context, query, _NO_LIMIT), {"records": []}
    )
    _print_page(result["records"], result, as_json)


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option(
    "--mode",
    type=click.Choice(["all", "any", "phrase"]),
    help="Which of the words must be there. Default: all, or most for a question.",
)
@_filter_options
@click.option(
    "--all", "everything", is_flag=True, help="Also superseded, merged and expired records."
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=20,
    metavar="N",
    show_default=True,
    help="The most to list.",
)
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip the first N.")
@vault_options
def search(
    words: tuple[str, ...], everything: bool, agent: str | None, as_json: bool, **given: Any
) -> None:
    """Search by keywords or with a question, best first."""
    from thoughtgraph.vault.read.search import Query, search

    query = Query(query=" ".join(words), lifecycle="all" if everything else "active", **given)
    result: Json = in_vault(agent, lambda context: search(context, query, _NO_LIMIT), {"hits": []})
    _print_page(result["hits"], result, as_json)


def _moment(context: click.Context, option: click.Parameter, written: str | None) -> str | None:
    """A time without a zone is local, as `history` prints it. A bare date is left as it is."""
    if written is None:
        return None
    try:
        moment = datetime.fromisoformat(written)
        return written if len(written) <= 10 else moment.astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter("Write it as 2026-03-04 or '2026-03-04 09:30'.") from None


@click.command()
@click.argument("record")
@click.option("--at", metavar="TIME", callback=_moment, help="As it was then.")
@click.option("--revision", type=click.IntRange(1, 2**53), metavar="N", help="A past revision.")
@vault_options
def show(record: str, agent: str | None, as_json: bool, **when: Any) -> None:
    """Show a record, by its id, title or path."""
    from thoughtgraph.vault.read.record import Reading, read
    from thoughtgraph.vault.read.resolve import id_of

    def look(context: "VaultContext") -> Json:
        wanted = Reading(
            id=id_of(context, record), metadata_view="full", max_chars=_NO_LIMIT, **when
        )
        wanted.view = "content" if as_json else "raw"
        return read(context, wanted, _NO_LIMIT)

    result = in_vault(agent, look)
    found = result.pop("record")
    if found is None and any(when.values()):
        remedy = "Run: thoughtgraph vault history"
        raise NotFoundError("vault.not-found", f"{record} has no such revision", remedy)
    if found is None:
        message = f"{record} is gone, unreadable, duplicated or in conflict"
        raise NotFoundError("vault.not-found", message, "Run: thoughtgraph vault check")
    if as_json:
        print_json(found | result)
        return
    about = f"{found['path']} · revision {found['revision']} · {found.get('state', 'as it was')}"
    print_lines([plain(about, "dim")])
    say(*found["body"].splitlines())
    _print_findings(result.get("findings", []))


@click.command()
@click.argument("record", required=False)
@click.option(
    "--before", type=click.IntRange(1, 2**53), metavar="N", help="List those before this number."
)
@vault_options
def history(record: str | None, before: int | None, agent: str | None, as_json: bool) -> None:
    """List the revisions of one record, or of all records, newest first."""
    from thoughtgraph.vault.read.past import Past, past
    from thoughtgraph.vault.read.resolve import id_of

    def look(context: "VaultContext") -> Json:
        return past(context, Past(id=record and id_of(context, record), before=before))

    result: Json = in_vault(agent, look, None if record else {"revisions": []})
    if as_json:
        print_json(result["revisions"])
        return
    for each in result["revisions"]:
        who = f" by {each.get('agent')}" if each["provenance"] == "agent" else ""
        why = f": {each['reason']}" if "reason" in each else ""
        what = f"r{each['revision']}  {each['title'] or each['path']}  {each['change']}{who}{why}"
        say(f"{each['sequence']:>6}  {local(each['at'], '%Y-%m-%d %H:%M:%S')}  {what}")
    if result.get("nextBefore"):
        note(f"For earlier ones: --before {result['nextBefore']}")


@click.command()
@vault_options
def check(agent: str | None, as_json: bool) -> None:
    """List what is wrong with the files. Exits 1 on an error, and not on a warning."""
    from thoughtgraph.vault.read.status import all_findings

    findings: list[Json] = in_vault(agent, all_findings, [])
    errors = sum(each["severity"] == "error" for each in findings)
    if as_json:
        print_json({"ok": not errors, "findings": findings})
    else:
        _print_findings(findings)
        say(f"{pluralize(errors, 'error')}, {pluralize(len(findings) - errors, 'warning')}")
    sys.exit(1 if errors else 0)


def _print_page(records: list[Json], paging: Json, as_json: bool) -> None:
    if as_json:
        print_json(records)
        return
    lines = []
    for each in records:
        kind = padded(each["type"] or each["kind"], 12)
        lines.append([(f"{each['id']}  ", "dim"), (f"{kind} ", "cyan"), (each["title"], "")])
        if each["state"] != "current":
            lines[-1].append((f"  {each['state']}", "yellow"))
        if each.get("assertionOrigin") == "agent_inference":
            lines[-1].append(("  inferred by the agent", "yellow"))
        if each.get("partial"):
            lines[-1].append(("  has some of the words", "dim"))
        if "snippet" in each:
            lines.append(plain(f"    {' '.join(each['snippet']['text'].split())[:160]}", "dim"))
    print_lines(lines or [plain("No records match.")])
    if paging.get("nextOffset"):
        note(f"{paging['total']:,} match. For more: --offset {paging['nextOffset']}")


def _print_findings(findings: list[Json]) -> None:
    print_lines(
        [
            (f"{each['path']}:{each['line']}: ", "dim"),
            (each["code"], "red" if each["severity"] == "error" else "yellow"),
            (f": {each['message']}", ""),
        ]
        for each in findings
    )


COMMANDS = (status, list_, search, show, history, check)
