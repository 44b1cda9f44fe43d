"""The commands of `vault` that write."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thoughtgraph.cli.output import note, open_services, print_json, say
from thoughtgraph.cli.vault.options import in_any_vault, in_vault, vault_options
from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.vault.access import VaultContext

_MEMBERSHIP: dict[str, Any] = {
    "share": "share_existing",
    "join": "use_named",
    "leave": "use_own",
    "take-back": "take_back",
    "grant": "grant",
    "revoke": "revoke",
}


@click.command("import")
@click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path)
)
@click.option(
    "--replace", is_flag=True, help="Take an edited note even if its page was edited too."
)
@vault_options
def import_(paths: tuple[Path, ...], replace: bool, agent: str | None, as_json: bool) -> None:
    """Copy Markdown notes, folders or an exported vault in. The originals stay as they are.

    With no PATH, it takes Claude Code's memory folders. Run it again to take in later edits.
    """
    from thoughtgraph.vault.admin.import_export import import_paths

    given = paths or _memory_folders()
    report = in_any_vault(
        agent, lambda context: import_paths(context, given, replace=replace), "import"
    )
    if as_json:
        print_json(report)
        return
    what = (
        f"{pluralize(report.records, 'record')} and {pluralize(report.other_files, 'other file')}"
    )
    say(f"Imported {what} for the agent {report.agent}, into {report.path}")
    if report.updated:
        say(f"Updated from edited notes: {pluralize(report.updated, 'record')}")
    if report.unchanged:
        say(f"Already there: {pluralize(report.unchanged, 'record')}")
    if ignored := report.ignored:
        more = f", and {len(ignored) - 10:,} more that --json lists" if len(ignored) > 10 else ""
        note(f"left out, as a tool's own files: {', '.join(ignored[:10])}{more}")
    note(*(f"warning: {each['path']}: {each['reason']}" for each in report.warnings))
    note(*(f"skipped {each['path']}: {each['reason']}" for each in report.skipped))
    connected = open_services().vaults.connected_agents()
    if agent is None and connected and report.agent not in connected:
        note(f"{connected[0]} does not use this vault. To import for it: --agent {connected[0]}")


def _memory_folders() -> list[Path]:
    from thoughtgraph.hosts.registry import built_in

    places = built_in("claude-code").history_places()
    found = [folder for place in places for folder in sorted(place.glob("*/memory/"))]
    if not found:
        message = f"there is no memory folder of Claude Code's under {places[0]}"
        raise NotFoundError("vault.not-found", message, "Name a note, or a folder of notes.")
    return found


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@vault_options
def export(folder: Path, agent: str | None, as_json: bool) -> None:
    """Copy the agent's own records into a new folder."""
    from thoughtgraph.vault.admin.import_export import export_folder

    count = in_vault(agent, lambda context: export_folder(context, folder))
    if as_json:
        print_json({"path": folder, "files": count})
    else:
        say(f"Wrote {pluralize(count, 'file')} to {folder}.")


@click.command()
@click.argument("record")
@click.argument("revision", type=click.IntRange(1, 2**53))
@vault_options
def restore(record: str, revision: int, agent: str | None, as_json: bool) -> None:
    """Make a past revision the newest. This also brings back a deleted file."""
    reason = f"Restored revision {revision}"
    _print_receipt(_change(agent, record, op="restore", revision=revision, reason=reason), as_json)


@click.command()
@click.argument("record")
@click.option("--reason", required=True, help="Kept in its history.")
@click.option("--dry-run", is_flag=True, help="Only list what would be hidden.")
@vault_options
def withdraw(record: str, agent: str | None, as_json: bool, **given: Any) -> None:
    """Retract a record for good. It stays in the history."""
    _print_receipt(_change(agent, record, op="withdraw", **given), as_json)


@click.command()
@click.argument("request", metavar="REQUEST_OR_RECORD")
@click.option(
    "--keep",
    type=click.Choice(["mine", "theirs"]),
    required=True,
    help="mine: the files as the write had them. theirs: the files found in their place.",
)
@vault_options
def resolve(request: str, keep: str, agent: str | None, as_json: bool) -> None:
    """End a conflict between a write to the vault and an edit of the same files."""
    from thoughtgraph.vault.admin.conflicts import resolve

    receipt = in_vault(agent, lambda context: resolve(context, request, keep_ours=keep == "mine"))
    _print_receipt(receipt, as_json)


@click.command(short_help="Share a store, or let a conversation into it.")
@click.argument("change", type=click.Choice(list(_MEMBERSHIP)))
@click.argument("name", default="")
@click.option("--with", "agents", multiple=True, metavar="AGENT", help="For share: another member.")
@click.option(
    "--access", type=click.Choice(["read", "read-write"]), default="read", help="For grant."
)
@vault_options
def members(
    change: str, name: str, agents: tuple[str, ...], access: Any, agent: str | None, as_json: bool
) -> None:
    """Share the agent's store as NAME, join the store NAME, leave it, or take it back.

    Or grant the conversation NAME access to the private partition, or revoke that.
    """
    from thoughtgraph.vault.admin.membership import Change, change_membership

    vaults = open_services().vaults
    given = Change(
        agent=vaults.default_agent(agent),
        change=_MEMBERSHIP[change],
        label=name,
        store=name,
        conversation=name,
        agents=list(agents),
        access=access,
    )
    result = change_membership(vaults, given, "cli")
    if result["outcome"] == "invalid":
        raise InputError("vault.invalid", result["message"])
    if as_json:
        print_json(result)
    else:
        say(result["message"])


def _change(agent: str | None, name: str, **given: Any) -> dict[str, Any]:
    """A person acts on the record as it is now, so the preconditions are filled in."""
    from thoughtgraph.vault.read.resolve import id_of
    from thoughtgraph.vault.write.lifecycle import Transition, transition

    def change(context: "VaultContext") -> dict[str, Any]:
        wanted = Transition(id=id_of(context, name), **given)
        if record := context.catalog.find(wanted.id or ""):
            wanted.expected_revision, wanted.expected_hash = record.revision, record.hash
        return transition(context, wanted)

    return in_vault(agent, change)


def _print_receipt(receipt: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(receipt)
        return
    say(receipt["message"])
    if receipt["state"] == "published":
        say(*(f"  {each['path']} is at revision {each['revision']}" for each in receipt["items"]))
    impact = receipt.get("impact", {"items": [], "total": 0})
    verb = "would be hidden" if receipt["state"] == "dry-run" else "hidden"
    say(*(f"  {verb} with it: {each['title']} ({each['id']})" for each in impact["items"]))
    if more := impact["total"] - len(impact["items"]):
        say(f"  and {more:,} more")
    say(*(f"  the other version is in {path}" for path in receipt.get("displaced", ())))


COMMANDS = (import_, export, restore, withdraw, resolve, members)
