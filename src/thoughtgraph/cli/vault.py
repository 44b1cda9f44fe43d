"""`vault`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines, say
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.plural import counted
from thoughtgraph.terminal.text import fields, local, padded, plain

if TYPE_CHECKING:
    from thoughtgraph.vault.access import Visit

T = TypeVar("T")
_ALL = 10**9


def _common(command: Callable[..., None]) -> Callable[..., None]:
    agent = click.option(
        "--agent", metavar="NAME", help="Whose vault. Default: the only one there is."
    )
    return agent(json_option(command))


def _in_vault(agent: str | None, work: Callable[["Visit"], T], provenance: str = "person") -> T:
    from thoughtgraph.access import Caller

    vaults = open_services().vaults
    return vaults.visit(Caller(vaults.default_agent(agent), "cli"), work, provenance)


def _id_of(visit: "Visit", name: str) -> str:
    """By id, the start of one, title or path. A record whose file is gone still has its id."""
    from thoughtgraph.vault import history
    from thoughtgraph.vault.records import normal

    catalog = visit.catalog
    with visit.partition.ledger.read() as db:
        if history.known(db, visit.partition.id, [name]) or catalog.having("id", name):
            return name
    found = catalog.having("name", normal(name)) or catalog.having(
        "path", normal(name).removesuffix(".md")
    )
    found = found or [
        record for record in catalog.files.values() if name and record.id.startswith(name)
    ]
    if len(found) == 1:
        return found[0].id
    if not found:
        raise NotFoundError(
            "vault.not-found", f"no record is called {name!r}", "Try: thoughtgraph vault search"
        )
    raise InputError(
        "vault.ambiguous", f"{name!r} could be {', '.join(r.id for r in found[:5])}", "Give its id."
    )


def _print_records(records: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(records)
        return
    for each in records:
        state = "" if each["state"] == "current" else f"  {each['state']}"
        print_lines(
            [
                [
                    (f"{each['id']}  ", "dim"),
                    (padded(each["type"] or each["kind"], 13), "cyan"),
                    (each["title"], ""),
                    (state, "yellow"),
                ]
            ]
        )
        if "snippet" in each:
            print_lines([plain(f"    {' '.join(each['snippet']['text'].split())[:160]}", "dim")])
    if not records:
        say("No records match.")


def _print_findings(findings: list[dict[str, Any]]) -> None:
    print_lines(
        [
            (f"{f['path']}:{f['line']}: ", "dim"),
            (f["code"], "red" if f["severity"] == "error" else "yellow"),
            (f": {f['message']}", ""),
        ]
        for f in findings
    )


@click.group()
def vault() -> None:
    """Look into an agent's vault, and look after it."""


@vault.command("import")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@_common
def import_(folder: Path, agent: str | None, as_json: bool) -> None:
    """Copy in a partition, or a folder of Markdown notes. The folder is not touched."""
    from thoughtgraph.vault.transfer import import_folder

    report = _in_vault(agent, lambda visit: import_folder(visit, folder), "import")
    if as_json:
        print_json(report)
    else:
        say(
            f"Imported {counted(report.records, 'record')} and"
            f" {counted(report.other_files, 'other file')} into {report.path}."
        )
        note(*(f"skipped {each['path']}: {each['reason']}" for each in report.skipped))


@vault.command()
@click.argument("folder", type=click.Path(path_type=Path))
@_common
def export(folder: Path, agent: str | None, as_json: bool) -> None:
    """Copy the private partition into a new folder."""
    from thoughtgraph.vault.transfer import export_folder

    count = _in_vault(agent, lambda visit: export_folder(visit, folder))
    print_json({"path": folder, "files": count}) if as_json else say(
        f"Wrote {counted(count, 'file')} to {folder}."
    )


