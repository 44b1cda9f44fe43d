"""Works out the changes that connect an agent or disconnect it, and makes them."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.admin.connect.changes import Change
from thoughtgraph.admin.connect.hooks import connected_manifest, set_hooks
from thoughtgraph.admin.connect.jsonfile import JsonFile, Place
from thoughtgraph.admin.connect.programs import CONTEXT, RECORDER, command_line, program
from thoughtgraph.admin.connect.servers import SERVER, set_json_server, with_toml_server
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.core.settings import Mcp, load_settings
from thoughtgraph.errors import InputError
from thoughtgraph.hosts.base import Host
from thoughtgraph.hosts.registry import plugin_targets

_MEMORY = "connections.json"


class Origin(msgspec.Struct):
    """What a file had before we came, so that disconnecting takes out only what we made."""

    agent: str
    # Of the containers that we add to, as JSON pointers. The file itself is "".
    had: list[str]


def remembered(home: Path) -> dict[str, Origin]:
    try:
        return msgspec.json.decode((home / _MEMORY).read_bytes(), type=dict[str, Origin])
    except (OSError, ValueError):
        return {}


class Wiring:
    """Nothing is written before `apply`, so one unreadable file stops every change."""

    def __init__(self, agent: Host, project: Path | None, home: Path) -> None:
        self._agent, self._project, self._home = agent, project, home
        self._origins = remembered(home)
        self._changes: dict[Path, Change] = {}

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.after != change.before]

    def connect(self, *, manifest: Path | None, server: bool) -> None:
        agent = self._agent
        if not agent.connect_events:
            message = f"{agent.title} has no hooks that thoughtgraph can use"
            raise InputError("connect.no-hooks", message, "Record it with: thoughtgraph import")
        if manifest and not agent.context_events:
            message = f"{agent.name} lets no hook add to its context"
            raise InputError("connect.no-context", message, "Leave out --context.")
        # An agent may run without the variable that chose the data folder.
        moved = str(self._home) if os.environ.get("THOUGHTGRAPH_HOME") else None
        plugin = plugin_targets().get(agent.name)
        common = [
            *([] if agent.name == "claude-code" else [agent.name]),
            *(["--plugin", plugin] if plugin else []),
            *(["--home", moved] if moved else []),
        ]
        recorder = agent.hook_entry(command_line([program(RECORDER), *common]))
        with self._json(agent.hooks_path(self._project)) as file:
            for name, value in agent.required_settings.items():
                if file.get((name,)) is None:
                    file.add((name,), value)
            manifest = manifest or connected_manifest(file)
            wanted = {event: [recorder] for event in agent.connect_events}
            edits = [name for name, kind in agent.tools.items() if kind in ("edit", "patch")]
            tools = "|".join(["Bash", *edits])
            for event in agent.context_events if manifest else ():
                command = command_line([program(CONTEXT), *common, "--manifest", str(manifest)])
                wanted[event].append(
                    agent.hook_entry(command, tools if event == "PreToolUse" else None)
                )
            set_hooks(file, wanted)
        if server:
            has_own_tools = load_settings(self._home).config.mcp != Mcp()
            arguments = [
                "mcp",
                "--agent",
                agent.name,
                *([] if has_own_tools else ["--tools", "core"]),
                *(["--manifest", str(manifest)] if manifest else []),
            ]
            entry: dict[str, Any] = {"command": program("thoughtgraph"), "args": arguments}
            self._set_server(entry | ({"env": {"THOUGHTGRAPH_HOME": moved}} if moved else {}))

    def disconnect(self) -> None:
        paths = self._agent.hooks_path(self._project), self._agent.servers_path(self._project)
        with self._json(paths[0]) as file:
            set_hooks(file, {})
        self._set_server(None)
        for path in dict.fromkeys(paths):
            change, had = self._changes[path], self._origins.pop(str(path)).had
            if path.suffix != ".toml":
                self._remove_leftovers(change, had)
            if "" not in had and (change.after or "").strip() in ("", "{}"):
                change.after = None

    def apply(self) -> None:
        make_private_folder(self._home)
        (self._home / _MEMORY).write_bytes(msgspec.json.encode(self._origins))
        for change in self.changes:
            change.apply()

    def _change(self, path: Path) -> Change:
        if path not in self._changes:
            self._changes[path] = Change(path)
        return self._changes[path]

    @contextlib.contextmanager
    def _json(self, path: Path) -> Iterator[JsonFile]:
        change = self._change(path)
        text = change.after if (change.after or "").strip() else None
        try:
            file = JsonFile(text or "{}\n", comments=self._agent.settings_allow_comments)
            start = file.text
            if str(path) not in self._origins or change.before is None:
                # With no note of what it had, all that holds our entries is taken to be ours.
                had = [_pointer(p) for p in self._containers() if _is_theirs(file.get(p))]
                had = [] if change.before is None else ["", *had]
                self._origins[str(path)] = Origin(self._agent.name, had)
            yield file
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise change.refusal(error) from None
        if file.text != start:
            change.after = file.text

    def _containers(self) -> list[Place]:
        """Innermost first."""
        events = [("hooks", event) for event in self._agent.connect_events]
        return [
            *events,
            ("hooks",),
            ("mcpServers",),
            *((name,) for name in self._agent.required_settings),
        ]

    def _remove_leftovers(self, change: Change, had: list[str]) -> None:
        if change.after == change.before or change.after is None:
            return
        file = JsonFile(change.after, comments=self._agent.settings_allow_comments)
        for place in self._containers():
            unused = file.get(place) in ([], {})
            if (required := self._agent.required_settings.get(str(place[0]))) is not None:
                # Hooks that the user has added to a file of our making need it.
                unused = file.get(place) == required and (
                    "/hooks" in had or not file.get(("hooks",))
                )
            if unused and _pointer(place) not in had:
                file.remove(place)
        change.after = file.text

    def _set_server(self, entry: dict[str, Any] | None) -> None:
        path = self._agent.servers_path(self._project)
        if path.suffix != ".toml":
            with self._json(path) as file:
                set_json_server(file, entry)
            return
        change = self._change(path)
        had = [] if change.before is None else [""]
        self._origins.setdefault(str(path), Origin(self._agent.name, had))
        try:
            text = with_toml_server(change.before or "", entry)
        except (ValueError, TypeError) as error:
            raise change.refusal(error) from None
        if text != (change.before or ""):
            change.after = text


def _is_theirs(value: object) -> bool:
    return value is not None and SERVER not in json.dumps(value)


def _pointer(place: Place) -> str:
    return "".join(f"/{key}" for key in place)
