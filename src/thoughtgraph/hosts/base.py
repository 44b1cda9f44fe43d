"""`Host` and `HistoryReader`: the two classes that a host's module fills in."""

from __future__ import annotations

import json
import os

from thoughtgraph.recorder.tool_calls import exit_code_of

# Importing `typing` or `pathlib` would slow the hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from pathlib import Path
    from typing import Any

    from thoughtgraph.hosts.transcript import Transcript

    Json = dict[str, Any]
    # Runs SQL with its parameters on a host's database, and gives each row by column name.
    Query = Callable[..., Iterator[Json]]

# The name of our MCP server in a host's settings.
SERVER = "thoughtgraph"
HOOK_TIMEOUT_SECONDS = 5
_TAIL_BYTES = 512 * 1024

# What the hook events that most hosts share mean. The names are in lower case.
COMMON_HOOK_EVENTS = {
    "sessionstart": "session started",
    "userpromptsubmit": "prompt",
    "pretooluse": "call started",
    "permissiondenied": "call started",
    "posttooluse": "call ended",
    "posttoolusefailure": "call failed",
    "instructionsloaded": "file given",
    "subagentstart": "subagent started",
    "subagentstop": "subagent ended",
    "precompact": "compaction started",
    "postcompact": "compaction ended",
}


class HistoryReader:
    """Reads the records of one history file in order, and tells `out` what happened."""

    def __init__(self, out: Transcript) -> None:
        self.out = out

    def read(self, record: Json) -> None:
        """Take one record. Raise ValueError, with the cause, for a record that is unusable."""
        self.out.unknown(str(record.get("type")))

    def finish(self) -> None:
        """Called after the last record that the file has for now."""


class Host:
    """A program that runs agents. The defaults suit one whose hooks are like Claude Code's."""

    # The name in commands and in the record, such as "claude-code", and the name for people.
    name = ""
    title = ""

    # The kind of each of the host's tools. `recorder/tool_calls.py` lists the kinds.
    tools: Mapping[str, str] = {}

    # The meaning of each hook event, by its name in lower case.
    hook_events: Mapping[str, str] = COMMON_HOOK_EVENTS

    # The folder of the host's settings, in a project and in the user's home.
    folder = ""
    # The environment variable that moves the user's folder.
    folder_variable = ""
    hooks_file = "settings.json"
    servers_file = "settings.json"
    servers_key = "mcpServers"
    settings_allow_comments = False
    # Whether a project's hooks file is the user's own, and so may name paths on this machine.
    hooks_are_private = False
    # What runs a hook's command on Windows: "bash" or "powershell".
    windows_shell = "powershell"
    # For a host that takes plug-ins and not hook commands: the file beside this module that
    # `connect` installs. Its lines `const COMMAND = []` and `const ENFORCE = []` get the commands.
    plugin_source = ""
    # Top-level entries without which the host ignores its hooks file.
    required_settings: Mapping[str, object] = {}
    # The events that `connect` installs the hook for. A host without any cannot be connected.
    connect_events: tuple[str, ...] = ()
    # The event before a tool call, at which a hook can refuse the call.
    refusal_event = "PreToolUse"
    # The events at which a hook can add to the context: a prompt, and a shell command.
    context_events: tuple[str, ...] = ()
    # The most that a hook can add, as a count of units of this many bytes in this encoding.
    context_limit = (10_000, "utf-16-le", 2)
    # The files at the top of a repository that the host loads by itself: the first that exists.
    instruction_files: tuple[str, ...] = ("AGENTS.md",)
    after_connecting = "Start a new session."

    # "lines" is JSON Lines, "document" one JSON value, and "sqlite" a database.
    history_formats: tuple[str, ...] = ()
    # Raise this when the reader learns something, and `import` reads old history again.
    reader_version = 1

    def with_local_facts(self, payload: Json) -> Json:
        """A hook event, with what the host left out of it and has written to its history.

        Only the hook calls this. A server opens no file that an event names.
        """
        return payload

    def standard_event(self, payload: Json) -> Json | None:
        """A hook event with the fields that Claude Code would send, or None to pass it over."""
        return payload

    def live_history(self, payload: Json) -> list[str]:
        """The files, and folders of sub-agents' files, that hold the session of a hook event."""
        path = text(payload.get("transcript_path"))
        return [path] if path and self.history_formats else []

    def call_outcome(self, payload: Json) -> tuple[str, int | None]:
        """The status and exit code of a call whose end a hook event reports."""
        response = payload.get("tool_response", payload.get("tool_output"))
        exit_code = exit_code_of(response) or None
        error = isinstance(response, dict) and (response.get("error") or response.get("isError"))
        return "failed" if exit_code or error else "ok", exit_code

    def refusal(self, reason: str) -> Json:
        """What a hook prints to stop a tool call and to tell the model why."""
        answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}

    def user_folder(self) -> Path:
        from pathlib import Path

        moved = os.environ.get(self.folder_variable)
        return Path(moved).expanduser() if moved else Path.home() / self.folder

    def hooks_path(self, project: Path | None) -> Path:
        """The file that holds the hooks of a project, or with None those of the user."""
        return (project / self.folder if project else self.user_folder()) / self.hooks_file

    def servers_path(self, project: Path | None) -> Path:
        """The file that lists the MCP servers of a project, or with None those of the user."""
        return (project / self.folder if project else self.user_folder()) / self.servers_file

    def hook_entry(self, command: str, matcher: str | None = None) -> Json:
        """One item of an event's list in the hooks file."""
        hooks = [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]
        return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}

    def server_entry(self, command: list[str], variables: Mapping[str, str | None]) -> Json:
        """Our MCP server in the servers file. A variable that is None is the user's to set."""
        given = {name: value for name, value in variables.items() if value}
        return {"command": command[0], "args": command[1:]} | ({"env": given} if given else {})

    def approvals(self, project: Path | None) -> list[tuple[str, ...]]:
        """What lets the host use our server: keys to a list in the hooks file, then an item."""
        return []

    def trust_step(self, project: Path, *, for_user: bool) -> str | None:
        """What the user must do, if the host ignores a connection in a folder it does not trust."""
        return None

    def obstacles(self, project: Path, *, for_user: bool) -> Iterator[tuple[str, str]]:
        """What the host's settings have turned off, and how to turn it on."""
        return iter(())

    def shell_command(self, command: str) -> list[str]:
        """How the host runs a hook's command."""
        if os.name != "nt":
            return ["/bin/sh", "-c", command]
        return [self.windows_shell, "-c", command]

    def history_places(self) -> list[Path]:
        """The folders and files in which the host keeps its history, whether or not they exist."""
        return []

    def recognises(self, record: Json) -> bool:
        """Whether a line, or a whole JSON document, is from this host's history."""
        return False

    def recognises_database(self, tables: set[str]) -> bool:
        """Whether a SQLite database with these tables is this host's history."""
        return False

    def database_threads(self, query: Query) -> Iterator[tuple[str, str, tuple[int, int]]]:
        """Each thread in a database, parents first: its id, its session's id, and its state.

        The state is any two numbers that change when the thread does, such as a count and a time.
        """
        return iter(())

    def database_records(self, query: Query, thread: str) -> Iterator[Json]:
        """The records of one thread, for the reader."""
        return iter(())

    def reader(self, out: Transcript) -> HistoryReader:
        """A reader for one file, or for one thread of a database."""
        return HistoryReader(out)


