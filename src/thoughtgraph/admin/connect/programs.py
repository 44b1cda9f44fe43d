"""Our programs as they are written in a host's settings."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from thoughtgraph.errors import InputError

RECORDER, CONTEXT = "thoughtgraph-hook", "thoughtgraph-context"


def program(name: str) -> str:
    """The absolute path of one of our commands, from the installation that is running."""
    folders = (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"))
    found = shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name)
    if found is None:
        raise InputError("connect.no-program", f"{name} is not installed", "Install it again.")
    return os.path.abspath(found)


def command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def words_if_ours(handler: object) -> list[str]:
    """The words of a hook's command, if it runs one of our programs."""
    command = handler.get("command") if isinstance(handler, dict) else None
    try:
        words = shlex.split(command, posix=os.name == "posix") if isinstance(command, str) else []
    except ValueError:
        return []
    return words if words and Path(words[0].strip('"')).stem in (RECORDER, CONTEXT) else []