@vault.command()
@_common
def status(agent: str | None, as_json: bool) -> None:
    """Where the vault is, and how it is."""
    from thoughtgraph.vault.status import all_findings, status

    state: dict[str, Any] = _in_vault(
        agent,
        lambda visit: (
            status(visit) | {"path": str(visit.partition.root), "findings": all_findings(visit)}
        ),
    )
    if as_json:
        print_json(state)
    else:
        git = f"{state['git']['state']}: {state['git']['message']}"
        names = ("agent", "vault", "path", "records")
        print_lines(
            fields(
                *((name, state[name]) for name in names),
                ("store", state["store"]["label"]),
                ("findings", len(state["findings"])),
                ("git", git),
            )
        )


@vault.command("list")
@click.option("--kind", type=click.Choice(["page", "claim", "relationship"]))
@click.option("--type", "type_", metavar="NAME")
@click.option("--tag")
@click.option("--all", "everything", is_flag=True, help="Also those that are not current.")
@click.option("--limit", type=click.IntRange(1), default=_ALL, metavar="N")
@_common
def list_(
    kind: Any,
    type_: str | None,
    tag: str | None,
    everything: bool,
    limit: int,
    agent: str | None,
    as_json: bool,
) -> None:
    """List the records, the latest changed first."""
    from thoughtgraph.vault.finding import Query, listing

    query = Query(
        kind=kind, type=type_, tag=tag, lifecycle="all" if everything else "active", limit=limit
    )
    _print_records(_in_vault(agent, lambda visit: listing(visit, query, _ALL))["records"], as_json)


@vault.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--mode", type=click.Choice(["all", "any", "phrase"]), default="all")
@click.option(
    "--all", "everything", is_flag=True, help="Also superseded, merged and expired records."
)
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", show_default=True)
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N")
@_common
def search(
    words: tuple[str, ...],
    mode: Any,
    everything: bool,
    limit: int,
    offset: int,
    agent: str | None,
    as_json: bool,
) -> None:
    """Search by keyword, best first."""
    from thoughtgraph.vault import finding

    query = finding.Query(
        query=" ".join(words),
        mode=mode,
        lifecycle="all" if everything else "active",
        limit=limit,
        offset=offset,
    )
    result = _in_vault(agent, lambda visit: finding.search(visit, query, _ALL))
    _print_records(result["hits"], as_json)
    if result["nextOffset"] and not as_json:
        note(f"{result['total']:,} match. For more: --offset {result['nextOffset']}")


@vault.command()
@click.argument("record")
@click.option("--at", metavar="TIME", help="As it was then.")
@_common
def show(record: str, at: str | None, agent: str | None, as_json: bool) -> None:
    """Show a record, by its id, title or path."""
    from thoughtgraph.vault.reading import Reading, read

    view: Any = "content" if as_json else "raw"
    result = _in_vault(
        agent,
        lambda v: read(
            v,
            Reading(id=_id_of(v, record), view=view, metadata_view="full", max_chars=_ALL, at=at),
            _ALL,
        ),
    )
    if result["record"] is None:
        raise NotFoundError(
            "vault.not-found",
            f"{record} is gone, duplicated, in conflict or not there yet",
            "Run: thoughtgraph vault check",
        )
    if as_json:
        print_json(result.pop("record") | result)
    else:
        print_lines(
            [
                plain(
                    f"{result['record']['path']} · revision {result['record']['revision']} ·"
                    f" {result['record'].get('state', 'as it was')}",
                    "dim",
                )
            ]
        )
        say(*result["record"]["body"].splitlines())
        _print_findings(result.get("findings", []))


@vault.command()
@click.argument("record", required=False)
@click.option("--before", type=int, metavar="SEQUENCE", help="Go on from here.")
@_common
def history(record: str | None, before: int | None, agent: str | None, as_json: bool) -> None:
    """The revisions of a record, or of all, newest first."""
    from thoughtgraph.vault.reading import Past, past

    found = _in_vault(
        agent, lambda visit: past(visit, Past(id=record and _id_of(visit, record), before=before))
    )["revisions"]
    if as_json:
        print_json(found)
        return
    for each in found:
        reason = f": {each['reason']}" if "reason" in each else ""
        say(
            f"{each['sequence']:>6}  {local(each['at'])}  r{each['revision']} "
            f" {each['title'] or each['path']}  {each['change']}"
            f" ({each.get('agent') or each['provenance']}){reason}"
        )


