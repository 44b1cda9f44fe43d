"""Finds thoughtgraph's commands, and writes them as a host's shell expects them."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from thoughtgraph.errors import InputError
from thoughtgraph.hosts.base import Host
from thoughtgraph.hosts.registry import plugin_targets

PROGRAM, RECORDER, CONTEXT = "thoughtgraph", "thoughtgraph-hook", "thoughtgraph-context"


def program(name: str) -> str:
    """The absolute path of one of our commands, from the installation that is running."""
    folders = (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"))
    found = shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name)
    if found is None:
        raise InputError("connect.no-program", f"{name} is not installed", "Install it again.")
    return os.path.abspath(found)


def is_on_path(name: str) -> bool:
    """Whether the bare name runs the command of this installation."""
    found = shutil.which(name)
    return found is not None and os.path.samefile(found, program(name))


def virtual_environment() -> str | None:
    """The folder on PATH that has our commands, if only an active environment puts it there."""
    folder = Path(shutil.which(PROGRAM) or "").parent
    return str(folder) if (folder.parent / "pyvenv.cfg").exists() else None


def host_arguments(host: Host) -> list[str]:
    """What tells a hook which host runs it. Claude Code's hook needs nothing."""
    plugin = plugin_targets().get(host.name)
    named = [] if host.name == "claude-code" else [host.name]
    return [*named, *(["--plugin", plugin] if plugin else [])]


def command_line(words: list[str], host: Host) -> str:
    """The words as one command for the shell that the host runs hooks in."""
    if sys.platform != "win32":
        return shlex.join(words)
    # Git Bash would drop the backslashes, and Windows takes either kind of slash.
    line = shlex.join(word.replace("\\", "/") for word in words)
    if host.windows_shell == "bash":
        return line
    # PowerShell doubles a quote within quotes, and runs a quoted name only after an ampersand.
    return ("& " if line.startswith("'") else "") + line.replace("'\"'\"'", "''")


def words_if_ours(handler: object) -> list[str]:
    """The words of a hook's command, if it runs one of our programs."""
    command = handler.get("command") if isinstance(handler, dict) else None
    if not isinstance(command, str):
        return []
    if sys.platform == "win32":
        command = command.replace("\\", "/").removeprefix("& ")
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    return words if words and Path(words[0]).stem in (RECORDER, CONTEXT) else []
