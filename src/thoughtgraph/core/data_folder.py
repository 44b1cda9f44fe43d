"""Where the data folder is. Uses `os.path`, since importing `pathlib` would slow the hook."""

import os
import sys

# An empty file that tells this release's spool and connections from those of release 0.1.0.
_MADE_LATER = "made-after-0.1.0"


def data_folder() -> str:
    if chosen := os.environ.get("THOUGHTGRAPH_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Application Support")
    else:
        base = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(base, "thoughtgraph")


def make_private_folder(path: str | os.PathLike[str]) -> None:
    """Create the folder, or close an existing one of ours to other users."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    if sys.platform != "win32":
        status = os.stat(path)
        # A sticky folder, such as /tmp, is shared on purpose.
        too_open = status.st_mode & 0o077 and not status.st_mode & 0o1000
        if too_open and status.st_uid == os.getuid() and os.access(path, os.W_OK):
            os.chmod(path, status.st_mode & 0o700)


def make_data_folder(home: str | os.PathLike[str]) -> None:
    """Create the data folder, and mark it as new unless release 0.1.0 has recorded there."""
    make_private_folder(home)
    mark = os.path.join(home, _MADE_LATER)
    if not os.path.exists(mark) and not is_from_first_release(home):
        os.close(os.open(mark, os.O_WRONLY | os.O_CREAT, 0o600))


def is_from_first_release(home: str | os.PathLike[str]) -> bool:
    """Whether release 0.1.0 connected an agent to the folder, or spooled events there."""
    is_used = any(os.path.exists(os.path.join(home, n)) for n in ("spool", "connections.json"))
    return is_used and not os.path.exists(os.path.join(home, _MADE_LATER))