@vault.command()
@_common
def check(agent: str | None, as_json: bool) -> None:
    """List what is wrong with the files. Exits 1 on an error, and not on a warning."""
    from thoughtgraph.vault.status import all_findings

    findings = _in_vault(agent, all_findings)
    errors = sum(each["severity"] == "error" for each in findings)
    if as_json:
        print_json({"ok": not errors, "findings": findings})
    else:
        _print_findings(findings)
        say(f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}")
    sys.exit(1 if errors else 0)


def _transition(agent: str | None, record: str, as_json: bool, **given: Any) -> None:
    from thoughtgraph.vault.lifecycle import Transition, transition

    def change(visit: "Visit") -> dict[str, Any]:
        found = visit.catalog.find(name := _id_of(visit, record))
        fences: dict[str, Any] = (
            {"expected_revision": found.revision, "expected_hash": found.hash} if found else {}
        )
        return transition(visit, Transition(id=name, **fences, **given))

    receipt = _in_vault(agent, change)
    if as_json:
        print_json(receipt)
    else:
        say(
            receipt["message"]
            + (f" It is now at revision {receipt['revision']}." if "revision" in receipt else "")
        )
        say(
            *(
                f"  hidden with it: {each['title']} ({each['id']})"
                for each in receipt.get("impact", {}).get("items", ())
            )
        )


@vault.command()
@click.argument("record")
@click.argument("revision", type=int)
@_common
def restore(record: str, revision: int, agent: str | None, as_json: bool) -> None:
    """Make a past revision the newest."""
    _transition(
        agent,
        record,
        as_json,
        op="restore",
        revision=revision,
        reason=f"Restored revision {revision}",
    )


@vault.command()
@click.argument("record")
@click.option("--reason", required=True)
@click.option("--dry-run", is_flag=True, help="Only list what would be hidden.")
@_common
def withdraw(record: str, reason: str, dry_run: bool, agent: str | None, as_json: bool) -> None:
    """Retract a record for good. It stays in the history."""
    _transition(agent, record, as_json, op="withdraw", reason=reason, dry_run=dry_run)


@vault.command()
@click.argument("request", metavar="REQUEST_OR_RECORD")
@click.option(
    "--keep",
    type=click.Choice(["mine", "theirs"]),
    required=True,
    help="The publication's files, or those found in their place.",
)
@_common
def resolve(request: str, keep: str, agent: str | None, as_json: bool) -> None:
    """End a conflict."""
    from thoughtgraph.vault import publishing

    receipt = _in_vault(
        agent, lambda visit: publishing.resolve(visit, request, keep_ours=keep == "mine")
    )
    print_json(receipt) if as_json else say(
        receipt["message"],
        *(f"The other version is in {path}." for path in receipt.get("displaced", ())),
    )


@vault.command()
@click.argument("change", type=click.Choice(["share", "join", "leave", "grant", "revoke"]))
@click.argument("name", default="")
@click.option("--with", "agents", multiple=True, metavar="AGENT", help="For share: another member.")
@click.option(
    "--access", type=click.Choice(["read", "read-write"]), default="read", help="For grant."
)
@_common
def members(
    change: str, name: str, agents: tuple[str, ...], access: Any, agent: str | None, as_json: bool
) -> None:
    """Share the agent's store as NAME, join NAME or leave it; grant or revoke the
    conversation NAME.
    """
    from thoughtgraph.vault.membership import Change, change_membership

    vaults = open_services().vaults
    kind: Any = {"share": "share_existing", "join": "use_named", "leave": "use_own"}.get(
        change, change
    )
    given = Change(
        agent=vaults.default_agent(agent),
        change=kind,
        label=name,
        store=name,
        conversation=name,
        agents=list(agents),
        access=access,
    )
    result = change_membership(vaults, given, "cli")
    if result["outcome"] == "invalid":
        raise InputError("vault.invalid", result["message"])
    print_json(result) if as_json else say(result["message"])


COMMANDS = (vault,)