def setting(path: Path, *keys: str) -> Any:
    """A value in a JSON or TOML file, or None. Comments on lines of their own are passed over."""
    import tomllib

    try:
        written = path.read_text("utf-8-sig")
        if path.suffix == ".toml":
            value: object = tomllib.loads(written)
        else:
            lines = (line for line in written.split("\n") if not line.lstrip().startswith("//"))
            value = json_fields("\n".join(lines))
    except (OSError, ValueError, RecursionError):
        return None
    for key in keys:
        value = fields(value).get(key)
    return value


def last_records(path: object, holding: str) -> Iterator[Json]:
    """The records near the end of a JSON Lines file that hold this text, the latest first."""
    if not isinstance(path, str) or not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            tail = file.read(_TAIL_BYTES)
    except OSError:
        return
    start = len(tail)
    while (found := tail.rfind(holding.encode(errors="replace"), 0, start)) >= 0:
        start = tail.rfind(b"\n", 0, found) + 1
        end = tail.find(b"\n", found)
        yield json_fields(tail[start : end if end >= 0 else None].decode(errors="replace"))


def text(value: object) -> str | None:
    """The value if it is text. A field of a format that changes often may hold anything."""
    return value if isinstance(value, str) and value else None


def fields(value: object) -> Json:
    """The value if it is a JSON object, and else an empty one."""
    return value if isinstance(value, dict) else {}


def json_fields(value: object) -> Json:
    """The JSON object that a text holds, and else an empty one."""
    try:
        return fields(json.loads(value) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return {}


def count(value: object) -> int:
    """The value if it is a whole number above zero, and else 0. `10.0` and `"10"` give 10."""
    if (isinstance(value, float) and value.is_integer()) or (
        isinstance(value, str) and len(value) < 20 and value.isdecimal()
    ):
        value = int(value)
    return value if type(value) is int and value > 0 else 0


def objects(value: object) -> list[Json]:
    """The JSON objects in a list."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of parts with `text`."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else text(fields(part).get("text")) for part in parts)
    return "\n".join(filter(None, texts))
