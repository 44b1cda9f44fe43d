"""Works out the changes that connect a host or disconnect it, and makes them."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.admin.connect.changes import Change
from thoughtgraph.admin.connect.hooks import (
    manifest_in,
    our_hooks,
    plugin_commands,
    plugin_text,
    set_hooks,
)
from thoughtgraph.admin.connect.jsonfile import JsonFile, Place
from thoughtgraph.admin.connect.programs import (
    CONTEXT,
    PROGRAM,
    RECORDER,
    command_line,
    host_arguments,
    is_on_path,
    program,
    virtual_environment,
)
from thoughtgraph.admin.connect.servers import set_json_server, with_toml_server
from thoughtgraph.core.data_folder import make_data_folder
from thoughtgraph.core.settings import Mcp, load_settings
from thoughtgraph.enforcement.withheld import withheld_from
from thoughtgraph.errors import InputError
from thoughtgraph.hosts.base import SERVER, Host

_MEMORY = "connections.json"
_VARIABLE = "THOUGHTGRAPH_HOME"
# Where a private settings file gives the data folder to a server in a shared one.
_DATA_FOLDER = ("env", _VARIABLE)


class Origin(msgspec.Struct):
    """What a file held before `connect`, so that `disconnect` takes out only what was added."""

    agent: str
    # The containers that we add to and that the file had already, as JSON pointers. The file itself
    # is "".
    had: list[str]


def remembered(home: Path) -> dict[str, Origin]:
    try:
        return msgspec.json.decode((home / _MEMORY).read_bytes(), type=dict[str, Origin])
    except (OSError, ValueError):
        return {}


class Wiring:
    """The changes to one host's settings. Either all of them are made, or none."""

    def __init__(self, agent: Host, project: Path | None, home: Path) -> None:
        self._agent, self._project, self._home = agent, project, home
        self._origins = remembered(home)
        self._changes: dict[Path, Change] = {}
        # A host may be started without the variable that chose the data folder.
        self._moved = str(home) if os.environ.get(_VARIABLE) else None
        # A project's files are committed, so they name nothing that only this machine has.
        self._is_portable = project is not None and all(map(is_on_path, (PROGRAM, RECORDER)))
        self._notes: list[str] = []
        self._enforced: Path | None = None

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.after != change.before]

    def connect(self, *, manifest: Path | None, server: bool, enforced: Path | None = None) -> None:
        agent, self._enforced = self._agent, enforced
        if not (agent.connect_events or agent.plugin_source):
            message = f"{agent.title} has no hooks that thoughtgraph can use"
            raise InputError("connect.no-hooks", message, "Record it with: thoughtgraph import")
        if manifest and not agent.context_events:
            message = f"{agent.name} lets no hook add to its context at a prompt"
            raise InputError("connect.no-context", message, "Leave out --context.")
        if agent.plugin_source:
            installed = plugin_commands(self._change(agent.hooks_path(self._project)).before)
            enforcer = self._enforcing_command(installed)
            self._set_plugin(plugin_text(agent, self._hook_command(RECORDER), enforcer))
        else:
            manifest = self._set_hooks(manifest)
        if server:
            self._add_server(manifest)
        if self._enforced:
            # The hook needs these rules even if the manifest is damaged before its first call.
            withheld_from(agent.name, str(self._enforced), str(self._home))
        if self._project and not self._is_portable and (server or not agent.hooks_are_private):
            self._notes.append(
                "Do not commit these settings yet: they name paths on this machine. Put"
                f" {os.path.dirname(program(PROGRAM))} on PATH and connect again to mend that."
            )
        if self._is_portable and (folder := virtual_environment()):
            self._notes.append(f"Always start {agent.title} with {folder} on PATH, as it is now.")
        if self._is_portable and self._moved and not agent.hooks_are_private:
            self._notes.append(f"Always start {agent.title} with {_VARIABLE}={self._moved} set.")

    def steps_left(self) -> list[str]:
        """What the user must still do. Ask after `apply`, since it reads the host's settings."""
        agent, for_user = self._agent, self._project is None
        remedies = [remedy for _, remedy in agent.obstacles(Path.cwd(), for_user=for_user)]
        trust = agent.trust_step(Path.cwd(), for_user=for_user)
        return [*self._notes, *remedies, *([trust] if trust else []), agent.after_connecting]

    def disconnect(self) -> None:
        agent = self._agent
        paths = agent.hooks_path(self._project), agent.servers_path(self._project)
        if agent.plugin_source:
            self._set_plugin(None)
        else:
            with self._json(paths[0]) as file:
                set_hooks(file, {})
                for place in self._settings():
                    if _pointer(place) not in self._origins[str(paths[0])].had:
                        _remove(file, place)
        self._set_server(None)
        for path in dict.fromkeys(paths):
            change, had = self._changes[path], self._origins.pop(str(path)).had
            if path.suffix in (".json", ".jsonc"):
                self._remove_leftovers(change, had)
            if "" not in had and (change.after or "").strip() in ("", "{}"):
                change.after = None

    def apply(self) -> None:
        for change in self.changes:
            change.check()
        make_data_folder(self._home)
        with contextlib.ExitStack() as undoing:
            for change in self.changes:
                change.apply()
                undoing.callback(change.undo)
            (self._home / _MEMORY).write_bytes(msgspec.json.encode(self._origins))
            undoing.pop_all()

    def _hook_command(
        self, name: str, manifest: Path | None = None, option: str = "--manifest"
    ) -> list[str]:
        portable = self._is_portable and not self._agent.hooks_are_private
        return [
            name if portable else program(name),
            *host_arguments(self._agent),
            *(["--home", self._moved] if self._moved and not portable else []),
            *self._manifest_option(option, manifest, portable),
        ]

    def _enforcing_command(self, installed: list[list[str]]) -> list[str]:
        """Empty unless a manifest is enforced, from now on or by the hooks that are installed."""
        self._enforced = self._enforced or manifest_in(installed, "--enforce")
        return self._hook_command(CONTEXT, self._enforced, "--enforce") if self._enforced else []

    def _manifest_option(self, option: str, manifest: Path | None, portable: bool) -> list[str]:
        if manifest and portable and self._project and manifest.is_relative_to(self._project):
            return [option, manifest.relative_to(self._project).as_posix()]
        return [option, str(manifest)] if manifest else []

    def _set_hooks(self, manifest: Path | None) -> Path | None:
        """Returns the manifest: the one given, or else the one that the hooks had."""
        agent = self._agent
        with self._json(agent.hooks_path(self._project)) as file:
            for name, value in agent.required_settings.items():
                if file.get((name,)) is None:
                    file.add((name,), value)
            installed = [words for _, words in our_hooks(file)]
            manifest = manifest.absolute() if manifest else manifest_in(installed, "--manifest")
            recorder = agent.hook_entry(command_line(self._hook_command(RECORDER), agent))
            wanted = {event: [recorder] for event in agent.connect_events}
            edits = [name for name, kind in agent.tools.items() if kind in ("edit", "patch")]
            for event in agent.context_events if manifest else ():
                command = command_line(self._hook_command(CONTEXT, manifest), agent)
                matcher = "|".join(["Bash", *edits]) if event == "PreToolUse" else None
                wanted[event].append(agent.hook_entry(command, matcher))
            if enforcer := self._enforcing_command(installed):
                wanted[agent.refusal_event].append(agent.hook_entry(command_line(enforcer, agent)))
            set_hooks(file, wanted)
        return manifest

    def _set_plugin(self, text: str | None) -> None:
        change = self._change(self._agent.hooks_path(self._project))
        self._origins[str(change.path)] = Origin(self._agent.name, [])
        if change.before is None or plugin_commands(change.before):
            change.after = text
        elif text:
            raise change.refusal("it is not a plug-in that thoughtgraph wrote")

    def _add_server(self, manifest: Path | None) -> None:
        agent, portable = self._agent, self._is_portable
        command = [PROGRAM if portable else program(PROGRAM), "mcp", "--agent", agent.name]
        has_own_tools = load_settings(self._home).config.mcp != Mcp()
        command += [] if has_own_tools else ["--tools", "core"]
        command += self._manifest_option("--manifest", manifest, portable)
        variables = {_VARIABLE: None if portable else self._moved} if self._moved else {}
        entry = agent.server_entry(command, variables)
        is_only_ours = self._set_server(entry)
        if not (approvals := agent.approvals(self._project)):
            return
        with self._json(agent.hooks_path(self._project)) as file:
            # Someone else's additions to a shared entry are not ours to approve.
            for *keys, item in approvals if is_only_ours or not self._project else ():
                if item not in (file.get(tuple(keys)) or []):
                    file.add(tuple(keys), item, to_list=True)
            if portable and self._moved and file.get(_DATA_FOLDER) != self._moved:
                _remove(file, _DATA_FOLDER)
                file.add(_DATA_FOLDER, self._moved)
        if self._project and not is_only_ours:
            self._notes.append(f"When {agent.title} asks, approve the MCP server {SERVER}.")

    def _settings(self) -> list[Place]:
        """What we may add to the hooks file besides hooks."""
        approvals = self._agent.approvals(self._project)
        return [*approvals, _DATA_FOLDER] if approvals and self._project else approvals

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
                if not list(our_hooks(file)):
                    had += [_pointer(p) for p in self._settings() if _has(file, p)]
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
        """The objects and lists that `connect` may create in a settings file, innermost first."""
        events = [("hooks", event) for event in self._agent.connect_events]
        return [
            *events,
            ("hooks",),
            (self._agent.servers_key,),
            *(place[:end] for place in self._settings() for end in range(len(place) - 1, 0, -1)),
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

    def _set_server(self, entry: dict[str, Any] | None) -> bool:
        """Returns whether a JSON file now has this entry, with nothing added to it."""
        path = self._agent.servers_path(self._project)
        if path.suffix != ".toml":
            with self._json(path) as file:
                set_json_server(file, self._agent.servers_key, entry)
                is_exact: bool = file.get((self._agent.servers_key, SERVER)) == entry
            return is_exact
        change = self._change(path)
        had = [] if change.before is None else [""]
        self._origins.setdefault(str(path), Origin(self._agent.name, had))
        try:
            text = with_toml_server(change.before or "", entry)
        except (ValueError, TypeError) as error:
            raise change.refusal(error) from None
        if text != (change.before or ""):
            change.after = text
        return False


def _has(file: JsonFile, place: Place) -> bool:
    """The last part of the place is a key of an object, or an item of a list."""
    holder = file.get(place[:-1])
    return isinstance(holder, dict | list) and place[-1] in holder


def _remove(file: JsonFile, place: Place) -> None:
    if _has(file, place):
        holder = file.get(place[:-1])
        file.remove(
            (*place[:-1], holder.index(place[-1]) if isinstance(holder, list) else place[-1])
        )


def _is_theirs(value: object) -> bool:
    return value is not None and SERVER not in json.dumps(value)


def _pointer(place: Place) -> str:
    return "".join(f"/{key}" for key in place)
