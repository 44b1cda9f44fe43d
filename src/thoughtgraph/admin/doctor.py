"""`doctor`: is recording working, and if not, what should be done?"""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from thoughtgraph import hook
from thoughtgraph.admin.connect.changes import Change
from thoughtgraph.admin.connect.hooks import our_hooks
from thoughtgraph.admin.connect.jsonfile import JsonFile
from thoughtgraph.admin.connect.programs import RECORDER, program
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


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "problem"]
    subject: str
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class Checkup:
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
        findings.append(_probe(services))
        findings += _server(services)
    except ThoughtgraphError as error:
        findings.append(Finding("problem", "recording", error.message, error.remedy))
    for agent in (host for host in all_hosts().values() if host.connect_events):
        connections = [
            finding
            for scope in (project, None)
            for finding in _connection(agent, scope, services.settings.home)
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


def _probe(services: Services) -> Finding:
    """Runs our own hook, and never a command from a settings file: a project can put any there."""
    name, command = os.urandom(8).hex(), program(RECORDER)
    event = json.dumps({"hook_event_name": PROBE, "session_id": name}).encode()
    length = services.ledger.length()
    try:
        subprocess.run([command, "--home", services.settings.home], input=event, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding("problem", "hook", f"{command} did not run: {error}", "Install it again.")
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
                remedy = "If it called tools, see docs/telemetry.md for the spans that are read."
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


def _connection(agent: Host, project: Path | None, home: Path) -> Iterator[Finding]:
    path = agent.hooks_path(project)
    again = f"Run: thoughtgraph connect {agent.name}{'' if project else ' --user'}"
    try:
        file = JsonFile(
            (Change(path).before or "").strip() or "{}", comments=agent.settings_allow_comments
        )
    except (ValueError, RecursionError) as error:
        message = error.message if isinstance(error, ThoughtgraphError) else f"{path}: {error}"
        yield Finding("problem", agent.name, message, "Correct the file: no hook in it runs.")
        return
    hooks = list(our_hooks(file))
    problems = [(problem, again) for _, words in hooks for problem in _faults(words, home)]
    missing = sorted(set(agent.connect_events) - {str(place[1]) for place, _ in hooks})
    if hooks and missing:
        problems.append((f"no hook for {', '.join(missing)}", again))
    if file.get(("disableAllHooks",)) is True:
        problems.append(("disableAllHooks is set", "Remove that setting."))
    for message, remedy in problems:
        yield Finding("problem", agent.name, f"{path}: {message}", remedy)
    if hooks and not problems:
        yield Finding("ok", agent.name, f"connected in {path}")


def _faults(words: list[str], home: Path) -> Iterator[str]:
    options = dict(pairwise(words))
    if os.path.isabs(words[0]) and not os.access(words[0], os.X_OK):
        yield f"{words[0]} is gone, or cannot be run"
    if Path(options.get("--home", home)) != home:
        yield f"it records in another data folder, {options['--home']}"
    if "--manifest" in options and not os.path.exists(options["--manifest"]):
        yield f"the manifest {options['--manifest']} is gone"
