"""Checks that recording works, and says what to do where it does not."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from thoughtgraph import hook
from thoughtgraph.admin.connect.changes import Change
from thoughtgraph.admin.connect.hooks import our_hooks, plugin_commands
from thoughtgraph.admin.connect.jsonfile import JsonFile
from thoughtgraph.admin.connect.programs import RECORDER, command_line, host_arguments, program
from thoughtgraph.admin.remote import check_remote
from thoughtgraph.app.services import Services
from thoughtgraph.capture.otlp.counts import count_spans
from thoughtgraph.capture.transcripts.format_changes import format_warnings, stored_bookmarks
from thoughtgraph.core.platform import is_on_network
from thoughtgraph.core.times import DAY, format_time
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.explain.sources import SourceView, sources
from thoughtgraph.hosts.base import Host
from thoughtgraph.hosts.hook_events import PROBE
from thoughtgraph.hosts.registry import all_hosts
from thoughtgraph.ledger import Database
from thoughtgraph.ledger.drain import SET_ASIDE
from thoughtgraph.recorder import spool
from thoughtgraph.recorder.outbox import Outbox, configured
from thoughtgraph.text.plural import pluralize

Level = Literal["ok", "note", "problem"]


@dataclass(frozen=True)
class Finding:
    """One line of the check-up, with what to do about it."""

    level: Level
    subject: str
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class Checkup:
    """All that `doctor` found. It is `ok` if no finding is a problem."""

    ok: bool
    findings: list[Finding]
    sources: list[SourceView]


def examine(services: Services, project: Path) -> Checkup:
    seen: list[SourceView] = []
    findings = list(_leftovers(services))
    try:
        with services.ledger.read() as db:
            seen = sources(db)
            findings += [
                Finding("note", "history", text) for text in format_warnings(stored_bookmarks(db))
            ]
            findings += _telemetry(db)
        findings.append(Finding("ok", "ledger", services.ledger.place))
        if not services.ledger.is_shared and is_on_network(services.settings.home):
            message = "it is on a network share, where use from two machines can damage it"
            remedy = "Set THOUGHTGRAPH_HOME to a folder on a local disk."
            findings.append(Finding("note", "ledger", message, remedy))
        findings.append(
            _probe(services, [program(RECORDER), "--home", str(services.settings.home)])
        )
        findings += _server(services)
    except ThoughtgraphError as error:
        findings.append(Finding("problem", "recording", error.message, error.remedy))
    for agent in (
        host for host in all_hosts().values() if host.connect_events or host.plugin_source
    ):
        connections = [
            finding
            for scope in (project, None)
            for finding in _connection(services, agent, project, for_user=scope is None)
        ]
        heard = any((view.agent, view.source) == (agent.name, "hook") for view in seen)
        if not connections:
            remedy = f"To record it live: thoughtgraph connect {agent.name}"
            connections = [Finding("note", agent.name, "not connected here", remedy)]
        elif not heard and all(finding.level == "ok" for finding in connections):
            message = "its hooks have sent nothing yet"
            connections.append(Finding("note", agent.name, message, agent.after_connecting))
        findings += dict.fromkeys(connections)
    return Checkup(all(finding.level != "problem" for finding in findings), findings, seen)


def _probe(services: Services, command: list[str]) -> Finding:
    """Send a test event through the hook, and look for it in the ledger."""
    name = os.urandom(8).hex()
    event = json.dumps({"hook_event_name": PROBE, "session_id": name}).encode()
    length = services.ledger.length()
    try:
        subprocess.run(command, input=event, timeout=20, capture_output=True, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        cause = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip() or error
        return Finding("problem", "hook", f"the hook did not run: {cause}", "Install it again.")
    services.drain()
    with services.ledger.read() as db:
        arrived = db.value("SELECT 1 FROM events WHERE seq > ? AND session = ?", length, name)
    if arrived:
        return Finding("ok", "hook", "a test event went through the hook and into the ledger")
    remedy = f"Check the free space and permissions of {services.settings.home / spool.FOLDER}."
    return Finding("problem", "hook", "a test event did not reach the ledger", remedy)


def _telemetry(db: Database) -> Iterator[Finding]:
    """Spans for model calls and agents rightly give no step, so only "none at all" is a note."""
    for service, counts in count_spans(db).items():
        if unused := counts.unused.total():
            names = ", ".join(f"{name} ({n:,})" for name, n in counts.unused.most_common(3))
            latest = pluralize(unused + counts.shown, "span")
            message = f"{service}: {unused:,} of {latest} gave no step or retrieval: {names}"
            if counts.shown:
                yield Finding("ok", "telemetry", message)
            else:
                remedy = "If it called tools, see docs/guides/own-agent.md for the spans it needs."
                yield Finding("note", "telemetry", message, remedy)


def _server(services: Services) -> Iterator[Finding]:
    if remote := configured(home := str(services.settings.home)):
        check_remote(remote)
        yield Finding("ok", "server", f"{remote.url} takes this machine's events")
        if (outbox := Outbox(home, remote)).waiting():
            yield Finding("note", "server", "events are waiting for it", "Run: thoughtgraph send")
        if os.path.isfile(outbox.set_aside):
            yield Finding("note", "server", f"the events that it refused are in {outbox.set_aside}")


def _leftovers(services: Services) -> Iterator[Finding]:
    home = services.settings.home
    failure, aside = home / hook.LAST_FAILURE, home / spool.FOLDER / SET_ASIDE
    if (
        os.path.isfile(failure)
        and (at := failure.stat().st_mtime_ns // 1000) > services.clock() - DAY
    ):
        cause = failure.read_text(errors="replace")[:300]
        yield Finding("note", "hook", f"a hook gave up at {format_time(at)}: {cause}")
    if os.path.isfile(aside):
        message = f"lines of the spool that could not be read are in {aside}"
        yield Finding(
            "note", "spool", message, "A full disk cuts lines short. Delete it once seen."
        )


def _connection(
    services: Services, agent: Host, project: Path, *, for_user: bool
) -> Iterator[Finding]:
    path, home = agent.hooks_path(None if for_user else project), services.settings.home
    again = f"Run: thoughtgraph connect {agent.name}{' --user' if for_user else ''}"
    try:
        hooks = _installed_hooks(agent, path)
    except (ValueError, RecursionError) as error:
        message = error.message if isinstance(error, ThoughtgraphError) else f"{path}: {error}"
        yield Finding("problem", agent.name, message, "Correct the file: no hook in it runs.")
        return
    if not hooks:
        return
    faults = [fault for _, words in hooks for fault in _faults(words, home)]
    if missing := sorted(set(agent.connect_events) - {event for event, _ in hooks}):
        faults.append(f"no hook for {', '.join(missing)}")
    if not faults and not agent.plugin_source:
        # Never the file's own command, since a project can put any there: ours, in the same form.
        name = RECORDER if any(words[0] == RECORDER for _, words in hooks) else program(RECORDER)
        command = command_line([name, *host_arguments(agent), "--home", str(home)], agent)
        if (tried := _probe(services, agent.shell_command(command))).level != "ok":
            faults.append(f"in {agent.title}'s shell, {tried.message}")
    problems = [(f"{path}: {fault}", again) for fault in faults]
    problems += agent.obstacles(project, for_user=for_user)
    for message, remedy in problems:
        yield Finding("problem", agent.name, message, remedy)
    if step := agent.trust_step(project, for_user=for_user):
        # A host that has never been started has had no chance to ask.
        level: Level = "problem" if agent.user_folder().exists() else "note"
        yield Finding(level, agent.name, "it does not trust this folder, so records nothing", step)
    elif not problems:
        yield Finding("ok", agent.name, f"connected in {path}")


def _installed_hooks(agent: Host, path: Path) -> list[tuple[str, list[str]]]:
    """The event and the command of each of our hooks in the file."""
    text = (Change(path).before or "").strip()
    if agent.plugin_source:
        return [("", words) for words in plugin_commands(text)]
    file = JsonFile(text or "{}", comments=agent.settings_allow_comments)
    return [(str(place[1]), words) for place, words in our_hooks(file)]


def _faults(words: list[str], home: Path) -> Iterator[str]:
    options = dict(pairwise(words))
    if not shutil.which(words[0]):
        yield f"{words[0]} is gone, cannot be run, or is not on PATH"
    if Path(options.get("--home", home)) != home:
        yield f"it records in another data folder, {options['--home']}"
    for manifest in filter(None, map(options.get, ("--manifest", "--enforce"))):
        if not os.path.exists(manifest):
            yield f"the manifest {manifest} is gone"
