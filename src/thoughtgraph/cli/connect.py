"""The commands `connect`, `disconnect` and `doctor`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thoughtgraph.cli.options import combined
from thoughtgraph.cli.output import json_option, note, open_services, print_json, print_lines, say
from thoughtgraph.terminal.text import Line, local, plain
from thoughtgraph.text.plural import pluralize

if TYPE_CHECKING:
    from thoughtgraph.admin.connect.connection import Wiring

_MARKS = {"ok": ("✓", "green"), "note": ("·", "dim"), "problem": ("✗", "red")}


class _HostName(click.Choice[str]):
    """The name of a host. Other packages' hosts are looked for only when the choices are needed."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from thoughtgraph.hosts.registry import all_hosts

        return tuple(all_hosts())


_shared_options = combined(
    click.argument("agent", type=_HostName()),
    click.option(
        "--user/--project", help="For all your projects, or for this folder (the default)."
    ),
    click.option("--dry-run", is_flag=True, help="Show the change, and stop."),
    json_option,
)


@click.command()
@_shared_options
@click.option(
    "--context", "manifest", metavar="MANIFEST", help="Also hand over documents at each prompt."
)
@click.option(
    "--enforce",
    "enforced",
    metavar="MANIFEST",
    help="Refuse a direct read of a document that this manifest's rules withhold from the agent.",
)
@click.option(
    "--mcp/--no-mcp", "server", default=True, help="Register the MCP server (the default)."
)
@click.option("--server", "url", metavar="URL", help="Record on a team's server, and not here.")
@click.option("--token", envvar="THOUGHTGRAPH_TOKEN", help="An agent's token for that server.")
def connect(
    agent: str,
    user: bool,
    dry_run: bool,
    as_json: bool,
    manifest: str | None,
    server: bool,
    url: str | None,
    token: str | None,
    enforced: str | None = None,
) -> None:
    """Install the hooks that record an agent live."""
    from thoughtgraph.admin.remote import check_remote, save_remote
    from thoughtgraph.recorder.outbox import Remote

    # Read now, so that a mistake shows here and not as a hook that gives nothing.
    path = open_services().manifests.load(manifest).path if manifest else None
    rules = open_services().manifests.load(enforced).path if enforced else None
    wiring = _wiring(agent, user)
    # The local MCP server would keep its decisions and its vault here, out of the team's sight.
    wiring.connect(manifest=path, enforced=rules, server=server and not url)
    if url:
        check_remote(remote := Remote(url, token))
        if not dry_run:
            save_remote(open_services().settings.home, remote)
            note(f"This data folder now records on {remote.url}. Its MCP tools are at /mcp there.")
    done = "Connected." if wiring.changes else f"{agent} is already connected."
    _finish(wiring, dry_run, as_json, done, wiring.steps_left)


@click.command()
@_shared_options
def disconnect(agent: str, user: bool, dry_run: bool, as_json: bool) -> None:
    """Take out what connect put in. What was recorded stays."""
    wiring = _wiring(agent, user)
    wiring.disconnect()
    where = "for the user" if user else "in this folder. If it is for all your projects, add --user"
    _finish(
        wiring,
        dry_run,
        as_json,
        "Disconnected." if wiring.changes else f"{agent} is not connected {where}.",
    )


def _wiring(agent: str, user: bool) -> "Wiring":
    from thoughtgraph.admin.connect.connection import Wiring
    from thoughtgraph.hosts.registry import all_hosts

    return Wiring(all_hosts()[agent], None if user else Path.cwd(), open_services().settings.home)


def _finish(
    wiring: "Wiring",
    dry_run: bool,
    as_json: bool,
    done: str,
    steps_left: Callable[[], list[str]] = list,
) -> None:
    changes = wiring.changes
    if not as_json:
        styles = {"+": "green", "-": "red", "@": "dim"}
        print_lines(plain(line, styles.get(line[0], "")) for c in changes for line in c.diff())
    if changes and not dry_run:
        wiring.apply()
    steps = steps_left()
    if as_json:
        listed = [{"path": change.path, "diff": "\n".join(change.diff())} for change in changes]
        print_json({"applied": bool(changes) and not dry_run, "changes": listed, "steps": steps})
    elif dry_run and changes:
        say("Nothing was written.")
    else:
        say(f"{done} What is left to do:" if steps else done)
        steps += ["Check it with: thoughtgraph doctor"] if steps else []
        print_lines(plain(f"  {number}. {step}") for number, step in enumerate(steps, start=1))


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Test recording end to end, and say what to fix."""
    from thoughtgraph.admin.doctor import examine

    checkup = examine(open_services(), Path.cwd())
    lines: list[Line] = []
    for finding in checkup.findings:
        lines.append(
            [_MARKS[finding.level], (f" {finding.subject}: ", "bold"), (finding.message, "")]
        )
        if finding.remedy:
            lines.append(plain(f"    {finding.remedy}", "dim"))
    lines += [[], plain("Last event from each source", "bold")]
    lines += [
        plain(
            f"  {local(view.last_event)}  {view.source:<11} {view.agent or '-'}"
            f" ({pluralize(view.events, 'event')})"
        )
        for view in checkup.sources
    ] or [plain("  none yet")]
    if as_json:
        print_json(checkup)
    else:
        print_lines(lines)
    sys.exit(0 if checkup.ok else 1)


COMMANDS = (connect, disconnect, doctor)
